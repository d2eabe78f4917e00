"""Participants that have heard each other, of which one does not take in the other's endpoints."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ... import scan
from ...wire import entities
from ..basics.participants import Participant
from ..delivery.stalls import Stall
from ..observations import Observations
from ..thresholds import DISCOVERY_TIMEOUT, STALL_TIMEOUT

Fate = Literal["multicast", "incomplete", "unseen", "sent"]


class StalledDiscovery(NamedTuple):
    announcer: Participant
    reader: Participant
    kind: str
    """Whether the announcements are of writers or of readers."""
    stall: Stall
    fate: Fate
    """What the capture shows of the announcements that the reader lacks."""


def stalled_discoveries(system: Observations) -> Iterator[StalledDiscovery]:
    for announcer in system.participants:
        for entity, kind in entities.SEDP_WRITERS.items():
            state = system.writer_states[announcer].get(entity)
            if state is None or announcer.is_secured or announcer.restart:
                continue
            for reader, stall in _stalls(system, announcer, state):
                if not (reader.is_secured or reader.restart) and system.contacts.has_heard(announcer, reader):
                    yield StalledDiscovery(announcer, reader, kind, stall, _fate(system, state, stall))


def _stalls(
    system: Observations, announcer: Participant, state: scan.WriterState
) -> Iterator[tuple[Participant, Stall]]:
    proxies = system.proxies[state]
    strays = _unannounced_writers(system, announcer) if state.entity == entities.PUBLICATIONS_WRITER else []
    for proxy in proxies:
        # A peer that only calls for a HEARTBEAT is not busy: it has heard none of those that were sent.
        timeout = DISCOVERY_TIMEOUT if proxy.answered else STALL_TIMEOUT
        if stall := system.stalls.of_proxy(proxy, timeout) or (strays and _never_told(system, proxy, strays)):
            yield system.by_stats[proxy.reader], stall
    # A peer that has heard the announcer, and has never said a word to this discovery writer.
    answering = {proxy.reader for proxy in proxies}
    for to in system.destinations[state] if state.demands and not announcer.uses_server else ():
        receivers = system.contacts.receivers(to)
        reader = receivers[0] if len(receivers) == 1 and receivers[0].stats not in answering else None
        if reader and system.contacts.has_heard(reader, announcer) and system.coverage.path(reader, announcer):
            stall = system.stalls.unanswered([to], reader, 0, reader.last.time, DISCOVERY_TIMEOUT)
            if stall and system.remote(announcer, reader):
                answering.add(reader.stats)
                yield reader, stall


def _unannounced_writers(system: Observations, participant: Participant) -> list[scan.WriterState]:
    """Return the writers that no reader has ever answered, and whose announcement the capture lacks."""
    states = (writer.writer_state for writer in participant.endpoints.values() if not writer.data)
    return [state for state in states if state and state.demands and not system.proxies[state]]


def _never_told(system: Observations, proxy: scan.ReaderProxy, writers: list[scan.WriterState]) -> Stall | None:
    """Find a writer that calls a peer in vain, when the capture holds every announcement that the peer has taken in.

    That writer's announcement has then reached neither the capture nor the peer, and nor has a HEARTBEAT for it.
    """
    peer, known = system.by_stats[proxy.reader], proxy.writer_state.complete
    if not proxy.answered or known.count < max(proxy.base - 1, proxy.writer_state.offered):
        return None
    for writer in writers:
        sent = [to for to in system.destinations[writer] if peer in system.contacts.receivers(to)]
        if stall := system.stalls.unanswered(sent, peer, proxy.last, peer.last.time, DISCOVERY_TIMEOUT):
            return replace(stall, acknowledged=proxy.base - 1)
    return None


def _fate(system: Observations, state: scan.WriterState, stall: Stall) -> Fate:
    if any(to.multicast and to.heartbeat_time >= stall.start for to in system.destinations[state]):
        return "multicast"
    if state.incomplete_datagrams:
        return "incomplete"
    return "sent" if state.seen.has(stall.acknowledged + 1) else "unseen"
