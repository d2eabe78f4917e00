"""The frames that the packet list shows."""

import time
from bisect import bisect_right
from collections.abc import Collection
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import InputError
from ..packets.batch import Array, Batch
from .frame_store import Chunk, chunk_at, chunk_from
from .recording import Recording

if TYPE_CHECKING:
    from ..packets import Filter

#: The filter holds the recording's lock for about this long at a time, and for no fewer frames than this.
_TURN_SECONDS = 0.015
_LEAST_STRIDE = 64


class Matches(NamedTuple):
    """The frames of one chunk that are shown."""

    chunk: Chunk
    total: int
    bits: "Array | None" = None
    """A packed mask, or None for all of them."""

    @property
    def rows(self) -> Array:
        return np.arange(self.total) if self.bits is None else np.flatnonzero(np.unpackbits(self.bits))


class FrameSelection:
    """A frame's index is its line in the list; its position is its place in the recording.

    A filter is applied in a thread, and costs a bit for each frame. Indices change only in `refresh`.
    `within` are the only chunks that can match, where that is known.
    """

    def __init__(
        self, recording: Recording, choose: "Filter | None" = None, within: Collection[Chunk | None] | None = None
    ) -> None:
        self.recording, self.choose, self._within = recording, choose, within
        self.is_cancelled, self._stride = False, _LEAST_STRIDE
        self.error = ""
        """Why the filter gave up, as it does on a pattern that runs away."""
        self.shown: list[Matches] = []
        self._chunks: list[Chunk] = []
        self._starts = [0]
        # The filter's thread writes these, by a chunk's first position. It holds no chunk, so that old ones can go.
        self._found: dict[int, tuple[int, Array]] = {}
        self._filtered_until, self._names_version, self._changes = 0, recording.names_version, 0
        self._refreshed_at: tuple[int, int, int] | None = None
        if choose:
            recording.spawn(self._filter)

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def progress(self) -> float | None:
        """The share of the frames that the filter has seen. None once it has seen all that have been read."""
        first, end = self.recording.dropped, self.recording.frames
        if not self.choose or self.error or first == end or (self._filtered_until >= end and not self._is_outdated):
            return None
        return max(self._filtered_until - first, 0) / (end - first)

    @property
    def _is_outdated(self) -> bool:
        """Whether a chunk must be filtered again, since a name can be announced after its first frames.

        A file is filtered again only when it has been read to its end.
        """
        recording = self.recording
        if not self.choose or "names" not in self.choose.needs or (recording.is_reading and not recording.is_live):
            return False
        return self._names_version != recording.names_version

    def _filter(self) -> None:
        while not self.is_cancelled and not self.error:
            self.recording.raise_if_closed()
            chunks = self.recording.chunks
            if (number := chunk_from(chunks, self._filtered_until)) < len(chunks):
                self._match(chunks[number])
                self._filtered_until = chunks[number].end
            elif self._is_outdated:
                self._filtered_until, self._names_version = 0, self.recording.names_version
            else:
                time.sleep(0.05)

    def mask(self, batch: Batch) -> Array:
        """Return the frames that match. A slow filter takes few frames at a time, or the screen would wait."""
        mask, done = np.ones(len(batch.all_frames), bool), 0
        while self.choose and done < len(mask):
            self.recording.raise_if_closed()
            rows = np.arange(done, min(done + self._stride, len(mask)))
            with self.recording.lock:
                start = time.thread_time()
                piece = batch if len(rows) == len(mask) else batch.only(batch.mask(rows))
                mask[rows] = batch.mask(self.choose(piece).frames.frame)[rows]
                taken = time.thread_time() - start
            if taken > _TURN_SECONDS or len(rows) == self._stride:
                self._stride = max(int(len(rows) * _TURN_SECONDS / max(taken, _TURN_SECONDS / 4)), _LEAST_STRIDE)
            done += len(rows)
        return mask

    def _match(self, chunk: Chunk) -> None:
        if self._within is None or chunk in self._within:
            try:
                mask = self.mask(self.recording.store.read(chunk))
            except InputError as error:
                self.error = str(error)
                return
            self._found[chunk.first] = int(mask.sum()), np.packbits(mask)
            self._changes += 1

    def refresh(self) -> bool:
        """Take in the frames that have come, and return whether anything changed."""
        dropped, end = self.recording.dropped, self.recording.frames
        if self._refreshed_at == (state := (self._changes, dropped, end)):
            return False
        self._refreshed_at, chunks = state, self.recording.chunks
        chunks = chunks[: chunk_from(chunks, end)]
        for first in [first for first in list(self._found) if first < dropped]:
            del self._found[first]
        if self.choose:
            found = (Matches(chunk, *self._found[chunk.first]) for chunk in chunks if chunk.first in self._found)
            self.shown = [matches for matches in found if matches.total]
        else:
            self.shown = [Matches(chunk, chunk.count) for chunk in chunks]
        self._chunks = [matches.chunk for matches in self.shown]
        self._starts = [0, *accumulate(matches.total for matches in self.shown)]
        return True

    def run_at(self, index: int, most: int = 1) -> tuple[Chunk, Array]:
        """Return the chunk that holds the frame at an index, and the rows of that frame and of those that follow."""
        number = bisect_right(self._starts, index) - 1
        return self._chunks[number], self.shown[number].rows[index - self._starts[number] :][:most]

    def position(self, index: int) -> int:
        chunk, rows = self.run_at(index)
        return chunk.first + int(rows[0])

    def index(self, position: int) -> int:
        """Return the index of the first frame shown from this position on, or else of the last."""
        if (number := chunk_at(self._chunks, position)) < 0:
            return 0
        within = int(self.shown[number].rows.searchsorted(position - self._chunks[number].first))
        return min(self._starts[number] + within, len(self) - 1)

    def shows(self, position: int) -> bool:
        return bool(len(self)) and self.position(self.index(position)) == position
