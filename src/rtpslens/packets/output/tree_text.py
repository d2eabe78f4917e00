"""The detail tree as text, JSON and PDML. The lines are gathered here as columns, and compiled code writes them."""

import time
from collections.abc import Collection, Iterator
from functools import cache

import msgspec
import numpy as np

from ... import scan
from ..batch import Array, Batch, Coded, Column, factorised, words
from ..fields import field_types, lookup, scapy_layers  # noqa: F401 (they fill the registry)
from ..fields.field_types import SECOND
from ..fields.items import GROUPS, LINE_SOURCES, SLOTS, Lines, slot_of
from ..fields.registry import PLACES, Field, nameless
from .headings import headings
from .styles import JSON_STYLE, PDML_STYLE, TEXT_STYLE, Style, attribute

_TEXT, _DECIMAL, _HEX, _DATE, _BYTES, _BLOCK = map(
    scan.LINE_FORMATS.index, ("text", "decimal", "hex", "date", "bytes", "block")
)
_CHUNK_BYTES = 1 << 18
#: A line's place is sorted together with its index, which takes these lower bits.
_INDEX_BITS = 30
_ANY_VALUE = nameless("", field_types.ANY)


class _Gathered:
    """The lines of one batch."""

    def __init__(self, batch: Batch, style: Style) -> None:
        self.batch, self.style = batch, style
        self.texts = [b""]
        self.at: list[Array] = []
        self.codes: list[Array | int] = []
        self.values: list[Array | int] = []
        self.sizes: list[Array | int] = []
        for field, depth, finder, is_hidden in PLACES:
            if (style.is_for_programs or not is_hidden) and len((column := finder(batch)).at):
                code, values = self._of_column(field, column)
                self._add(column.at, column.size, slot_of(field, depth) << 16 | code, values)
        for group in GROUPS:
            if len((pieces := group(batch)).start):
                at = pieces.start + np.array([each.start for each in pieces.decoded])[pieces.codes]
                self._add(at, pieces.start, _BLOCK, pieces.codes + self.held(list(map(style.block, pieces.decoded))))
        for source in LINE_SOURCES:
            for lines in source(batch):
                self._add_lines(lines)

    def _add(self, at: Array, sizes: Array, codes: "Array | int", values: "Array | int") -> None:
        self.at.append(at)
        self.codes.append(codes)
        self.values.append(values)
        if self.style is PDML_STYLE:
            self.sizes.append(sizes)

    def held(self, texts: list[bytes]) -> int:
        """Keep these texts, and return the index of the first."""
        self.texts += texts
        return len(self.texts) - len(texts)

    def _of_column(self, field: Field, column: Column) -> tuple[int, "Array | int"]:
        field_type = field.type
        if field_type is field_types.PROTOCOL:
            found = None if self.style is JSON_STYLE else headings(self.batch, field.name)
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
        self._add(lines.at, lines.size, lines.slot << 16 | codes, values)

    def tables(self) -> list[Array]:
        """Return the lines' codes, values, places and sizes. The columns are given up to make room."""
        ends = np.cumsum([len(at) for at in self.at]).tolist()
        tables = []
        for columns in (self.codes, self.values, self.at, self.sizes):
            tables.append(cells := np.empty(ends[-1] if columns else 0, "<i8"))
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
    codes, values, keys, sizes = found.tables()
    places = keys.copy() if style is PDML_STYLE else None
    keys <<= _INDEX_BITS
    keys |= np.arange(len(keys))
    keys.sort()
    if protocols is not None:
        in_order = codes[keys & (1 << _INDEX_BITS) - 1]
        keys = keys[_within_protocols(in_order, protocols, not style.is_for_programs)]
    ends = np.append(np.searchsorted(keys, batch.frames.start[1:] << _INDEX_BITS), len(keys))
    keys &= (1 << _INDEX_BITS) - 1
    around = [each.codes + found.held(list(map(str.encode, each.texts))) for each in (before, after)]
    style.learn_slots()
    frames = words(np.column_stack((ends, *around)))
    writer = style.writer(batch.data, codes, values, keys, frames, found.texts, style.labels, style.slots[:])
    if isinstance(writer, scan.TreePdml):
        writer.locate(places, sizes, np.sort(np.concatenate((batch.frames.start, batch.rows("completed").start))))
    del found
    while chunk := writer.more(_CHUNK_BYTES):
        yield chunk


def text_trees(
    batch: Batch,
    protocols: Collection[str] | None = None,
    before: list[str] | str = "",
    after: list[str] | str = "\n",
) -> Iterator[bytes]:
    """Yield the frames' trees in UTF-8, each with a text before and after it.

    Those texts are given for each frame, or once for all. For layers that are not in `protocols`, only the first
    line is shown.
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


def _general_information(number: int, length: int, captured: int, stamp: int) -> str:
    fields = (
        f'    <field name="{name}" pos="0" show="{shown}" showname="{label}" value="{value}" size="{length}"/>\n'
        for name, label, shown, value in (
            ("num", "Number", number, f"{number:x}"),
            ("len", "Frame Length", length, f"{length:x}"),
            ("caplen", "Captured Length", captured, f"{captured:x}"),
            ("timestamp", "Captured Time", field_types.LOCAL_DATE.text(stamp), field_types.seconds_text(stamp)),
        )
    )
    opening = f'<packet>\n  <proto name="geninfo" pos="0" showname="General information" size="{length}">\n'
    return f"{opening}{''.join(fields)}  </proto>\n"


def pdml_opening(file: str) -> str:
    attributes = f'creator="rtpslens" time="{time.asctime()}" capture_file="{attribute(file)}"'
    return f'<?xml version="1.0" encoding="utf-8"?>\n<pdml version="0" {attributes}>\n'


def pdml_trees(batch: Batch, protocols: Collection[str] | None = None) -> Iterator[bytes]:
    frames = batch.frames.each("number", "length", "start", "end", "stamp")
    before = [_general_information(number, length, end - start, stamp) for number, length, start, end, stamp in frames]
    return _written(batch, PDML_STYLE, Coded.each(before), Coded.all(len(before), "</packet>\n\n\n"), protocols)
