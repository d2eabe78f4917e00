"""Puts several files on one clock: the parts of a ring buffer, and one network as several hosts saw it."""

from collections import defaultdict
from itertools import combinations, pairwise
from typing import NamedTuple

from msgspec import Struct as Record

SECOND = 10**9
#: Shared packets agree on an offset if they are this close: a network's delay and some drift.
AGREEMENT = SECOND // 2
#: Fewer shared packets than this could be chance: IP ids repeat, and so do announcements.
LEAST_SHARED = 3
#: Between two parts of a ring buffer that share no sender, as when one of them holds no RTPS.
ROTATION = 5 * SECOND
#: So many of the counters may go back between two packets, because old samples are sent again.
RESENT_SHARE = 0.1


class Landmark(NamedTuple):
    """A packet that two files can be aligned by."""

    time: int
    addresses: int
    """A hash of its source and its destination."""


class CounterSpan(Record, frozen=True):
    first: int
    last: int


class Outline(Record):
    """What a first pass learns of a file. `last` has the clock's steps back taken out; `last_stamp` does not."""

    file: int
    first: int
    last: int
    last_stamp: int
    landmarks: dict[int, Landmark]
    senders: set[bytes]
    counters: dict[object, CounterSpan]
    """The first and the last value of each sender's counters, where those were asked for."""
    stamps: dict[object, int]
    """Likewise, the latest time stamp that each sender wrote."""


class Placement(Record):
    offset: int = 0
    lane: int = 0
    """The capture point. Files that follow one another, as those of a ring buffer do, share a lane."""
    clock: int = 0
    """Files whose order is known share a clock."""


def _offset(a: Outline, b: Outline, shared: list[int]) -> int | None:
    """Return what to add to b's times to get a's, or None unless the two files saw the same packets."""
    differences = sorted(a.landmarks[digest].time - b.landmarks[digest].time for digest in shared)
    offset = differences[len(differences) // 2]
    agreeing = sum(abs(difference - offset) <= AGREEMENT for difference in differences)
    if agreeing < min(LEAST_SHARED, len(a.landmarks), len(b.landmarks)):
        return None
    # While both ran, they must share most of what either saw between the same addresses. Mere resends do not.
    pairs, ceiling = {a.landmarks[digest].addresses for digest in shared}, min(max(a.landmarks), max(b.landmarks))
    start, end = max(a.first, b.first + offset), min(a.last, b.last + offset)
    expected = min(
        sum(d <= ceiling and pair in pairs and start <= time + shift <= end for d, (time, pair) in o.landmarks.items())
        for o, shift in ((a, 0), (b, offset))
    )
    return offset if 2 * agreeing >= expected else None


def is_continued(before: Outline, after: Outline) -> bool:
    """Whether the senders go on from where they were, or nothing shows that they do not."""
    # A sender that restarts counts from 1 again, but its own clock goes on.
    later = [after.stamps[key] - before.stamps[key] for key in before.stamps.keys() & after.stamps.keys()]
    shared = before.landmarks.keys() & after.landmarks.keys()
    if later and min(later) >= 0 and max(later) > 0 and len(shared) < LEAST_SHARED:
        return True
    steps = [
        after.counters[key].first - before.counters[key].last for key in before.counters.keys() & after.counters.keys()
    ]
    return sum(step < 0 for step in steps) <= len(steps) * RESENT_SHARE


def place(outlines: list[Outline]) -> list[Placement]:
    """Place each file on a clock and in a lane. Files that are put on one clock take that of the first named."""
    placements = [Placement(0, number, number) for number in range(len(outlines))]
    members = {number: [placement] for number, placement in enumerate(placements)}

    def join(a: int, b: int, offset: int) -> None:
        if placements[b].clock < placements[a].clock:
            a, b, offset = b, a, -offset
        if (clock := placements[a].clock) != placements[b].clock:
            shift = placements[a].offset + offset - placements[b].offset
            for moved in members.pop(placements[b].clock):
                moved.offset, moved.clock = moved.offset + shift, clock
                members[clock].append(moved)

    holders: dict[int, list[int]] = defaultdict(list)
    for number, outline in enumerate(outlines):
        for digest in outline.landmarks:
            holders[digest].append(number)
    shared: dict[tuple[int, int], list[int]] = defaultdict(list)
    for digest, numbers in holders.items():
        for pair in combinations(numbers, 2):
            shared[pair].append(digest)
    overlapping = set()
    for (a, b), digests in sorted(shared.items(), key=lambda item: -len(item[1])):
        if (offset := _offset(outlines[a], outlines[b], digests)) is not None:
            join(a, b, offset)
            overlapping |= {(a, b), (b, a)}

    ends: list[int] = []  # the latest file of each lane
    for b in sorted(range(len(outlines)), key=lambda number: (outlines[number].first, outlines[number].last)):
        gaps = {a: outlines[b].first - outlines[a].last_stamp for a in ends if (a, b) not in overlapping}
        before = [
            a
            for a, gap in gaps.items()
            if gap > -AGREEMENT and (gap < ROTATION or outlines[a].senders & outlines[b].senders)
        ]
        if before:
            a = min(before, key=lambda number: abs(gaps[number]))
            join(a, b, outlines[a].last - outlines[a].last_stamp)
            placements[b].lane = placements[a].lane
            outlines[b].senders = outlines[b].senders or outlines[a].senders
            ends.remove(a)
        ends.append(b)
    # Pieces of one file that share no packet were made by one recorder, and only appended in the wrong order.
    for a, b in pairwise(range(len(outlines))):
        if outlines[a].file == outlines[b].file and placements[a].clock != placements[b].clock:
            join(a, b, 0)
            lane = placements[b].lane
            for placement in placements:
                placement.lane = placements[a].lane if placement.lane == lane else placement.lane
    lanes = {lane: number for number, lane in enumerate(sorted({placement.lane for placement in placements}))}
    return [Placement(placement.offset, lanes[placement.lane], placement.clock) for placement in placements]
