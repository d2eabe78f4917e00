"""Leases that ran out at a peer, as that peer's own ACKNACKs show."""

from msgspec import Struct as Record

from ... import scan
from ...wire import entities
from ..basics.participants import SECOND, Moment, Participant
from ..coverage.jumps import jumps_of
from ..observations import Observations
from ..thresholds import STALL_TIMEOUT


class Rediscovery(Record, frozen=True):
    """`peer` had acknowledged the endpoints of `dropped`, and later asked for them all again."""

    dropped: Participant
    peer: Participant
    before_frame: int
    again: Moment
    since: int
    """When the peer last heard the dropped participant: one lease earlier, or at the start of an outage that covers
    that time.
    """


def rediscoveries(system: Observations) -> list[Rediscovery]:
    found = {}
    for proxy in system.flow_tracker.registry.proxies:
        if proxy.writer_state.entity not in entities.SEDP_WRITERS:
            continue
        dropped, peer = system.by_stats.get(proxy.writer_state.stats), system.by_stats.get(proxy.reader)
        if dropped and peer and (before := proxy.before_reset_frame or _earlier_traffic(system, proxy, dropped, peer)):
            again = Moment(proxy.reset, proxy.reset_frame) if proxy.reset else Moment(proxy.first, proxy.first_frame)
            if all(_runs_on(system, each, again.time) for each in (dropped, peer)):
                found[dropped, peer] = Rediscovery(dropped, peer, before, again, _since(system, dropped, peer, again))
    return list(found.values())


def _since(system: Observations, dropped: Participant, peer: Participant, again: Moment) -> int:
    latest = again.time - (dropped.lease or 0)
    flows = [*system.named[dropped].get(peer, ()), *system.named[peer].get(dropped, ())]
    starts = [latest]
    for flow in flows:
        if isinstance(flow, scan.WriterDestination):
            starts += [jump.before.time for jump in jumps_of([flow]) if jump.after.time > latest]
        elif stall := system.stalls.of_proxy(flow, STALL_TIMEOUT):
            starts += [stall.start] if stall.start + stall.length > latest else []
    return min(starts)


def _earlier_traffic(system: Observations, proxy: scan.ReaderProxy, dropped: Participant, peer: Participant) -> int:
    """For a capture that began late: return a frame that shows that the peer knew an endpoint, one lease before it
    asked for all endpoints again.
    """
    long_before = proxy.first - (dropped.lease or proxy.first)
    if peer.seen.time > long_before or not proxy.history:
        return 0
    _, first_acknowledged, *_ = list(proxy.history)  # type: ignore[call-overload]
    if first_acknowledged == proxy.first:
        return 0
    is_of_writers = proxy.writer_state.entity == entities.PUBLICATIONS_WRITER
    flows = (flow for flow in system.named[peer][dropped] if isinstance(flow, scan.ReaderProxy) == is_of_writers)
    known = (flow for flow in flows if entities.is_user(flow.writer_state.entity) and flow.first < long_before)
    return next((flow.first_frame for flow in known), 0)


def _runs_on(system: Observations, participant: Participant, time: int) -> bool:
    """Whether the reader's new start cannot be explained by a restart, a shutdown or a Discovery Server."""
    leaves = participant.disposed is not None and participant.disposed.time < time + SECOND
    return len(system.by_prefix[participant.prefix]) == 1 and not participant.uses_server and not leaves
