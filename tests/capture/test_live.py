"""Sniffing, between two network namespaces."""

import itertools
import json
import os
import shlex
import signal
import stat
import sys
import tempfile
import time
from pathlib import Path

import pytest

import rtpslens
from encapsulations import LINKS
from namespaces import RTPSLENS, needs, two_hosts, wait_for
from recordings import Frame, answer, frames_of, path_of, pcap, report_of
from rtpslens.api import Analysis
from rtpslens.capture import source_of

pytestmark = needs()


@pytest.fixture
def hosts():
    with two_hosts() as hosts:
        yield hosts


def json_of(path):
    return json.loads(rtpslens.analyze(path).to_json())


def without_names(report):
    return {**report, "capture": {**report["capture"], "files": None}}


@needs("ddsperf")
def test_live_ddsperf_gives_the_report_of_its_saved_file(hosts, tmp_path):
    sniffer = hosts[0].sniff("analyze", "-i", "eth0", "-i", "lo", "--format", "json", "-w", tmp_path / "saved")
    for program in (
        hosts[0].start("ddsperf", "-D1.5", "sub"),
        hosts[1].start("ddsperf", "-D1", "pub", "50Hz", "size", "3k"),
    ):
        assert program.wait(20) == 0
    sniffer.send_signal(signal.SIGINT)
    output, events = sniffer.communicate(timeout=20)
    report = json.loads(output)
    assert without_names(report) == without_names(json_of(tmp_path / "saved"))
    assert (sniffer.returncode, report["capture"]["dropped"], report["capture"]["notes"]) == (0, 0, [])
    assert (len(report["hosts"]), events.count("joined"), events.count("left")) == (2, 2, 2)
    assert max(row["samples"] or 0 for row in report["endpoints"]) > 20
    assert [finding for finding in report["findings"] if finding["severity"] != "info"] == []
    assert stat.S_IMODE((tmp_path / "saved").stat().st_mode) == 0o600


@needs("tcpreplay", "zstd")
def test_the_default_filter_keeps_fragments_and_findings_are_told_at_once(hosts, tmp_path):
    hosts[0].run("zstd", "-d", path_of("large-samples"), "-o", tmp_path / "large.pcap", check=True)
    sniffer = hosts[0].sniff("analyze", "-i", "eth0", "-w", tmp_path / "saved")
    hosts[1].run(
        "tcpreplay", "-i", "eth0", "--pps", 20000, tmp_path / "large.pcap", path_of("cloned-machine-id"), check=True
    )
    assert any("machine-id-cloned" in line for line in sniffer.stderr)
    sniffer.terminate()
    assert "4 participants" in sniffer.communicate(timeout=20)[0]
    assert set(answer(report_of("large-samples"))["endpoints"]) < set(
        answer(rtpslens.analyze(tmp_path / "saved"))["endpoints"]
    )


@needs("tcpreplay")
def test_the_default_filter_keeps_tiny_datagrams_and_no_foreign_udp(hosts, tmp_path):
    from scapy.layers.inet import IP, UDP, Ether
    from scapy.layers.inet6 import IPv6, fragment6

    link = Ether(src="02:00:00:00:00:01", dst="ff:ff:ff:ff:ff:ff")
    v4, v6 = IP(src="10.0.0.1", dst="10.0.0.2"), IPv6(src="fd00::1", dst="fd00::2")
    ports = UDP(sport=40000, dport=40001)
    foreign = [ip / ports / b"not for us" for ip in (v4, v6)]
    kept = [ip / ports / payload for ip in (v4, v6) for payload in (b"\0", b"RTPS")]
    kept += fragment6(v6 / ports / (b"RTPS" + bytes(2000)), 1280)
    (tmp_path / "sent").write_bytes(pcap(Frame(1, bytes(link / packet)) for packet in foreign + kept))
    sniffer = hosts[0].sniff("packets", "-i", "eth0", "--duration", 20, "-c", len(kept), "-Tfields", "-eframe.len")
    hosts[1].run("tcpreplay", "-i", "eth0", "--topspeed", tmp_path / "sent", check=True)
    assert sniffer.communicate(timeout=30)[0].split() == [str(len(link / packet)) for packet in kept]


@needs("tcpreplay")
def test_the_default_filter_keeps_every_link_and_tunnel_that_can_be_read(hosts, tmp_path):
    announcement = next(frame.data for frame in frames_of("healthy") if b"RTPS" in frame.data)
    frames = [Frame(1, wrap(announcement)) for link, wrap in LINKS.values() if link == 1]
    (tmp_path / "sent").write_bytes(pcap(frames))
    sniffer = hosts[0].sniff("packets", "-i", "eth0", "--duration", 20, "-c", len(frames), "-Yrtps")
    hosts[1].run("tcpreplay", "-i", "eth0", "--topspeed", tmp_path / "sent", check=True)
    assert sniffer.communicate(timeout=30)[0].count("DATA(p)") == len(frames)


@needs("tcpreplay")
def test_count_and_filter(hosts):
    sniffer = hosts[0].sniff("analyze", "-i", "any", "-c", 5, "-f", "udp dst port 7400", "--format", "json")
    hosts[1].run("tcpreplay", "-i", "eth0", "--topspeed", path_of("healthy"), check=True)
    assert json.loads(sniffer.communicate(timeout=20)[0])["capture"]["submessages"] == {"INFO_TS": 5, "DATA": 5}


def replay(host, *captures, speed="--topspeed"):
    host.run("tcpreplay", "-i", "eth0", speed, *captures, check=True)


def wait_until_up(hosts):
    for host in hosts:
        while "state UP" not in host.run("ip", "link", "show", "eth0").stdout:
            time.sleep(0.05)


@needs("tcpreplay")
@pytest.mark.parametrize("flapping", [0, 1], ids=["taken down", "no carrier"])
def test_a_link_that_flaps_goes_on_and_the_file_notes_the_gap(hosts, tmp_path, flapping):
    sniffer = hosts[0].sniff("analyze", "-i", "eth0", "-c", 295, "-w", tmp_path / "saved", "--format", "json")
    hosts[flapping].run("ip", "link", "set", "eth0", "down", check=True)
    time.sleep(1.2)
    hosts[flapping].run("ip", "link", "set", "eth0", "up", check=True)
    wait_for("eth0 was down", sniffer.stderr)
    wait_until_up(hosts)
    replay(hosts[1], path_of("healthy"))
    for capture in (json.loads(sniffer.communicate()[0])["capture"], json_of(tmp_path / "saved")["capture"]):
        assert (capture["frames"], capture["files"][0]["problem"]) == (295, None)
        assert sum("eth0 was down for" in note for note in capture["notes"]) == 1


def test_an_interface_that_vanishes_is_a_problem_that_check_sees(hosts, tmp_path, run):
    sniffer = hosts[0].sniff("check", "-i", "eth0", "--duration", 60, "-w", tmp_path / "saved")
    hosts[0].run("ip", "link", "delete", "eth0", check=True)
    assert "eth0 vanished" in sniffer.communicate()[0] and sniffer.returncode == 2
    saved = run("check", tmp_path / "saved")
    assert "eth0 vanished" in saved.stdout and saved.exit_code == 2


@needs("tcpreplay")
def test_any_takes_in_an_interface_that_is_added_later(hosts):
    hosts[0].run("ip", "link", "delete", "eth0", check=True)
    sniffer = hosts[0].sniff("packets", "-i", "any", "-c", 295, "-Y", "rtps")
    hosts[0].run("ip", "link", "add", "eth0", "up", "type", "veth", "peer", "eth0", "netns", hosts[1].name, check=True)
    hosts[1].run("ip", "link", "set", "eth0", "up", check=True)
    wait_until_up(hosts)
    replay(hosts[1], path_of("healthy"))
    assert len(sniffer.communicate()[0].splitlines()) == report_of("healthy").capture.rtps_messages


@needs("tcpreplay")
def test_the_kernel_s_drops_are_saved_with_their_times(hosts, tmp_path):
    frames = [frame for frame in frames_of("healthy") if b"RTPS" in frame.data][:100]
    (tmp_path / "sent").write_bytes(pcap(frame._replace(data=frame.data.ljust(1500), length=0) for frame in frames))
    sniffer = hosts[0].sniff("analyze", "-i", "eth0", "-w", tmp_path / "saved", "--format", "json")
    sniffer.send_signal(signal.SIGSTOP)
    began = time.time_ns()
    replay(hosts[1], "--loop=300", tmp_path / "sent")
    sniffer.send_signal(signal.SIGCONT)
    wait_for("joined", sniffer.stderr)
    while (tmp_path / "saved").stat().st_size < 20e6:
        time.sleep(0.05)
    resumed = time.time_ns()
    replay(hosts[1], tmp_path / "sent")
    sniffer.terminate()
    capture = json.loads(sniffer.communicate()[0])["capture"]
    timeline = Analysis([source_of(tmp_path / "saved")]).run().timeline
    (drop,) = timeline.drops()
    assert drop.frames == capture["dropped"] == 30100 - capture["frames"] > 0
    assert began < drop.start < drop.end < resumed


def test_loopback_s_largest_datagram_is_kept_whole_and_once(hosts):
    sniffer = hosts[0].sniff("packets", "-i", "lo", "-f", "udp", "-c", 2, "-Tfields", "-eframe.cap_len")
    send = "import socket\nfor n in 65507, 8: socket.socket(type=2).sendto(b'RTPS'.ljust(n), ('127.0.0.1', 7410))"
    hosts[0].run(sys.executable, "-c", send, check=True)
    assert sniffer.communicate()[0].split() == ["65549", "50"]


@pytest.mark.parametrize("capture_filter", [(), ("-f", "tcp")])
def test_other_tcp_is_saved_only_if_a_filter_asks(hosts, tmp_path, capture_filter):
    saved = tmp_path / "saved"
    saved.write_text("earlier" * 10000)
    saved.chmod(0o644)
    sniffer = hosts[0].sniff("analyze", "-i", "lo", "-c", 5, "-w", saved, *capture_filter)
    send = """import socket
server = socket.create_server(("127.0.0.1", 80))
client = socket.create_connection(("127.0.0.1", 80))
client.sendall(b"GET /RTPS password=hunter2")"""
    hosts[0].run(sys.executable, "-c", send, check=True)
    report = sniffer.communicate()[0]
    assert "TCP 80" in report and "snap length" not in report
    assert (b"hunter2" in saved.read_bytes(), b"earlier" in saved.read_bytes()) == (bool(capture_filter), False)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "arguments",
    [
        ["analyze", "--dds-config", "kept.xml", "-w", "kept.xml"],
        ["check", "--baseline", "kept.xml", "--update", "-w", "kept.xml"],
        ["analyze", "-w", "kept.xml", "-o", "missing/report.txt"],
        ["check", "-w", "kept.xml", "--junit", "kept.xml/junit.xml"],
        ["export", "-w", "kept.xml", "-o", "out.mcap", "--msg-path", "missing"],
        ["packets", "-w", "kept.xml", "-Y", "rtps.nothing"],
    ],
)
def test_options_are_checked_before_anything_is_recorded(hosts, tmp_path, arguments):
    (tmp_path / "kept.xml").write_text("<CycloneDDS/>")
    done = hosts[0].run(*RTPSLENS, *arguments, "-i", "eth0", "--run", "touch ran", cwd=tmp_path)
    assert done.returncode == 2 and "Listening" not in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept.xml": "<CycloneDDS/>"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_that_comes_twice_still_gives_the_report(hosts, tmp_path, number):
    sniffer = hosts[0].sniff("analyze", "-i", "eth0", "-o", tmp_path / "report.json")
    sniffer.stderr.close()  # as when the terminal has gone
    sniffer.send_signal(number)
    time.sleep(0.02)
    sniffer.send_signal(number)
    assert sniffer.wait() == 0 and [path.name for path in tmp_path.iterdir()] == ["report.json"]
    assert json.loads((tmp_path / "report.json").read_text())["schema"] == 1


@needs("tcpreplay")
def test_the_way_of_other_systems_gives_the_same_frames(hosts):
    script = """from rtpslens.api import Analysis
from rtpslens.capture.live import Live
from rtpslens.capture.live_taps import ScapyTap
live = Live("eth0", ScapyTap(["eth0"], None, 295))
print("Listening", flush=True)
print(Analysis([live]).run().report().capture.rtps_messages)"""
    sniffer = hosts[0].start(sys.executable, "-c", script)
    wait_for("Listening", sniffer.stdout)
    replay(hosts[1], path_of("healthy"), speed="--pps=2000")
    assert int(sniffer.stdout.readline()) == report_of("healthy").capture.rtps_messages


@pytest.mark.parametrize(
    ("before", "arguments", "cause"),
    [
        ([], ["-i", "wlan9"], "this machine has lo, eth0"),
        ([], ["-i", "eth0", "-f", "udp prot 7400"], "udp prot 7400"),
        (["setpriv", "--bounding-set=-net_raw"], ["-i", "eth0"], "sudo"),
    ],
)
def test_a_capture_that_cannot_start_says_why(hosts, tmp_path, before, arguments, cause):
    (tmp_path / "saved").write_text("earlier")
    done = hosts[0].run(*before, *RTPSLENS, "analyze", *arguments, "--duration", 0.1, "-w", tmp_path / "saved")
    assert done.returncode == 2 and cause in done.stderr.splitlines()[-1]
    assert (tmp_path / "saved").read_text() == "earlier"


@needs("tcpreplay")
def test_a_ring_buffer_keeps_the_newest_files(hosts, tmp_path):
    ring = ("-w", tmp_path / "run.pcapng", "--ring-size", 0.01, "--ring-files", 3)
    sniffer = hosts[0].sniff("analyze", "-i", "eth0", "-c", 295, *ring)
    hosts[1].run("tcpreplay", "-i", "eth0", "--pps", 1000, path_of("healthy"), check=True)
    assert "295 frames" in sniffer.communicate(timeout=20)[0]
    parts = sorted(tmp_path.iterdir())
    assert len(parts) == 3 and "_00001_" not in parts[0].name
    assert rtpslens.analyze(parts).capture.notes == []


@needs("tcpreplay")
def test_what_was_written_survives_a_kill(hosts, tmp_path):
    sniffer = hosts[0].sniff("analyze", "-i", "eth0", "-w", tmp_path / "saved")
    hosts[1].run("tcpreplay", "-i", "eth0", "--topspeed", path_of("cloned-machine-id"), check=True)
    assert any("joined" in line for line in sniffer.stderr)
    sniffer.kill()
    sniffer.wait()
    assert rtpslens.analyze(tmp_path / "saved").participants


@needs("tcpreplay")
def test_a_full_disk_ends_the_capture_and_leaves_a_whole_file(hosts, tmp_path):
    command = shlex.join([*RTPSLENS, "analyze"])
    script = f"mount -t tmpfs -o size=32k none {tmp_path}; cd {tmp_path}; {command} -i eth0 -w saved; {command} saved"
    sniffer = hosts[0].start("unshare", "--mount", "sh", "-c", script)
    assert any("Listening" in line for line in sniffer.stderr)
    hosts[1].run("tcpreplay", "-i", "eth0", "--pps", 1000, path_of("healthy"), check=True)
    output = " ".join(sniffer.communicate(timeout=20)[0].split())
    assert (
        output.count("No space left on device") == 1
        and output.count("participants in") == 2
        and "cut off" not in output
    )


def test_under_sudo_the_files_belong_to_the_user(hosts):
    with tempfile.TemporaryDirectory() as scratch:
        os.chown(scratch, 65534, 65534)
        saved, report = Path(scratch, "saved"), Path(scratch, "report")
        sniffer = hosts[0].start(
            "env", "SUDO_UID=65534", "SUDO_GID=65534", *RTPSLENS, "analyze", "-i", "eth0", "-w", saved, "-o", report
        )
        said = "".join(itertools.takewhile(lambda line: "Listening" not in line, sniffer.stderr))
        status = Path(f"/proc/{sniffer.pid}/status").read_text()
        assert "Uid:\t65534\t65534\t65534" in status or "stays root" in said
        sniffer.terminate()
        assert (sniffer.wait(20), saved.stat().st_uid, report.stat().st_uid) == (0, 65534, 65534)


def test_no_command_sends_a_packet(hosts, tmp_path):
    """Every counter of sent or unroutable packets stays 0, on loopback too, where a DNS look-up would show."""
    capture, live = path_of("scenarios/ros-nodes"), ["-i", "any", "--duration", 0.1]
    commands = [
        ["analyze", capture, "--format", "html"],
        ["analyze", *live],
        ["check", *live],
        ["check", capture, path_of("healthy")],
        ["packets", "-V", capture],
        ["packets", *live],
        ["export", capture, "-o", tmp_path / "out.pcapng"],
        ["guid", "010fbd213930aabb03000200", "--addresses", "10.99.0.2"],
        ["ports", "--capture", capture],
        ["interfaces"],
        ["rules"],
    ]
    for process in [hosts[0].start(*RTPSLENS, *command) for command in commands]:
        errors = process.communicate(timeout=60)[1]
        assert process.returncode in (0, 1), errors
    names, values = (line.split() for line in hosts[0].run("cat", "/proc/net/snmp").stdout.splitlines()[:2])
    assert {value for name, value in zip(names, values, strict=True) if name.startswith("Out")} == {"0"}
    assert {line.split()[10] for line in hosts[0].run("cat", "/proc/net/dev").stdout.splitlines()[2:]} == {"0"}


def test_interfaces(hosts):
    listed = json.loads(hosts[0].run(*RTPSLENS, "interfaces", "--format", "json").stdout)
    assert [(row["addresses"], row["up"]) for row in listed if row["name"] == "eth0"] == [(["10.99.0.1"], True)]
