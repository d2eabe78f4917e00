"""Runs the scanner over one or more sources, as one timeline."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from .. import scan
from .alignment import Outline, Placement, place
from .sources import Source
from .unwrap import Unwrapper

#: Given the bytes done, and the total if it is known.
Progress = Callable[[int, int | None], None]


class Drop(NamedTuple):
    """Frames that a recorder says it lost, at some time within a span of the merged clock."""

    file: int
    start: int
    end: int
    frames: int


class Timeline:
    def __init__(self, sources: Sequence[Source], progress: Progress | None = None) -> None:
        self._progress, self._done = progress, 0
        self.unwrap = Unwrapper()
        several = len(sources) > 1
        self.sources = [source.keep() if several else source for source in sources]
        sizes = [source.size for source in self.sources]
        self._total = None if None in sizes else sum(filter(None, sizes)) * (1 + several)
        self._outlines = outlines = [self._survey(source) for source in self.sources] if several else []
        filled = iter(place([outline for outline in outlines if outline]))
        self.placements = [next(filled) if outline else Placement() for outline in outlines] or [Placement()]
        self.records = [
            scan.Records(
                partial(self._read, source), number, at.lane, at.offset, outline.first + at.offset if outline else 0
            )
            for number, (source, at, outline) in enumerate(
                zip(self.sources, self.placements, outlines or [None], strict=True)
            )
        ]

    def _read(self, source: Source, view: memoryview) -> int:
        before = source.consumed
        count = source.read(view)
        if not count:
            source.close()  # a ring buffer can have more files than a process may hold open
        self._done += max(source.consumed - before, 0)
        if self._progress:
            self._progress(self._done, self._total)
        return count

    def _survey(self, source: Source) -> Outline | None:
        survey, records = scan.Survey(), scan.Records(partial(self._read, source))
        self._run(scan.Scanner(survey, self.unwrap), [source], [records], None)
        landmarks = {digest: mark for digest, mark in survey.landmarks.items() if mark}
        outline = Outline(records.first_stamp, records.time, records.stamp, landmarks, set(survey.senders))
        return outline if records.packets else None

    def run(self, scanner: scan.Scanner, count: int | None = None) -> None:
        self._run(scanner, self.sources, self.records, count)

    @staticmethod
    def _run(scanner: scan.Scanner, sources: list[Source], records: list[scan.Records], count: int | None) -> None:
        try:
            scanner.run(sorted(records, key=lambda capture: capture.begins), count)
        finally:
            for source in sources:
                source.close()
        for source, capture in zip(sources, records, strict=True):
            if not capture.recognised and scanner.frames != count and not capture.begins:  # else a first pass read it
                raise source.not_a_capture()

    def ends(self) -> dict[bytes, int]:
        """For each sender in several files: the end of the last one made where that sender could be seen."""
        lane_ends: dict[int, int] = {}
        for capture in self.records:
            lane_ends[capture.lane] = max(lane_ends.get(capture.lane, 0), capture.time)
        ends: dict[bytes, int] = {}
        for outline, at in zip(self._outlines, self.placements, strict=False):
            for sender in outline.senders if outline else ():
                ends[sender] = max(ends.get(sender, 0), lane_ends[at.lane])
        return ends

    def dropped(self) -> int | None:
        """Frames that the kernel or an interface dropped, if any file says."""
        drops = [face.dropped for file in self.records for face in file.interfaces if face.dropped is not None]
        return sum(drops) if drops else None

    def drops(self) -> list[Drop]:
        return [Drop(file.file, *drop) for file in self.records for drop in file.drops]

    def seconds(self, time: int) -> float:
        """A time on the merged clock, as seconds since the first frame."""
        return round((time - min((file.first_time for file in self.records if file.packets), default=time)) / 1e9, 6)

    def lane_clocks(self) -> dict[int, int]:
        return {at.lane: at.clock for at, capture in zip(self.placements, self.records, strict=True) if capture.packets}
