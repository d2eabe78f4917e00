"""Who has shown that they heard whom."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from .. import scan
from ..wire import entities
from ..wire.primitives import ip_text
from .addresses import is_loopback
from .participants import SECOND, Endpoint, Participant

if TYPE_CHECKING:
    from .system import System

Flow = scan.WriterDestination | scan.ReaderProxy


class Contacts:
    def __init__(self, system: "System") -> None:
        self._system = system
        #: For each sender, and each one whom it addressed by name: what it sent them.
        self.named: dict[Participant, dict[Participant, list[Flow]]] = defaultdict(lambda: defaultdict(list))
        participant_of, registry = system.by_stats.get, system.flow_tracker.registry
        for proxy in registry.proxies:
            if (reader := participant_of(proxy.reader)) and (writer := participant_of(proxy.writer_state.stats)):
                self.named[reader][writer].append(proxy)
        for destination in registry.destinations:
            if (
                destination.target is not None
                and (writer := participant_of(destination.writer_state.stats))
                and (to := participant_of(destination.target))
            ):
                self.named[writer][to].append(destination)

    @cached_property
    def listeners(self) -> dict[tuple[str | None, int], list[Participant]]:
        """Who announced each unicast address and port."""
        listeners: dict[tuple[str | None, int], list[Participant]] = defaultdict(list)
        for participant in self._system.participants:
            for place in {(locator.ip, locator.socket_port) for locator in participant.locators if locator.ip}:
                listeners[place].append(participant)
        return listeners

    def receivers(self, destination: scan.WriterDestination) -> list[Participant]:
        """Whom a unicast route was for: by name, or else by who listened there at the time."""
        if destination.target is not None:
            return [participant] if (participant := self._system.by_stats.get(destination.target)) else []
        address, hosts = ip_text(destination.address), self._system.host_of
        near = hosts.get(self._system.by_stats[destination.writer_state.stats])
        return [
            participant
            for participant in self.listeners.get((address, destination.port), ())
            if participant.seen.time <= destination.last + SECOND
            and (participant.state == "alive" or destination.first <= participant.last.time)
            if hosts.get(participant) is near or not is_loopback(address)
        ]

    @cached_property
    def reached(self) -> dict[Participant, set[Participant]]:
        """For each sender: all to whom it sent unicast, by name or not."""
        reached: dict[Participant, set[Participant]] = defaultdict(
            set, {participant: set(to) for participant, to in self.named.items()}
        )
        for destination in self._system.flow_tracker.registry.destinations:
            if destination.target is None and not destination.multicast:
                reached[self._system.by_stats[destination.writer_state.stats]].update(self.receivers(destination))
        return reached

    def has_heard(self, participant: Participant, other: Participant) -> bool:
        """Only one who has heard of a prefix can name it. Another life of that prefix counts as the same."""
        by_prefix = self._system.by_prefix
        return any(
            b in self.named[a]
            for a in by_prefix[participant.prefix][-16:]
            for b in (other, *by_prefix[other.prefix][-16:])
        )

    def has_answered(self, participant: Participant, other: Participant) -> bool:
        """Whether it answered a HEARTBEAT of the other's, which proves that the other's packets reach it."""
        return any(
            isinstance(flow, scan.ReaderProxy) and flow.answered for flow in self.named[participant].get(other, ())
        )

    def learnt(self, participant: Participant, endpoint: Endpoint) -> int | None:
        """When it acknowledged the endpoint's announcement, if the capture shows that."""
        writer = entities.PUBLICATIONS_WRITER if endpoint.kind == "writer" else entities.SUBSCRIPTIONS_WRITER
        for flow in self.named[participant].get(endpoint.participant, ()) if endpoint.first_sn else ():
            if (
                isinstance(flow, scan.ReaderProxy)
                and flow.writer_state.entity == writer
                and flow.base > endpoint.first_sn
            ):
                history: list[int] = list(flow.history)  # type: ignore[call-overload]
                steps = zip(history[::2], history[1::2], strict=True)
                return next((time for base, time in steps if base > endpoint.first_sn), flow.progress)
        return None
