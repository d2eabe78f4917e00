"""Keeps the batches of a pipe, an interface, a compressed file or several files on temporary disk."""

import marshal
import os
import tempfile
import threading
import weakref
from dataclasses import dataclass

from ..common.compression import zstd
from ..packets.batch import Batch
from ..packets.context import Context
from .frame_store import Chunk, FrameStore

#: An archive with a limit is this many files, and drops the oldest of them whole.
_VOLUMES = 8
#: The least that a batch counts towards the limit, which so bounds the index in memory too.
_LEAST_BYTES = 32 << 10


class _Volume:
    """A temporary file with no name, which lasts for as long as any of its chunks is held."""

    def __init__(self) -> None:
        self.file, self.lock, self.charged = tempfile.TemporaryFile(buffering=0), threading.Lock(), 0  # noqa: SIM115
        weakref.finalize(self, self.file.close)


@dataclass(eq=False)
class _StoredChunk(Chunk):
    volume: _Volume
    offset: int
    size: int


class Archive(FrameStore[_StoredChunk]):
    """The batches are compressed, and take at most `limit` bytes in all."""

    def __init__(self, context: Context, limit: int | None = None) -> None:
        super().__init__()
        self._context, self._limit = context, limit
        self._volumes: list[_Volume] = []

    def add(self, batch: Batch) -> None:
        content = zstd.compress(marshal.dumps(batch.saved()), -3)
        if not self._volumes or (self._limit and self._volumes[-1].charged + len(content) > self._limit // _VOLUMES):
            self._volumes = [*self._volumes[1 - _VOLUMES :], _Volume()]
            self.chunks = [chunk for chunk in self.chunks if chunk.volume in self._volumes]
        volume, frames = self._volumes[-1], batch.all_frames
        with volume.lock:
            offset = volume.file.seek(0, os.SEEK_END)
            while (done := volume.file.tell() - offset) < len(content):  # with no buffer, a full disk spoils no read
                volume.file.write(content[done:])
        volume.charged += max(len(content), _LEAST_BYTES)
        files = set(frames.file.tolist()) if batch.context.files[1:] else {0}
        numbers = {file: int(frames.number[frames.file == file][-1]) for file in files}
        self.chunks.append(
            _StoredChunk(batch.first, len(frames), int(frames.time[-1]), numbers, volume, offset, len(content))
        )

    def read(self, chunk: _StoredChunk) -> Batch:
        with chunk.volume.lock:
            chunk.volume.file.seek(chunk.offset)
            content = chunk.volume.file.read(chunk.size)
        return Batch.restored(marshal.loads(zstd.decompress(content)), self._context)

    def close(self) -> None:
        super().close()
        self._volumes = []
