"""Builds Ethernet frames in pcapng blocks, and holds the latest, so that their payloads can be filled in later."""

from collections.abc import Callable
from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import LOWER_HALF, Octets, octets_over

#: So many bytes are held at least. A datagram or a TCP message whose pieces lie further apart stays blank.
HELD_OUTPUT = cython.declare(cython.const[i64], 2 << 20)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=True)
def set_u16(out: Octets, at: i64, value: i64) -> i64:
    """Write a 16-bit number, big-endian."""
    out.set_u8(at, value >> 8 & 0xFF)
    return out.set_u8(at + 1, value & 0xFF)


@cython.cfunc
@cython.exceptval(-1, check=True)
def sum_of(data: Octets, start: i64, end: i64) -> i64:
    """The sum of the big-endian 16-bit words, with its carries not yet folded (RFC 1071)."""
    total: i64 = 0
    while start + 4 <= end:
        total += data.u32(start, False)
        start += 4
    if start + 2 <= end:
        total += data.u16(start, False)
        start += 2
    return total + (data.u8(start) << 8 if start < end else 0)


@cython.cfunc
@cython.exceptval(-1, check=True)
def set_checksum(out: Octets, at: i64, start: i64, end: i64, pseudo_header: i64) -> i64:
    """Put the checksum of the bytes from `start` to `end`, and of a pseudo-header with this sum, at `at`."""
    set_u16(out, at, 0)
    total: i64 = pseudo_header + sum_of(out, start, end)
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return set_u16(out, at, 0xFFFF - total if total != 0xFFFF or not pseudo_header else 0xFFFF)


@cython.final
@cython.cclass
class Output:
    """The output's buffer.

    An offset in `held` changes when `flush` drops the buffer's start. Add `written` to get an offset that stays
    valid.
    """

    write: Callable[[memoryview], object]
    held: Buffer
    written: i64

    def __init__(self, write: Callable[[memoryview], object]) -> None:
        self.write, self.held, self.written = write, Buffer(1 << 16), 0

    @cython.cfunc
    def block(self, content: bytes) -> None:
        at: i64 = self.held.claim(len(content))
        self.held.cells.copy(at, Octets(bytearray(content)), 0, len(content))

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def packet(self, interface: u64, stamp: u64, captured: u64, length: u64) -> i64:
        """Add an Enhanced Packet Block whose frame is zeros. Returns where the frame starts."""
        size: u64 = 32 + (captured + 3) // 4 * 4
        at: i64 = self.held.claim(size)
        out: Octets = self.held.cells
        out.clear(at, size)
        out.set_word(at + size - 8, size << 32)
        out.set_word(at, size << 32 | 6)
        out.set_word(at + 8, stamp >> 32 << 32 | interface)
        out.set_word(at + 16, captured << 32 | stamp & LOWER_HALF)
        out.set_word(at + 20, (length & LOWER_HALF) << 32 | captured)
        return at + 28

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def is_full(self) -> cython.bint:
        return self.held.filled > 4 * HELD_OUTPUT

    @cython.cfunc
    def flush(self, kept: i64) -> None:
        """Write all but the last `kept` bytes."""
        size: i64 = self.held.filled - kept
        view: Any = self.held.cells.view
        self.write(view[:size])
        view[:kept] = view[size : size + kept]
        self.held.filled, self.written = kept, self.written + size


def packet_blocks(content: bytes, frames: object) -> bytes:
    """Return a block for each frame of `content`. Each has five words: its start, end, length, interface and stamp."""
    data: Octets = octets_over(content)
    rows: Octets = octets_over(frames)
    output: Output = Output(len)
    output.held.grow((rows.word(rows.size - 32) - rows.word(0) if rows.size else 0) + rows.size)
    at: i64
    for at in range(0, rows.size, 40):
        size: i64 = rows.word(at + 8) - rows.word(at)
        start: i64 = output.packet(rows.word(at + 24), rows.word(at + 32), size, rows.word(at + 16))
        output.held.cells.copy(start, data, rows.word(at), size)
    return output.held.emptied()
