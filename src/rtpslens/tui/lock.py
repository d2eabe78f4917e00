"""The lock around the model, which is not safe across threads. The screen's thread gets it first."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

#: After a key or a click, background work waits this long, so that drawing has the interpreter to itself.
_PAUSE_AFTER_INPUT = 0.08
#: Under a key that is held down, that work still gets a turn this often.
_LONGEST_WAIT = 0.2


class Cancelled(Exception):
    """Ends a thread whose work is no longer wanted."""


class PriorityLock:
    def __init__(self) -> None:
        self._lock, self._quiet_at, self._is_wanted = threading.Lock(), 0.0, False

    def user_acted(self) -> None:
        self._quiet_at = time.monotonic() + _PAUSE_AFTER_INPUT

    @property
    def is_user_idle(self) -> bool:
        return time.monotonic() > self._quiet_at + 1

    def __enter__(self) -> None:
        """Take the lock for background work."""
        latest = time.monotonic() + _LONGEST_WAIT
        while self._is_wanted or time.monotonic() < min(self._quiet_at, latest):
            time.sleep(0.005)
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    @contextmanager
    def given_up(self) -> Iterator[None]:
        """Release the lock for the length of the block."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    @contextmanager
    def at_once(self, timeout: float = 0.02) -> Iterator[bool]:
        """Take the lock for the screen. If long work holds it, yield False, so that the screen does not freeze."""
        self._is_wanted = True
        granted = self._lock.acquire(timeout=timeout)
        self._is_wanted = False
        try:
            yield granted
        finally:
            if granted:
                self._lock.release()
