"""Writes each frame of a capture again with a plain link header and its innermost IP packet.

A frame that has nothing to do with RTPS becomes an empty datagram between its two addresses. So frames keep their
numbers, and the copy still shows when the capture was watching and between whom it saw unicast.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets, mix
    from ..containers.table import HashTable
    from ..network.fragments import MAX_DATAGRAM
    from ..network.layers import MAC_BITS
    from ..network.tcp import RTCP_MAGIC, RTCP_SIZE, holds_frame
    from ..packet import ARP, ETH_LAYER, IP_LAYER, IPV6_LAYER, TCP_LAYER, UDP_LAYER, Packet, Sink
    from ..pcap.records import Records
    from ..rtps.messages import is_magic
    from ..scanner import Scanner
    from .headers import COOKED_SIZE, ETHERNET_SIZE, HeaderWriter, IpHeader
    from .messages import MessageRewriter
    from .output import HELD_OUTPUT, Output, set_checksum, set_u16

#: Foreign datagrams go between two ports of the discard service, and other frames get an experimental EtherType.
DISCARD_PORT = cython.declare(cython.const[i64], 9)
EXPERIMENTAL_TYPE = cython.declare(cython.const[i64], 0x88B5)
#: So many reassembled datagrams are kept, for the copies of their fragments that a mirror port may still bring.
RECENT_DATAGRAMS = 16


@cython.final
@cython.cclass
class Blank:
    """The payload of an IP fragment or a TCP segment, which is written as zeros until its message is complete."""

    position: i64  # in the output
    place: i64  # in its datagram, or as a TCP sequence number
    size: i64
    digest: u64  # of a fragment's original bytes
    header: i64  # the position of a segment's TCP header
    pseudo_header: i64

    def __init__(self, position: i64, place: i64, size: i64) -> None:
        self.position, self.place, self.size = position, place, size


@cython.cfunc
def fragment_digest(data: Octets, start: i64, size: i64) -> u64:
    return data.digest(start, start + min(size, 64), 1)


@cython.final
@cython.cclass
class FrameRewriter(Sink):
    """Beside what `MessageRewriter` and `HeaderWriter` ask, the policy has these:

    - `ports`, the set of ports at which participants listen;
    - `interface(is_cooked)` and `drops(start, end, count)`, which return pcapng blocks.
    """

    #: Frames that became an empty datagram or an empty frame.
    foreign = cython.declare(i64, visibility="readonly")
    policy: Any
    ports: set[int]
    messages: MessageRewriter
    headers: HeaderWriter
    output: Output
    interfaces: HashTable
    blanks: dict[int, list[Blank]]  # by a hash of their datagram's id or of their TCP stream
    recent: dict[int, tuple[Octets, Octets]]  # datagrams as they were and as they are, by that hash
    changed: set[Blank]  # segments whose checksum is out of date
    # The frame in hand.
    records: Records
    packet: Packet
    is_written: cython.bint
    target_mac: u64
    ip: IpHeader
    quoted_ip: IpHeader
    quoted_udp: i64

    def __init__(
        self, policy: Any, fragmented: dict[tuple[int, ...], Octets], write: Callable[[memoryview], object]
    ) -> None:
        self.policy, self.ports, self.foreign, self.output = policy, set(policy.ports), 0, Output(write)
        self.messages, self.headers = MessageRewriter(policy, fragmented), HeaderWriter(policy)
        self.interfaces, self.blanks, self.recent, self.changed = HashTable(), {}, {}, set()
        self.ip, self.quoted_ip = IpHeader(), IpHeader()

    def run(self, scanner: Scanner, records: Records) -> None:
        scanner.begin([records])
        scanner.network.finds_copies, self.packet = False, scanner.network.packet
        self.records = records
        drops: i64 = 0
        while scanner.advance():
            self.is_written, self.target_mac, self.quoted_udp, self.ip.data = False, 0, -1, None
            scanner.frame(records)
            if not self.is_written:
                self.foreign_frame()
            if self.changed:
                self.mend_checksums()
            if drops < len(records.drops):
                drops = self.note_drops(records, drops)
            if self.output.is_full():
                self.flush()
        scanner.network.tcp.finish()
        self.mend_checksums()
        self.note_drops(records, drops)
        self.output.flush(0)

    @cython.cfunc
    def note_drops(self, records: Records, done: i64) -> i64:
        for start, end, count in records.drops[done:]:
            self.output.block(self.policy.drops(start - records.offset, end - records.offset, count))
        return len(records.drops)

    @cython.cfunc
    def flush(self) -> None:
        self.output.flush(HELD_OUTPUT)
        for key, blanks in list(self.blanks.items()):
            self.blanks[key] = [b for b in blanks if cython.cast(Blank, b).header >= self.output.written]
            if not self.blanks[key]:
                del self.blanks[key]

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def begin_frame(self, ether_type: i64, captured: i64, size: i64) -> i64:
        """Add a frame with this many bytes after its link header, and return where those start."""
        packet: Packet = self.packet
        # Each point that can see a copy of a packet becomes an interface, unless a cooked header tells them apart.
        is_cooked: cython.bint = self.records.interface.link == 113 or self.records.interface.link == 276
        point: u64 = self.records.interface.number if is_cooked else packet.point
        interface: i64 = self.interfaces.get(point, is_cooked)
        if interface < 0:
            interface = self.interfaces.count
            self.interfaces.put(point, is_cooked, interface)
            self.output.block(self.policy.interface(is_cooked))
        header: i64 = (COOKED_SIZE if is_cooked else ETHERNET_SIZE) + (4 if packet.vlan else 0)
        at: i64 = self.output.packet(interface, packet.stamp, header + captured, header + size)
        self.is_written = True
        if is_cooked:
            return self.headers.cooked(self.output.held.cells, at, packet, ether_type)
        return self.headers.ethernet(self.output.held.cells, at, packet, self.target_mac, ether_type)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def begin_packet(self, protocol: i64, captured: i64, size: i64, as_fragment: cython.bint) -> i64:
        """Add a frame with this many bytes after its IP header, and return where those start."""
        header: i64 = self.ip.size(as_fragment)
        at: i64 = self.begin_frame(0x86DD if self.ip.is_v6 else 0x0800, header + captured, header + size)
        return self.headers.ip(self.output.held.cells, at, self.ip, protocol, size, as_fragment)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def foreign_frame(self) -> i64:
        self.foreign += 1
        if self.ip.data is None:
            return self.begin_frame(EXPERIMENTAL_TYPE, 0, 0)
        at: i64 = self.begin_packet(17, 8, 8, False)
        return self.foreign_datagram(self.output.held.cells, at, 8)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def foreign_datagram(self, out: Octets, at: i64, size: i64) -> i64:
        set_u16(out, at, DISCARD_PORT)
        set_u16(out, at + 2, DISCARD_PORT)
        set_u16(out, at + 4, size)
        return set_checksum(out, at + 6, at, at + 8, self.headers.pseudo_header + 17 + size)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def dissects(self) -> cython.bint:
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def header(self, layer: i64, data: Octets, start: i64, end: i64, wire_end: i64) -> i64:
        if layer == ETH_LAYER:
            self.target_mac = data.word(start) & MAC_BITS
        elif layer == IP_LAYER or layer == IPV6_LAYER:
            if self.packet.quoted:
                return self.quoted_ip.read(data, start, end, wire_end)
            self.ip.read(data, start, end, wire_end)
            if self.ip.is_fragment:
                self.fragment(data)
        elif layer == UDP_LAYER and self.packet.quoted:
            self.quoted_udp = start
        elif layer == UDP_LAYER and holds_rtps(data, start, end):
            if not self.ip.is_fragment:
                at: i64 = self.begin_packet(17, end - start, wire_end - start, False)
                self.datagram(data, start, end, wire_end, self.output.held.cells, at)
            elif self.packet.fragments:
                self.reassembled(data, start, end, wire_end)
        elif layer == TCP_LAYER and not self.packet.quoted and start + 20 <= end:
            self.segment(data, start, end, wire_end)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def datagram(self, data: Octets, start: i64, end: i64, wire_end: i64, out: Octets, at: i64) -> i64:
        """Write a UDP datagram that holds RTPS, or its first bytes, under the latest IP header."""
        out.copy(at, data, start, 6)
        size: i64 = data.u16(start + 4, False)
        if size >= 12:
            end, wire_end = min(end, start + size), start + size
        self.packet.over_tcp = False
        self.messages.rewrite(self.packet, data, start + 8, end, wire_end, out, at + 8)
        return set_checksum(out, at + 6, at, at + end - start, self.headers.pseudo_header + 17 + wire_end - start)

    @cython.cfunc
    @cython.inline
    def datagram_key(self) -> u64:
        data: Octets = cython.cast(Octets, self.ip.data)
        at: i64 = self.ip.at
        if self.ip.is_v6:
            return data.digest(at + 8, at + 40, data.u32(at + 44, False))
        return data.digest(at + 12, at + 20, data.u16(at + 4, False))

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def fragment(self, data: Octets) -> i64:
        """A first fragment is rewritten as far as it goes, in case its datagram is never complete."""
        ip: IpHeader = self.ip
        size: i64 = ip.end - ip.payload
        at: i64 = self.begin_packet(17, size, ip.wire_end - ip.payload, True)
        out: Octets = self.output.held.cells
        blank: Blank = Blank(self.output.written + at, ip.offset, size)
        blank.header, blank.digest = blank.position, fragment_digest(data, ip.payload, size)
        key: u64 = self.datagram_key()
        if key in self.recent and self.fill_fragment(blank, *self.recent[key]):
            return 0
        self.blanks.setdefault(key, []).append(blank)
        if not ip.offset and holds_rtps(data, ip.payload, ip.end):
            self.datagram(data, ip.payload, ip.end, ip.payload + MAX_DATAGRAM, out, at)
        elif not ip.offset and size >= 8:
            self.foreign_datagram(out, at, data.u16(ip.payload + 4, False))
        return 0

    @cython.cfunc
    def reassembled(self, data: Octets, start: i64, end: i64, wire_end: i64) -> None:
        original: Octets = Octets(data.data[start:end])
        rewritten: Octets = Octets(bytearray(end - start))
        self.datagram(data, start, end, wire_end, rewritten, 0)
        key: u64 = self.datagram_key()
        for blank in self.blanks.pop(key, ()):
            self.fill_fragment(blank, original, rewritten)
        self.recent[key] = original, rewritten
        if len(self.recent) > RECENT_DATAGRAMS:
            del self.recent[next(iter(self.recent))]

    def fill_fragment(self, blank: Blank, original: Octets, rewritten: Octets) -> bool:
        """Return whether the fragment belongs to this datagram. Its IP id alone does not tell, since ids are reused."""
        if (
            blank.place + blank.size > original.size
            or fragment_digest(original, blank.place, blank.size) != blank.digest
        ):
            return False
        self.output.held.cells.copy(blank.position - self.output.written, rewritten, blank.place, blank.size)
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def segment(self, data: Octets, start: i64, end: i64, wire_end: i64) -> i64:
        source_port: i64 = data.u16(start, False)
        target_port: i64 = data.u16(start + 2, False)
        payload: i64 = min(start + max(4 * (data.u8(start + 12) >> 4), 20), end)
        if source_port not in self.ports and target_port not in self.ports:
            if not holds_frame(data, payload, end):
                return 0
            self.ports.add(min(source_port, target_port))
        at: i64 = self.begin_packet(6, end - start, wire_end - start, False)
        out: Octets = self.output.held.cells
        out.copy(at, data, start, 16)  # the options stay zeros, which end their list
        blank: Blank = Blank(self.output.written + at + payload - start, data.u32(start + 4, False), end - payload)
        blank.header, blank.pseudo_header = self.output.written + at, self.headers.pseudo_header + 6 + wire_end - start
        self.changed.add(blank)
        if blank.size:
            self.blanks.setdefault(stream_key(self.packet, source_port, target_port), []).append(blank)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def message(self, packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> cython.bint:
        """Fill a message from a TCP stream into the segments that carried it."""
        if not packet.over_tcp:
            return False
        size: i64 = packet.framing + end - start
        rewritten: Octets = Octets(bytearray(size))
        self.messages.rewrite(packet, data, start, end, start + packet.size, rewritten, packet.framing)
        rewritten.copy(0, data, start - packet.framing, packet.framing)
        if packet.framing == RTCP_SIZE and rewritten.u32(0, False) == RTCP_MAGIC:  # its checksum is the bytes' sum
            rewritten.data[8:12] = sum(rewritten.data[RTCP_SIZE:]).to_bytes(4, "little")
        elif packet.framing > RTCP_SIZE:  # Connext's checksum
            rewritten.clear(packet.framing - 4, 4)
        key: u64 = stream_key(packet, packet.source_port, packet.target_port)
        waiting: list[Blank] = []
        blank: Blank
        for blank in self.blanks.get(key, ()):
            place: i64 = (blank.place - packet.tcp_sequence + (1 << 31) & 0xFFFFFFFF) - (1 << 31)
            first: i64 = max(place, 0)
            count: i64 = min(place + blank.size, size) - first
            if count > 0:
                self.output.held.cells.copy(
                    blank.position - self.output.written + first - place, rewritten, first, count
                )
                self.changed.add(blank)
            if place + blank.size > size:
                waiting.append(blank)
        self.blanks[key] = waiting
        return False

    @cython.cfunc
    def mend_checksums(self) -> None:
        blank: Blank
        for blank in self.changed:
            at: i64 = blank.header - self.output.written
            end: i64 = blank.position + blank.size - self.output.written
            set_checksum(self.output.held.cells, at + 16, at, end, blank.pseudo_header)
        self.changed.clear()

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def control(self, packet: Packet, data: Octets, start: i64, end: i64) -> i64:
        if packet.content == ARP:
            return self.arp(data, start) if start + 28 <= end and data.u32(start + 2, False) == 0x08000604 else 0
        udp: i64 = self.quoted_udp
        if udp < 0 or packet.quoted or self.quoted_ip.data is not data:
            return 0
        if holds_rtps(data, udp, self.quoted_ip.end) or data.u16(udp + 2, False) in self.ports:
            self.icmp_error(data, start, udp)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def arp(self, data: Octets, start: i64) -> i64:
        at: i64 = self.begin_frame(0x0806, 28, 28)
        out: Octets = self.output.held.cells
        out.copy(at, data, start, 8)
        field: i64
        for field in range(8, 28, 10):  # the sender's MAC and address, then the target's
            self.headers.macs.put(out, at + field, data, start + field, 6, 0)
            self.headers.addresses.put(out, at + field + 6, data, start + field + 6, 4, 0)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def icmp_error(self, data: Octets, start: i64, udp: i64) -> i64:
        """Keep the type, the code and an MTU, and rewrite the datagram that is quoted."""
        quoted: IpHeader = self.quoted_ip
        size: i64 = 8 + quoted.size(quoted.is_fragment) + quoted.end - udp
        at: i64 = self.begin_packet(58 if self.ip.is_v6 else 1, size, size, False)
        pseudo_header: i64 = self.headers.pseudo_header + 58 + size if self.ip.is_v6 else 0
        out: Octets = self.output.held.cells
        out.copy(at, data, start, 2)
        if self.ip.is_v6 or data.u8(start) != 5:  # a redirect has a router's address here
            out.copy(at + 4, data, start + 4, 4)
        inner: i64 = self.headers.ip(out, at + 8, quoted, 17, quoted.wire_end - udp, quoted.is_fragment)
        out.copy(inner, data, udp, 6)
        if holds_rtps(data, udp, quoted.end):
            self.datagram(data, udp, quoted.end, quoted.wire_end, out, inner)
        return set_checksum(out, at + 2, at, at + size, pseudo_header)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=True)
def holds_rtps(data: Octets, udp: i64, end: i64) -> cython.bint:
    return udp + 12 <= end and is_magic(data.u32(udp + 8, False))


@cython.cfunc
def stream_key(packet: Packet, source_port: i64, target_port: i64) -> u64:
    return mix(packet.addresses, source_port << 16 | target_port)
