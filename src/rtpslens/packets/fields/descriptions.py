"""What the packet list says of a frame that holds no RTPS submessage, in Wireshark's words."""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ...wire import submessages
from ...wire.primitives import ip_text
from .control_layers import ICMP_TYPES, IGMP_V3_REPORT, group_records, igmp_version
from .field_types import ipv4_text
from .network_layers import IP_PROTOCOLS

CUT = "[Packet size limited during capture]"
_UNREACHABLE = {0: "Network unreachable", 1: "Host unreachable", 3: "Port unreachable", 4: "Fragmentation needed"}
_UNREACHABLE |= {10: "Host administratively prohibited", 13: "Communication administratively filtered"}
_ICMPV6 = {
    1: "Destination Unreachable",
    2: "Packet Too Big",
    128: "Echo (ping) request",
    129: "Echo (ping) reply",
    133: "Router Solicitation",
    134: "Router Advertisement",
    135: "Neighbor Solicitation",
    136: "Neighbor Advertisement",
    143: "Multicast Listener Report Message v2",
}
_IGMP = {0x11: "Membership Query", 0x12: "Membership Report", 0x16: "Membership Report", 0x17: "Leave Group"}


def _arp(data: bytes, _: int) -> str:
    opcode, mac, sender, target = struct.unpack_from(">6xH6s4s6x4s", data)
    if sender == target:
        return (
            f"ARP Announcement for {ip_text(sender)}"
            if opcode == 1
            else f"Gratuitous ARP for {ip_text(sender)} (Reply)"
        )
    if opcode != 1:
        return f"{ip_text(sender)} is at {mac.hex(':')}"
    return f"Who has {ip_text(target)}? " + (f"Tell {ip_text(sender)}" if any(sender) else "(ARP Probe)")


@lru_cache(maxsize=256)
def _fragment(protocol: int, offset: int) -> str:
    return f"Fragmented IP protocol (proto={IP_PROTOCOLS.get(protocol, 'Unknown')} {protocol}, off={offset}"


def _ip(data: bytes, _: int) -> str:
    if place := (data[6] & 0x3F) << 8 | data[7]:
        return f"{_fragment(data[9], (place & 0x1FFF) * 8)}, ID={data[4:6].hex()})"
    return f"Protocol {IP_PROTOCOLS.get(data[9], 'Unknown')} {data[9]}"


def _ipv6(data: bytes, _: int) -> str:
    if data[6] != 44:
        return f"Next header {data[6]}"
    following, place, ip_id = struct.unpack_from(">BxHI", data, 40)
    return f"IPv6 fragment (off={place & 0xFFF8} more={'y' if place & 1 else 'n'} ident=0x{ip_id:08x} nxt={following})"


def _udp(data: bytes, _: int) -> str:
    source, target, length = struct.unpack_from(">3H", data)
    return f"{source} → {target} Len={length - 8}"


def _tcp(data: bytes, size: int) -> str:
    source, target, words, flags = struct.unpack_from(">HH8xBB", data)
    names = ", ".join(name for bit, name in enumerate(("FIN", "SYN", "RST", "PSH", "ACK")) if flags >> bit & 1)
    return f"{source} → {target} [{names}] Len={size - (words >> 4) * 4}"


def _icmp(data: bytes, _: int) -> str:
    why = f" ({_UNREACHABLE.get(data[1], f'code {data[1]}')})" if data[0] == 3 else ""
    if data[:2] == b"\x0b\x00":
        why = " (Time to live exceeded in transit)"
    elif data[:2] == b"\x0b\x01":
        why = " (Fragment reassembly time exceeded)"
    return ICMP_TYPES.get(data[0], f"Type {data[0]}") + why


def _igmp(data: bytes, _: int) -> str:
    if data[0] == IGMP_V3_REPORT:
        changes = [
            f"Leave group {ipv4_text(record.group)}"
            if record.kind in (1, 3) and not record.sources
            else f"Join group {ipv4_text(record.group)} for {'some' if record.sources else 'any'} sources"
            for record in group_records(data)
        ]
        return " / ".join(["Membership Report", *changes])
    name, group = _IGMP.get(data[0], f"Type {data[0]}"), ip_text(data[4:8])
    if data[0] == 0x11:
        return f"{name}, specific for group {group}" if any(data[4:8]) else f"{name}, general"
    return f"{name} {group}" if data[0] == 0x17 else f"{name} group {group}"


class Layer(NamedTuple):
    protocol: Callable[[bytes], str]
    describe: Callable[[bytes, int], str]
    """Given the layer's first bytes, and its size on the wire."""
    needed_bytes: int = 48

    def info(self, data: bytes, size: int) -> str:
        try:
            return self.describe(data, size)
        except (struct.error, IndexError):
            return CUT


#: By table. The last of these that a frame has gives it its line.
LAYERS = {
    "eth": Layer(lambda _: "Ethernet", lambda data, _: f"Type 0x{data[12:14].hex()}", 14),
    "arp": Layer(lambda _: "ARP", _arp),
    "ip": Layer(lambda _: "IPv4", _ip, 10),
    "ipv6": Layer(lambda _: "IPv6", _ipv6),
    "udp": Layer(lambda _: "UDP", _udp, 6),
    "tcp": Layer(lambda _: "TCP", _tcp, 14),
    "igmp": Layer(lambda data: f"IGMPv{igmp_version(data)}", _igmp, 1500),
    "messages": Layer(lambda _: "RTPS", lambda data, _: "PING" if data[8:16] == submessages.PING else "", 16),
    "icmp": Layer(lambda _: "ICMP", _icmp, 2),
    "icmpv6": Layer(lambda _: "ICMPv6", lambda data, _: _ICMPV6.get(data[0], f"Type {data[0]}"), 1),
}
