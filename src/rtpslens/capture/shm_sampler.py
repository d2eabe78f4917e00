"""Runs the poller of Fast DDS's shared memory, and gives what it copies as frames.

Each message becomes a UDP datagram from port 0 of loopback to the number of the shared-memory port that it was sent to,
as in Fast DDS's own dump. Its IP id counts the sender's messages, so a jump shows how many the poller missed.
"""

import fcntl
import os
import subprocess
import sys
import time as clock
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from . import shm_poller
from .host_facts import ShmLossFact, ShmPortFact, ShmSamplerFact
from .live_events import Remark, Stopped
from .live_interfaces import SHM_FOLDER
from .recorder import HostFacts
from .shm_dump import datagram

#: The most that Linux lets a user ask for. While the pipe is full, the poller waits and misses messages.
_PIPE_SIZE = 1 << 20
#: A mapped file that is cut short kills the poller. It is started again, but only so often.
MOST_RESTARTS = 20


class ShmSampler:
    def __init__(self, own_network_only: bool) -> None:
        """With `own_network_only`, the programs of other network namespaces are left alone."""
        if not os.access(SHM_FOLDER, os.R_OK | os.X_OK):
            raise InputError(f"cannot read shared memory: {SHM_FOLDER} is missing or closed to this user")
        self._scope = shm_poller.OWN_NETWORK if own_network_only else shm_poller.ALL
        folder = Path(SHM_FOLDER).stat()
        self._folder = folder.st_dev, folder.st_ino
        self._restarts = 0
        self.has_failed = self._is_announced = False
        self._start()

    def _start(self) -> None:
        self._poller = subprocess.Popen(
            [sys.executable, "-I", "-S", shm_poller.__file__, SHM_FOLDER, self._scope],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for rtpslens, which then closes the poller's input
        )
        assert self._poller.stdout
        self._output = self._poller.stdout
        with suppress(OSError):
            fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        self._unread = self._output.read(shm_poller.RECORD.size)  # this waits until it polls
        os.set_blocking(self._output.fileno(), False)

    def read(self, take_frame: Callable[[int, bytes], None]) -> Iterator[HostFacts | Remark | Stopped]:
        """Pass on each frame that has come with its time, and yield the rest. This does not wait."""
        if not self._is_announced:
            self._is_announced = True
            yield HostFacts([ShmSamplerFact(self._folder, time=clock.time_ns())])
        if self.has_failed or (new := self._output.read(_PIPE_SIZE)) is None:
            return
        if not new:
            yield from self._restart()
            return
        data, at, header = self._unread + new, 0, shm_poller.RECORD
        while at + header.size <= len(data):
            kind, time, port, number, size = header.unpack_from(data, at)
            if (end := at + header.size + size) > len(data):
                break
            content, at = data[end - size : end], end
            if kind == shm_poller.MESSAGE:
                take_frame(time, datagram(content, port & 0xFFFF, number))
            elif kind == shm_poller.NOTE:
                yield Remark(content.decode())
                yield HostFacts([ShmSamplerFact(None, time=time)])
            elif kind == shm_poller.OVERWRITTEN:
                yield HostFacts([ShmLossFact(port, *shm_poller.LOSS.unpack(content), time=time)])
            elif kind != shm_poller.READY:
                yield HostFacts([ShmPortFact(port, kind == shm_poller.PORT_READ, time=time)])
        self._unread = data[at:]

    def _restart(self) -> Iterator[HostFacts | Stopped]:
        self.close()
        self._restarts += 1
        self.has_failed = self._restarts > MOST_RESTARTS
        if self.has_failed:
            yield HostFacts([ShmSamplerFact(None, time=clock.time_ns())])
            yield Stopped(f"the reader of shared memory failed {self._restarts} times")
        else:
            self._start()

    def close(self) -> None:
        with self._poller:  # closes its pipes, and waits
            self._poller.kill()
