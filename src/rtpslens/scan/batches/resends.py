"""Marks resends for the packet list, which keeps no flow records of its own."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.ranges import Ranges
    from ..containers.table import HashTable
    from ..flows.send_history import SendHistory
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
class Resends:
    histories: list[SendHistory]
    index: HashTable
    places: i64

    def __init__(self) -> None:
        self.histories, self.index, self.places = [], HashTable(2048), 0

    @cython.cfunc
    def history(self, a: u64, b: u64, writer: u64, restart: cython.bint) -> SendHistory:
        if self.places + len(self.histories) >= MAX_FLOWS // 16:
            self.histories, self.index, self.places = [], HashTable(), 0
        found: i64 = self.index.get(a, b << 32 | writer)
        if found < 0:
            found = len(self.histories)
            self.index.put(a, b << 32 | writer, found)
            self.histories.append(SendHistory())
        elif restart:
            self.histories[found] = SendHistory()
        return self.histories[found]

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def see(self, packet: Packet, submessage: Submessage) -> cython.bint:
        """Record a submessage, and return whether it is a resend."""
        history: SendHistory
        if (submessage.kind == DATA or submessage.kind == DATA_FRAG) and submessage.sn >= 0:
            history = self.history(submessage.source_a, submessage.source_b, submessage.writer, False)
            place: Ranges = history.place(packet, submessage)
            self.places += not place.count
            return history.is_resend(submessage, place)
        if submessage.kind == HEARTBEAT:
            history = self.history(submessage.source_a, submessage.source_b, submessage.writer, False)
            if submessage.count < history.heartbeat_count and submessage.last_sn < history.highest:
                history = self.history(submessage.source_a, submessage.source_b, submessage.writer, True)
            history.heartbeat_count = submessage.count
        elif (submessage.kind == ACKNACK or submessage.kind == NACK_FRAG) and submessage.bits and submessage.sn >= 0:
            self.history(submessage.target_a, submessage.target_b, submessage.writer, False).note_requests(submessage)
        return False
