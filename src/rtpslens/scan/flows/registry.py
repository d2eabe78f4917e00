"""Finds the flow record that a submessage belongs to, and makes it if there is none."""

from collections.abc import Callable
from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

from rtpslens.wire import entities
from rtpslens.wire.type_information import LOOKUP_REPLY_WRITERS

if not cython.compiled:
    from ..containers.octets import mix
    from ..containers.table import HashTable
    from ..limits import CROWD_OF_FLOWS, CROWD_OF_PREFIXES, MAX_FLOWS, MAX_PREFIXES
    from ..packet import Packet, Submessage, packed_words
    from .send_history import SendHistory
    from .state import ParticipantStats, ReaderProxy, SourceAddress, WriterDestination, WriterState

DISCOVERY_WRITERS = entities.DISCOVERY_WRITERS.union(
    LOOKUP_REPLY_WRITERS, (entities.HANDSHAKE_WRITER, entities.TOPICS_WRITER)
)
#: More than the records of one kind that a single submessage can add.
MOST_NEW_RECORDS = cython.declare(cython.const[i64], 16)


class LimitReached(Exception):
    """A limit allows no more records of this kind."""


@cython.cfunc
def filtered_index(index: HashTable, records: list[Any], wanted: Callable[[Any], bool]) -> HashTable:
    """Leave only the wanted records in the list, and return the list's new index."""
    places = [place for place, record in enumerate(records) if wanted(record)]
    records[:] = [records[place] for place in places]
    return index.renumbered({place: number for number, place in enumerate(places)})


@cython.final
@cython.cclass
class Registry:
    participants = cython.declare(list, visibility="readonly")
    source_addresses = cython.declare(list, visibility="readonly")
    writer_states = cython.declare(list, visibility="readonly")
    destinations = cython.declare(list, visibility="readonly")
    proxies = cython.declare(list, visibility="readonly")
    participant_index: HashTable  # to the latest participant with each prefix
    source_index: HashTable
    writer_index: HashTable
    destination_index: HashTable
    proxy_index: HashTable
    made: i64
    crowded: cython.bint
    is_nearly_full: cython.bint  # the next submessage may reach a limit
    most_participants = cython.declare(i64, visibility="public")
    most_flows: i64
    addresses: dict[bytes, bytes]  # so that records share one object for each

    def __init__(self) -> None:
        self.participants, self.source_addresses = [], []
        self.writer_states, self.destinations, self.proxies = [], [], []
        self.participant_index, self.source_index, self.writer_index = HashTable(), HashTable(), HashTable()
        self.destination_index, self.proxy_index, self.addresses = HashTable(), HashTable(), {}
        self.is_nearly_full = False
        self.made, self.crowded, self.most_participants, self.most_flows = 0, False, CROWD_OF_PREFIXES, CROWD_OF_FLOWS

    @cython.cfunc
    def enter(self, index: HashTable, records: list[object], a: u64, b: u64, record: object) -> None:
        if records is self.participants and len(records) >= MAX_PREFIXES:
            raise LimitReached(f"more than {MAX_PREFIXES} participants")
        if len(records) >= MAX_FLOWS:
            raise LimitReached(f"more than {MAX_FLOWS} flows")
        index.put(a, b, len(records))
        records.append(record)
        self.made += 1
        if len(records) + MOST_NEW_RECORDS >= (MAX_PREFIXES if records is self.participants else MAX_FLOWS):
            self.is_nearly_full = True
        self.crowded = self.crowded or len(records) > (
            self.most_participants if records is self.participants else self.most_flows
        )

    def retain(self, kept: set[ParticipantStats], dropped: set[tuple[ParticipantStats, int]]) -> None:
        """Forget every flow that is not between two `kept` participants, and every flow of the `dropped` endpoints."""

        def is_kept(writer_state: WriterState) -> bool:
            return writer_state.stats in kept and (writer_state.stats, writer_state.entity) not in dropped

        self.participant_index = filtered_index(self.participant_index, self.participants, kept.__contains__)
        self.source_index = filtered_index(
            self.source_index, self.source_addresses, lambda source: source.stats in kept
        )
        self.writer_index = filtered_index(self.writer_index, self.writer_states, is_kept)
        self.destination_index = filtered_index(
            self.destination_index,
            self.destinations,
            lambda to: is_kept(to.writer_state) and (to.target is None or to.target in kept),
        )
        self.proxy_index = filtered_index(
            self.proxy_index,
            self.proxies,
            lambda p: is_kept(p.writer_state) and p.reader in kept and (p.reader, p.entity) not in dropped,
        )
        self.addresses = {}
        # What is alive cannot be forgotten, so the next try waits until there is half as much again.
        self.most_participants = max(CROWD_OF_PREFIXES, len(self.participants) * 3 // 2)
        flows = max(len(self.destinations), len(self.proxies), len(self.writer_states), len(self.source_addresses))
        self.most_flows = max(CROWD_OF_FLOWS, flows * 3 // 2)
        self.crowded = False

    def close(self) -> None:
        """Free what only the scan needs, so that the report can use that memory. No more frames may follow."""
        self.participant_index = self.source_index = self.writer_index = HashTable()
        self.destination_index = self.proxy_index = self.writer_index
        history: SendHistory = SendHistory()
        writer_state: WriterState
        for writer_state in self.writer_states:
            writer_state.history, writer_state.sample_state = history, None

    @cython.cfunc
    def address(self, a: u64, b: u64) -> bytes:
        packed = packed_words(a, b, 16)
        return self.addresses.setdefault(packed, packed)

    def stats_of(self, prefix: bytes, fresh: bool = False) -> ParticipantStats:
        """The latest participant with this prefix, or with `fresh` a new one. Raises `LimitReached`."""
        a: u64 = int.from_bytes(prefix[:8], "little")
        b: u64 = int.from_bytes(prefix[8:], "little")
        return self.new_stats(a, b) if fresh else self.stats(a, b)

    @cython.cfunc
    def new_stats(self, a: u64, b: u64) -> ParticipantStats:
        stats: ParticipantStats = ParticipantStats(self.made, packed_words(a, b, 12))
        earlier: i64 = self.participant_index.get(a, b)
        self.enter(self.participant_index, self.participants, a, b, stats)
        if earlier >= 0:
            cython.cast(ParticipantStats, self.participants[earlier]).is_replaced = True
        return stats

    @cython.cfunc
    @cython.inline
    def stats(self, a: u64, b: u64) -> ParticipantStats:
        found: i64 = self.participant_index.get(a, b)
        return cython.cast(ParticipantStats, self.participants[found]) if found >= 0 else self.new_stats(a, b)

    @cython.cfunc
    @cython.inline
    def source(self, packet: Packet, submessage: Submessage) -> SourceAddress:
        """The sender's address. One that is new has no `last_frame`."""
        where: u64 = packet.source_port << 2 | packet.over_tcp << 1 | submessage.relayed | submessage.source_b << 32
        where ^= packet.source_hash
        found: i64 = self.source_index.get(submessage.source_a, where)
        if found >= 0:
            return cython.cast(SourceAddress, self.source_addresses[found])
        return self.new_source(packet, submessage, where)

    @cython.cfunc
    def new_source(self, packet: Packet, submessage: Submessage, where: u64) -> SourceAddress:
        stats: ParticipantStats = self.stats(submessage.source_a, submessage.source_b)
        source: SourceAddress = SourceAddress(stats, self.address(packet.source_a, packet.source_b), packet.source_port)
        source.vendor, source.relayed, source.lane = submessage.vendor, submessage.relayed, packet.lane
        source.over_tcp = packet.over_tcp
        source.first, source.first_frame, source.last, source.last_frame = packet.time, packet.frame, packet.time, 0
        self.enter(self.source_index, self.source_addresses, submessage.source_a, where, source)
        return source

    @cython.cfunc
    @cython.inline
    def writer_state(self, stats: ParticipantStats, entity: i64) -> WriterState:
        found: i64 = self.writer_index.get(stats.number, entity)
        if found >= 0:
            return cython.cast(WriterState, self.writer_states[found])
        writer_state: WriterState = WriterState(self.made, stats, entity)
        writer_state.is_discovery = entity in DISCOVERY_WRITERS
        self.enter(self.writer_index, self.writer_states, stats.number, entity, writer_state)
        return writer_state

    @cython.cfunc
    @cython.inline
    def target(self, submessage: Submessage) -> ParticipantStats | None:
        is_addressed: cython.bint = submessage.target_a != 0 or submessage.target_b != 0
        return self.stats(submessage.target_a, submessage.target_b) if is_addressed else None

    @cython.cfunc
    @cython.inline
    def destination(self, packet: Packet, submessage: Submessage, source: SourceAddress) -> WriterDestination:
        who: u64 = source.stats.number << 32 | submessage.writer
        where: u64 = mix(packet.target_hash ^ packet.target_port ^ submessage.target_b << 32, submessage.target_a)
        found: i64 = self.destination_index.get(who, where)
        if found >= 0:
            destination: WriterDestination = cython.cast(WriterDestination, self.destinations[found])
            if destination.target is None or not destination.target.is_replaced:
                return destination
        return self.new_destination(packet, submessage, source, who, where)

    @cython.cfunc
    def new_destination(
        self, packet: Packet, submessage: Submessage, source: SourceAddress, who: u64, where: u64
    ) -> WriterDestination:
        target: ParticipantStats | None = self.target(submessage)
        destination: WriterDestination = WriterDestination(self.writer_state(source.stats, submessage.writer))
        destination.target = target  # type: ignore[assignment]
        destination.address, destination.port = self.address(packet.target_a, packet.target_b), packet.target_port
        destination.multicast = packet.is_multicast
        destination.first, destination.first_frame = packet.time, packet.frame
        self.enter(self.destination_index, self.destinations, who, where, destination)
        return destination

    @cython.cfunc
    @cython.inline
    def proxy(self, writer_state: WriterState, reader: ParticipantStats, entity: i64, packet: Packet) -> ReaderProxy:
        found: i64 = self.proxy_index.get(writer_state.number << 32 | reader.number, entity)
        if found >= 0:
            return cython.cast(ReaderProxy, self.proxies[found])
        proxy: ReaderProxy = ReaderProxy(writer_state, reader, entity)
        proxy.first, proxy.first_frame = packet.time, packet.frame
        self.enter(self.proxy_index, self.proxies, writer_state.number << 32 | reader.number, entity, proxy)
        return proxy
