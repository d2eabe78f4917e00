"""A buffer that grows, and can be emptied and used again."""

import cython
from cython import longlong as i64

if not cython.compiled:
    from .octets import Octets


@cython.final
@cython.cclass
class Buffer:
    cells: Octets
    filled: i64

    def __init__(self, size: i64 = 4096) -> None:
        self.cells, self.filled = Octets(bytearray(size)), 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def claim(self, count: i64) -> i64:
        if self.filled + count > self.cells.size:
            self.grow(count)
        self.filled += count
        return self.filled - count

    @cython.cfunc
    def grow(self, count: i64) -> None:
        larger: Octets = Octets(bytearray(3 * (self.filled + count) // 2))
        larger.copy(0, self.cells, 0, self.filled)
        self.cells = larger

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def put(self, a: i64, b: i64) -> i64:
        at: i64 = self.claim(16)
        self.cells.set_word(at, a)
        return self.cells.set_word(at + 8, b)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def put4(self, a: i64, b: i64, c: i64, d: i64) -> i64:
        at: i64 = self.claim(32)
        return self.cells.set_words(at, a, b, c, d)

    @cython.cfunc
    def emptied(self) -> bytes:
        content: bytes = self.cells.take(0, self.filled)
        self.filled = 0
        return content
