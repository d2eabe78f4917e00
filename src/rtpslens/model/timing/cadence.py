"""How regularly one writer sent its samples: its rate, its gaps, its pauses and its changes of pace.

Everything comes from first sendings. Times and durations are nanoseconds on the capture's clock.
"""

from functools import cached_property
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from msgspec import Struct as Record
from msgspec.structs import replace

from ... import scan
from ..basics.participants import SECOND, Moment
from ..thresholds import (
    LEAST_PACE,
    LEAST_PAUSE,
    LEAST_REPEATS,
    LEAST_SPAN,
    ON_TIME,
    ONSET,
    PACE_CHANGE,
    PACE_TOLERANCE,
    PAUSE_PERIODS,
    REGULAR_SHARE,
    SAME_RATE,
    STEADY_PERIODS,
    STEADY_TIME,
)
from .clocks import ClockStep, elapsed

#: A sample of shared memory that missed a greater share of a writer's samples does not show its jitter.
UNSEEN_FOR_JITTER = 0.1


class Spread(NamedTuple):
    """The median, the 99th percentile and the largest of some durations."""

    median: int
    p99: int
    max: int


class Gap(Record, frozen=True, order=True):
    """A time in which the capture shows no new sample."""

    start: Moment
    end: Moment
    """The end of the gap. Its frame is 0 if no sample ends the gap."""
    length: int
    """The length of the gap, without any step of the capture's clock."""
    missing: int = 0
    """Samples that the writer wrote meanwhile, and that did not pass the capture point then."""


class Pace(Record, frozen=True):
    """A time in which a writer wrote its samples at an even rate."""

    start: Moment
    end: Moment
    samples: int
    length: int

    @property
    def rate(self) -> float:
        return self.samples * SECOND / self.length

    def joined(self, later: "Pace") -> "Pace":
        return Pace(self.start, later.end, self.samples + later.samples, self.length + later.length)

    def differs(self, other: "Pace", factor: float) -> bool:
        return max(self.rate, other.rate) > factor * min(self.rate, other.rate)


def spread_of(distribution: scan.Distribution | None) -> Spread | None:
    if distribution is None or not distribution.count:
        return None
    return Spread(distribution.quantile(0.5), distribution.quantile(0.99), distribution.most)


class Cadence:
    """When one writer sent each sample for the first time."""

    def __init__(self, writer_state: scan.WriterState, steps: list[ClockStep]) -> None:
        self.meter, self._steps = writer_state.timing, steps
        self.first = Moment(self.meter.first, self.meter.first_frame)
        self.last = Moment(self.meter.last, self.meter.last_frame)
        self.span = elapsed(self.first.time, self.last.time, steps)
        self.samples = writer_state.samples
        #: The complete samples after the one at `first`. A sample that came only as a repair counts too.
        self.following = max(writer_state.samples - self.meter.history - 1, 0)
        self._is_mostly_seen = writer_state.unseen <= UNSEEN_FOR_JITTER * writer_state.samples
        if writer_state.sampled and writer_state.complete.end <= self.meter.last_sn:
            self.following += 1  # the last sample is not whole, and only the next would show that the rest was missed

    def _gap(self, gap: scan.SampleGap) -> Gap:
        length = elapsed(gap.start, gap.end, self._steps)
        return Gap(Moment(gap.start, gap.start_frame), Moment(gap.end, gap.end_frame), length, gap.missing)

    @cached_property
    def gaps(self) -> list[Gap]:
        """The longest gaps between two samples, the longest first."""
        return sorted(map(self._gap, self.meter.gaps), key=lambda gap: -gap.length)

    @property
    def short_interval(self) -> int:
        """A quarter of the samples follow the one before within this time."""
        return self.meter.intervals.quantile(0.25)

    @cached_property
    def period(self) -> int:
        """The usual time from one sample, or one batch, to the next.

        Half of the flow's time is spent in gaps that are shorter than this. The three longest gaps are left out, so
        that a long pause does not become the period.
        """
        usual = self.meter.intervals.quantile(0.5, by_time=True)
        longest = sorted((elapsed(gap.start, gap.end, self._steps) for gap in self.meter.gaps), reverse=True)
        return min([usual, *longest[:4]])

    def is_pause(self, length: int, neighbour: int) -> bool:
        """Whether a silence is much longer than the period, and than the gaps next to it.

        Those gaps may show that the writer has only slowed down.
        """
        return length > max(PAUSE_PERIODS * self.period, LEAST_PAUSE, 3 * neighbour)

    @cached_property
    def pauses(self) -> list[Gap]:
        """The gaps that are much longer than usual, in order of time."""
        candidates = ((self._gap(gap), gap.neighbour) for gap in self.meter.gaps if gap.end - gap.start > LEAST_PAUSE)
        return sorted(gap for gap, neighbour in candidates if self.is_pause(gap.length, neighbour))

    @cached_property
    def flowing(self) -> int:
        """The time from the first sample to the last, without the pauses."""
        return self.span - sum(gap.length for gap in self.pauses)

    @cached_property
    def outages(self) -> list[Gap]:
        """The pauses in which the writer kept writing at about its usual rate, but its samples did not pass the
        capture point.
        """
        return [gap for gap in self.pauses if 2 * gap.missing * self.period >= gap.length]

    @cached_property
    def rate(self) -> float:
        """The samples a second while they flowed: without the outages, and without what was written in those."""
        span = self.span - sum(gap.length for gap in self.outages)
        if not self.outages or span <= LEAST_SPAN:
            return self.following * SECOND / max(self.span, 1)
        (_, _, _, first_sn), *_ = self.meter.points()
        never_seen = max(self.meter.last_sn - first_sn - self.following, 0)
        sent_later = max(sum(gap.missing for gap in self.outages) - never_seen, 0)
        return max(self.following - len(self.outages) - sent_later, 0) * SECOND / span

    @cached_property
    def rests(self) -> list[int]:
        """The lengths of the pauses in which the writer wrote nothing."""
        return [gap.length for gap in self.pauses if not gap.missing]

    @cached_property
    def is_steady(self) -> bool:
        """Whether the samples were sent by a timer, and not at random or in bursts."""
        if not self.period or self.flowing < max(STEADY_PERIODS * self.period, STEADY_TIME):
            return False
        if len(self.rests) > 1 and sum(self.rests) > self.flowing:
            return False
        on_time = self.meter.intervals.sum_between(self.period / ON_TIME, self.period * ON_TIME)
        if on_time >= REGULAR_SHARE * self.flowing:
            return True
        # Loss, queues and a second pace blur the single gaps, but most seconds still have the rate of the one before.
        alike = [not before.differs(after, SAME_RATE) for before, after in pairwise(self._seconds)]
        return sum(alike) >= max(len(alike) / 2, 3)

    @cached_property
    def is_regular(self) -> bool:
        """Whether the samples came by a timer, even if they are too few to be a steady flow.

        That such a flow ends is no fault by itself. It dates a fault for which there is other evidence.
        """
        on_time = self.meter.intervals.sum_between(self.period / ON_TIME, self.period * ON_TIME)
        is_even = self.meter.intervals.count >= LEAST_REPEATS and on_time >= REGULAR_SHARE * self.flowing >= LEAST_SPAN
        return is_even or self.is_steady

    def ran_until(self, time: int, last_sample: int) -> bool:
        """Whether a regular flow with that last sample was still running at this time, and not much later."""
        return -ONSET < time - last_sample <= max(2 * self.period, ONSET) and self.is_regular

    @cached_property
    def jitter(self) -> int | None:
        """The standard deviation of the gaps between samples, without the pauses."""
        left_out = {gap.start: gap.end.time - gap.start.time for gap in self.pauses}
        if self._steps:
            left_out |= {gap.start: raw for gap in self.gaps if (raw := gap.end.time - gap.start.time) != gap.length}
        count = self.meter.intervals.count - len(left_out)
        if count < 2 or not self._is_mostly_seen:
            return None
        mean = (self.last.time - self.first.time - sum(left_out.values())) / count
        squares = self.meter.sum_of_squares() - sum(float(length) ** 2 for length in left_out.values())
        return round(sqrt(max(squares / count - mean**2, 0)))

    @cached_property
    def _even_runs(self) -> list[Pace]:
        """The times in which the rate stayed even. Empty unless they make up two thirds of the flow."""
        seconds = self._seconds
        runs: list[Pace] = []
        for second in seconds:
            if runs and not runs[-1].differs(second, PACE_TOLERANCE):
                runs[-1] = runs[-1].joined(second)
            else:
                runs.append(second)
        single = set(seconds)
        kept = [run for run in runs if run.length >= LEAST_PACE and run not in single]
        return kept if 3 * sum(run.length for run in kept) >= 2 * sum(run.length for run in runs) else []

    @cached_property
    def paces(self) -> list[Pace]:
        """The steady rates at which the writer wrote, each different from the one before.

        Empty if there are fewer than two.
        """
        if self.span < 2 * LEAST_PACE or not self.is_steady:
            return []
        rates = [second.rate for second in self._seconds]
        if not rates or max(rates) <= PACE_CHANGE * min(rates):
            return []
        paces: list[Pace] = []
        for run in self._even_runs:
            if paces and not paces[-1].differs(run, PACE_CHANGE):
                paces[-1] = paces[-1].joined(run)
            else:
                paces.append(run)
        return paces if len(paces) > 1 else []

    @cached_property
    def _seconds(self) -> list[Pace]:
        """The flow in pieces of a second or more.

        Each piece counts sequence numbers, so that lost samples do not look like a lower rate.
        """
        breaks = [(gap.start.time, gap.end.time) for gap in self.pauses] + [(s.start, s.end) for s in self._steps]
        points = [*self.meter.points(), (*self.last, self.samples, self.meter.last_sn)]
        pieces = []
        start, start_frame, _, start_sn = points[0]
        for (before, _, _, _), (time, frame, _, sn) in pairwise(points):
            if breaks and any(before < end and begin < time for begin, end in breaks):
                start, start_frame, start_sn = time, frame, sn
            elif time - start >= SECOND * 0.95 and sn > start_sn:
                pieces.append(Pace(Moment(start, start_frame), Moment(time, frame), sn - start_sn, time - start))
                start, start_frame, start_sn = time, frame, sn
        return pieces

    @property
    def asserted(self) -> Moment:
        """The writer's last sample or assertion of liveliness. The frame is that of the sample."""
        return Moment(self.meter.asserted, self.last.frame)

    def unasserted(self) -> list[Gap]:
        """Return the longest gaps, each with the length of its longest part without an assertion of liveliness."""
        gaps = [(self._gap(gap), gap.unasserted) for gap in self.meter.gaps]
        gaps.append((Gap(self.last, self.asserted, self.meter.unasserted), self.meter.unasserted))
        return [replace(gap, length=min(gap.length, length)) for gap, length in gaps]

    def curve(self) -> list[tuple[int, int]]:
        """Return points (time, samples sent until then). Between two points, the samples came evenly."""
        points = [(time, before + 1) for time, _, before, _ in self.meter.points()]
        starts = {gap.start.time for gap in self.pauses}
        for gap in self.meter.gaps:
            if gap.start in starts:
                points += [(gap.start, gap.samples), (gap.end - self.period, gap.samples), (gap.end, gap.samples + 1)]
        return sorted([*points, (self.last.time, max(self.samples, *(count for _, count in points)))])

    def recent_rate(self, now: int) -> float:
        """Return the samples a second of about the last two seconds before `now`."""
        silence = now - self.last.time
        if silence > max(2 * SECOND, 2 * self.meter.last_interval):
            return 0.0
        length = self.last.time - self.meter.recent + max(silence - self.meter.last_interval, 0)
        return max(self.samples - self.meter.recent_samples - 1, 0) * SECOND / max(length, LEAST_SPAN)
