"""Scans a capture a step at a time, for callers that act between two frames."""

from collections.abc import Callable, Iterable

import cython
from cython import longlong as i64

if not cython.compiled:
    from .containers.table import HashTable
    from .limits import FOREVER
    from .packet import Sink
    from .pcap.records import Records
    from .rewrite.output import Output
    from .scanner import Scanner

#: Copies are handed on once there are this many bytes of them.
COPIES_PIECE = cython.declare(cython.const[i64], 1 << 20)


@cython.final
@cython.cclass
class Stepper:
    """Gives each frame to every one of its `scanners`, which may come and go between two frames.

    `take_copies` is given every frame as a pcapng packet block: a megabyte at a time, and the rest at each `flush`.
    """

    scanners = cython.declare(list, visibility="public")
    frames = cython.declare(i64, visibility="readonly")
    #: The time of the next frame, once `run` has stopped before it.
    next_time = cython.declare(i64, visibility="readonly")
    #: What must be added to a time to give the latest frame's own time stamp. It is 0 for several files.
    clock_offset = cython.declare(i64, visibility="readonly")
    #: The interfaces of all the files, numbered as the copies number them.
    interfaces = cython.declare(list, visibility="readonly")
    interface_index: HashTable
    reader: Scanner
    is_one_file: cython.bint
    holds_frame: cython.bint
    copies: Output | None

    def __init__(
        self,
        captures: Iterable[Records],
        scanners: list[Scanner],
        take_copies: Callable[[memoryview], object] | None = None,
    ) -> None:
        self.scanners, self.interfaces, self.interface_index = scanners, [], HashTable()
        self.frames = self.next_time = self.clock_offset = 0
        self.reader = Scanner(Sink(), None)  # type: ignore[arg-type]
        self.reader.begin(captures)
        self.is_one_file, self.holds_frame = len(self.reader.waiting) == 1, False
        self.copies = Output(take_copies) if take_copies else None

    def run(self, until: i64 = FOREVER, limit: i64 = FOREVER) -> bool:
        """Scan the frames before the time `until`, but no more than `limit` in all. Returns whether more follow."""
        scanner: Scanner
        while self.frames < limit and (self.holds_frame or self.reader.advance()):
            records: Records = self.reader.current
            self.holds_frame = records.time >= until
            if self.holds_frame:
                self.next_time = records.time
                return True
            for scanner in self.scanners:
                scanner.lone_lane = self.reader.lone_lane
                scanner.frame(records)
            self.frames += 1
            self.clock_offset = records.stamp - records.time if self.is_one_file else 0
            if self.copies is not None:
                self.copy(self.copies, records)
        return False

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def copy(self, copies: Output, records: Records) -> i64:
        interface: i64 = self.interface_index.get(records.file, records.interface.number)
        if interface < 0:
            interface = len(self.interfaces)
            self.interface_index.put(records.file, records.interface.number, interface)
            self.interfaces.append(records.interface)
        size: i64 = records.end - records.start
        at: i64 = copies.packet(interface, max(records.time + self.clock_offset, 0), size, records.length)
        copies.held.cells.copy(at, records.buffer, records.start, size)
        if copies.held.filled >= COPIES_PIECE:
            copies.flush(0)
        return 0

    def flush(self) -> None:
        if self.copies is not None and self.copies.held.filled:
            self.copies.flush(0)
