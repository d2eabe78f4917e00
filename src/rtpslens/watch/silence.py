"""Notices when no RTPS message comes at all. The engine judges a silence by the traffic that goes on around it."""

from collections.abc import Callable

from msgspec.structs import replace

from ..common.units import duration
from ..model import Participant, Tracker
from ..model.thresholds import MISSED_ANNOUNCEMENTS
from .conditions import Condition

RULE = "network-silent"
FIX = "See whether the interface has its link, and whether the programs still run."


def _is_due_to_speak(participant: Participant, silent_since: int) -> bool:
    """Only a participant that has been heard for some time has shown how often it announces itself."""
    last, period = participant.last.time, participant.period
    is_known = participant.heard_directly and last - participant.seen.time > 2 * period
    return is_known and not participant.disposed and silent_since - last <= period


class NetworkSilence:
    """`seconds` turns a time on the capture's clock into seconds from the first frame."""

    def __init__(self, seconds: Callable[[int], float]) -> None:
        self._seconds = seconds
        self.condition: Condition | None = None
        """The latest silence."""

    @property
    def lasts(self) -> bool:
        return self.condition is not None and self.condition.end is None

    def update(self, tracker: Tracker, now: int) -> bool:
        """Return whether a silence has begun or ended."""
        last = tracker.flow_tracker.last_message
        since = self._seconds(last)
        if self.condition and self.lasts:
            if since > self.condition.start:
                self.condition = replace(self.condition, end=since)
            return not self.lasts
        periods = (each.period for each in tracker.participants if _is_due_to_speak(each, last))
        if (period := min(periods, default=None)) is None or now - last <= MISSED_ANNOUNCEMENTS * period:
            return False
        message = f"No RTPS message has come since {since:.1f} s, for {duration(now - last)}, and no goodbye."
        self.condition = Condition(
            rule=RULE,
            severity="warning",
            message=message,
            fix=FIX,
            start=since,
            subjects=frozenset([RULE]),
        )
        return True
