"""Reads the frames of one uncompressed capture where they are, from bookmarks that its analysis leaves.

What a frame means can depend on earlier ones: a resend, or the last fragment of a datagram or a sample. So a chunk is
scanned together with the one before it. A reading from the file's start notes what each chunk should give, and later
readings from its middle are corrected by that.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import scan
from ..common.files import CAPTURE_STARTS
from ..errors import InputError
from ..packets.batch import IS_RESEND, Array, Batch
from ..packets.reader import Reader
from .frame_store import Chunk, FrameStore

#: A chunk ends with the first read of the scanner that takes it past this size.
CHUNK_BYTES = 900_000
#: The most chunks that are scanned before one, to find the pieces of what it completes.
MOST_LEAD_IN = 128
#: What a reading from the middle of a file keeps track of. The rest is right only from the start.
_RESUMABLE = frozenset(("history", "samples"))


def is_plain_capture(path: Path) -> bool:
    """Whether a file can be read in place. If it cannot be read at all, its source will say why."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(4) in CAPTURE_STARTS
    except OSError:
        return False


class _Extent(NamedTuple):
    """How much a batch holds. A reading that started in the middle of a fragmented message gets less."""

    size: int
    submessages: int
    samples: int

    @classmethod
    def of(cls, batch: Batch) -> "_Extent":
        return cls(len(batch.data), len(batch.tables["submessages"]), len(batch.assembled))


@dataclass(eq=False)
class _FileChunk(Chunk):
    number: int
    bookmark: scan.Records
    """The reader of records, as it stood before the first frame."""
    extent: _Extent | None = None
    resends: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    """The rows of the submessages that are resends."""


class _Cursor:
    """One reading of the file, which goes on from a chunk."""

    def __init__(self, index: "FileIndex", reader: Reader, start: int) -> None:
        self.start = self.next = start
        bookmark = index.chunks[start].bookmark
        records = bookmark.resumed(index.bytes_from(bookmark.next_offset()))
        counts = (index.chunks[number].count for number in count(start))
        self._batches = reader.batches_from(records, counts, _RESUMABLE if start else reader.needs)

    def advance(self, last: int) -> Batch | None:
        batch = None
        while self.next <= last:
            batch, self.next = next(self._batches, None), self.next + 1
        return batch


class FileIndex(FrameStore[_FileChunk]):
    """Call `note` while the analysis reads the file with `records`."""

    def __init__(self, path: Path, reader: Reader, records: scan.Records) -> None:
        super().__init__()
        self._reader, self._records, self._name = reader, records, str(path)
        self._file, self._lock = path.open("rb", buffering=0), threading.Lock()  # it may be renamed or removed
        self._bookmark = self._mark()
        self._local = threading.local()

    def _mark(self) -> scan.Records:
        return self._records.resumed(lambda view: 0)

    def note(self, is_end: bool = False) -> bool:
        """Make a chunk of the frames since the last chunk, if there are enough of them.

        Return whether a chunk was made.
        """
        start, now = self._bookmark, self._records
        if now.packets == start.packets or (not is_end and now.next_offset() - start.next_offset() < CHUNK_BYTES):
            return False
        frames = now.packets - start.packets
        self.chunks.append(_FileChunk(start.packets, frames, now.time, {0: now.number}, len(self.chunks), start))
        self._bookmark = self._mark()
        return True

    def bytes_from(self, offset: int) -> Callable[[memoryview], int]:
        """Return a function that reads the file from an offset on, with a position of its own."""

        def read(view: memoryview) -> int:
            nonlocal offset
            with self._lock:
                try:
                    self._file.seek(offset)
                    size = self._file.readinto(view) or 0
                except OSError as error:
                    raise InputError(f"{self._name}: {error.strerror}") from error
            offset += size
            return size

        return read

    def read(self, chunk: _FileChunk) -> Batch:
        cursor: _Cursor | None = getattr(self._local, "cursor", None)
        lead_in = 1
        while True:
            if cursor is None or cursor.next != chunk.number:
                cursor = self._local.cursor = _Cursor(self, self._reader, max(chunk.number - lead_in, 0))
            batch = cursor.advance(chunk.number)
            if batch is None or len(batch.all_frames) != chunk.count:
                raise InputError(f"{self._name} was changed while it was open")
            if cursor.start == 0:
                chunk.resends = _resends(batch)
                chunk.extent = _Extent.of(batch)
                return batch
            if chunk.extent == _Extent.of(batch):
                return _with_resends(batch, chunk.resends)
            if chunk.extent is None or lead_in >= MOST_LEAD_IN:
                return batch
            lead_in *= 2

    def close(self) -> None:
        super().close()
        self._file.close()


def _resends(batch: Batch) -> Array:
    return np.flatnonzero(batch.rows("submessages").state & IS_RESEND)


def _with_resends(batch: Batch, rows: Array) -> Batch:
    if np.array_equal(_resends(batch), rows):
        return batch
    columns = scan.TABLES["submessages"]
    cells = np.frombuffer(batch.tables["submessages"], "<i8").reshape(-1, len(columns)).copy()
    states = cells[:, columns.index("state")]
    states &= ~IS_RESEND
    states[rows] |= IS_RESEND
    batch.tables["submessages"] = cells.tobytes()
    return Batch.restored(batch.saved(), batch.context)
