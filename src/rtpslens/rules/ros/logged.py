"""Quotes what a node logged at the time of a problem."""

from ...model import Participant, System
from ...model.participants import SECOND
from ...model.ros.logs import Log
from ..base import Evidence

#: A node may log the reason for a failure this long after it has reported the failure.
LOG_DELAY = SECOND // 2
MOST_QUOTED = 3


def errors_between(system: System, participant: Participant, start: int, end: int) -> list[Log]:
    """The last errors that a participant's nodes sent to `/rosout` in this time."""
    errors = [log for log in system.ros.errors if log.writer.stats is participant.stats]
    return [log for log in errors if start <= log.first.time <= end + LOG_DELAY][-MOST_QUOTED:]


def quoted(system: System, log: Log) -> str:
    return f"{system.ros.owner(log.writer)} logged at {system.seconds(log.first.time):.1f} s: {log.text}"


def log_evidence(logs: list[Log]) -> list[Evidence]:
    return [Evidence(log.first.frame, "the error on /rosout") for log in logs]
