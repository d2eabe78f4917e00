"""Writes the link and IP headers of a rewritten frame. They are built anew, from the few fields that are needed."""

from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets
    from ..packet import Packet
    from .output import set_checksum, set_u16, sum_of
    from .replacements import Replacements

ETHERNET_SIZE = cython.declare(cython.const[i64], 14)
COOKED_SIZE = cython.declare(cython.const[i64], 20)
OUTGOING = cython.declare(cython.const[i64], 4)
IPV6_FRAGMENT_HEADER = cython.declare(cython.const[i64], 44)


@cython.final
@cython.cclass
class IpHeader:
    """An IP header of the original."""

    data: Octets | None  # None until the frame has shown one
    at: i64
    end: i64  # of what was captured of its packet
    wire_end: i64
    is_v6: cython.bint
    # The rest is set only for a fragment of a UDP datagram.
    is_fragment: cython.bint
    offset: i64
    payload: i64

    def __init__(self) -> None:
        self.data, self.is_fragment = None, False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def read(self, data: Octets, at: i64, end: i64, wire_end: i64) -> i64:
        self.data, self.at, self.end, self.wire_end = data, at, end, wire_end
        self.is_v6 = data.u8(at) >> 4 == 6
        if self.is_v6:
            self.payload = at + 48
            self.is_fragment = data.u8(at + 6) == IPV6_FRAGMENT_HEADER and at + 48 <= end and data.u8(at + 40) == 17
            self.offset = data.u16(at + 42, False) & 0xFFF8 if self.is_fragment else 0
        else:
            self.payload = at + 4 * (data.u8(at) & 15)
            self.is_fragment = data.u16(at + 6, False) & 0x3FFF != 0 and data.u8(at + 9) == 17
            self.offset = (data.u16(at + 6, False) & 0x1FFF) * 8
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def size(self, as_fragment: cython.bint) -> i64:
        """The size of the rewritten header, which has no options."""
        return (48 if as_fragment else 40) if self.is_v6 else 20


@cython.final
@cython.cclass
class HeaderWriter:
    """The policy has `mac` and `address`, as `Replacements` calls them."""

    macs: Replacements
    addresses: Replacements
    mac: Octets
    pseudo_header: i64  # the sum of the latest IP header's addresses

    def __init__(self, policy: Any) -> None:
        self.macs, self.addresses = Replacements(policy.mac), Replacements(policy.address)
        self.mac, self.pseudo_header = Octets(bytearray(8)), 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def ethernet(self, out: Octets, at: i64, packet: Packet, target_mac: u64, ether_type: i64) -> i64:
        """Returns where the header ends."""
        self.put_mac(out, at, target_mac)
        self.put_mac(out, at + 6, packet.source_mac)
        return self.typed(out, at + 12, at + ETHERNET_SIZE, packet.vlan, ether_type)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def cooked(self, out: Octets, at: i64, packet: Packet, ether_type: i64) -> i64:
        """Write Linux's cooked header, version 2, with the interface's index and the direction. Returns its end."""
        set_u16(out, at + 4, packet.interface >> 16)
        set_u16(out, at + 6, packet.interface)
        set_u16(out, at + 8, 1)  # Ethernet
        set_u16(out, at + 10, (OUTGOING if packet.outgoing else 0) << 8 | 6)
        self.put_mac(out, at + 12, packet.source_mac)
        return self.typed(out, at, at + COOKED_SIZE, packet.vlan, ether_type)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def put_mac(self, out: Octets, at: i64, mac: u64) -> i64:
        self.mac.set_word(0, mac)
        return self.macs.put(out, at, self.mac, 0, 6, 0)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def typed(self, out: Octets, type_at: i64, end: i64, vlan: i64, ether_type: i64) -> i64:
        """Fill in a link header's EtherType, with a VLAN tag after the header if there is one. Returns the end."""
        if vlan:
            set_u16(out, type_at, 0x8100)
            set_u16(out, end, vlan)
            type_at, end = end + 2, end + 4
        set_u16(out, type_at, ether_type)
        return end

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def ip(self, out: Octets, at: i64, ip: IpHeader, protocol: i64, payload_size: i64, as_fragment: cython.bint) -> i64:
        """Keep the traffic class, the TTL, the id and the fragment's place. Returns where the header ends."""
        data: Octets = cython.cast(Octets, ip.data)
        end: i64 = at + ip.size(as_fragment)
        length: i64 = payload_size + end - at - (40 if ip.is_v6 else 0)
        addresses_at: i64 = 8 if ip.is_v6 else 12
        size: i64 = 16 if ip.is_v6 else 4
        self.addresses.put(out, at + addresses_at, data, ip.at + addresses_at, size, 0)
        self.addresses.put(out, at + addresses_at + size, data, ip.at + addresses_at + size, size, 0)
        self.pseudo_header = sum_of(out, at + addresses_at, at + addresses_at + 2 * size)
        set_u16(out, at + (4 if ip.is_v6 else 2), length if length <= 0xFFFF else 0)
        if ip.is_v6:
            set_u16(out, at, data.u16(ip.at, False) & 0xFFF0)  # the flow label is a hash of the addresses
            out.set_u8(at + 6, IPV6_FRAGMENT_HEADER if as_fragment else protocol)
            out.set_u8(at + 7, data.u8(ip.at + 7))
            if as_fragment:
                out.copy(at + 40, data, ip.at + 40, 8)
            return end
        set_u16(out, at, 0x4500 | data.u8(ip.at + 1))
        out.copy(at + 4, data, ip.at + 4, 5)
        if not as_fragment:
            set_u16(out, at + 6, data.u16(ip.at + 6, False) & 0x4000)
        out.set_u8(at + 9, protocol)
        set_checksum(out, at + 10, at, end, 0)
        return end
