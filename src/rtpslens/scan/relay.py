"""Carries what the layers below RTPS find from one process to another, through memory that both have mapped.

The memory is a ring of slots, and each holds a row of events: four words, a `Packet`, then some bytes. Only compiled
code can use it, since the packet crosses as the bytes of its fields.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython import longlong as i64

if cython.compiled:
    from cython.cimports.libc.string import memmove
else:
    from .containers.octets import Octets, octets_over
    from .limits import MAX_RECORD, MAX_TCP_MESSAGE
    from .packet import RTPS, Packet, Sink
    from .rtps.messages import Messages
    from .scanner import Scanner

#: A slot is handed over once it holds this much. It has room for the largest message too, which is seldom touched.
SLOT_FILL = cython.declare(cython.const[i64], 1 << 19)
RELAY_SLOT_SIZE = cython.declare(i64, 2 * SLOT_FILL + max(MAX_RECORD, MAX_TCP_MESSAGE))
RELAY_SLOTS = 8
RELAY_MEMORY = (1 + RELAY_SLOTS) * RELAY_SLOT_SIZE
#: Events are written to a draft, which lies before the slots, and is moved to one when it holds this much. Between
#: cores that share no cache, small writes to memory that the other core has read would double the time.
DRAFT_FILL = cython.declare(cython.const[i64], 1 << 14)

#: An event's first word has its kind, and this flag if it is the last of its frame.
ENDS_FRAME = cython.declare(cython.const[i64], 0x10)
MESSAGE_EVENT = cython.declare(cython.const[i64], 1)
CONTROL_EVENT = cython.declare(cython.const[i64], 2)
INCOMPLETE_EVENT = cython.declare(cython.const[i64], 3)
MALFORMED_EVENT = cython.declare(cython.const[i64], 4)
EVENT_SIZE = cython.declare(cython.const[i64], 32)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def fields_of(packet: Packet) -> cython.p_uchar:
    return cython.cast(cython.p_uchar, cython.address(packet.frame))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def fields_size(packet: Packet) -> i64:
    size: i64 = cython.cast(cython.p_uchar, cython.address(packet.end_of_fields)) - fields_of(packet)
    return size


@cython.final
@cython.cclass
class Relay(Sink):
    """The sink of the process that reads. `hand_over(start, end)` passes a slot on, and waits for a free one."""

    memory: Octets
    hand_over: Any
    slot: i64  # where the one in hand starts
    end: i64  # where its events end
    at: i64  # where those of the draft end
    latest: i64  # where in the draft the latest event of the frame in hand starts, if it is a message; else -1

    def __init__(self, memory: object, hand_over: Callable[[int, int], None]) -> None:
        self.memory, self.hand_over = octets_over(memory), hand_over
        self.slot, self.end, self.at, self.latest = RELAY_SLOT_SIZE, RELAY_SLOT_SIZE, 0, -1

    def flush(self) -> None:
        self.move_draft()
        self.hand_over(self.slot, self.end)
        self.slot = self.end = self.slot % (self.memory.size - RELAY_SLOT_SIZE) + RELAY_SLOT_SIZE

    @cython.cfunc
    def move_draft(self) -> None:
        self.memory.copy(self.end, self.memory, 0, self.at)
        self.end, self.at, self.latest = self.end + self.at, 0, -1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add(self, kind: i64, packet: Packet, data: Octets, start: i64, end: i64, a: i64, b: i64) -> i64:
        if self.at >= DRAFT_FILL:
            self.move_draft()
            if self.end - self.slot >= SLOT_FILL:
                self.flush()
        at: i64 = self.at + EVENT_SIZE + fields_size(packet)
        self.memory.set_words(self.at, kind, end - start, a, b)
        self.memory.copy(at, data, start, end - start)
        memmove(self.memory.at + self.at + EVENT_SIZE, fields_of(packet), fields_size(packet))  # between those two
        self.latest = self.at if kind == MESSAGE_EVENT and not packet.incomplete else -1
        self.at = at + ((end - start + 7) & ~7)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def message(self, packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> cython.bint:
        self.add(MESSAGE_EVENT, packet, data, start, end, wire_end - start, 0)
        return False

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def control(self, packet: Packet, data: Octets, start: i64, end: i64) -> i64:
        return self.add(CONTROL_EVENT, packet, data, start, max(start, end), 0, 0)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def incomplete_datagram(self, packet: Packet, size: i64, has_first: cython.bint) -> i64:
        return self.add(INCOMPLETE_EVENT, packet, self.memory, 0, 0, size, has_first)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def malformed(self, packet: Packet, reason: str) -> i64:
        text: Octets = Octets(bytearray(reason.encode()))
        return self.add(MALFORMED_EVENT, packet, text, 0, text.size, 0, 0)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def frame_done(self, packet: Packet) -> i64:
        """A UDP datagram's message is the last that is read of its frame, so its event can end the frame too."""
        if self.latest >= 0 and packet.content == RTPS and not packet.over_tcp:
            self.memory.set_word(self.latest, MESSAGE_EVENT | ENDS_FRAME)
        else:
            self.add(ENDS_FRAME, packet, self.memory, 0, 0, 0, 0)
        self.latest = -1
        return 0


@cython.final
@cython.cclass
class Replay:
    """Gives a `Relay`'s events to a scanner's sink, as if that scanner had read the frames itself."""

    memory: Octets
    messages: Messages
    packet: Packet

    def __init__(self, memory: object, scanner: Scanner) -> None:
        self.memory, self.messages, self.packet = octets_over(memory), scanner.network.messages, Packet()

    def take(self, at: i64, slot_end: i64) -> None:
        memory: Octets = self.memory
        packet: Packet = self.packet
        sink: Sink = self.messages.sink
        while at < slot_end:
            kind: i64 = memory.word(at)
            memory.check(at + EVENT_SIZE, fields_size(packet))
            memmove(fields_of(packet), memory.at + at + EVENT_SIZE, fields_size(packet))
            start: i64 = at + EVENT_SIZE + fields_size(packet)
            size: i64 = memory.word(at + 8)
            a: i64 = memory.word(at + 16)
            if kind & 0xF == MESSAGE_EVENT:
                self.messages.walk(packet, memory, start, start + size, start + a)
            elif kind & 0xF == CONTROL_EVENT:
                sink.control(packet, memory, start, start + size)
            elif kind & 0xF == INCOMPLETE_EVENT:
                sink.incomplete_datagram(packet, a, memory.word(at + 24) != 0)
            elif kind & 0xF == MALFORMED_EVENT:
                sink.malformed(packet, memory.take(start, start + size).decode())
            if kind & ENDS_FRAME:
                sink.frame_done(packet)
            at = start + ((size + 7) & ~7)
