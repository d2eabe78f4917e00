"""Finds the flow record that a submessage belongs to, and makes it if there is none."""

from collections.abc import Callable
from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

from rtpslens.wire import entities

if not cython.compiled:
    from ..containers.octets import mix
    from ..containers.table import Table
    from ..limits import CROWD_OF_FLOWS, CROWD_OF_PREFIXES, MAX_FLOWS, MAX_PREFIXES
    from ..packet import Packet, Part, packed_words
    from .state import Link, Presence, Route, Socket, Stream

DISCOVERY_WRITERS = frozenset((entities.SPDP_WRITER, entities.SECURE_SPDP_WRITER, *entities.SEDP_WRITERS))


class Full(Exception):
    """A limit allows no more records of this kind."""


@cython.cfunc
def sifted(index: Table, records: list[Any], wanted: Callable[[Any], bool]) -> Table:
    """Leaves only the wanted records in the list, and returns its new index."""
    places = [place for place, record in enumerate(records) if wanted(record)]
    records[:] = [records[place] for place in places]
    return index.renumbered({place: number for number, place in enumerate(places)})


@cython.final
@cython.cclass
class Registry:
    presences = cython.declare(list, visibility="readonly")
    sockets = cython.declare(list, visibility="readonly")
    streams = cython.declare(list, visibility="readonly")
    routes = cython.declare(list, visibility="readonly")
    links = cython.declare(list, visibility="readonly")
    presence_index: Table  # to each prefix's latest life
    socket_index: Table
    stream_index: Table
    route_index: Table
    link_index: Table
    made: i64
    crowded: cython.bint
    most_presences = cython.declare(i64, visibility="public")
    most_flows: i64
    addresses: dict[bytes, bytes]  # so that records share one object for each

    def __init__(self) -> None:
        self.presences, self.sockets, self.streams, self.routes, self.links = [], [], [], [], []
        self.presence_index, self.socket_index, self.stream_index = Table(), Table(), Table()
        self.route_index, self.link_index, self.addresses = Table(), Table(), {}
        self.made, self.crowded, self.most_presences, self.most_flows = 0, False, CROWD_OF_PREFIXES, CROWD_OF_FLOWS

    @cython.cfunc
    def enter(self, index: Table, records: list[object], a: u64, b: u64, record: object) -> None:
        if records is self.presences and len(records) >= MAX_PREFIXES:
            raise Full(f"more than {MAX_PREFIXES} participants")
        if len(records) >= MAX_FLOWS:
            raise Full(f"more than {MAX_FLOWS} flows")
        index.put(a, b, len(records))
        records.append(record)
        self.made += 1
        self.crowded = self.crowded or len(records) > (
            self.most_presences if records is self.presences else self.most_flows
        )

    def retain(self, kept: set[Presence], dropped: set[tuple[Presence, int]]) -> None:
        """Forget all that is not between the `kept`, and all of the `dropped` endpoints."""

        def is_kept(stream: Stream) -> bool:
            return stream.presence in kept and (stream.presence, stream.entity) not in dropped

        self.presence_index = sifted(self.presence_index, self.presences, kept.__contains__)
        self.socket_index = sifted(self.socket_index, self.sockets, lambda socket: socket.presence in kept)
        self.stream_index = sifted(self.stream_index, self.streams, is_kept)
        self.route_index = sifted(
            self.route_index, self.routes, lambda r: is_kept(r.stream) and (r.target is None or r.target in kept)
        )
        self.link_index = sifted(
            self.link_index,
            self.links,
            lambda k: is_kept(k.stream) and k.reader in kept and (k.reader, k.entity) not in dropped,
        )
        self.addresses = {}
        # What is alive cannot be forgotten, so the next try waits until there is half as much again.
        self.most_presences = max(CROWD_OF_PREFIXES, len(self.presences) * 3 // 2)
        self.most_flows = max(
            CROWD_OF_FLOWS, max(len(self.routes), len(self.links), len(self.streams), len(self.sockets)) * 3 // 2
        )
        self.crowded = False

    @cython.cfunc
    def address(self, a: u64, b: u64) -> bytes:
        packed = packed_words(a, b, 16)
        return self.addresses.setdefault(packed, packed)

    def presence_of(self, prefix: bytes, fresh: bool = False) -> Presence:
        """A prefix's latest life, or with `fresh` a new one. Raises `Full`."""
        a: u64 = int.from_bytes(prefix[:8], "little")
        b: u64 = int.from_bytes(prefix[8:], "little")
        return self.new_presence(a, b) if fresh else self.presence(a, b)

    @cython.cfunc
    def new_presence(self, a: u64, b: u64) -> Presence:
        presence: Presence = Presence(self.made, packed_words(a, b, 12))
        self.enter(self.presence_index, self.presences, a, b, presence)
        return presence

    @cython.cfunc
    @cython.inline
    def presence(self, a: u64, b: u64) -> Presence:
        found: i64 = self.presence_index.get(a, b)
        return cython.cast(Presence, self.presences[found]) if found >= 0 else self.new_presence(a, b)

    @cython.cfunc
    @cython.inline
    def socket(self, packet: Packet, part: Part) -> Socket:
        """A new one has no `last_frame`."""
        where: u64 = packet.source_port << 2 | packet.over_tcp << 1 | part.relayed | part.source_b << 32
        where = mix(mix(mix(1, where), packet.source_a), packet.source_b)
        found: i64 = self.socket_index.get(part.source_a, where)
        if found >= 0:
            return cython.cast(Socket, self.sockets[found])
        presence: Presence = self.presence(part.source_a, part.source_b)
        socket: Socket = Socket(presence, self.address(packet.source_a, packet.source_b), packet.source_port)
        socket.vendor, socket.relayed, socket.lane = part.vendor, part.relayed, packet.lane
        socket.first, socket.first_frame, socket.last, socket.last_frame = packet.time, packet.frame, packet.time, 0
        self.enter(self.socket_index, self.sockets, part.source_a, where, socket)
        return socket

    @cython.cfunc
    @cython.inline
    def stream(self, presence: Presence, entity: i64) -> Stream:
        found: i64 = self.stream_index.get(presence.number, entity)
        if found >= 0:
            return cython.cast(Stream, self.streams[found])
        stream: Stream = Stream(self.made, presence, entity)
        stream.is_discovery = entity in DISCOVERY_WRITERS
        self.enter(self.stream_index, self.streams, presence.number, entity, stream)
        return stream

    @cython.cfunc
    @cython.inline
    def route(self, stream: Stream, target: Presence | None, packet: Packet) -> Route:
        who: u64 = stream.number << 32 | (0 if target is None else target.number + 1)
        where: u64 = mix(mix(mix(1, packet.target_port), packet.target_a), packet.target_b)
        found: i64 = self.route_index.get(who, where)
        if found >= 0:
            return cython.cast(Route, self.routes[found])
        route: Route = Route(stream)
        route.target = target  # type: ignore[assignment]
        route.address, route.port = self.address(packet.target_a, packet.target_b), packet.target_port
        route.multicast, route.first, route.first_frame = packet.is_multicast(), packet.time, packet.frame
        self.enter(self.route_index, self.routes, who, where, route)
        return route

    @cython.cfunc
    @cython.inline
    def link(self, stream: Stream, reader: Presence, entity: i64, packet: Packet) -> Link:
        found: i64 = self.link_index.get(stream.number << 32 | reader.number, entity)
        if found >= 0:
            return cython.cast(Link, self.links[found])
        link: Link = Link(stream, reader, entity)
        link.first, link.first_frame = packet.time, packet.frame
        self.enter(self.link_index, self.links, stream.number << 32 | reader.number, entity, link)
        return link
