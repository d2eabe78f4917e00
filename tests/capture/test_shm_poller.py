"""The poller of shared memory, on made-up files. tests/capture/test_running_robot.py has the real ones."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from fast_dds_memory import FakePort, FakeSegment

if sys.platform != "linux":
    pytest.skip("only Linux has /dev/shm", allow_module_level=True)

import fcntl

from rtpslens.capture import shm_poller, shm_sampler
from rtpslens.capture.shm_poller import ALL, MESSAGE, NOTE, OWN_NETWORK, PORT_READ, PORT_UNREAD, RECORD, Poller


def records(poller, *kinds):
    data, found = poller.poll(), []
    while data:
        kind, _, port, number, size = RECORD.unpack_from(data)
        content, data = data[RECORD.size : RECORD.size + size], data[RECORD.size + size :]
        if kind in kinds:
            found.append((port, number, content) if kind == MESSAGE else content.decode() or (kind, port))
    return found


@pytest.fixture
def port(tmp_path):
    return FakePort(tmp_path, 7411)


@pytest.fixture
def segment(tmp_path):
    return FakeSegment(tmp_path)


def test_each_message_is_given_once_for_each_port_through_several_laps(tmp_path, port, segment):
    other = FakePort(tmp_path, 7413)
    segment.send(b"RTPS from before", port)
    poller = Poller(tmp_path, ALL)
    for n in range(30):
        segment.send(message := b"RTPS %d" % n, port, other)
        found = records(poller, MESSAGE)
        assert sorted((to, content) for to, _, content in found) == [(7411, message), (7413, message)]
        assert [number for _, number, _ in found] == [2 * n + 1, 2 * n + 2]
        assert not records(poller, MESSAGE)


def test_the_numbers_count_the_messages_that_were_replaced(tmp_path, port, segment):
    poller = Poller(tmp_path, ALL)
    segment.send(b"RTPS 1", port)
    assert records(poller, MESSAGE) == [(7411, 1, b"RTPS 1")]
    for n in (2, 3, 4):
        segment.send(b"RTPS %d" % n, port)
    assert records(poller, MESSAGE) == [(7411, 4, b"RTPS 4")]


def test_a_ring_that_was_lapped_leaves_a_jump(tmp_path, port, segment):
    poller = Poller(tmp_path, ALL)
    segment.send(b"RTPS first", port)
    poller.poll()
    for _ in range(2 * port.cells + 1):
        segment.send(b"RTPS passed", port)
    poller.poll()
    segment.send(b"RTPS last", port)
    assert records(poller, MESSAGE) == [(7411, 3, b"RTPS last")]


def test_a_message_that_is_replaced_while_it_is_copied_is_not_shown(tmp_path, port, segment, monkeypatch):
    poller, pread = Poller(tmp_path, ALL), os.pread

    def replacing(file, size, place):
        if size == len(b"RTPS old"):
            segment.write(b"RTPS new")
        return pread(file, size, place)

    segment.send(b"RTPS old", port)
    monkeypatch.setattr(os, "pread", replacing)
    assert not records(poller, MESSAGE)


def test_a_cell_that_is_not_yet_filled_is_waited_for(tmp_path, port, segment):
    poller, descriptor = Poller(tmp_path, ALL), segment.write(b"RTPS slow")
    port.move_pointer()
    assert not records(poller, MESSAGE)
    port.fill_cell(descriptor)
    assert records(poller, MESSAGE) == [(7411, 1, b"RTPS slow")]


def test_a_new_port_is_read_from_its_start_and_removed_files_are_let_go(tmp_path, segment):
    poller = Poller(tmp_path, ALL)
    segment.send(b"RTPS early", port := FakePort(tmp_path, 7411))
    poller.rescan()
    assert records(poller, MESSAGE) == [(7411, 1, b"RTPS early")]
    port.set_listeners(0)
    port.path.unlink()
    segment.path.unlink()
    poller.rescan()
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()
    assert not [file for file in Path("/proc/self/fd").iterdir() if str(tmp_path) in os.path.realpath(file)]


def test_a_removed_port_is_followed_while_its_owner_reads_it(tmp_path, port, segment):
    poller = Poller(tmp_path, ALL)
    port.set_listeners(1)
    port.path.rename(moved := tmp_path / "still-mapped")
    port.path = moved
    poller.rescan()
    poller.rescan()
    segment.send(b"RTPS later", port)
    assert [content for *_, content in records(poller, MESSAGE)] == [b"RTPS later"]


def test_a_segment_that_is_cut_short_or_gone_gives_nothing(tmp_path, port, segment):
    poller = Poller(tmp_path, ALL)
    for size in (1028, 130, 0):
        segment.send(b"RTPS cut short", port)
        os.truncate(segment.path, size)
        assert not records(poller, MESSAGE, NOTE)
    gone = FakeSegment(tmp_path, bytes(range(9, 17)))
    gone.send(b"RTPS gone", port)
    gone.path.unlink()
    assert not records(poller, MESSAGE, NOTE)


@pytest.mark.parametrize("make", [lambda at: FakePort(at.parent, 7411, abi=6), Path.touch, os.mkfifo, Path.mkdir])
def test_an_unknown_layout_is_refused_once(tmp_path, segment, monkeypatch, make):
    make(tmp_path / "fastdds_port7411")
    poller = Poller(tmp_path, ALL)
    assert not records(poller, NOTE)  # it may be half made
    later = time.monotonic() + 2
    monkeypatch.setattr(time, "monotonic", lambda: later)
    for _ in range(3):
        poller.rescan()
    [note] = records(poller, NOTE)
    assert note.startswith("some of Fast DDS's shared memory was not read: ")


def test_a_port_that_loses_its_listener_is_told_of(tmp_path, port):
    poller = Poller(tmp_path, ALL)
    for listeners, kind in ((0, PORT_UNREAD), (1, PORT_READ)):
        port.set_listeners(listeners)
        for _ in range(2 * shm_poller.UNREAD_RESCANS):
            poller.rescan()
        assert records(poller, PORT_UNREAD, PORT_READ) == [(kind, 7411)]


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_port_whose_file_is_deleted_is_told_of_unless_its_lock_went_too(tmp_path, port, has_ended):
    poller = Poller(tmp_path, ALL)
    port.set_listeners(0)
    port.path.unlink()
    if has_ended:
        Path(f"{port.path}_el").unlink()
    for _ in range(2 * shm_poller.UNREAD_RESCANS):
        poller.rescan()
    assert records(poller, PORT_UNREAD) == [(PORT_UNREAD, 7411)] * (not has_ended)


def test_only_a_segment_whose_owner_is_here_belongs_to_this_network(tmp_path, port, segment):
    stranger = FakeSegment(tmp_path, bytes(range(9, 17)))
    Path(f"{stranger.path}_el").touch()
    with Path(f"{segment.path}_el").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        poller = Poller(tmp_path, OWN_NETWORK)
        segment.send(b"RTPS ours", port)
        stranger.send(b"RTPS theirs", port)
        assert records(poller, MESSAGE) == [(7411, 1, b"RTPS ours")]


def test_sampling_goes_on_after_a_mapped_port_is_cut_short(tmp_path, port, segment, monkeypatch):
    monkeypatch.setattr(shm_sampler, "SHM_FOLDER", str(tmp_path))
    other, frames = FakePort(tmp_path, 7413), []
    with closing(shm_sampler.ShmSampler(own_network_only=False)) as sampler:
        first_poller = sampler._poller
        os.truncate(other.path, 0)
        first_poller.wait(60)
        deadline = time.monotonic() + 60
        while not frames and time.monotonic() < deadline:
            segment.send(b"RTPS still read", port)
            time.sleep(0.05)
            list(sampler.read(lambda _, frame: frames.append(frame)))
    assert frames[0].endswith(b"RTPS still read")


def test_a_rescan_says_whether_a_port_is_new(tmp_path, port):
    poller = Poller(tmp_path, ALL)
    assert not poller.rescan()
    FakePort(tmp_path, 7413)
    assert poller.rescan(is_early=True) and not poller.rescan()


def test_the_poller_hurries_for_a_second_after_a_new_port():
    pace, pauses = shm_poller.Pace(), []
    pace.hurry()
    for _ in range(6):
        pauses.append((pace.pause(idle=60), pace.policy))
        pace.adapt(0.25, 0.1)
    hurried, idle = (shm_poller.HURRIED_PAUSE, os.SCHED_OTHER), (shm_poller.LONGEST_PAUSE, os.SCHED_BATCH)
    assert pauses == [hurried] * 4 + [idle] * 2


def test_ports_that_keep_appearing_cannot_keep_the_poller_in_a_hurry():
    pace, hurried = shm_poller.Pace(), []
    for _ in range(4000):
        pace.hurry()
        hurried.append(pace.policy == os.SCHED_OTHER)
        pace.adapt(0.025, 0.001)
    assert all(hurried[:800]) and sum(hurried[2000:]) == pytest.approx(2000 * shm_poller.HURRY_SHARE, abs=5)
