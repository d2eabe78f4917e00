"""The one place where captured bytes are touched. Every access is checked against the buffer's bounds."""

from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if cython.compiled:
    from cython.cimports.libc.string import memmove, memset

ALL_BITS = cython.declare(cython.const[u64], 0xFFFFFFFFFFFFFFFF)
LOWER_HALF = cython.declare(cython.const[u64], 0xFFFFFFFF)
GOLDEN = cython.declare(cython.const[u64], 0x9E3779B97F4A7C15)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def mix(state: u64, value: u64) -> u64:
    """One step of a fast, non-cryptographic hash."""
    state = ((state ^ value) * GOLDEN) & ALL_BITS
    return state ^ (state >> 29)


@cython.cfunc
@cython.exceptval(-1, check=False)
def out_of_bounds() -> i64:
    """Raise IndexError. This is a function of its own so that its callers stay small enough to be inlined."""
    raise IndexError("read past the end of a buffer")


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def put_bytes(p: cython.p_uchar, i: i64, value: u64, size: i64) -> i64:
    """Write a number, little-endian, at a place that `Octets` has checked."""
    if cython.compiled:  # only for little-endian machines
        memmove(p + i, cython.address(value), size)
    else:
        p[i : i + size] = (value & ALL_BITS).to_bytes(8, "little")[:size]
    return 0


@cython.final
@cython.cclass
class Octets:
    """A buffer of fixed size."""

    view = cython.declare(object, visibility="readonly")
    data: bytearray
    at: cython.p_uchar
    size: i64
    roomy: u64  # below this place, eight bytes can be read

    def __init__(self, data: bytearray) -> None:
        self.view = memoryview(data)  # while it lives, `data` cannot be resized, so `at` stays valid
        self.data = data
        self.at = data
        self.size, self.roomy = len(data), max(len(data) - 7, 0)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def check(self, i: i64, count: i64) -> i64:
        if i < 0 or count < 0 or i > self.size - count:
            out_of_bounds()
            return -1
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def check_short(self, i: i64, count: i64) -> i64:
        """Check an access of at most eight bytes.

        In compiled code a negative offset is a huge unsigned number, so one test is enough.
        """
        if cython.compiled and cython.cast(u64, i) < self.roomy:
            return 0
        return self.check(i, count)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def u8(self, i: i64) -> i64:
        self.check_short(i, 1)
        value: i64 = self.at[i]
        return value

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def u16(self, i: i64, little: cython.bint) -> i64:
        self.check_short(i, 2)
        a: i64 = self.at[i]
        b: i64 = self.at[i + 1]
        return b << 8 | a if little else a << 8 | b

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def u32(self, i: i64, little: cython.bint) -> i64:
        self.check_short(i, 4)
        p: cython.p_uchar = self.at
        if cython.compiled:
            p, i = p + i, 0
        a: i64 = p[i]
        b: i64 = p[i + 1]
        c: i64 = p[i + 2]
        d: i64 = p[i + 3]
        return d << 24 | c << 16 | b << 8 | a if little else a << 24 | b << 16 | c << 8 | d

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def word(self, i: i64) -> u64:
        """Read eight bytes, little-endian."""
        self.check_short(i, 8)
        return self.checked_word(i)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def signed_word(self, i: i64) -> i64:
        value: i64 = self.word(i)
        if not cython.compiled:
            value -= value >> 63 << 64
        return value

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def halves(self, i: i64, little: cython.bint) -> u64:
        """Read two numbers of four bytes into one word, with the first in its lower half."""
        if little:
            return self.word(i)
        second: u64 = self.u32(i + 4, False)
        return second << 32 | self.u32(i, False)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def checked_word(self, i: i64) -> u64:
        """Read eight bytes that have been checked. The C compiler makes one load, but only from constant indices."""
        p: cython.p_uchar = self.at
        if cython.compiled:
            p, i = p + i, 0
        a: u64 = p[i]
        b: u64 = p[i + 1]
        c: u64 = p[i + 2]
        d: u64 = p[i + 3]
        e: u64 = p[i + 4]
        f: u64 = p[i + 5]
        g: u64 = p[i + 6]
        h: u64 = p[i + 7]
        return a | b << 8 | c << 16 | d << 24 | e << 32 | f << 40 | g << 48 | h << 56

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def set_u8(self, i: i64, value: i64) -> i64:
        """Write one byte, and return its place."""
        self.check_short(i, 1)
        self.at[i] = value
        return i

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def set_u32(self, i: i64, value: i64) -> i64:
        self.check_short(i, 4)
        put_bytes(self.at, i, value, 4)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def set_word(self, i: i64, value: u64) -> i64:
        self.check_short(i, 8)
        put_bytes(self.at, i, value, 8)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add_to_word(self, i: i64, amount: u64) -> i64:
        self.check_short(i, 8)
        put_bytes(self.at, i, self.checked_word(i) + amount, 8)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def set_words(self, i: i64, a: u64, b: u64, c: u64, d: u64) -> i64:
        self.check(i, 32)
        p: cython.p_uchar = self.at
        put_bytes(p, i, a, 8)
        put_bytes(p, i + 8, b, 8)
        put_bytes(p, i + 16, c, 8)
        put_bytes(p, i + 24, d, 8)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def copy(self, to: i64, source: "Octets", start: i64, count: i64) -> i64:
        """Copy bytes from another buffer, or from elsewhere in this one."""
        self.check(to, count)
        source.check(start, count)
        if cython.compiled:
            memmove(self.at + to, source.at + start, count)
        else:
            self.at[to : to + count] = source.at[start : start + count]
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def clear(self, start: i64, count: i64) -> i64:
        self.check(start, count)
        if cython.compiled:
            memset(self.at + start, 0, count)
        else:
            self.at[start : start + count] = bytes(count)
        return 0

    @cython.cfunc
    def take(self, start: i64, end: i64) -> bytes:
        self.check(start, end - start)
        return bytes(self.at[start:end])

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def digest(self, start: i64, end: i64, state: u64) -> u64:
        if start < end:
            self.check(start, end - start)
        while start + 16 <= end:
            state = mix(state, (self.checked_word(start) + mix(GOLDEN, self.checked_word(start + 8))) & ALL_BITS)
            start += 16
        while start < end:
            state = mix(state, self.u32(start, True) if start + 4 <= end else self.u8(start))
            start += 4 if start + 4 <= end else 1
        return state


@cython.cfunc
def octets_over(memory: Any) -> Octets:
    """Return a view of the bytes of an array, of `bytes` or of mapped memory. It has no `data`.

    Only memory that is writable may be written through it.
    """
    octets: Octets = Octets(bytearray())
    view: Any = memoryview(memory)
    if view.nbytes:
        octets.view = view = view.cast("B")
        cells: cython.const[cython.uchar][::1] = view  # type: ignore[valid-type]
        if cython.compiled:
            octets.at = cython.cast(cython.p_uchar, cython.address(cells[0]))
        else:
            octets.at = cells
        octets.size, octets.roomy = view.nbytes, max(view.nbytes - 7, 0)
    return octets
