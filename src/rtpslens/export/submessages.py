"""The table with a row for each submessage. Its columns are fields of the registry."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..packets import Batch, Field, field_named
from ..packets.batch import Array, factorised
from ..packets.fields import field_types
from ..packets.fields.frame_fields import COPY
from ..packets.fields.members import leaves_of
from ..packets.fields.members_prefixes import PREFIXES
from ..packets.fields.per_submessage import by_submessage
from ..packets.reader import Reader
from ..payload.members import value_kind
from ..wire.submessages import kind_name
from .arrays import bitmap, text_array
from .reading import Reading

DEFAULT_COLUMNS = (
    *("frame.number", "frame.time", "ip.src", "ip.dst", "ipv6.src", "ipv6.dst", "udp.dstport"),
    *("rtps.guidPrefix.src", "rtps.host", "rtps.participant", "ros.node", "rtps.sm.id", "rtps.sm.octetsToNextHeader"),
    *("rtps.topic", "rtps.type", "rtps.writer_guid", "rtps.reader_guid", "rtps.sm.seqNumber", "rtps.resend"),
)
#: Each distinct text of a batch is made, and escaped, only once.
TEXT = pa.dictionary(pa.int32(), pa.string())
#: Other bytes name something, and are hexadecimal text as in the report, so that the tables can be joined.
_PAYLOADS = ("rtps.sample", "rtps.issueData", "rtps.data.serialize_data", "udp.payload", "tcp.payload")
_BY_FORM = {
    "number": pa.int64(),
    "boolean": pa.bool_(),
    "seconds": pa.float64(),
    "date": pa.timestamp("ns", "UTC"),
    "protocol": pa.binary(),
}


def _member_type(field: Field, reader: Reader) -> Any:
    """Return a numeric type if the member is a number in every type that the capture's topics have."""
    _ = reader.analysis  # the types come from the first pass
    kinds = {value_kind(leaf) for leaf in leaves_of(field.name, reader.context)}
    if len(kinds) == 1 and (only := {"bool": pa.bool_(), "uint64": pa.uint64(), "bytes": pa.binary()}.get(*kinds)):
        return only
    if not kinds or kinds - {"integer", "float"}:
        return TEXT
    return pa.float64() if "float" in kinds else pa.int64()


def _type(field: Field, reader: Reader) -> Any:
    if field.name.startswith(PREFIXES):
        return _member_type(field, reader)
    if field.name in _PAYLOADS:
        return pa.binary()
    return TEXT if field.names else _BY_FORM.get(field.type.name, TEXT)


def _text(field: Field, value: Any) -> str:
    if field.name == "rtps.sm.id":
        return kind_name(value)
    return value if isinstance(value, str) else (field.names and field.names.get(value)) or field.text(value)


def _coded(field: Field, values: Array) -> tuple[Array, Any]:
    if values.dtype != object and len(values) and values.min() >= 0 and values.max() < 256:
        distinct = np.bincount(values).nonzero()[0]  # quicker than hashing
        table = np.zeros(256, np.int32)
        table[distinct] = np.arange(len(distinct))
        return table.take(values), text_array([_text(field, value) for value in distinct.tolist()])
    objects, found = factorised(values)
    texts = [_text(field, value) for value in objects]
    places = {text: index for index, text in enumerate(dict.fromkeys(texts))}  # equal objects can be distinct
    return np.array([places[text] for text in texts], np.int32).take(found), text_array(list(places))


def _array(field: Field, kind: Any, batch: Batch, kept: "Array | slice") -> Any:
    present, values, spread = by_submessage(field, batch)
    if kind != TEXT and not field.type.is_numeric:
        return pa.array(spread(values)[kept].tolist(), kind, None if present is None else ~present[kept])
    if kind == TEXT:
        values, texts = _coded(field, values)
    elif field.type in (field_types.BOOLEAN, field_types.SECONDS):
        values = values != 0 if field.type is field_types.BOOLEAN else values / field_types.SECOND
    cells = np.ascontiguousarray(spread(values)[kept])
    buffers = [
        None if present is None else bitmap(present[kept]),
        (bitmap if kind == pa.bool_() else pa.py_buffer)(cells),
    ]
    if kind == TEXT:
        return pa.DictionaryArray.from_buffers(kind, len(cells), buffers, texts)
    return pa.Array.from_buffers(kind, len(cells), buffers)


def _kept(batch: Batch, reading: Reading, with_copies: bool) -> "Array | slice":
    """Leave out what ICMP quotes, and what the capture saw twice."""
    messages = batch.all_messages
    is_sent = (messages.quoted == 0) & (with_copies | (batch.all_frames.content[messages.frame] != COPY))
    if is_sent.all() and not reading.is_narrowed:
        return slice(None)
    return is_sent[batch.rows("submessages").message] & reading.wanted(batch)  # type: ignore[no-any-return]


def submessage_table(reading: Reading, names: Sequence[str]) -> tuple[Any, Iterator[Any]]:
    """Return the schema and the record batches of the submessages that `analyze` counts."""
    if not names:
        names = ("frame.file", *DEFAULT_COLUMNS) if len(reading.files) > 1 else DEFAULT_COLUMNS
    names = list(dict.fromkeys(names))
    fields = [field_named(name) for name in names]
    reader = reading.reader({"copies"}.union(*(field.needs for field in fields)))
    schema = pa.schema([(name, _type(field, reader)) for name, field in zip(names, fields, strict=True)])

    def batches() -> Iterator[Any]:
        for batch in reader.matching(reading.choose):
            kept = _kept(batch, reading, "frame.copy" in names)
            if len(batch.rows("submessages").frame[kept]):
                arrays = [_array(field, kind, batch, kept) for field, kind in zip(fields, schema.types, strict=True)]
                yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    return schema, batches()
