"""What DATA and DATA_FRAG carry, as bytes."""

import numpy as np

from ...wire import Kind, submessages
from ..batch import HAS_BYTES, HAS_FIELDS, IS_RESEND, Array, Batch, Column, Rows, column_of, remembered, repeated
from . import labels
from .field_types import BOOLEAN, BYTES, hexadecimal
from .framing import DATA_KINDS, at_of
from .registry import Finder, define, nameless, number


def data_number(batch: Batch, rows: Rows, name: str, size: int) -> Array:
    """A field of DATA or DATA_FRAG submessages that have their fixed fields."""
    at = rows.start + at_of(Kind.DATA_FRAG, name)
    return batch.numbers(at, size, None if name.endswith("_id") else rows.flags, signed=size == 8)


@remembered
def data_parts(batch: Batch) -> Rows:
    rows = batch.parts(*DATA_KINDS)
    return rows.where(rows.state & HAS_FIELDS > 0)


def is_built_in(writers: Array) -> Array:
    return writers & 0xC0 == 0xC0  # type: ignore[no-any-return]


@remembered
def _unfragmented(batch: Batch) -> Rows:
    rows = data_parts(batch)
    return rows.where((rows.kind == Kind.DATA) & (rows.flags & (submessages.HAS_DATA | submessages.HAS_KEY) > 0))


@remembered
def _fragmented(batch: Batch) -> Rows:
    rows = data_parts(batch)
    return rows.where((rows.kind == Kind.DATA_FRAG) & (rows.state & HAS_BYTES > 0))


@remembered
def _fragments(batch: Batch) -> tuple[Rows, Array, Array, Array, Array]:
    """For each fragment: which of the rows it is in, its start and end, and whether it is its sample's first."""
    rows = _fragmented(batch)
    layout = (("first_fragment", 4), ("fragments", 2), ("fragment_size", 2), ("sample_size", 4))
    first, count, step, total = (data_number(batch, rows, *field) for field in layout)
    index, nth = repeated(np.minimum(count, -((rows.payload - rows.end) // np.maximum(step, 1))) * (step > 0))
    at, before = rows.payload[index] + nth * step[index], (first[index] + nth - 1) * step[index]
    end = np.minimum(at + np.minimum(step[index], total[index] - before), rows.end[index])
    return rows, index, at, end, before == 0


@remembered
def payloads(batch: Batch) -> Rows:
    """Each DATA's payload and each sample's first fragment, from its encapsulation header on."""
    whole, (parts, index, at, end, is_first) = _unfragmented(batch), _fragments(batch)
    columns = {"start": (whole.payload, at[is_first]), "end": (whole.end, end[is_first])}

    def load(name: str) -> Array:
        return np.concatenate(columns.get(name) or (getattr(whole, name), getattr(parts, name)[index[is_first]]))

    writers = [data_number(batch, rows, "writer_id", 4) for rows in (whole, parts)]
    columns["writer"] = writers[0], writers[1][index[is_first]]
    rows = Rows(len(whole) + int(is_first.sum()), load)
    rows = rows.where(rows.start + 4 <= rows.end)
    return rows.sorted_by(rows.start) if is_first.any() else rows


def _whole_payloads(batch: Batch) -> Rows:
    return payloads(batch).where(payloads(batch).state & HAS_BYTES > 0)


def _serialized(least: int, most: int) -> Finder:
    """Wireshark names an application's data by its kind of encapsulation."""

    def find(batch: Batch) -> Column:
        rows = _whole_payloads(batch)
        kinds = batch.numbers(rows.start, 2)
        rows = rows.where(~is_built_in(rows.writer) & (least <= kinds) & (kinds <= most) & (rows.start + 4 < rows.end))
        return column_of(rows.frame, rows.start + 4, rows.end - rows.start - 4)

    return find


def _later_fragments(batch: Batch) -> Column:
    rows, index, at, end, is_first = _fragments(batch)
    return column_of(rows.frame[index], at, end - at).where(~is_first & (end > at))


def _cut_short(batch: Batch) -> Column:
    rows = data_parts(batch)
    rows = rows.where((rows.state & HAS_BYTES == 0) & (rows.payload < rows.end))
    return column_of(rows.frame, rows.payload, rows.end - rows.payload)


def _resends(batch: Batch) -> Column:
    rows = data_parts(batch)
    at = rows.start + at_of(Kind.DATA, "sn") + 7
    return column_of(rows.frame, at, 0, (rows.state & IS_RESEND) // IS_RESEND)


define("rtps.param.serialize.encap_kind", hexadecimal(4), "encapsulation kind", names=labels.ENCAPSULATIONS).place(
    2, number(_whole_payloads, 0, 2)
)
define("rtps.param.serialize.encap_len", hexadecimal(4), "encapsulation options").place(
    2, number(_whole_payloads, 2, 2)
)
SERIALIZED = define(
    "rtps.issueData", BYTES, "serializedData", about="Plain CDR, or one fragment; see also `rtps.sample`"
)
SERIALIZED.place(2, _serialized(0, 1)).place(2, _later_fragments)
nameless("serializedData", BYTES).place(2, _serialized(2, 3))
OTHER_DATA = define("rtps.data.serialize_data", BYTES, "serializedData", about="XCDR2, or what is encrypted")
OTHER_DATA.place(2, _serialized(4, 0xFFFF))
nameless("Payload, cut short", BYTES).place(2, _cut_short)
define(
    "rtps.resend",
    BOOLEAN,
    "Resend",
    needs=("history",),
    shared=False,
    about="1 if the capture already holds this data going to the same place, or a reader has asked for it again",
).place(2, _resends)
