"""Participants that have heard each other, of which one does not take in the other's endpoints."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ... import scan
from ...wire import entities
from ..basics.participants import Participant
from ..delivery.stalls import Stall
from ..observations import Observations
from ..thresholds import DISCOVERY_TIMEOUT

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
    for proxy in proxies:
        if stall := system.stalls.of_proxy(proxy, DISCOVERY_TIMEOUT):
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


def _fate(system: Observations, state: scan.WriterState, stall: Stall) -> Fate:
    if any(to.multicast and to.heartbeat_time >= stall.start for to in system.destinations[state]):
        return "multicast"
    if state.incomplete_datagrams:
        return "incomplete"
    return "sent" if state.seen.has(stall.acknowledged + 1) else "unseen"
