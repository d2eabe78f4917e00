"""Runs the scanner over one or more sources, as one timeline."""

import time
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from itertools import pairwise

from msgspec import Struct as Record
from msgspec.structs import replace

from .. import scan
from ..common.forking import has_spare_core
from ..errors import InputError
from . import live_events
from .alignment import CounterSpan, Outline, Placement, is_continued, place
from .clocks import Landmark
from .relayed import RelayFailed, relay_pays, relayed
from .sources import Source, Spooled
from .unwrap import Unwrapper

#: Given the bytes done, and the total if it is known.
Progress = Callable[[int, int | None], None]
#: A pipe counts as live if it has brought this many bytes, and its latest frame is at most this many seconds old.
_LIVE_BYTES, _LIVE_SECONDS = 32 << 20, 10


class Drop(Record, frozen=True):
    """Frames that a recorder says it lost, at some time within a span of the merged clock."""

    file: int
    start: int
    end: int
    frames: int


class _Piece(Record, frozen=True):
    """A file, or one of the captures that were appended to make it: its packets from `first` up to `end`."""

    file: int
    source: Source
    first: int = 0
    end: int | None = None


def _events_in(capture: scan.Records) -> list[live_events.Event | None]:
    return [live_events.parse(remark) for face in capture.interfaces for remark in face.remarks]


class Timeline:
    """`sources`, `records` and `placements` have one entry for each file."""

    def __init__(self, sources: Sequence[Source], progress: Progress | None = None) -> None:
        self._progress, self._done = progress, 0
        self._pipe: Spooled | None = None
        several = len(sources) > 1
        self.sources = [source.keep() if several else source for source in sources]
        self._total = self._size(passes=2 if several else 1)
        self._arrange([_Piece(file, source) for file, source in enumerate(self.sources)])

    def copy_pipe(self) -> None:
        """Before a run: copy a pipe to a temporary file, since `reorder` may find that it must be read again."""
        if len(self.sources) == 1 and not (self.sources[0].is_recorder or self.sources[0].twin()):
            self._pipe = Spooled(self.sources[0], is_needed=False)
            self.sources = [self._pipe]
            self._arrange([_Piece(0, self._pipe)])

    def _size(self, passes: int) -> int | None:
        sizes = [source.size for source in self.sources]
        return None if None in sizes else sum(filter(None, sizes)) * passes

    def _arrange(self, pieces: list[_Piece]) -> None:
        """Put the pieces on one clock, by a first pass over each."""
        self._pieces = pieces
        self._outlines = [self._survey(piece) for piece in pieces] if len(pieces) > 1 else [None]
        if len(pieces) > 2 and any(outline and outline.last != outline.last_stamp for outline in self._outlines):
            self._total = None  # a clock was set back, so times alone cannot give the order
            self._outlines = [self._survey(piece, counts=True) for piece in pieces]
        surveyed = [piece for piece, outline in zip(pieces, self._outlines, strict=True) if outline]

        def look_closer(index: int, spans: list[tuple[int, int]]) -> dict[int, Landmark]:
            self._total = None
            outline = self._survey(surveyed[index], spans=spans)
            return outline.landmarks if outline else {}

        placed = iter(place([outline for outline in self._outlines if outline], look_closer))
        self._placements = [next(placed) if outline else Placement() for outline in self._outlines]
        self._open()

    def _open(self) -> None:
        self.unwrap, self._is_read = Unwrapper(), False
        self._records = [
            self._records_of(piece, at, outline.first + at.offset if outline else 0)
            for piece, at, outline in zip(self._pieces, self._placements, self._outlines, strict=True)
        ]
        self._index()

    def _index(self) -> None:
        """A file's last piece is read through all the others, so its totals are the file's."""
        last = [index for index, piece in enumerate(self._pieces) if piece.end is None]
        self.records = [self._records[index] for index in last]
        self.placements = [self._placements[index] for index in last]

    def _records_of(self, piece: _Piece, at: Placement, begins: int) -> scan.Records:
        records = scan.Records(partial(self._read, piece.source), piece.file, at.lane, at.offset, begins)
        records.only(piece.first, piece.end)
        records.correct_by(
            (scan.split_frame(frame)[1], time + at.offset, change) for frame, time, change in at.corrections
        )
        return records

    def again(self, progress: Progress | None = None) -> "Timeline":
        """A timeline that reads the same sources from their start, in the same order, with no first pass."""
        fresh = copy(self)
        fresh._progress, fresh._done, fresh._total = progress, 0, self._size(passes=1)
        fresh._open()
        return fresh

    def capture_points(self) -> list["Timeline"]:
        """Once files from several places have been read: a timeline of each place's files, on the merged clock."""
        lanes = {at.lane for at, outline in zip(self._placements, self._outlines, strict=True) if outline}
        if len(lanes) < 2 or not self._is_read:
            return []
        return [self._of_lane(lane) for lane in sorted(lanes)]

    def _of_lane(self, lane: int) -> "Timeline":
        part = copy(self)
        chosen = [index for index, at in enumerate(self._placements) if at.lane == lane and self._outlines[index]]
        pieces = (self._pieces[index] for index in chosen)
        part._pieces = [replace(piece, source=piece.source.twin() or piece.source) for piece in pieces]
        part._placements, part._outlines = [self._placements[i] for i in chosen], [self._outlines[i] for i in chosen]
        part.sources, part._progress = [piece.source for piece in part._pieces], None
        part._open()
        return part

    def _read(self, source: Source, view: memoryview) -> int:
        before = source.consumed
        count = source.read(view)
        if not count:
            source.close()  # a ring buffer can have more files than a process may hold open
        self._advance(self._done + max(source.consumed - before, 0))
        if self._pipe and count and self._is_live():
            self._pipe.drop_copy()  # it may go on for days
        return count

    def _is_live(self) -> bool:
        records = self._records[0]
        is_recent = abs(time.time() - records.stamp / 1e9) < _LIVE_SECONDS
        return is_recent and records.next_offset() > _LIVE_BYTES and not records.setbacks

    def _advance(self, done: int) -> None:
        self._done = done
        if self._progress:
            self._progress(done, self._total)

    def _survey(self, piece: _Piece, counts: bool = False, spans: Sequence[tuple[int, int]] = ()) -> Outline | None:
        survey, records = scan.Survey(counts, spans), self._records_of(piece, Placement(), 0)
        scanner = scan.Scanner(survey, Unwrapper())
        self._run(scanner, [piece], [records], None)
        if not records.packets:
            return None
        landmarks = {digest: Landmark(*mark) for digest, mark in survey.landmarks.items() if mark}
        counters = {key: CounterSpan(*values) for key, values in survey.counters.items()}
        times = records.first_stamp, records.time, records.stamp
        senders, pauses = set(survey.senders), scanner.quiet_times()
        return Outline(piece.file, *times, landmarks, senders, counters, survey.stamps, pauses)

    def run(self, scanner: scan.Scanner, count: int | None = None) -> None:
        self._run(scanner, self._pieces, self._records, count)
        self._is_read = count is None

    def can_relay(self) -> bool:
        """Whether `relay` can be used, and would be quicker than `run`."""
        return scan.COMPILED and has_spare_core() and relay_pays(self.sources)

    def relay(self, scanner: scan.Scanner) -> None:
        """Do the same as `run`, with a second process.

        After `RelayFailed`, `scanner` cannot be used, and the timeline is still unread.
        """

        def read(sink: scan.Relay) -> object:
            self._progress, reader = None, scan.Scanner(sink, self.unwrap)
            reader.since, reader.until = scanner.since, scanner.until
            self.run(reader)
            for capture in self._records:
                capture.close()
            ends = [(source.problem, source.consumed) for source in self.sources]
            return reader.totals(), self._records, self.unwrap, ends

        done = self._done
        try:
            totals, self._records, self.unwrap, ends = relayed(read, lambda: self._done, scanner, self._advance)
        except RelayFailed:
            self._done = done
            raise
        scanner.adopt(totals)
        for source, end in zip(self.sources, ends, strict=True):
            source.problem, source.consumed = end
        self._index()
        self._is_read = True

    @staticmethod
    def _run(scanner: scan.Scanner, pieces: list[_Piece], records: list[scan.Records], count: int | None) -> None:
        try:
            scanner.run(sorted(records, key=lambda capture: capture.begins), count)
        finally:
            for piece in pieces:
                piece.source.close()
        for piece, capture in zip(pieces, records, strict=True):
            if not capture.recognised and scanner.frames != count and not capture.begins:  # else a first pass read it
                raise piece.source.not_a_capture()

    def reorder(self) -> bool:
        """After a run, split each file that was appended out of order. Returns whether to run again."""
        pipe, self._pipe = self._pipe, None
        if pipe and pipe.ran_out_of_room and self.records[0].steps:
            pipe.problem = "goes back in time, and the temporary folder (TMPDIR) lacks the room to put it in order"
        pieces = [piece for file in range(len(self.sources)) for piece in self._appended_pieces(file)]
        if len(pieces) == len(self._pieces):
            return False
        self._total = None
        self._arrange(pieces)
        return True

    def _appended_pieces(self, file: int) -> list[_Piece]:
        """Where time goes back, either a clock was set or another capture begins. The senders' counters tell which."""
        source, setbacks = self.sources[file], self.records[file].setbacks
        starts = [0]
        if setbacks and source.twin():
            if len(setbacks) <= scan.SETBACKS_FOLLOWED:
                starts += self._appended_at(file, [0, *setbacks, None])
            elif self.records[file].steps > scan.SETBACKS_FOLLOWED // 2 and self._appended_at(file, [0, *setbacks[:4]]):
                advice = "sort it with `reordercap`, or give its parts as separate files"
                raise InputError(
                    f"{source.name} is out of order at more than {scan.SETBACKS_FOLLOWED} places; {advice}"
                )
        earlier = [_Piece(file, source.twin() or source, first, end) for first, end in pairwise(starts)]
        return [*earlier, _Piece(file, source, starts[-1])]

    def _appended_at(self, file: int, bounds: Sequence[int | None]) -> list[int]:
        """Of the places where a file's time goes back, return those at which the senders' counters do not continue."""
        runs = [_Piece(file, self.sources[file], first or 0, end) for first, end in pairwise(bounds)]
        outlines = pairwise(self._survey(run, counts=True) for run in runs)
        return [
            run.first
            for run, (before, after) in zip(runs[1:], outlines, strict=True)
            if before and after and not is_continued(before, after)
        ]

    def ends(self) -> dict[bytes, int]:
        """For each sender that is in several files: the end of the last file that was made where that sender could
        be seen.
        """
        lane_ends: dict[int, int] = {}
        for capture in self._records:
            lane_ends[capture.lane] = max(lane_ends.get(capture.lane, 0), capture.time)
        ends: dict[bytes, int] = {}
        for outline, at in zip(self._outlines, self._placements, strict=True):
            if outline:
                for sender in outline.senders:
                    ends[sender] = max(ends.get(sender, 0), lane_ends[at.lane])
        return ends

    def dropped(self) -> int | None:
        """Frames that the kernel or an interface dropped, if any file says."""
        drops = [face.dropped for file in self.records for face in file.interfaces if face.dropped >= 0]
        return sum(drops) + self.unwrap.exported.lost if drops else self.unwrap.exported.lost or None

    def drops(self) -> list[Drop]:
        drops = [Drop(capture.file, *drop) for capture in self._records for drop in capture.drops]
        if lost := self.unwrap.exported.lost:
            drops.append(Drop(0, min(r.first_time for r in self._records), max(r.time for r in self._records), lost))
        return drops

    def events(self, file: int | None = None) -> list[live_events.Notice]:
        """What the recorder of one file, or of each, noted besides the frames."""
        captures = self.records if file is None else [self.records[file]]
        return [event for capture in captures for event in _events_in(capture) if isinstance(event, live_events.Notice)]

    def recording(self) -> live_events.Recording | None:
        """The recorder's own record of when it ran, on the merged clock, if the files are one whole recording by
        rtpslens.
        """
        found = [(e, file) for file in self.records for e in _events_in(file) if isinstance(e, live_events.Recording)]
        if len(found) != 1 or found[0][0].frames != sum(file.packets for file in self.records):
            return None
        recording, _ = found[0]
        last = max(self.records, key=lambda file: file.time)
        first = min(self.records, key=lambda file: (not file.packets, file.first_time))
        if not recording.began - 10**9 <= last.stamp <= recording.ended:  # a tool has shifted the frames' times
            return None
        shift = last.time - last.stamp
        return replace(
            recording,
            began=min(recording.began + first.first_time - first.first_stamp, first.first_time),
            ended=recording.ended + shift,
            stopped=recording.stopped and recording.stopped + shift,
        )

    def problem(self, file: int) -> str | None:
        """Why a file ends before it should."""
        stops = (event.text for event in self.events(file) if isinstance(event, live_events.Stopped))
        return self.sources[file].problem or self.records[file].problem or next(stops, None)

    def problems(self) -> list[str]:
        """Say which sources could not be read to their end, and why."""
        return [f"{source.name} {cause}" for file, source in enumerate(self.sources) if (cause := self.problem(file))]

    def truncated(self) -> int:
        """Frames that a snap length cut. A live recording cuts those that are not RTPS on purpose."""
        faces = (face for capture in self.records for face in capture.interfaces)
        return sum(face.truncated for face in faces if live_events.HEADERS_ONLY not in face.comments)

    def seconds(self, moment: int) -> float:
        """A time on the merged clock, as seconds since the first frame."""
        began = min((capture.first_time for capture in self._records if capture.packets), default=moment)
        return round((moment - began) / 1e9, 6)

    def lane_clocks(self) -> dict[int, int]:
        return {
            at.lane: at.clock for at, capture in zip(self._placements, self._records, strict=True) if capture.packets
        }
