"""Marks resends for the packet list, which keeps no flow records of its own."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.ranges import Ranges
    from ..containers.table import HashTable
    from ..flows.send_history import SendHistory, place_key
    from ..limits import MAX_FLOWS
    from ..packet import Packet, Submessage
    from ..rtps.messages import ACKNACK, DATA, DATA_FRAG, HEARTBEAT, NACK_FRAG


@cython.final
@cython.cclass
class SequenceNumberSet:
    """A set of sequence numbers, for callers outside the scanner."""

    ranges: Ranges

    def __init__(self) -> None:
        self.ranges = Ranges()

    def add(self, number: i64) -> bool:
        """Returns whether it was new."""
        return self.ranges.add(number, number + 1) > 0

    def __contains__(self, number: i64) -> bool:
        return self.ranges.has(number)


@cython.final
@cython.cclass
class Route:
    """What one writer has sent to one destination."""

    history: SendHistory
    pieces: Ranges


@cython.final
@cython.cclass
class Resends:
    histories: list[SendHistory]
    index: HashTable
    routes: list[Route]
    route_index: HashTable  # which spares most submessages the two searches that make a route

    def __init__(self) -> None:
        self.forget()

    @cython.cfunc
    def forget(self) -> None:
        self.histories, self.index, self.routes, self.route_index = [], HashTable(2048), [], HashTable(2048)

    @cython.cfunc
    def history(self, a: u64, b: u64, writer: u64) -> SendHistory:
        if len(self.routes) + len(self.histories) >= MAX_FLOWS // 16:
            self.forget()
        found: i64 = self.index.get(a, b << 32 | writer)
        if found < 0:
            found = len(self.histories)
            self.index.put(a, b << 32 | writer, found)
            self.histories.append(SendHistory())
        return self.histories[found]

    @cython.cfunc
    @cython.inline
    def route(self, packet: Packet, submessage: Submessage) -> Route:
        key: u64 = place_key(packet, submessage) ^ submessage.source_b << 32 ^ submessage.writer
        found: i64 = self.route_index.get(submessage.source_a, key)
        route: Route
        if found < 0:
            route = Route()
            route.history = self.history(submessage.source_a, submessage.source_b, submessage.writer)
            route.pieces = route.history.place(packet, submessage)
            found = len(self.routes)
            self.route_index.put(submessage.source_a, key, found)
            self.routes.append(route)
        return cython.cast(Route, self.routes[found])

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def see(self, packet: Packet, submessage: Submessage) -> cython.bint:
        """Record a submessage, and return whether it is a resend."""
        if (submessage.kind == DATA or submessage.kind == DATA_FRAG) and submessage.sn >= 0:
            route: Route = self.route(packet, submessage)
            return route.history.is_resend(submessage, route.pieces)
        if submessage.kind == HEARTBEAT:
            history: SendHistory = self.history(submessage.source_a, submessage.source_b, submessage.writer)
            if submessage.count < history.heartbeat_count and submessage.last_sn < history.highest:
                history.start_again()
            history.heartbeat_count = submessage.count
        elif (submessage.kind == ACKNACK or submessage.kind == NACK_FRAG) and submessage.bits and submessage.sn >= 0:
            self.history(submessage.target_a, submessage.target_b, submessage.writer).note_requests(submessage)
        return False
