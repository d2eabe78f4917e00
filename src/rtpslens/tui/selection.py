"""The frames that the packet list shows."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from ..packets.archive import StoredBatch
from ..packets.batch import Array, Batch
from .recording import Recording

if TYPE_CHECKING:
    from ..packets import Filter

_TURN_SECONDS = 0.015
_LEAST_STRIDE = 64


def _first(part: StoredBatch) -> int:
    return part.first


class Selection:
    """A frame's index is its line in the list; its position is its place in the recording.

    A filter is applied in a thread, and costs a bit for each frame. Indices change only in `refresh`.
    `within` are the only parts that can match, where that is known.
    """

    def __init__(
        self, recording: Recording, choose: "Filter | None" = None, within: Collection[StoredBatch | None] | None = None
    ) -> None:
        self.recording, self.choose, self._within = recording, choose, within
        self.is_cancelled, self._stride = False, _LEAST_STRIDE
        self._matches: dict[int, tuple[int, Array]] = {}
        self._sifted, self._again, self._knowledge = 0, list[StoredBatch](), recording.knowledge
        self._parts: list[StoredBatch] = []
        self._bits: list[Array] = []
        self._starts = [0]
        self._changes, self._state = 0, (-1, 0, 0)
        if choose:
            recording.spawn(self._sift)

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def progress(self) -> float | None:
        """None once the filter has seen every frame that has been read."""
        first, end = self.recording.dropped, self.recording.frames
        done = self._again[-1].first if self._again else self._sifted
        return max(done - first, 0) / (end - first) if self.choose and (done < end or self._is_outdated) else None

    @property
    def _is_outdated(self) -> bool:
        """A name can be announced after its first frames. A file is gone through again only once it is all read."""
        recording = self.recording
        is_due = recording.is_live or not recording.is_reading
        return bool(is_due and self.choose and "names" in self.choose.needs and self._knowledge != recording.knowledge)

    def _sift(self) -> None:
        while not self.is_cancelled:
            self.recording.go_on()
            parts = self.recording.parts
            index = bisect_left(parts, self._sifted, key=_first)
            if index < len(parts):
                self._match(parts[index])
                self._sifted = parts[index].first + parts[index].count
            elif self._again:
                self._match(self._again[-1])
                self._again.pop()
            elif self._is_outdated:
                self._again, self._knowledge = parts[::-1], self.recording.knowledge
            else:
                time.sleep(0.05)

    def mask(self, batch: Batch) -> Array:
        """The frames that match. A filter that decodes much takes few frames a turn, or the screen would wait."""
        mask, done = np.ones(len(batch.all_frames), bool), 0
        while self.choose and done < len(mask):
            self.recording.go_on()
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

    def _match(self, part: StoredBatch) -> None:
        if self.choose and (self._within is None or part in self._within):
            mask = self.mask(self.recording.archive.read(part))
            self._matches[part.first] = int(mask.sum()), np.packbits(mask)
            self._changes += 1

    def refresh(self) -> bool:
        """Takes in what has come. Returns whether that changed anything."""
        dropped, end = self.recording.dropped, self.recording.frames
        if self._state == (state := (self._changes, dropped, end)):
            return False
        for first in list(self._matches) if dropped != self._state[1] else ():
            if first < dropped:
                del self._matches[first]
        parts = self.recording.parts
        self._state, self._parts = state, parts[: bisect_left(parts, end, key=_first)]
        counts = [part.count for part in self._parts]
        if self.choose:
            found = [(part, *match) for part in self._parts if (match := self._matches.get(part.first)) and match[0]]
            self._parts, self._bits = [part for part, _, _ in found], [bits for _, _, bits in found]
            counts = [count for _, count, _ in found]
        self._starts = [0, *accumulate(counts)]
        return True

    def _rows(self, number: int) -> Array:
        return np.unpackbits(self._bits[number]).nonzero()[0] if self.choose else np.arange(self._parts[number].count)

    def run_at(self, index: int, most: int = 1) -> tuple[StoredBatch, Array]:
        """The part that holds the frame at an index, and the rows in it of that frame and of those that follow."""
        number = bisect_right(self._starts, index) - 1
        return self._parts[number], self._rows(number)[index - self._starts[number] :][:most]

    def position(self, index: int) -> int:
        part, rows = self.run_at(index)
        return part.first + int(rows[0])

    def index(self, position: int) -> int:
        """Of the first frame shown from this position on, or else of the last."""
        number = bisect_right(self._parts, position, key=_first) - 1
        if number < 0:
            return 0
        within = int(self._rows(number).searchsorted(position - self._parts[number].first))
        return min(self._starts[number] + within, len(self) - 1)

    def shows(self, position: int) -> bool:
        return bool(len(self)) and self.position(self.index(position)) == position

    def runs(self) -> list[tuple[StoredBatch, "Array | None"]]:
        """Each part that has frames shown, with their packed mask; None stands for all of them."""
        return list(zip(self._parts, self._bits if self.choose else [None] * len(self._parts), strict=True))
