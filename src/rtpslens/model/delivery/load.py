"""Runs of seconds in which some kind of traffic was heavy."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from ..basics.participants import SECOND, Endpoint, Moment
from ..thresholds import LEAST_SAMPLES, STALL_TIMEOUT, STORM_SHARE
from .deliveries import Delivery


class Series(Protocol):
    def seconds(self) -> list[tuple[int, int, int, int, int]]:
        """Each second's start, first frame, last frame, amount and total."""


class BusyPeriod(NamedTuple):
    seconds: int
    amount: int
    start: Moment
    end: Moment


def longest_busy_period(series: Series | None, is_busy: Callable[[int, int], bool]) -> BusyPeriod | None:
    """The longest run of seconds for whose amount and total `is_busy` holds."""
    periods: list[BusyPeriod] = []
    if series is None:
        return None
    for start, first_frame, last_frame, amount, total in series.seconds():
        if is_busy(amount, total):
            period = BusyPeriod(1, amount, Moment(start, first_frame), Moment(start + SECOND, last_frame))
            if periods and start - periods[-1].end.time < SECOND:
                earlier = periods.pop()
                period = BusyPeriod(earlier.seconds + 1, earlier.amount + amount, earlier.start, period.end)
            periods.append(period)
    return max(periods, default=None)


class ResendStorm(NamedTuple):
    period: BusyPeriod
    """The time of the storm. Its `amount` is the number of bytes that were resent."""
    readers: list[Endpoint]
    """The readers that kept asking for the same samples."""
    is_lost_beyond: bool
    """Whether the requested samples had already passed the capture point once.

    If so, they were lost between there and the reader.
    """


def _passed_in_order(delivery: Delivery) -> bool:
    """If the samples go to a group, only their repairs go to the reader's own address, and those skip numbers."""
    usual = max(delivery.destinations, key=lambda to: to.sent.count if to.sent is not None else 0, default=None)
    return not (usual and usual.jumps)


def resend_storm(writer: Endpoint, deliveries: Iterable[Delivery]) -> ResendStorm | None:
    """Return the longest time in which much of a writer's traffic was resends that readers kept asking for."""
    state = writer.writer_state
    asking = [d for d in deliveries if d.proxy and d.proxy.repeats >= LEAST_SAMPLES]
    if state is None or not asking:
        return None
    period = longest_busy_period(state.resent, lambda resent, total: resent > STORM_SHARE * total)
    if period is None or period.seconds * SECOND < STALL_TIMEOUT:  # a burst of loss is repaired sooner
        return None
    lacks_nothing = not state.unfinished_frames and all(map(_passed_in_order, asking))
    return ResendStorm(period, [delivery.reader for delivery in asking], lacks_nothing)
