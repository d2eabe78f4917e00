"""Turns Scapy's readers and packet lists into pcapng."""

from collections.abc import Iterable, Iterator
from typing import Any

from scapy.config import conf
from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot3, Ether
from scapy.packet import Packet
from scapy.utils import RawPcapReader

from ..errors import InputError
from . import pcapng

_RAW_IP = 101
_NO_MAC = "00:00:00:00:00:00"

#: Link type, interface name, nanoseconds, bytes, length on the wire.
_Frame = tuple[int, str | None, int, bytes, int]


def packet_chunks(packets: Iterable[Any]) -> Iterator[bytes]:
    if not isinstance(packets, Iterable):
        raise InputError(f"a capture must be a path, a binary file or Scapy packets, not {type(packets).__name__}")
    yield pcapng.section()
    interfaces: dict[tuple[int, str | None], int] = {}
    frames = _raw_frames(packets) if isinstance(packets, RawPcapReader) else map(_frame, packets)
    for link, name, time, data, length in frames:
        if (link, name) not in interfaces:
            interfaces[link, name] = len(interfaces)
            yield pcapng.interface(link, name)
        yield pcapng.packet(interfaces[link, name], time, data, length)


def _raw_frames(reader: Any) -> Iterator[_Frame]:
    """Yield a reader's frames undissected, through a private method: dissecting is a hundred times slower."""
    while True:
        try:
            data, meta = reader._read_packet(size=1 << 24)
        except EOFError:
            return
        if hasattr(meta, "tshigh"):
            time = ((meta.tshigh or 0) << 32 | (meta.tslow or 0)) * 10**9 // meta.tsresol
            name = meta.ifname and meta.ifname.decode(errors="replace")
            yield meta.linktype, name, time, data, meta.wirelen
        else:
            yield reader.linktype, None, meta.sec * 10**9 + meta.usec * (1 if reader.nano else 1000), data, meta.wirelen


def _frame(packet: Any) -> _Frame:
    if not isinstance(packet, Packet):
        raise InputError(f"a packet list holds a {type(packet).__name__}, which is no Scapy packet")
    link = _RAW_IP if isinstance(packet, (IP, IPv6)) else conf.l2types.layer2num.get(type(packet), 1)
    name = str(packet.sniffed_on) if packet.sniffed_on else None
    return link, name, int(packet.time * 10**9), _built(packet), packet.wirelen or 0


def _built(packet: Any) -> bytes:
    """Return a packet's bytes. Scapy would send ARP to fill in a missing MAC address, so zeros stand in for it."""
    if any(isinstance(layer, (Ether, Dot3)) and "dst" not in layer.fields for layer in packet.iterpayloads()):
        packet = packet.copy()
        for layer in packet.iterpayloads():
            if isinstance(layer, (Ether, Dot3)):
                layer.fields.setdefault("dst", _NO_MAC)
    return bytes(packet)
