"""A reader that leaves a writer's HEARTBEATs unmet. `reader-stalled` and `discovery-stalled` share it."""

from typing import NamedTuple

from .. import scan
from ..model import Life, System


class Stall(NamedTuple):
    length: int
    frames: list[int]
    to_the_end: bool


def stall_of(system: System, link: scan.Link, least: int) -> Stall | None:
    """If it lasted at least this long, while HEARTBEATs went to that reader."""
    stream = link.stream
    if link.base > stream.offered and not link.stall:
        return None
    reader = system.by_presence[link.reader]
    end = reader.disposed.time if reader.disposed else system.watch.until(reader)
    unmet = [demand for demand in scan.unmet_demands(link) if demand[0] <= end]
    length = system.watch.between(unmet[0][0], unmet[-1][0]) if unmet else 0
    if length >= least and (last := _last_heartbeat(system, stream, reader, unmet[0][0] + least)):
        return Stall(length, [link.last_frame, unmet[0][1], last], True)
    if link.stall and _last_heartbeat(system, stream, reader, 0):
        span, start, *frames = link.stall
        if (length := system.watch.between(start, start + span)) >= least:
            return Stall(length, frames, False)
    return None


def _last_heartbeat(system: System, stream: scan.Stream, reader: Life, since: int) -> int | None:
    routes = (route for route in system.routes[stream] if route.heartbeats and route.heartbeat_time >= since)
    return next((r.heartbeat_frame for r in routes if r.multicast or reader in system.contacts.receivers(r)), None)
