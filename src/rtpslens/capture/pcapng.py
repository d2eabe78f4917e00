"""Writes pcapng blocks. Live traffic and Scapy's packets reach the scanner as these, and `-w` saves the same bytes."""

import struct
from collections.abc import Iterable

from ..common.files import signature

#: Each a code and its value.
Options = Iterable[tuple[int, bytes]]
_PACKET = struct.Struct("<7I")
_PADDING = (b"", b"\0\0\0", b"\0\0", b"\0")


def _option(code: int, value: bytes) -> bytes:
    return struct.pack("<HH", code, len(value)) + value + _PADDING[len(value) & 3]


def _options(options: Options) -> bytes:
    listed = b"".join(_option(*option) for option in options)
    return listed + bytes(4) if listed else b""


def _block(kind: int, body: bytes, options: Options = ()) -> bytes:
    body += _options(options)
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size


def _comments(comments: Iterable[str]) -> list[tuple[int, bytes]]:
    return [(1, comment.encode()[:0xFFFF]) for comment in comments]


def section(comments: Iterable[str] = (), command: str | None = None) -> bytes:
    """Return a Section Header Block, whose first option names the `command` of ours that writes it."""
    application = signature(command) if command else "rtpslens"
    header = struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)
    return _block(0x0A0D0D0A, header, [(4, application.encode()), *_comments(comments)])


def interface(
    link: int,
    name: str | None = None,
    capture_filter: str | None = None,
    snap_length: int = 0,
    description: str | None = None,
    comments: Iterable[str] = (),
) -> bytes:
    """Return an Interface Description Block, with times in nanoseconds."""
    texts = {2: name, 3: description, 11: capture_filter and f"\0{capture_filter}"}
    options = [(code, text.encode()[:0xFFFF]) for code, text in texts.items() if text]
    return _block(1, struct.pack("<HHI", link, 0, snap_length), [*_comments(comments), *options, (9, b"\x09")])


def host_names(names: dict[bytes, str]) -> bytes:
    """Return a Name Resolution Block for IPv4 and IPv6 addresses. Its records are laid out as options are."""
    records = ((1 if len(address) == 4 else 2, address + name.encode() + b"\0") for address, name in names.items())
    return _block(4, b"".join(_option(*record) for record in records) + bytes(4)) if names else b""


def packet(index: int, time: int, data: bytes, length: int = 0, options: Options = ()) -> bytes:
    tail = _PADDING[len(data) & 3] + _options(options) if options else _PADDING[len(data) & 3]
    size = 32 + len(data) + len(tail)
    head = _PACKET.pack(6, size, index, time >> 32, time & 0xFFFFFFFF, len(data), length or len(data))
    return b"".join((head, data, tail, head[4:8]))


def first_stamp(blocks: bytes | memoryview) -> int:
    """Return the time stamp of the packet block with which these bytes start."""
    _, _, _, high, low, _, _ = _PACKET.unpack_from(blocks)
    return int(high << 32 | low)


def statistics(index: int, time: int, dropped: int | None, comments: Iterable[str] = ()) -> bytes:
    counts = [] if dropped is None else [(7, struct.pack("<Q", min(dropped, 2**64 - 1)))]
    return _block(5, struct.pack("<3I", index, time >> 32, time & 0xFFFFFFFF), [*_comments(comments), *counts])
