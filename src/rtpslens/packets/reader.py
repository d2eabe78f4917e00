"""Reads sources as batches."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import scan
from ..capture import Source, Timeline
from ..capture.timeline import Progress
from ..wire import PortMapping
from .batch import Batch
from .context import EVERYTHING, Context
from .fields.names import note_announcements
from .samples import Assembler

if TYPE_CHECKING:
    from ..api import Analysis

BATCH_BYTES = 2 << 20
_GATHERING_SECONDS = 0.05
#: With a `count`, names come from this many frames more, so that a huge file is not read to its end for them.
LOOK_AHEAD = 20_000


class Reader:
    """Iterate over it once. `needs` is the union of those of the fields and filters that will be used.

    With `gradual`, files are read as a stream is: batches come at once, and names as the reading finds them.
    A stream's frames are handed on as soon as they come, unless `has_more` says that others are already waiting.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        needs: Collection[str] = EVERYTHING,
        count: int | None = None,
        mapping: PortMapping | None = None,
        msg_paths: Sequence[Path] = (),
        progress: Progress | None = None,
        gradual: bool = False,
        has_more: Callable[[], bool] = lambda: False,
    ) -> None:
        self.sources = [source.keep() for source in sources] if len(sources) > 1 else list(sources)
        self.needs, self._count, self._progress = needs, count, progress
        self.context = Context([source.name for source in sources], mapping or PortMapping(), msg_paths)
        self._is_stream = gradual or (len(sources) == 1 and sources[0].size is None)
        self._has_more, self.batch_bytes = has_more, BATCH_BYTES
        if msg_paths:
            _ = self.context.types  # a fault in them shows before any output

    def _analysis(self) -> "Analysis":
        from ..api import Analysis

        self.context.analysis = Analysis(self.sources, self.context.mapping, self._progress, evicts=self._is_stream)
        return self.context.analysis

    def __iter__(self) -> Iterator[Batch]:
        companion = None
        if "names" in self.needs and self._is_stream:
            analysis, self.context.growing = self._analysis(), True
            self.timeline, companion = analysis.timeline, analysis.scanner
            companion.begin(self.timeline.records)
        else:
            if "names" in self.needs:
                self._analysis().run(self._count and self._count + LOOK_AHEAD)
            self.timeline = Timeline(self.sources, self._progress)
        try:
            yield from self._batches(companion)
        finally:
            for source in self.sources:
                source.close()

    def _batches(self, companion: scan.Scanner | None) -> Iterator[Batch]:
        context, records = self.context, self.timeline.records
        collector = scan.Collector("history" in self.needs, "copies" in self.needs)
        scanner, assembler = scan.Scanner(collector, self.timeline.unwrap), Assembler()
        scanner.begin(sorted(records, key=lambda capture: capture.begins))
        bytes(8 * BATCH_BYTES)  # having freed this, glibc keeps a batch's memory for the next, which spares page faults
        more, before, limit = True, 0, min(self._count or 1 << 62, 1 << 62)
        while more:
            first, due = scanner.frames, time.monotonic() + _GATHERING_SECONDS
            while more := collector.fill(scanner, companion, limit, self.batch_bytes, self._is_stream):
                if collector.size() >= self.batch_bytes or time.monotonic() > due or not self._has_more():
                    break
            if scanner.frames == first:
                break
            batch = Batch(*collector.take(), context)
            times = batch.clock(batch.frames)
            if not first:
                context.began = before = int(times[0])
                context.digits = (
                    6 if self.interface(batch.frames.file[0], batch.frames.interface[0]).tick >= 1000 else 9
                )
            batch.first, batch.before, batch.shown_before, before = first, before, before, int(times[-1])
            if "announcements" in self.needs:
                note_announcements(batch)
            if "samples" in self.needs:
                assembler.feed(batch)
            yield batch
        for source, capture in zip(self.sources, records, strict=True):
            if not capture.recognised and scanner.frames != self._count:
                raise source.not_a_capture()

    def matching(self, choose: Callable[[Batch], Batch] | None) -> Iterator[Batch]:
        """The batches, each narrowed by a `Filter`. Some may be empty."""
        shown = None
        for whole in self:
            batch = choose(whole) if choose else whole
            if len(times := batch.clock(batch.frames)):
                batch.shown_before, shown = int(times[0]) if shown is None else shown, int(times[-1])
            yield batch

    def interface(self, file: int, number: int) -> Any:
        """Has `name`, `link` and `filter`."""
        return self.timeline.records[file].interfaces[number]

    def problems(self) -> list[str]:
        """Why sources ended early, once they have been read."""
        causes = zip(self.sources, self.timeline.records, strict=True)
        return [f"{source.name} {cause}" for source, capture in causes if (cause := source.problem or capture.problem)]
