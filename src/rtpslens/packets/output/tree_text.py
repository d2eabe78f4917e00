"""The detail tree as text and as JSON. The lines are gathered here as columns, and `scan.TreeText` writes them."""

import struct
import time
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import msgspec
import numpy as np

from ... import scan
from ..batch import Array, Batch, Coded, Column, factorised, words
from ..fields import field_types, lookup, scapy_layers  # noqa: F401 (they fill the registry)
from ..fields.field_types import SECOND
from ..fields.items import GROUPS, HIDDEN, LINE_SOURCES, SLOTS, Decoded, Lines, slot_of
from ..fields.registry import PLACES, Field, nameless
from .headings import headings

_TEXT, _DECIMAL, _HEX, _DATE, _BYTES, _BLOCK = map(
    scan.LINE_FORMATS.index, ("text", "decimal", "hex", "date", "bytes", "block")
)
_CHUNK_BYTES = 1 << 18
#: A line's place is sorted together with its index, which takes these lower bits.
_INDEX_BITS = 30
_ANY_VALUE = nameless("", field_types.ANY)


class Style:
    """How values are put into words. It remembers the texts of values that come again."""

    is_json = False

    def __init__(self) -> None:
        self.labels: list[bytes] = []
        self.slots = bytearray()
        self._known_slots = 0
        self._texts: dict[Field, dict[Any, bytes]] = {}

    def text(self, field: Field, value: Any) -> str:
        return field.shown(value)

    def shows_number(self, field: Field) -> bool:
        """Whether a numeric field is shown as its number alone."""
        return not field.names and field.type is not field_types.BOOLEAN

    def texts(self, field: Field, values: list[Any]) -> list[bytes]:
        known = self._texts.setdefault(field, {})
        if len(known) > 1024:
            known.clear()
        return [known.get(value) or known.setdefault(value, self.text(field, value).encode()) for value in values]

    def learn_slots(self) -> None:
        for field, depth in SLOTS[self._known_slots :]:
            self.add_slot(field, depth)
        self._known_slots = len(SLOTS)

    def add_slot(self, field: Field, depth: int) -> None:
        label = "    " * depth + field_types.TEXT.text(field.label)
        self.labels.append((label if field.type is field_types.PROTOCOL else f"{label}: ").encode())

    def line(self, slot: int, text: bytes) -> bytes:
        if slot >= self._known_slots:
            self.learn_slots()
        return b"%b%b\n" % (self.labels[slot], text)

    def block(self, decoded: Decoded) -> bytes:
        """Return the lines of decoded items, in the form that `scan.TreeText` takes for a block."""
        if (block := decoded.memo.get(self)) is None:
            shown = (item for item in decoded.own_items if item.depth != HIDDEN)
            own = [self.line(slot_of(i.field, i.depth), self.text(i.field, i.value).encode()) for i in shown]
            block = decoded.memo[self] = b"".join([*own, *(self.block(part) for _, part in decoded.parts())])
        return block


def json_text(field: Field, value: Any) -> str:
    """Return a value as tshark's JSON, EK and PDML have it."""
    if isinstance(value, bytes) and field.type is not field_types.IPV6:
        return value.hex(":")
    return value if isinstance(value, str) else field.type.text(value)


class JsonStyle(Style):
    is_json = True

    def __init__(self) -> None:
        super().__init__()
        self._keys: dict[str, int] = {}

    def text(self, field: Field, value: Any) -> str:
        return "" if field.type is field_types.PROTOCOL else _escaped(json_text(field, value))

    def shows_number(self, field: Field) -> bool:
        return True

    def _key(self, name: str) -> int:
        if name not in self._keys:
            self._keys[name] = len(self.labels)
            self.labels.append(f'"{_escaped(name)}": '.encode())
        return self._keys[name]

    def add_slot(self, field: Field, depth: int) -> None:
        name = field.name or field.label
        if field.type is field_types.PROTOCOL:
            self.slots += struct.pack("<3q", depth, 0, self._key(name))
        else:
            self.slots += struct.pack("<3q", depth, self._key(name) + 1, self._key(f"{name}_tree"))

    def line(self, slot: int, text: bytes) -> bytes:
        return struct.pack("<II", len(text), slot) + text


def _escaped(text: str) -> str:
    """Anything but ASCII is escaped too, so that captured text cannot drive a terminal."""
    if text.isascii() and text.isprintable() and '"' not in text and "\\" not in text:
        return text
    import json

    return json.dumps(text)[1:-1].replace("\x7f", "\\u007f")


#: Blocks are remembered by their style, so there is one of each.
TEXT_STYLE, JSON_STYLE = Style(), JsonStyle()


class _Gathered:
    """The lines of one batch."""

    def __init__(self, batch: Batch, style: Style) -> None:
        self.batch, self.style = batch, style
        self.texts = [b""]
        self.at: list[Array] = []
        self.codes: list[Array | int] = []
        self.values: list[Array | int] = []
        for field, depth, finder, is_hidden in PLACES:
            if (style.is_json or not is_hidden) and len((column := finder(batch)).at):
                code, values = self._of_column(field, column)
                self._add(column.at, slot_of(field, depth) << 16 | code, values)
        for group in GROUPS:
            if len((pieces := group(batch)).start):
                at = pieces.start + np.array([each.start for each in pieces.decoded])[pieces.codes]
                self._add(at, _BLOCK, pieces.codes + self.held(list(map(style.block, pieces.decoded))))
        for source in LINE_SOURCES:
            for lines in source(batch):
                self._add_lines(lines)

    def _add(self, at: Array, codes: "Array | int", values: "Array | int") -> None:
        self.at.append(at)
        self.codes.append(codes)
        self.values.append(values)

    def held(self, texts: list[bytes]) -> int:
        """Keep these texts, and return the index of the first."""
        self.texts += texts
        return len(self.texts) - len(texts)

    def _of_column(self, field: Field, column: Column) -> tuple[int, "Array | int"]:
        field_type = field.type
        if field_type is field_types.PROTOCOL:
            found = None if self.style.is_json else headings(self.batch, field.name)
            return _TEXT, 0 if found is None else found.codes + self.held(list(map(str.encode, found.texts)))
        if column.values is None and field_type is field_types.BYTES:
            return _BYTES, column.at << 32 | column.size
        if field_type.name == "date":
            tens, nanoseconds = np.divmod(column.values, 10 * SECOND)
            distinct, codes = factorised(tens)
            texts = [part.encode() for ten in distinct for part in _around_seconds(field_type.text(ten * 10 * SECOND))]
            return _DATE, (2 * codes + self.held(texts)) << 34 | nanoseconds
        if (code := _number_code(field_type)) and self.style.shows_number(field):
            return code, column.values
        distinct, codes = factorised(field.filled(self.batch, column).values)
        return _TEXT, codes + self.held(self.style.texts(field, distinct))

    def _add_lines(self, lines: Lines) -> None:
        slots, which = factorised(lines.slot)
        kinds = [SLOTS[slot].field.type for slot in slots]
        codes = np.array(list(map(_number_code, kinds)), np.int64)[which]
        texts = [self.style.text(_ANY_VALUE, value).encode() for value in lines.texts]
        values = np.where(codes == _TEXT, lines.value + self.held(texts), lines.value)
        values[np.array([kind is field_types.PROTOCOL for kind in kinds], bool)[which]] = 0
        if field_types.FLOAT in kinds:
            is_float = np.array([kind is field_types.FLOAT for kind in kinds], bool)[which]
            distinct, index = factorised(lines.value[is_float])
            values[is_float] = index + self.held(_float_texts(np.array(distinct, np.int64).view(np.float64)))
        self._add(lines.at, lines.slot << 16 | codes, values)

    def tables(self) -> list[Array]:
        """Return the codes, the values and the places of all the lines. The columns are given up to make room."""
        ends = np.cumsum([len(at) for at in self.at]).tolist()
        tables = []
        for columns in (self.codes, self.values, self.at):
            tables.append(cells := np.empty(ends[-1], "<i8"))
            for start, end, column in zip([0, *ends], ends, columns, strict=False):
                cells[start:end] = column
            columns.clear()
        return tables


def _number_code(field_type: field_types.FieldType) -> int:
    if field_type.digits:
        return field_type.digits << 8 | _HEX
    if field_type is field_types.SECONDS:
        return 9 << 8 | _DECIMAL
    return _DECIMAL if field_type is field_types.NUMBER or field_type is field_types.BOOLEAN else _TEXT


def _around_seconds(date: str) -> tuple[str, str]:
    """Return what stands before the last digit of a date's seconds, and after its nanoseconds."""
    before, _, after = date.partition(".")
    return before[:-1], after[9:]


def _float_texts(numbers: Array) -> list[bytes]:
    """msgspec finds the shortest digits several times as fast as `repr`, but has no words for NaN and infinity."""
    texts = msgspec.json.encode(numbers.tolist())[1:-1].split(b",")
    for index in (~np.isfinite(numbers)).nonzero()[0].tolist():
        texts[index] = repr(float(numbers[index])).encode()
    return texts


def _within_protocols(codes: Array, protocols: Collection[str], keeps_headings: bool) -> Array:
    """Return which lines to keep. A block belongs to the protocol before it."""
    slots = np.where(codes & 0xFF == _BLOCK, len(SLOTS), codes >> 16)
    is_root = np.array([*(depth == 0 for _, depth in SLOTS), False])[slots]
    is_named = np.array([*((field.name or field.label) in protocols for field, _ in SLOTS), False])[slots]
    roots = np.maximum.accumulate(np.where(is_root, np.arange(len(slots)), 0))
    return is_named[roots] | (is_root & keeps_headings)  # type: ignore[no-any-return]


def _written(
    batch: Batch, style: Style, before: Coded, after: Coded, protocols: Collection[str] | None
) -> Iterator[bytes]:
    found = _Gathered(batch, style)
    batch.memo.clear()
    codes, values, keys = found.tables()
    keys <<= _INDEX_BITS
    keys |= np.arange(len(keys))
    keys.sort()
    if protocols is not None:
        in_order = codes[keys & (1 << _INDEX_BITS) - 1]
        keys = keys[_within_protocols(in_order, protocols, not style.is_json)]
    ends = np.append(np.searchsorted(keys, batch.frames.start[1:] << _INDEX_BITS), len(keys))
    keys &= (1 << _INDEX_BITS) - 1
    around = [each.codes + found.held(list(map(str.encode, each.texts))) for each in (before, after)]
    style.learn_slots()
    frames = words(np.column_stack((ends, *around)))
    writer = scan.TreeText(batch.data, codes, values, keys, frames, found.texts, style.labels, style.slots[:])
    del found
    while chunk := writer.more(_CHUNK_BYTES):
        yield chunk


def text_trees(
    batch: Batch,
    protocols: Collection[str] | None = None,
    before: list[str] | str = "",
    after: list[str] | str = "\n",
) -> Iterator[bytes]:
    """Yield the frames' trees in UTF-8, each between texts: its own, or those for all.

    Of layers other than `protocols`, only the first line is shown.
    """
    first, last = (
        Coded.all(len(batch.frames), texts) if isinstance(texts, str) else Coded.each(texts)
        for texts in (before, after)
    )
    return _written(batch, TEXT_STYLE, first, last, protocols)


@cache
def _index_name(day: int) -> str:
    return time.strftime("packets-%Y-%m-%d", time.gmtime(day * 86400))


def index_names(batch: Batch) -> Coded:
    """Return the name of each frame's index in Elasticsearch, which tshark's JSON starts with."""
    return Coded.of(batch.frames.stamp // (86400 * SECOND), _index_name)


def json_trees(batch: Batch, protocols: Collection[str] | None = None) -> Iterator[bytes]:
    """Yield the frames' documents, each with a comma and a new line before it."""
    names = index_names(batch)
    opening = (
        ',\n  {{\n    "_index": "{}",\n    "_type": "doc",\n    "_score": null,\n    "_source": {{\n      "layers": '
    )
    before = Coded(names.codes, list(map(opening.format, names.texts)))
    return _written(batch, JSON_STYLE, before, Coded.all(len(batch.frames), "\n    }\n  }"), protocols)
