"""What DATA and DATA_FRAG carry, as bytes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...wire import Kind, extensions, submessages
from ..batch import HAS_BYTES, HAS_FIELDS, IS_RESEND, Array, Batch, Column, Rows, column_of, remembered, repeated
from ..preferences import REASSEMBLY
from . import labels
from .field_types import BOOLEAN, BYTES, NUMBER, PROTOCOL, hexadecimal
from .framing import DATA_KINDS, at_of
from .registry import Finder, RowsOf, define, nameless, number, span
from .tree_order import begin_lines

begin_lines(__name__)

_COMPRESSION_BITS = 0x1C


def data_number(batch: Batch, rows: Rows, name: str, size: int) -> Array:
    """Read a field of DATA or DATA_FRAG submessages that have their fixed fields."""
    at = rows.start + at_of(Kind.DATA_FRAG, name)
    return batch.numbers(at, size, None if name.endswith("_id") else rows.flags, signed=size == 8)


@remembered
def data_submessages(batch: Batch) -> Rows:
    rows = batch.submessages(*DATA_KINDS)
    return rows.where(rows.state & HAS_FIELDS > 0)


def is_built_in(writers: Array) -> Array:
    return writers & 0xC0 == 0xC0  # type: ignore[no-any-return]


def has_known_layout(writers: Array) -> Array:
    """Whether these writers' payloads are laid out by RTPS or by the vendor, and not by the application."""
    return is_built_in(writers) | np.isin(writers, extensions.CONNEXT_WRITERS)


@remembered
def _unfragmented(batch: Batch) -> Rows:
    rows = data_submessages(batch)
    return rows.where((rows.kind == Kind.DATA) & (rows.flags & (submessages.HAS_DATA | submessages.HAS_KEY) > 0))


@remembered
def _fragmented(batch: Batch) -> Rows:
    rows = data_submessages(batch)
    return rows.where((rows.kind == Kind.DATA_FRAG) & (rows.state & HAS_BYTES > 0))


@remembered
def _fragments(batch: Batch) -> tuple[Rows, Array, Array, Array, Array]:
    """Return the DATA_FRAGs, and each fragment's row, start and end, and whether it is its sample's first."""
    rows = _fragmented(batch)
    layout = (("first_fragment", 4), ("fragments", 2), ("fragment_size", 2), ("sample_size", 4))
    first, count, step, total = (data_number(batch, rows, *field) for field in layout)
    index, nth = repeated(np.minimum(count, -((rows.payload - rows.end) // np.maximum(step, 1))) * (step > 0))
    at, before = rows.payload[index] + nth * step[index], (first[index] + nth - 1) * step[index]
    end = np.minimum(at + np.minimum(step[index], total[index] - before), rows.end[index])
    return rows, index, at, end, before == 0


@remembered
def payloads(batch: Batch) -> Rows:
    """Return each DATA's payload and each sample's first fragment, from its encapsulation header on."""
    whole, (parts, index, at, end, is_first) = _unfragmented(batch), _fragments(batch)
    columns = {"start": (whole.payload, at[is_first]), "end": (whole.end, end[is_first])}

    def load(name: str) -> Array:
        return np.concatenate(columns.get(name) or (getattr(whole, name), getattr(parts, name)[index[is_first]]))

    writers = [data_number(batch, rows, "writer_id", 4) for rows in (whole, parts)]
    columns["writer"] = writers[0], writers[1][index[is_first]]
    rows = Rows(len(whole) + int(is_first.sum()), load)
    rows = rows.where(rows.start + 4 <= rows.end)
    return rows.sorted_by(rows.start) if is_first.any() else rows


@remembered
def _whole_payloads(batch: Batch) -> Rows:
    return payloads(batch).where(payloads(batch).state & HAS_BYTES > 0)


def _is_compressed(batch: Batch, rows: Rows) -> Array:
    """Connext names its method of compression in three bits of the encapsulation's options."""
    return batch.octets[rows.start + 3] & _COMPRESSION_BITS > 0  # type: ignore[no-any-return]


def compressed_payloads(batch: Batch) -> Rows:
    rows = _whole_payloads(batch)
    return rows.where(_is_compressed(batch, rows) & ~has_known_layout(rows.writer))


def application_payloads(batch: Batch, least: int, most: int) -> Rows:
    """Return the applications' payloads that are not compressed, and that have one of these kinds of encapsulation."""
    rows = _whole_payloads(batch)
    kinds = batch.numbers(rows.start, 2)
    is_plain = ~has_known_layout(rows.writer) & ~_is_compressed(batch, rows) & (rows.start + 4 < rows.end)
    return rows.where(is_plain & (least <= kinds) & (kinds <= most))


def _serialized(least: int, most: int, *kinds: int) -> Finder:
    """Wireshark names an application's data by its kind of encapsulation, and of submessage."""

    def find(batch: Batch) -> Column:
        rows = application_payloads(batch, least, most)
        if kinds:
            rows = rows.where(np.isin(rows.kind, kinds))
        return column_of(rows.frame, rows.start + 4, rows.end - rows.start - 4)

    return find


@remembered
def _encapsulated(batch: Batch) -> Rows:
    """Wireshark has other names for the header of Connext's built-in messages."""
    rows = _whole_payloads(batch)
    return rows.where(~np.isin(rows.writer, extensions.CONNEXT_MESSAGE_WRITERS))


def _with_options(are_set: bool) -> RowsOf:
    """Wireshark shows the bits of options that are not 0, except in a liveliness message or a handshake."""

    def rows_of(batch: Batch) -> Rows:
        rows = _encapsulated(batch)
        is_message = np.isin(rows.writer, [writer for writer in extensions.MESSAGES if writer >> 24 == 0])
        return rows.where(((batch.numbers(rows.start + 2, 2) > 0) & ~is_message) == are_set)

    return remembered(rows_of)


@remembered
def completed_samples(batch: Batch) -> Rows:
    """Return the samples that a DATA_FRAG completes, if `-o rtps.enable_rtps_reassembly` asks for them."""
    rows = batch.rows("samples")
    is_completed = (rows.assembled >= 0) & (batch.octets[rows.submessage] == Kind.DATA_FRAG)
    return rows.where(is_completed & batch.context.preferences.get(REASSEMBLY, False))


def _reassembled(part: Callable[[bytes], Any], dtype: type = object) -> Finder:
    def find(batch: Batch) -> Column:
        rows = completed_samples(batch)
        payloads = (batch.assembled[index] for index in rows.assembled.tolist())
        return column_of(rows.frame, rows.end - 1, 0, np.fromiter((part(payload) for payload, _ in payloads), dtype))

    return find


def _later_fragments(batch: Batch) -> Column:
    rows, index, at, end, is_first = _fragments(batch)
    is_completing = np.isin(rows.start, completed_samples(batch).submessage)[index]
    return column_of(rows.frame[index], at, end - at).where(~is_first & ~is_completing & (end > at))


def _cut_short(batch: Batch) -> Column:
    rows = data_submessages(batch)
    rows = rows.where((rows.state & HAS_BYTES == 0) & (rows.payload < rows.end))
    return column_of(rows.frame, rows.payload, rows.end - rows.payload)


def _resends(batch: Batch) -> Column:
    rows = data_submessages(batch)
    at = rows.start + at_of(Kind.DATA, "sn") + 7
    return column_of(rows.frame, at, 0, (rows.state & IS_RESEND) // IS_RESEND)


nameless("serializedData", PROTOCOL).place(2, span(_whole_payloads))
ENCAPSULATION = define(
    "rtps.param.serialize.encap_kind", hexadecimal(4), "encapsulation kind", names=labels.ENCAPSULATIONS
)
ENCAPSULATION.place(3, number(_encapsulated, 0, 2))
OPTIONS = define("rtps.param.serialize.encap_len", hexadecimal(4), "encapsulation options", about="If they are 0")
OPTIONS.place(3, number(_with_options(False), 2, 2))
_set_options = _with_options(True)
COMPRESSION = define("rtps.param.compression_class_id", NUMBER, "Compression class Id", names=labels.COMPRESSIONS)
COMPRESSION.place(3, number(_set_options, 3, 1, mask=_COMPRESSION_BITS))
PADDING = define("rtps.padding_bytes", NUMBER, "Padding bytes").place(3, number(_set_options, 3, 1, mask=0x03))
SERIALIZED = define(
    "rtps.issueData", BYTES, "serializedData", about="Plain CDR, or one fragment; see also `rtps.sample`"
)
SERIALIZED.place(3, _serialized(0, 1)).place(3, _serialized(2, 3, Kind.DATA_FRAG)).place(2, _later_fragments)
SERIALIZED.place(2, _reassembled(lambda payload: payload[4:]))
_ON_REQUEST = "Of a fragmented sample, with `-o rtps.enable_rtps_reassembly:TRUE`"
define("rtps.reassembled.data", BYTES, "Reassembled RTPS data", about=_ON_REQUEST).place(None, _reassembled(bytes))
define("rtps.reassembled.length", NUMBER, "Reassembled length", about=_ON_REQUEST).place(2, _reassembled(len, np.int64))
nameless("serializedData", BYTES).place(3, _serialized(2, 3, Kind.DATA))
OTHER_DATA = define("rtps.data.serialize_data", BYTES, "serializedData", about="XCDR2, or what is encrypted")
OTHER_DATA.place(3, _serialized(4, 0xFFFF))
nameless("Payload, cut short", BYTES).place(2, _cut_short)
define(
    "rtps.resend",
    BOOLEAN,
    "Resend",
    needs=("history",),
    shared=False,
    about="1 if the capture already holds this data going to the same place, or a reader has asked for it again",
).place(2, _resends)
