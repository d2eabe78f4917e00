"""Who is on the network at one moment, on which host, and which flows run between them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import Protocol

from ... import scan
from ...wire import PortMapping, entities, vendors
from ...wire.primitives import ip_text
from ..basics.asker import AskerPorts, is_asker
from ..basics.host_state import HostProcess
from ..basics.participants import OVERLAP, SECOND, Endpoint, Moment, Participant, State
from ..basics.window import CaptureWindow
from ..identity.domains import domain_of, port_index_of, share_domains
from ..identity.hosts import Host, group_hosts
from ..identity.processes import Process, group_processes
from .buffers import keep_channels_in_use
from .services import end_services
from .tracker import Tracker

Flow = scan.WriterDestination | scan.ReaderProxy


class Roster(Protocol):
    """The part of a snapshot that is worked out at once, and so may be kept while the scanner goes on."""

    participants: list[Participant]
    by_prefix: dict[bytes, list[Participant]]
    by_stats: dict[scan.ParticipantStats, Participant]
    host_of: dict[Participant, Host]
    process_of: dict[Participant, Process]


class Topology:
    """A snapshot, which holds copies of the tracker's participants and endpoints and writes nothing back.

    It shares the scanner's flow records, so all but its `Roster` must be read before the next frame is scanned.
    The participant that `--ask` makes is left out, with its flows.
    """

    def __init__(self, tracker: Tracker, window: CaptureWindow, mapping: PortMapping) -> None:
        self.window, self.mapping, self.flow_tracker = window, mapping, tracker.flow_tracker
        self.forgotten = tracker.forgotten
        copies = [p.copy() for p in tracker.participants if not is_asker(p)]
        self.asker_ports = AskerPorts(tracker.participants)
        self.participants = sorted(copies, key=attrgetter("seen"))
        self.by_stats = {participant.stats: participant for participant in copies}
        self.by_prefix: dict[bytes, list[Participant]] = {}
        for participant in copies:
            self.by_prefix.setdefault(participant.prefix, []).append(participant)
        self.destinations: dict[scan.WriterState, list[scan.WriterDestination]] = defaultdict(list)
        self.proxies: dict[scan.WriterState, list[scan.ReaderProxy]] = defaultdict(list)
        self.writer_states: dict[Participant, dict[int, scan.WriterState]] = defaultdict(dict)
        #: For each sender, and each participant that it addressed by name: what it sent there.
        self.named: dict[Participant, dict[Participant, list[Flow]]] = defaultdict(lambda: defaultdict(list))
        #: The senders that address a prefix of which the capture holds nothing else.
        self.address_strangers: set[Participant] = set()
        #: The acknowledgements of the participant that `--ask` makes.
        self.asker_proxies: dict[scan.WriterState, list[scan.ReaderProxy]] = defaultdict(list)
        #: The acknowledgements that it got, by its statistics and its writer's entity.
        self.proxies_of_asker: dict[tuple[scan.ParticipantStats, int], list[scan.ReaderProxy]] = defaultdict(list)
        self._index_flows(tracker.by_stats.keys() - self.by_stats.keys())
        for participant in self.participants:
            participant.clock = window.clocks.get(participant.stats.last_lane, 0)
            participant.is_new = participant.stats.sent_initial_announcements and not self._ran_before(participant)
            announced_to = self.destinations_of(participant, entities.SPDP_WRITER)
            participant.domain = domain_of(participant, announced_to, mapping)
        keep_channels_in_use(self.participants)
        share_domains(self.participants, self._exchanges)
        end_services(self.participants, window)
        for participant in self.participants:
            if participant.domain is None and not participant.data:
                participant.domain = self._peers_domain(participant)
            participant.port_index, participant.state = port_index_of(participant, mapping), self._state(participant)
        self.hosts = group_hosts(self.participants)
        self.processes = group_processes(self.hosts)
        self.host_of = {participant: host for host in self.hosts for participant in host.participants}
        self.process_of = {participant: process for process in self.processes for participant in process.participants}
        for process in self.processes:
            process.on_host = self.host_process(process.participants[0])
        self.endpoints = [endpoint for participant in self.participants for endpoint in participant.endpoints.values()]

    def _ran_before(self, participant: Participant) -> bool:
        """Whether quick announcements were only answers to a newcomer, such as `--ask`, and no sign of a start.

        An announcement keeps its first stamp. An old stamp alone proves nothing, since the clock may be behind.
        """
        seen, announced = participant.seen.time, participant.announced
        if not 0 <= participant.announcement_stamp < seen - SECOND or seen - self.window.began > participant.period:
            return False
        return bool(self.asker_ports or (announced and announced.time - seen > SECOND // 20))

    def _index_flows(self, left_out: set[scan.ParticipantStats]) -> None:
        """Index the flow records, and add each endpoint that only its traffic shows."""
        registry, participant_of = self.flow_tracker.registry, self.by_stats.get
        for proxy in registry.proxies:
            if proxy.reader in left_out:
                self.asker_proxies[proxy.writer_state].append(proxy)
            elif (reader := participant_of(proxy.reader)) and proxy.writer_state.stats in left_out:
                self.proxies_of_asker[proxy.writer_state.stats, proxy.writer_state.entity].append(proxy)
            elif reader:
                self.proxies[proxy.writer_state].append(proxy)
                if writer := participant_of(proxy.writer_state.stats):
                    self.named[reader][writer].append(proxy)
                else:
                    self.address_strangers.add(reader)
                if entities.is_user(proxy.entity) and proxy.entity not in reader.stock_endpoints:
                    self._endpoint(reader, proxy.entity, "reader", proxy)
        for destination in registry.destinations:
            if destination.target is None and self.asker_ports.explain(
                destination.address, destination.port, destination.first, destination.last
            ):
                continue
            if (writer := participant_of(destination.writer_state.stats)) and destination.target not in left_out:
                self.destinations[destination.writer_state].append(destination)
                if target := participant_of(destination.target):
                    self.named[writer][target].append(destination)
        for writer_state in registry.writer_states:
            if participant := participant_of(writer_state.stats):
                self.writer_states[participant][writer_state.entity] = writer_state
                if writer_state.entity in participant.stock_endpoints:
                    continue
                flows = self.destinations.get(writer_state) or self.proxies.get(writer_state)
                if flows and (entities.is_user(writer_state.entity) or writer_state.entity in participant.endpoints):
                    self._endpoint(participant, writer_state.entity, "writer", flows[0]).writer_state = writer_state

    def _endpoint(self, participant: Participant, entity: int, kind: str, flow: Flow) -> Endpoint:
        if entity not in participant.endpoints:
            endpoint = Endpoint(participant, entity, kind, Moment(flow.first, flow.first_frame))
            participant.endpoints[entity] = endpoint
            # Peers never ask a restarted prefix for the endpoints that they think they know.
            earlier = self.by_prefix[participant.prefix][0].endpoints.get(entity)
            if earlier and participant.restart and participant.restart.cause != "disposed":
                endpoint.describe(earlier.data)
                endpoint.announced = earlier.announced
        endpoint = participant.endpoints[entity]
        if flow.first < endpoint.seen.time - OVERLAP:  # a late capture may hold its announcement only for a newcomer
            endpoint.seen = Moment(flow.first, flow.first_frame)
        return endpoint

    def destinations_of(self, participant: Participant, entity: int) -> list[scan.WriterDestination]:
        writer_state = self.writer_states[participant].get(entity)
        return self.destinations[writer_state] if writer_state else []

    def _exchanges(self) -> Iterator[tuple[Participant, Participant]]:
        """Yield each participant, with the participants whose endpoint announcements it has asked for or
        acknowledged.
        """
        for writer_state, proxies in self.proxies.items():
            if writer_state.entity in entities.SEDP_WRITERS and (writer := self.by_stats.get(writer_state.stats)):
                yield from ((self.by_stats[proxy.reader], writer) for proxy in proxies)

    def _peers_domain(self, participant: Participant) -> int | None:
        """A participant that was never announced is in the same domain as the participants that it talks to."""
        domains = {peer.domain for peer in self.named[participant] if peer.data and not peer.uses_server}
        return domains.pop() if len(domains) == 1 else None

    def successor(self, participant: Participant) -> Participant | None:
        """The next participant with the same prefix, unless the two ran side by side."""
        following = self._next_with_prefix.get(participant)
        return following if following and not self.side_by_side(participant, following) else None

    @cached_property
    def _next_with_prefix(self) -> dict[Participant, Participant]:
        return {a: b for participants in self.by_prefix.values() for a, b in pairwise(participants)}

    @staticmethod
    def side_by_side(earlier: Participant, later: Participant) -> bool:
        """Whether the earlier participant kept running after the later one began.

        If both use one address, only their announcements tell them apart.
        """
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
        """Whether the capture would have shown a participant's announcements until then, because they went to
        multicast or to a peer that stayed.
        """
        if not participant.heard_directly or participant.lease is None:
            return False
        recent = [
            to
            for to in self.destinations_of(participant, entities.SPDP_WRITER)
            if to.last >= participant.last.time - participant.lease
        ]
        # Cyclone soon stops calling a listed peer that does not answer.
        if participant.vendor_id == vendors.CYCLONE and not self.named[participant]:
            return any(to.multicast or to.last - to.first > participant.default_period // 2 for to in recent)
        return any(to.multicast or self._last_heard_at.get(ip_text(to.address), 0) >= until for to in recent)

    @cached_property
    def _last_heard_at(self) -> dict[str, int]:
        heard: dict[str, int] = {}
        for source in self.flow_tracker.registry.source_addresses:
            address = ip_text(source.address)
            heard[address] = max(heard.get(address, 0), source.last)
        return heard

    @cached_property
    def topics(self) -> dict[str, tuple[list[Endpoint], list[Endpoint]]]:
        """The writers and the readers of each topic name, in all domains."""
        topics: dict[str, tuple[list[Endpoint], list[Endpoint]]] = {}
        for endpoint in self.endpoints:
            if endpoint.topic is not None:
                writers, readers = topics.setdefault(endpoint.topic, ([], []))
                (readers if endpoint.kind == "reader" else writers).append(endpoint)
        return topics

    def host_process(self, participant: Participant) -> HostProcess | None:
        """The participant's process, if it runs on a capturing host that has recorded its own state."""
        return self.window.host_state(participant).process_of(participant)

    def remote(self, a: Participant, b: Participant) -> bool:
        """Whether two participants are known to be on different hosts."""
        return a in self.host_of and b in self.host_of and self.host_of[a] is not self.host_of[b]

    def seconds(self, time: int) -> float:
        """Convert a time to seconds since the capture began."""
        return round((time - self.window.origin) / 1e9, 6)

    def place_of(self, participant: Participant) -> str:
        host = self.host_of.get(participant)
        return host.label if host else "an unknown host"
