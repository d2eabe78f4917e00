"""Ethernet frames wrapped in other links and tunnels, and saved as pcapng."""

import struct

from rtpslens.capture import pcapng
from simulation import ip_frame, udp

MAC = bytes(6)
SNAP = b"\xaa\xaa\x03\0\0\0"


def outer(protocol, payload):
    return ip_frame("192.0.2.1", "192.0.2.2", protocol, payload)


def subframe(frame):
    return MAC * 2 + struct.pack(">H", len(frame) - 6) + SNAP + frame[12:]


LINKS = {
    "vlan": (1, lambda f: f[:12] + b"\x81\x00\x00\x07" + f[12:]),
    "two vlans": (1, lambda f: f[:12] + b"\x88\xa8\x00\x05\x81\x00\x00\x07" + f[12:]),
    "checksum": (0x14000001, lambda f: f + b"\xde\xad\xbe\xef"),
    "802.3 with SNAP": (1, lambda f: f[:12] + b"\x05\x00" + SNAP + f[12:]),
    "mpls": (1, lambda f: f[:12] + b"\x88\x47\0\1\0\x40\0\1\1\x40" + f[14:]),
    "pppoe": (1, lambda f: f[:12] + b"\x88\x64\x11\0\0\1\0\0\0\x21" + f[14:]),
    "cooked": (113, lambda f: struct.pack(">3H8s", 0, 1, 6, MAC) + f[12:]),
    "cooked v2": (276, lambda f: f[12:14] + struct.pack(">HIHBB8s", 0, 2, 1, 0, 6, MAC) + f[14:]),
    "raw": (101, lambda f: f[14:]),
    "loopback": (0, lambda f: b"\x02\0\0\0" + f[14:]),
    "wifi": (105, lambda f: b"\x08\0\0\0" + MAC * 3 + b"\0\0" + SNAP + f[12:]),
    "wifi, QoS, padded": (127, lambda f: b"\0\0\x08\0\0\0\0\0\x88\1\0\0" + MAC * 3 + bytes(6) + SNAP + f[12:]),
    "wifi, aggregate": (105, lambda f: b"\x88\3\0\0" + MAC * 3 + b"\0\0" + MAC + b"\x80\0" + subframe(f)),
    "vxlan": (1, lambda f: outer(17, udp(50000, 4789, b"\x08\0\0\0\0\0\1\0" + f))),
    "geneve": (1, lambda f: outer(17, udp(50000, 6081, b"\1\0\x65\x58\0\0\1\0" + bytes(4) + f))),
    "gre with a key": (1, lambda f: outer(47, b"\x20\0" + f[12:14] + b"\0\0\0\1" + f[14:])),
    "erspan II": (1, lambda f: outer(47, b"\x10\0\x88\xbe" + bytes(4) + b"\x10" + bytes(7) + f)),
    "erspan III": (1, lambda f: outer(47, b"\0\0\x22\xeb\x20" + bytes(11) + f)),
    "ip in ip": (1, lambda f: outer(4, f[14:])),
}
THROUGH_SCAPY = {
    "ppp": (9, lambda f: b"\0\x21" + f[14:]),
    "gtp": (1, lambda f: outer(17, udp(2152, 2152, struct.pack(">BBHI", 0x30, 255, len(f) - 14, 1) + f[14:]))),
}


def as_pcapng(frames):
    packets = (pcapng.packet(0, round(frame.time * 1e6) * 1000, frame.data) for frame in frames)
    return pcapng.section() + pcapng.interface(1) + b"".join(packets)
