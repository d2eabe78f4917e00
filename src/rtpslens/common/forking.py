"""Runs part of a job in a copy of this process, on a second core."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple


class Pipes(NamedTuple):
    """One process's ends of the two pipes that connect it to the other process."""

    incoming: IO[bytes]
    outgoing: IO[bytes]

    def send(self, content: bytes) -> None:
        self.outgoing.write(content)
        self.outgoing.flush()


def has_spare_core() -> bool:
    """Whether a second process is safe and can run beside this one. A fork is unsafe once there are threads."""
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        return False
    if (pools := sys.modules.get("multiprocessing.process")) and pools.parent_process():
        return False  # a pool has a worker for each core
    with suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1  # noqa: PTH208
    return False


@contextmanager
def second_process(work: Callable[[Pipes], None]) -> Iterator[Pipes]:
    """Run `work` in a forked process, which is ended when the block ends.

    If `work` fails, the parent only sees its pipe close.
    """
    (from_first, to_second), (from_second, to_first) = os.pipe(), os.pipe()
    try:
        child = os.fork()
    except OSError:  # no process may be made, which then looks like one that has failed
        child = -1
    if not child:
        try:
            os.close(to_second)
            os.close(from_second)
            work(Pipes(os.fdopen(from_first, "rb"), os.fdopen(to_first, "wb")))
        finally:
            os._exit(0)
    os.close(to_first)
    try:
        # This process keeps `from_first` open, so that it can go on writing when the other has ended.
        with os.fdopen(from_second, "rb") as incoming, os.fdopen(to_second, "wb") as outgoing:
            yield Pipes(incoming, outgoing)
    finally:
        os.close(from_first)
        if child > 0:
            with suppress(ProcessLookupError, ChildProcessError):  # a program may have the system reap its children
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
