"""Which bytes of an RTPS message may be shown to a third party.

This is an allow-list. Whatever is not named here counts as secret: samples, key hashes, tokens, certificates, ICE
credentials, type descriptions, and the properties, user data, parameters and submessages that nobody has vetted.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from io import BytesIO
from typing import NamedTuple

from construct import Construct, ConstructError, RawCopy

from . import entities, extensions, tool
from .discovery import Parameters
from .parameters import PL_CDR_BE, PL_CDR_LE, Pid, split_parameters
from .primitives import ORDERS, Order, types
from .submessages import INLINE_QOS, LITTLE_ENDIAN, Kind, submessage_body


class Sensitivity(Enum):
    """What a piece of data reveals, if it is no secret.

    A report shows all four kinds; an anonymous copy keeps only the first.
    """

    HARMLESS = "sizes, counts, times, flags and policies"
    NAME = "the name of a host, program, node, topic, type or partition"
    ADDRESS = "a locator"
    GUID = "a GUID or its prefix, which can hold a pid and a hash of the host's addresses"


class Span(NamedTuple):
    start: int
    end: int
    sensitivity: Sensitivity

    def shifted(self, offset: int) -> "Span":
        return Span(self.start + offset, self.end + offset, self.sensitivity)


HARMLESS, NAME, ADDRESS, GUID = Sensitivity
_ANY_NAME = rb"[^\0]*"


def _each(sensitivity: Sensitivity, names: str) -> dict[str, Sensitivity]:
    return dict.fromkeys(names.split(), sensitivity)


#: The parameters whose whole value may be shown, by the name that the wire tables give them.
PARAMETERS = {
    **_each(
        HARMLESS,
        """PARTICIPANT_LEASE_DURATION PERSISTENCE TIME_BASED_FILTER OWNERSHIP_STRENGTH DOMAIN_ID EXPECTS_ACK
        SEND_QUEUE_SIZE RECV_QUEUE_SIZE PROTOCOL_VERSION VENDOR_ID RELIABILITY LIVELINESS DURABILITY DURABILITY_SERVICE
        OWNERSHIP PRESENTATION DEADLINE DESTINATION_ORDER LATENCY_BUDGET LIFESPAN HISTORY RESOURCE_LIMITS
        PARTICIPANT_MANUAL_LIVELINESS_COUNT EXPECTS_INLINE_QOS PARTICIPANT_BUILTIN_ENDPOINTS TRANSPORT_PRIORITY
        PARTICIPANT_ENTITY_ID GROUP_ENTITY_ID COHERENT_SET GROUP_COHERENT_SET GROUP_SEQ_NUM BUILTIN_ENDPOINT_SET
        BUILTIN_ENDPOINT_QOS TYPE_MAX_SIZE_SERIALIZED STATUS_INFO DATA_REPRESENTATION TYPE_CONSISTENCY TYPE_INFORMATION
        ENDPOINT_SECURITY_INFO PARTICIPANT_SECURITY_INFO PRODUCT_VERSION DISABLE_POSITIVE_ACKS NETWORK_CONFIGURATION
        RECEIVE_BUFFER_SIZE VENDOR_BUILTIN_ENDPOINT_SET READER_DATA_LIFECYCLE WRITER_DATA_LIFECYCLE REQUESTS_KEY_HASH
        REDUNDANT_NETWORKING RTI_DOMAIN_ID ACK_KIND SERVICE_KIND PLUGIN_PROMISCUITY TRANSPORT_INFO_LIST
        REACHABILITY_LEASE_DURATION EXPECTS_VIRTUAL_HEARTBEAT PARTICIPANT_FLAGS PROCESS_ID SERVICE_TYPE""",
    ),
    **_each(
        NAME,
        """TOPIC_NAME TYPE_NAME ENTITY_NAME ROLE_NAME PARTITION DOMAIN_TAG SERVICE_INSTANCE_NAME TOPIC_ALIASES
        MACHINE_ID VERSION_INFO NODE_NAME EXECUTABLE""",
    ),
    **_each(
        ADDRESS,
        """UNICAST_LOCATOR MULTICAST_LOCATOR DEFAULT_UNICAST_LOCATOR DEFAULT_MULTICAST_LOCATOR
        METATRAFFIC_UNICAST_LOCATOR METATRAFFIC_MULTICAST_LOCATOR""",
    ),
    **_each(
        GUID,
        """PARTICIPANT_GUID GROUP_GUID ENDPOINT_GUID TOPIC_GUID ADLINK_ENDPOINT_GUID PERSISTENCE_GUID VIRTUAL_GUID
        DIRECTED_WRITE ORIGINAL_WRITER_INFO RELATED_ENTITY_GUID RELATED_SAMPLE_IDENTITY RELATED_READER_GUID SOURCE_GUID
        RELATED_SOURCE_GUID ASSOCIATED_WRITER DATA_SHARING""",
    ),
}
#: The entries of a property list that may be shown, and the form that the value must have, since a program can set any
#: property to any text. Any other entry is withheld with its name.
PROPERTIES = {
    "PARTICIPANT_TYPE": (HARMLESS, rb"NONE|SIMPLE|EXTERNAL|CLIENT|SUPER_CLIENT|SERVER|BACKUP"),
    "DS_VERSION": (HARMLESS, rb"\d{1,3}(\.\d{1,3})*"),
    **dict.fromkeys(("__Pid", "fastdds.physical_data.process", "dds.sys_info.process_id"), (HARMLESS, rb"\d{1,10}")),
    **dict.fromkeys(
        ("dds.sys_info.creation_timestamp", "dds.sys_info.execution_timestamp"),
        (HARMLESS, rb"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\dZ?"),
    ),
    **dict.fromkeys(
        ("__Hostname", "fastdds.physical_data.host", "dds.sys_info.hostname", "dds.sys_info.target"), (NAME, _ANY_NAME)
    ),
    **dict.fromkeys(("__ProcessName", "dds.sys_info.executable_filepath"), (NAME, _ANY_NAME)),
    "PID_PERSISTENCE_GUID": (GUID, rb"[0-9a-fA-F.|]+"),
}
#: The `key=value;` entries of user data that may be shown, likewise. ROS 2 writes these.
USER_DATA = {
    "enclave": (NAME, rb"[\w/]*"),
    **dict.fromkeys(("typehash", "sertypehash"), (HARMLESS, rb"RIHS\d\d_[0-9a-f]{64}")),
}
#: The submessages whose fields may all be shown. DATA and DATA_FRAG are taken apart instead.
SUBMESSAGES = {
    **_each(
        HARMLESS,
        """ACKNACK HEARTBEAT GAP INFO_TS NACK_FRAG HEARTBEAT_FRAG ACKNACK_BATCH HEARTBEAT_BATCH ACKNACK_SESSION
        HEARTBEAT_SESSION MSG_LEN ENTITY_ID""",
    ),
    **_each(GUID, "INFO_SRC INFO_DST"),
    **_each(ADDRESS, "INFO_REPLY INFO_REPLY_IP4 STATISTICS"),
}
#: How many strings at the start of these parameters may be shown: a filter's topics and class, and a token's class.
_LEADING_STRINGS = {"CONTENT_FILTER_PROPERTY": 3, "IDENTITY_TOKEN": 1, "PERMISSIONS_TOKEN": 1}


#: The size of the header of a submessage, of a parameter and of a payload, and of a sequence's length.
_WORD = 4
#: Where a DATA or a DATA_FRAG has its writer's id, and where the fixed fields of each end.
_WRITER_ID = slice(12, 16)
_FIXED_END: dict[int, int] = {Kind.DATA: 24, Kind.DATA_FRAG: 36}


def submessage_spans(data: bytes, vendor: bytes) -> Iterator[Span]:
    """The parts of one submessage that are no secret. `data` starts with its header, and may be cut short."""
    yield Span(0, min(_WORD, len(data)), HARMLESS)
    if len(data) <= _WORD:
        return
    kind, flags = data[0], data[1]
    order = ORDERS[flags & LITTLE_ENDIAN]
    if kind in _FIXED_END:
        yield from _data_spans(data, order, vendor)
        return
    name, schema = extensions.any_submessage(kind, order, vendor)
    if name in SUBMESSAGES:
        body = BytesIO(data[_WORD:])
        with suppress(ConstructError):
            unknown = schema.parse_stream(body, flags=flags).get("rest", b"")
            yield Span(_WORD, _WORD + body.tell() - len(unknown), SUBMESSAGES[name])


def _data_spans(data: bytes, order: Order, vendor: bytes) -> Iterator[Span]:
    kind, flags = data[0], data[1]
    yield Span(_WORD, min(_FIXED_END[kind], len(data)), HARMLESS)
    try:
        extension = submessage_body(kind, order).parse(data[_WORD:], flags=flags & ~INLINE_QOS).extension
    except ConstructError:
        return
    is_discovery = int.from_bytes(data[_WRITER_ID], "big") in entities.DISCOVERY_WRITERS
    start = _FIXED_END[kind] + len(extension)
    if flags & INLINE_QOS:
        yield from (span.shifted(start) for span in _list_spans(data[start:], order, vendor, True, is_discovery))
        _, size = split_parameters(data[start:], order)
        start = len(data) if size is None else start + size
    if kind == Kind.DATA and start + _WORD <= len(data):
        encapsulation = int.from_bytes(data[start : start + 2], "big")
        if is_discovery and encapsulation in (PL_CDR_BE, PL_CDR_LE):
            yield Span(start, start + _WORD, HARMLESS)
            spans = _list_spans(data[start + _WORD :], ORDERS[encapsulation & 1], vendor, False, True)
            yield from (span.shifted(start + _WORD) for span in spans)


def _list_spans(data: bytes, order: Order, vendor: bytes, is_inline: bool, is_discovery: bool) -> Iterator[Span]:
    """Yield the header of each parameter of a list, and what is no secret of its value."""
    parameters, start = Parameters(data, order, vendor), 0
    for parameter in parameters.items:
        yield Span(start, start + _WORD, HARMLESS)
        start += _WORD
        if parameter.pid == Pid.KEY_HASH and is_discovery:  # elsewhere a short key is its own hash
            yield Span(start, start + len(parameter.value), GUID)
        else:
            name, schema = extensions.any_parameter(parameter.pid, order, parameters.vendor, is_inline)
            with suppress(ConstructError):
                yield from (span.shifted(start) for span in value_spans(name, schema, parameter.value, order))
        start += len(parameter.value)
    yield Span(start, min(start + _WORD, len(data)), HARMLESS)  # the sentinel, or the header of one that is cut short


@lru_cache(maxsize=256)
def fixed_size(schema: Construct) -> int | None:
    """Return the size that every value of a schema has, if there is one."""
    try:
        return int(schema.sizeof())
    except ConstructError:
        return None


def value_spans(name: str | None, schema: Construct, value: bytes, order: Order) -> Iterator[Span]:
    """Yield the parts of a parameter's value that are no secret. Raises `ConstructError` where it is broken."""
    stream, schemas = BytesIO(value), types(order)
    if name in PARAMETERS:
        if (size := fixed_size(schema)) is None or size > len(value):
            schema.parse_stream(stream)
            size = stream.tell()
        yield Span(0, size if any(value[size:]) else len(value), PARAMETERS[name])  # whatever follows is not known
    elif name in _LEADING_STRINGS:
        schemas.string[_LEADING_STRINGS[name]].parse_stream(stream)
        yield Span(0, stream.tell(), NAME)
    elif name == "PROPERTY_LIST":
        count = schemas.length.parse_stream(stream)
        yield Span(0, _WORD, HARMLESS)
        for _ in range(count):
            key, text = (RawCopy(schemas.string).parse_stream(stream) for _ in range(2))
            key_bytes, text_bytes = (_string_in(value, each.offset1, each.offset2) for each in (key, text))
            if kind := _vetted(PROPERTIES, key_bytes, text_bytes):
                yield Span(key.offset1, text.offset2, kind)
            else:  # the two lengths stay, so that the entries after this one can still be found
                for start in (key.offset1, text.offset1):
                    yield Span(start, start + -start % _WORD + _WORD, HARMLESS)
    elif name == "USER_DATA":
        content = schemas.octets.parse(value)
        yield Span(0, _WORD, HARMLESS)
        if tool.is_tool(content):
            yield Span(0, len(content), HARMLESS).shifted(_WORD)
        for entry in re.finditer(rb"(?:^|(?<=;))(\w+)=([^;]*);", content):
            if kind := _vetted(USER_DATA, entry[1], entry[2]):
                yield Span(*entry.span(), kind).shifted(_WORD)


def _string_in(data: bytes, start: int, end: int) -> bytes:
    """The bytes of a CDR string, without its padding, its length and its last NUL."""
    return data[start + -start % _WORD + _WORD : end].removesuffix(b"\0")


def _vetted(table: dict[str, tuple[Sensitivity, bytes]], key: bytes, value: bytes) -> Sensitivity | None:
    entry = table.get(key.decode("latin-1"))
    return entry[0] if entry and re.fullmatch(entry[1], value) else None
