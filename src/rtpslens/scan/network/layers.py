"""From a frame to its RTPS messages: link layers, tunnels, IP and UDP.

Every method takes the place where its header starts, and the end of what was captured.
"""

from collections.abc import Callable

import cython
from cython import longlong as i64
from cython import ulonglong as u64

from rtpslens.wire.tunnels import TUNNELS

if not cython.compiled:
    from ..containers.octets import ALL_BITS, Octets, mix
    from ..containers.table import HashTable
    from ..limits import MAX_DEPTH
    from ..packet import (
        ARP,
        ARP_LAYER,
        COPY,
        ENCRYPTED_WIFI,
        ETH_LAYER,
        FRAGMENT,
        ICMP,
        ICMP_LAYER,
        ICMPV6_LAYER,
        IGMP,
        IGMP_LAYER,
        IP_LAYER,
        IPSEC,
        IPV4_MAPPED,
        IPV6_LAYER,
        RTPS,
        TCP_LAYER,
        UDP,
        UDP_LAYER,
        UNKNOWN_LINK,
        VLAN_LAYER,
        Packet,
        Sink,
    )
    from ..rtps.messages import Messages, is_magic
    from .copies import Copies, datagram_digest, in_id_order
    from .fragments import MAX_DATAGRAM, Datagram, Fragments
    from .tcp import Tcp

#: Given a link type (or, negated, a tunnel's UDP port) and bytes, returns the IP packet inside, if there is one.
Unwrap = Callable[[int, bytes], bytes | None]
MAC_BITS = cython.declare(cython.const[u64], 0xFFFFFFFFFFFF)


@cython.final
@cython.cclass
class Network:
    messages = cython.declare(Messages, visibility="readonly")
    tcp = cython.declare(Tcp, visibility="readonly")
    sink: Sink
    unwrap: object
    fragments: Fragments
    copies: Copies
    numbering: HashTable  # the IPv4 address pairs whose packets carry IP ids, for the one id in 65,536 that is 0
    packet: Packet
    depth: i64
    missing: i64  # bytes that the snap length cut off this frame
    dissects: cython.bint
    finds_copies: cython.bint
    reassembles: cython.bint  # a sink that dissects may turn it off, and then sees each first fragment on its own

    def __init__(self, sink: Sink, unwrap: Unwrap) -> None:
        self.sink, self.unwrap, self.messages = sink, unwrap, Messages(sink)
        self.dissects, self.finds_copies, self.reassembles = sink.dissects(), True, True
        self.tcp, self.fragments = Tcp(self.messages), Fragments(self.dissects)
        self.copies, self.numbering = Copies(), HashTable()
        self.packet, self.depth, self.missing = Packet(), 0, 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def header(self, layer: i64, data: Octets, at: i64, end: i64, wire_end: i64) -> i64:
        return self.sink.header(layer, data, at, end, wire_end) if self.dissects else 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def link(self, link: i64, data: Octets, at: i64, end: i64) -> i64:
        """Read a frame's link header. The numbers are tcpdump.org's LINKTYPE values."""
        if link == 1:
            return self.ethernet(data, at, end)
        if link == 113:  # Linux cooked: with no interface in it, the direction is all that tells two points apart
            if at + 16 > end:
                return 0
            self.packet.point = mix(self.packet.point, data.u16(at, False))
            self.packet.source_mac = data.word(at + 6) & MAC_BITS if data.u16(at + 4, False) == 6 else 0
            self.packet.outgoing = data.u16(at, False) == 4
            return self.typed(data.u16(at + 14, False), data, at + 16, end)
        if link == 276:  # Linux cooked v2
            if at + 20 > end:
                return 0
            self.packet.point = mix(self.packet.point, data.u32(at + 4, False) << 8 | data.u8(at + 10))
            self.packet.source_mac = data.word(at + 12) & MAC_BITS if data.u8(at + 11) == 6 else 0
            self.packet.interface, self.packet.outgoing = data.u32(at + 4, False), data.u8(at + 10) == 4
            return self.typed(data.u16(at, False), data, at + 20, end)
        if link == 101 or link == 228 or link == 229 or link == 12 or link == 14:  # raw IP
            return self.ip(data, at, end)
        if link == 0 or link == 108:  # loopback: an address family, whose numbers differ between systems
            return self.ip(data, at + 4, end)
        if link == 105:
            return self.wifi(data, at, end)
        if link == 127:  # radiotap
            return self.wifi(data, at + data.u16(at + 2, True), end) if at + 4 <= end else 0
        self.packet.content = UNKNOWN_LINK
        return self.foreign(link, data, at, end)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def foreign(self, kind: i64, data: Octets, at: i64, end: i64) -> i64:
        inner = self.unwrap(kind, data.take(at, end))  # type: ignore[operator]
        return self.ip(Octets(bytearray(inner)), 0, len(inner)) if inner else 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def ethernet(self, data: Octets, at: i64, end: i64) -> i64:
        if at + 14 > end:
            return 0
        self.header(ETH_LAYER, data, at, end, end)
        self.packet.source_mac = data.word(at + 6) & MAC_BITS
        return self.typed(data.u16(at + 12, False), data, at + 14, end)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def typed(self, ether_type: i64, data: Octets, at: i64, end: i64) -> i64:
        while (ether_type == 0x8100 or ether_type == 0x88A8 or ether_type == 0x9100) and at + 4 <= end:  # VLANs
            self.header(VLAN_LAYER, data, at, end, end)
            self.packet.vlan, ether_type = data.u16(at, False) & 0xFFF, data.u16(at + 2, False)
            at += 4
        if ether_type == 0x0800 or ether_type == 0x86DD:
            return self.ip(data, at, end)
        if ether_type == 0x0806:
            self.packet.content = ARP
            self.header(ARP_LAYER, data, at, end, end)
            return self.sink.control(self.packet, data, at, end)
        self.depth += 1
        if self.depth > MAX_DEPTH or at + 12 > end:
            return 0
        if ether_type == 0x6558:  # bridged Ethernet
            return self.ethernet(data, at, end)
        if ether_type == 0x88BE:  # ERSPAN II
            return self.ethernet(data, at + 8, end)
        if ether_type == 0x22EB:  # ERSPAN III, with or without its platform header
            return self.ethernet(data, at + (20 if data.u8(at + 11) & 1 else 12), end)
        if ether_type == 0x8864:  # PPPoE
            return self.ip(data, at + 8, end)
        if ether_type == 0x8847:  # MPLS
            while at + 8 <= end and not data.u8(at + 2) & 1:
                at += 4
            return self.ip(data, at + 4, end)
        return self.snap(data, at, end) if ether_type <= 1500 else 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def snap(self, data: Octets, at: i64, end: i64) -> i64:
        if at + 8 > end or data.u16(at, False) != 0xAAAA:
            return 0
        return self.typed(data.u16(at + 6, False), data, at + 8, end)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def wifi(self, data: Octets, at: i64, end: i64) -> i64:
        """Read an IEEE 802.11 data frame."""
        if at + 32 > end or data.u8(at) & 0x4C != 0x08:
            return 0
        flags: i64 = data.u8(at + 1)
        body: i64 = at + (30 if flags & 3 == 3 else 24)
        aggregate: cython.bint = False
        if data.u8(at) & 0x80:  # QoS control, and with it perhaps HT control
            aggregate = data.u8(body) & 0x80 != 0
            body += 6 if flags & 0x80 else 2
        if flags & 0x0A:  # a retry, or the access point passing it on: as if another point had seen it
            self.packet.point = mix(self.packet.point, flags & 0x0A)
        if flags & 0x40:
            self.packet.content = ENCRYPTED_WIFI
        elif aggregate:
            while body + 14 <= end:
                size: i64 = 14 + data.u16(body + 12, False)
                self.depth = 0
                self.snap(data, body + 14, min(body + size, end))
                body += (size + 3) & ~3
        elif body + 4 <= end:  # some drivers pad the header to a multiple of four
            self.snap(data, body if data.u16(body, False) == 0xAAAA else body + 2, end)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def ip(self, data: Octets, at: i64, end: i64) -> i64:
        self.depth += 1
        if at + 20 > end or self.depth > MAX_DEPTH:
            return 0
        first: i64 = data.u8(at)
        if first >> 4 != 4:
            return self.ipv6(data, at, end) if first >> 4 == 6 and at + 40 <= end else 0
        packet: Packet = self.packet
        size: i64 = data.u16(at + 2, False)
        wire_end: i64 = at + size if size else end + self.missing  # 0 under segmentation offload
        start: i64 = at + (first & 15) * 4
        end = min(end, wire_end)
        if start > end or start < at + 20:
            return 0
        self.header(IP_LAYER, data, at, end, wire_end)
        addresses: u64 = data.word(at + 12)
        packet.set_addresses(0, addresses << 32 & ALL_BITS | IPV4_MAPPED, 0, addresses >> 32 << 32 | IPV4_MAPPED)
        packet.ip_id, packet.ttl = data.u16(at + 4, False), data.u8(at + 8)
        place: i64 = data.u16(at + 6, False)
        if place & 0x3FFF:
            return self.fragment(data.u8(at + 9), data, start, end, wire_end, (place & 0x1FFF) * 8, place & 0x2000 != 0)
        return self.transport(data.u8(at + 9), data, start, end, wire_end)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def ipv6(self, data: Octets, at: i64, end: i64) -> i64:
        packet: Packet = self.packet
        size: i64 = data.u16(at + 4, False)
        wire_end: i64 = at + 40 + size if size else end + self.missing
        self.header(IPV6_LAYER, data, at, min(end, wire_end), wire_end)
        packet.set_addresses(data.word(at + 8), data.word(at + 16), data.word(at + 24), data.word(at + 32))
        packet.ip_id, packet.ttl = 0, data.u8(at + 7)
        return self.transport(data.u8(at + 6), data, at + 40, min(end, wire_end), wire_end)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def transport(self, protocol: i64, data: Octets, at: i64, end: i64, wire_end: i64) -> i64:
        # IPv6's hop-by-hop, routing and destination options, and the authentication header
        while (protocol == 0 or protocol == 43 or protocol == 60 or protocol == 51) and at + 8 <= end:
            size: i64 = (data.u8(at + 1) + 2) * 4 if protocol == 51 else (data.u8(at + 1) + 1) * 8
            protocol = data.u8(at)
            at += size
        if at + 8 > end:
            return 0
        if protocol == 17:
            return self.udp(data, at, end, wire_end)
        if protocol == 6:
            self.header(TCP_LAYER, data, at, end, wire_end)
            return 0 if self.packet.quoted else self.tcp.segment(self.packet, data, at, end, wire_end)
        if protocol == 44 and not self.packet.fragments:  # IPv6's fragment header
            self.packet.ip_id = data.u32(at + 4, False)
            place: i64 = data.u16(at + 2, False)
            return self.fragment(data.u8(at), data, at + 8, end, wire_end, place & 0xFFF8, place & 1 == 1)
        if protocol == 4 or protocol == 41:
            return self.ip(data, at, end)
        if protocol == 47:
            return self.gre(data, at, end)
        if protocol == 1 or protocol == 58:
            if self.dissects:
                self.icmp(protocol == 58, data, at, end)
            self.packet.content = ICMP
            return self.sink.control(self.packet, data, at, end)
        if protocol == 2 or protocol == 50:
            self.packet.content = IGMP if protocol == 2 else IPSEC
        return self.header(IGMP_LAYER, data, at, end, wire_end) if protocol == 2 else 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def icmp(self, is_v6: cython.bint, data: Octets, at: i64, end: i64) -> i64:
        """Dissect an ICMP message. An error quotes the start of the packet that caused it (RFC 792, RFC 4443)."""
        self.header(ICMPV6_LAYER if is_v6 else ICMP_LAYER, data, at, end, end)
        kind: i64 = data.u8(at)
        if 1 <= kind <= 4 if is_v6 else 3 <= kind <= 5 or kind == 11 or kind == 12:
            self.packet.quoted, self.missing = True, 1
            self.ip(data, at + 8, end)
            self.packet.quoted = False
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def gre(self, data: Octets, at: i64, end: i64) -> i64:
        flags: i64 = data.u8(at)
        ether_type: i64 = data.u16(at + 2, False)
        if ether_type == 0x88BE and not flags & 0x10:  # ERSPAN I has no header of its own
            ether_type = 0x6558
        return self.typed(ether_type, data, at + 4 + 4 * ((flags >> 7) + (flags >> 5 & 1) + (flags >> 4 & 1)), end)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def fragment(
        self, protocol: i64, data: Octets, at: i64, end: i64, wire_end: i64, offset: i64, more: cython.bint
    ) -> i64:
        packet: Packet = self.packet
        unwanted: cython.bint = self.dissects and not self.sink.wants_reassembled(packet, data, at, offset)
        if unwanted or (self.dissects and (end < wire_end or packet.quoted or not self.reassembles)):  # never whole
            packet.content, self.missing = FRAGMENT, 1
            return 0 if offset else self.transport(protocol, data, at, end, at + MAX_DATAGRAM)
        whole: Datagram | None = self.fragments.add(packet, protocol, data, at, end, wire_end - at, offset, more)
        if whole is not None:
            packet.fragments = whole.fragments
            self.missing = max(whole.size - whole.captured, 0)
            self.transport(protocol, whole.data, 0, whole.size - self.missing, whole.size)
            self.fragments.spare.append(whole.data)
        return 0

    @cython.cfunc
    def salvage(self) -> None:
        """Read the first fragment of each datagram that will never be whole: it still says who sent what."""
        current: Packet = self.packet
        datagram: Datagram
        for datagram in self.fragments.abandoned:
            data: Octets = datagram.data
            if datagram.head is not None and datagram.protocol == 17 and not self.dissects:
                self.packet = datagram.head
                self.packet.incomplete, self.packet.fragments = True, datagram.fragments
                has_first: cython.bint = datagram.head_end >= 8
                size: i64 = data.u16(4, False) if has_first else datagram.held.end
                self.sink.incomplete_datagram(self.packet, size - 8, has_first)
                if has_first:
                    self.udp(data, 0, datagram.head_end, max(size, datagram.head_end))
            self.fragments.spare.append(data)
        self.fragments.abandoned = []
        self.packet = current

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def udp(self, data: Octets, at: i64, end: i64, wire_end: i64) -> i64:
        packet: Packet = self.packet
        packet.source_port, packet.target_port = data.u16(at, False), data.u16(at + 2, False)
        packet.content, packet.over_tcp = UDP, False
        size: i64 = data.u16(at + 4, False)
        start: i64 = at + 8
        self.header(UDP_LAYER, data, at, min(end, at + size) if size >= 8 else end, wire_end)
        if start + 4 > end:
            return 0
        if not is_magic(data.u32(start, False)):
            return 0 if packet.incomplete else self.tunnel(packet.target_port, data, start, end)
        packet.content = RTPS
        misfit: cython.bint = 0 < size < 12 or at + size > wire_end
        if misfit or (end < wire_end and not self.missing and not packet.incomplete):
            self.sink.malformed(packet, "the UDP or IP length does not fit the frame")
        if misfit:  # a frame that is merely short is read as far as it goes: rewriting a file loses its snap length
            return self.messages.walk(packet, data, start, end, wire_end) if self.dissects else 0
        wire_end = at + size if size else wire_end
        end, packet.size = min(end, wire_end), wire_end - start
        is_traffic: cython.bint = not packet.incomplete and not packet.quoted
        if is_traffic and self.finds_copies and self.is_copy(packet, data, start, end, wire_end):
            packet.content = COPY
            if not self.dissects:
                return 0
        return self.messages.walk(packet, data, start, end, wire_end)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def is_copy(self, packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> cython.bint:
        if packet.ip_id >= 0xFF00 and not packet.source_a and self.numbering.count < 4096:
            self.numbering.put(packet.addresses, 0, 1)
        numbered: cython.bint = packet.ip_id != 0 or self.numbering.get(packet.addresses, 0) > 0
        digest: u64 = in_id_order(packet, datagram_digest(packet, data, start, end, wire_end))
        return self.copies.seen(packet, digest, numbered)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def tunnel(self, port: i64, data: Octets, at: i64, end: i64) -> i64:
        known = TUNNELS.get(port)
        if known is None:
            return 0
        if known.name == "VXLAN":
            return self.ethernet(data, at + 8, end)
        if known.name == "Geneve":
            return self.typed(data.u16(at + 2, False), data, at + 8 + 4 * (data.u8(at) & 0x3F), end)
        return self.foreign(-port, data, at, end)
