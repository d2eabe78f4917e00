"""Tells a sample that is sent again from one that is sent for the first time."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import mix
    from ..containers.ranges import Ranges
    from ..containers.table import HashTable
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
    index: HashTable
    flows: i64

    def __init__(self) -> None:
        self.histories, self.index, self.flows = [], HashTable(2048), 0

    @cython.cfunc
    def history(self, a: u64, b: u64, writer: u64) -> History:
        found: i64 = self.index.get(a, b << 32 | writer)
        if found < 0 or self.flows >= MAX_FLOWS // 16:
            if self.flows >= MAX_FLOWS // 16:
                self.histories, self.index, self.flows = [], HashTable(), 0
            found = len(self.histories)
            self.index.put(a, b << 32 | writer, found)
            self.histories.append(History())
            self.flows += 1
        return self.histories[found]

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def see(self, packet: Packet, submessage: Submessage) -> cython.bint:
        """Whether this is data that already went to the same place, or that a reader has asked for since it left."""
        history: History
        index: i64
        if submessage.kind == DATA or submessage.kind == DATA_FRAG:
            return submessage.sn >= 0 and self.data(
                packet, submessage, self.history(submessage.source_a, submessage.source_b, submessage.writer)
            )
        if submessage.kind == HEARTBEAT:
            history = self.history(submessage.source_a, submessage.source_b, submessage.writer)
            if submessage.count < history.heartbeats and submessage.last_sn < history.highest:
                history.restart()
            history.heartbeats = submessage.count
        elif (submessage.kind == ACKNACK or submessage.kind == NACK_FRAG) and submessage.bits and submessage.sn >= 0:
            history = self.history(submessage.target_a, submessage.target_b, submessage.writer)
            for index in range(submessage.bits if submessage.kind == ACKNACK else 1):
                if submessage.sn + index <= history.highest and (
                    submessage.kind == NACK_FRAG or submessage.has_bit(index)
                ):
                    history.asked.add(submessage.sn + index, submessage.sn + index + 1)
        return False

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def data(self, packet: Packet, submessage: Submessage, history: History) -> cython.bint:
        piece: i64 = submessage.sn
        count: i64 = 1
        if submessage.kind == DATA_FRAG:
            piece, count = (
                (submessage.sn & 0x1FFFFFFF | 0x20000000) << 32 | submessage.first_fragment,
                max(submessage.fragments, 1),
            )
        ports: u64 = submessage.reader << 31 ^ packet.source_port << 16 ^ packet.target_port
        key: u64 = mix(mix(mix(packet.addresses(), ports), submessage.target_a), submessage.target_b)
        there: Ranges | None = history.destinations.get(key)
        if there is None:
            there = history.destinations[key] = Ranges()
            self.flows += 1
        # One that is asked for from the midst of what was seen to leave was lost before it reached the capture.
        was_passed: cython.bint = submessage.kind == DATA and history.first < submessage.sn < history.highest
        history.first = history.first if history.highest else submessage.sn
        history.highest = max(history.highest, submessage.sn)
        is_new: cython.bint = history.sent.add(piece, piece + count) > 0
        is_new_there: cython.bint = there.add(piece, piece + count) > 0
        # Best-effort writers never resend, though an announcement repeats its number.
        return history.heartbeats >= 0 and (
            not is_new_there or ((was_passed or not is_new) and history.asked.has(submessage.sn))
        )
