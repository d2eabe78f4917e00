"""Defines a resend, for the report and for the packet list alike.

A resend is a DATA or DATA_FRAG of a reliable writer that already went to the same place, or that a reader has asked for
since it left.
"""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import mix
    from ..containers.ranges import Ranges
    from ..packet import Packet, Submessage
    from ..rtps.messages import ACKNACK, DATA_FRAG, NACK_FRAG

#: A reliable writer sends a HEARTBEAT sooner than this.
SAMPLES_BEFORE_HEARTBEAT = cython.declare(cython.const[i64], 256)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def place_key(packet: Packet, submessage: Submessage) -> u64:
    """A hash of a submessage's two sockets and its reader."""
    ports: u64 = submessage.reader << 31 ^ packet.source_port << 16 ^ packet.target_port
    return mix(mix(mix(packet.addresses, ports), submessage.target_a), submessage.target_b)


@cython.final
@cython.no_gc
@cython.cclass
class SendHistory:
    """What one writer has sent. A piece is a sample or, with a high bit set, one of its fragments."""

    sent: Ranges  # pieces
    asked: Ranges | None  # samples that a reader asked for after they were sent
    # The pieces that went to each place. Most writers have one place, and a dictionary takes much memory.
    first_key: u64
    first_place: Ranges | None
    places: dict[int, Ranges] | None
    first: i64
    highest: i64
    heartbeat_count: i64  # -1 for a writer that has sent no HEARTBEAT, and so resends nothing

    def __init__(self) -> None:
        self.first_key, self.first_place, self.places = 0, None, None
        self.start_again()

    @cython.cfunc
    def start_again(self) -> None:
        """Forget what was sent, as a writer does that has restarted."""
        self.sent, self.asked = Ranges(), None
        self.first, self.highest, self.heartbeat_count = 0, 0, -1
        pieces: Ranges
        for pieces in filter(None, (self.first_place, *(self.places or {}).values())):
            pieces.clear()

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def is_best_effort(self) -> cython.bint:
        """Whether so many samples have passed with no HEARTBEAT that keeping their history is a waste of time."""
        return self.heartbeat_count < 0 and self.highest - self.first > SAMPLES_BEFORE_HEARTBEAT

    @cython.cfunc
    def place(self, packet: Packet, submessage: Submessage) -> Ranges:
        """The pieces that went to the same place as this submessage."""
        key: u64 = place_key(packet, submessage)
        if self.first_place is None:
            self.first_key, self.first_place = key, Ranges()
        if key == self.first_key:
            return self.first_place
        if self.places is None:
            self.places = {}
        pieces: Ranges | None = self.places.get(key)
        if pieces is None:
            pieces = self.places[key] = Ranges()
        return pieces

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def note_requests(self, submessage: Submessage) -> i64:
        """Record what an ACKNACK or a NACK_FRAG asks for."""
        index: i64
        for index in range(submessage.bits if submessage.kind == ACKNACK else min(submessage.bits, 1)):
            if submessage.sn + index <= self.highest and (submessage.kind == NACK_FRAG or submessage.has_bit(index)):
                if self.asked is None:
                    self.asked = Ranges()
                self.asked.add(submessage.sn + index, submessage.sn + index + 1)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def is_resend(self, submessage: Submessage, place: Ranges) -> cython.bint:
        """Record a DATA or a DATA_FRAG, and return whether it is a resend."""
        if self.is_best_effort():
            self.highest = max(self.highest, submessage.sn)
            return False
        piece: i64 = submessage.sn
        count: i64 = 1
        # A sample from the midst of those that were seen to leave was lost before it reached the capture.
        was_passed: cython.bint = self.first < submessage.sn < self.highest
        if submessage.kind == DATA_FRAG:
            piece = (submessage.sn & 0x1FFFFFFF | 0x20000000) << 32 | submessage.first_fragment
            count, was_passed = max(submessage.fragments, 1), False
        if not self.highest:
            self.first = submessage.sn
        self.highest = max(self.highest, submessage.sn)
        is_new: cython.bint = self.sent.add(piece, piece + count) > 0
        is_new_there: cython.bint = place.add(piece, piece + count) > 0
        if self.heartbeat_count < 0:  # an announcement repeats its number, and is no resend
            return False
        return not is_new_there or (
            (was_passed or not is_new) and self.asked is not None and self.asked.has(submessage.sn)
        )
