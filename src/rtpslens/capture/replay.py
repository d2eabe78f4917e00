"""Builds the frames with which a saved part of a recording repeats the announcements that came before it.

Each frame holds one sample as it was sent, with its writer, sequence number and time stamp. The headers around it are
ours: the UDP source port 0 and a TTL of 1 mark the frame, and survive the tools that drop its comment. The scanner
learns names from such a frame, and does not count it as traffic.
"""

import struct
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import count

from msgspec import Struct as Record

from .. import scan
from ..wire import submessages
from ..wire.submessages import Kind
from . import pcapng

COMMENT = b"rtpslens: replayed from earlier in the recording"
_GROUP = bytes((239, 255, 0, 1))
_IPV4_MAPPED = bytes(10) + b"\xff\xff"
#: A larger sample is sent in DATA_FRAGs of this size.
_FRAGMENT_SIZE = 60_000
_ETHERNET = 1
#: The header of an IPv4 packet for each link type: Ethernet, BSD's loopback, raw IP, and Linux's two cooked forms.
_LINK_HEADERS = {
    _ETHERNET: b"\x01\x00\x5e\x7f\x00\x01" + bytes(6) + b"\x08\x00",
    0: b"\x02\0\0\0",
    101: b"",
    113: struct.pack(">3H8xH", 2, 1, 6, 0x0800),
    276: struct.pack(">H2xIHBB8x", 0x0800, 0, 1, 2, 6),
}


class Replayed(Record, frozen=True):
    sample: scan.Sample
    sender: bytes
    """The GUID of the writer that repeats it."""
    port: int
    """The multicast port of its domain's discovery."""


def replay_blocks(samples: Iterable[Replayed], stamp: int, link: int = _ETHERNET) -> bytes:
    """Return a pcapng packet block for each sample, on interface 0, which has this link type."""
    ip_ids = count()
    return b"".join(
        pcapng.packet(0, stamp, _LINK_HEADERS[link] + _datagram(each, message, next(ip_ids)), options=[(1, COMMENT)])
        for each in samples
        for message in _messages(each)
    )


def replay_section(samples: Iterable[Replayed], stamp: int) -> bytes:
    """Return a whole pcapng section that holds the samples."""
    return pcapng.section() + pcapng.interface(_ETHERNET) + replay_blocks(samples, stamp)


def scan_replay(samples: Iterable[Replayed], time: int, scanner: scan.Scanner) -> None:
    """Give the samples to a scanner that is about to begin at this time."""
    scan.Stepper([scan.Records(BytesIO(replay_section(samples, time)).readinto)], [scanner]).run()


def with_replay(header: bytes, link: int, samples: Iterable[Replayed], stamp: int) -> bytes:
    """Return the start of a pcapng file: its `header`, whose first interface has this link type, and the samples."""
    if link in _LINK_HEADERS:  # libpcap reads only files that have one link type
        return header + replay_blocks(samples, stamp, link)
    return replay_section(samples, stamp) + header


def _submessage(kind: Kind, flags: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    return struct.pack("<BBH" if flags & submessages.LITTLE_ENDIAN else ">BBH", kind, flags, len(body)) + body


def _messages(replayed: Replayed) -> Iterator[bytes]:
    """Yield the RTPS messages of one sample. They are packed by hand, since the schemas are too slow for thousands."""
    sample, payload, inline_qos = replayed.sample, replayed.sample.payload, replayed.sample.qos.content
    order = "<" if sample.qos.little else ">"
    flags = sample.qos.little | (submessages.INLINE_QOS if inline_qos else 0)
    head = b"RTPS\x02\x03" + sample.vendor.to_bytes(2, "big") + replayed.sender[:12]
    if sample.stamp >= 0:
        seconds, nanoseconds = divmod(sample.stamp, 10**9)
        time = struct.pack("<II", seconds, -(-(nanoseconds << 32) // 10**9))
        head += _submessage(Kind.INFO_TS, submessages.LITTLE_ENDIAN, time)
    identity = bytes(4) + replayed.sender[12:] + struct.pack(f"{order}II", *divmod(sample.sn, 1 << 32))
    if len(payload) <= _FRAGMENT_SIZE:
        fields = struct.pack(f"{order}HH", 0, len(identity)) + identity
        yield head + _submessage(Kind.DATA, flags | submessages.HAS_DATA, fields + inline_qos + payload)
        return
    for number, start in enumerate(range(0, len(payload), _FRAGMENT_SIZE), 1):
        place = struct.pack(f"{order}IHHI", number, 1, _FRAGMENT_SIZE, len(payload))
        fields = struct.pack(f"{order}HH", 0, len(identity + place)) + identity + place
        yield head + _submessage(Kind.DATA_FRAG, flags, fields + inline_qos + payload[start : start + _FRAGMENT_SIZE])


def _datagram(replayed: Replayed, message: bytes, number: int) -> bytes:
    address: bytes = replayed.sample.source.address  # type: ignore[attr-defined]
    source = address[12:] if address.startswith(_IPV4_MAPPED) else bytes(4)
    before_checksum = struct.pack(">BxHHxxBB", 0x45, 28 + len(message), number % 0xFFFF + 1, scan.REPLAY_TTL, 17)
    checksum = -int.from_bytes(before_checksum + source + _GROUP, "big") % 0xFFFF
    udp = struct.pack(">4H", 0, replayed.port, 8 + len(message), 0)
    return before_checksum + checksum.to_bytes(2, "big") + source + _GROUP + udp + message
