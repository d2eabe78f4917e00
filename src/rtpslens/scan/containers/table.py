"""A hash table that makes no Python object for a key."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from .octets import GOLDEN, Octets, mix

SLOT = cython.declare(cython.const[i64], 24)  # two words of key, then the value plus one: zero marks an empty slot
#: Up to this many slots, a table is kept an eighth full: a search that ends at its first slot is much quicker.
SPARSE = cython.declare(cython.const[i64], 4095)


@cython.final
@cython.cclass
class HashTable:
    """Maps two words to a number that is not negative. Open addressing, at most half full."""

    slots: Octets
    mask: u64
    count: i64

    def __init__(self, capacity: i64 = 64) -> None:
        self.slots = Octets(bytearray(capacity * SLOT))
        self.mask = capacity - 1
        self.count = 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def find(self, a: u64, b: u64) -> i64:
        """Return the key's slot, or the empty one where it belongs."""
        index: u64 = mix(mix(GOLDEN, a), b)
        while True:
            index &= self.mask
            at: i64 = index * SLOT
            if not self.slots.word(at + 16) or (self.slots.word(at) == a and self.slots.word(at + 8) == b):
                return at
            index += 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-2, check=False)
    def get(self, a: u64, b: u64) -> i64:
        """Return the key's value, or -1 if it has none."""
        stored: i64 = self.slots.word(self.find(a, b) + 16)
        return stored - 1

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def put(self, a: u64, b: u64, value: i64) -> i64:
        at: i64 = self.find(a, b)
        self.count += not self.slots.word(at + 16)
        self.slots.set_word(at, a)
        self.slots.set_word(at + 8, b)
        self.slots.set_word(at + 16, value + 1)
        if self.count * (2 if self.mask >= SPARSE else 8) * SLOT > self.slots.size:
            self.grow()
        return 0

    @cython.cfunc
    def renumbered(self, numbers: dict[int, int]) -> "HashTable":
        """Return a table of the entries whose values are in `numbers`, each with its new value."""
        table: HashTable = HashTable()
        at: i64 = 0
        while at < self.slots.size:
            value: i64 = self.slots.word(at + 16)
            if value - 1 in numbers:
                table.put(self.slots.word(at), self.slots.word(at + 8), numbers[value - 1])
            at += SLOT
        return table

    @cython.cfunc
    def grow(self) -> None:
        old: Octets = self.slots
        self.slots = Octets(bytearray(old.size * 2))
        self.mask = self.mask * 2 + 1
        at: i64 = 0
        while at < old.size:
            if old.word(at + 16):
                self.slots.copy(self.find(old.word(at), old.word(at + 8)), old, at, SLOT)
            at += SLOT
