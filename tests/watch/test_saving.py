"""Each saved capture stands alone, and the folder keeps to its size."""

import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest

import rtpslens
from recordings import alarms, path_of, report_of
from rtpslens import scan
from rtpslens.capture import Timeline, pcapng, source_of
from rtpslens.capture.host_facts import InterfaceFact, ProcessFact, SocketFact, comment_of
from rtpslens.capture.replay import replay_section
from rtpslens.watch.saving import Saver
from rtpslens.watch.windows import Window
from rtpslens.wire import Pid, PortMapping
from simulation import EPOCH
from watching import faults, sensor, watched

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")


def saved(capture, folder, limit=10**9, memory=10**8):
    """Return the events and the notes."""
    notes = []
    saver = Saver(folder, limit, memory, notes.append, waits=True)
    events = watched(capture, saver=saver)
    saver.close()
    return events, notes


@pytest.fixture(scope="module")
def hiccups(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    return [folder / event.capture for event in faults(saved(path_of("ros2/hiccups"), folder)[0])]


def test_each_capture_shows_its_pause_under_its_name(hiccups):
    assert len(set(hiccups)) == 4
    for capture in hiccups:
        report = rtpslens.analyze(capture)
        (found,) = (each for each in report.findings if each.rule != "no-publisher")  # this robot has no IMU
        assert found.rule == "rate-changed" and "/base paused /odom" in found.message
        assert 4 < report.capture.duration - found.end < 7
        assert [node.name for node in report.nodes] == [node.name for node in rtpslens.analyze(hiccups[0]).nodes]
        assert all(endpoint.topic for endpoint in report.endpoints)
        assert capture.stat().st_mode & 0o777 == 0o600


def echoed(run, capture, topic):
    """Return each sample, without the time and the frame in which it was captured."""
    lines = run("echo", capture, "--topic", topic, "--format", "json").stdout.splitlines()
    return [json.loads(line) | dict.fromkeys(("time", "frame", "timestamp")) for line in lines]


def test_latched_samples_come_along(hiccups, run, tmp_path):
    for topic in ("/map", "/tf_static"):
        assert echoed(run, hiccups[-1], topic) == echoed(run, path_of("ros2/hiccups"), topic) != []
    assert run("export", hiccups[-1], "-o", tmp_path / "bag.mcap").exit_code == 0
    assert b"/tf_static" in (tmp_path / "bag.mcap").read_bytes()


def test_a_copy_without_secrets_still_knows_its_replayed_frames(hiccups, run, tmp_path):
    assert run("anonymize", hiccups[-1], "-o", tmp_path / "safe.pcapng").exit_code == 0
    assert [found.rule for found in rtpslens.analyze(tmp_path / "safe.pcapng").findings] == ["rate-changed"]


@needs_tshark
def test_wireshark_names_the_topics(hiccups):
    def count(expression):
        command = ["tshark", "-r", hiccups[-1], "-o", "ip.check_checksum:TRUE", "-Y", expression]
        return len(subprocess.run(command, capture_output=True, check=True).stdout.splitlines())

    assert count('rtps.param.topicName == "rt/odom" && !frame.comment') > 500
    assert count("frame.comment && rtps && ip.checksum.status == 1") == count("frame.comment") > 50
    assert count("frame.comment && _ws.malformed") == 0


def test_a_large_latched_sample_outlives_many_analyses(short_windows, run, tmp_path):
    network, cells = sensor(130, [(110, 1)]), bytes(range(256)) * 600
    payload = b"\0\1\0\0" + len(cells).to_bytes(4, "little") + cells
    lidar = network.lidar.endpoint(0.3, 0x203, "map", to=network.viewer, extra=[(Pid.DURABILITY, 1)])
    for fragment in lidar.fragments(0x203, 1, payload, 1200):
        lidar.send(0.4, fragment, to=network.viewer, user=True)
    (event,) = faults(saved(network, tmp_path)[0])
    (tmp_path / "T.idl").write_text("struct T { sequence<octet> cells; };")
    result = run(
        "echo", tmp_path / event.capture, "--topic", "map", "--msg-path", tmp_path / "T.idl", "--format", "json"
    )
    assert json.loads(result.stdout)["value"] == {"cells": list(cells)}


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("dds/types-cyclone-typeof", 6),
        ("dds/evolve-fast3-fast3", 2),
        ("ros2/asked-just-after-discovery", 6),
    ],
)
def test_the_replayed_frames_alone_give_the_types_and_no_alarm(name, seconds, run, tmp_path):
    timeline = Timeline([source_of(path_of(name))])
    window = Window(timeline, PortMapping(), 0)
    stepper = scan.Stepper(timeline.records, [window.scanner])
    stepper.run(0)
    stepper.run(end := stepper.next_time + seconds * 10**9)
    (replay := tmp_path / "replay.pcapng").write_bytes(replay_section(window.archive.samples(end), end))
    described = [
        set(re.findall("// Type .* from a TypeLookup reply", run("types", c).stdout)) for c in (replay, path_of(name))
    ]
    assert described[0] == described[1] != set()
    assert set(alarms(rtpslens.analyze(replay))) <= set(alarms(report_of(name)))


def connext_that_dies():
    """Its last announcement is at 60 s."""
    network = sensor(170)
    options = {"vendor": b"\x01\x01", "prefix": bytes(range(1, 13)), "lease": 100, "name": "plc"}
    plc = network.participant("10.0.0.3", **options).announce(0.1).live(0, 60, 30)
    for peer in (network.lidar, network.viewer):
        plc.announce(0.2, to=peer)
        peer.announce(0.2, to=plc)
    return network, plc


def test_a_death_that_shows_late_is_saved_with_its_moment(tmp_path):
    network, plc = connext_that_dies()
    (event,) = faults(saved(network, tmp_path)[0])
    assert (event.rule, event.start, round(event.time, -1)) == ("participant-silent", 60, 150)
    report = rtpslens.analyze(tmp_path / event.capture)
    (death,) = alarms(report)
    assert death in ("participant-silent", "lease-expired") and 99 < report.capture.duration < 103
    assert any(plc.hex in finding.message and 4 <= finding.start <= 5 for finding in report.findings)


@pytest.mark.parametrize("says_goodbye", [False, True])
def test_a_death_on_the_watching_host_shows_at_once(says_goodbye):
    network, plc = connext_that_dies()
    if says_goodbye:
        plc.dispose(69)
    start, end = EPOCH * 10**9, (EPOCH + 70) * 10**9
    facts = [
        InterfaceFact("eth0", True, addresses=("10.0.0.3/24",), time=start),
        ProcessFact(77, "plc", time=start),
        SocketFact(1, 77, "0.0.0.0", plc.source_port, time=start),
    ]
    blocks = [(start, pcapng.statistics(0, start, None, map(comment_of, facts)))]
    blocks += [(end, pcapng.statistics(0, end, None, [comment_of(ProcessFact(77, "plc", has_ended=True, time=end))]))]
    stamps = ((round(frame.time * 10**6) * 1000, frame) for frame in network.capture())
    blocks += [(stamp, pcapng.packet(0, stamp, frame.data)) for stamp, frame in stamps]
    content = b"".join([pcapng.section(), pcapng.interface(1), *(block for _, block in sorted(blocks))])
    events = [(event.rule, event.time <= 72, "has ended" in event.message) for event in faults(watched(content))]
    assert events == ([] if says_goodbye else [("participant-silent", True, True)])


def test_only_our_own_oldest_files_are_deleted(tmp_path):
    first = faults(saved(path_of("ros2/hiccups"), tmp_path)[0])[0].capture
    strangers = [tmp_path / "kept.pcapng", tmp_path / "20200101T000000Z-rate-changed.pcapng", tmp_path / "notes.txt"]
    (tmp_path / first).rename(strangers[0])
    shutil.copy(path_of("healthy"), strangers[1])
    strangers[2].write_text("mine")
    events, notes = saved(path_of("ros2/hiccups"), tmp_path, limit=4 * 10**6)
    ours = set(tmp_path.iterdir()) - set(strangers)
    assert all(path.exists() for path in strangers) and not notes
    assert {path.name for path in ours} == {event.capture for event in faults(events)[-2:]}
    assert sum(path.stat().st_size for path in ours) <= 4 * 10**6


def test_a_full_disk_costs_only_the_captures(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(total=10**10, free=10**6))
    events, notes = saved(path_of("ros2/hiccups"), tmp_path)
    assert [event.capture for event in faults(events)] == [None] * 4
    assert "the disk is full" in notes[0] and not list(tmp_path.iterdir())


def test_a_small_buffer_says_how_much_it_holds(tmp_path):
    events, notes = saved(path_of("ros2/hiccups"), tmp_path, memory=30_000)
    assert len(notes) == 1 and "--buffer" in notes[0]
    assert rtpslens.analyze(tmp_path / faults(events)[-1].capture).capture.duration < 20


def test_the_command_gets_each_event_and_finds_its_capture(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = "cat >> got; ls saved > /dev/null || echo missing >> got"
    result = run("watch", path_of("ros2/hiccups"), "--format", "json", "--save", "saved", "--exec", command)
    assert sorted((tmp_path / "got").read_text().splitlines()) == sorted(result.stdout.splitlines())
    for event in map(json.loads, result.stdout.splitlines()):
        assert (event["state"] == "begins") == (tmp_path / "saved" / str(event["capture"])).exists()


@pytest.mark.parametrize(("command", "note"), [("exit 3", "exited with status 3"), ("sleep 600", "was cut short")])
def test_a_bad_command_holds_nothing_up(run, monkeypatch, command, note):
    monkeypatch.setattr("rtpslens.watch.hooks.CLOSING_SECONDS", 0.2 if "sleep" in command else 60)
    result = run("watch", path_of("ros2/hiccups"), "--exec", command)
    assert result.exit_code == 0 and result.stdout.count("rate-changed") == 8 and note in result.stderr


def test_frames_that_the_recorder_lost_are_saved_as_lost(tmp_path):
    frames = [
        pcapng.packet(0, round(frame.time * 10**6) * 1000, frame.data) for frame in sensor(25, [(15, 1)]).capture()
    ]
    stamp = pcapng.first_stamp(frames[150])
    loss = pcapng.statistics(0, stamp, 0) + pcapng.statistics(0, stamp + 1000, 7)
    content = b"".join([pcapng.section(), pcapng.interface(1), *frames[:151], loss, *frames[151:]])
    events, _ = saved(content, tmp_path)
    (pause,) = [event for event in faults(events) if event.rule == "rate-changed"]
    assert rtpslens.analyze(tmp_path / pause.capture).capture.dropped == 7
