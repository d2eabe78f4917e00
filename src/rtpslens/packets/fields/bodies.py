"""The parts of a batch that have no fixed layout: parameter lists, built-in messages and the rare submessages."""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ...wire import Kind, Pid, extensions, submessages
from ...wire.parameters import PL_CDR_BE, PL_CDR_LE
from ...wire.primitives import ORDERS
from ..batch import HAS_BYTES, Batch, Rows, remembered
from . import framing, labels, values
from .data import OTHER_DATA, data_number, data_parts, is_built_in, payloads
from .field_types import BYTES, NUMBER, TEXT
from .items import Decoded, Item, Leaf, found_in, group, unnamed
from .registry import FIELDS, nameless
from .statistics import is_statistics
from .values import entity, guid, items_of, moved, own, parameter_list, plain, reads

_Pieces = Iterator[tuple[int, int, Decoded]]
_MESSAGE_WRITERS = (*extensions.PARTICIPANT_MESSAGE_WRITERS, *extensions.GENERIC_MESSAGE_WRITERS)
_PROTECTING = (Kind.SEC_BODY, Kind.SEC_PREFIX, Kind.SEC_POSTFIX, Kind.SRTPS_PREFIX, Kind.SRTPS_POSTFIX)
_NUMBERED_PIDS = re.compile(b"[%c%c]\\0" % (Pid.COHERENT_SET, Pid.ORIGINAL_WRITER_INFO))
#: Larger pieces are decoded each time, so that the caches stay small.
_CACHED_SIZE = 4096


def _vendor(batch: Batch, source: int) -> bytes:
    """In the header and in INFO_SRC alike, the vendor comes just before the prefix."""
    return batch.data[source - 2 : source]


@lru_cache(maxsize=256)
def _inline_qos(data: bytes, little: int, vendor: bytes) -> Decoded:
    return Decoded(parameter_list(data, ORDERS[little], vendor, True))


def built_in_payload(payload: bytes, writer: int, vendor: bytes) -> Decoded:
    decode = _built_in_payload if len(payload) <= _CACHED_SIZE else _built_in_payload.__wrapped__
    return decode(payload, writer, vendor)


@lru_cache(maxsize=1536)
def _built_in_payload(payload: bytes, writer: int, vendor: bytes) -> Decoded:
    kind, body = int.from_bytes(payload[:2], "big"), payload[4:]
    order = ORDERS[kind & 1]
    if kind in (PL_CDR_BE, PL_CDR_LE):
        items = parameter_list(body, order, vendor, False)
    elif kind < 2 and writer in extensions.PARTICIPANT_MESSAGE_WRITERS:
        items = list(items_of("LIVELINESS_MESSAGE", extensions.participant_message(order), body, 2, vendor))
    elif kind < 2 and writer in extensions.GENERIC_MESSAGE_WRITERS:
        items = list(items_of("GENERIC", extensions.generic_message(order), body, 2, vendor))
    else:
        items = [Item(OTHER_DATA, body, 0, len(body), 2)]
    return Decoded(moved(items, 4))


@remembered
def _built_in_payloads(batch: Batch) -> Rows:
    """Their frames are found first, by the last byte of the writer's id: most often they are few."""
    data = data_parts(batch)
    kinds = batch.octets.take(data.start + framing.at_of(Kind.DATA, "writer_id") + 3)
    rows = payloads(batch.only(batch.mask(data.frame[is_built_in(kinds)])))
    return rows.where(is_built_in(rows.writer) & (rows.start + 4 < rows.end))


def _built_in(batch: Batch, messages: bool) -> _Pieces:
    rows = _built_in_payloads(batch)
    rows = rows.where((rows.writer[:, None] == np.array(_MESSAGE_WRITERS)).any(axis=1) == messages)
    for frame, start, end, writer, source, state in rows.each("frame", "start", "end", "writer", "source", "state"):
        decoded = built_in_payload(batch.data[start:end], writer, _vendor(batch, source))
        yield frame, start, decoded if state & HAS_BYTES else Decoded(unnamed(decoded.items))


def _with_qos(batch: Batch, holding: re.Pattern[bytes] | None = None) -> _Pieces:
    rows = batch.parts(*framing.DATA_KINDS)
    rows = rows.where((rows.flags & submessages.INLINE_QOS > 0) & (rows.start + 8 <= rows.end))
    starts = (rows.start + 8 + data_number(batch, rows, "octets_to_inline_qos", 2)).tolist()
    for (frame, end, flags, source), at in zip(rows.each("frame", "payload", "flags", "source"), starts, strict=True):
        if at < end and (holding is None or holding.search(batch.data, at, end)):
            yield frame, at, _inline_qos(batch.data[at:end], flags & 1, _vendor(batch, source))


inline_qos = group(_with_qos)


def _numbered_qos(batch: Batch) -> list[tuple[int, int, Decoded]]:
    """Sequence numbers are often asked for, and seldom in inline QoS."""
    return list(_with_qos(batch, _NUMBERED_PIDS))


@group
def _discovery(batch: Batch) -> _Pieces:
    return _built_in(batch, messages=False)


@group
def _messages(batch: Batch) -> _Pieces:
    return _built_in(batch, messages=True)


def _submessages(batch: Batch, rows: Rows) -> _Pieces:
    for frame, start, end, kind, flags, source in rows.each("frame", "start", "end", "kind", "flags", "source"):
        vendor = _vendor(batch, source)
        name, schema = extensions.any_submessage(kind, ORDERS[flags & 1], vendor)
        items = moved(items_of(name, schema, batch.data[start + 4 : end], 2, vendor, flags=flags), 4)
        if kind not in labels.KINDS:
            items.insert(0, Item(nameless("Name"), name, 0, 1, 2))
        if kind in _PROTECTING:
            items.insert(0, Item(_PROTECTED, "encrypted" if kind == Kind.SEC_BODY else "authenticated", 3, 0, 2))
        yield frame, start, Decoded(items)


@group
def _rare(batch: Batch) -> _Pieces:
    return _submessages(batch, batch.parts(*(kind for kind in labels.KINDS if kind not in framing.COMMON_KINDS)))


@group
def _vendors(batch: Batch) -> _Pieces:
    rows = batch.parts(*(kind for kind in range(256) if kind not in labels.KINDS))
    return _submessages(batch, rows.where(~is_statistics(batch, rows)))


def _prefix(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
    last = framing.PREFIX_WORDS[2]  # Wireshark has other names for the first two here
    words = values.words(
        [nameless("hostId", last.form), nameless("appId", last.form), last], data, leaf.start, depth + 1
    )
    return [*plain(nameless("guidPrefix" if len(leaf.value) == 12 else "guid", BYTES))(leaf, data, depth), *words]


def _sequence_set(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
    numbers = leaf.value
    items = [
        Item(framing.SEQUENCE_NUMBER, numbers.base, leaf.start, 8, depth),
        Item(framing.BITS, numbers.bits, leaf.start + 8, 4, depth),
        Item(
            FIELDS["rtps.missing"],
            framing.runs_text(numbers.members),
            leaf.start + 12,
            leaf.end - leaf.start - 12,
            depth,
        ),
    ]
    return items if numbers.members else items[:2]


reads("LIVELINESS_MESSAGE.participant VIRTUAL_GUID DIRECTED_WRITE ORIGINAL_WRITER_INFO.guid", _prefix)
for _role in ("source", "related", "destination_participant", "destination_endpoint", "source_endpoint"):
    reads(f"GENERIC.{_role}_guid", guid(nameless(f"{_role}_guid", BYTES)))
reads("GENERIC.sn GENERIC.related_sn", framing.SEQUENCE_NUMBER)
reads("DATA_BATCH.sn DATA_SESSION.sn *.first_sample_sn *.virtual_sn *.first_sn *.last_sn", framing.SEQUENCE_NUMBER)
reads("*.first_batch *.last_batch", framing.SEQUENCE_NUMBER)
reads("*.reader_id", lambda leaf, data, depth: entity(framing.READER, data, leaf.start, depth))
reads("*.writer_id", lambda leaf, data, depth: entity(framing.WRITER, data, leaf.start, depth))
reads("*.extra_flags", framing.EXTRA_FLAGS)
reads("DATA_BATCH.octets_to_inline_qos DATA_SESSION.octets_to_inline_qos", framing.TO_INLINE_QOS)
reads("ACKNACK_BATCH.state ACKNACK_SESSION.state", _sequence_set)
reads("ACKNACK_BATCH.count ACKNACK_SESSION.count", FIELDS["rtps.acknack.count"])
reads("COHERENT_SET ORIGINAL_WRITER_INFO.sn", framing.SEQUENCE_NUMBER)
reads("LIVELINESS_MESSAGE.data", OTHER_DATA)
reads("INFO_REPLY.unicast INFO_REPLY.multicast", values.locator)

_count = len(values.OWN_FIELDS)
reads("DATA_BATCH.sample_count", own("data_batch.sample_count", NUMBER, "batchSampleCount"))
reads(
    "*.transformation_kind",
    own("secure.data_header.transformation_kind", NUMBER, "Transformation Kind", names=labels.TRANSFORMATIONS),
)
reads("*.key_id", own("secure.data_header.transformation_key", BYTES, "Transformation Key"))
reads("SEC_BODY.ciphertext", nameless("ciphertext", BYTES))
_PROTECTED = own(
    "protected",
    TEXT,
    "Protected by DDS Security",
    shared=False,
    about="`encrypted` on a body that cannot be read, `authenticated` on the wrappers around one",
)

for _source in (inline_qos, _discovery, _messages, _rare):
    found_in(_source, *values.PARAMETER_FIELDS)
found_in(_messages, framing.SEQUENCE_NUMBER, framing.PREFIX_WORDS[2], OTHER_DATA)
found_in(_rare, *values.OWN_FIELDS[_count:], *framing.READER, *framing.WRITER, framing.SEQUENCE_NUMBER, framing.BITS)
found_in(_discovery, framing.PREFIX_WORDS[2], OTHER_DATA)
found_in(inline_qos, framing.PREFIX_WORDS[2])
found_in(_numbered_qos, framing.SEQUENCE_NUMBER)
found_in(_rare, framing.EXTRA_FLAGS, framing.TO_INLINE_QOS)
found_in(_rare, FIELDS["rtps.acknack.count"], FIELDS["rtps.missing"])
