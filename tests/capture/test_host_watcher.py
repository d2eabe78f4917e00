"""What the host's state says of a process's files in shared memory, with a made-up folder in place of /dev/shm."""

import os
import re
import sys

import pytest

if sys.platform != "linux":
    pytest.skip("only Linux has /dev/shm", allow_module_level=True)

from rtpslens.capture import host_watcher

SEGMENT = "fastdds_0102030405060708"


@pytest.fixture
def files(tmp_path, monkeypatch):
    """This process owns a segment, and keeps its lock open as Fast DDS does."""
    pattern = host_watcher._SHM_LOCK.pattern.replace("/dev/shm", re.escape(str(tmp_path.resolve())))
    monkeypatch.setattr(host_watcher, "_SHM_LOCK", re.compile(pattern))
    watched = host_watcher._ShmFiles(os.getpid())
    watched._folder = tmp_path
    for name in (SEGMENT, "fastdds_port7411", "fastdds_1111111111111111"):
        (tmp_path / name).write_bytes(bytes(4096))
    with (tmp_path / f"{SEGMENT}_el").open("w"):
        os.utime(tmp_path, ns=(1, 1))  # the kernel's clock for files is too coarse for a change that follows at once
        yield watched


@pytest.mark.parametrize(
    ("removed", "is_lost"),
    [(SEGMENT, True), (f"{SEGMENT}_el", True), ("fastdds_port7411", False), ("fastdds_1111111111111111", False)],
)
def test_only_the_removal_of_its_own_segment_or_lock_is_a_loss(tmp_path, files, removed, is_lost):
    before = files.read()
    assert (before.has_lost_segment, before.segment_size) == (False, 4096)
    (tmp_path / removed).unlink()
    assert files.read().has_lost_segment == is_lost
