"""Everything that is known at one moment: what the rules judge and the report shows."""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise

from .. import scan
from ..wire import PortMapping, entities
from ..wire.primitives import ip_text
from .contacts import Contacts
from .coverage import CaptureCoverage
from .deliveries import Delivery, deliveries
from .hosts import group_hosts
from .pairings import Pairing, pairings
from .participants import OVERLAP, Endpoint, Moment, Participant, State
from .processes import group_processes
from .timing import Timing
from .tracker import Tracker
from .window import CaptureWindow


class System:
    def __init__(self, tracker: Tracker, window: CaptureWindow, mapping: PortMapping) -> None:
        self.window, self.mapping, self.flow_tracker = window, mapping, tracker.flow_tracker
        self.forgotten = tracker.forgotten
        self.participants = sorted(tracker.participants, key=lambda participant: participant.seen)
        self.by_prefix, self.by_stats = tracker.by_prefix, tracker.by_stats
        self.destinations: dict[scan.WriterState, list[scan.WriterDestination]] = defaultdict(list)
        self.proxies: dict[scan.WriterState, list[scan.ReaderProxy]] = defaultdict(list)
        self.writer_states: dict[Participant, dict[int, scan.WriterState]] = defaultdict(dict)
        self._index_flows()
        self.contacts, self.coverage = Contacts(self), CaptureCoverage(self)
        for participant in self.participants:
            participant.clock = window.clocks.get(participant.stats.last_lane, 0)
            participant.domain, participant.by_topic = self._domain(participant), {}
            for endpoint in participant.endpoints.values():
                participant.by_topic.setdefault((endpoint.kind, endpoint.topic), []).append(endpoint)
        for participant in self.participants:
            if participant.domain is None and not participant.data:
                participant.domain = self._peers_domain(participant)
            participant.port_index, participant.state = self._port_index(participant), self._state(participant)
        self.hosts = group_hosts(self.participants)
        self.processes = group_processes(self.hosts)
        self.host_of = {participant: host for host in self.hosts for participant in host.participants}
        self.process_of = {participant: process for process in self.processes for participant in process.participants}
        self.endpoints = [endpoint for participant in self.participants for endpoint in participant.endpoints.values()]

    def _index_flows(self) -> None:
        """Also gives a row to each endpoint that only its traffic shows."""
        registry = self.flow_tracker.registry
        for destination in registry.destinations:
            self.destinations[destination.writer_state].append(destination)
        for proxy in registry.proxies:
            self.proxies[proxy.writer_state].append(proxy)
            if entities.is_user(proxy.entity):
                self._endpoint(self.by_stats[proxy.reader], proxy.entity, "reader", proxy)
        for writer_state in registry.writer_states:
            if participant := self.by_stats.get(writer_state.stats):
                self.writer_states[participant][writer_state.entity] = writer_state
                flows = self.destinations.get(writer_state) or self.proxies.get(writer_state)
                if flows and (entities.is_user(writer_state.entity) or writer_state.entity in participant.endpoints):
                    self._endpoint(participant, writer_state.entity, "writer", flows[0]).writer_state = writer_state

    def _endpoint(
        self, participant: Participant, entity: int, kind: str, flow: scan.WriterDestination | scan.ReaderProxy
    ) -> Endpoint:
        if entity not in participant.endpoints:
            participant.endpoints[entity] = endpoint = Endpoint(
                participant, entity, kind, Moment(flow.first, flow.first_frame)
            )
            # Peers never ask a restarted prefix for the endpoints that they think they know.
            earlier = self.by_prefix[participant.prefix][0].endpoints.get(entity)
            if earlier and participant.restart and participant.restart.cause != "disposed":
                endpoint.data, endpoint.announced = earlier.data, earlier.announced
        return participant.endpoints[entity]

    def destinations_of(self, participant: Participant, entity: int) -> list[scan.WriterDestination]:
        writer_state = self.writer_states[participant].get(entity)
        return self.destinations[writer_state] if writer_state else []

    def _domain(self, participant: Participant) -> int | None:
        """Fast DDS 2 announces no domain, so there it comes from the ports: the surest kind that the capture shows."""
        if participant.data and participant.data.domain is not None:
            return participant.data.domain
        mapping = self.mapping
        multicast = [
            destination.port
            for destination in self.destinations_of(participant, entities.SPDP_WRITER)
            if destination.multicast
        ]
        multicast += [locator.port for locator in participant.data.discovery_multicast] if participant.data else []
        domains = {mapping.multicast_domain(port) for port in multicast}
        if not multicast and participant.data:  # a server's discovery port is any that it was given
            users = {mapping.unicast_domain(at.port, user=True) for at in participant.data.user_unicast if at.is_udp}
            discovery = {mapping.unicast_domain(at.port) for at in participant.data.discovery_unicast if at.is_udp}
            domains = users if participant.is_server else users & discovery
        return domains.pop() if len(domains) == 1 else None

    def _peers_domain(self, participant: Participant) -> int | None:
        """One that was never announced is in the domain of those that it talks to."""
        domains = {peer.domain for peer in self.contacts.named[participant] if peer.data and not peer.uses_server}
        return domains.pop() if len(domains) == 1 else None

    def _port_index(self, participant: Participant) -> int | None:
        if participant.data is None or participant.domain is None:
            return None
        indices = {
            self.mapping.index(at.port, participant.domain) for at in participant.data.discovery_unicast if at.is_udp
        }
        users = {at.port for at in participant.data.user_unicast if at.is_udp}
        kernel_picked = (
            users & {at.port for at in participant.data.discovery_unicast} and self.mapping.d1 != self.mapping.d3
        )
        return indices.pop() if len(indices) == 1 and not kernel_picked else None

    def successor(self, participant: Participant) -> Participant | None:
        """The next life of the same prefix, unless the two ran side by side."""
        following = self._next_with_prefix.get(participant)
        return following if following and not self.side_by_side(participant, following) else None

    @cached_property
    def _next_with_prefix(self) -> dict[Participant, Participant]:
        return {a: b for participants in self.by_prefix.values() for a, b in pairwise(participants)}

    @staticmethod
    def side_by_side(earlier: Participant, later: Participant) -> bool:
        """Whether the earlier went on once the later began. At one address, only announcements tell them apart."""
        elsewhere = {source.address for source in earlier.source_addresses}.isdisjoint(
            source.address for source in later.source_addresses
        )
        last = earlier.last.time if elsewhere else earlier.stats.announced
        return earlier.clock == later.clock and last > later.seen.time + (OVERLAP // 10 if elsewhere else OVERLAP)

    def _state(self, participant: Participant) -> State | None:
        if participant.disposed:
            return "disposed"
        if self.successor(participant):
            return "expired"
        silence = self.window.silence(participant)
        if silence <= (participant.lease or participant.period):
            return "alive"
        if participant.lease is None:
            return "alive" if participant.data and participant.data.lease else None
        return "expired" if self.would_be_heard(participant, participant.last.time + participant.lease) else None

    def would_be_heard(self, participant: Participant, until: int) -> bool:
        """Whether its announcements would have shown here until then: they went to all, or to one who stayed."""
        if not participant.heard_directly or participant.lease is None:
            return False
        recent = [
            r
            for r in self.destinations_of(participant, entities.SPDP_WRITER)
            if r.last >= participant.last.time - participant.lease
        ]
        return any(r.multicast or self._last_heard_at.get(ip_text(r.address), 0) >= until for r in recent)

    @cached_property
    def _last_heard_at(self) -> dict[str, int]:
        heard: dict[str, int] = {}
        for source in self.flow_tracker.registry.source_addresses:
            address = ip_text(source.address)
            heard[address] = max(heard.get(address, 0), source.last)
        return heard

    @cached_property
    def topics(self) -> dict[str, tuple[list[Endpoint], list[Endpoint]]]:
        """Each topic's writers and readers."""
        topics: dict[str, tuple[list[Endpoint], list[Endpoint]]] = {}
        for endpoint in self.endpoints:
            if endpoint.topic is not None:
                topics.setdefault(endpoint.topic, ([], []))[endpoint.kind == "reader"].append(endpoint)
        return topics

    @cached_property
    def pairings(self) -> dict[str, list[Pairing]]:
        return {topic: pairings(writers, readers) for topic, (writers, readers) in self.topics.items()}

    @cached_property
    def deliveries(self) -> dict[Endpoint, dict[Endpoint, Delivery]]:
        return deliveries(self)

    @cached_property
    def timing(self) -> Timing:
        return Timing(self.endpoints, self.deliveries, self.window)

    def remote(self, a: Participant, b: Participant) -> bool:
        """Whether they are known to be on different hosts."""
        return a in self.host_of and b in self.host_of and self.host_of[a] is not self.host_of[b]

    def seconds(self, time: int) -> float:
        """Since the capture began."""
        return round((time - self.window.began) / 1e9, 6)

    def place_of(self, participant: Participant) -> str:
        host = self.host_of.get(participant)
        return host.label if host else "an unknown host"
