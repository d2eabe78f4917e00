"""Reads the `rtps_dump_file` of Fast DDS's shared-memory transport, and gives it as pcapng.

The file is hex text (SharedMemLog.hpp). Each message has the local time of day and made-up IP and UDP headers, whose
source address is a thread's id. A message that was sent has its port as the destination, and one that was received has
it as the source. Here both go from and to loopback, on the interfaces `sent` and `received`, so that a message which
both processes dumped counts once.
"""

import re
import struct
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from msgspec import Struct as Record

from ..wire import submessages
from . import pcapng

_TIME = re.compile(rb"(\d\d):(\d\d):(\d\d)\.(\d{3}) ")
_OFFSET = re.compile(rb"^[0-9a-f]{6,8} ", re.MULTILINE)
_HEADERS = struct.Struct(">2xH16xHH4x")
_IP_AND_UDP = struct.Struct(">BxHH2xBB2x4s4s3H2x")
_RAW_IP, _LOOPBACK = 101, bytes((127, 0, 0, 1))
_SECOND = 10**9
_DAY = 86400 * _SECOND
#: Every time zone is a multiple of this from UTC.
_QUARTER_HOUR = 900 * _SECOND
#: Processes append from queues, so a message can stand after later ones. A longer step back is the clock's.
_LATE_BY_AT_MOST = 5 * _SECOND
#: How many messages are searched for a time stamp that shows the date.
_DATING_MESSAGES = 100


class _Message(Record, frozen=True):
    time_of_day: int
    was_received: bool
    port: int
    content: bytes


def _messages(text: IO[bytes]) -> Iterator[_Message]:
    """Raises ValueError at a message that is damaged or cut off."""
    lines: list[bytes] = []
    for number, line in enumerate(chain(text, [b""]), 1):
        if line.strip():
            lines.append(line)
        elif lines:
            try:
                yield _parse(b"".join(lines))
            except (ValueError, struct.error):
                raise ValueError(f"line {number - len(lines)} starts no whole message of a Fast DDS dump") from None
            lines = []


def _parse(text: bytes) -> _Message:
    if not (time := _TIME.match(text)):
        raise ValueError
    hours, minutes, seconds, milliseconds = map(int, time.groups())
    packet = bytes.fromhex(_OFFSET.sub(b"", text[time.end() :]).decode())
    size, source_port, target_port = _HEADERS.unpack_from(packet)
    if size != len(packet) & 0xFFFF:
        raise ValueError
    time_of_day = ((hours * 60 + minutes) * 60 + seconds) * _SECOND + milliseconds * 10**6
    return _Message(time_of_day, not target_port, target_port or source_port, packet[_HEADERS.size :])


def _midnight(messages: list[_Message]) -> int:
    """Return when the dump's first day began, by the newest INFO_TS that opens a message. 0 if there is none."""
    at, midnights = submessages.Header.sizeof(), [0]
    for message in messages:
        submessage = message.content[at : at + 12]
        same_day = message.time_of_day > messages[0].time_of_day - _DAY // 2
        if same_day and len(submessage) == 12 and submessage[0] == submessages.Kind.INFO_TS and submessage[1] < 2:
            seconds = int.from_bytes(submessage[4:8], "little" if submessage[1] else "big")
            midnights.append(round((seconds * _SECOND - message.time_of_day) / _QUARTER_HOUR) * _QUARTER_HOUR)
    return max(midnights)


def datagram(message: bytes, port: int, ip_id: int = 0) -> bytes:
    """Wrap a message of shared memory in IP and UDP.

    One that is too large for IP gets lengths of 0, as under segmentation offload.
    """
    fits = _HEADERS.size + len(message) <= 0xFFFF
    ip_size, udp_size = (_HEADERS.size + len(message), 8 + len(message)) if fits else (0, 0)
    return _IP_AND_UDP.pack(0x45, ip_size, ip_id, 64, 17, _LOOPBACK, _LOOPBACK, 0, port, udp_size) + message


def pcapng_blocks(text: IO[bytes]) -> Iterator[bytes]:
    """Raises ValueError after the last whole message, if the dump is damaged or cut off."""
    yield pcapng.section() + pcapng.interface(_RAW_IP, "sent") + pcapng.interface(_RAW_IP, "received")
    messages, first, damage = _messages(text), [], None
    try:
        for message in islice(messages, _DATING_MESSAGES):
            first.append(message)
    except ValueError as error:  # what came before it is still given
        damage = error
    midnight, latest = _midnight(first), 0
    for message in chain(first, messages):
        if midnight + message.time_of_day < latest - _DAY // 2:
            midnight += _DAY
        time = midnight + message.time_of_day
        if time > latest + _DAY // 2 and latest:  # from just before midnight, and written just after
            time = latest
        latest = latest if latest - _LATE_BY_AT_MOST < time < latest else time
        yield pcapng.packet(int(message.was_received), latest, datagram(message.content, message.port))
    if damage:
        raise damage
