"""Sniffing, between two network namespaces."""

import itertools
import json
import os
import shlex
import signal
import stat
import tempfile
from pathlib import Path

import pytest

import rtpslens
from encapsulations import LINKS
from namespaces import RTPSLENS, needs, two_hosts
from recordings import Frame, answer, frames_of, path_of, pcap, report_of

pytestmark = needs()


@pytest.fixture
def hosts():
    with two_hosts() as hosts:
        yield hosts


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
    assert without_names(report) == without_names(json.loads(rtpslens.analyze(tmp_path / "saved").to_json()))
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


def test_an_interface_that_goes_down_ends_the_capture_with_its_cause(hosts):
    sniffer = hosts[0].sniff("analyze", "-i", "eth0")
    hosts[0].run("ip", "link", "set", "eth0", "down", check=True)
    assert "Network is down" in sniffer.communicate(timeout=20)[0]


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
