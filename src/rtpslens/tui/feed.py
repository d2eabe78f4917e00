"""Reads an interface or a pipe in a thread of its own, so that waiting for it holds nobody up."""

import threading
from collections.abc import Callable

from ..capture import Source
from ..errors import InputError

_CHUNK_BYTES = 1 << 20
_MOST_WAITING = 16 << 20
#: Slow traffic is gathered for this long, or each frame would be a batch.
_GATHER_SECONDS = 0.2


class Feed(Source):
    """`wait` must call the function that it is given until that returns true.

    `stop` must make the source end soon. Without it, the thread is left waiting when the feed is closed.
    """

    def __init__(
        self, source: Source, stop: Callable[[], None] | None, wait: Callable[[Callable[[], bool]], None]
    ) -> None:
        self.name, self._source, self._stop, self._wait = source.name, source, stop, wait
        self.is_recorder = source.is_recorder
        self._waiting, self._changed = bytearray(), threading.Condition()
        self._ended = self._closed = False
        self._error: InputError | None = None
        self._thread = threading.Thread(target=self._pump, daemon=True)
        self._thread.start()

    def _pump(self) -> None:
        view = memoryview(bytearray(_CHUNK_BYTES))
        try:
            while (self._stop or not self._closed) and (count := self._source.read(view)):
                with self._changed:
                    self._changed.wait_for(lambda: self._closed or len(self._waiting) < _MOST_WAITING)
                    self._waiting += b"" if self._closed else view[:count]
                    if len(self._waiting) >= _CHUNK_BYTES:
                        self._changed.notify_all()
        except InputError as error:
            self._error = error
        finally:
            self._source.close()
            with self._changed:
                self.problem, self._ended = self._source.problem, True
                self._changed.notify_all()

    def _ready(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._ended or len(self._waiting) >= _CHUNK_BYTES, _GATHER_SECONDS)
            return self._ended or bool(self._waiting)

    def read(self, view: memoryview) -> int:
        self._wait(self._ready)
        with self._changed:
            count = min(len(view), len(self._waiting))
            view[:count] = self._waiting[:count]
            del self._waiting[:count]
            self._changed.notify_all()
        if self._error and not count:
            raise self._error
        return count

    def not_a_capture(self) -> InputError:
        return self._source.not_a_capture()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if self._stop:
            self._stop()
            self._thread.join()  # the file of `-w` gets its last frames
