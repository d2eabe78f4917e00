"""Packs sniffed frames as pcapng's enhanced packet blocks, singly or from a block of Linux's packet ring."""

import sys
from collections import deque
from collections.abc import Callable
from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import Octets
    from ..limits import FOREVER, SECOND
    from ..network.layers import Unwrap
    from .headers import HeaderFinder

#: The size of an enhanced packet block before its frame.
EPB_HEAD = cython.declare(cython.const[i64], 28)
#: How long a fragment may wait for the first of its datagram, which says whether it is RTPS.
FIRST_FRAGMENT_TIMEOUT = cython.declare(i64, SECOND // 5)
#: The kernel writes the ring in the machine's byte order.
RING_IS_LITTLE = cython.declare(cython.bint, sys.byteorder == "little")
TP_STATUS_VLAN_VALID = cython.declare(cython.const[i64], 1 << 4)


@cython.cfunc
@cython.exceptval(-1, check=True)
def close_block(data: Octets, at: i64, frame_end: i64) -> i64:
    """End the packet block that starts at `at` after `frame_end`, and return the block's end."""
    trailer: i64 = (frame_end + 3) & ~3
    data.set_u32(frame_end, 0)
    data.set_u32(at + 20, frame_end - at - EPB_HEAD)
    data.set_u32(at + 4, trailer + 4 - at)
    data.set_u32(trailer, trailer + 4 - at)
    return trailer + 4


@cython.final
@cython.cclass
class FramePacker:
    """With `unwrap`, a frame that is not RTPS is cut after its headers. With None, every frame stays whole."""

    left = cython.declare(i64, visibility="public")  # how many more frames are wanted
    until = cython.declare(i64, visibility="public")  # later frames are not wanted
    is_past_end = cython.declare(cython.bint, visibility="readonly")  # such a frame has come
    last_time = cython.declare(i64, visibility="readonly")
    finder: HeaderFinder | None
    blocks: Buffer
    ring_block: Octets
    #: Fragments that wait for their datagram's first: the block's start, the headers' size, time, addresses, IP id.
    waiting: list[tuple[int, int, int, int, int]]
    #: Frames from elsewhere that wait for their turn among the sniffed ones: time, interface, link type, frame.
    queued: "deque[tuple[int, int, int, bytes]]"
    next_due: i64  # the time of the first of those

    def __init__(self, unwrap: Unwrap | None, count: int | None = None) -> None:
        self.finder = HeaderFinder(unwrap) if unwrap else None
        self.left, self.until, self.last_time = min(count or FOREVER, FOREVER), FOREVER, 0
        self.is_past_end = False
        self.blocks, self.ring_block, self.waiting = Buffer(), Octets(bytearray()), []
        self.queued, self.next_due = deque(), FOREVER

    def add(self, interface: i64, link: i64, time: i64, frame: bytes) -> None:
        self.pack(interface, link, time, Octets(bytearray(frame)), 0, len(frame), len(frame), 0)

    def queue(self, interface: i64, link: i64, time: i64, frame: bytes) -> None:
        """Queue a frame. It is added when a later frame comes from the ring, or when `release` passes its time."""
        self.queued.append((time, interface, link, frame))
        self.next_due = min(self.next_due, time)

    def release(self, until: i64 = FOREVER) -> None:
        while self.queued and self.next_due <= until:
            time, interface, link, frame = self.queued.popleft()
            self.add(interface, link, time, frame)
            self.next_due = self.queued[0][0] if self.queued else FOREVER

    def add_ring_block(self, block: memoryview, describe: Callable[[int, int], tuple[int, int]]) -> None:
        """Add the frames of a TPACKET_V3 block (linux/if_packet.h).

        `describe` takes an interface's index and hardware type, and returns its number in the capture and link type.
        """
        if len(block) > self.ring_block.size:
            self.ring_block = Octets(bytearray(len(block)))
        data: Octets = self.ring_block
        view: Any = data.view
        view[: len(block)] = block
        little: cython.bint = RING_IS_LITTLE
        at: i64 = data.u32(16, little)
        index: i64 = -1
        interface: i64 = 0
        link: i64 = 0
        _n: i64
        for _n in range(data.u32(12, little)):
            if data.u32(at + 52, little) != index:  # a sockaddr_ll follows the 48 bytes of the tpacket3_hdr
                index = data.u32(at + 52, little)
                interface, link = describe(index, data.u16(at + 56, little))
            tag: i64 = 0
            if link == 1 and data.u32(at + 20, little) & TP_STATUS_VLAN_VALID:
                tag = (data.u16(at + 36, little) or 0x8100) << 16 | data.u32(at + 32, little) & 0xFFFF
            time: i64 = data.u32(at + 4, little) * SECOND + data.u32(at + 8, little)
            if time >= self.next_due:
                self.release(time)
            start: i64 = at + data.u16(at + 24, little)
            self.pack(interface, link, time, data, start, data.u32(at + 12, little), data.u32(at + 16, little), tag)
            at += data.u32(at, little)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def pack(
        self, interface: i64, link: i64, time: i64, source: Octets, start: i64, size: i64, length: i64, vlan_tag: i64
    ) -> i64:
        """`size` bytes were captured of `length`. A VLAN tag that the kernel took out is put back."""
        if not self.left or time > self.until:
            self.is_past_end = True
            return 0
        self.left -= 1
        self.last_time = time
        at: i64 = self.blocks.claim(EPB_HEAD + size + 12)
        data: Octets = self.blocks.cells
        frame: i64 = at + EPB_HEAD
        if vlan_tag and size >= 12:
            data.copy(frame, source, start, 12)
            n: i64
            for n in range(4):
                data.set_u8(frame + 12 + n, vlan_tag >> 24 - 8 * n & 0xFF)
            data.copy(frame + 16, source, start + 12, size - 12)
            size, length = size + 4, length + 4
        else:
            data.copy(frame, source, start, size)
        data.set_u32(at, 6)
        data.set_u32(at + 8, interface)
        data.set_u32(at + 12, time >> 32)
        data.set_u32(at + 16, time)
        data.set_u32(at + 24, length)
        end: i64 = frame + size
        finder: HeaderFinder | None = self.finder
        if finder is not None:
            kept: i64 = finder.kept_end(link, data, frame, end, length - size, time)
            if kept < 0:
                self.waiting.append((at, finder.headers_end - frame, time, finder.addresses, finder.ip_id))
            else:
                end = kept
        self.blocks.filled = close_block(data, at, end)
        return 0

    def take(self, now: i64 = FOREVER) -> bytes:
        """Return the blocks up to the first fragment that may still wait at the time `now`, and forget them."""
        if not self.waiting or self.finder is None:
            return self.blocks.emptied()
        data: Octets = self.blocks.cells
        pieces: list[bytes] = []
        start: i64 = 0
        end: i64 = self.blocks.filled
        at: i64
        addresses: u64
        for at, headers, time, addresses, ip_id in self.waiting:
            is_rtps: i64 = self.finder.datagram_is_rtps(addresses, ip_id)
            if is_rtps < 0 and abs(now - time) < FIRST_FRAGMENT_TIMEOUT:
                end = at
                break
            if is_rtps <= 0:
                following: i64 = at + data.u32(at + 4, True)
                pieces.append(data.take(start, close_block(data, at, at + EPB_HEAD + headers)))
                start = following
        pieces.append(data.take(start, end))
        self.blocks.filled -= end
        data.copy(0, data, end, self.blocks.filled)
        self.waiting = [
            (place - end, headers, time, key, ip_id)
            for place, headers, time, key, ip_id in self.waiting
            if place >= end
        ]
        return b"".join(pieces)
