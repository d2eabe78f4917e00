"""What the layers below RTPS say: which addresses send to which and where that was seen, and ARP's and ICMP's news."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets, mix
    from ..containers.table import HashTable
    from ..limits import MAX_PREFIXES
    from ..packet import COPY, ICMP, IPV4_MAPPED, RTPS, Packet, packed_words
    from .state import occurred

#: Why an ICMP error says that a datagram was dropped, by IP version, type and code (RFC 792, RFC 1812, RFC 4443).
ICMP_REASONS = {
    **dict.fromkeys(((4, 3, 3), (6, 1, 4)), "port closed"),
    **dict.fromkeys(((4, 3, 0), (4, 3, 1), (4, 3, 6), (4, 3, 7), (6, 1, 0), (6, 1, 2), (6, 1, 3)), "no route"),
    **dict.fromkeys(((4, 3, 9), (4, 3, 10), (4, 3, 13), (6, 1, 1), (6, 1, 5), (6, 1, 6)), "prohibited"),
    **dict.fromkeys(((4, 3, 4), (6, 2, 0)), "too big"),
    **dict.fromkeys(((4, 11, 0), (6, 3, 0)), "TTL exceeded"),
}
REASSEMBLY_TIMEOUTS = ((4, 11, 1), (6, 3, 1))


@cython.cfunc
def mapped_address(data: Octets, at: i64) -> bytes:
    address: u64 = data.u32(at, True)
    return packed_words(0, address << 32 | IPV4_MAPPED, 16)


@cython.final
@cython.cclass
class IpFlow:
    """The packets from one address to another that one capture point saw. The link's fields are the first packet's."""

    source = cython.declare(bytes, visibility="readonly")
    target = cython.declare(bytes, visibility="readonly")
    port = cython.declare(i64, visibility="readonly")  # the target's, for RTPS; 0 for any other traffic
    lane = cython.declare(i64, visibility="readonly")
    interface = cython.declare(i64, visibility="readonly")
    outgoing = cython.declare(cython.bint, visibility="readonly")  # the capture says that its own host sent them
    ttl = cython.declare(i64, visibility="readonly")
    vlan = cython.declare(i64, visibility="readonly")
    source_mac = cython.declare(u64, visibility="readonly")
    count = cython.declare(i64, visibility="readonly")
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")

    def __init__(self, packet: Packet, port: i64) -> None:
        self.source = packed_words(packet.source_a, packet.source_b, 16)
        self.target, self.port = packed_words(packet.target_a, packet.target_b, 16), port
        self.lane, self.interface, self.outgoing = packet.lane, packet.interface, packet.outgoing
        self.ttl, self.vlan, self.source_mac = packet.ttl, packet.vlan, packet.source_mac
        self.count, self.first, self.first_frame = 0, packet.time, packet.frame


@cython.cfunc
def note_repeat(records: dict, key: object, packet: Packet) -> None:  # type: ignore[type-arg]
    if key in records or len(records) < MAX_PREFIXES:
        records[key] = occurred(records.get(key), packet, 1)


@cython.final
@cython.cclass
class Neighbours:
    """Addresses are 16 bytes. Each collection stops growing at MAX_PREFIXES entries."""

    flows = cython.declare(list, visibility="readonly")
    #: For each (source, target) with unicast of any kind: its first frame.
    paths = cython.declare(dict, visibility="readonly")
    #: The `Occurrences` of ARP's requests for each address, since that address last sent ARP itself.
    arp_requests = cython.declare(dict, visibility="readonly")
    #: The `Occurrences` of ARP messages by (address, MAC address) of their sender.
    arp_claims = cython.declare(dict, visibility="readonly")
    #: The `Occurrences` of ICMP's errors about UDP, by (reason, reporter, source, target, target's port, MTU or 0).
    icmp_errors = cython.declare(dict, visibility="readonly")
    #: The `Occurrences` of each address's reports that it gave up waiting for the rest of a datagram's IP fragments.
    reassembly_timeouts = cython.declare(dict, visibility="readonly")
    index: HashTable

    def __init__(self) -> None:
        self.reassembly_timeouts = {}
        self.flows, self.paths, self.index = [], {}, HashTable()
        self.arp_requests, self.arp_claims, self.icmp_errors = {}, {}, {}

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def ip_packet(self, packet: Packet) -> i64:
        """Count a frame. A copy counts too, since it shows that the packet came as far as this capture point."""
        if not RTPS <= packet.content <= ICMP and packet.content != COPY:
            return 0
        port: i64 = packet.target_port if packet.content == RTPS or packet.content == COPY else 0
        place: u64 = mix(packet.point, port << 12 | packet.vlan)
        found: i64 = self.index.get(packet.addresses, place)
        if found < 0 and (found := self.new_flow(packet, port, place)) == MAX_PREFIXES:
            return 0
        flow: IpFlow = cython.cast(IpFlow, self.flows[found])
        flow.count += 1
        flow.last, flow.last_frame = packet.time, packet.frame
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def new_flow(self, packet: Packet, port: i64, place: u64) -> i64:
        """Return the new flow's number, or MAX_PREFIXES if there is no room for it."""
        flow: IpFlow = IpFlow(packet, port)
        if not packet.is_multicast and len(self.paths) < MAX_PREFIXES:
            self.paths.setdefault((flow.source, flow.target), packet.frame)
        if len(self.flows) == MAX_PREFIXES:
            return MAX_PREFIXES
        self.index.put(packet.addresses, place, len(self.flows))
        self.flows.append(flow)
        return len(self.flows) - 1

    @cython.cfunc
    def arp(self, packet: Packet, data: Octets, at: i64, end: i64) -> None:
        """RFC 826, for IPv4 over Ethernet. A request is broadcast; a reply is unicast."""
        if at + 28 > end or data.u32(at + 2, False) != 0x08000604:
            return
        sender, target = mapped_address(data, at + 14), mapped_address(data, at + 24)
        self.arp_requests.pop(sender, None)
        note_repeat(self.arp_claims, (sender, data.take(at + 8, at + 14)), packet)
        if data.u16(at + 6, False) == 2 and len(self.paths) < MAX_PREFIXES:
            self.paths.setdefault((sender, target), packet.frame)
        elif sender != target:
            note_repeat(self.arp_requests, target, packet)

    @cython.cfunc
    def icmp(self, packet: Packet, data: Octets, at: i64, end: i64) -> None:
        """An error quotes the IP header of the datagram that caused it, and at least its ports."""
        quoted: i64 = at + 8
        if quoted + 28 > end:
            return
        version: i64 = data.u8(quoted) >> 4
        reason = ICMP_REASONS.get((version, data.u8(at), data.u8(at + 1)))
        if (version, data.u8(at), data.u8(at + 1)) in REASSEMBLY_TIMEOUTS:
            note_repeat(self.reassembly_timeouts, packed_words(packet.source_a, packet.source_b, 16), packet)
        udp: i64
        if version == 4 and data.u8(quoted + 9) == 17:
            source, target = mapped_address(data, quoted + 12), mapped_address(data, quoted + 16)
            udp = quoted + 4 * (data.u8(quoted) & 15)
        elif version == 6 and quoted + 40 <= end and data.u8(quoted + 6) in (17, 44):  # UDP, or a fragment header
            source, target = data.take(quoted + 8, quoted + 24), data.take(quoted + 24, quoted + 40)
            udp = quoted + (40 if data.u8(quoted + 6) == 17 else 48)
        else:
            return
        if reason and udp + 4 <= end:
            reporter = packed_words(packet.source_a, packet.source_b, 16)
            mtu: i64 = data.u16(at + 6, False) if reason == "too big" else 0
            note_repeat(self.icmp_errors, (reason, reporter, source, target, data.u16(udp + 2, False), mtu), packet)
