"""What other traffic says beside the RTPS: between whom the capture sees unicast, and which ports are closed."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets
    from ..containers.table import HashTable
    from ..limits import MAX_PREFIXES
    from ..packet import IPV4_MAPPED, Packet, packed_words


@cython.cfunc
def mapped_address(data: Octets, at: i64) -> bytes:
    address: u64 = data.u32(at, True)
    return packed_words(0, address << 32 | IPV4_MAPPED, 16)


@cython.final
@cython.cclass
class Neighbours:
    """Addresses are 16 bytes. Each collection stops growing at MAX_PREFIXES entries."""

    #: For each (source, target) with unicast of any kind: its first frame.
    paths = cython.declare(dict, visibility="readonly")
    #: For each address that ARP asked for and nobody has answered for: (how often, first frame).
    sought = cython.declare(dict, visibility="readonly")
    #: For each (address, UDP port) that ICMP called unreachable: (how often, first time, first frame, last time).
    refused = cython.declare(dict, visibility="readonly")
    known: HashTable
    latest: u64

    def __init__(self) -> None:
        self.paths, self.sought, self.refused, self.known, self.latest = {}, {}, {}, HashTable(), 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def unicast(self, packet: Packet) -> i64:
        pair: u64 = packet.addresses()
        if pair != self.latest and self.known.get(pair, 0) < 0 and self.known.count < MAX_PREFIXES:
            self.known.put(pair, 0, 0)
            source = packed_words(packet.source_a, packet.source_b, 16)
            self.paths.setdefault((source, packed_words(packet.target_a, packet.target_b, 16)), packet.frame)
        self.latest = pair
        return 0

    @cython.cfunc
    def arp(self, packet: Packet, data: Octets, at: i64, end: i64) -> None:
        """RFC 826, for IPv4 over Ethernet. A request is broadcast; a reply is unicast."""
        if at + 28 > end or data.u32(at + 2, False) != 0x08000604:
            return
        sender, target = mapped_address(data, at + 14), mapped_address(data, at + 24)
        self.sought.pop(sender, None)
        if data.u16(at + 6, False) == 2 and len(self.paths) < MAX_PREFIXES:
            self.paths.setdefault((sender, target), packet.frame)
        elif sender != target and len(self.sought) < MAX_PREFIXES:
            count, frame = self.sought.get(target, (0, packet.frame))
            self.sought[target] = count + 1, frame

    @cython.cfunc
    def icmp(self, packet: Packet, data: Octets, at: i64, end: i64) -> None:
        """Destination unreachable (RFC 792, RFC 4443), but for IPv4's "fragmentation needed", about UDP."""
        quoted: i64 = at + 8
        if quoted + 28 > end:
            return
        udp: i64
        if data.u8(quoted) >> 4 == 4:
            if data.u8(at) != 3 or data.u8(at + 1) == 4 or data.u8(quoted + 9) != 17:
                return
            address, udp = mapped_address(data, quoted + 16), quoted + 4 * (data.u8(quoted) & 15)
        elif data.u8(at) == 1 and quoted + 40 <= end and data.u8(quoted + 6) == 17:
            address, udp = data.take(quoted + 24, quoted + 40), quoted + 40
        else:
            return
        if udp + 4 <= end and len(self.refused) < MAX_PREFIXES:
            key = address, data.u16(udp + 2, False)
            count, first, frame, _ = self.refused.get(key, (0, packet.time, packet.frame, 0))
            self.refused[key] = count + 1, first, frame, packet.time
