"""A reader that leaves a writer's HEARTBEATs unmet. `reader-stalled` and `discovery-stalled` share it."""

from typing import NamedTuple

from .. import scan
from ..model import Participant, System


class Stall(NamedTuple):
    length: int
    frames: list[int]
    to_the_end: bool


def stall_of(system: System, proxy: scan.ReaderProxy, least: int) -> Stall | None:
    """If it lasted at least this long, while HEARTBEATs went to that reader."""
    writer_state = proxy.writer_state
    if proxy.base > writer_state.offered and not proxy.stall:
        return None
    reader = system.by_stats[proxy.reader]
    end = reader.disposed.time if reader.disposed else system.window.until(reader)
    unmet = [demand for demand in scan.unmet_demands(proxy) if demand[0] <= end]
    length = system.window.between(unmet[0][0], unmet[-1][0]) if unmet else 0
    if length >= least and (last := _last_heartbeat(system, writer_state, reader, unmet[0][0] + least)):
        return Stall(length, [proxy.last_frame, unmet[0][1], last], True)
    if proxy.stall and _last_heartbeat(system, writer_state, reader, 0):
        span, start, *frames, _, _ = proxy.stall
        if (length := system.window.between(start, start + span)) >= least:
            return Stall(length, frames, False)
    return None


def _last_heartbeat(system: System, writer_state: scan.WriterState, reader: Participant, since: int) -> int | None:
    destinations = (
        destination
        for destination in system.destinations[writer_state]
        if destination.heartbeats and destination.heartbeat_time >= since
    )
    return next(
        (r.heartbeat_frame for r in destinations if r.multicast or reader in system.contacts.receivers(r)), None
    )
