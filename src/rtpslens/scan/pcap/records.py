"""Reads pcap and pcapng (draft-ietf-opsawg-pcap, draft-ietf-opsawg-pcapng), one record at a time."""

from collections.abc import Callable, Iterable
from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets
    from ..limits import FOREVER, MAX_RECORD, REORDERING, SECOND, SETBACK, SETBACKS_FOLLOWED

READ_SIZE = cython.declare(cython.const[i64], 1 << 19)  # small enough to stay in the processor's cache

SECTION_BLOCK = cython.declare(cython.const[i64], 0x0A0D0D0A)
BYTE_ORDER_MAGIC = cython.declare(cython.const[i64], 0x1A2B3C4D)
#: The magic numbers of pcap: nanoseconds in a tick, and the size of a record's header.
PCAP_MAGICS = {0xA1B2C3D4: (1000, 16), 0xA1B23C4D: (1, 16), 0xA1B2CD34: (1000, 24)}
#: pcapng's options that count lost packets.
EPB_DROP_COUNT, ISB_INTERFACE_DROPS, ISB_SYSTEM_DROPS = 4, 5, 7
COMMENT = 1
#: A packet's options that are one number: flags, drop count, packet id and queue.
EPB_NUMBERS = (2, 4, 5, 6)
#: The spans of lost frames that are told apart in one file.
MAX_DROPS = 4096
#: Not packets, but Wireshark gives them frame numbers: custom blocks, journal entries, system calls.
NUMBERED_BLOCKS = frozenset((0x00000BAD, 0x40000BAD, 0x00000009, 0x00000204, 0x00000216, 0x00000221))


@cython.cfunc
def comments_in(options: list[tuple[int, bytes]]) -> list[str]:
    return [value.decode(errors="replace") for code, value in options if code == COMMENT]


@cython.final
@cython.auto_pickle(True)
@cython.cclass
class Interface:
    name = cython.declare(object, visibility="readonly")
    filter = cython.declare(object, visibility="readonly")
    link = cython.declare(i64, visibility="readonly")
    snap_length = cython.declare(i64, visibility="readonly")
    description = cython.declare(object, visibility="readonly")
    comments = cython.declare(list, visibility="readonly")
    remarks = cython.declare(list, visibility="readonly")  # the comments of its statistics blocks
    truncated = cython.declare(i64, visibility="readonly")  # packets that were captured only in part
    dropped = cython.declare(i64, visibility="readonly")  # -1 unless the file says
    #: Each statistics block that counts drops: (its time stamp, the drops since the interface's start).
    statistics = cython.declare(list, visibility="readonly")
    statistics_time: i64  # of those statistics; 0 before the first
    number: i64
    ticks_per_second: int
    tick = cython.declare(i64, visibility="readonly")  # in nanoseconds; 0 if that is no whole number
    max_ticks: u64
    epoch: int
    last: i64

    def __init__(self, number: i64, link: i64, snap_length: i64) -> None:
        self.number, self.link, self.snap_length = number, link, snap_length
        self.name = self.filter = self.description = None
        self.comments, self.remarks, self.statistics, self.dropped = [], [], [], -1
        self.last = self.truncated = self.statistics_time = 0
        self.set_clock(10**6, 0)

    @cython.cfunc
    def set_clock(self, ticks_per_second: int, epoch: int) -> None:
        self.ticks_per_second, self.epoch = ticks_per_second, epoch
        self.tick = SECOND // ticks_per_second if SECOND % ticks_per_second == 0 and not epoch else 0
        self.max_ticks = FOREVER // self.tick if self.tick else 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def nanoseconds(self, ticks: u64) -> i64:
        if ticks < self.max_ticks:
            return ticks * self.tick
        exact: int = ticks
        return max(0, min(exact * SECOND // self.ticks_per_second + self.epoch * SECOND, FOREVER))


@cython.final
@cython.auto_pickle(True)
@cython.cclass
class Records:
    """Reads one capture. After `advance`, the fields describe its next packet.

    `read` fills a buffer and returns how much it gave, 0 at the end. `offset` is added to this capture's times,
    `begins` is the first of them where it is known, and captures in one `lane` were made at the same place.
    """

    file = cython.declare(i64, visibility="readonly")
    lane = cython.declare(i64, visibility="readonly")
    begins = cython.declare(i64, visibility="readonly")
    packets = cython.declare(i64, visibility="readonly")
    first_stamp = cython.declare(i64, visibility="readonly")
    stamp = cython.declare(i64, visibility="readonly")  # as the file has it
    time = cython.declare(i64, visibility="readonly")  # with the offset, and with steps back taken out
    steps = cython.declare(i64, visibility="readonly")
    interfaces = cython.declare(list, visibility="readonly")
    #: Frames that the recorder says it lost: (start, end, how many), on the clock of `time`.
    drops = cython.declare(list, visibility="readonly")
    comments = cython.declare(list, visibility="readonly")  # of the file's sections
    #: None, or the current packet's options as (code, value), with numbers in little-endian order.
    packet_options = cython.declare(object, visibility="readonly")
    #: The packets, counted from 0, whose stamp is well before that of the one before. Only the first few are kept.
    setbacks = cython.declare(list, visibility="readonly")
    recognised = cython.declare(cython.bint, visibility="readonly")
    problem = cython.declare(str, visibility="readonly")  # why reading ended before the file did
    number = cython.declare(i64, visibility="readonly")
    read: Callable[[memoryview], int]
    offset: i64
    #: Those that are still to come, the next last: (frame number, its time before any correction, change).
    corrections: list[tuple[int, int, int]]
    is_corrected: cython.bint
    correction_number: i64  # of the next
    correction_time: i64  # what that frame's time will be
    changes: i64  # the sum of those that have been made
    latest: i64  # the latest time before any correction
    correction: i64  # what the current frame's time has had added
    skipped: i64
    limit: i64
    first_time = cython.declare(i64, visibility="readonly")
    buffer: Octets
    position: i64
    filled: i64
    passed: i64  # bytes before the buffer's first
    little: cython.bint
    record_header = cython.declare(i64, visibility="readonly")  # 0 for pcapng
    section: i64  # the number of this section's first interface
    interface: Interface
    start: i64
    end: i64
    length: i64

    def __init__(
        self, read: Callable[[memoryview], int], file: i64 = 0, lane: i64 = 0, offset: i64 = 0, begins: i64 = 0
    ) -> None:
        self.read, self.file, self.lane, self.offset, self.begins = read, file, lane, offset, begins
        self.packets = self.first_stamp = self.stamp = self.time = self.steps = self.number = 0
        self.position = self.filled = self.passed = self.record_header = self.section = self.first_time = 0
        self.interfaces, self.drops, self.comments, self.setbacks, self.packet_options = [], [], [], [], None
        self.skipped, self.limit = 0, FOREVER
        self.changes = self.latest = self.correction = 0
        self.correct_by(())
        self.recognised = False
        self.problem = ""
        self.buffer = Octets(bytearray())

    def only(self, first: i64, end: int | None) -> None:
        """Give only the packets from `first` up to `end`, counted from 0."""
        self.skipped, self.limit = first, FOREVER if end is None else end

    def correct_by(self, corrections: Iterable[tuple[int, int, int]]) -> None:
        """Keep the times on another capture's clock: each is a frame's number, its time, and a change of the offset."""
        self.corrections = list(corrections)[::-1]
        self.is_corrected = bool(self.corrections)
        self.await_correction()

    @cython.cfunc
    def await_correction(self) -> None:
        number, time, change = self.corrections[-1] if self.corrections else (FOREVER, FOREVER, 0)
        self.correction_number, self.correction_time = number, max(0, min(time + self.changes + change, FOREVER))

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def correct(self) -> i64:
        """Add the corrections to the time. A step forward is taken out early, at the frame at which it shows."""
        self.latest = max(self.latest, self.time)
        while self.corrections and (
            self.number >= self.correction_number or self.latest + self.changes > self.correction_time
        ):
            *_, change = self.corrections.pop()
            self.changes += change
            self.await_correction()
        self.correction = max(0, min(self.latest + self.changes, FOREVER)) - self.time
        self.time += self.correction
        return 0

    def close(self) -> None:
        """Release the capture's bytes. What has been learnt about the capture stays, and can be pickled."""
        self.read = self.buffer = None  # type: ignore[assignment]
        self.limit = 0

    def next_offset(self) -> int:
        """Where in the uncompressed capture the next record starts."""
        return self.passed + self.position

    def resumed(self, read: Callable[[memoryview], int]) -> "Records":
        """A copy that goes on with the next record. `read` must give the capture's bytes from `next_offset` on."""
        copy: Records = Records(read, self.file, self.lane, self.offset, self.begins)
        copy.packets, copy.number, copy.stamp, copy.time = self.packets, self.number, self.stamp, self.time
        copy.recognised, copy.little, copy.record_header = self.recognised, self.little, self.record_header
        copy.first_stamp, copy.first_time = self.first_stamp, self.first_time
        copy.passed, copy.section = self.passed + self.position, self.section
        interface: Interface
        for interface in self.interfaces:
            copy.interface = Interface(interface.number, interface.link, interface.snap_length)
            copy.interface.set_clock(interface.ticks_per_second, interface.epoch)
            copy.interface.last = interface.last
            copy.interfaces.append(copy.interface)
        return copy

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def advance(self) -> cython.bint:
        while self.packets < self.limit and (self.recognised or self.file_header()):
            if not (self.pcap_record() if self.record_header else self.block()):
                break
            if self.packets > self.skipped:
                return True
        if not self.problem and self.filled > self.position and self.packets < self.limit:
            self.problem = "is cut off in the middle of a record"
        self.buffer = Octets(bytearray())
        return False

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def has_next(self) -> cython.bint:
        """Whether the next packet has already been read, so that `advance` will not wait for it."""
        room: i64 = self.filled - self.position
        if room < 16:
            return False
        if self.record_header:
            return self.record_header + self.buffer.u32(self.position + 8, self.little) <= room
        is_packet: cython.bint = self.buffer.u32(self.position, self.little) == 6
        return is_packet and self.buffer.u32(self.position + 4, self.little) <= room

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def need(self, count: i64) -> cython.bint:
        return self.filled - self.position >= count or self.fill(count)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def fill(self, count: i64) -> cython.bint:
        old: Octets = self.buffer
        size: i64 = max(count, min(8 * max(self.passed + self.filled, 1024), READ_SIZE))  # a small file needs little
        if size > old.size:
            self.buffer = Octets(bytearray(size))
        self.filled -= self.position
        self.buffer.copy(0, old, self.position, self.filled)
        self.passed += self.position
        self.position = 0
        view: Any = self.buffer.view
        while self.filled < count:
            got: i64 = self.read(view[self.filled :])
            if not got:
                return False
            self.filled += got
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def damaged(self, what: str) -> cython.bint:
        self.problem = f"is damaged at byte {self.passed + self.position}: {what}"
        return False

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def file_header(self) -> cython.bint:
        if not self.need(4):
            return False
        self.little = self.buffer.u32(0, True) in PCAP_MAGICS
        magic: i64 = self.buffer.u32(0, self.little)
        if magic in PCAP_MAGICS and self.need(24):
            tick, self.record_header = PCAP_MAGICS[magic]
            self.interface = Interface(0, self.buffer.u32(20, self.little) & 0xFFFF, self.buffer.u32(16, self.little))
            self.interface.set_clock(SECOND // tick, 0)
            self.interfaces.append(self.interface)
            self.position = 24
            self.recognised = True
        elif magic == SECTION_BLOCK and self.need(12):
            self.recognised = self.buffer.u32(8, self.buffer.u8(8) == 0x4D) == BYTE_ORDER_MAGIC
        return self.recognised

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def pcap_record(self) -> cython.bint:
        if not self.need(self.record_header):
            return False
        captured: i64 = self.buffer.u32(self.position + 8, self.little)
        length: i64 = self.buffer.u32(self.position + 12, self.little)
        if captured > MAX_RECORD:
            return self.damaged(f"a record claims {captured} bytes, and the limit is {MAX_RECORD}")
        if not length and not self.buffer.word(self.position):
            return self.damaged("zeros stand where a record should")
        if not self.need(self.record_header + captured):
            return False
        at: i64 = self.position
        self.position += self.record_header + captured
        fraction: i64 = self.buffer.u32(at + 4, self.little) * self.interface.tick
        return self.found(
            at + self.record_header, captured, length, self.buffer.u32(at, self.little) * SECOND + fraction
        )

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def found(self, start: i64, captured: i64, length: i64, stamp: i64) -> cython.bint:
        if stamp < self.stamp - SETBACK:
            self.note_setback(stamp)
        self.start, self.end, self.length, self.stamp = start, start + captured, max(length, captured), stamp
        self.number += 1
        self.packets += 1
        self.interface.truncated += captured < length
        if self.packets <= self.skipped:
            return True
        if self.packets == self.skipped + 1:
            self.first_stamp, self.first_time = stamp, min(stamp + self.offset, FOREVER)
        if stamp + self.offset < self.interface.last - REORDERING:
            self.offset = self.time - self.correction - stamp
            self.steps += 1
        self.time = self.interface.last = min(stamp + self.offset, FOREVER)
        if self.is_corrected:
            self.correct()
        return True

    @cython.cfunc
    def note_setback(self, stamp: i64) -> None:
        """Note where time goes back. A recorder keeps the packets of several interfaces only roughly in order."""
        if len(self.setbacks) <= SETBACKS_FOLLOWED and (len(self.interfaces) == 1 or stamp < self.stamp - REORDERING):
            self.setbacks.append(self.packets)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def block(self) -> cython.bint:
        while self.need(12):
            kind: i64 = self.buffer.u32(self.position, self.little)
            if kind == SECTION_BLOCK:
                self.little = self.buffer.u8(self.position + 8) == 0x4D
                if self.buffer.u32(self.position + 8, self.little) != BYTE_ORDER_MAGIC:
                    return self.damaged("a section has no byte-order mark")
                self.section = len(self.interfaces)
            size: i64 = self.buffer.u32(self.position + 4, self.little)
            if size < 12 or size > MAX_RECORD or size & 3:
                return self.damaged(f"a block claims {size} bytes; it must be a multiple of 4 from 12 to {MAX_RECORD}")
            if not self.need(size):
                return False
            at: i64 = self.position + 8
            end: i64 = self.position + size - 4
            if self.buffer.u32(end, self.little) != size:
                return self.damaged("a block's two lengths differ")
            if kind == 6 or kind == 2 or kind == 3:
                if not self.packet_block(kind, at, end):
                    return self.damaged("a packet does not fit its block, or names no interface")
                self.position += size
                return True
            self.other_block(kind, at, end)
            self.position += size
        return False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def select(self, index: i64) -> cython.bint:
        if self.section + index >= len(self.interfaces):
            return False
        self.interface = self.interfaces[self.section + index]
        return True

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def packet_block(self, kind: i64, at: i64, end: i64) -> cython.bint:
        data: Octets = self.buffer
        self.packet_options = None
        captured: i64
        if kind == 3:  # a simple packet has no time, and belongs to the first interface
            if at + 4 > end or not self.select(0):
                return False
            length: i64 = data.u32(at, self.little)
            captured = min(length, end - at - 4, self.interface.snap_length or length)
            return self.found(at + 4, captured, length, self.stamp)
        if at + 20 > end or not self.select(data.u32(at, self.little) if kind == 6 else data.u16(at, self.little)):
            return False
        high: u64 = data.u32(at + 4, self.little)
        stamp: i64 = self.interface.nanoseconds(high << 32 | data.u32(at + 8, self.little))
        captured = data.u32(at + 12, self.little)
        before: i64 = self.time
        if at + 20 + captured > end or not self.found(at + 20, captured, data.u32(at + 16, self.little), stamp):
            return False
        options_at: i64 = at + 20 + ((captured + 3) & ~3)
        if options_at < end:
            options = self.options(options_at, end)
            self.packet_options = [
                (code, value if self.little or code not in EPB_NUMBERS else value[::-1]) for code, value in options
            ]
            if lost := self.number_in(dict(options), EPB_DROP_COUNT):
                self.add_drop(before or self.time, self.time, lost)
        return True

    @cython.cfunc
    def number_in(self, options: dict[int, bytes], code: int) -> int:
        return int.from_bytes(options.get(code, b"")[:8], "little" if self.little else "big")

    @cython.cfunc
    def add_drop(self, start: i64, end: i64, count: int) -> None:
        self.interface.dropped = min(max(self.interface.dropped, 0) + count, FOREVER)
        if len(self.drops) >= MAX_DROPS:  # the last entry takes in all that follow
            earlier_start, _, earlier_count = self.drops.pop()
            start, count = earlier_start, earlier_count + count
        if count and self.packets > self.skipped:
            self.drops.append((start, end, count))

    @cython.cfunc
    def statistics_block(self, at: i64, end: i64) -> None:
        """Read an Interface Statistics Block.

        Its counts are totals, so their growth is what was lost since the previous block.
        """
        interface: Interface = self.interface
        listed = self.options(at + 12, end)
        interface.remarks += comments_in(listed)
        options = dict(listed)
        if ISB_INTERFACE_DROPS not in options and ISB_SYSTEM_DROPS not in options:
            return
        total = self.number_in(options, ISB_INTERFACE_DROPS) + self.number_in(options, ISB_SYSTEM_DROPS)
        high: u64 = self.buffer.u32(at + 4, self.little)
        stamp: i64 = interface.nanoseconds(high << 32 | self.buffer.u32(at + 8, self.little))
        if len(interface.statistics) > 1 and interface.statistics[-2][1] == total:
            interface.statistics.pop()  # of a run of equal counts, the first and the last say all
        interface.statistics.append((stamp, total))
        time: i64 = min(stamp + self.offset + self.changes, FOREVER) if stamp >= self.first_stamp else self.time
        since: i64 = interface.statistics_time or self.first_time or time
        self.add_drop(min(since, time), time, max(total - max(interface.dropped, 0), 0))
        interface.statistics_time = time

    @cython.cfunc
    def other_block(self, kind: i64, at: i64, end: i64) -> None:
        data: Octets = self.buffer
        order: Any = "little" if self.little else "big"
        if kind == 1 and at + 8 <= end:
            listed = self.options(at + 8, end)
            options = dict(listed)
            interface: Interface = Interface(
                len(self.interfaces), data.u16(at, self.little), data.u32(at + 4, self.little)
            )
            interface.name = options.get(2, b"").decode(errors="replace") or None
            interface.description = options.get(3, b"").decode(errors="replace") or None
            interface.comments = comments_in(listed)
            if options.get(11, b"").startswith(b"\0"):
                interface.filter = options[11][1:].decode(errors="replace") or None
            resolution: int = (options.get(9) or b"\x06")[0]
            epoch = int.from_bytes(options.get(14, b""), order, signed=True)
            interface.set_clock(pow(2 if resolution & 0x80 else 10, resolution & 0x7F), epoch)
            self.interfaces.append(interface)
        elif kind == 5 and at + 12 <= end and self.select(data.u32(at, self.little)):
            self.statistics_block(at, end)
        elif kind == SECTION_BLOCK:
            self.comments += comments_in(self.options(at + 16, end))
        elif kind in NUMBERED_BLOCKS:
            self.number += 1

    @cython.cfunc
    def options(self, at: i64, end: i64) -> list[tuple[int, bytes]]:
        found = []
        while at + 4 <= end and self.buffer.u16(at, self.little):
            size: i64 = self.buffer.u16(at + 2, self.little)
            found.append((self.buffer.u16(at, self.little), self.buffer.take(at + 4, min(at + 4 + size, end))))
            at += 4 + ((size + 3) & ~3)
        return found
