"""The `packets` and `fields` commands."""

import json
import os
import re
import select
import signal
import stat
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from namespaces import RTPSLENS, needs, two_hosts
from recordings import Frame, analyzed, frames_of, path_of, pcap, report_of
from rtpslens.packets import reader
from simulation import Network


@pytest.fixture
def rows(run):
    def rows(capture, *names, where=""):
        source, stdin = ("-", pcap(capture)) if isinstance(capture, list) else (path_of(capture), None)
        result = run("packets", source, "-Y", where, "-Tfields", *(f"-e{name}" for name in names), stdin=stdin)
        assert result.exit_code == 0, result.output
        return [tuple(line.split("\t")) for line in result.stdout.splitlines()]

    return rows


def test_the_list_has_tsharks_columns_and_then_names(run):
    lines = run("packets", path_of("healthy")).stdout.splitlines()
    assert len(lines) == 295
    assert lines[0] == "    1   0.000000 10.200.185.10 → 239.255.0.1  RTPS 374 INFO_TS, DATA(p)  [lidar]"
    assert lines[6].endswith("ARP 42 Who has 10.200.23.11? Tell 10.200.185.10")
    assert any(line.endswith("DATA -> rt/scan  [lidar]") for line in lines)
    assert any("DATA(p[UD])" in line for line in lines)


@pytest.mark.parametrize("name", ["id-reuse", "mixed-vendors", "guid-reuse-restart", "tcp-fastdds", "tcp-cyclone"])
def test_names_are_those_of_the_report(rows, name):
    report = report_of(name)
    hosts, processes = ({row.id: row.label for row in table} for table in (report.hosts, report.processes))
    expected = {(p.guid_prefix, hosts[p.host], processes[p.process], p.name or "") for p in report.participants}
    fields = "rtps.guidPrefix.src", "rtps.host", "rtps.process", "rtps.participant"
    assert set(rows(name, *fields, where="count(rtps.guidPrefix.src) == 1")) == expected


def test_ids_and_reuse_counters(rows):
    found = rows("id-reuse", "rtps.participant_id", "rtps.reuse_counter", where='rtps.participant == "worker"')
    assert set(found) == {("4", "0"), ("4", "1"), ("4", "2")}


def late_discovery():
    network = Network()
    writer, peer = network.participant("10.0.0.1", name="early\x1b[2J"), network.participant("10.0.0.2")
    writer.send(0, writer.data(0x103, 1), to=peer)
    peer.send(1, peer.acknack(0x104, 0x103, 2), to=writer)
    writer.announce(2).endpoint(3, 0x103, "=rt/late")
    return pcap(network.capture())


def test_in_a_file_names_apply_before_their_discovery(run, tmp_path):
    (tmp_path / "late").write_bytes(late_discovery())
    result = run("packets", tmp_path / "late", "-c2", "-Tfields", "-ertps.topic", "-ertps.param.topicName")
    assert result.stdout == "=rt/late\t\n=rt/late\t\n"


@pytest.mark.parametrize("options", ["", "-V", "-Tjson", "-Tfields -ertps.participant", "-Tjson -ertps.participant"])
def test_captured_text_cannot_drive_a_terminal(run, options):
    output = run("packets", "-", *options.split(), stdin=late_discovery()).stdout
    assert "early\\" in output
    assert "\x1b" not in output


def test_captured_text_is_no_formula_in_csv(run):
    output = run(
        "packets", "-", "-c1", "-Tfields", "-Eseparator=,", "-e", "frame.number", stdin=late_discovery()
    ).stdout
    assert output == "1\n"
    output = run("packets", "-", "-Tfields", "-Equote=d", "-ertps.param.topicName", stdin=late_discovery()).stdout
    assert output.splitlines()[3] == '"\'=rt/late"'


def test_resends(rows):
    network = Network()
    writer, a, b = (network.participant(f"10.0.0.{n}") for n in (1, 2, 3))
    writer.announce(0, 0.5)
    writer.send(1, writer.data(0x103, 1), writer.heartbeat(0x103, 1, 1), user=True)
    writer.send(2, writer.data(0x103, 1), to=a)  # to another reader, unasked
    b.send(3, b.acknack(0x104, 0x103, 1, [1]), to=writer)
    writer.send(4, writer.data(0x103, 1), to=b)
    writer.send(5, writer.data(0x103, 2), to=a)
    writer.send(6, writer.data(0x103, 2), to=a)
    frames = network.capture()
    frames.insert(7, frames[6])  # a mirror port's copy
    assert rows(frames, "frame.number", where="rtps.resend == 1") == [("6",), ("9",)]
    assert rows(frames, "frame.number", "rtps.sm.seqNumber", where="frame.copy") == [("8", "2")]


def test_repairs_are_resends_and_a_restart_is_none(rows):
    assert rows("guid-reuse-restart", "frame.number", where="rtps.resend == 1 && rtps.issueData") == []
    ((asked,),) = rows("lossy-link", "rtps.missing", where='rtps.missing && rtps.topic == "rt/cmd_vel"')
    repairs = rows("lossy-link", "rtps.sm.seqNumber", where="all rtps.resend == 1 && rtps.issueData")
    assert repairs == [(asked.replace(" ", ""),)]


@pytest.mark.parametrize("name", ["any-interface", "tcp-fastdds", "tcp-cyclone", "large-samples"])
def test_without_copies_the_submessages_are_those_of_the_report(rows, name):
    found = Counter(
        kind for (cell,) in rows(name, "rtps.sm.id", where="rtps && !frame.copy") for kind in cell.split(",")
    )
    counts = report_of(name).capture.submessages
    assert (found["0x15"], found["0x07"], found.total()) == (counts["DATA"], counts["HEARTBEAT"], sum(counts.values()))


def test_short_cuts(run, rows):
    def numbers(*options):
        return run("packets", path_of("healthy"), "-Tfields", "-eframe.number", *options).stdout.split()

    on_topic = rows("healthy", "frame.number", where='rtps.topic == "rt/scan" || rtps.param.topicName == "rt/scan"')
    assert numbers("--topic", "/scan") == numbers("--topic", "rt/scan") == [number for (number,) in on_topic] != []
    prefix = next(row.guid_prefix for row in report_of("healthy").participants if row.name == "imu")
    assert numbers("--participant", "imu") == numbers("--participant", prefix) != []
    assert numbers("--participant", "imu", "-Y", "frame.number < 4 || arp") == ["3"]
    assert numbers("--topic", 'no "such\\') == []
    assert numbers("--topic", "/s?a*") == numbers("--topic", "/scan") and numbers("--topic", "/SCA*") == []
    assert run("packets", path_of("healthy"), "--topic", "/scna").stderr.endswith("/scna. The nearest: /scan.\n")


@pytest.mark.parametrize("options", ["", "-V -x", "-Tjson", "-Tfields -eframe.time_delta -ertps.param.topicName"])
@pytest.mark.parametrize("name", ["large-samples", "tcp-fastdds"])
def test_the_size_of_batches_changes_nothing(run, monkeypatch, name, options):
    arguments = "packets", path_of(name), "-c", 300, *options.split()
    whole = run(*arguments).stdout
    monkeypatch.setattr(reader, "BATCH_BYTES", 30_000)
    assert run(*arguments).stdout == whole


def test_json_has_the_whole_tree_and_no_key_twice(run):
    def unique(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    documents = json.loads(run("packets", path_of("secured"), "-Tjson").stdout, object_pairs_hook=unique)
    first = next(document["_source"]["layers"] for document in documents if "rtps" in document["_source"]["layers"])
    assert (len(documents), list(first)) == (115, ["frame", "eth", "ip", "udp", "rtps", "Findings"])
    assert first["rtps"]["rtps.sm.id"] == ["0x09", "0x15", "0x80"]
    assert first["rtps"]["rtps.sm.id_tree"][1]["rtps.sm.wrEntityId"] == "0x000100c2"
    assert json.loads(run("packets", path_of("secured"), "-Tjson", "-Y", "tcp").stdout) == []


def test_several_files_are_one_list(run, tmp_path):
    frames = frames_of("healthy")
    for name, part in (("b", frames[100:]), ("a", frames[:100])):
        (tmp_path / name).write_bytes(pcap(part))
    lines = run("packets", tmp_path / "b", tmp_path / "a").stdout.splitlines()
    assert lines[100].startswith(f"{tmp_path / 'b'}:    1 ")
    assert [line.partition(":")[2][5:] for line in lines] == [
        line[5:] for line in run("packets", path_of("healthy")).stdout.splitlines()
    ]


@pytest.mark.parametrize("name", ["large-samples", "ipv6", "tcp-fastdds", "any-interface"])
def test_saved_frames_keep_the_fragments_that_they_need(run, tmp_path, name):
    choice = "-Y", "rtps.sm.seqNumber == 2 && !frame.copy"
    fields = "-Tfields", "-eframe.time_epoch", "-ertps.sm.id", "-ertps.issueData"
    saving = run("packets", path_of(name), *choice, "-w", tmp_path / "saved")
    assert (saving.stdout, stat.S_IMODE((tmp_path / "saved").stat().st_mode)) == ("", 0o600)
    original = run("packets", path_of(name), *choice, *fields).stdout
    assert run("packets", tmp_path / "saved", *choice, *fields).stdout == original != ""
    assert (tmp_path / "saved").stat().st_size < sum(len(frame.data) for frame in frames_of(name)) * 0.6


def test_saving_everything_changes_nothing(run):
    saved = run("packets", path_of("fragment-loss"), "-w", "-").stdout_bytes
    assert analyzed(saved).capture.frames == report_of("fragment-loss").capture.frames
    assert analyzed(saved).capture.submessages == report_of("fragment-loss").capture.submessages


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-T fields", "at least one -e"),
        ("-e rtps", "needs -T"),
        ("-T fields -e rtps.topik", "did you mean rtps.topic?"),
        ("-T fields -e rtps -E occurrence=x", "takes a or f or l"),
        ("-T fields -e rtps -E colour=y", "the settings are"),
        ("-w - -V", "standard output"),
        ("-w /no/such/folder/x", "cannot write"),
        ("--msg-path /no/such/folder", "--msg-path"),
    ],
)
def test_bad_usage(run, options, words):
    result = run("packets", path_of("healthy"), *options.split())
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr


@pytest.mark.parametrize(
    "options", ["-o http.ports:80", "-o ipv6.defragment:FALSE", "-d udp.port==53,dns", "-z sip,stat"]
)
def test_what_only_tshark_can_do_is_refused_by_name(run, options):
    result = run("packets", path_of("healthy"), *options.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert options.split()[1].partition(":")[0] in result.stderr


def test_from_and_to_narrow_the_list_and_an_export(run, tmp_path):
    path, span, number = path_of("healthy"), ("--from", 1, "--to", 2), ("-Tfields", "-eframe.time_epoch")
    expected = run("packets", path, "-Y", "frame.time_relative >= 1 && frame.time_relative <= 2", *number).stdout
    assert 0 < len(expected.split()) < 295
    assert run("packets", path, *span, *number).stdout == expected
    assert run("export", path, *span, "-o", tmp_path / "part.pcapng").exit_code == 0
    assert run("packets", tmp_path / "part.pcapng", *number).stdout == expected


def test_the_list_names_the_node_that_owns_a_frame(run):
    lines = run("packets", path_of("ros2/calls-fastrtps"), "--topic", "/robot/camera/change_state").stdout.splitlines()
    replies = [line for line in lines if "DATA -> rr/" in line]
    assert replies
    assert all("STATISTICS  [/robot/camera]" in line for line in replies)


def test_fast_dds_statistics_have_fields(rows):
    found = rows("ros2/calls-fastrtps", "rtps.sm.name", "rtps.statistics.messages", where="frame.number == 1")
    assert found == [("INFO_TS,DATA,STATISTICS", "2")]


def test_a_bad_filter_gets_a_caret(run):
    result = run("packets", path_of("healthy"), "--topic", "x", "-Y", "udp && rtps.topik")
    assert result.exit_code == 2
    assert result.stderr.splitlines()[1:] == ["    udp && rtps.topik", "           ^~~~~~~~~~"]


def test_nothing_is_overwritten_by_mistake(run, tmp_path):
    (tmp_path / "old").write_bytes(content := path_of("healthy").read_bytes())
    assert run("packets", tmp_path / "old", "-w", tmp_path / "old").exit_code == 2
    result = run("packets", "-", "-w", tmp_path / "old", "-Tjson", stdin=b"no capture")
    assert (result.exit_code, result.stdout, (tmp_path / "old").read_bytes()) == (2, "", content)


def test_a_cut_off_capture_is_listed_as_far_as_it_goes(run):
    result = run("packets", "-", stdin=pcap([*frames_of("healthy")[:3], Frame(0, bytes(90))])[:-10])
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 3)
    assert "cut off" in result.stderr


def test_a_pipe_is_listed_as_it_comes_and_a_closed_one_ends_it_quietly():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    frames = frames_of("healthy")
    with subprocess.Popen([*RTPSLENS, "packets", "-"], bufsize=0, **pipes) as process:
        process.stdin.write(pcap(frames[:1]))
        for frame in frames[1:200]:
            process.stdin.write(pcap([frame])[24:])
            if select.select([process.stdout], [], [], 0.1)[0]:
                break
        assert frame is not frames[199]
        assert process.stdout.read(5) == b"    1"
        process.stdout.close()
        process.stdout = None
        assert (process.communicate(pcap(frames[200:210])[24:], 20)[1], process.returncode) == (b"", 0)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-Tfields -eframe.time_delta -ertps.sm.seqNumber -ertps.topic -Equote=d",
        *(f"-c40 {form}" for form in ("-V", "-x", "-Tjson", "-Tek", "-Tpdml")),
    ],
)
def test_the_uncompiled_scanner_prints_the_same(run, options):
    arguments = ["packets", str(path_of("tcp-fastdds")), *options.split()]
    environment = {**os.environ, "RTPSLENS_UNCOMPILED": "1"}
    uncompiled = subprocess.run([*RTPSLENS, *arguments], env=environment, capture_output=True, check=True, timeout=60)
    timeless = partial(re.sub, rb'(<pdml .*) time="[^"]*"', rb"\1")
    assert timeless(uncompiled.stdout) == timeless(run(*arguments).stdout_bytes)


@needs("ddsperf")
def test_live(run, tmp_path):
    with two_hosts() as hosts:
        choice = "-Y", "rtps.issueData && rtps.topic", "-Tfields", "-ertps.topic"
        sniffer = hosts[0].sniff("packets", "-i", "eth0", *choice, "-w", tmp_path / "saved")
        hosts[0].start("ddsperf", "-D3", "sub")
        hosts[1].start("ddsperf", "-D3", "pub", "50Hz", "size", "3k")
        first = sniffer.stdout.readline()
        sniffer.send_signal(signal.SIGINT)
        listed = [first, *sniffer.stdout]
        assert (first[:7], sniffer.wait(20)) == ("DDSPerf", 0)
    assert len(run("packets", tmp_path / "saved", "-Y", "rtps").stdout.splitlines()) == len(listed)


def test_fields_are_looked_up(run):
    assert {"rtps.topic", "rtps.param.topicName"} <= set(run("fields", "topic").stdout.split())
    (entry,) = json.loads(run("fields", "rtps.sm.id", "--format", "json").stdout)
    assert (entry["in_wireshark"], entry["values"]["6"]) == (True, "ACKNACK")
    assert "did you mean rtps.resend?" in run("fields", "rtps.resent").stderr


def test_the_page_of_fields_is_current(run):
    page = Path(__file__).parents[2] / "docs" / "fields.md"
    assert page.read_text("utf-8") == run("fields", "--format", "markdown").stdout, "run `make docs`"


def test_the_tree_shows_no_code_beside_what_an_acknack_means(run):
    tree = run("packets", path_of("healthy"), "-V", "-Y", "rtps.sm.acknack_analysis == 2").stdout
    assert "Acknack Analysis: Expecting sample" in tree and "Expecting sample (" not in tree
