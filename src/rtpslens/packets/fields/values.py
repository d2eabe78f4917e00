"""Turns what the schemas read into items, under Wireshark's field names."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

from construct import Construct, ConstructError

from ...wire import Locator, NumberSet, Parameter, ParameterList, Pid, extensions, primitives, vendors
from ...wire.parameters import parameter_header, split_parameters
from ...wire.primitives import Order
from . import field_types, framing, labels
from .field_types import BOOLEAN, BYTES, IPV4, IPV6, NUMBER, TEXT, Form, hexadecimal
from .items import Item, Leaf, leaves
from .registry import FIELDS, Field, define, nameless

#: Given a leaf, the bytes that it was read from, and its depth.
Reader = Callable[[Leaf, bytes, int], list[Item]]
#: What a leaf becomes, by its path, or else by its last name.
READERS: dict[str, Reader] = {}
#: The fields that only these items have.
OWN_FIELDS: list[Field] = []


def own(name: str, form: Form, label: str = "", **options: object) -> Field:
    OWN_FIELDS.append(define(f"rtps.{name}", form, label or name.rpartition(".")[2], **options))
    OWN_FIELDS[-1].costly = True
    return OWN_FIELDS[-1]


def plain(field: Field) -> Reader:
    def read(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
        value = leaf.value
        if field.form.is_numeric and isinstance(value, bytes):
            value = int.from_bytes(value, "big")
        return [Item(field, value, leaf.start, leaf.end - leaf.start, depth)] if value != b"" else []

    return read


def reads(paths: str, reader: Reader | Field) -> None:
    READERS.update(dict.fromkeys(paths.split(), plain(reader) if isinstance(reader, Field) else reader))


def words(fields: list[Field], data: bytes, at: int, depth: int) -> list[Item]:
    places = zip(fields, range(at, at + 4 * len(fields), 4), strict=True)
    return [Item(field, int.from_bytes(data[start : start + 4], "big"), start, 4, depth) for field, start in places]


def entity(fields: list[Field], data: bytes, at: int, depth: int) -> list[Item]:
    (whole,) = words(fields[:1], data, at, depth)
    key, kind = divmod(whole.value, 256)
    return [whole, Item(fields[1], key, at, 3, depth + 1), Item(fields[2], kind, at + 3, 1, depth + 1)]


PID = own("param.id", hexadecimal(4), "parameterId", names=labels.PIDS)
_LENGTH = own("param.length", NUMBER, "parameterLength")
_GUID_WORDS = [own(f"param.guid.{name}", hexadecimal(8)) for name in ("hostId", "appId", "instanceId")]
_GUID_ENTITY = framing.entity_fields("rtps.param.guid.entityId", "entity")
OWN_FIELDS += _GUID_ENTITY


def guid(field: Field) -> Reader:
    return lambda leaf, data, depth: [
        *plain(field)(leaf, data, depth),
        *words(_GUID_WORDS, data, leaf.start, depth + 1),
        *entity(_GUID_ENTITY, data, leaf.start + 12, depth + 1),
    ]


_KIND = own("locator.kind", hexadecimal(8), "Kind", names=labels.LOCATOR_KINDS)
_PORT, _IPV4, _IPV6 = own("locator.port", NUMBER, "Port"), own("locator.ipv4", IPV4), own("locator.ipv6", IPV6)


def locator(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
    place, at = leaf.value, leaf.start
    is_shared_memory = place.kind == labels.CONNEXT_SHARED_MEMORY
    port = Item(_PORT if place.is_udp or is_shared_memory else nameless("Port", NUMBER), place.port, at + 4, 4, depth)
    if place.kind == primitives.UDP_V4:
        (address,) = words([_IPV4], data, at + 20, depth)
    elif is_shared_memory:
        (address,) = words(_GUID_WORDS[:1], data, at + 10, depth)
    elif place.is_udp:
        address = Item(_IPV6, place.address, at + 8, 16, depth)
    else:
        address = Item(nameless("Address"), place.ip or place.address.hex(), at + 8, 16, depth)
    return [Item(_KIND, place.kind & 0xFFFFFFFF, at, 4, depth), port, address]


_SECONDS, _FRACTION = own("param.ntpTime.sec", NUMBER, "seconds"), own("param.ntpTime.fraction", NUMBER)


def _duration(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
    seconds, fraction = leaf.schema.subcon.parse(data[leaf.start : leaf.end])
    parts = [Item(_SECONDS, seconds, leaf.start, 4, depth + 1), Item(_FRACTION, fraction, leaf.start + 4, 4, depth + 1)]
    return [*_unnamed(leaf, data, depth), *parts]


def _version(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
    numbers = zip((framing.MAJOR, framing.MINOR), leaf.value, strict=True)
    parts = [Item(field, value, leaf.start + index, 1, depth + 1) for index, (field, value) in enumerate(numbers)]
    return [*plain(framing.VERSION)(leaf, data, depth), *parts]


def _unnamed(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
    value = leaf.value
    label = ".".join(leaf.path[1:]) or "value"
    form = BYTES if isinstance(value, bytes) else TEXT
    if isinstance(value, float):
        value = "infinite" if value == math.inf else f"{value:g} s"
    elif isinstance(value, list):
        value = ".".join(map(str, value))
    elif isinstance(value, NumberSet):
        value = f"from {value.base}: {framing.runs_text(value.members) or 'none'}"
    elif any(leaf.schema is primitives.types(order).time for order in primitives.ORDERS):
        form = field_types.UTC_DATE
    return plain(nameless(label, form))(leaf._replace(value=str(value) if form is TEXT else value), data, depth)


TOPIC_NAME, TYPE_NAME = own("param.topicName", TEXT, "topic"), own("param.typeName", TEXT)
reads("TOPIC_NAME", TOPIC_NAME)
reads("TYPE_NAME", TYPE_NAME)
reads("ENTITY_NAME ROLE_NAME", own("param.entityName", TEXT))
reads("PROTOCOL_VERSION", _version)
reads("VENDOR_ID", framing.VENDOR)
reads("PARTICIPANT_GUID", guid(own("param.participant_guid", BYTES, "Participant GUID")))
reads("ENDPOINT_GUID", guid(own("param.endpoint_guid", BYTES, "Endpoint GUID")))
reads("GROUP_GUID", guid(own("param.group_guid", BYTES, "Group GUID")))
reads("GROUP_ENTITY_ID PARTICIPANT_ENTITY_ID", lambda leaf, data, depth: entity(_GUID_ENTITY, data, leaf.start, depth))
reads("KEY_HASH", own("guid", BYTES, "Key hash"))
reads("STATUS_INFO", own("param.status_info", hexadecimal(8), "Status", names=labels.STATUS))
reads("BUILTIN_ENDPOINT_SET", own("param.builtin_endpoint_set", hexadecimal(8), "Built-in endpoints"))
reads("PARTICIPANT_LEASE_DURATION TIME_BASED_FILTER DEADLINE LATENCY_BUDGET LIFESPAN PERSISTENCE", _duration)
reads("LIVELINESS.lease_duration DURABILITY_SERVICE.cleanup_delay REACHABILITY_LEASE_DURATION", _duration)
reads("RELIABILITY.kind", own("reliability_kind", hexadecimal(8), "Reliability", names=labels.RELIABILITY))
reads("DURABILITY", own("durability", hexadecimal(8), "Durability", names=labels.DURABILITY))
reads("LIVELINESS.kind", own("liveliness.kind", hexadecimal(8), "Liveliness", names=labels.LIVELINESS))
reads("OWNERSHIP", own("ownership", hexadecimal(8), "Ownership", names=labels.OWNERSHIP))
reads("OWNERSHIP_STRENGTH", own("param.strength", NUMBER, "Ownership strength"))
reads(
    "DESTINATION_ORDER", own("destination_order", hexadecimal(8), "Destination order", names=labels.DESTINATION_ORDER)
)
reads("HISTORY.kind", own("history.kind", hexadecimal(8), "History", names=labels.HISTORY))
reads("HISTORY.depth", own("history_depth", NUMBER, "History depth"))
reads("PRESENTATION.access_scope", own("presentation.access_scope", hexadecimal(8), names=labels.ACCESS_SCOPE))
reads("PRESENTATION.coherent_access", own("presentation.coherent_access", BOOLEAN))
reads("PRESENTATION.ordered_access", own("presentation.ordered_access", BOOLEAN))
reads("PARTITION.count", own("param.partition_num", NUMBER, "Number of partition names"))
reads("PARTITION", own("param.partition", TEXT))
reads("DATA_REPRESENTATION", own("param.data_representation", NUMBER, names=labels.REPRESENTATION))
reads("TYPE_MAX_SIZE_SERIALIZED", own("param.type_max_size_serialized", NUMBER))
reads("EXPECTS_INLINE_QOS", own("expects_inline_qos", BOOLEAN))
reads("USER_DATA GENERIC.holder.binary_property.bytes", own("param.userData", BYTES))
reads("GROUP_DATA", own("param.groupData", BYTES))
reads("TOPIC_DATA", own("param.topicData", BYTES))
reads(
    "PROPERTY_LIST.0 GENERIC.holder.property.name GENERIC.holder.binary_property.name",
    own("property_name", TEXT, "Property Name"),
)
reads("PROPERTY_LIST.1 GENERIC.holder.property.value", own("property_value", TEXT, "Value"))
reads("DOMAIN_ID RTI_DOMAIN_ID", own("param.domain_id", NUMBER, "Domain id", shared=False))
reads("DOMAIN_TAG", own("param.domain_tag", TEXT, "Domain tag", shared=False))
reads("MACHINE_ID", own("param.machine_id", TEXT, "Machine id", shared=False, about="From Fast DDS 3.2"))
reads("RELATED_SAMPLE_IDENTITY.guid", own("param.related_guid", BYTES, "Related writer", shared=False))
reads("RELATED_SAMPLE_IDENTITY.sn", own("param.related_sn", NUMBER, "Related sequence number", shared=False))


def items_of(
    name: str, schema: Construct, data: bytes, depth: int, vendor: bytes, **parameters: object
) -> Iterator[Item]:
    """All that `schema` finds in `data`, and what is left if it does not fit."""
    end = 0
    try:
        for leaf in leaves(schema, data, **parameters):
            leaf, end = leaf._replace(path=(name, *leaf.path)), leaf.end
            if isinstance(leaf.schema, ParameterList):
                yield from moved(parameter_list(data[leaf.start : end], leaf.schema.order, vendor, True), leaf.start)
            elif isinstance(leaf.value, Locator) and not leaf.path[1:]:
                yield from locator(leaf, data, depth)
            else:
                reader = READERS.get(".".join(leaf.path)) or READERS.get(f"*.{leaf.path[-1]}") or _unnamed
                yield from reader(leaf, data, depth)
    except ConstructError:
        if end < len(data):
            yield Item(nameless("Too short for its fields", BYTES), data[end:], end, len(data) - end, depth)


def moved(items: list[Item] | Iterator[Item], distance: int) -> list[Item]:
    return [Item(field, value, at + distance, size, depth) for field, value, at, size, depth in items]


@lru_cache(maxsize=2048)  # discovery repeats itself
def _parameter(parameter: Parameter, order: Order, vendor: bytes, inline: bool) -> list[Item]:
    name, schema = extensions.any_parameter(parameter.pid, order, vendor, inline)
    size = len(parameter.value)
    return [
        Item(nameless(f"PID_{name}" if name else "Unknown parameter", field_types.PROTOCOL), b"", 0, 4 + size, 3),
        Item(PID, parameter.pid, 0, 2, 4),
        Item(_LENGTH, size, 2, 2, 4),
        *moved(items_of(name or "", schema, parameter.value, 4, vendor), 4),
    ]


def parameter_list(data: bytes, order: Order, vendor: bytes, inline: bool) -> list[Item]:
    parameters, end = split_parameters(data, order)
    # A relay's header names the relay's vendor.
    vendor = next((p.value[:2] for p in parameters if p.pid == Pid.VENDOR_ID and p.value[:2] in vendors.NAMES), vendor)
    items = [
        Item(nameless("inlineQos" if inline else "serializedData", field_types.PROTOCOL), b"", 0, end or len(data), 2)
    ]
    at = 0
    for parameter in parameters:
        items += moved(_parameter(parameter, order, vendor, inline), at)
        at += 4 + len(parameter.value)
    if end is not None:
        items += [
            Item(nameless("PID_SENTINEL", field_types.PROTOCOL), b"", at, 4, 3),
            Item(PID, Pid.SENTINEL, at, 2, 4),
        ]
    elif at < len(data):
        items.append(Item(nameless("Incomplete parameter", field_types.PROTOCOL), b"", at, len(data) - at, 3))
        if at + 4 <= len(data):
            pid, size = parameter_header(order).layout.unpack_from(data, at)
            items += [Item(PID, pid, at, 2, 4), Item(_LENGTH, size, at + 2, 2, 4)]
    return items


PARAMETER_FIELDS = [*OWN_FIELDS, framing.VERSION, framing.MAJOR, framing.MINOR, FIELDS["rtps.vendorId"]]
