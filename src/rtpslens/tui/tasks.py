"""Work that goes through many frames behind the screen: searching and saving."""

import re
import time
from bisect import bisect_right
from pathlib import Path

import numpy as np

from ..common.files import drafted
from ..common.wording import counted
from ..errors import InputError
from ..packets.batch import Array, Batch
from ..packets.fields.summary import summaries
from ..packets.pcapng_writer import PcapngWriter
from .lock import Cancelled
from .selection import Selection


class Task:
    """The screen reads `progress` until there is an `outcome`."""

    verb: str

    def __init__(self, selection: Selection) -> None:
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
        self.recording.go_on()
        if self.is_cancelled:
            raise Cancelled
        self.progress = done / max(total, 1)

    def _work(self) -> str:
        raise NotImplementedError


class Search(Task):
    """The next frame shown that has the text in its line or in its bytes, in either case. It wraps round."""

    verb = "Searching"

    def __init__(self, selection: Selection, text: str, start: int, step: int) -> None:
        super().__init__(selection)
        self._text, self._start, self._step, self._runs = text, start, step, selection.runs()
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
        runs, step = self._runs, self._step
        home = max(bisect_right(runs, self._start, key=lambda run: run[0].first) - 1, 0)
        for done in range(len(runs) + bool(runs)):
            self._advance(done, len(runs))
            part, bits = runs[(home + done * step) % len(runs)]
            batch = self.recording.archive.read(part)
            hits = part.first + self._hits(batch if bits is None else batch.only(np.unpackbits(bits)[: part.count] > 0))
            for position in (hits if done else hits[(hits - self._start) * step > 0])[::step][:1].tolist():
                self.found = position
                return "" if (position - self._start) * step > 0 else "The search has wrapped round."
        self.has_failed = True
        return f'No frame shown has "{self._text}".'


class Save(Task):
    """The frames that the filter lets through, so far; of a file that is still loading, all of them."""

    verb = "Saving"

    def __init__(self, selection: Selection, path: Path) -> None:
        super().__init__(selection)
        self._path = path
        self._parts = self.recording.parts[:]

    def _work(self) -> str:
        recording, count = self.recording, 0
        while recording.is_reading and not recording.is_live:
            self._advance(0, 1)
            time.sleep(0.05)
        parts = self._parts if recording.is_live else recording.parts
        with drafted(self._path) as draft, draft.open("wb") as file:
            if draft.is_file():
                draft.chmod(0o600)  # a capture can hold other people's traffic
            writer = PcapngWriter(recording.reader, file.write)
            for done, part in enumerate(parts):
                self._advance(done, len(parts))
                batch = recording.archive.read(part)
                batch = batch.only(self.selection.mask(batch))
                count += len(batch.frames)
                writer.add(batch)
            writer.close()
        return f"Saved {counted(count, 'frame')} to {self._path}."
