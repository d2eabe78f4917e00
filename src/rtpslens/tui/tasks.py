"""Work that goes through many frames in the background: searching and saving."""

import re
import time
from pathlib import Path

import numpy as np

from ..common.files import drafted
from ..common.wording import counted
from ..errors import InputError
from ..packets.batch import Array, Batch
from ..packets.fields.summary import summaries
from ..packets.pcapng_writer import PcapngWriter
from .frame_store import chunk_at
from .lock import Cancelled
from .selection import FrameSelection


class Task:
    """The screen reads `progress` until there is an `outcome`."""

    verb: str

    def __init__(self, selection: FrameSelection) -> None:
        self.selection, self.recording = selection, selection.recording
        self.progress, self.is_cancelled = 0.0, False
        self.outcome: str | None = None
        self.has_failed = False
        self.found: int | None = None
        """The position of a frame to go to."""

    def run(self) -> None:
        try:
            self.outcome = self._work()
        except InputError as error:
            self.has_failed, self.outcome = True, str(error)

    def _advance(self, done: int, total: int) -> None:
        self.recording.raise_if_closed()
        if self.is_cancelled:
            raise Cancelled
        self.progress = done / max(total, 1)

    def _work(self) -> str:
        raise NotImplementedError


class Search(Task):
    """Finds the next shown frame that has the text in its line or in its bytes, ignoring case.

    At the end, it continues from the start.
    """

    verb = "Searching"

    def __init__(self, selection: FrameSelection, text: str, start: int, step: int) -> None:
        super().__init__(selection)
        self._text, self._start, self._step, self._shown = text, start, step, selection.shown
        is_hex = re.fullmatch(r"0x([0-9a-f]{2})+|[0-9a-f]{2}([: ][0-9a-f]{2})+|([0-9a-f]{2}){4,}", text.lower())
        self._octets = bytes.fromhex(re.sub("0x|:", "", text.lower())) if is_hex else b""

    def _hits(self, batch: Batch) -> Array:
        text, starts = self._text.lower(), batch.all_frames.start
        with self.recording.lock:
            hits = batch.mask(batch.frames.frame[[text in line.lower() for line in summaries(batch)]])
        for data, needle in ((batch.data.lower(), self._text.encode().lower()), (batch.data, self._octets)):
            at = data.find(needle) if needle else -1
            while at >= 0:
                row = int(starts.searchsorted(at, "right")) - 1
                end = int(starts[row + 1]) if row + 1 < len(starts) else len(data)
                hits[row] |= at + len(needle) < end
                at = data.find(needle, end)
        return np.flatnonzero(hits & batch.mask(batch.frames.frame))

    def _work(self) -> str:
        shown, step = self._shown, self._step
        home = max(chunk_at([matches.chunk for matches in shown], self._start), 0)
        for done in range(len(shown) + 1 if shown else 0):  # the first chunk again, for the frames before the start
            self._advance(done, len(shown))
            matches = shown[(home + done * step) % len(shown)]
            batch = self.recording.store.read(matches.chunk)
            hits = matches.chunk.first + self._hits(batch.only(batch.mask(matches.rows)))
            if len(hits := hits if done else hits[(hits - self._start) * step > 0]):
                self.found = int(hits[::step][0])
                return "" if (self.found - self._start) * step > 0 else "The search has wrapped round."
        self.has_failed = True
        return f'No frame shown has "{self._text}".'


class Save(Task):
    """Saves the frames that match the filter. For live traffic, those are the frames so far."""

    verb = "Saving"

    def __init__(self, selection: FrameSelection, path: Path) -> None:
        super().__init__(selection)
        self._path = path
        self._chunks = self.recording.chunks[:]

    def _work(self) -> str:
        recording, count = self.recording, 0
        while recording.is_reading and not recording.is_live:
            self._advance(0, 1)
            time.sleep(0.05)
        chunks = self._chunks if recording.is_live else recording.chunks
        with drafted(self._path, is_capture=True) as draft, draft.open("wb") as file:
            writer = PcapngWriter(recording.reader, file.write)
            for done, chunk in enumerate(chunks):
                self._advance(done, len(chunks))
                batch = recording.store.read(chunk)
                batch = batch.only(self.selection.mask(batch))
                count += len(batch.frames)
                writer.add(batch)
            writer.close()
        return f"Saved {counted(count, 'frame')} to {self._path}."
