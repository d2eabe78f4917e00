"""Fast DDS's statistics submessage. Most of its builds end every message with one, so it is read as columns."""

from functools import lru_cache, partial

import numpy as np

from ...wire import extensions, primitives, vendors
from ..batch import Array, Batch, Column, Rows, column_of, mapped, remembered
from .field_types import NUMBER, TEXT, UTC_DATE
from .framing import NAME_LINE, nanoseconds
from .registry import define, derived, number
from .tree_order import begin_lines

begin_lines(__name__)

_KIND = 0x80
_NAME, _SCHEMA = extensions.any_submessage(_KIND, "<", vendors.FAST_DDS)
_AT = {field.name: 4 + primitives.offset(_SCHEMA, field.name) for field in _SCHEMA.subcons}


def is_statistics(batch: Batch, rows: Rows) -> Array:
    """Whether each is a whole, little-endian statistics submessage. Others are decoded as rare submessages are."""
    from_fast_dds = batch.raw(rows.source - 2, "S2") == vendors.FAST_DDS
    fits = (rows.flags & 1 == 1) & (rows.start + 4 + _SCHEMA.sizeof() <= rows.end)
    return (rows.kind == _KIND) & from_fast_dds & fits  # type: ignore[no-any-return]


@remembered
def _rows(batch: Batch) -> Rows:
    return batch.submessages(_KIND).where(is_statistics(batch, batch.submessages(_KIND)))


def _name(batch: Batch) -> Column:
    return column_of(_rows(batch).frame, _rows(batch).start, 1, np.full(len(_rows(batch)), _NAME, object))


@lru_cache(maxsize=1024)
def _locator_text(content: bytes) -> str:
    return str(_SCHEMA.destination.parse(content))


def _destination(batch: Batch) -> Column:
    at, schema = _rows(batch).start + _AT["destination"], _SCHEMA.destination
    texts = mapped(_locator_text, batch.raw(at, f"V{schema.sizeof()}"))
    return column_of(_rows(batch).frame, at, schema.sizeof(), texts)


def _count(name: str, batch: Batch) -> Column:
    at = _rows(batch).start + _AT[name]
    return column_of(_rows(batch).frame, at, 8, batch.raw(at, "<i8"))


NAME_LINE.place(2, _name)
for _field, _type, _finder, _about in (
    ("destination", TEXT, _destination, "The locator that the message was sent to"),
    ("time", UTC_DATE, derived(number(_rows, _AT["time"], 8, ordered=True), nanoseconds), "When it was sent"),
    ("messages", NUMBER, partial(_count, "messages"), "How many its sender has sent to that locator"),
    ("bytes", NUMBER, partial(_count, "bytes"), "And how many bytes"),
):
    define(f"rtps.statistics.{_field}", _type, _field, shared=False, about=f"{_about}, by Fast DDS's STATISTICS").place(
        2, _finder
    )
