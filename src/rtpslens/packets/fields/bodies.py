"""The parts of a batch that have no fixed layout: parameter lists, built-in messages and the rare submessages."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from construct import ConstructError

from ...wire import Kind, extensions, submessages, vendors
from ...wire.parameters import PL_CDR_BE, PL_CDR_LE, member_header
from ...wire.primitives import ORDERS
from ..batch import HAS_BYTES, Array, Batch, Column, Rows, remembered
from . import connext_types, data, framing, labels, values  # noqa: F401 (the first adds to the readers)
from .data import data_number, data_submessages, has_known_layout, payloads
from .field_types import BOOLEAN, BYTES, NUMBER, hexadecimal
from .items import HIDDEN, Decoded, Item, Pieces, distinct_pieces, found_in, in_tree, moved, unnamed
from .leaves import Leaf
from .parameter_fields import COHERENT_SET, ENCAPSULATION_ID
from .registry import FIELDS, Field
from .statistics import is_statistics
from .submessage_fields import PROTECTED, UNCOMPRESSED_SIZE, compression_items
from .tree_order import begin_lines
from .values import ParameterListing, items_of, own

begin_lines(__name__)

_PROTECTING = (Kind.SEC_BODY, Kind.SEC_PREFIX, Kind.SEC_POSTFIX, Kind.SRTPS_PREFIX, Kind.SRTPS_POSTFIX)
#: Larger pieces are decoded again in each batch, so that the caches stay small.
_CACHED_SIZE = 4096
#: The fields that say which kind of built-in message a payload is.
_MARKS = {
    "GENERIC": own("pgm", BOOLEAN, "Participant Generic Message"),
    "SERVICE": own("srm", BOOLEAN, "Service Request Message"),
}
_DEPTH = 3
_FIRST_VENDOR_KIND = 0x80
_CONNEXT = int.from_bytes(vendors.CONNEXT, "big")


#: What a piece's tag holds besides its vendor, which is in the two lowest bytes, and its writer, above these.
_LITTLE, _CUT, _FRAGMENT = 1 << 16, 1 << 17, 1 << 18
_WRITER_SHIFT = 24


def _vendors(batch: Batch, rows: Rows) -> Array:
    """In the header and in INFO_SRC alike, the vendor comes just before the prefix."""
    return batch.numbers(rows.source - 2, 2)


def _vendor_in(tag: int) -> bytes:
    return (tag & 0xFFFF).to_bytes(2, "big")


@lru_cache(maxsize=256)
def _inline_qos(content: bytes, tag: int) -> Decoded:
    order = ORDERS[bool(tag & _LITTLE)]
    return ParameterListing(content, order, _vendor_in(tag), True, 2, partial=bool(tag & _CUT))


@in_tree
def inline_qos(batch: Batch) -> Pieces:
    rows = batch.submessages(*framing.DATA_KINDS)
    rows = rows.where((rows.flags & submessages.INLINE_QOS > 0) & (rows.start + 8 <= rows.end))
    start = rows.start + 8 + data_number(batch, rows, "octets_to_inline_qos", 2)
    rows, start = rows.where(start < rows.payload), start[start < rows.payload]
    tags = _vendors(batch, rows) | (rows.flags & 1) * _LITTLE | (rows.state & HAS_BYTES == 0) * _CUT
    return distinct_pieces(batch, rows.frame, start, rows.payload, tags, _inline_qos)


class _Payload(Decoded):
    """A parameter list behind an encapsulation header."""

    __slots__ = ("_listing",)
    start = 4

    def __init__(self, listing: Decoded) -> None:
        super().__init__([])
        self._listing = listing

    def parts(self, name: str | None = None) -> Iterable[tuple[int, Decoded]]:
        return [(self.start, self._listing)]


def built_in_payload(payload: bytes, writer: int, vendor: bytes) -> Decoded:
    return _cached_payload(payload, writer << _WRITER_SHIFT | int.from_bytes(vendor, "big"))


def _cached_payload(payload: bytes, tag: int) -> Decoded:
    decode = _built_in_payload if len(payload) <= _CACHED_SIZE else _built_in_payload.__wrapped__
    return decode(payload, tag)


@lru_cache(maxsize=256)
def _built_in_payload(payload: bytes, tag: int) -> Decoded:
    kind, body = int.from_bytes(payload[:2], "big"), payload[4:]
    order, vendor, writer = ORDERS[kind & 1], _vendor_in(tag), tag >> _WRITER_SHIFT
    if kind in (PL_CDR_BE, PL_CDR_LE):
        decoded: Decoded = _Payload(ParameterListing(body, order, vendor, False, _DEPTH, tag & (_CUT | _FRAGMENT) > 0))
    elif kind < PL_CDR_BE and writer in extensions.MESSAGES:
        name, schema = extensions.built_in_message(writer, order)
        items = moved(items_of(name, schema, body, _DEPTH, vendor), 4)
        if name in _MARKS:
            items.insert(0, Item(_MARKS[name], 1, 0, len(payload), HIDDEN))
        if writer in extensions.CONNEXT_MESSAGE_WRITERS:
            options = Item(FIELDS["rtps.encapsulation_options"], int.from_bytes(payload[2:4], "big"), 2, 2, _DEPTH)
            items[:0] = [Item(ENCAPSULATION_ID, kind, 0, 2, _DEPTH), options]
        elif writer >> 24 == 0xFF:  # Wireshark does not look into the secure writers' messages
            items = [Item(data.SERIALIZED, body, 4, len(body), HIDDEN), *unnamed(items)]
        decoded = Decoded(items)
    else:
        decoded = Decoded([Item(data.SERIALIZED if kind < PL_CDR_BE else data.OTHER_DATA, body, 4, len(body), _DEPTH)])
    return Decoded(unnamed(decoded.items)) if tag & _CUT else decoded


@remembered
def built_in_payloads(batch: Batch) -> Rows:
    """Return the built-in writers' payloads. Their frames are found first, since most often they are few."""
    rows = data_submessages(batch)
    kinds = batch.octets.take(rows.start + framing.at_of(Kind.DATA, "writer_id") + 3)
    rows = payloads(batch.only(batch.mask(rows.frame[kinds >= 0x80])))
    return rows.where(has_known_layout(rows.writer) & (rows.start + 4 < rows.end))


def _built_in(batch: Batch, messages: bool) -> Pieces:
    rows = built_in_payloads(batch)
    rows = rows.where(np.isin(rows.writer, list(extensions.MESSAGES)) == messages)
    tags = rows.writer << _WRITER_SHIFT | _vendors(batch, rows)
    tags |= (rows.state & HAS_BYTES == 0) * _CUT | (rows.kind == Kind.DATA_FRAG) * _FRAGMENT
    return distinct_pieces(batch, rows.frame, rows.start, rows.end, tags, _cached_payload)


@in_tree
def discovery(batch: Batch) -> Pieces:
    return _built_in(batch, messages=False)


@in_tree
def _messages(batch: Batch) -> Pieces:
    return _built_in(batch, messages=True)


_HEADER_FIELDS = FIELDS["rtps.sm.flags"], FIELDS["rtps.sm.octetsToNextHeader"]
_CONNEXT_FLAGS = {
    kind: values.flags(own(field, hexadecimal(2), "Flags"), names)
    for kind, (field, names) in labels.CONNEXT_FLAGS.items()
}


def _submessage(content: bytes, tag: int) -> Decoded:
    kind, flags, vendor = content[0], content[1], _vendor_in(tag)
    order = ORDERS[flags & 1]
    name, schema = extensions.any_submessage(kind, order, vendor)
    items = (
        [] if kind in labels.KINDS else [Item(framing.NAME_LINE, name, 0 if kind >= _FIRST_VENDOR_KIND else 3, 0, 2)]
    )
    if vendor == vendors.CONNEXT and kind in _CONNEXT_FLAGS:
        items += _CONNEXT_FLAGS[kind].read(Leaf((), schema, flags, 1, 2), content, 2)
        items.append(
            Item(
                FIELDS["rtps.sm.octetsToNextHeader"],
                submessages.submessage_header(order).parse(content).length,
                2,
                2,
                2,
            )
        )
    if kind in _PROTECTING:
        items.append(Item(PROTECTED, "encrypted" if kind == Kind.SEC_BODY else "authenticated", 3, 0, 2))
    return Decoded(items + moved(items_of(name, schema, content[4:], 2, vendor, flags=flags), 4))


_RARE_KINDS = tuple(kind for kind in range(256) if kind not in framing.COMMON_KINDS)


@in_tree
def _rare(batch: Batch) -> Pieces:
    rows = batch.submessages(*_RARE_KINDS)
    rows = rows.where((rows.kind < _FIRST_VENDOR_KIND) | (_vendors(batch, rows) == _CONNEXT))
    return distinct_pieces(batch, rows.frame, rows.start, rows.end, _vendors(batch, rows), _submessage)


@in_tree
def _of_other_vendors(batch: Batch) -> Pieces:
    """Decode the submessages of vendors other than RTI. They are frequent, and have none of Wireshark's fields."""
    rows = batch.submessages(*range(_FIRST_VENDOR_KIND, 0x100))
    rows = rows.where(~is_statistics(batch, rows) & (_vendors(batch, rows) != _CONNEXT))
    return distinct_pieces(batch, rows.frame, rows.start, rows.end, _vendors(batch, rows), _submessage)


def _compressed_payload(payload: bytes, _: int) -> Decoded:
    items, content = compression_items(payload, _DEPTH)
    if content:
        field = data.SERIALIZED if int.from_bytes(payload[:2], "big") < PL_CDR_BE else data.OTHER_DATA
        items.append(Item(field, content, len(payload) - 1, 0, _DEPTH))
    return Decoded(items)


@in_tree
def _compressed(batch: Batch) -> Pieces:
    rows = data.compressed_payloads(batch)
    return distinct_pieces(batch, rows.frame, rows.start, rows.end, np.zeros(len(rows), np.int64), _compressed_payload)


_MEMBER_FIELDS = (
    own("data.member_id", NUMBER, "Member ID", about="In a sample of a mutable type, in XCDR1"),
    own("data.member_length", NUMBER, "Member length"),
    own("data.value", BYTES, "Member value"),
)


def _members(payload: bytes, _: int) -> Decoded:
    id_field, length_field, value_field = _MEMBER_FIELDS
    items, at = [], 4
    try:
        while (header := member_header(payload, at, ORDERS[payload[1] & 1])).id is not None:
            if (end := header.start + header.size) > len(payload):
                break
            items += [Item(id_field, header.id, at, 2, HIDDEN), Item(length_field, header.size, at + 2, 2, HIDDEN)]
            if header.size:
                items.append(Item(value_field, payload[header.start : end], header.start, header.size, HIDDEN))
            at = end + -end % 4
    except ConstructError:
        pass  # the list has no end
    return Decoded(items)


@remembered
def _mutable_samples(batch: Batch) -> Pieces:
    rows = data.application_payloads(batch, PL_CDR_BE, PL_CDR_LE)
    rows = rows.where(rows.kind == Kind.DATA)
    return distinct_pieces(batch, rows.frame, rows.start, rows.end, np.zeros(len(rows), np.int64), _members)


def _coherent_set_starts(batch: Batch) -> Column:
    column, rows = COHERENT_SET.column(batch), data_submessages(batch)
    if not len(rows):
        return column.where(np.zeros(len(column.at), bool))
    numbers = data_number(batch, rows, "sn", 8)[np.searchsorted(rows.start, column.at) - 1]
    return column.where(column.values == numbers)


own("coherent_set.start", NUMBER, "Coherent set start").place(None, _coherent_set_starts)


def register(*fields: Field) -> None:
    """Have these fields looked for in each kind of piece that can hold them."""
    for field in fields:
        sources = values.SOURCES.get(field, set())
        messages = {name for name, _ in extensions.MESSAGES.values()}
        is_in_parameters = field in values.OF_EVERY_PARAMETER or sources - messages - extensions.SUBMESSAGE_NAMES - {
            "*"
        }
        if is_in_parameters:
            found_in(inline_qos, field)
        # Only inline QoS has sequence numbers, and they are asked for too often to search discovery data for them.
        if is_in_parameters and field is not framing.SEQUENCE_NUMBER:
            found_in(discovery, field)
        if sources & messages:
            found_in(_messages, field)
        found_in(_rare, field)


_HEADER_BITS = (field for reader in _CONNEXT_FLAGS.values() for field in reader.fields)
register(*dict.fromkeys((*values.SOURCES, *values.OF_EVERY_PARAMETER, *_HEADER_FIELDS, *_HEADER_BITS, PROTECTED)))
found_in(_messages, *_MARKS.values(), data.SERIALIZED)
found_in(discovery, data.SERIALIZED, data.OTHER_DATA)
found_in(_compressed, UNCOMPRESSED_SIZE, data.SERIALIZED, data.OTHER_DATA)
found_in(_mutable_samples, *_MEMBER_FIELDS)
