"""Runs the command of `--exec` for each event, without ever making the watch wait."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import IO

from ..errors import InputError

#: A command starts when the one before has ended, so that events keep their order, or when that has run this long.
TURN_SECONDS = 1.0
#: A command is killed after this long.
TIMEOUT_SECONDS = 60.0
#: When the watch ends, the commands are killed once none has ended for this long.
CLOSING_SECONDS = 5.0
MOST_RUNNING = 8
MOST_WAITING = 1000
_POLL_SECONDS = 0.01


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """Kill a command with all that it has started."""
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
    process.wait()


def _scratch_file() -> IO[bytes]:
    """On Linux it lies in memory, so the command also runs when the disk is full."""
    return os.fdopen(os.memfd_create("event"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()


class Hooks:
    def __init__(self, command: str, say: Callable[[str], None]) -> None:
        if not command.strip():
            raise InputError("the command of --exec is empty")
        self._command, self._say = command, say
        self._waiting: Queue[tuple[bytes, Future[None] | None]] = Queue(MOST_WAITING)
        self._running: dict[subprocess.Popen[bytes], float] = {}
        """Each with the time at which it started."""
        self._closing_since: float | None = None
        self.failures = 0
        self._thread = threading.Thread(target=self._work, name="rtpslens-exec", daemon=True)
        self._thread.start()

    def submit(self, event: bytes, capture_written: Future[None] | None) -> None:
        try:
            self._waiting.put_nowait((event, capture_written))
        except Full:
            self._fail("has too many events waiting, and misses this one")

    def close(self) -> None:
        self._closing_since = time.monotonic()
        self._thread.join()

    def _fail(self, reason: str) -> None:
        self.failures += 1
        self._say(f"The command of --exec {reason}.")

    def _work(self) -> None:
        while self._closing_since is None or self._running or not self._waiting.empty():
            now = time.monotonic()
            if self._closing_since is not None and now - self._closing_since > CLOSING_SECONDS:
                for process in self._running:
                    _kill(process)
                self._fail(f"was cut short for {len(self._running) + self._waiting.qsize()} of the events, at the end")
                return
            self._reap(now)
            if len(self._running) >= MOST_RUNNING or any(now - at < TURN_SECONDS for at in self._running.values()):
                time.sleep(_POLL_SECONDS)
                continue
            with suppress(Empty):
                self._start(*self._waiting.get(timeout=20 * _POLL_SECONDS))

    def _reap(self, now: float) -> None:
        for process, started in list(self._running.items()):
            if (status := process.poll()) is None and now - started <= TIMEOUT_SECONDS:
                continue
            del self._running[process]
            self._closing_since = self._closing_since and now
            if status is None:
                _kill(process)
                self._fail(f"was killed after {TIMEOUT_SECONDS:.0f} s")
            elif status:
                self._fail(f"exited with status {status}")

    def _start(self, event: bytes, capture_written: Future[None] | None) -> None:
        """The event is given as a file, since a pipe would block on a command that does not read it."""
        wait(filter(None, [capture_written]), CLOSING_SECONDS)
        try:
            with _scratch_file() as file:
                file.write(event + b"\n")
                file.seek(0)
                process = subprocess.Popen(self._command, shell=True, stdin=file, stdout=2, start_new_session=True)
        except OSError as error:
            self._fail(f"cannot start: {error.strerror}")
        else:
            self._running[process] = time.monotonic()
