"""Keeps the memory of a process that runs for days close to what it needs."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

#: The watcher collects each snapshot when it is done with it. A collection before that would let it grow old.
_GC_THRESHOLD = 1_000_000
#: Parameters of mallopt(3).
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_LARGE_BLOCK = 64 << 10


def prepare_for_sniffing() -> None:
    """Call this once Scapy is loaded, and before the threads start."""
    from scapy.data import MANUFDB

    MANUFDB.d.clear()  # the maker of every MAC address takes 15 MB, and a watch never looks one up
    if sys.platform == "linux":
        with suppress(AttributeError):  # only glibc has it
            # By default each thread gets a heap of its own, and keeps the most that a burst of frames ever took.
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_ARENA_MAX, 1)
            mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)


@contextmanager
def collecting_by_hand() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.freeze()  # the modules, which no collection need look through again
    gc.set_threshold(_GC_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
