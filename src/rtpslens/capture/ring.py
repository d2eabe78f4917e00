"""Linux's packet ring, TPACKET_V3: the kernel fills blocks of shared memory, with no system call for each frame.

See https://docs.kernel.org/networking/packet_mmap.html.
"""

import mmap
import select
import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

#: The size of a block and their number. A block must hold the largest frame, which offloading can make over 64 kB.
FULL_RING = 256 << 10, 96
#: A third of the memory, for a capture that runs for days. It still holds more than a second of light traffic.
SMALL_RING = 128 << 10, 64
#: The kernel hands over a block that is not full after this long.
BLOCK_TIMEOUT_MS = 20

_SOL_PACKET, _PACKET_RX_RING, _PACKET_STATISTICS, _PACKET_VERSION, _TPACKET_V3 = 263, 5, 6, 10, 2
_STATUS_AT, _TP_STATUS_KERNEL, _TP_STATUS_USER = 8, 0, 1
#: The length in use, and when the block was opened, from a tpacket_block_desc.
_DESCRIPTION = struct.Struct("=20xI8xII")


class Block(NamedTuple):
    data: memoryview
    opened: int
    """When the kernel began to fill it, in nanoseconds since 1970."""
    dropped_before: int
    """The frames that the kernel dropped between the block before and this one."""


class PacketRing:
    def __init__(self, raw: socket.socket, is_small: bool = False) -> None:
        """Give a packet socket a ring. What the socket has received so far is discarded."""
        self._socket = raw
        size, count = self._block_size, self._blocks = SMALL_RING if is_small else FULL_RING
        raw.setsockopt(_SOL_PACKET, _PACKET_VERSION, _TPACKET_V3)
        request = struct.pack("7I", size, count, size, count, BLOCK_TIMEOUT_MS, 0, 0)
        raw.setsockopt(_SOL_PACKET, _PACKET_RX_RING, request)
        self._memory = mmap.mmap(raw.fileno(), size * count)
        self._poll = select.poll()
        self._poll.register(raw, select.POLLIN)
        self._next = 0
        self._dropped_before = [0] * count
        self._new_drops()

    def _new_drops(self) -> int:
        _received, dropped, _freezes = struct.unpack("3I", self._socket.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 12))
        return int(dropped)

    def unplaced_drops(self) -> int:
        """Return the frames that were dropped after the last block that was read."""
        return sum(self._dropped_before) + self._new_drops()

    def _is_ready(self) -> bool:
        (status,) = struct.unpack_from("I", self._memory, self._next * self._block_size + _STATUS_AT)
        return bool(status & _TP_STATUS_USER)

    def blocks(self, timeout: float) -> Iterator[Block]:
        """Yield the blocks that are ready, after waiting for the first. Each is valid until the next is asked for."""
        if not self._is_ready() and self._poll.poll(timeout * 1000):
            self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)  # a link that went down would end every poll
        for _ in range(self._blocks):
            if not self._is_ready():
                return
            start = self._next * self._block_size
            length, seconds, nanoseconds = _DESCRIPTION.unpack_from(self._memory, start)
            with memoryview(self._memory) as memory, memory[start : start + length] as data:
                yield Block(data, seconds * 10**9 + nanoseconds, self._dropped_before[self._next])
            struct.pack_into("I", self._memory, start + _STATUS_AT, _TP_STATUS_KERNEL)
            # The kernel drops frames only while it waits for this block, which it will fill next.
            self._dropped_before[self._next] = self._new_drops()
            self._next = (self._next + 1) % self._blocks

    def close(self) -> None:
        self._memory.close()
