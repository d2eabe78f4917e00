"""The small types that RTPS is built from (RTPS 2.5, sections 9.3.2 and 9.4.2), in either byte order."""

import ipaddress
import math
import struct
from functools import cache, lru_cache
from typing import Any, Literal, TypeAlias

from construct import (
    Array,
    Bytes,
    Construct,
    ConstructError,
    ExprAdapter,
    FormatField,
    PrefixedArray,
    Struct,
    stream_read,
    this,
)
from msgspec import Struct as Record

Order: TypeAlias = Literal["<", ">"]
ORDERS: tuple[Order, Order] = (">", "<")  # indexed by the endianness bit

GuidPrefix = Bytes(12)
EntityId = Bytes(4)
Guid = Bytes(16)

UDP_V4, UDP_V6, TCP_V4, TCP_V6 = 1, 2, 4, 8
MAX_SET_BITS = 256
_INFINITE_SECONDS = 0x7FFFFFFF


class Locator(Record, frozen=True):
    """Where a participant or an endpoint receives. Kinds other than UDP's depend on the vendor."""

    kind: int
    port: int
    address: bytes

    @property
    def ip(self) -> str | None:
        """The IP address, for the UDP and TCP kinds."""
        if self.kind in (UDP_V4, TCP_V4):
            return ip_text(self.address[12:])
        return ip_text(self.address) if self.kind in (UDP_V6, TCP_V6) else None

    @property
    def is_udp(self) -> bool:
        return self.kind in (UDP_V4, UDP_V6)

    @property
    def socket_port(self) -> int:
        """The UDP or TCP port. Fast DDS keeps a logical port in the high half."""
        return self.port & 0xFFFF

    def __str__(self) -> str:
        if self.ip is None:
            return f"kind {self.kind}/{self.address.hex()}:{self.port}"
        return f"{'udp' if self.is_udp else 'tcp'}/{socket_text(self.ip, self.socket_port)}"


@lru_cache(maxsize=4096)
def ip_text(packed: bytes) -> str:
    """Return an address of 4 or 16 bytes as people write it. An IPv4-mapped address is written as IPv4."""
    if len(packed) == 4 or packed.startswith(bytes(10) + b"\xff\xff"):
        return ".".join(map(str, packed[-4:]))
    return str(ipaddress.IPv6Address(packed))


def socket_text(ip: str, port: int) -> str:
    return f"[{ip}]:{port}" if ":" in ip else f"{ip}:{port}"


class NumberSet(Record, frozen=True):
    """A SequenceNumberSet or FragmentNumberSet: some of the `bits` numbers that start at `base`."""

    base: int
    bits: int = 0
    members: tuple[int, ...] = ()


def _number_set(base: Construct, u32: Construct) -> Construct:
    def decode(raw: Any, _: object) -> NumberSet:
        if raw.bits > MAX_SET_BITS:
            raise ConstructError(f"a set of {raw.bits} bits, where {MAX_SET_BITS} is the most")
        members = (raw.base + i for i in range(raw.bits) if raw.bitmap[i // 32] >> (31 - i % 32) & 1)
        return NumberSet(raw.base, raw.bits, tuple(members))

    def encode(value: NumberSet, _: object) -> dict[str, object]:
        bitmap = [0] * ((value.bits + 31) // 32)
        for index in (member - value.base for member in value.members):
            bitmap[index // 32] |= 1 << (31 - index % 32)
        return {"base": value.base, "bits": value.bits, "bitmap": bitmap}

    layout = Struct("base" / base, "bits" / u32, "bitmap" / Array((this.bits + 31) // 32, u32))
    return ExprAdapter(layout, decode, encode)


class Packed(Construct):  # type: ignore[misc]
    """Several fixed fields that are read in one step, as a tuple. It is what makes discovery quick to decode."""

    def __init__(self, layout: str) -> None:
        super().__init__()
        self.layout = struct.Struct(layout)

    def _parse(self, stream: Any, context: object, path: str) -> tuple[Any, ...]:
        data = stream.read(self.layout.size)
        if len(data) < self.layout.size:
            raise ConstructError(f"{len(data)} bytes where {self.layout.size} are needed", path)
        return self.layout.unpack(data)

    def _build(self, obj: tuple[Any, ...], stream: Any, context: object, path: str) -> tuple[Any, ...]:
        stream.write(self.layout.pack(*obj))
        return obj

    def _sizeof(self, context: object, path: str) -> int:
        return self.layout.size


class Aligned(Construct):  # type: ignore[misc]
    """Pads before a field, counted from the start of the stream, as CDR does. Construct's own pads after it."""

    def __init__(self, modulus: int, field: Construct) -> None:
        super().__init__()
        self.modulus, self.field = modulus, field

    def _parse(self, stream: Any, context: object, path: str) -> Any:
        stream.read(-stream.tell() % self.modulus)
        return self.field._parsereport(stream, context, path)

    def _build(self, obj: object, stream: Any, context: object, path: str) -> Any:
        stream.write(bytes(-stream.tell() % self.modulus))
        return self.field._build(obj, stream, context, path)


class Octets(Construct):  # type: ignore[misc]
    """A sequence of octets, as `Prefixed(Aligned(4, u32), GreedyBytes)` but in one step. Names are read with it."""

    def __init__(self, order: Order) -> None:
        super().__init__()
        self.length = struct.Struct(f"{order}L")

    def _parse(self, stream: Any, context: object, path: str) -> Any:
        (size,) = self.length.unpack(stream_read(stream, -stream.tell() % 4 + 4, path)[-4:])
        return stream_read(stream, size, path)

    def _build(self, obj: bytes, stream: Any, context: object, path: str) -> bytes:
        stream.write(bytes(-stream.tell() % 4) + self.length.pack(len(obj)) + obj)
        return obj


class Types:
    """The primitive schemas of one byte order. Get one from `types`."""

    def __init__(self, order: Order) -> None:
        self.order = order
        self.u16 = FormatField(order, "H")
        self.u32 = FormatField(order, "L")
        self.i32 = FormatField(order, "l")
        self.sequence_number = ExprAdapter(
            Packed(f"{order}lL"), lambda v, _: v[0] << 32 | v[1], lambda n, _: (n >> 32, n & 0xFFFFFFFF)
        )
        #: Nanoseconds since 1970.
        self.time = ExprAdapter(
            Packed(f"{order}LL"),
            lambda v, _: v[0] * 10**9 + (v[1] * 10**9 >> 32),
            lambda n, _: (n // 10**9, -(-(n % 10**9 << 32) // 10**9)),
        )
        #: Seconds, or infinity.
        self.duration = ExprAdapter(Packed(f"{order}lL"), _decode_duration, _encode_duration)
        self.locator = ExprAdapter(
            Packed(f"{order}lL16s"), lambda v, _: Locator(*v), lambda v, _: (v.kind, v.port, v.address)
        )
        self.locators = PrefixedArray(self.u32, self.locator)
        self.sequence_set = _number_set(self.sequence_number, self.u32)
        self.fragment_set = _number_set(self.u32, self.u32)
        self.length = Aligned(4, self.u32)
        self.octets = Octets(order)
        self.string = ExprAdapter(
            self.octets, lambda v, _: v.partition(b"\0")[0].decode(errors="replace"), lambda v, _: v.encode() + b"\0"
        )
        self.strings = PrefixedArray(self.length, self.string)


def _decode_duration(raw: tuple[int, int], _: object) -> float:
    return math.inf if raw[0] == _INFINITE_SECONDS else round(raw[0] + raw[1] / 2**32, 9)


def _encode_duration(seconds: float, _: object) -> tuple[int, int]:
    return (_INFINITE_SECONDS, 0xFFFFFFFF) if seconds == math.inf else divmod(round(seconds * 2**32), 2**32)


types = cache(Types)


def offset(schema: Struct, name: str) -> int:
    """Return where a field starts in a schema whose earlier fields have fixed sizes."""
    names = [field.name for field in schema.subcons]
    return sum(field.sizeof() for field in schema.subcons[: names.index(name)])
