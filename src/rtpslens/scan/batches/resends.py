"""Tells a sample that is sent again from one that is sent for the first time."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import mix
    from ..containers.ranges import Ranges
    from ..containers.table import Table
    from ..limits import MAX_FLOWS
    from ..packet import Packet, Part
    from ..rtps.messages import ACKNACK, DATA, DATA_FRAG, HEARTBEAT, NACK_FRAG


@cython.final
@cython.cclass
class Numbers:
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
class History:
    """What one writer has sent. A piece is a sample or, with the highest bit set, one of its fragments."""

    sent: Ranges
    asked: Ranges  # samples that a reader asked for after they were sent
    destinations: dict[int, Ranges]
    first: i64
    highest: i64
    heartbeats: i64  # the latest count; -1 for a writer that has sent none, and so resends nothing

    def __init__(self) -> None:
        self.restart()

    @cython.cfunc
    def restart(self) -> None:
        self.first = 0
        self.sent, self.asked, self.destinations, self.highest, self.heartbeats = Ranges(), Ranges(), {}, 0, -1


@cython.final
@cython.cclass
class Resends:
    histories: list[History]
    index: Table
    flows: i64

    def __init__(self) -> None:
        self.histories, self.index, self.flows = [], Table(2048), 0

    @cython.cfunc
    def history(self, a: u64, b: u64, writer: u64) -> History:
        found: i64 = self.index.get(a, b << 32 | writer)
        if found < 0 or self.flows >= MAX_FLOWS // 16:
            if self.flows >= MAX_FLOWS // 16:
                self.histories, self.index, self.flows = [], Table(), 0
            found = len(self.histories)
            self.index.put(a, b << 32 | writer, found)
            self.histories.append(History())
            self.flows += 1
        return self.histories[found]

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def see(self, packet: Packet, part: Part) -> cython.bint:
        """Whether this is data that already went to the same place, or that a reader has asked for since it left."""
        history: History
        index: i64
        if part.kind == DATA or part.kind == DATA_FRAG:
            return part.sn >= 0 and self.data(packet, part, self.history(part.source_a, part.source_b, part.writer))
        if part.kind == HEARTBEAT:
            history = self.history(part.source_a, part.source_b, part.writer)
            if part.count < history.heartbeats and part.last_sn < history.highest:
                history.restart()
            history.heartbeats = part.count
        elif (part.kind == ACKNACK or part.kind == NACK_FRAG) and part.bits and part.sn >= 0:
            history = self.history(part.target_a, part.target_b, part.writer)
            for index in range(part.bits if part.kind == ACKNACK else 1):
                if part.sn + index <= history.highest and (part.kind == NACK_FRAG or part.has_bit(index)):
                    history.asked.add(part.sn + index, part.sn + index + 1)
        return False

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def data(self, packet: Packet, part: Part, history: History) -> cython.bint:
        piece: i64 = part.sn
        count: i64 = 1
        if part.kind == DATA_FRAG:
            piece, count = (part.sn & 0x1FFFFFFF | 0x20000000) << 32 | part.first_fragment, max(part.fragments, 1)
        ports: u64 = part.reader << 31 ^ packet.source_port << 16 ^ packet.target_port
        key: u64 = mix(mix(mix(packet.addresses(), ports), part.target_a), part.target_b)
        there: Ranges | None = history.destinations.get(key)
        if there is None:
            there = history.destinations[key] = Ranges()
            self.flows += 1
        # One that is asked for from the midst of what was seen to leave was lost before it reached the capture.
        was_passed: cython.bint = part.kind == DATA and history.first < part.sn < history.highest
        history.first = history.first if history.highest else part.sn
        history.highest = max(history.highest, part.sn)
        is_new: cython.bint = history.sent.add(piece, piece + count) > 0
        is_new_there: cython.bint = there.add(piece, piece + count) > 0
        # Best-effort writers never resend, though an announcement repeats its number.
        return history.heartbeats >= 0 and (
            not is_new_there or ((was_passed or not is_new) and history.asked.has(part.sn))
        )
