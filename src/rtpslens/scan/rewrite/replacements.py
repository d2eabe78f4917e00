"""Remembers what a Python function puts in place of some bytes, so that repeats cost no call."""

from collections.abc import Callable

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import GOLDEN, Octets, mix
    from ..containers.table import HashTable

#: Past this many bytes of answers, or this many answers, all are forgotten.
REMEMBERED_BYTES = cython.declare(cython.const[i64], 2 << 20)
REMEMBERED_ANSWERS = cython.declare(cython.const[i64], 1 << 15)


@cython.final
@cython.cclass
class Replacements:
    """`function(original, *context)` must return as many bytes as it is given."""

    function: Callable[..., bytes]
    index: HashTable
    answers: Buffer

    def __init__(self, function: Callable[..., bytes]) -> None:
        self.function, self.index, self.answers = function, HashTable(), Buffer()

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def put(self, out: Octets, at: i64, data: Octets, start: i64, size: i64, context: u64) -> i64:
        """Write the replacement of `size` bytes of `data` into `out`."""
        seed: u64 = mix(mix(1, size), context)
        a: u64 = data.digest(start, start + size, seed)
        b: u64 = data.digest(start, start + size, mix(GOLDEN, seed))
        found: i64 = self.index.get(a, b)
        if found < 0:
            if self.answers.filled > REMEMBERED_BYTES or self.index.count > REMEMBERED_ANSWERS:
                self.index, self.answers.filled = HashTable(), 0
            answer: Octets = Octets(bytearray(self.function(data.take(start, start + size), context)))
            found = self.answers.claim(size)
            self.answers.cells.copy(found, answer, 0, size)
            self.index.put(a, b, found)
        return out.copy(at, self.answers.cells, found, size)
