"""Parameter lists (RTPS 2.5, section 9.4.2.11), and the schema of each parameter's value."""

import os
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import cache, lru_cache
from io import BytesIO
from typing import Any

from construct import (
    Bytes,
    Construct,
    ConstructError,
    Container,
    Default,
    Flag,
    Int16ub,
    Int32ub,
    Optional,
    PrefixedArray,
    Sequence,
    Struct,
    Subconstruct,
    stream_read,
)
from msgspec import Struct as Record

from . import vendors
from .primitives import Guid, Order, Packed, Types, types

#: What starts every serialized payload (section 10.2). The low bit of `kind` is the payload's byte order.
Encapsulation = Struct("kind" / Int16ub, "options" / Int16ub)
PL_CDR_BE, PL_CDR_LE = 2, 3
_MEMBER_ID_BITS, _EXTENDED, _LIST_END = 0x3FFF, 0x3F01, 0x3F02


class Pid(IntEnum):
    """Standard parameter ids: RTPS 2.5 section 9.6, XTypes 1.3 section 7.6.3, DDS Security 1.1 section 7.4.1."""

    PAD = 0x0000
    SENTINEL = 0x0001
    PARTICIPANT_LEASE_DURATION = 0x0002
    PERSISTENCE = 0x0003
    TIME_BASED_FILTER = 0x0004
    TOPIC_NAME = 0x0005
    OWNERSHIP_STRENGTH = 0x0006
    TYPE_NAME = 0x0007
    DOMAIN_ID = 0x000F
    EXPECTS_ACK = 0x0010
    SEND_QUEUE_SIZE = 0x0013
    PROTOCOL_VERSION = 0x0015
    VENDOR_ID = 0x0016
    RECV_QUEUE_SIZE = 0x0018
    RELIABILITY = 0x001A
    LIVELINESS = 0x001B
    DURABILITY = 0x001D
    DURABILITY_SERVICE = 0x001E
    OWNERSHIP = 0x001F
    PRESENTATION = 0x0021
    DEADLINE = 0x0023
    DESTINATION_ORDER = 0x0025
    LATENCY_BUDGET = 0x0027
    PARTITION = 0x0029
    LIFESPAN = 0x002B
    USER_DATA = 0x002C
    GROUP_DATA = 0x002D
    TOPIC_DATA = 0x002E
    UNICAST_LOCATOR = 0x002F
    MULTICAST_LOCATOR = 0x0030
    DEFAULT_UNICAST_LOCATOR = 0x0031
    METATRAFFIC_UNICAST_LOCATOR = 0x0032
    METATRAFFIC_MULTICAST_LOCATOR = 0x0033
    PARTICIPANT_MANUAL_LIVELINESS_COUNT = 0x0034
    CONTENT_FILTER_PROPERTY = 0x0035
    HISTORY = 0x0040
    RESOURCE_LIMITS = 0x0041
    EXPECTS_INLINE_QOS = 0x0043
    PARTICIPANT_BUILTIN_ENDPOINTS = 0x0044
    DEFAULT_MULTICAST_LOCATOR = 0x0048
    TRANSPORT_PRIORITY = 0x0049
    PARTICIPANT_GUID = 0x0050
    PARTICIPANT_ENTITY_ID = 0x0051
    GROUP_GUID = 0x0052
    GROUP_ENTITY_ID = 0x0053
    CONTENT_FILTER_INFO = 0x0055
    COHERENT_SET = 0x0056
    DIRECTED_WRITE = 0x0057
    BUILTIN_ENDPOINT_SET = 0x0058
    PROPERTY_LIST = 0x0059
    ENDPOINT_GUID = 0x005A
    TYPE_MAX_SIZE_SERIALIZED = 0x0060
    ORIGINAL_WRITER_INFO = 0x0061
    ENTITY_NAME = 0x0062
    GROUP_COHERENT_SET = 0x0063
    GROUP_SEQ_NUM = 0x0064
    WRITER_GROUP_INFO = 0x0065
    SECURE_WRITER_GROUP_INFO = 0x0066
    KEY_HASH = 0x0070
    STATUS_INFO = 0x0071
    TYPE_OBJECT = 0x0072
    DATA_REPRESENTATION = 0x0073
    TYPE_CONSISTENCY = 0x0074
    TYPE_INFORMATION = 0x0075
    BUILTIN_ENDPOINT_QOS = 0x0077
    SERVICE_INSTANCE_NAME = 0x0080
    RELATED_ENTITY_GUID = 0x0081
    TOPIC_ALIASES = 0x0082
    RELATED_SAMPLE_IDENTITY = 0x0083
    IDENTITY_TOKEN = 0x1001
    PERMISSIONS_TOKEN = 0x1002
    DATA_TAGS = 0x1003
    ENDPOINT_SECURITY_INFO = 0x1004
    PARTICIPANT_SECURITY_INFO = 0x1005
    IDENTITY_STATUS_TOKEN = 0x1006
    DOMAIN_TAG = 0x4014


class Parameter(Record, frozen=True, gc=False):
    """One parameter. Its value stays bytes, padding included, until `decode_parameter` is asked."""

    pid: int
    value: bytes


@cache
def parameter_header(order: Order) -> Packed:
    """Return the schema of a parameter's id and the length of its value."""
    return Packed(f"{order}HH")


def split_parameters(data: bytes, order: Order) -> tuple[list[Parameter], int | None]:
    """Return the whole parameters at the start of `data`, and the offset after the sentinel, if there is one."""
    header = parameter_header(order).layout
    unpack, header_size, sentinel, size, at = header.unpack_from, header.size, int(Pid.SENTINEL), len(data), 0
    parameters: list[Parameter] = []
    while (start := at + header_size) <= size:
        pid, length = unpack(data, at)
        if pid == sentinel:
            return parameters, start
        if (at := start + length) > size:
            break
        parameters.append(Parameter(pid, data[start:at]))
    return parameters, None


class ParameterList(Construct):  # type: ignore[misc]
    """A list of `Parameter`, up to and including its sentinel."""

    def __init__(self, order: Order) -> None:
        super().__init__()
        self.order: Order = order

    def _parse(self, stream: Any, context: object, path: str) -> list[Parameter]:
        start = stream.tell()
        parameters, end = split_parameters(stream.read(), self.order)
        if end is None:
            raise ConstructError("a parameter list has no sentinel", path)
        stream.seek(start + end)
        return parameters

    def _build(self, obj: Iterable[Parameter], stream: Any, context: object, path: str) -> object:
        for parameter in (*obj, Parameter(Pid.SENTINEL, b"")):
            value = parameter.value + bytes(-len(parameter.value) % 4)
            stream.write(parameter_header(self.order).build((parameter.pid, len(value))) + value)
        return obj


class MemberHeader(Record, frozen=True):
    id: int | None
    """None for the end of the list."""
    start: int
    size: int


def member_header(data: bytes, at: int, order: Order) -> MemberHeader:
    """Read the header of a member of a mutable struct in XCDR1 (XTypes 1.3, section 7.4.1.2)."""
    member_id, size = parameter_header(order).parse(data[at : at + 4])
    if member_id & _MEMBER_ID_BITS == _EXTENDED:
        member_id, size = Packed(f"{order}LL").parse(data[at + 4 : at + 12])
        return MemberHeader(member_id, at + 12, size)
    return MemberHeader(None if member_id & _MEMBER_ID_BITS == _LIST_END else member_id, at + 4, size)


class Member(Subconstruct):  # type: ignore[misc]
    """A member of a mutable struct in XCDR1, whatever its id. Alignment starts again within it. It is only read."""

    def __init__(self, order: Order, subcon: Construct) -> None:
        super().__init__(subcon)
        self.order: Order = order

    def content(self, stream: Any) -> bytes:
        at = stream.seek(-stream.tell() % 4, os.SEEK_CUR)
        header = member_header(stream.read(12), 0, self.order)
        stream.seek(at + header.start)
        return stream_read(stream, header.size, "")  # type: ignore[no-any-return]

    def _parse(self, stream: Any, context: object, path: str) -> Any:
        return self.subcon._parsereport(BytesIO(self.content(stream)), context, path)


def _type_consistency(t: Types) -> Struct:
    """The schema of the type consistency policy. Before XTypes 1.2, it has only the kind."""
    names = (
        "ignore_sequence_bounds ignore_string_bounds ignore_member_names prevent_type_widening force_type_validation"
    )
    options = [name / Default(Optional(Flag), None) for name in (*names.split(), "ignore_enum_literal_names")]
    return Struct("kind" / t.u16, *options)


_Factory = Callable[[Types], Construct]
_GROUPS: list[tuple[_Factory, str]] = [
    (lambda t: t.duration, "PARTICIPANT_LEASE_DURATION TIME_BASED_FILTER DEADLINE LATENCY_BUDGET LIFESPAN PERSISTENCE"),
    (lambda t: t.string, "TOPIC_NAME TYPE_NAME ENTITY_NAME DOMAIN_TAG SERVICE_INSTANCE_NAME"),
    (lambda t: t.octets, "USER_DATA GROUP_DATA TOPIC_DATA"),
    (lambda t: t.i32, "OWNERSHIP_STRENGTH TRANSPORT_PRIORITY PARTICIPANT_MANUAL_LIVELINESS_COUNT"),
    (lambda t: t.u32, "DOMAIN_ID DURABILITY OWNERSHIP DESTINATION_ORDER TYPE_MAX_SIZE_SERIALIZED"),
    (
        lambda t: t.u32,
        "BUILTIN_ENDPOINT_SET BUILTIN_ENDPOINT_QOS PARTICIPANT_BUILTIN_ENDPOINTS SEND_QUEUE_SIZE RECV_QUEUE_SIZE",
    ),
    (lambda t: t.locator, "UNICAST_LOCATOR MULTICAST_LOCATOR DEFAULT_UNICAST_LOCATOR DEFAULT_MULTICAST_LOCATOR"),
    (lambda t: t.locator, "METATRAFFIC_UNICAST_LOCATOR METATRAFFIC_MULTICAST_LOCATOR"),
    (lambda t: t.sequence_number, "COHERENT_SET GROUP_COHERENT_SET GROUP_SEQ_NUM"),
    (lambda t: Guid, "PARTICIPANT_GUID GROUP_GUID ENDPOINT_GUID DIRECTED_WRITE KEY_HASH RELATED_ENTITY_GUID"),
    (lambda t: Bytes(2), "PROTOCOL_VERSION VENDOR_ID"),
    (lambda t: Bytes(4), "PARTICIPANT_ENTITY_ID GROUP_ENTITY_ID WRITER_GROUP_INFO SECURE_WRITER_GROUP_INFO"),
    (lambda t: Flag, "EXPECTS_INLINE_QOS EXPECTS_ACK"),
    (lambda t: Int32ub, "STATUS_INFO"),
    (lambda t: t.strings, "PARTITION TOPIC_ALIASES"),
    (lambda t: Struct("kind" / t.u32, "max_blocking_time" / t.duration), "RELIABILITY"),
    (lambda t: Struct("kind" / t.u32, "lease_duration" / t.duration), "LIVELINESS"),
    (lambda t: Struct("access_scope" / t.u32, "coherent_access" / Flag, "ordered_access" / Flag), "PRESENTATION"),
    (lambda t: Struct("kind" / t.u32, "depth" / t.i32), "HISTORY"),
    (lambda t: Struct(*_limits(t)), "RESOURCE_LIMITS"),
    (
        lambda t: Struct("cleanup_delay" / t.duration, "history_kind" / t.u32, "history_depth" / t.i32, *_limits(t)),
        "DURABILITY_SERVICE",
    ),
    (lambda t: PrefixedArray(t.length, Sequence(t.string, t.string)), "PROPERTY_LIST DATA_TAGS"),
    (lambda t: PrefixedArray(t.u32, t.u16), "DATA_REPRESENTATION"),
    (_type_consistency, "TYPE_CONSISTENCY"),
    (lambda t: Struct("guid" / Guid, "sn" / t.sequence_number), "ORIGINAL_WRITER_INFO RELATED_SAMPLE_IDENTITY"),
    (
        lambda t: Struct("class_id" / t.string, "properties" / PrefixedArray(t.length, Sequence(t.string, t.string))),
        "IDENTITY_TOKEN PERMISSIONS_TOKEN IDENTITY_STATUS_TOKEN",
    ),
    (lambda t: Struct("mask" / t.u32, "plugin_mask" / t.u32), "ENDPOINT_SECURITY_INFO PARTICIPANT_SECURITY_INFO"),
    (
        lambda t: Struct(
            "filtered_topic" / t.string,
            "related_topic" / t.string,
            "filter_class" / t.string,
            "expression" / t.string,
            "arguments" / t.strings,
        ),
        "CONTENT_FILTER_PROPERTY",
    ),
    (
        lambda t: Struct("results" / PrefixedArray(t.u32, t.u32), "signatures" / PrefixedArray(t.u32, Bytes(16))),
        "CONTENT_FILTER_INFO",
    ),
]
_STANDARD = {Pid[name].value: (name, factory) for factory, names in _GROUPS for name in names.split()}


def _limits(t: Types) -> list[Construct]:
    return ["max_samples" / t.i32, "max_instances" / t.i32, "max_samples_per_instance" / t.i32]


@lru_cache(maxsize=1024)
def parameter_schema(pid: int, order: Order, vendor: bytes) -> tuple[str, Construct] | None:
    """Return a parameter's name and the schema of its value; None where the value is kept as bytes."""
    known = _STANDARD.get(pid) or vendors.of(vendor).parameters.get(pid)
    return (known[0], known[1](types(order))) if known else None


#: What `Construct.parse` would make anew for each value, which takes longer than reading a name.
_PARSING = Container(_parsing=True, _building=False, _sizing=False, _params=Container())


@lru_cache(maxsize=4096)  # discovery repeats itself
def decode_parameter(parameter: Parameter, order: Order, vendor: bytes) -> tuple[str, Any] | None:
    """Return a parameter's name and value. None if it is unknown, or does not fit its schema."""
    if (known := parameter_schema(parameter.pid, order, vendor)) is None:
        return None
    try:
        return known[0], known[1]._parsereport(BytesIO(parameter.value), _PARSING, "")
    except ConstructError:
        return None


def encode_parameter(pid: int, value: object, order: Order = "<", vendor: bytes = b"") -> Parameter:
    """Make a parameter from its value. The value of an unknown id must be bytes."""
    known = parameter_schema(pid, order, vendor)
    return Parameter(pid, known[1].build(value) if known else value)  # type: ignore[arg-type]
