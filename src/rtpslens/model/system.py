"""Everything that is known at one moment: what the rules judge and the report shows."""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise

from .. import scan
from ..wire import PortMapping, entities
from ..wire.primitives import ip_text
from .contacts import Contacts
from .coverage import Sight
from .deliveries import Delivery, deliveries
from .hosts import group_hosts
from .pairings import Pairing, pairings
from .participants import OVERLAP, Endpoint, Life, Moment, State
from .processes import group_processes
from .tracker import Tracker
from .window import Watch


class System:
    def __init__(self, tracker: Tracker, watch: Watch, mapping: PortMapping) -> None:
        self.watch, self.mapping, self.ledger = watch, mapping, tracker.ledger
        self.forgotten = tracker.forgotten
        self.lives = sorted(tracker.lives, key=lambda life: life.seen)
        self.by_prefix, self.by_presence = tracker.by_prefix, tracker.by_presence
        self.routes: dict[scan.Stream, list[scan.Route]] = defaultdict(list)
        self.links: dict[scan.Stream, list[scan.Link]] = defaultdict(list)
        self.streams: dict[Life, dict[int, scan.Stream]] = defaultdict(dict)
        self._index_flows()
        self.contacts, self.sight = Contacts(self), Sight(self)
        for life in self.lives:
            life.clock = watch.clocks.get(life.presence.last_lane, 0)
            life.domain, life.by_topic = self._domain(life), {}
            for endpoint in life.endpoints.values():
                life.by_topic.setdefault((endpoint.kind, endpoint.topic), []).append(endpoint)
        for life in self.lives:
            if life.domain is None and not life.data:
                life.domain = self._peers_domain(life)
            life.port_index, life.state = self._port_index(life), self._state(life)
        self.hosts = group_hosts(self.lives)
        self.processes = group_processes(self.hosts)
        self.host_of = {life: host for host in self.hosts for life in host.lives}
        self.process_of = {life: process for process in self.processes for life in process.lives}
        self.endpoints = [endpoint for life in self.lives for endpoint in life.endpoints.values()]

    def _index_flows(self) -> None:
        """Also gives a row to each endpoint that only its traffic shows."""
        registry = self.ledger.registry
        for route in registry.routes:
            self.routes[route.stream].append(route)
        for link in registry.links:
            self.links[link.stream].append(link)
            if entities.is_user(link.entity):
                self._endpoint(self.by_presence[link.reader], link.entity, "reader", link)
        for stream in registry.streams:
            if life := self.by_presence.get(stream.presence):
                self.streams[life][stream.entity] = stream
                flows = self.routes.get(stream) or self.links.get(stream)
                if flows and (entities.is_user(stream.entity) or stream.entity in life.endpoints):
                    self._endpoint(life, stream.entity, "writer", flows[0]).stream = stream

    def _endpoint(self, life: Life, entity: int, kind: str, flow: scan.Route | scan.Link) -> Endpoint:
        if entity not in life.endpoints:
            life.endpoints[entity] = endpoint = Endpoint(life, entity, kind, Moment(flow.first, flow.first_frame))
            # Peers never ask a restarted prefix for the endpoints that they think they know.
            earlier = self.by_prefix[life.prefix][0].endpoints.get(entity)
            if earlier and life.rebirth and life.rebirth.cause != "disposed":
                endpoint.data, endpoint.announced = earlier.data, earlier.announced
        return life.endpoints[entity]

    def routes_of(self, life: Life, entity: int) -> list[scan.Route]:
        stream = self.streams[life].get(entity)
        return self.routes[stream] if stream else []

    def _domain(self, life: Life) -> int | None:
        """Fast DDS 2 announces no domain, so there it comes from the ports: the surest kind that the capture shows."""
        if life.data and life.data.domain is not None:
            return life.data.domain
        mapping = self.mapping
        multicast = [route.port for route in self.routes_of(life, entities.SPDP_WRITER) if route.multicast]
        multicast += [locator.port for locator in life.data.discovery_multicast] if life.data else []
        domains = {mapping.multicast_domain(port) for port in multicast}
        if not multicast and life.data:  # a server's discovery port is any that it was given
            users = {mapping.unicast_domain(at.port, user=True) for at in life.data.user_unicast if at.is_udp}
            discovery = {mapping.unicast_domain(at.port) for at in life.data.discovery_unicast if at.is_udp}
            domains = users if life.is_server else users & discovery
        return domains.pop() if len(domains) == 1 else None

    def _peers_domain(self, life: Life) -> int | None:
        """One that was never announced is in the domain of those that it talks to."""
        domains = {peer.domain for peer in self.contacts.named[life] if peer.data and not peer.uses_server}
        return domains.pop() if len(domains) == 1 else None

    def _port_index(self, life: Life) -> int | None:
        if life.data is None or life.domain is None:
            return None
        indices = {self.mapping.index(at.port, life.domain) for at in life.data.discovery_unicast if at.is_udp}
        users = {at.port for at in life.data.user_unicast if at.is_udp}
        kernel_picked = users & {at.port for at in life.data.discovery_unicast} and self.mapping.d1 != self.mapping.d3
        return indices.pop() if len(indices) == 1 and not kernel_picked else None

    def successor(self, life: Life) -> Life | None:
        """The next life of the same prefix, unless the two ran side by side."""
        following = self._next_life.get(life)
        return following if following and not self.side_by_side(life, following) else None

    @cached_property
    def _next_life(self) -> dict[Life, Life]:
        return {a: b for lives in self.by_prefix.values() for a, b in pairwise(lives)}

    @staticmethod
    def side_by_side(earlier: Life, later: Life) -> bool:
        """Whether the earlier went on once the later began. At one address, only announcements tell them apart."""
        elsewhere = {socket.address for socket in earlier.sockets}.isdisjoint(
            socket.address for socket in later.sockets
        )
        last = earlier.last.time if elsewhere else earlier.presence.announced
        return earlier.clock == later.clock and last > later.seen.time + (OVERLAP // 10 if elsewhere else OVERLAP)

    def _state(self, life: Life) -> State | None:
        if life.disposed:
            return "disposed"
        if self.successor(life):
            return "expired"
        silence = self.watch.silence(life)
        if silence <= (life.lease or life.period):
            return "alive"
        if life.lease is None:
            return "alive" if life.data and life.data.lease else None
        return "expired" if self.would_be_heard(life, life.last.time + life.lease) else None

    def would_be_heard(self, life: Life, until: int) -> bool:
        """Whether its announcements would have shown here until then: they went to all, or to one who stayed."""
        if not life.heard_directly or life.lease is None:
            return False
        recent = [r for r in self.routes_of(life, entities.SPDP_WRITER) if r.last >= life.last.time - life.lease]
        return any(r.multicast or self._last_heard_at.get(ip_text(r.address), 0) >= until for r in recent)

    @cached_property
    def _last_heard_at(self) -> dict[str, int]:
        heard: dict[str, int] = {}
        for socket in self.ledger.registry.sockets:
            address = ip_text(socket.address)
            heard[address] = max(heard.get(address, 0), socket.last)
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

    def remote(self, a: Life, b: Life) -> bool:
        """Whether they are known to be on different hosts."""
        return a in self.host_of and b in self.host_of and self.host_of[a] is not self.host_of[b]

    def seconds(self, time: int) -> float:
        """Since the capture began."""
        return round((time - self.watch.began) / 1e9, 6)

    def place_of(self, life: Life) -> str:
        host = self.host_of.get(life)
        return host.label if host else "an unknown host"
