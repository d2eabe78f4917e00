"""The forms of output that have fields and no tree: JSON of chosen fields, and Elasticsearch's bulk JSON."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import msgspec
import numpy as np

from ... import scan
from ..batch import Batch, Coded, Column, cells, words
from ..fields import field_types
from ..fields.field_types import SECOND
from ..fields.registry import FIELDS, Field
from .styles import json_text
from .tree_text import index_names

_Layers = dict[int, dict[str, Any]]
#: The documents of a batch take twenty times its size, so they are written a few at a time.
_FRAMES_AT_ONCE = 128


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


def _ek_value(field: Field, value: Any) -> str:
    """Return a value as JSON."""
    if field.type is field_types.BOOLEAN:
        return "true" if value else "false"
    if field.type.name == "date":
        return f'"{_ek_second(value // SECOND)}.{value % SECOND:09}Z"'
    return "null" if field.type is field_types.NOTE else msgspec.json.encode(json_text(field, value)).decode()


@lru_cache(maxsize=256)
def _ek_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def _ek_member(key: str, field: Field, column: Column) -> scan.Cells:
    if field.type is field_types.NUMBER or field.type is field_types.SECONDS:
        decimals = 9 if field.type is field_types.SECONDS else 0
        return cells(column.frame, column.values, "", between='","', around='"', decimals=decimals, key=key)
    return cells(column.frame, Coded.of(column.values, partial(_ek_value, field)), "", between=",", key=key)


def _all_fields(batch: Batch, protocols: Collection[str] | None) -> Iterator[scan.Cells]:
    """Yield each layer with its fields side by side. A field that comes twice has a list."""
    batch.wants_every_field = True
    layers: dict[str, dict[Field, Column]] = defaultdict(dict)
    for name, field in sorted(FIELDS.items()):  # their own order depends on the order of imports
        layer, _, rest = name.partition(".")
        is_wanted = rest and layer != "_ws" and (protocols is None or layer in protocols)
        if is_wanted and len((column := field.column(batch)).at):
            layers[layer][field] = column
    for layer, columns in layers.items():
        (frames,) = batch.mask(np.concatenate([column.frame for column in columns.values()])).nonzero()
        yield cells(frames, Coded.all(len(frames), "{"), "", key=layer)
        for field, column in columns.items():
            yield _ek_member(f"{layer}_{field.name.replace('.', '_')}", field, column)
        yield cells(frames, Coded.all(len(frames), "}"), "")


def ek_lines(batch: Batch, fields: Sequence[Field], protocols: Collection[str] | None) -> Iterator[bytes]:
    """Yield two lines for each frame: the action, and the document."""
    frames = batch.frames.frame
    if fields:
        layers = map(msgspec.json.encode, _chosen_fields(batch, fields, "_").values())
        members = [cells(frames, Coded.each([each[1:-1].decode() for each in layers]), "")]
    else:
        members = list(_all_fields(batch, protocols))
    nothing = frames[:0]
    columns = [
        cells(nothing, nothing, '{"index":{"_index":"'),
        cells(frames, index_names(batch), '","_type":"doc"}}\n{"timestamp":"'),
        cells(frames, batch.frames.stamp // 10**6, '","layers":{'),
        *members,
        cells(nothing, nothing, "}}\n"),
    ]
    batch.memo.clear()
    for start in range(0, len(frames), _FRAMES_AT_ONCE):
        yield scan.compose_lines(words(frames[start : start + _FRAMES_AT_ONCE]), columns)
