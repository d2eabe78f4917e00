"""A second process reads the frames of a large file, and nothing in the result shows it."""

import os
import sys

import pytest

import rtpslens
from recordings import CAPTURES, Frame, frames_of, path_of, pcap
from rtpslens import scan
from rtpslens.api import Analysis
from rtpslens.capture import relayed, source_of, timeline
from simulation import EPOCH, Network, fast_prefix, ip_frame, udp

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux" or not scan.COMPILED, reason="only compiled code on Linux relays"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning"),
]
RECORDINGS = sorted(CAPTURES.rglob("*.pcap*"))


@pytest.fixture
def both(monkeypatch):
    """Check that a function gives the same in two processes as in one. Returns whether each relay ran to its end."""

    def both(work):
        alone, ended = work(), []

        def watched(*arguments):
            ended.append(False)
            result = relayed.relayed(*arguments)
            ended[-1] = True
            return result

        monkeypatch.setattr(timeline.Timeline, "can_relay", lambda self: True)
        monkeypatch.setattr(timeline, "relayed", watched)
        assert work() == alone
        return ended

    return both


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)
def test_the_report_is_the_same(both, path):
    assert set(both(lambda: rtpslens.analyze(path).to_json())) == {True}


def test_several_files_keep_their_clocks(both):
    paths = path_of("two-sided/lossy-base"), path_of("two-sided/lossy-robot")
    assert both(lambda: rtpslens.analyze(*paths).to_json()) == [True]


@pytest.mark.parametrize("name", ["healthy", "scenarios/join-storm"])
def test_a_cut_file_keeps_its_frames_and_its_note(both, tmp_path, name):
    (path := tmp_path / "cut").write_bytes(path_of(name).read_bytes()[:-999])
    assert "is cut off" in rtpslens.analyze(path).capture.notes[0]
    assert both(lambda: rtpslens.analyze(path).to_json()) == [True]


def test_what_is_malformed_or_cut_by_a_snap_length_crosses(both, tmp_path):
    frames = [Frame(frame.time, frame.data[:150], len(frame.data)) for frame in frames_of("healthy")]
    stub = Frame(frames[-1].time, ip_frame("10.0.0.1", "10.0.0.2", 17, udp(1, 2, b"RTPS\2\3")))
    (path := tmp_path / "short.pcap").write_bytes(pcap([*frames, stub]))
    assert rtpslens.analyze(path).capture.malformed == 1
    assert both(lambda: rtpslens.analyze(path).to_json()) == [True]


def test_an_error_is_that_of_one_process(both, tmp_path):
    (path := tmp_path / "notes.txt").write_text("no capture at all")

    def error():
        with pytest.raises(rtpslens.InputError) as raised:
            rtpslens.analyze(path)
        return str(raised.value)

    assert both(error) == [False]


def test_one_process_does_the_work_if_no_other_can_be_made(both, monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert both(lambda: rtpslens.analyze(path_of("healthy")).to_json()) == [False]


def test_a_crowd_is_thinned_as_in_one_process(both, tmp_path):
    network = Network()
    for n in range(200):
        network.participant("10.0.0.1", prefix=fast_prefix("10.0.0.1", 1000 + n)).announce(n).dispose(n + 0.2)
    (path := tmp_path / "crowd.pcap").write_bytes(pcap(network.capture()))

    def crowded(tracker):
        tracker.flow_tracker.registry.most_participants = 100

    def report():
        return Analysis([source_of(path)], prepare=crowded).run().report()

    assert "ended long ago" in report().capture.notes[0]
    assert both(report) == [False]


def test_an_interrupt_leaves_no_process(monkeypatch):
    children, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: children.append(fork()) or children[-1])
    monkeypatch.setattr(timeline.Timeline, "can_relay", lambda self: True)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Analysis([source_of(path_of("scenarios/join-storm"))], progress=interrupt).run()
    with pytest.raises(ProcessLookupError):
        os.kill(children[0], 0)


@pytest.mark.parametrize(("size", "count", "pays"), [(100, 80_000, True), (100, 5_000, False), (8000, 2_000, False)])
def test_it_is_for_files_with_many_messages(tmp_path, size, count, pays):
    frame = Frame(EPOCH, ip_frame("10.0.0.1", "10.0.0.2", 17, udp(1, 2, b"RTPS".ljust(size))))
    (path := tmp_path / "many.pcap").write_bytes(pcap([frame] * count))
    assert relayed.relay_pays([source_of(path)]) == pays
    with path.open("rb") as file:  # two processes would share its position
        assert not relayed.relay_pays([source_of(file)])
