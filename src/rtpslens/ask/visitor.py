"""The program that joins a domain, with Cyclone DDS. It reads each `Visit` as a line, and prints its `Outcome`.

It has a process of its own, so that it can run in the network of `--run`, and a fault in a DDS stack loses no capture.
It reads only the built-in topics and ROS 2's graph, and writes only requests for types. It publishes no graph, since a
newer graph can crash a node of Humble.
"""

import gc
import select
import socket
import sys
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from ipaddress import ip_address
from typing import Any
from xml.sax.saxutils import escape

import msgspec
from cyclonedds import builtin
from cyclonedds.core import DDSException, Policy, Qos
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.dynamic import get_types_for_typeid

from ..common.signals import interruptible
from ..wire import ros, tool, vendors
from .messages import DescriptionService, Outcome, Peer, Visit
from .ros_endpoints import DescriptionClient, subscribe_to_graph
from .type_client import TypeClient

#: A visit ends when nothing new has come for the first of these, and at the latest after the second.
QUIET_SECONDS, LONGEST_SECONDS = 1.5, 10.0
MATCHING_SECONDS = 0.5
TYPE_TIMEOUT_NANOSECONDS = 2 * 10**9
_POLL_SECONDS = 0.05
_TYPE_REQUESTS_AT_ONCE = 16


def _local_address(peer: Peer, visit: Visit) -> str | None:
    """Return the address from which a peer is reached, unless that is on a network that is not sniffed."""
    family = socket.AF_INET if ip_address(peer.address).version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((peer.address, peer.port))  # for UDP, this sends nothing
        address: str = probe.getsockname()[0]
        if address in visit.sniffed_addresses or address == peer.address:
            return address
    return None


def _configuration(visit: Visit, address: str, peers: list[Peer]) -> str:
    """Cyclone's XML. The user's own is left out: it may name other networks, or keys."""
    is_ipv6 = ip_address(address).version == 6
    places = (f"[{peer.address}]:{peer.port}" if is_ipv6 else f"{peer.address}:{peer.port}" for peer in peers)
    listed = "".join(f'<Peer Address="{place}"/>' for place in places)
    mapping = visit.mapping
    # Cyclone would expand a `$`, and its binding takes only ASCII.
    tag = escape(visit.domain_tag, {"$": "&#36;"}).encode("ascii", "xmlcharrefreplace").decode()
    return f"""<CycloneDDS><Domain id="any">
      <General>
        <Transport>{"udp6" if is_ipv6 else "udp"}</Transport>
        <Interfaces><NetworkInterface address="{address}"/></Interfaces>
        <AllowMulticast>{"spdp" if address in visit.sniffed_addresses else "false"}</AllowMulticast>
      </General>
      <Discovery>
        <ExternalDomainId>{visit.domain}</ExternalDomainId><Tag>{tag}</Tag>
        <ParticipantIndex>auto</ParticipantIndex>
        <MaxAutoParticipantIndex>{max(mapping.last_index(visit.domain), 1)}</MaxAutoParticipantIndex>
        <SPDPInterval>500 ms</SPDPInterval>
        <Peers AddLocalhost="false">{listed}</Peers>
        <Ports>
          <Base>{mapping.base}</Base><DomainGain>{mapping.domain_gain}</DomainGain>
          <ParticipantGain>{mapping.participant_gain}</ParticipantGain>
          <MulticastMetaOffset>{mapping.d0}</MulticastMetaOffset><UnicastMetaOffset>{mapping.d1}</UnicastMetaOffset>
          <MulticastDataOffset>{mapping.d2}</MulticastDataOffset><UnicastDataOffset>{mapping.d3}</UnicastDataOffset>
        </Ports>
      </Discovery>
      <Tracing><Verbosity>none</Verbosity></Tracing>
    </Domain></CycloneDDS>"""


class _Guest:
    """Our participant on one network. It leaves the domain when the last reference to it goes."""

    def __init__(self, local_id: int, configuration: str, requests: ThreadPoolExecutor) -> None:
        self._domain = Domain(local_id, configuration)
        self._participant = DomainParticipant(local_id, Qos(Policy.Userdata(tool.USER_DATA)))
        topics = builtin.BuiltinTopicDcpsPublication, builtin.BuiltinTopicDcpsSubscription
        self._endpoint_readers = [builtin.BuiltinDataReader(self._participant, topic) for topic in topics]
        self._reads_graph = False
        self._requests = requests
        self._asked_types: set[Any] = set()
        self._announced_topics: set[str] = set()
        self.answered: set[bytes] = set()
        self.type_requests: list[Future[None]] = []

    def take_news(self) -> bool:
        """Act on what has come, and return whether anything has."""
        samples = (sample for reader in self._endpoint_readers for sample in reader.take(1000))
        endpoints = [sample for sample in samples if sample.sample_info.valid_data]
        has_news = False
        for endpoint in endpoints:
            if endpoint.participant_key == self._participant.guid:
                continue
            has_news = True
            prefix = endpoint.participant_key.bytes[:12]
            self.answered.add(prefix)
            self._announced_topics.add(endpoint.topic_name)
            if endpoint.topic_name == ros.GRAPH_TOPIC:
                if not self._reads_graph:
                    self._reads_graph = True
                    subscribe_to_graph(self._participant)
            elif prefix.startswith(vendors.FAST_DDS):  # it would ignore Cyclone's request
                continue
            elif endpoint.type_id is not None and endpoint.type_id not in self._asked_types:
                self._asked_types.add(endpoint.type_id)
                self.type_requests.append(self._requests.submit(self._fetch_type, endpoint.type_id))
        return has_news

    def _fetch_type(self, type_id: Any) -> None:
        """Ask for a type and those that it uses. Only the replies in the capture matter, not the binding's class."""
        with suppress(Exception):
            get_types_for_typeid(self._participant, type_id, TYPE_TIMEOUT_NANOSECONDS)

    def call(self, services: list[DescriptionService]) -> None:
        """Call those of the services that are on this network, once they have had time to match our endpoints."""
        served = (
            service for service in services if self._announced_topics.issuperset(ros.service_topics(service.name))
        )
        if clients := [DescriptionClient(self._participant, service) for service in served]:
            _is_called_back(MATCHING_SECONDS)
            for client in clients:
                client.call()
            _is_called_back(QUIET_SECONDS)


def _is_called_back(timeout: float) -> bool:
    return bool(select.select([sys.stdin], [], [], timeout)[0])


def _peers_by_local_address(visit: Visit, outcome: Outcome) -> dict[str, list[Peer]]:
    groups = defaultdict(list)
    for peer in visit.peers:
        if address := _local_address(peer, visit):
            groups[address].append(peer)
        else:
            outcome.problems.append(f"no sniffed interface has an address with a route to {peer.address}")
    return groups


def _fetch_fast_dds_types(visit: Visit) -> None:
    """Ask for one type at a time, since Fast DDS sends each reply to every participant."""
    asked: set[bytes] = set()
    deadline = time.monotonic() + LONGEST_SECONDS

    def has_time() -> bool:
        return time.monotonic() < deadline and not _is_called_back(0)

    for source in visit.type_sources:
        wanted, address = set(source.type_ids) - asked, _local_address(source.peer, visit)
        if wanted and address and has_time():
            with closing(TypeClient(visit, source, address)) as client:
                is_greeted = client.greet()
                while is_greeted and wanted and has_time():
                    asked.add(type_id := wanted.pop())
                    wanted |= client.fetch(type_id) - asked


def _join(visit: Visit) -> Outcome:
    outcome, guests = Outcome(), []
    requests = ThreadPoolExecutor(_TYPE_REQUESTS_AT_ONCE)
    try:
        for local_id, (address, peers) in enumerate(_peers_by_local_address(visit, outcome).items()):
            try:
                guests.append(_Guest(local_id, _configuration(visit, address, peers), requests))
            except DDSException as error:
                outcome.problems.append(f"Cyclone DDS cannot join from {address}: {error}")
        began = last_news = time.monotonic()
        while guests and not _is_called_back(_POLL_SECONDS) and time.monotonic() < began + LONGEST_SECONDS:
            if any([guest.take_news() for guest in guests]):  # noqa: C419 (every guest must take its news)
                last_news = time.monotonic()
            is_waiting = not all(request.done() for guest in guests for request in guest.type_requests)
            if time.monotonic() > last_news + QUIET_SECONDS and not is_waiting:
                break
    finally:
        requests.shutdown(cancel_futures=True)
    for guest in guests:
        outcome.answered += guest.answered
        try:
            guest.call(visit.services)
        except DDSException as error:
            outcome.problems.append(str(error))
    return outcome


def main() -> None:
    with interruptible(), suppress(KeyboardInterrupt, ConnectionError):
        for line in sys.stdin.buffer:
            visit = msgspec.json.decode(line, type=Visit)
            _fetch_fast_dds_types(visit)
            outcome = _join(visit)
            gc.collect()  # the binding deletes an entity with its last reference
            sys.stdout.buffer.write(msgspec.json.encode(outcome) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
