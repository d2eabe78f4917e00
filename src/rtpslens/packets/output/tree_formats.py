"""The detail tree as text and as JSON."""

import json
import time
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from ..batch import Array, Batch, mapped, objects
from ..fields import field_types
from ..fields.registry import Field
from .tree import SLOTS, outline


def _after_label(field: Field, value: Any) -> str:
    return "" if field.form is field_types.PROTOCOL else f": {field.shown(value)}"


def trees(batch: Batch) -> list[str]:
    """Each frame's detail tree."""
    lines = outline(batch, _after_label)
    labels = objects([f"\n{'    ' * depth}{field.label}" for field, depth in SLOTS])
    tokens = np.empty(2 * len(lines.at), object)
    tokens[::2], tokens[1::2] = labels[lines.slot], lines.text
    starts = 2 * np.searchsorted(lines.frame, batch.frames.frame)
    sizes = zip(batch.frames.each("number", "length"), (batch.frames.end - batch.frames.start).tolist(), strict=True)
    tokens[starts] = objects(
        [f"\0Frame {n}: {length} bytes on wire, {size} bytes captured" for (n, length), size in sizes]
    )
    return "".join(tokens.tolist()).split("\0")[1:]


def _json_value(field: Field, value: Any) -> str:
    if field.form is field_types.PROTOCOL:
        return ""
    text = value.hex(":") if isinstance(value, bytes) and field.form is not field_types.IPV6 else field.form.text(value)
    return (
        f'"{text}"'
        if field.form.is_numeric or isinstance(value, bytes)
        else json.dumps(value if isinstance(value, str) else text)
    )


def _document(layers: object, index: str) -> str:
    document = {"_index": index, "_type": "doc", "_score": None, "_source": {"layers": layers}}
    return msgspec.json.format(msgspec.json.encode([document]), indent=2).decode()[2:-2]


@cache
def _index(day: int) -> str:
    return time.strftime("packets-%Y-%m-%d", time.gmtime(day * 86400))


def _indices(batch: Batch) -> list[str]:
    return mapped(_index, batch.frames.stamp // (86400 * field_types.SECOND)).tolist()  # type: ignore[no-any-return]


def _merged(entries: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that comes twice gets a list, as with tshark's --no-duplicate-keys."""
    found: dict[str, list[Any]] = {}
    for key, value in entries:
        found.setdefault(key, []).append(_merged(value) if isinstance(value, list) else value)
    return {key: values[0] if len(values) == 1 else values for key, values in found.items()}


@lru_cache(maxsize=512)
def _template(shape: bytes) -> tuple[str, Callable[[list[str]], Any]]:
    """Frames with the same lines share one: the document with holes, and what picks the values for them."""
    slots = [SLOTS[slot] for slot in np.frombuffer(shape, np.int64).tolist()]
    path: list[tuple[int, list[tuple[str, Any]]]] = [(-1, [])]
    for index, (field, depth) in enumerate(slots):
        while path[-1][0] >= depth:
            path.pop()
        key, siblings, is_group = field.name or field.label, path[-1][1], field.form is field_types.PROTOCOL
        path.append((depth, []))
        if not is_group:
            siblings.append((key, f"\0{index}\0"))
        if is_group or (index + 1 < len(slots) and slots[index + 1][1] > depth):
            siblings.append((key if is_group else f"{key}_tree", path[-1][1]))
    text = _document(_merged(path[0][1]), "\0-1\0").replace("%", "%%")
    parts = text.replace('\\u0000"', '"\\u0000').split('"\\u0000')
    return "%s".join(parts[::2]), itemgetter(*map(int, parts[1::2]))


def json_trees(batch: Batch) -> list[str]:
    lines = outline(batch, _json_value)
    bounds = [*np.searchsorted(lines.frame, batch.frames.frame).tolist(), len(lines.at)]
    texts, shapes, documents = lines.text.tolist(), lines.slot.astype(np.int64).tobytes(), []
    for start, end, index in zip(bounds, bounds[1:], _indices(batch), strict=False):
        template, pick = _template(shapes[8 * start : 8 * end])
        documents.append(template % pick([*texts[start:end], f'"{index}"']))
    return documents


def json_fields(batch: Batch, fields: Sequence[Field]) -> list[str]:
    layers: dict[int, dict[str, list[str]]] = {row: {} for row in batch.frames.frame.tolist()}
    for field in dict.fromkeys(fields):
        column = field.column(batch)
        texts: Array = column.values if field.form is field_types.TEXT else field.texts(column.values)
        for row, text in zip(column.frame.tolist(), texts.tolist(), strict=True):
            layers[row].setdefault(field.name, []).append(text)
    return list(map(_document, layers.values(), _indices(batch)))
