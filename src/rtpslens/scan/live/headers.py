"""Decides how much of a sniffed frame is kept: all of an RTPS frame, and only the headers of any other."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets
    from ..containers.table import HashTable
    from ..limits import SECOND
    from ..network.layers import Network, Unwrap
    from ..packet import (
        COPY,
        ENCRYPTED_WIFI,
        ETH_LAYER,
        ICMP_LAYER,
        ICMPV6_LAYER,
        IP_LAYER,
        IPV6_LAYER,
        OTHER,
        RTPS,
        TCP_LAYER,
        UDP_LAYER,
        VLAN_LAYER,
        Packet,
        Sink,
    )

#: Enough for the radio's header and for 802.11's. What follows them is encrypted.
WIFI_HEADERS = cython.declare(cython.const[i64], 128)
#: What a datagram's first fragment showed is remembered for one to two of these, since IP ids repeat.
FRAGMENT_MEMORY = cython.declare(i64, SECOND)


@cython.cfunc
@cython.exceptval(-1, check=True)
def header_end(layer: i64, data: Octets, start: i64, end: i64) -> i64:
    """Where a header ends. ARP, IGMP and their IPv6 counterparts carry no payload, so they end with the packet."""
    if layer == ETH_LAYER:
        return start + 14
    if layer == VLAN_LAYER:
        return start + 4
    if layer == IP_LAYER:
        return start + 4 * (data.u8(start) & 15)
    if layer == IPV6_LAYER:
        return start + 40
    if layer == TCP_LAYER:
        return start + 4 * (data.u8(start + 12) >> 4) if start + 12 < end else end
    if layer == UDP_LAYER or layer == ICMP_LAYER:
        return start + 8
    if layer == ICMPV6_LAYER and not (130 <= data.u8(start) <= 136 or data.u8(start) == 143):
        return start + 8
    return end


@cython.final
@cython.cclass
class HeaderFinder(Sink):
    """Walks a frame with the scanner's own layers, so that whatever the scanner would read as RTPS is kept."""

    network: Network
    frame: Octets
    headers_end: i64
    holds_rtps: cython.bint
    first_fragments: list[tuple[int, int]]  # the datagrams that this frame begins
    continues: cython.bint  # the frame is a later fragment of the datagram with these addresses and this id
    addresses: u64
    ip_id: i64
    recent: HashTable  # for each fragmented datagram, 1 if it is RTPS and 0 if it is not
    older: HashTable
    forget_at: i64

    def __init__(self, unwrap: Unwrap) -> None:
        self.network = Network(self, unwrap)
        self.network.finds_copies = False
        self.first_fragments, self.recent, self.older, self.forget_at = [], HashTable(), HashTable(), 0

    @cython.cfunc
    @cython.exceptval(-2, check=True)
    def kept_end(self, link: i64, data: Octets, start: i64, end: i64, missing: i64, time: i64) -> i64:
        """Where to cut the frame. -1 for a fragment that came before its datagram's first: see `headers_end` then."""
        packet: Packet = self.network.packet
        packet.content, packet.fragments, packet.time = OTHER, 0, time
        self.frame, self.headers_end, self.holds_rtps, self.continues = data, start, False, False
        self.network.depth, self.network.missing = 0, missing
        self.network.link(link, data, start, end)
        if packet.content == ENCRYPTED_WIFI:
            self.headers_end = start + WIFI_HEADERS
        self.headers_end = min(self.headers_end, end)
        is_rtps: i64 = self.holds_rtps or packet.content == RTPS or packet.content == COPY
        if self.continues:
            is_rtps = self.datagram_is_rtps(self.addresses, self.ip_id)
        if self.first_fragments:
            self.remember(is_rtps > 0, time)
        if is_rtps < 0:
            return -1
        return end if is_rtps else self.headers_end

    @cython.cfunc
    @cython.exceptval(-2, check=True)
    def datagram_is_rtps(self, addresses: u64, ip_id: i64) -> i64:
        """1 or 0, or -1 if the datagram's first fragment has not come."""
        known: i64 = self.recent.get(addresses, ip_id)
        return known if known >= 0 else self.older.get(addresses, ip_id)

    @cython.cfunc
    def remember(self, is_rtps: cython.bint, time: i64) -> None:
        if abs(time - self.forget_at) > FRAGMENT_MEMORY:
            self.older, self.recent, self.forget_at = self.recent, HashTable(), time
        for addresses, ip_id in self.first_fragments:
            self.recent.put(addresses, ip_id, is_rtps)
        self.first_fragments.clear()

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def dissects(self) -> cython.bint:
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def header(self, layer: i64, data: Octets, start: i64, end: i64, wire_end: i64) -> i64:
        if data is self.frame:
            self.headers_end = header_end(layer, data, start, end)
            if self.headers_end >= wire_end:  # no payload follows, so the link's padding can stay
                self.headers_end = data.size
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def wants_reassembled(self, packet: Packet, data: Octets, start: i64, offset: i64) -> cython.bint:
        if data is self.frame:
            self.headers_end = start
        if packet.quoted:
            return False
        if offset:
            self.continues, self.addresses, self.ip_id = True, packet.addresses, packet.ip_id
        else:
            self.first_fragments.append((packet.addresses, packet.ip_id))
        return False

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def opened(self, packet: Packet, data: Octets, start: i64, end: i64) -> i64:
        self.holds_rtps = True
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def message(self, packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> cython.bint:
        return False
