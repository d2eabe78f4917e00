"""The watch on a real interface, and the files of a ring buffer."""

import json
import re
import shlex
import signal
import subprocess

import rtpslens
from namespaces import RTPSLENS, needs, two_hosts, wait_for
from recordings import CAPTURES, alarms, answer, path_of, pcap, report_of
from ros import needs_ros, ros_nodes
from rtpslens import scan
from rtpslens.capture import Timeline, pcapng, source_of
from rtpslens.capture.recorder import Frames, Recorder, Ring
from rtpslens.ring_files import RingMemory
from rtpslens.wire import PortMapping
from watching import sensor


def identity(line):
    return [json.loads(line)[field] for field in ("state", "rule", "start")]


@needs("tcpreplay", "setpriv")
def test_without_root_it_reports_a_silence_as_its_own_recording_does(run, tmp_path):
    """It has only the capability that the systemd unit grants. The last event comes while no frame does."""
    unit = (CAPTURES.parent / "deploy/rtpslens-watch.service").read_text()
    arguments = shlex.split(
        re.search("ExecStart=.*?rtpslens (.*)", unit)[1].replace("/var/lib/rtpslens", str(tmp_path))
    )
    capability = "+" + re.search("AmbientCapabilities=CAP_(.*)", unit)[1].lower()
    (tmp_path / "sent.pcap").write_bytes(pcap(sensor(9).capture()))
    with two_hosts(patience=300) as (listener, sender):
        # The user stays root, to read this installation, and has none of root's capabilities.
        without_root = ("setpriv", f"--bounding-set=-all,{capability}", "--inh-caps=-all")
        options = ("--format", "json", "-w", tmp_path / "all.pcapng")
        watch = listener.start(*without_root, *RTPSLENS, *arguments, *options)
        wait_for("Listening", watch.stderr)
        sender.run("tcpreplay", "--timer", "nano", "-i", "eth0", tmp_path / "sent.pcap", check=True)
        lines = [watch.stdout.readline()]
        while "network-silent" not in lines[-1]:
            assert lines[-1]
            lines.append(watch.stdout.readline())
        watch.send_signal(signal.SIGTERM)
        assert watch.wait() == 0
    later = run("watch", tmp_path / "all.pcapng", "--format", "json").stdout.splitlines()
    assert json.loads(lines[0])["rule"] == "node-joined"
    assert identity(lines[-1]) in map(identity, later)
    assert len(list((tmp_path / "captures").iterdir())) >= 2


@needs_ros
@needs()
def test_it_asks_at_the_start_and_again_for_an_endpoint_that_it_cannot_name():
    """The second round is forced, since the watch cannot be made to miss an announcement on demand."""
    program = """
import sys, threading
import rtpslens.__main__, rtpslens.ask.asker, rtpslens.watch.watcher as watcher
rtpslens.ask.asker.LISTENING_SECONDS = 8
forgotten, look = threading.Event(), watcher.Watcher._look
def forgetful(self, *arguments, **options):
    if forgotten.is_set() and self._windows:
        forgotten.clear()
        for participant in self._windows[0].judged.tracker.participants:
            participant.endpoints.clear()
    return look(self, *arguments, **options)
watcher.Watcher._look = forgetful
threading.Thread(target=lambda: (sys.stdin.readline(), forgotten.set()), daemon=True).start()
rtpslens.__main__.run()
"""
    with two_hosts(patience=300) as (robot, console):
        robot.start_apart(*ros_nodes("talker"))
        wait_for("ready", console.start_apart(*ros_nodes("listener")).stdout)
        watch = robot.start(RTPSLENS[0], "-c", program, "watch", "-i", "eth0", "--ask", stdin=subprocess.PIPE)
        wait_for("Left domain 0", watch.stderr)
        print(file=watch.stdin, flush=True)
        wait_for("Joining domain 0", watch.stderr)
        watch.send_signal(signal.SIGINT)
        assert watch.wait() == 0


def test_each_file_of_a_ring_buffer_stands_alone(tmp_path):
    recorder = Recorder(
        tmp_path / "ring.pcapng", pcapng.interface(1), False, Ring(300_000, None, RingMemory(PortMapping()))
    )
    records = Timeline([source_of(path_of("ros2/hiccups"))]).records
    stepper = scan.Stepper(records, [], lambda blocks: recorder.write(Frames(bytes(blocks))))
    while stepper.run(stepper.next_time + 10**8):
        stepper.flush()
    stepper.flush()
    recorder.close()
    parts, whole = sorted(tmp_path.iterdir()), report_of("ros2/hiccups")
    running = [report for report in map(rtpslens.analyze, parts) if report.capture.duration > 1.5][1:-1]
    assert len(running) >= 2, [path.stat().st_size for path in parts]
    for report in running:
        assert {node.name for node in report.nodes} == {node.name for node in whole.nodes}
        assert all(endpoint.topic for endpoint in report.endpoints)
        assert set(alarms(report)) <= set(alarms(whole))
    together = answer(rtpslens.analyze(*parts))
    assert together | {"submessages": None} == answer(whole) | {"submessages": None}
