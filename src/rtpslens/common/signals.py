"""Makes SIGTERM and SIGHUP act as Ctrl-C does."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: `timeout` and a terminal that closes each send their signal twice. A person who insists is slower than this.
REPEAT_SECONDS = 0.5


def _interrupts() -> list[int]:
    """The signals that ask a program to end. If `nohup` has set SIGHUP to be ignored, it is left out."""
    hangup = getattr(signal, "SIGHUP", None)
    heeds_hangup = hangup is not None and signal.getsignal(hangup) != signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([hangup] if hangup and heeds_hangup else [])]


class _Handler:
    """Calls the innermost action that has not been used, and raises KeyboardInterrupt if there is none."""

    def __init__(self) -> None:
        self.actions: list[Callable[[], object]] = []
        self._last = -REPEAT_SECONDS

    def __call__(self, _number: int, _frame: object) -> None:
        if time.monotonic() - self._last < REPEAT_SECONDS:
            return
        self._last = time.monotonic()
        if not self.actions:
            raise KeyboardInterrupt
        self.actions.pop()()


_handler = _Handler()


@contextmanager
def interruptible() -> Iterator[None]:
    """Within the block, each of the signals raises KeyboardInterrupt, so that `finally` blocks run."""
    before = {number: signal.signal(number, _handler) for number in _interrupts()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def on_interrupt(action: Callable[[], object]) -> Iterator[None]:
    """Within the block, the first of the signals calls `action`. The next raises KeyboardInterrupt."""
    _handler.actions.append(action)
    try:
        with interruptible():
            yield
    finally:
        if action in _handler.actions:
            _handler.actions.remove(action)
