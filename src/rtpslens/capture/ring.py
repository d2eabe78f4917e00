"""Linux's packet ring, TPACKET_V3: the kernel fills blocks of shared memory, with no system call for each frame.

See https://docs.kernel.org/networking/packet_mmap.html.
"""

import mmap
import select
import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

#: A block must hold the largest frame, which offloading can make larger than 64 kB.
BLOCK_SIZE = 256 << 10
BLOCKS = 96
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
    def __init__(self, raw: socket.socket) -> None:
        """Give a packet socket a ring. What the socket has received so far is discarded."""
        self._socket = raw
        raw.setsockopt(_SOL_PACKET, _PACKET_VERSION, _TPACKET_V3)
        request = struct.pack("7I", BLOCK_SIZE, BLOCKS, BLOCK_SIZE, BLOCKS, BLOCK_TIMEOUT_MS, 0, 0)
        raw.setsockopt(_SOL_PACKET, _PACKET_RX_RING, request)
        self._memory = mmap.mmap(raw.fileno(), BLOCK_SIZE * BLOCKS)
        self._poll = select.poll()
        self._poll.register(raw, select.POLLIN)
        self._next = 0
        self._dropped_before = [0] * BLOCKS
        self._new_drops()

    def _new_drops(self) -> int:
        _received, dropped, _freezes = struct.unpack("3I", self._socket.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 12))
        return int(dropped)

    def unplaced_drops(self) -> int:
        """Return the frames that were dropped after the last block that was read."""
        return sum(self._dropped_before) + self._new_drops()

    def _is_ready(self) -> bool:
        return bool(struct.unpack_from("I", self._memory, self._next * BLOCK_SIZE + _STATUS_AT)[0] & _TP_STATUS_USER)

    def blocks(self, timeout: float) -> Iterator[Block]:
        """Yield the blocks that are ready, after waiting for the first. Each is valid until the next is asked for."""
        if not self._is_ready() and self._poll.poll(timeout * 1000):
            self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)  # a link that went down would end every poll
        for _ in range(BLOCKS):
            if not self._is_ready():
                return
            start = self._next * BLOCK_SIZE
            length, seconds, nanoseconds = _DESCRIPTION.unpack_from(self._memory, start)
            with memoryview(self._memory) as memory, memory[start : start + length] as data:
                yield Block(data, seconds * 10**9 + nanoseconds, self._dropped_before[self._next])
            struct.pack_into("I", self._memory, start + _STATUS_AT, _TP_STATUS_KERNEL)
            # The kernel drops frames only while it waits for this block, which it will fill next.
            self._dropped_before[self._next] = self._new_drops()
            self._next = (self._next + 1) % BLOCKS

    def close(self) -> None:
        self._memory.close()
