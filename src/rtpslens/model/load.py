"""Runs of seconds in which some kind of traffic was heavy."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from .participants import SECOND, Moment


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
