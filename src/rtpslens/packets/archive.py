"""Keeps batches out of memory, so that any frame can be looked at again."""

import marshal
import os
import sys
import tempfile
import threading
import weakref
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from .batch import Batch
from .context import Context

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

#: A limited archive is this many files, and drops the oldest whole.
_VOLUMES = 8
#: The least that a batch counts towards the limit, which so bounds the index in memory too.
_LEAST_BYTES = 32 << 10


class _Volume:
    """A temporary file that lasts for as long as any of its parts is held."""

    def __init__(self) -> None:
        self.file, self.lock, self.charged = tempfile.TemporaryFile(buffering=0), threading.Lock(), 0  # noqa: SIM115
        weakref.finalize(self, self.file.close)


class StoredBatch:
    """One batch on disk."""

    __slots__ = ("count", "first", "last_numbers", "last_time", "offset", "size", "volume")

    def __init__(self, batch: Batch, volume: _Volume, offset: int, size: int) -> None:
        frames = batch.all_frames
        self.volume, self.offset, self.size = volume, offset, size
        self.first, self.count, self.last_time = batch.first, len(frames), int(frames.time[-1])
        files = set(frames.file.tolist()) if batch.context.files[1:] else {0}
        self.last_numbers = {file: int(frames.number[frames.file == file][-1]) for file in files}
        """For each file that it has frames of."""


class Archive:
    """The batches are compressed into temporary files, of at most `limit` bytes in all. One thread adds; any reads."""

    def __init__(self, context: Context, limit: int | None = None) -> None:
        self._context, self._limit = context, limit
        self._volumes: list[_Volume] = []
        self.parts: list[StoredBatch] = []
        """It grows in place, and is replaced when old ones are dropped."""
        self.recall = lru_cache(maxsize=4)(self.read)

    def add(self, batch: Batch) -> None:
        """Keeps all its frames, whatever it was narrowed to."""
        content = zstd.compress(marshal.dumps(batch.saved()), -3)
        if not self._volumes or (self._limit and self._volumes[-1].charged + len(content) > self._limit // _VOLUMES):
            self._volumes = [*self._volumes[1 - _VOLUMES :], _Volume()]
            self.parts = [part for part in self.parts if part.volume in self._volumes]
        volume = self._volumes[-1]
        with volume.lock:
            offset = volume.file.seek(0, os.SEEK_END)
            while (done := volume.file.tell() - offset) < len(content):  # with no buffer, a full disk spoils no read
                volume.file.write(content[done:])
        volume.charged += max(len(content), _LEAST_BYTES)
        self.parts.append(StoredBatch(batch, volume, offset, len(content)))

    def read(self, part: StoredBatch) -> Batch:
        """`recall` does the same, and remembers the last few."""
        with part.volume.lock:
            part.volume.file.seek(part.offset)
            content = part.volume.file.read(part.size)
        return Batch.restored(marshal.loads(zstd.decompress(content)), self._context)

    @property
    def frames(self) -> int:
        """With those that were dropped."""
        return sum(part.first + part.count for part in self.parts[-1:])

    def __iter__(self) -> Iterator[Batch]:
        return map(self.read, self.parts)

    def locate(self, position: int) -> tuple[Batch, int]:
        """The batch that holds the frame at this position, counted from 0, and its row in it."""
        parts = self.parts
        batch = self.recall(parts[bisect_right(parts, position, key=lambda part: part.first) - 1])
        return batch, position - batch.first

    def close(self) -> None:
        self.parts, self._volumes = [], []
        self.recall.cache_clear()
