"""Our participant, for as long as it stays in one domain.

It reads only the built-in topics, ROS 2's graph and `/tf_static`, and the replies to its requests. It
publishes no graph, since a newer graph can crash a node of Humble. The answers are read from the capture, like all
other traffic, so this participant does little more than acknowledge them and ask again for what is missing.
"""

import os
import socket
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from ..model import Endpoint, Participant
from ..wire import Kind, Submessage, entities, parse_message, ros, vendors
from ..wire.type_information import LOOKUP_REPLY_WRITERS, LOOKUP_REQUEST_WRITERS
from . import messages
from .addresses import Destination, udp_port
from .node_calls import NodeCalls
from .reliability import Reader, Writer
from .wanted_types import ServiceCall, WantedTypes, find_endpoint

#: How often our participant announces itself, and repeats what has not been answered.
REPEAT_SECONDS = 0.25
#: A visit ends when nothing new has come for this long: the first if all have answered, and otherwise the second.
QUIET_SECONDS, PATIENCE_SECONDS = 1.5, 4.0
LONGEST_SECONDS = 20.0
#: How many datagrams are handled in one step, so that a flood cannot keep the visit from ending.
_MOST_DATAGRAMS = 2000
#: A GAP is repeated for this many participants of one process. They follow a writer as one, so one would do.
_MOST_ADDRESSED = 2

_LOOKUP_REQUEST_WRITER, _LOOKUP_REPLY_WRITER = LOOKUP_REQUEST_WRITERS[0], LOOKUP_REPLY_WRITERS[0]
#: For each built-in writer that we read, its bit in a participant's BUILTIN_ENDPOINT_SET.
_SEDP_BITS, _LOOKUP_BITS = (
    {entities.PUBLICATIONS_WRITER: 2, entities.SUBSCRIPTIONS_WRITER: 4},
    {_LOOKUP_REPLY_WRITER: 14},
)
_WRITER_BITS = _SEDP_BITS | _LOOKUP_BITS
#: A Discovery Server announces its clients and their endpoints, both reliably. The clients give only their types.
_SERVER_WRITER_BITS = {entities.SPDP_WRITER: 0} | _SEDP_BITS
_WRITER_WITHOUT_KEY, _READER_WITHOUT_KEY = 0x03, 0x04


class Place(NamedTuple):
    """A domain, and the address of this host from which its participants are reached."""

    domain: int
    domain_tag: str
    local_address: str
    server: bytes | None = None
    """The prefix of the Discovery Server through which they are found, if there is one."""


class _Peer(NamedTuple):
    participant: Participant
    discovery: Destination

    def destination_of(self, endpoint: Endpoint) -> Destination:
        assert endpoint.data and self.participant.data
        port = udp_port((*endpoint.data.unicast, *self.participant.data.user_unicast))
        return Destination(self.discovery.address, port or self.discovery.port)


def _keeps_static_transforms(endpoint: Endpoint) -> bool:
    """Whether this is a latched writer of ROS 2's `/tf_static`, which sends its transforms only to a new reader."""
    is_latched = endpoint.is_reliable and endpoint.qos is not None and endpoint.qos.durability == "transient_local"
    is_writing = endpoint.kind == "writer" and not endpoint.removed
    return is_writing and endpoint.topic == messages.STATIC_TRANSFORMS and is_latched


class Visit:
    """Call `step` often until `is_over`, and then `close`. The visit owns its socket."""

    def __init__(
        self, place: Place, udp: socket.socket, wanted_types: WantedTypes, now: float, calls_nodes: bool = False
    ) -> None:
        self.place, self._socket, self._wanted_types = place, udp, wanted_types
        self._node_calls = NodeCalls() if calls_nodes else None
        self.is_over = False
        self.stays = False
        """While this is set, the visit goes on although nothing new comes."""
        self.is_hurried = False
        """Whether another place waits for its visit."""
        self._prefix = (messages.CLIENT_VENDOR_ID if place.server else messages.VENDOR_ID) + os.urandom(10)
        self._announcement = messages.announcement(
            self._prefix, place.domain, place.domain_tag, place.local_address, udp.getsockname()[1]
        )
        self._began = self._last_news = self._next_repeat = now
        self._has_news = False
        self._peers: dict[bytes, _Peer] = {}
        self._greeted: dict[Destination, None] = {}
        self._readers: dict[bytes, tuple[Reader, Destination]] = {}
        """By the GUID of the remote writer."""
        self._writers: dict[tuple[int, Destination], Writer] = {}
        """By our entity. The participants of one Cyclone process share a destination, and follow a writer as one."""
        self._writer_for: dict[tuple[int, bytes], Writer] = {}
        """The same by our entity and a peer's prefix."""
        self._sequence_numbers: dict[int, Iterator[int]] = defaultdict(lambda: count(1))
        self._own_entities: dict[str | None, int] = {}
        """By topic."""
        self._waiting_calls: list[ServiceCall] = []
        self._unanswered = 0
        """How many requests have had no reply."""
        udp.setblocking(False)

    def greet(self, participant: Participant, discovery: Destination) -> None:
        """Ask a participant for its endpoints, and then for its nodes and types."""
        self._greeted[discovery] = None
        self._add_peer(_Peer(participant, discovery), _SERVER_WRITER_BITS if self.place.server else _WRITER_BITS)

    def add_client(self, client: Participant, discovery: Destination) -> None:
        """Ask a client of the place's server for its nodes and types. The server tells each of us of the other."""
        if client.prefix not in self._peers:
            self._add_peer(_Peer(client, discovery), _LOOKUP_BITS)

    def _add_peer(self, peer: _Peer, writer_bits: dict[int, int]) -> None:
        participant = peer.participant
        self._peers[participant.prefix], self._has_news = peer, True
        for writer, bit in writer_bits.items():
            if participant.data and participant.data.builtin_endpoints >> bit & 1:
                reader = Reader(entities.builtin_reader_of(writer), writer)
                self._readers[entities.guid_of(participant.prefix, writer)] = reader, peer.discovery

    def greet_group(self, group: Destination) -> None:
        """Announce our participant by IPv4 multicast too, which makes those not heard yet announce themselves."""
        with suppress(OSError):
            interface = socket.inet_aton(self.place.local_address)
            self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, interface)
            self._greeted[group] = None

    def step(self, now: float) -> None:
        """Do what is due, without waiting."""
        for datagram in self._datagrams():
            self._receive(datagram)
        if repeats := now >= self._next_repeat:
            self._next_repeat = now + REPEAT_SECONDS
            self._ask_further(now)
            if self._has_news:
                self._last_news, self._has_news = now, False
            patience = PATIENCE_SECONDS if self._is_waiting() else QUIET_SECONDS
            # Ending here, long after the last announcement, keeps that from arriving after the goodbye.
            self.is_over = not self.stays and now > min(self._last_news + patience, self._began + LONGEST_SECONDS)
            if self._node_calls and (ends := self._node_calls.end(self.is_hurried)):
                self.is_over = now > ends
            if self.is_over:
                return
            self._send([self._announcement], self._greeted)
        for guid, (reader, destination) in self._readers.items():
            if reader.is_due or (repeats and self._awaits(guid, reader)):
                self._send(reader.acknowledgement(), [destination], guid[:12])
        for (_, destination), writer in self._writers.items():
            if writer.is_due or (repeats and writer.is_waiting):
                self._send(self._addressed(writer), [destination])

    def _addressed(self, writer: Writer) -> Iterator[Submessage]:
        """Yield a writer's window. Cyclone heeds a GAP only if it is addressed to one participant and its reader."""
        prefixes = [prefix for (_, prefix), each in self._writer_for.items() if each is writer]
        for submessage in writer.window():
            if submessage.kind == Kind.GAP:
                for prefix in prefixes[:_MOST_ADDRESSED]:
                    yield from (messages.submessage(Kind.INFO_DST, guid_prefix=prefix), submessage)
                yield messages.submessage(Kind.INFO_DST, guid_prefix=bytes(12))
            else:
                yield submessage

    def close(self) -> None:
        self._send([messages.goodbye(self._prefix)], self._greeted)
        self._socket.close()

    def _awaits(self, writer: bytes, reader: Reader) -> bool:
        """Whether a writer still owes us something. TypeLookup's may stay silent until it is asked."""
        is_idle = entities.entity_of(writer) == _LOOKUP_REPLY_WRITER and not self._unanswered
        return reader.is_waiting and not is_idle and not self._peers[writer[:12]].participant.disposed

    def _is_waiting(self) -> bool:
        awaited = (self._awaits(guid, reader) for guid, (reader, _) in self._readers.items())
        return self._unanswered > 0 or any(awaited)

    def _send(self, submessages: Iterable[Submessage], to: Iterable[Destination], prefix: bytes | None = None) -> None:
        datagram = messages.message(self._prefix, submessages, prefix)
        for destination in to:
            with suppress(OSError):  # then no answer comes, which the report says
                self._socket.sendto(datagram, destination)

    def _datagrams(self) -> list[bytes]:
        """Empty the socket before decoding anything, so that its buffer does not overflow meanwhile."""
        datagrams = []
        with suppress(OSError):
            for _ in range(_MOST_DATAGRAMS):
                with suppress(ConnectionResetError):  # how Windows reports that a port which we sent to is closed
                    datagrams.append(self._socket.recv(0xFFFF))
        return datagrams

    def _receive(self, datagram: bytes) -> None:
        try:
            message = parse_message(datagram)
        except ValueError:
            return
        source, is_for_us = message.guid_prefix, True
        for submessage in message.submessages:
            fields = submessage.fields
            if submessage.kind == Kind.INFO_SRC:
                source = fields["guid_prefix"]
            elif submessage.kind == Kind.INFO_DST:
                is_for_us = fields["guid_prefix"] in (self._prefix, bytes(12))
            elif is_for_us and submessage.kind == Kind.ACKNACK:
                if writer := self._writer_for.get((int.from_bytes(fields["writer_id"], "big"), source)):
                    writer.receive(submessage)
            elif is_for_us and (guid := source + fields.get("writer_id", b"")) in self._readers:
                payload = self._readers[guid][0].receive(submessage)
                if payload is not None:
                    self._take_sample(self._peers[source], entities.entity_of(guid), payload)

    def _take_sample(self, peer: _Peer, writer: int, payload: bytes) -> None:
        self._has_news = True
        endpoint = peer.participant.endpoints.get(writer)
        if writer == _LOOKUP_REPLY_WRITER or (endpoint and ros.is_reply(endpoint.topic)):
            self._unanswered = max(self._unanswered - 1, 0)
        if endpoint and self._node_calls:
            self._node_calls.take_reply(endpoint)
        if writer == _LOOKUP_REPLY_WRITER:  # whoever it is for, since Cyclone 0.10 does not say
            self._look_up(peer, self._wanted_types.parts_of(peer.participant, payload))

    def _ask_further(self, now: float) -> None:
        """Ask for the graphs and the types that the endpoints in the capture so far point to, and call the nodes."""
        for peer in self._peers.values():
            participant = peer.participant
            if participant.disposed:
                continue
            graph_writer = find_endpoint(participant, "writer", ros.GRAPH_TOPIC)
            if graph_writer and graph_writer.guid not in self._readers:
                self._subscribe(peer, graph_writer)
            for writer in filter(_keeps_static_transforms, list(participant.endpoints.values())):
                if writer.guid not in self._readers:
                    self._subscribe(peer, writer)
            if entities.guid_of(participant.prefix, _LOOKUP_REPLY_WRITER) in self._readers:
                self._look_up(peer, self._wanted_types.from_lookup(participant))
            node_calls = self._node_calls.due(participant, now) if self._node_calls else ()
            for call in (*self._wanted_types.from_nodes(participant), *node_calls):
                self._waiting_calls.append(call)
                self._unanswered += 1
                if call.reply_writer.guid not in self._readers:
                    self._subscribe(peer, call.reply_writer)
                    self._match(peer, call.request_reader)
        self._waiting_calls = [call for call in self._waiting_calls if not self._try_call(call)]

    def _look_up(self, peer: _Peer, type_ids: list[bytes]) -> None:
        """Ask for each type by itself, since Fast DDS refuses a whole request if it does not know one of its types."""
        guid, server = entities.guid_of(self._prefix, _LOOKUP_REQUEST_WRITER), peer.participant.prefix
        for type_id in type_ids:
            writer, sn = self._next_sample(peer, _LOOKUP_REQUEST_WRITER)
            writer.write(sn, messages.lookup_request(guid, sn, server, type_id))
            self._unanswered += 1

    def _try_call(self, call: ServiceCall) -> bool:
        """Send a request, unless the service does not know our reader yet and would send its reply to no one."""
        if not self._readers[call.reply_writer.guid][0].is_matched:
            return False
        peer, entity = self._peers[call.request_reader.participant.prefix], self._own_entity(call.request_reader)
        has_header = vendors.of(peer.participant.vendor_id).service_headers[0][0] == ros.SHORT_SERVICE_HEADER
        writer, sn = self._next_sample(peer, entity, call.request_reader)
        guid = entities.guid_of(self._prefix, entity)
        writer.write(sn, messages.service_request(guid, sn, has_header, call.members))
        return True

    def _subscribe(self, peer: _Peer, writer: Endpoint) -> None:
        self._readers[writer.guid] = Reader(self._match(peer, writer), writer.entity), peer.destination_of(writer)

    def _own_entity(self, counterpart: Endpoint) -> int:
        """Return the entity id of our reader for a remote writer, or of our writer for a remote reader."""
        kind = _READER_WITHOUT_KEY if counterpart.kind == "writer" else _WRITER_WITHOUT_KEY
        return self._own_entities.setdefault(counterpart.topic, (len(self._own_entities) + 1) << 8 | kind)

    def _match(self, peer: _Peer, counterpart: Endpoint) -> int:
        """Announce an endpoint of ours to the one peer that needs to know of it, and return its entity id.

        A Discovery Server is told once, and passes it on to all of its clients that match.
        """
        assert counterpart.data
        is_announced, entity = counterpart.topic in self._own_entities, self._own_entity(counterpart)
        if self.place.server and is_announced:
            return entity
        announcer = entities.SUBSCRIPTIONS_WRITER if counterpart.kind == "writer" else entities.PUBLICATIONS_WRITER
        writer, sn = self._next_sample(self._peers[self.place.server] if self.place.server else peer, announcer)
        writer.write(sn, messages.endpoint_announcement(self._prefix, entity, counterpart.data))
        return entity

    def _next_sample(self, peer: _Peer, entity: int, reader: Endpoint | None = None) -> tuple[Writer, int]:
        """Return our writer towards a peer's `reader`, or else towards its built-in one, and a new sequence number."""
        key = entity, peer.destination_of(reader) if reader else peer.discovery
        if key not in self._writers:
            self._writers[key] = Writer(entity, 0 if reader else entities.builtin_reader_of(entity))
        self._writer_for[entity, peer.participant.prefix], self._has_news = self._writers[key], True
        return self._writers[key], next(self._sequence_numbers[entity])
