"""The one way to read captures frame by frame: `packets`, `export`, `crosscheck`, the page and the inspector use it."""

import itertools
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .. import scan
from ..capture import Source, Timeline
from ..capture.sources import Spooled
from ..capture.timeline import Progress
from ..capture.unwrap import Unwrapper
from ..common.time_span import TimeSpan
from ..wire import PortMapping, ros, vendors
from .batch import Batch
from .context import EVERYTHING, Announcement, Context
from .fields.streams import StreamTracker

if TYPE_CHECKING:
    from ..api import Analysis
    from ..report.records import Finding

BATCH_BYTES = 1400 << 10
_GATHERING_SECONDS = 0.05
_NO_LIMIT = 1 << 62
_USUAL_FRAME_BYTES = 500
#: With a `count`, names come from this many frames more, so that a huge file is not read to its end for them.
LOOK_AHEAD = 20_000
#: A frame as a finding cites it: its file's name if there are several, and its number.
Place = tuple[str | None, int]
#: Narrows a batch, as a `Filter` does.
Choice = Callable[[Batch], Batch]


def _has_skipped_names(analysis: "Analysis", needs: Collection[str]) -> bool:
    """Whether a pass for names alone has skipped some, because they are sent as an application's samples are.

    OpenSplice names its participants in that way, and ROS 2 describes types to a client of `get_type_description`.
    """
    participants = analysis.tracker.participants
    if any(participant.vendor_id == vendors.OPENSPLICE for participant in participants):
        return True
    return "samples" in needs and any(
        endpoint.kind == "reader" and ros.ros_type(endpoint.type or "") == ros.TYPE_DESCRIPTION_REPLY
        for participant in participants
        for endpoint in participant.all_endpoints.values()
    )


class Reader:
    """Yields the batches of some captures, once. `needs` is the union of those of the fields and filters in use.

    Files are analysed first if names are needed, unless `analysis` already holds them. A stream, or with `gradual`
    a file too, is analysed along the way: batches come at once, and names as the reading finds them. With
    `analyzes_first`, a stream is kept in a temporary file and read twice, and the analysis covers just the frames read.

    A stream's frames are handed on as soon as they come, unless `has_more` says that others are already waiting.
    `span` is the first and last second that `matching` lets through, counted from the first frame.
    With `names_only`, the first pass is quicker and its analysis tells nothing of traffic, unless `needs` has `flows`.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        needs: Collection[str] = EVERYTHING,
        count: int | None = None,
        span: TimeSpan | None = None,
        mapping: PortMapping | None = None,
        msg_paths: Sequence[Path] = (),
        progress: Progress | None = None,
        analysis: "Analysis | None" = None,
        gradual: bool = False,
        analyzes_first: bool = False,
        names_only: bool = False,
        has_more: Callable[[], bool] = lambda: False,
    ) -> None:
        self.sources, self.needs, self.span, self.batch_bytes = list(sources), needs, span, BATCH_BYTES
        self._count, self._progress, self._has_more, self._analyzes_first = count, progress, has_more, analyzes_first
        self._is_pipe = len(sources) == 1 and sources[0].size is None
        self._is_stream = gradual or (self._is_pipe and not analyzes_first)
        self._copies_pipe = gradual  # the inspector's last report puts an appended capture in order
        self._passes_done = self._first_time = 0
        self._has_names, self._names_only = False, names_only and not {"flows", "findings"}.intersection(needs)
        self.skips: Callable[[int], bool] = lambda index: False
        """Says which batches the caller will not look at. They may then come empty, which is quicker."""
        self.timeline: Timeline | None = None
        self.context = Context([source.name for source in sources], mapping or PortMapping(), msg_paths)
        self.context.analysis = analysis
        if msg_paths:
            _ = self.context.types  # a fault in them shows before any output

    def _show_progress(self, done: int, total: int | None) -> None:
        if self._progress:
            passes = 2 if "names" in self.needs and not self._is_stream else 1
            self._progress(done + self._passes_done * (total or 0), total and total * passes)

    @property
    def analysis(self) -> "Analysis":
        """The first pass, which runs when it is first asked for. A pipe is kept only if names are in `needs`."""
        if self.context.analysis is None:
            sources = [Spooled(self.sources[0])] if self._is_pipe and "names" in self.needs else self.sources
            analysis = self._first_pass(sources, self._names_only)
            if self._names_only and _has_skipped_names(analysis, self.needs):
                analysis = self._first_pass(analysis.timeline.sources, names_only=False)
            self.context.analysis, self.sources, self._passes_done = analysis, analysis.timeline.sources, 1
        return self.context.analysis

    def _first_pass(self, sources: Sequence[Source], names_only: bool) -> "Analysis":
        from ..api import Analysis

        span, look_ahead = (self.span, 0) if self._analyzes_first else (None, LOOK_AHEAD)
        analysis = Analysis(
            sources, self.context.mapping, self._show_progress, evicts=False, span=span, names_only=names_only
        )
        return analysis.run(self._count and self._count + look_ahead)

    def learn_names(self, findings_of: Callable[["Analysis"], Iterable["Finding"]] | None = None) -> None:
        """Run the first pass now, if the needs call for one."""
        if "names" in self.needs and not self._has_names:
            analysis, self._has_names = self.analysis, True
            self.context.roster()
            if "findings" in self.needs and not self.context.citations:
                self.context.cite(findings_of(analysis) if findings_of else analysis.findings())

    @property
    def expected_bytes(self) -> int:
        """About how much will be read from files. It is 0 if any source is a stream."""
        sizes = [source.size for source in self.sources]
        return 0 if None in sizes else min(sum(filter(None, sizes)), (self._count or _NO_LIMIT) * _USUAL_FRAME_BYTES)

    def __iter__(self) -> Iterator[Batch]:
        companion = None
        if "names" in self.needs and self._is_stream:
            from ..api import Analysis

            analysis = self.context.analysis = Analysis(self.sources, self.context.mapping, self._show_progress)
            if self._copies_pipe:
                analysis.timeline.copy_pipe()
            self.timeline, companion, self.context.growing = analysis.timeline, analysis.scanner, True
            companion.begin(self.timeline.records)
        else:
            self.learn_names()
            self.timeline = self._second_pass(self.context.analysis)
        try:
            records = self.context.records = self.timeline.records
            yield from self._batches(records, self.timeline.unwrap, self.needs, partial(self._gather, companion))
            for source, capture in zip(self.timeline.sources, records, strict=True):
                if not capture.recognised and sum(file.packets for file in records) < (self._count or _NO_LIMIT):
                    raise source.not_a_capture()
        finally:
            for source in self.timeline.sources:
                source.close()

    def _second_pass(self, analysis: "Analysis | None") -> Timeline:
        """Several files keep the places that the analysis found for them. One file is read in its own order."""
        if analysis and len(self.sources) > 1 and not any(file.setbacks for file in analysis.timeline.records):
            return analysis.timeline.again(self._show_progress)
        return Timeline(self.sources, self._show_progress)

    def _gather(self, companion: scan.Scanner | None, collector: scan.Collector, scanner: scan.Scanner) -> bool:
        """Scan the frames of one batch, and return whether more may come."""
        limit, due = min(self._count or _NO_LIMIT, _NO_LIMIT), time.monotonic() + _GATHERING_SECONDS
        while more := collector.fill(scanner, companion, limit, self.batch_bytes, self._is_stream):
            if collector.size >= self.batch_bytes or time.monotonic() > due or not self._has_more():
                break
        return more

    def batches_from(self, records: scan.Records, counts: Iterator[int], needs: Collection[str]) -> Iterator[Batch]:
        """Yield one batch for each count of frames, from a capture that may be resumed in its middle."""

        def gather(collector: scan.Collector, scanner: scan.Scanner) -> bool:
            collector.fill(scanner, None, scanner.frames + next(counts, 0), _NO_LIMIT, False)
            return True

        return self._batches([records], Unwrapper(), needs, gather)

    def _batches(
        self,
        records: list[scan.Records],
        unwrap: Unwrapper,
        needs: Collection[str],
        gather: Callable[[scan.Collector, scan.Scanner], bool],
    ) -> Iterator[Batch]:
        context, skipped = self.context, sum(capture.packets for capture in records)
        collector = scan.Collector("history" in needs, "copies" in needs, "samples" in needs)
        if self._has_names and "copies" not in self.analysis.scanner.contents() and not context.growing:
            collector.finds_copies = False  # the first pass has looked
        collector.reassembles = context.preferences.get("ip.defragment", True)
        collector.notes_topics = "announcements" in needs and context.preferences.get("rtps.enable_topic_info", True)
        scanner = scan.Scanner(collector, unwrap)
        streams = StreamTracker() if "streams" in needs else None
        scanner.begin(sorted(records, key=lambda capture: capture.begins))
        bytes(4 * self.batch_bytes)  # having freed this, glibc keeps a batch's memory for the next, and so saves time
        can_pass_over, before = not streams and "samples" not in needs, 0
        for index in itertools.count():
            first = skipped + scanner.frames
            collector.passes_over = can_pass_over and index > 0 and self.skips(index)
            more = gather(collector, scanner)
            if skipped + scanner.frames == first:
                break
            data, tables, faults, options = collector.take()
            batch = Batch(data, tables, faults, context, options)
            if not first:
                context.began = before = int(batch.clock(batch.frames)[0])
                file = next(capture for capture in records if capture.file == batch.frames.file[0])
                context.digits = 6 if file.interfaces[batch.frames.interface[0]].tick >= 1000 else 9
                self._first_time = int(batch.frames.time[0])
            batch.first, batch.before, batch.shown_before = first, before, before
            before = scanner.now if len(context.files) > 1 else collector.last_stamp
            for guid, position, number, topic, type_name in collector.topics.take():
                context.announce(guid, Announcement(skipped + position, number, topic, type_name))
            if streams:
                streams.feed(batch)
            batch.assembled = collector.samples.take_assembled()
            yield batch
            if not more:
                break

    def _in_span(self, batch: Batch) -> Batch:
        if self.span is None:
            return batch
        seconds = (batch.all_frames.time - self._first_time) / 1e9
        return batch.only((seconds >= self.span.start) & (seconds <= self.span.end))

    def matching(self, choose: Choice | None) -> Iterator[Batch]:
        """Yield the batches, each narrowed to the span and by a `Filter`. Some may be empty."""
        shown = None
        for whole in map(self._in_span, self):
            batch = choose(whole) if choose else whole
            if len(times := batch.clock(batch.frames)):
                batch.shown_before, shown = int(times[0]) if shown is None else shown, int(times[-1])
            yield batch

    def frames_at(self, places: Collection[Place]) -> Iterator[tuple[Place, Batch, int]]:
        """Yield each of these frames with its batch and its row, and read no further than the last of them."""
        wanted, numbers = set(places), [number for _, number in places]
        for batch in self:
            rows = batch.frames.where(np.isin(batch.frames.number, numbers))
            for row, file, number in rows.each("frame", "file", "number"):
                if (place := (self.context.cited_name(file), number)) in wanted:
                    wanted.remove(place)
                    yield place, batch, row
            if not wanted:
                return

    def problems(self) -> list[str]:
        """Return why sources ended early and why samples were not decoded, once they have been read."""
        return (self.timeline or self.analysis.timeline).problems() + self.context.undecoded()
