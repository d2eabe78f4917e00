"""The types of fields: how Wireshark prints each, and how a filter writes it."""

import ipaddress
import re
import socket
import time
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

from ...common.terminal import printable

SECOND = 10**9
Family = Literal["number", "time", "text", "bytes", "ipv4", "ipv6", "any"]


class FieldType(NamedTuple):
    name: str
    family: Family
    text: Callable[[Any], str]
    parse: Callable[[str], Any]
    """Raises ValueError."""
    digits: int = 0
    """For a number that is printed in hexadecimal: the least number of digits."""

    @property
    def is_numeric(self) -> bool:
        """Whether its column is of int64."""
        return self.family in ("number", "time", "ipv4")


def _integer(text: str) -> int:
    value = int(text, 8 if re.fullmatch(r"-?0\d+", text) else 0)
    if not -(1 << 63) <= value < 1 << 63:
        raise ValueError(text)
    return value


def _boolean(text: str) -> int:
    words = {"true": 1, "set": 1, "false": 0, "not set": 0}
    return words[text.lower()] if text.lower() in words else int(_integer(text) != 0)


def _octets(text: str) -> bytes:
    if re.fullmatch(r"(0[xX])?[0-9a-fA-F]{1,2}", text):
        return bytes([int(text, 16)])
    return b"".join(bytes.fromhex(part.zfill(2)) for part in re.split("[:.-]", text.removeprefix(":")))


def _mac(text: str) -> bytes:
    if len(value := _octets(text)) != 6:
        raise ValueError(text)
    return value


def seconds_text(nanoseconds: int) -> str:
    whole, fraction = divmod(abs(nanoseconds), SECOND)
    return f"{'-' if nanoseconds < 0 else ''}{whole}.{fraction:09}"


def _seconds(text: str) -> int:
    if not (match := re.fullmatch(r"(-?)(\d{1,10})(?:\.(\d*))?|(-?)\.(\d+)", text)):
        raise ValueError(text)
    value = int(match[2] or 0) * SECOND + int((match[3] or match[5] or "")[:9].ljust(9, "0"))
    return -value if match[1] or match[4] else value


@lru_cache(maxsize=256)
def _second_text(second: int, local: bool) -> tuple[str, str]:
    moment = time.localtime(second) if local else time.gmtime(second)
    text = time.strftime(f"%b {moment.tm_mday:2}, %Y %H:%M:%S", moment)
    return text, moment.tm_zone if local else "UTC"


def _date(local: bool) -> Callable[[int], str]:
    def text(nanoseconds: int) -> str:
        start, zone = _second_text(nanoseconds // SECOND, local)
        return f"{start}.{nanoseconds % SECOND:09} {zone}"

    return text


def _moment(text: str) -> int:
    """Parse a date as it is printed, or in ISO 8601. With no zone it is local time."""
    from datetime import datetime

    if fraction := re.search(r"\.\d+", text):
        text = text.replace(fraction[0], "")
    text = re.sub(r"\s*(UTC|Z)$", "+00:00", text)
    if text[:1].isalpha():
        zone = "%z" if text.endswith("+00:00") else ""
        moment = datetime.strptime(text, f"%b %d, %Y %H:%M:%S{zone}")
    else:
        moment = datetime.fromisoformat(text)
    return int(moment.timestamp()) * SECOND + (_seconds(fraction[0]) if fraction else 0)


@cache
def hexadecimal(digits: int) -> FieldType:
    if digits < 16:
        return FieldType("number", "number", f"0x{{:0{digits}x}}".format, _integer, digits)
    return FieldType(
        "number", "number", lambda value: f"0x{value % (1 << 64):016x}", lambda text: signed(int(text, 0)), 16
    )


def signed(value: int) -> int:
    """Return the int64 with the same bits."""
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


def ipv4_text(value: int) -> str:
    return socket.inet_ntoa(value.to_bytes(4, "big"))


def ipv6_text(value: bytes) -> str:
    return socket.inet_ntop(socket.AF_INET6, value)


def _any_text(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else printable(str(int(value) if isinstance(value, bool) else value))


NUMBER = FieldType("number", "number", str, _integer)
BOOLEAN = FieldType("boolean", "number", str, _boolean)
SECONDS = FieldType("seconds", "time", seconds_text, _seconds)
LOCAL_DATE = FieldType("date", "time", _date(local=True), _moment)
UTC_DATE = FieldType("date", "time", _date(local=False), _moment)
TEXT = FieldType("text", "text", printable, str)
BYTES = FieldType("bytes", "bytes", bytes.hex, _octets)
MAC = FieldType("MAC address", "bytes", lambda value: value.hex(":"), _mac)
IPV4 = FieldType("IPv4 address", "ipv4", ipv4_text, lambda text: int(ipaddress.IPv4Address(text)))
IPV6 = FieldType("IPv6 address", "ipv6", ipv6_text, lambda text: ipaddress.IPv6Address(text).packed)
#: Its value is its bytes, and all that follows them.
PROTOCOL = FieldType("protocol", "bytes", bytes.hex, _octets)
#: An expert note. Its value is its message, and as a column it only says that it is there.
NOTE = FieldType("note", "text", lambda message: "1", str)
#: Only for lines of the tree, where it is given as the bits of a float64.
FLOAT = FieldType("number", "any", repr, float)
#: A member of a ROS 2 message: a number, text or bytes, as each message has it.
ANY = FieldType("any", "any", _any_text, str)
