"""Keeps batches out of memory, so that any frame can be looked at again."""

import marshal
import os
import tempfile
import threading
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from .batch import Batch
from .context import Context


class Archive:
    """The batches go to a temporary file, which takes up to twice the capture's size. It is safe across threads."""

    def __init__(self, context: Context) -> None:
        self._context, self._lock = context, threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._firsts: list[int] = []
        self._places: list[tuple[int, int]] = []
        self._load = lru_cache(maxsize=4)(self._read)
        self.frames = 0

    def add(self, batch: Batch) -> None:
        """Keeps all its frames, whatever it was narrowed to."""
        content = marshal.dumps((batch.data, batch.tables, batch.faults, batch.first, batch.before, batch.assembled))
        with self._lock:
            self._places.append((self._file.seek(0, os.SEEK_END), len(content)))
            self._file.write(content)
            self._firsts.append(batch.first)
            self.frames = batch.first + len(batch.all_frames)

    def _read(self, index: int) -> Batch:
        with self._lock:
            self._file.seek(self._places[index][0])
            data, tables, faults, *rest = marshal.loads(self._file.read(self._places[index][1]))
        batch = Batch(data, tables, faults, self._context)
        batch.first, batch.before, batch.assembled = rest
        return batch

    def __iter__(self) -> Iterator[Batch]:
        return map(self._read, range(len(self._firsts)))

    def locate(self, position: int) -> tuple[Batch, int]:
        """The batch that holds the frame at this position, counted from 0, and its row in it."""
        batch = self._load(bisect_right(self._firsts, position) - 1)
        return batch, position - batch.first

    def close(self) -> None:
        self._file.close()
