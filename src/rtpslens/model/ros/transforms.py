"""The edges of the TF tree, and the stamps in message headers, as records of a snapshot."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct as Record

from ... import scan
from ..basics.participants import SECOND, Endpoint, Moment
from ..thresholds import LEAST_SAMPLES

#: A stamp below this, in September 2001, does not count from 1970. Simulated time starts near zero.
WALL_CLOCK_START = 10**9 * SECOND


class Transform(Record, frozen=True):
    """The transforms from one parent frame to one child that one writer sent."""

    parent: str
    child: str
    writer: Endpoint
    is_static: bool
    samples: int
    first: Moment
    last: Moment
    digest: int
    """A hash of the latest translation and rotation."""
    interruptions: int
    """How often another edge to the same child came between two of these."""
    first_interruption: Moment
    last_interruption: int

    @classmethod
    def of(cls, edge: scan.TransformEdge, writer: Endpoint) -> "Transform":
        return cls(
            edge.parent,
            edge.child,
            writer,
            (writer.topic or "").endswith("/tf_static"),
            edge.count,
            Moment(edge.first, edge.first_frame),
            Moment(edge.last, edge.last_frame),
            edge.digest,
            edge.interruptions,
            Moment(edge.first_interruption, edge.first_interruption_frame),
            edge.last_interruption,
        )

    @property
    def rate(self) -> float | None:
        span = self.last.time - self.first.time
        return (self.samples - 1) * SECOND / span if span > SECOND // 10 and not self.is_static else None


class Stamps(Record, frozen=True):
    """How one writer's `header.stamp` compares with the clock of its own host."""

    writer: Endpoint
    clock: Literal["current", "behind", "ahead", "simulated"]
    """`behind` or `ahead` if most of the writer's stamps differ from its host's clock by more than a second."""
    first: Moment
    last: Moment
    first_age: int
    last_age: int
    last_stamp: int
    count: int
    setbacks: int
    """How many of the stamps were not later than the one before."""


class HeaderFrame(Record, frozen=True):
    """The `header.frame_id` of one writer's first sample."""

    writer: Endpoint
    name: str
    at: Moment


class Clock(Record, frozen=True):
    """The first and the last time that one writer sent on `/clock`."""

    writer: Endpoint
    first: Moment
    last: Moment
    first_stamp: int
    last_stamp: int
    always_advances: bool
    """Whether each time was later than the one before."""

    @classmethod
    def of(cls, writer: Endpoint, seen: scan.HeaderStamps) -> "Clock":
        first, last = Moment(seen.first, seen.first_frame), Moment(seen.last, seen.last_frame)
        always_advances = seen.advances + (seen.first_stamp == 0) == seen.count
        return cls(writer, first, last, seen.first_stamp, seen.last_stamp, always_advances)

    def reading(self, time: int) -> float:
        """Return what it showed at a time of the capture, if it ran evenly."""
        share = (time - self.first.time) / max(self.last.time - self.first.time, 1)
        return self.first_stamp + share * (self.last_stamp - self.first_stamp)


def clock_speed(clocks: Iterable[scan.HeaderStamps]) -> float | None:
    """Return how fast the busiest of these writers of `/clock` advanced."""
    seen = max(clocks, key=lambda seen: seen.count, default=None)
    if seen is None or seen.last - seen.first < SECOND or seen.last_stamp <= seen.first_stamp:
        return None
    return (seen.last_stamp - seen.first_stamp) / (seen.last - seen.first)


def stamps_of(writer: Endpoint, seen: scan.HeaderStamps) -> Stamps | None:
    """A writer's stamps, or None unless its payloads start with a header whose stamp advances like a clock."""
    if not seen.has_headers or seen.count < LEAST_SAMPLES or 2 * seen.advances < seen.count:
        return None
    elapsed, advanced = seen.last - seen.first, seen.last_stamp - seen.first_stamp
    if elapsed < SECOND or not elapsed // 100 < advanced < elapsed * 100:
        return None
    clock: Literal["current", "behind", "ahead", "simulated"] = "current"
    if seen.last_stamp < WALL_CLOCK_START <= seen.last_stamp + seen.last_age:
        clock = "simulated"
    elif 2 * seen.count_between(1, 1 << 40) > seen.count:
        clock = "behind"
    elif 2 * seen.count_between(-(1 << 40), -1) > seen.count:
        clock = "ahead"
    first, last = Moment(seen.first, seen.first_frame), Moment(seen.last, seen.last_frame)
    return Stamps(
        writer,
        clock,
        first,
        last,
        seen.first_age,
        seen.last_age,
        seen.last_stamp,
        seen.count,
        seen.count - seen.advances,
    )
