"""Writes pcapng blocks. Live traffic and Scapy's packets reach the scanner as these, and `-w` saves the same bytes."""

import struct

_PACKET = struct.Struct("<7I")
_PADDING = (b"", b"\0\0\0", b"\0\0", b"\0")


def _option(code: int, value: bytes) -> bytes:
    return struct.pack("<HH", code, len(value)) + value + _PADDING[len(value) & 3]


def _block(kind: int, body: bytes, options: dict[int, bytes]) -> bytes:
    body += b"".join(_option(*option) for option in options.items())
    body += bytes(4 if options else 0)
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size


def section() -> bytes:
    return _block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1), {4: b"rtpslens"})


def interface(link: int, name: str | None = None, capture_filter: str | None = None) -> bytes:
    """Its times are in nanoseconds."""
    options = {2: name.encode()} if name else {}
    options[9] = b"\x09"
    if capture_filter:
        options[11] = b"\0" + capture_filter.encode()
    return _block(1, struct.pack("<HHI", link, 0, 0), options)


def host_names(names: dict[bytes, str]) -> bytes:
    """For IPv4 and IPv6 addresses. Its records are laid out as options are."""
    records = ((1 if len(address) == 4 else 2, address + name.encode() + b"\0") for address, name in names.items())
    return _block(4, b"".join(_option(*record) for record in records) + bytes(4), {}) if names else b""


def packet(index: int, time: int, data: bytes, length: int = 0) -> bytes:
    padding = _PADDING[len(data) & 3]
    size = 32 + len(data) + len(padding)
    head = _PACKET.pack(6, size, index, time >> 32, time & 0xFFFFFFFF, len(data), length or len(data))
    return b"".join((head, data, padding, head[4:8]))


def statistics(index: int, time: int, dropped: int) -> bytes:
    return _block(5, struct.pack("<3I", index, time >> 32, time & 0xFFFFFFFF), {7: struct.pack("<Q", dropped)})
