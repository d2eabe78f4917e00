"""The forms of output that are made of Python objects: JSON of chosen fields, Elasticsearch's bulk JSON, and PDML."""

import time
from bisect import bisect
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any
from xml.sax.saxutils import escape

import msgspec

from ...common.terminal import printable
from ..batch import Batch, mapped
from ..fields import field_types
from ..fields.field_types import SECOND
from ..fields.registry import FIELDS, Field
from .headings import headings
from .tree import Line, outline
from .tree_text import index_names, json_text

_Layers = dict[int, dict[str, Any]]
#: Frames whose lines are Python objects at one time.
_FRAMES_AT_ONCE = 512


def _chosen_fields(batch: Batch, fields: Sequence[Field], separator: str) -> _Layers:
    layers: _Layers = {row: {} for row in batch.frames.frame.tolist()}
    for field in dict.fromkeys(fields):
        column, key = field.column(batch), field.name.replace(".", separator)
        texts = column.values if field.type is field_types.TEXT else field.texts(column.values)
        for row, text in zip(column.frame.tolist(), texts.tolist(), strict=True):
            layers[row].setdefault(key, []).append(text)
    return layers


def json_fields(batch: Batch, fields: Sequence[Field]) -> Iterator[bytes]:
    """Yield the frames' documents, each with a comma and a new line before it."""
    pairs = zip(index_names(batch).array(), _chosen_fields(batch, fields, ".").values(), strict=True)
    documents = [{"_index": name, "_type": "doc", "_score": None, "_source": {"layers": each}} for name, each in pairs]
    yield b"," + msgspec.json.format(msgspec.json.encode(documents), indent=2)[1:-2]


def _ek_value(field: Field, value: Any) -> Any:
    if field.type is field_types.BOOLEAN:
        return bool(value)
    if field.type.name == "date":
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(value // SECOND)) + f".{value % SECOND:09}Z"
    return None if field.type is field_types.NOTE else json_text(field, value)


def _all_fields(batch: Batch, protocols: Collection[str] | None) -> _Layers:
    """Return each layer with its fields side by side. A field that comes twice has a list."""
    layers: _Layers = {row: {} for row in batch.frames.frame.tolist()}
    for name, field in FIELDS.items():
        layer, _, rest = name.partition(".")
        if not rest or layer == "_ws" or (protocols is not None and layer not in protocols):
            continue
        column, key = field.column(batch), f"{layer}_{name.replace('.', '_')}"
        values = mapped(lambda value, field=field: _ek_value(field, value), column.values)  # type: ignore[misc]
        for row, value in zip(column.frame.tolist(), values.tolist(), strict=True):
            found = layers[row].setdefault(layer, {})
            if key not in found:
                found[key] = value
            elif isinstance(found[key], list):
                found[key].append(value)
            else:
                found[key] = [found[key], value]
    return layers


def ek_lines(batch: Batch, fields: Sequence[Field], protocols: Collection[str] | None) -> Iterator[bytes]:
    """Yield two lines for each frame: the action, and the document."""
    for piece in batch.pieces(len(batch.frames) if fields else _FRAMES_AT_ONCE):
        layers = _chosen_fields(piece, fields, "_") if fields else _all_fields(piece, protocols)
        lines: list[object] = []
        stamps = (piece.frames.stamp // 10**6).tolist()
        for name, stamp, each in zip(index_names(piece).array(), stamps, layers.values(), strict=True):
            lines += {"index": {"_index": name, "_type": "doc"}}, {"timestamp": str(stamp), "layers": each}
        yield msgspec.json.Encoder().encode_lines(lines)


def _attribute(text: str) -> str:
    return escape(printable(text), {'"': "&quot;"})


def pdml_opening(file: str) -> str:
    attributes = f'creator="rtpslens" time="{time.asctime()}" capture_file="{_attribute(file)}"'
    return f'<?xml version="1.0" encoding="utf-8"?>\n<pdml version="0" {attributes}>\n'


def _general_information(number: int, length: int, captured: int, stamp: int) -> Iterator[str]:
    yield f'<packet>\n  <proto name="geninfo" pos="0" showname="General information" size="{length}">'
    for name, label, shown, value in (
        ("num", "Number", number, f"{number:x}"),
        ("len", "Frame Length", length, f"{length:x}"),
        ("caplen", "Captured Length", captured, f"{captured:x}"),
        ("timestamp", "Captured Time", field_types.LOCAL_DATE.text(stamp), field_types.seconds_text(stamp)),
    ):
        yield f'    <field name="{name}" pos="0" show="{shown}" showname="{label}" value="{value}" size="{length}"/>'
    yield "  </proto>"


def _element(field: Field, depth: int, value: Any) -> tuple[str, str]:
    """Return what stands before an element's place, and after it. A protocol's value is its title."""
    start = f'{"  " * (depth + 1)}<{"field" if depth else "proto"} name="{field.name}"'
    if field.type is field_types.PROTOCOL:
        return f'{start} {"showname" if field.name else "show"}="{_attribute(field.label + value)}"', ""
    shown = _attribute(f"{field.label}: {field.shown(value)}")
    return f'{start} showname="{shown}"', f' show="{_attribute(json_text(field, value))}"'


def _pdml_elements(
    batch: Batch, lines: list[Line], titles: dict[str, Iterator[str]], element: Callable[..., tuple[str, str]]
) -> Iterator[str]:
    starts, data = [start for start, _ in batch.sources(lines[0].frame)], batch.data
    open_depths: list[int] = []
    for (_, at, size, field, depth, value), next_depth in zip(
        lines, [*(line.depth for line in lines[1:]), 0], strict=True
    ):
        if field.type is field_types.PROTOCOL:
            before, after = element(field, depth, next(titles[field.name], "") if field.name in titles else "")
        else:
            before, after = element(field, depth, value)
            after = f'{after} value="{data[at : at + size].hex()}"' if size else after
        position = at - starts[bisect(starts, at) - 1]
        yield f'{before} size="{size}" pos="{position}"{after}{">" if next_depth > depth else "/>"}'
        if next_depth > depth:
            open_depths.append(depth)
        while open_depths and open_depths[-1] >= next_depth:
            depth = open_depths.pop()
            yield f"{'  ' * (depth + 1)}</{'field' if depth else 'proto'}>"


def pdml_packets(batch: Batch, protocols: Collection[str] | None) -> Iterator[bytes]:
    for piece in batch.pieces(_FRAMES_AT_ONCE):
        found = {name: headings(piece, name) for name in ("frame", "eth", "ip", "ipv6", "udp", "tcp")}
        titles = {name: iter(texts.array()) for name, texts in found.items() if texts}
        frames = piece.frames.each("number", "length", "start", "end", "stamp")
        element = lru_cache(maxsize=None, typed=True)(_element)
        for (number, length, start, end, stamp), (_, lines) in zip(
            frames, groupby(outline(piece, with_hidden=True), attrgetter("frame")), strict=True
        ):
            texts = list(_general_information(number, length, end - start, stamp))
            if chosen := list(lines if protocols is None else _of_protocols(lines, protocols)):
                texts += _pdml_elements(piece, chosen, titles, element)
            yield "\n".join([*texts, "</packet>\n\n\n"]).encode()


def _of_protocols(lines: Iterator[Line], protocols: Collection[str]) -> Iterator[Line]:
    is_chosen = False
    for line in lines:
        is_chosen = line.field.name in protocols if line.depth == 0 else is_chosen
        if is_chosen:
            yield line
