"""Follows one file's clock against another's, through drift and steps, by the packets that both files hold."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

SECOND = 10**9
#: Two shared packets agree on the difference between the clocks if they are this close, which allows for delays.
AGREEMENT = SECOND // 2
#: Fewer shared packets than this could be chance: IP ids repeat, and so do announcements.
LEAST_SHARED = 3
#: A clock has moved only if this many packets in a row say so. A queue delays some packets, in one direction.
WINDOW = 16
#: A smaller change is not followed.
TOLERANCE = SECOND // 500
#: A larger change is worth another pass over the files, to find the very packet at which it happens.
SUDDEN = SECOND // 20


class Landmark(NamedTuple):
    """A packet that two files can be aligned by."""

    frame: int
    time: int
    """The packet's time, with any backward steps of the file's clock removed."""
    stamp: int
    """The packet's time as the file has it."""
    addresses: int
    """A hash of the packet's source and destination."""
    shift: int = 0
    """The offset that has been found so far between this time and the merged clock."""


class SharedPacket(NamedTuple):
    own: Landmark
    other: Landmark

    @property
    def difference(self) -> int:
        return self.other.time + self.other.shift - self.own.time - self.own.shift


class Correction(NamedTuple):
    """A change of a file's clock offset.

    From this frame on at the latest, `change` is added to the file's times. `time` is that frame's own time.
    """

    frame: int
    time: int
    change: int


def _median(values: Iterable[int]) -> int:
    ordered = sorted(values)  # importing `statistics` would slow every start
    return ordered[len(ordered) // 2]


def shared_packets(own: Mapping[int, Landmark], other: Mapping[int, Landmark]) -> list[SharedPacket]:
    """Return the packets that both files hold, in the order of the first file.

    A packet whose time difference agrees with neither neighbour is left out.
    """
    shared = sorted(SharedPacket(own[digest], other[digest]) for digest in own.keys() & other.keys())
    agrees = [abs(a.difference - b.difference) <= AGREEMENT for a, b in pairwise(shared)]
    return [packet for at, packet in enumerate(shared) if len(shared) == 1 or any(agrees[max(at - 1, 0) : at + 1])]


def starting_offset(shared: Sequence[SharedPacket]) -> int:
    """Return what to add to the first of a file's times to get the other file's."""
    usual = _median(packet.difference for packet in shared)
    first = _median(packet.difference for packet in shared[:LEAST_SHARED])
    differences = [packet.difference for packet in shared[:WINDOW]]
    is_usual = abs(first - usual) <= AGREEMENT and min(differences) - TOLERANCE <= usual <= max(differences) + TOLERANCE
    return usual if is_usual else first


def _changes(shared: Sequence[SharedPacket]) -> Iterator[tuple[SharedPacket, SharedPacket, int]]:
    """Yield the packets before and after each change of the difference between the clocks, and its size."""
    offset, differences = starting_offset(shared), [packet.difference for packet in shared]
    for at in range(1, len(shared) - LEAST_SHARED + 1):
        window = differences[at : at + WINDOW]
        # The last few packets of a file may all be late, so among them only a step counts.
        slack = TOLERANCE if len(window) == WINDOW else AGREEMENT
        if not min(window) - slack <= offset <= max(window) + slack:
            change = _median(window[:LEAST_SHARED]) - offset
            offset += change
            yield shared[at - 1], shared[at], change


def corrections_to_follow(shared: Sequence[SharedPacket]) -> list[Correction]:
    """Return the corrections that keep a file on the other's clock, after its `starting_offset`."""
    return [Correction(after.own.frame, after.own.time, change) for _, after, change in _changes(shared)]


def _went_back(before: Landmark, after: Landmark) -> bool:
    """Whether the clock stepped back here.

    After a small step back, a file's time stands still until its stamps have caught up.
    """
    return after.time - after.stamp != before.time - before.stamp


def own_steps(shared: Sequence[SharedPacket], pauses: Sequence[tuple[int, int]]) -> Iterator[Correction]:
    """Yield the corrections for the steps that the file's own clock made. `pauses` are its times without a frame.

    A step forward leaves a pause that the other file lacks. A step back hides the time between two frames.
    """
    for before, after, change in _changes(shared):
        if _went_back(before.other, after.other):
            continue
        between = pauses[bisect_left(pauses, (before.own.time,)) : bisect_left(pauses, (after.own.time,))]
        went_forward = change < -AGREEMENT and any(length >= -change - SUDDEN for _, length in between)
        if went_forward or _went_back(before.own, after.own):
            yield Correction(after.own.frame, after.own.time, change)


def sudden_changes(shared: Sequence[SharedPacket]) -> list[tuple[SharedPacket, SharedPacket]]:
    """Return the packets before and after each place where a clock may have been stepped."""
    jumps = [(a, b) for a, b in pairwise(shared) if abs(b.difference - a.difference) > AGREEMENT]
    return jumps + [(before, after) for before, after, change in _changes(shared) if abs(change) > SUDDEN]


def corrected(landmarks: Mapping[int, Landmark], offset: int, corrections: Sequence[Correction]) -> dict[int, Landmark]:
    """Return the landmarks with their times on another clock. The corrections must be sorted."""
    frames = [correction.frame for correction in corrections]
    shifts = list(accumulate((correction.change for correction in corrections), initial=offset))
    return {digest: mark._replace(shift=shifts[bisect_right(frames, mark.frame)]) for digest, mark in landmarks.items()}
