"""The part of a capture that `--from` and `--to` select."""

import math

from msgspec import Struct as Record

from ..errors import InputError


class TimeSpan(Record, frozen=True):
    """Seconds since the capture's first frame. Both ends belong to the span."""

    start: float = 0.0
    end: float = math.inf

    @property
    def text(self) -> str:
        return f"from {self.start:g} s " + (f"to {self.end:g} s" if math.isfinite(self.end) else "on")


def time_span(start: float | None, end: float | None) -> TimeSpan | None:
    """Return the span between two times. Either may be None, for an open end. If both are, return None."""
    if start is None and end is None:
        return None
    span = TimeSpan(start or 0.0, math.inf if end is None else end)
    if not 0 <= span.start < span.end:
        raise InputError("--from and --to are seconds since the first frame, and --from must come before --to")
    return span
