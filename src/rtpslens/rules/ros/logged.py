"""Quotes what a node logged at the time of a problem."""

from ...model import Endpoint, Evidence, System
from ...model.ros.logs import Log
from ...model.thresholds import LOG_DELAY

MOST_QUOTED = 3


def errors_between(system: System, endpoint: Endpoint, start: int, end: int) -> list[Log]:
    """The last errors that an endpoint's node sent to `/rosout` in this time."""
    errors = [log for log in system.ros.errors if start <= log.first.time <= end + LOG_DELAY]
    return [log for log in errors if _is_of(system, log, endpoint)][-MOST_QUOTED:]


def complaints_of(system: System, endpoint: Endpoint) -> list[Log]:
    """The first warnings and errors that an endpoint's node sent to `/rosout`."""
    return [log for log in system.ros.logs if _is_of(system, log, endpoint)][:MOST_QUOTED]


def _is_of(system: System, log: Log, endpoint: Endpoint) -> bool:
    writer = system.ros.endpoint(log.writer)
    return writer is not None and writer.participant is endpoint.participant and writer.owner == endpoint.owner


def quoted(system: System, log: Log) -> str:
    return f"{system.ros.owner(log.writer)} logged at {system.seconds(log.first.time):.1f} s: {log.text}"


def log_evidence(logs: list[Log]) -> list[Evidence]:
    return [Evidence(log.first.frame, f"the {log.level_name} on /rosout") for log in logs]
