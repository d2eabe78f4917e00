"""Who has shown that they heard whom."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from ... import scan
from ...wire import entities
from ...wire.primitives import ip_text
from ..basics.addresses import is_loopback
from ..basics.participants import SECOND, Endpoint, Participant
from ..identity.hosts import Host
from .topology import Topology

#: How many of the latest participants with one prefix count as the same to their peers.
NAMESAKES = 16


class Contacts:
    def __init__(self, topology: Topology) -> None:
        self._topology, self.named = topology, topology.named
        self._unnamed: dict[scan.WriterDestination, list[Participant]] = {}

    @cached_property
    def listeners(self) -> dict[tuple[str | None, int], list[Participant]]:
        """For each unicast address and port: the participants that announced it, for themselves or for an endpoint."""
        listeners: dict[tuple[str | None, int], list[Participant]] = defaultdict(list)
        for participant in self._topology.participants:
            own = {at for endpoint in participant.endpoints.values() if endpoint.data for at in endpoint.data.unicast}
            for place in {(at.ip, at.socket_port) for at in own.union(participant.locators) if at.ip}:
                listeners[place].append(participant)
        return listeners

    @cached_property
    def _addressed_at(self) -> dict[tuple[str, int], dict[Participant, None]]:
        """For each unicast address and port: the participants that packets to it named.

        On loopback or behind NAT, nobody announces such an address.
        """
        addressed: dict[tuple[bytes, int], dict[Participant, None]] = defaultdict(dict)
        for named in self.named.values():
            for receiver, flows in named.items():
                for flow in flows:
                    if isinstance(flow, scan.WriterDestination) and not flow.multicast:
                        addressed[flow.address, flow.port][receiver] = None
        return {(ip_text(address), port): receivers for (address, port), receivers in addressed.items()}

    @cached_property
    def _unannounced_at(self) -> dict[bytes, list[Participant]]:
        """For each address: the participants that send from it and whose announcement the capture lacks.

        Their ports are not known.
        """
        found: dict[bytes, list[Participant]] = defaultdict(list)
        for participant in self._topology.participants:
            for address in () if participant.data else {source.address for source in participant.source_addresses}:
                found[address].append(participant)
        return found

    def receivers(self, destination: scan.WriterDestination) -> list[Participant]:
        """Return the participants that a writer's packets to one destination were for.

        They are named in the packets, or else they listened there at the time.
        """
        if destination.target is not None:
            return [participant] if (participant := self._topology.by_stats.get(destination.target)) else []
        if destination not in self._unnamed:
            self._unnamed[destination] = self._listening(destination)
        return self._unnamed[destination]

    def _listening(self, destination: scan.WriterDestination) -> list[Participant]:
        address, hosts = ip_text(destination.address), self._topology.host_of
        place = address, destination.port
        near = hosts.get(self._topology.by_stats[destination.writer_state.stats])
        listeners = self.listeners.get(place) or self._addressed_at.get(place)
        if not listeners and near and is_loopback(address) and entities.is_user(destination.writer_state.entity):
            # Fast DDS sends to loopback in place of an address of its own host.
            listeners = next(filter(None, (self.listeners.get((own, destination.port)) for own in near.addresses)), [])
        if not listeners:
            unannounced = self._unannounced_at.get(destination.address, [])
            return unannounced if len(unannounced) == 1 and not is_loopback(address) else []
        return [
            participant
            for participant in listeners
            if participant.seen.time <= destination.last + SECOND
            and (participant.state == "alive" or destination.first <= participant.last.time)
            if hosts.get(participant) is near or not is_loopback(address)
        ]

    @cached_property
    def reached(self) -> dict[Participant, set[Participant]]:
        """For each sender: every participant to which it sent unicast, whether or not the packets name that
        participant.
        """
        reached = defaultdict(set, {participant: set(to) for participant, to in self.named.items() if to})
        for writer_state, destinations in self._topology.destinations.items():
            for destination in destinations:
                if destination.target is None and not destination.multicast:
                    reached[self._topology.by_stats[writer_state.stats]].update(self.receivers(destination))
        return reached

    @cached_property
    def _offered_unnamed(self) -> set[tuple[Participant, Participant]]:
        """Who sent SEDP with no INFO_DST to a port that only one peer has, as OpenDDS does before 3.15."""
        return {
            (participant, receivers[0])
            for participant in self._topology.participants
            for entity in entities.SEDP_WRITERS
            for to in self._topology.destinations_of(participant, entity)
            if to.target is None and not to.multicast and len(receivers := self.receivers(to)) == 1
        }

    def has_heard(self, participant: Participant, other: Participant) -> bool:
        """Whether the participant named the other's prefix or offered it endpoints, as it can only a known peer."""
        by_prefix = self._topology.by_prefix
        return (participant, other) in self._offered_unnamed or any(
            b in self.named[a]
            for a in by_prefix[participant.prefix][-NAMESAKES:]
            for b in (other, *by_prefix[other.prefix][-NAMESAKES:])
        )

    @cached_property
    def _heard_by(self) -> dict[bytes, dict[bytes, None]]:
        """For each prefix, the prefixes of the participants that may have heard it."""
        heard_by: dict[bytes, dict[bytes, None]] = defaultdict(dict)
        named = ((participant, other) for participant, others in self.named.items() for other in others)
        for participant, other in (*named, *self._offered_unnamed):
            heard_by[other.prefix][participant.prefix] = None
        return heard_by

    def hearers(self, other: Participant) -> list[Participant]:
        """Return the participants that have heard this one, in the order in which they appeared."""
        by_prefix = self._topology.by_prefix
        candidates = (each for prefix in self._heard_by.get(other.prefix, ()) for each in by_prefix[prefix])
        return sorted((each for each in candidates if self.has_heard(each, other)), key=lambda each: each.seen)

    def has_answered(self, participant: Participant, other: Participant) -> bool:
        """Whether the participant answered a HEARTBEAT from the other. That proves that the other's packets arrive."""
        return any(
            isinstance(flow, scan.ReaderProxy) and flow.answered for flow in self.named[participant].get(other, ())
        )

    def quickest_answer(self, host: Host) -> int:
        """The shortest time from a sample to this host's acknowledgement, or 0.

        The delay of the host's link cannot be longer.
        """
        peers = (flows for participant in host.participants for flows in self.named[participant].values())
        timings = (flow.timing for flows in peers for flow in flows if isinstance(flow, scan.ReaderProxy))
        return min((each.acknowledged.quantile(0) for each in timings if each and each.acknowledged.count), default=0)

    def addressed_by(self, participant: Participant) -> Collection[Participant]:
        """Return the participants whose prefix this participant named in any packet."""
        return self.named[participant].keys()

    @cached_property
    def _discovery_proxies(self) -> dict[tuple[scan.ParticipantStats, scan.ParticipantStats, int], scan.ReaderProxy]:
        return {
            (proxy.reader, writer_state.stats, writer_state.entity): proxy
            for writer_state, proxies in self._topology.proxies.items()
            if writer_state.entity in entities.SEDP_WRITERS
            for proxy in proxies
        }

    def discovery_proxy(self, receiver: Participant, sender: Participant, kind: str) -> scan.ReaderProxy | None:
        """Return the receiver's acknowledgements to the SEDP writer that announces the sender's writers, or its
        readers.
        """
        return self._discovery_proxies.get((receiver.stats, sender.stats, announcer(kind)))

    def learnt(self, participant: Participant, endpoint: Endpoint) -> int | None:
        """When the participant first acknowledged the endpoint's announcement in the capture.

        It may have known the endpoint long before: `was_told` says whether it did not.
        """
        proxy = self.discovery_proxy(participant, endpoint.participant, endpoint.kind)
        if proxy is None or endpoint.is_replayed or not 0 < endpoint.first_sn < proxy.base:
            return None
        history: list[int] = list(proxy.history)  # type: ignore[call-overload]
        steps = zip(history[::2], history[1::2], strict=True)
        return next((time for base, time in steps if base > endpoint.first_sn), proxy.progress)

    def was_told(self, participant: Participant, endpoint: Endpoint) -> bool:
        """Whether the capture shows that the endpoint was news to the participant.

        Two that met long ago also acknowledge each other's endpoints, whenever a newcomer draws a HEARTBEAT.
        """
        if participant.is_new or endpoint.participant.is_new:
            return True
        proxy = self.discovery_proxy(participant, endpoint.participant, endpoint.kind)
        if proxy and proxy.history and proxy.history[0] <= endpoint.first_sn:  # type: ignore[index]
            return True
        return any(
            abs(to.first_data - (endpoint.announced or endpoint.seen).time) < SECOND // 2
            for to in self._topology.destinations_of(endpoint.participant, announcer(endpoint.kind))
            if to.data and (to.multicast or participant in self.receivers(to))
        )


def announcer(kind: str) -> int:
    """The entity id of the discovery writer that announces writers, or readers."""
    return entities.PUBLICATIONS_WRITER if kind == "writer" else entities.SUBSCRIPTIONS_WRITER
