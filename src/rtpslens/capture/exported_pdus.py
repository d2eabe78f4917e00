"""Link type 252: Wireshark's "Export PDUs", and the files of Connext's Network Capture.

Such a frame has a list of tags in place of IP and UDP. The scanner is given an IP packet made from those tags.
"""

import struct
from collections import Counter

LINK_TYPE = 252

_TAG = struct.Struct(">HH")
_END, _DISSECTOR, _PORT_TYPE, _SOURCE_PORT, _TARGET_PORT = 0, 12, 24, 25, 26
_SOURCE_V4, _TARGET_V4, _SOURCE_V6, _TARGET_V6 = 20, 21, 22, 23
_PORT_TYPE_TCP = 2

# Connext's own header follows the tags: a version, a kind, then parameters that are laid out as the tags are.
_CONNEXT_DISSECTOR, _CONNEXT_PARAMETERS_AT, _CONNEXT_LOSS = b"rtpsvt", 3, b"\x02"
_CONNEXT_SOURCE, _CONNEXT_SOURCE_PORT, _CONNEXT_TARGET, _CONNEXT_RTPS_PORT, _CONNEXT_TARGET_PORT = 4, 5, 6, 7, 8
_CONNEXT_MESSAGE, _CONNEXT_LOST_RANGE = 0xC0, 1
_LOOPBACK = bytes((127, 0, 0, 1))
_TCP, _UDP = 6, 17


def _tags(data: bytes, at: int, last: int) -> tuple[dict[int, bytes], int]:
    """Return the values by tag, up to and including the tag `last`, and the offset at which they end."""
    found: dict[int, bytes] = {}
    while at + _TAG.size <= len(data) and last not in found:
        tag, size = _TAG.unpack_from(data, at)
        at += _TAG.size + size
        found[tag] = data[at - size : at]
    return found, at


def _port(value: bytes | None) -> int:
    return int.from_bytes(value or b"", "big") & 0xFFFF


def _length(size: int) -> int:
    """A length of 0 stands for one that is too large for its field, as it does under segmentation offload."""
    return size if size <= 0xFFFF else 0


def _ip(source: bytes, target: bytes, protocol: int, payload: bytes) -> bytes | None:
    if len(source) == len(target) == 4:
        return struct.pack(">BxH4xBB2x", 0x45, _length(20 + len(payload)), 0, protocol) + source + target + payload
    if len(source) == len(target) == 16:
        return struct.pack(">B3xHBx", 0x60, _length(len(payload)), protocol) + source + target + payload
    return None


def _udp(source_port: int, target_port: int, payload: bytes) -> bytes:
    return struct.pack(">3H2x", source_port, target_port, _length(8 + len(payload))) + payload


def _connext_address(value: bytes) -> bytes:
    """Shared memory has a process id for an address, and counts as loopback."""
    if value.startswith(b"shmem_prefix") or not any(value):
        return _LOOPBACK
    return value if any(value[:12]) else value[12:]


class ExportedPdus:
    """Turns one pass's frames into IP packets. `lost` counts the messages that Connext says it could not save."""

    def __init__(self) -> None:
        self.lost = 0
        self._sent: Counter[tuple[bytes, bytes, int, int]] = Counter()

    def ip_packet(self, frame: bytes) -> bytes | None:
        tags, at = _tags(frame, 0, _END)
        dissector, pdu = tags.get(_DISSECTOR, b"").rstrip(b"\0"), frame[at:]
        if dissector == _CONNEXT_DISSECTOR:
            return self._connext(pdu)
        if dissector in (b"ip", b"ipv6"):
            return pdu
        source = tags.get(_SOURCE_V4) or tags.get(_SOURCE_V6, _LOOPBACK)
        target = tags.get(_TARGET_V4) or tags.get(_TARGET_V6, _LOOPBACK)
        source_port, target_port = _port(tags.get(_SOURCE_PORT)), _port(tags.get(_TARGET_PORT))
        if _port(tags.get(_PORT_TYPE)) != _PORT_TYPE_TCP:
            return _ip(source, target, _UDP, _udp(source_port, target_port, pdu))
        stream = source, target, source_port, target_port
        header = struct.pack(">HHI4xB7x", source_port, target_port, self._sent[stream] & 0xFFFFFFFF, 0x50)
        self._sent[stream] += len(pdu)
        return _ip(source, target, _TCP, header + pdu)

    def _connext(self, pdu: bytes) -> bytes | None:
        parameters, _ = _tags(pdu, _CONNEXT_PARAMETERS_AT, _CONNEXT_MESSAGE)
        if pdu[2:3] == _CONNEXT_LOSS:
            if len(numbers := parameters.get(_CONNEXT_LOST_RANGE, b"")) == 16:
                first, last = struct.unpack(">QQ", numbers)
                self.lost += max(last - first + 1, 0)
            return None
        source, target = (_connext_address(parameters.get(tag, b"")) for tag in (_CONNEXT_SOURCE, _CONNEXT_TARGET))
        target_port = _port(parameters.get(_CONNEXT_RTPS_PORT)) or _port(parameters.get(_CONNEXT_TARGET_PORT))
        message = parameters.get(_CONNEXT_MESSAGE, b"")
        return _ip(source, target, _UDP, _udp(_port(parameters.get(_CONNEXT_SOURCE_PORT)), target_port, message))
