"""Puts several files on one clock: the parts of a ring buffer, and one network as several hosts saw it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import combinations, pairwise

from msgspec import Struct as Record

from . import clocks
from .clocks import AGREEMENT, LEAST_SHARED, SECOND, Correction, Landmark

#: Between two parts of a ring buffer that share no sender, as when one of them holds no RTPS.
ROTATION = 5 * SECOND
#: Of the files that start after one has ended, so many are tried as its next part.
MOST_CAPTURE_POINTS = 64
#: So many of the counters may go back between two packets, because old samples are sent again.
RESENT_SHARE = 0.1
#: Each further pass narrows the place of a clock's step about a thousand times.
MOST_CLOSER_LOOKS = 2
#: The reasons to put two files on one clock, the best first.
_SHARE_PACKETS, _FOLLOW_ONE_ANOTHER, _SAME_FILE = range(3)

#: Given a file's index and some spans of its frames, each from its first to its last, it finds landmarks in them.
CloserLook = Callable[[int, list[tuple[int, int]]], dict[int, Landmark]]


class CounterSpan(Record, frozen=True):
    first: int
    last: int


class Outline(Record):
    """What a first pass learns about a file.

    In `last`, any backward steps of the clock are removed; in `last_stamp` they are not.
    """

    file: int
    first: int
    last: int
    last_stamp: int
    landmarks: dict[int, Landmark]
    senders: set[bytes]
    counters: dict[object, CounterSpan]
    """The first and the last value of each sender's counters, where those were asked for."""
    stamps: dict[object, int]
    """The first and the last time stamp that each sender wrote, where those were asked for."""
    pauses: list[tuple[int, int]]
    """The times without any frame: (start, length)."""


class Placement(Record):
    offset: int = 0
    """What is added to the time of the file's first frame."""
    lane: int = 0
    """The capture point. Consecutive files, such as those of a ring buffer, have the same lane."""
    clock: int = 0
    """A number for the file's clock. Files whose order is known have the same clock."""
    corrections: list[Correction] = []
    """How the offset changes later, where a clock drifts or steps."""


def _overlap(a: Outline, b: Outline) -> bool:
    """Whether two files saw the same packets."""
    shared = clocks.shared_packets(a.landmarks, b.landmarks)
    if not shared or len(shared) < min(LEAST_SHARED, len(a.landmarks), len(b.landmarks)):
        return False
    # While both ran, they must share most of what either saw between the same addresses. Mere resends do not.
    pairs, ceiling = {packet.own.addresses for packet in shared}, min(max(a.landmarks), max(b.landmarks))

    def seen_while_both_ran(own: Outline, other: Outline, sign: int) -> int:
        start, end = other.first - sign * shared[0].difference, other.last - sign * shared[-1].difference
        return sum(
            digest <= ceiling and mark.addresses in pairs and start <= mark.time <= end
            for digest, mark in own.landmarks.items()
        )

    return 2 * len(shared) >= min(seen_while_both_ran(a, b, 1), seen_while_both_ran(b, a, -1))


def _overlapping(outlines: list[Outline]) -> dict[int, list[int]]:
    """For each file, those that saw some of the same packets."""
    holders: dict[int, list[int]] = defaultdict(list)
    for number, outline in enumerate(outlines):
        for digest in outline.landmarks:
            holders[digest].append(number)
    found: dict[int, list[int]] = {number: [] for number in range(len(outlines))}
    for a, b in sorted({pair for numbers in holders.values() for pair in combinations(numbers, 2)}):
        if _overlap(outlines[a], outlines[b]):
            found[a].append(b)
            found[b].append(a)
    return found


def _look_closer(outlines: list[Outline], overlapping: dict[int, list[int]], look: CloserLook) -> bool:
    """Find more landmarks around the steps of clocks. Returns whether there were any."""
    spans: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for a, others in overlapping.items():
        for b in (other for other in others if other > a):
            shared = clocks.shared_packets(outlines[a].landmarks, outlines[b].landmarks)
            for before, after in clocks.sudden_changes(shared):
                if after.own.frame - before.own.frame > 1:
                    spans[a].add((before.own.frame, after.own.frame))
                    spans[b].add((before.other.frame, after.other.frame))
    known = sum(len(outline.landmarks) for outline in outlines)
    for number, frames in spans.items():
        outlines[number].landmarks = look(number, sorted(frames)) | outlines[number].landmarks
    return sum(len(outline.landmarks) for outline in outlines) > known


def _own_steps(outline: Outline, others: Sequence[Outline]) -> list[Correction]:
    """The corrections for the steps of a file's own clock, as the other files show them."""
    steps: list[Correction] = []
    for other in others:
        shared = clocks.shared_packets(clocks.corrected(outline.landmarks, 0, steps), other.landmarks)
        steps = sorted([*steps, *clocks.own_steps(shared, outline.pauses)])
    return steps


def _counter_steps(before: Outline, after: Outline) -> list[int]:
    shared = before.counters.keys() & after.counters.keys()
    return [after.counters[key].first - before.counters[key].last for key in shared]


def is_continued(before: Outline, after: Outline) -> bool:
    """Whether the senders' counters continue from the earlier file, or at least nothing contradicts that."""
    # A sender that restarts counts from 1 again, but its own clock goes on.
    later = [after.stamps[key] - before.stamps[key] for key in before.stamps.keys() & after.stamps.keys()]
    shared = before.landmarks.keys() & after.landmarks.keys()
    if later and min(later) >= 0 and max(later) > 0 and len(shared) < LEAST_SHARED:
        return True
    steps = _counter_steps(before, after)
    return sum(step < 0 for step in steps) <= len(steps) * RESENT_SHARE


def _gaps(outlines: list[Outline]) -> Iterator[tuple[int, int, int]]:
    """For each file that may follow another, yield the time between them and the two files."""
    order = sorted(range(len(outlines)), key=lambda number: (outlines[number].first, outlines[number].last))
    starts = [outlines[number].first for number in order]
    for rank, a in enumerate(order):
        end = outlines[a].last_stamp
        nearest = bisect_right(starts, end - AGREEMENT)
        if end == outlines[a].last:  # its clock was not set back, so the next file starts later than it does
            nearest = max(nearest, rank + 1)
        yield from ((abs(outlines[b].first - end), a, b) for b in order[nearest : nearest + MOST_CAPTURE_POINTS])


def _successions(outlines: list[Outline], overlapping: dict[int, list[int]]) -> list[tuple[int, int]]:
    """The pairs of files in which the second follows the first, as in a ring buffer, in their order."""
    chains = {number: [number] for number in range(len(outlines))}  # for each file, all the files of its lane

    def doubt(candidate: tuple[int, int, int]) -> tuple[bool, int, int]:
        """After a clock was set back, two files can start at one time. The senders' counters tell which is next."""
        gap, a, b = candidate
        skips = sorted(map(abs, _counter_steps(outlines[a], outlines[b]))) if gap < ROTATION else []
        return gap >= ROTATION, max(skips[len(skips) // 2], 1) if skips else 1, gap

    for gap, a, b in sorted(_gaps(outlines), key=doubt):
        before, after = chains[a], chains[b]
        if before is after or before[-1] != a or after[0] != b:
            continue
        senders = next((outlines[number].senders for number in reversed(before) if outlines[number].senders), set())
        ran_together = any(chains[other] is before for number in after for other in overlapping[number])
        if not ran_together and (gap < ROTATION or senders & outlines[b].senders):
            before += after
            chains.update(dict.fromkeys(after, before))
    pairs = [pair for number, chain in chains.items() if chain[0] == number for pair in pairwise(chain)]
    for a, b in pairs:
        outlines[b].senders = outlines[b].senders or outlines[a].senders
    return pairs


def _offset_at_end(outline: Outline, placement: Placement) -> int:
    """What is added to the stamp of a file's last frame."""
    changes = sum(correction.change for correction in placement.corrections)
    return placement.offset + changes + outline.last - outline.last_stamp


def place(outlines: list[Outline], look: CloserLook) -> list[Placement]:
    """Give each file a clock and a lane.

    Files that are put on one clock use the clock of the file that was named first.
    """
    overlapping = _overlapping(outlines)
    for _ in range(MOST_CLOSER_LOOKS):
        if not _look_closer(outlines, overlapping, look):
            break
    placements = [
        Placement(0, number, number, _own_steps(outline, [outlines[other] for other in overlapping[number]]))
        for number, outline in enumerate(outlines)
    ]
    links = {a: [(_SHARE_PACKETS, b, a) for b in others] for a, others in overlapping.items()}
    successions = _successions(outlines, overlapping)
    same_file = [(a, b) for a, b in pairwise(range(len(outlines))) if outlines[a].file == outlines[b].file]
    for reason, pairs in ((_FOLLOW_ONE_ANOTHER, successions), (_SAME_FILE, same_file)):
        for a, b in pairs:
            links[a].append((reason, b, a))
            links[b].append((reason, a, b))
    for a, b in successions:
        placements[b].lane = placements[a].lane

    placed: dict[int, dict[int, Landmark]] = {}  # the landmarks of each file that has its place, on the merged clock
    for first in range(len(outlines)):
        waiting = [(_SAME_FILE, first, first)]
        while waiting:
            reason, number, neighbour = heappop(waiting)
            if number in placed:
                continue
            outline, placement, known = outlines[number], placements[number], placements[neighbour]
            if reason == _SHARE_PACKETS:
                _follow(outline, placement, [placed[other] for other in overlapping[number] if other in placed])
            elif reason == _SAME_FILE:  # its pieces were made by one recorder, and only appended in the wrong order
                placement.offset = known.offset
                for moved in [other for other in placements if other.lane == placement.lane]:
                    moved.lane = known.lane
            elif (neighbour, number) in successions:
                placement.offset = _offset_at_end(outlines[neighbour], known)
            else:
                placement.offset = known.offset - _offset_at_end(outline, placement)
            placement.clock = first
            placed[number] = clocks.corrected(outline.landmarks, placement.offset, placement.corrections)
            for link in links[number]:
                heappush(waiting, link)
    lanes = {lane: number for number, lane in enumerate(sorted({placement.lane for placement in placements}))}
    for placement in placements:
        placement.lane = lanes[placement.lane]
    return placements


def _follow(outline: Outline, placement: Placement, references: list[dict[int, Landmark]]) -> None:
    """Put a file on the clock of other files that hold some of the same packets."""
    reference = {digest: mark for landmarks in reversed(references) for digest, mark in landmarks.items()}
    shared = clocks.shared_packets(clocks.corrected(outline.landmarks, 0, placement.corrections), reference)
    if shared:
        placement.offset = clocks.starting_offset(shared)
        placement.corrections = sorted(placement.corrections + clocks.corrections_to_follow(shared))
