"""A hash table that makes no Python object for a key."""

from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from .octets import ALL_BITS, GOLDEN, Octets

#: The words of a slot: two of key, then the value plus one. A zero there marks an empty slot.
SLOT = cython.declare(cython.const[u64], 3)
#: Up to this many slots, a table is kept an eighth full: a search that ends at its first slot is much quicker.
SPARSE = cython.declare(cython.const[i64], 4095)


@cython.final
@cython.cclass
class HashTable:
    """Maps two words to a number that is not negative. Open addressing, at most half full.

    Every slot's index is masked to the table's size, so its words need no check of their bounds.
    """

    memory: Octets
    words: cython.p_ulonglong
    mask: u64
    count: i64
    latest: u64  # the slot of the latest search, since the next is often for the same key

    def __init__(self, capacity: i64 = 64) -> None:
        """The capacity must be a power of two."""
        self.allocate(capacity)
        self.count = self.latest = 0

    @cython.cfunc
    def allocate(self, capacity: i64) -> None:
        self.memory, self.mask = Octets(bytearray(8 * SLOT * capacity)), capacity - 1
        if cython.compiled:
            self.words = cython.cast(cython.p_ulonglong, self.memory.at)
        else:
            view: Any = self.memory.view
            self.words = view.cast("Q")

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def find(self, a: u64, b: u64) -> u64:
        """Return where the key's slot starts, or the empty one where it belongs."""
        mixed: u64 = (a * GOLDEN ^ b) & ALL_BITS
        index: u64 = ((mixed ^ mixed >> 32) * GOLDEN & ALL_BITS) >> 32
        while True:
            index &= self.mask
            at: u64 = index * SLOT
            if not self.words[at + 2] or (self.words[at] == a and self.words[at + 1] == b):
                return at
            index += 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def get(self, a: u64, b: u64) -> i64:
        """Return the key's value, or -1 if it has none."""
        at: u64 = self.latest
        if self.words[at] != a or self.words[at + 1] != b or not self.words[at + 2]:
            self.latest = at = self.find(a, b)
        stored: i64 = self.words[at + 2]
        return stored - 1

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def put(self, a: u64, b: u64, value: i64) -> i64:
        at: u64 = self.find(a, b)
        self.count += not self.words[at + 2]
        self.words[at], self.words[at + 1], self.words[at + 2] = a, b, value + 1
        if self.count * (2 if self.mask >= SPARSE else 8) > self.mask + 1:
            self.grow()
        return 0

    @cython.cfunc
    def renumbered(self, numbers: dict[int, int]) -> "HashTable":
        """Return a table of the entries whose values are in `numbers`, each with its new value."""
        table: HashTable = HashTable()
        index: u64
        for index in range(self.mask + 1):
            value: i64 = self.words[index * SLOT + 2]
            if value - 1 in numbers:
                table.put(self.words[index * SLOT], self.words[index * SLOT + 1], numbers[value - 1])
        return table

    @cython.cfunc
    def grow(self) -> None:
        old: Octets = self.memory
        words: cython.p_ulonglong = self.words
        self.allocate(2 * (self.mask + 1))
        index: u64
        for index in range(old.size // (8 * SLOT)):
            if words[index * SLOT + 2]:
                a: u64 = words[index * SLOT]
                b: u64 = words[index * SLOT + 1]
                at: u64 = self.find(a, b)
                self.words[at], self.words[at + 1], self.words[at + 2] = a, b, words[index * SLOT + 2]
