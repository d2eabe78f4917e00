"""Writes numbers and bytes in hexadecimal."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import Octets, octets_over
    from .columns import write_short

#: Each byte's two digits.
HEX_PAIRS = cython.declare(Octets, Octets(bytearray(bytes(range(256)).hex().encode() + bytes(8))))


@cython.cfunc
@cython.exceptval(-1, check=False)
def write_digits(out: Buffer, value: u64, digits: i64) -> i64:
    """Write a number in at least so many digits."""
    while digits < 16 and value >> (4 * digits):
        digits += 1
    at: i64 = out.claim(digits)
    index: i64
    for index in range(digits):
        out.cells.set_u8(at + digits - 1 - index, HEX_PAIRS.u8(2 * (value >> (4 * index) & 15) + 1))
    return 0


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def write_hex(out: Buffer, value: u64, digits: i64) -> i64:
    write_short(out, 0x7830, 2)  # "0x"
    return write_digits(out, value, digits)


@cython.cfunc
@cython.exceptval(-1, check=False)
def write_hex_bytes(out: Buffer, data: Octets, start: i64, size: i64, separator: i64) -> i64:
    """`separator` is a character to put between the bytes, or 0."""
    step: i64 = 3 if separator else 2
    at: i64 = out.claim(step * size + 4)
    out.filled -= 5 if size and separator else 4
    cells: Octets = out.cells
    pairs: Octets = HEX_PAIRS
    index: i64
    for index in range(size):
        cells.set_u32(at + step * index, pairs.u16(2 * data.u8(start + index), True) | separator << 16)
    return 0


def hex_dump(content: bytes) -> str:
    """Return rows of an offset, sixteen bytes in hexadecimal, and the same as characters."""
    data: Octets = octets_over(content)
    out: Buffer = Buffer(5 * data.size + 128)
    at: i64
    index: i64
    _byte: i64
    for at in range(0, data.size, 16):
        size: i64 = min(data.size - at, 16)
        write_digits(out, at, 4)
        write_short(out, 0x2020, 2)
        write_hex_bytes(out, data, at, size, 32)
        for _byte in range(17 - size):
            write_short(out, 0x202020, 3)
        for index in range(at, at + size):
            byte: i64 = data.u8(index)
            write_short(out, byte if 32 <= byte < 127 else 46, 1)  # "."
        write_short(out, 10, 1)  # a new line
    return out.emptied().decode()
