"""Turns what the schemas read into items, under Wireshark's field names. Tables say which leaf is which field."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from functools import lru_cache
from typing import Any, NamedTuple

from construct import Construct, ConstructError, GreedyBytes

from ...wire import Locator, NumberSet, Parameter, ParameterList, Pid, extensions, primitives, vendors
from ...wire.parameters import parameter_header, split_parameters
from ...wire.primitives import Order
from . import field_types, framing, labels
from .field_types import BOOLEAN, BYTES, IPV4, IPV6, NUMBER, PROTOCOL, TEXT, FieldType, hexadecimal
from .items import HIDDEN, Decoded, Item
from .items import moved as moved
from .leaves import Leaf, leaves
from .notes import note
from .registry import FIELDS, Field, define, nameless

#: Given a leaf, the bytes that it was read from, and its depth.
Read = Callable[[Leaf, bytes, int], list[Item]]
#: Wireshark reads some parameters only from Connext. Their paths start with this.
CONNEXT = "connext:"
_CONNEXT_IDS = (vendors.CONNEXT, b"\x01\x0a")


class LeafReader(NamedTuple):
    read: Read
    fields: tuple[Field, ...] = ()
    """The named fields that this reader can produce."""


#: What a leaf becomes: by its path, or else by `FIRST.*.last`, or else by `*.last`.
READERS: dict[str, list[LeafReader]] = defaultdict(list)
#: For each field: the first names of the paths that give it. Only those parameters need decoding to find it.
SOURCES: dict[Field, set[str]] = defaultdict(set)


def reads(paths: str, reader: LeafReader | Field | Read) -> None:
    """Add to what the leaves at these paths become."""
    known = plain(reader) if isinstance(reader, Field) else reader
    known = known if isinstance(known, LeafReader) else LeafReader(known)
    for path in paths.split():
        READERS[path].append(known)
        for field in known.fields:
            SOURCES[field].add(path.removeprefix(CONNEXT).partition(".")[0])


def own(name: str, field_type: FieldType, label: str = "", **options: Any) -> Field:
    """Return the field `rtps.NAME`, and define it if it is new."""
    if f"rtps.{name}" not in FIELDS:
        label = label or name.rpartition(".")[2]
        define(f"rtps.{name}", field_type, label, names=labels.VALUES.get(name), **options).costly = True
    return FIELDS[f"rtps.{name}"]


def _item(field: Field, leaf: Leaf, depth: int) -> Item:
    value = leaf.value
    if field.type.is_numeric:
        value = int.from_bytes(value, "big") if isinstance(value, bytes) else int(value)
        if field.type.digits:
            value &= (1 << 4 * max(field.type.digits, 8)) - 1
        value = field_types.signed(value)
    return Item(field, value, leaf.start, leaf.end - leaf.start, depth)


def plain(field: Field) -> LeafReader:
    return LeafReader(lambda leaf, _, depth: [_item(field, leaf, depth)] if leaf.value != b"" else [], (field,))


def hidden(reader: LeafReader) -> LeafReader:
    return reader._replace(
        read=lambda leaf, data, depth: [item._replace(depth=HIDDEN) for item in reader.read(leaf, data, depth)]
    )


def words(fields: list[Field], data: bytes, at: int, depth: int) -> list[Item]:
    places = zip(fields, range(at, at + 4 * len(fields), 4), strict=True)
    return [Item(field, int.from_bytes(data[start : start + 4], "big"), start, 4, depth) for field, start in places]


def entity(fields: list[Field], offset: int = 0, deeper: int = 0) -> LeafReader:
    """Read an entity id into `fields`, which are the id, its key and its kind."""
    id_field, key_field, kind_field = fields

    def read(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
        at, depth = leaf.start + offset, depth + deeper
        entity_id = int.from_bytes(leaf.value[offset : offset + 4], "big")  # a computed leaf has no bytes of its own
        whole, (key, kind) = Item(id_field, entity_id, at, 4, depth), divmod(entity_id, 256)
        return [whole, Item(key_field, key, at, 3, depth + 1), Item(kind_field, kind, at + 3, 1, depth + 1)]

    return LeafReader(read, tuple(fields))


def joined(*readers: LeafReader) -> LeafReader:
    return LeafReader(
        lambda leaf, data, depth: [item for reader in readers for item in reader.read(leaf, data, depth)],
        tuple(field for reader in readers for field in reader.fields),
    )


def _words_of(fields: list[Field]) -> LeafReader:
    return LeafReader(lambda leaf, data, depth: words(fields, data, leaf.start, depth + 1), tuple(fields))


_GUID_WORDS = [own(f"param.guid.{name}", hexadecimal(8)) for name in ("hostId", "appId", "instanceId")]
GUID_ENTITY = framing.entity_fields("rtps.param.guid.entityId", "entity", "rtps.param.guid")
_PREFIX = own("sm.guidPrefix", BYTES)
#: A GUID prefix, and a whole GUID, under the names that Wireshark has for them outside discovery data.
PREFIX = joined(
    LeafReader(lambda leaf, _, depth: [Item(_PREFIX, leaf.value[:12], leaf.start, 12, depth)], (_PREFIX,)),
    _words_of([own(f"sm.guidPrefix.{name}", hexadecimal(8)) for name in ("hostId", "appId", "instanceId")]),
)
VIRTUAL_GUID = joined(PREFIX, entity(framing.entity_fields("rtps.sm.entityId", "entity"), 12))


def guid(field: Field) -> LeafReader:
    return joined(plain(field), _words_of(_GUID_WORDS), entity(GUID_ENTITY, 12, 1))


_SEQUENCE_SIZE = own("sequence_size", NUMBER, "sequenceSize")


def octets(field: Field, size_field: Field = _SEQUENCE_SIZE) -> LeafReader:
    """Read a length, and then that many bytes."""

    def read(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
        size, at = len(leaf.value), leaf.end - len(leaf.value)
        length = Item(size_field, size, at - 4, 4, depth)
        return [length, Item(field, leaf.value, at, size, depth)] if size else [length]

    return LeafReader(read, (size_field, field))


def flags(field: Field, names: str) -> LeafReader:
    """Read the flags `rtps.flag.NAME`, from the lowest bit up. `-` is a reserved bit, and `.` is a bit to skip."""
    bits = [(1 << bit, framing.flag_field(name)) for bit, name in enumerate(names.split()) if name != "."]

    def read(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
        whole = _item(field, leaf, depth)
        return [whole] + [
            Item(
                flag,
                int(whole.value & mask > 0),
                whole.at,
                whole.size,
                HIDDEN if flag is framing.RESERVED else depth + 1,
            )
            for mask, flag in reversed(bits)
        ]

    return LeafReader(read, (field, *(flag for _, flag in bits)))


_FORMS = {"number": NUMBER, "boolean": BOOLEAN, "text": TEXT, "ipv4": IPV4, "date": field_types.UTC_DATE}


def table(rows: str, prefix: str = "") -> None:
    """Define fields from a table.

    Each row has paths, a name without `rtps.`, a type and an optional label, separated by two spaces.
    """
    for row in rows.strip().splitlines():
        paths, name, kind, *label = re.split(" {2,}", row.strip())
        field_type = hexadecimal(int(kind[3:])) if kind.startswith("hex") else _FORMS.get(kind, BYTES)
        field = own(name, field_type, *label)
        if name in labels.FLAGS:
            reader = flags(field, labels.FLAGS[name])
        else:
            reader = {"guid": guid, "octets": octets}.get(kind, plain)(field)
        reads(" ".join(prefix + path for path in paths.split()), reader)


_KIND, _PORT = own("locator.kind", hexadecimal(8), "Kind"), own("locator.port", NUMBER, "Port")
_IPV4, _IPV6 = own("locator.ipv4", IPV4, "Address"), own("locator.ipv6", IPV6, "Address")
_PUBLIC_PORT = own("locator.public_address_port", NUMBER, "Public Address Port")
_NO_PORT = note("rtps.locator.port.invalid", "Warning", "Protocol", "RTPS", "A locator's port is 0")
_WAN_FLAGS = flags(
    own("flag.udpv4_wan_locator", hexadecimal(2), "Flags"),
    "udpv4_wan_locator.u udpv4_wan_locator.p udpv4_wan_locator.b udpv4_wan_locator.r - - - -",
)
UUID = own("uuid", BYTES, "UUID")
#: By whether the locator is public.
_WAN_PORTS = [own(f"udpv4_wan_locator.{side}_port", NUMBER, f"{side.title()} port") for side in ("local", "public")]
_WAN_ADDRESSES = [own(f"udpv4_wan_locator.{side}_ip", IPV4, f"{side.title()} IP") for side in ("local", "public")]


def _wan_address(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
    address, at = extensions.WanAddress.parse(leaf.value.address), leaf.start + 8
    items = _WAN_FLAGS.read(leaf._replace(value=address.flags, start=at, end=at + 1), data, depth)
    items.append(Item(UUID, address.uuid, at + 1, 9, depth))
    if address.ip:
        is_public = address.flags & extensions.WAN_PUBLIC > 0
        items.append(Item(_WAN_PORTS[is_public], address.port, at + 10, 2, depth))
        items.append(Item(_WAN_ADDRESSES[is_public], address.ip, at + 12, 4, depth))
    return items


def _locator_address(leaf: Leaf, data: bytes, depth: int, is_connext: bool) -> list[Item] | None:
    """Returns None for a kind that Wireshark does not know, or that means something else to this vendor."""
    place, at = leaf.value, leaf.start
    if place.kind in (primitives.UDP_V4, labels.CONNEXT_UDP_V4_TEST):
        return words([_IPV4], data, at + 20, depth)
    if place.kind == labels.CONNEXT_SHARED_MEMORY:
        return words(_GUID_WORDS[:1], data, at + 10, depth)
    if place.kind == labels.CONNEXT_WAN:
        return _wan_address(leaf, data, depth)
    if is_connext and (standard := vendors.of(vendors.CONNEXT).standard_locator(place)) != place:
        return [Item(_PUBLIC_PORT, standard.port, at + 18, 2, depth), *words([_IPV4], data, at + 20, depth)]
    if place.is_udp or (is_connext and place.kind in labels.VALUES["locator.kind"] and place.kind > 0):
        return [Item(_IPV6, place.address, at + 8, 16, depth)]
    return None


def _locator(leaf: Leaf, data: bytes, depth: int, is_connext: bool = False) -> list[Item]:
    place, at = leaf.value, leaf.start
    items = [
        Item(nameless("locator", PROTOCOL), b"", at, 24, depth),
        Item(_KIND, place.kind & 0xFFFFFFFF, at, 4, depth + 1),
    ]
    if (address := _locator_address(leaf, data, depth + 1, is_connext)) is None:
        items.append(Item(nameless("Port", NUMBER), place.port, at + 4, 4, depth + 1))
        return [*items, Item(nameless("Address"), place.ip or place.address.hex(), at + 8, 16, depth + 1)]
    items.append(Item(_PORT, place.port, at + 4, 4, depth + 1))
    if not place.port:
        items.append(Item(_NO_PORT, "Invalid Port", at + 4, 0, depth + 2))
    return items + address


def locators(paths: str) -> None:
    fields = (_KIND, _PORT, _IPV4, _IPV6, _PUBLIC_PORT, _NO_PORT, UUID, _GUID_WORDS[0], *_WAN_PORTS, *_WAN_ADDRESSES)
    reader = LeafReader(_locator, fields + _WAN_FLAGS.fields)
    reads(paths, reader)
    of_connext = reader._replace(read=lambda leaf, data, depth: _locator(leaf, data, depth, is_connext=True))
    reads(" ".join(CONNEXT + path for path in paths.split()), of_connext)


def for_the_tree(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
    """Show a leaf that is no field of Wireshark's."""
    value, field_type = leaf.value, BYTES if isinstance(leaf.value, bytes) else TEXT
    if isinstance(value, float):
        value = "infinite" if value == math.inf else f"{value:g} s"
    elif isinstance(value, list):
        value = ".".join(map(str, value))
    elif isinstance(value, NumberSet):
        value = f"from {value.base}: {framing.runs_text(value.members) or 'none'}"
    elif isinstance(value, Locator):
        value = str(value)
    elif any(leaf.schema is primitives.types(order).time for order in primitives.ORDERS):
        field_type = field_types.UTC_DATE
    if value is None or value == b"":
        return []
    field = nameless(".".join(leaf.path[1:][-2:]) or "value", field_type)
    return [Item(field, str(value) if field_type is TEXT else value, leaf.start, leaf.end - leaf.start, depth)]


@lru_cache(maxsize=4096)
def _readers(path: tuple[str, ...], is_connext: bool) -> list[LeafReader]:
    keys = [".".join(path), f"{path[0]}.*.{path[-1]}", f"*.{path[-1]}"]
    if is_connext:
        keys = [CONNEXT + key for key in keys] + keys
    return next((READERS[key] for key in keys if key in READERS), [LeafReader(for_the_tree)])


def items_of(
    name: str, schema: Construct, data: bytes, depth: int, vendor: bytes, **parameters: object
) -> Iterator[Item]:
    """Yield all that `schema` finds in `data`, and what is left if it does not fit. Paths start with `name`."""
    end = 0
    try:
        for leaf in leaves(schema, data, **parameters):
            leaf, end = leaf._replace(path=(name, *leaf.path)), leaf.end
            if isinstance(leaf.schema, ParameterList):
                listed = ParameterListing(data[leaf.start : end], leaf.schema.order, vendor, True, depth)
                yield from moved(listed.items, leaf.start)
            elif leaf.value is not None:
                for reader in _readers(leaf.path, vendor in _CONNEXT_IDS):
                    yield from reader.read(leaf, data, depth)
    except ConstructError:
        if end < len(data):
            yield Item(nameless("Too short for its fields", BYTES), data[end:], end, len(data) - end, depth)


PID = own("param.id", hexadecimal(4), "parameterId")
_LENGTH = own("param.length", NUMBER, "parameterLength")
_PARAMETER_DATA = own("parameter_data", BYTES, "parameterData", about="The value of a parameter that Wireshark skips")
TOO_SMALL = note("rtps.parameter_value_too_small", "Warning", "Protocol", "RTPS", "A parameter list ends too soon")
#: Any parameter list can give these.
OF_EVERY_PARAMETER = (PID, _LENGTH, _PARAMETER_DATA, TOO_SMALL)
TOPIC_NAME, TYPE_NAME = own("param.topicName", TEXT, "topic"), own("param.typeName", TEXT)


@lru_cache(maxsize=1024)  # discovery repeats itself
def _parameter(parameter: Parameter, order: Order, vendor: bytes, inline: bool, depth: int) -> Decoded:
    name, schema = extensions.any_parameter(parameter.pid, order, vendor, inline)
    size = len(parameter.value)
    items = [
        Item(nameless(f"PID_{name}" if name else "Unknown parameter", PROTOCOL), b"", 0, 4 + size, depth),
        Item(PID, parameter.pid, 0, 2, depth + 1),
        Item(_LENGTH, size, 2, 2, depth + 1),
    ]
    is_opaque = schema is GreedyBytes and name not in READERS and f"{CONNEXT}{name}" not in READERS
    is_skipped = size > 0 and parameter.pid not in labels.PIDS_THAT_WIRESHARK_READS
    if is_skipped:
        items.append(Item(_PARAMETER_DATA, parameter.value, 4, size, depth + 1 if is_opaque else HIDDEN))
    if not (is_skipped and is_opaque):
        items += moved(items_of(name or "", schema, parameter.value, depth + 1, vendor, order=order), 4)
    return Decoded(items)


class ParameterListing(Decoded):
    """A parameter list. A parameter is decoded only when a field is asked for that it can hold.

    One that is `partial` is known to end early, as the first fragment of an announcement does.
    """

    __slots__ = ("_data", "_depth", "_inline", "_order", "_partial", "_split", "_vendor")

    def __init__(
        self, data: bytes, order: Order, vendor: bytes, inline: bool, depth: int, partial: bool = False
    ) -> None:
        title = nameless("inlineQos:" if inline else "serializedData:", PROTOCOL)
        super().__init__([Item(title, b"", 0, len(data), depth)])
        self._data, self._order, self._vendor, self._inline = data, order, vendor, inline
        self._depth, self._partial = depth + 1, partial
        self._split: tuple[list[Parameter], int | None] | None = None

    def parts(self, name: str | None = None) -> Iterable[tuple[int, Decoded]]:
        field = FIELDS[name] if name else PID
        sources = None if field in OF_EVERY_PARAMETER else SOURCES.get(field, set())
        if sources == set():
            return
        parameters, end = self._split = self._split or split_parameters(self._data, self._order)
        if field is not TOO_SMALL:  # which only the end of the list can give
            yield from self._parameters(parameters, sources)
        if sources is None and (end is None or field is not TOO_SMALL):
            at = sum(4 + len(parameter.value) for parameter in parameters)
            yield at, Decoded(self._sentinel() if end is not None else self._incomplete(self._data[at:]))

    def _parameters(self, parameters: list[Parameter], names: Set[str] | None) -> Iterator[tuple[int, Decoded]]:
        # A relay's header names the relay's vendor.
        announced = (p.value[:2] for p in parameters if p.pid == _VENDOR_ID and p.value[:2] in vendors.NAMES)
        order, vendor, inline, at = self._order, next(announced, self._vendor), self._inline, 0
        for parameter in parameters:
            if names is None or extensions.any_parameter(parameter.pid, order, vendor, inline)[0] in names:
                yield at, _parameter(parameter, order, vendor, inline, self._depth)
            at += 4 + len(parameter.value)

    def _sentinel(self) -> list[Item]:
        return [Item(nameless("PID_SENTINEL", PROTOCOL), b"", 0, 4, self._depth), Item(PID, 1, 0, 2, self._depth + 1)]

    def _incomplete(self, rest: bytes) -> list[Item]:
        depth = self._depth + 1
        items = [Item(nameless("Incomplete parameter", PROTOCOL), b"", 0, len(rest), self._depth)] if rest else []
        message = "ERROR: not enough bytes to read the next parameter"
        if len(rest) >= 4:
            pid, size = parameter_header(self._order).layout.unpack_from(rest)
            items += [Item(PID, pid, 0, 2, depth), Item(_LENGTH, size, 2, 2, depth)]
            message = "Not enough bytes to read the parameter value"
        return items if self._partial else [*items, Item(TOO_SMALL, message, min(len(rest), 4) - 1, 0, self._depth)]


_VENDOR_ID = int(Pid.VENDOR_ID)
