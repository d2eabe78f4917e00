"""Participants that have heard each other, of which one does not take in the other's endpoints."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ... import scan
from ...wire import entities
from ..basics.participants import Participant
from ..delivery.stalls import DISCOVERY_TIMEOUT, Stall
from ..system import System

Fate = Literal["multicast", "incomplete", "unseen", "sent"]


class StalledDiscovery(NamedTuple):
    announcer: Participant
    reader: Participant
    stall: Stall
    fate: Fate
    """What the capture shows of the announcements that the reader lacks."""


def stalled_discoveries(system: System) -> Iterator[StalledDiscovery]:
    for writer_state, proxies in system.proxies.items():
        if writer_state.entity not in entities.SEDP_WRITERS:
            continue
        for proxy in proxies:
            if stall := system.stalls.of_proxy(proxy, DISCOVERY_TIMEOUT):
                announcer, reader = system.by_stats[writer_state.stats], system.by_stats[proxy.reader]
                is_plain = not any(each.is_secured or each.restart for each in (announcer, reader))
                if is_plain and system.contacts.has_heard(announcer, reader):
                    yield StalledDiscovery(announcer, reader, stall, _fate(system, proxy, stall))


def _fate(system: System, proxy: scan.ReaderProxy, stall: Stall) -> Fate:
    writer_state = proxy.writer_state
    if any(to.multicast and to.heartbeat_time >= stall.start for to in system.destinations[writer_state]):
        return "multicast"
    if writer_state.incomplete_datagrams:
        return "incomplete"
    return "sent" if writer_state.seen.has(max(proxy.base, 1)) else "unseen"
