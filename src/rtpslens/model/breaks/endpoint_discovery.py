"""Participants that have heard each other, of which one does not take in the other's endpoints."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ... import scan
from ...wire import entities
from ..basics.participants import Evidence, Participant
from ..delivery.stalls import Stall
from ..observations import Observations
from ..thresholds import DISCOVERY_TIMEOUT, LEAST_REPEATS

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
        if stall := system.stalls.of_proxy(proxy, DISCOVERY_TIMEOUT) or _calls_in_vain(system, announcer, proxy):
            yield system.by_stats[proxy.reader], stall
    # A peer that has heard the announcer, and has never said a word to this discovery writer.
    answering = {proxy.reader for proxy in proxies}
    for to in system.destinations[state] if state.demands and not announcer.uses_server else ():
        reader = system.by_stats.get(to.target) if to.target not in answering else None
        if reader and announcer in system.named[reader] and system.coverage.path(reader, announcer):
            stall = system.stalls.unanswered([to], reader, 0, reader.last.time, DISCOVERY_TIMEOUT)
            if stall and system.remote(announcer, reader):
                answering.add(to.target)
                yield reader, stall


def _calls_in_vain(system: Observations, announcer: Participant, proxy: scan.ReaderProxy) -> Stall | None:
    """Seen from the reader's side: it keeps calling for a HEARTBEAT, and none comes."""
    reader = system.by_stats[proxy.reader]
    if proxy.answered or proxy.count < LEAST_REPEATS or not system.remote(announcer, reader):
        return None
    length = system.window.between(proxy.first, min(proxy.last, announcer.last.time))
    sent = system.destinations[proxy.writer_state]
    if length < DISCOVERY_TIMEOUT or any(to.multicast or reader in system.contacts.receivers(to) for to in sent):
        return None
    frames = [
        Evidence(proxy.first_frame, "its first call for a HEARTBEAT"),
        Evidence(proxy.last_frame, "its last call"),
    ]
    doubt = system.coverage.doubt_of_answers(announcer, proxy.first, proxy.last, proxy.count)
    if not system.coverage.path(announcer, reader):
        doubt = doubt or "the capture shows only one direction"
    return Stall("never answered", proxy.first, length, True, frames, doubt)


def _fate(system: Observations, state: scan.WriterState, stall: Stall) -> Fate:
    if any(to.multicast and to.heartbeat_time >= stall.start for to in system.destinations[state]):
        return "multicast"
    if state.incomplete_datagrams:
        return "incomplete"
    return "sent" if state.seen.has(stall.acknowledged + 1) else "unseen"
