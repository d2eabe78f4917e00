"""The tree's lines for what samples hold, and for whatever was put together from fragments."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ...common.terminal import printable
from ...common.wording import counted
from ...errors import InputError
from ...model.matching.types import writer_type
from ...payload import members, types
from ...payload.announced.descriptions import in_sample
from ...payload.cdr import SHOWN_ELEMENTS, MemberPath, Misfit, Span
from ...payload.encapsulation import HEADER_SIZE, is_compressed
from ...payload.library import TypeLibrary, WriterType
from ...payload.text import inline
from ...wire import entities
from ..batch import Array, Batch, factorised, objects, repeated
from . import field_types
from .bodies import built_in_payload
from .items import Decoded, Item, Lines, slot_of, unnamed
from .members import key_in
from .members_prefixes import DATA_PREFIX, ROS_PREFIX
from .registry import Field, nameless
from .samples import Sample, samples_in

#: The level of a payload's heading in the tree.
_DEPTH = 2
#: The decoder reads a run of these at once, so the tree shows it on one line.
_NUMBERS = (*types.INTEGERS, types.OCTET, types.FLOAT32, types.FLOAT64)
_HEADING, _INTEGER, _DOUBLE, _FLOAT, _TEXT = range(5)
_FORMS = (field_types.PROTOCOL, field_types.NUMBER, field_types.FLOAT, field_types.FLOAT, field_types.ANY)


class _Member(NamedTuple):
    """How the lines of one member are shown."""

    slot: int
    form: int
    text: Callable[[Any], Any] | None


def _count(elements: Any) -> str:
    shown = f", the first {SHOWN_ELEMENTS} shown" if len(elements) > SHOWN_ELEMENTS else ""
    return counted(len(elements), "element") + shown


def _numbers_text(kind: types.Type) -> Callable[[Any], str]:
    @lru_cache(maxsize=256)  # such as covariances, which seldom change
    def of_run(shown: tuple[Any, ...], count: int) -> str:
        more = f", … ({count:,} in all)]" if count > len(shown) else "]"
        return inline(list(shown), kind).removesuffix("]") + more

    if isinstance(kind, types.Array) and len(kind.dimensions) > 1:
        return lambda rows: inline(rows, kind)
    return lambda run: of_run(tuple(run[:SHOWN_ELEMENTS]), len(run))


@lru_cache(maxsize=1 << 14)
def _field(name: str, label: str, form: int) -> Field:
    """The tree knows each member's own type, where the field that a filter uses must take any."""
    return Field(name, _FORMS[form], label, shared=False)


@lru_cache(maxsize=1 << 14)
def _member(path: MemberPath, prefix: str | None) -> _Member:
    """Return how a member's lines are shown. With no prefix, it is one that no filter can name."""
    kind: Any = path.type
    text, is_named = None, prefix is not None
    if isinstance(kind, (types.Struct, types.Union)):
        form, is_named = _HEADING, False
    elif isinstance(kind, (types.Sequence, types.Array, types.Map)) and not members.is_octets(kind):
        is_numbers = not isinstance(kind, types.Map) and kind.element in _NUMBERS
        form, text, is_named = _TEXT, _numbers_text(kind) if is_numbers else _count, is_named and is_numbers
    else:
        forms = {"bool": _INTEGER, "integer": _INTEGER, "float": _FLOAT if kind is types.FLOAT32 else _DOUBLE}
        form = forms.get(members.value_kind(kind), _TEXT)
    names = [printable(name) for name in path.names]
    field = _field(f"{prefix}{'.'.join(names)}" if is_named else "", names[-1], form)
    return _Member(slot_of(field, _DEPTH + 1 + path.depth), form, text)


class _Spans:
    """The spans of a batch's samples. A sample that went to several readers is decoded once."""

    def __init__(self, prefix: str | None) -> None:
        self.prefix, self.spans = prefix, list[Span]()
        self.places: list[tuple[int, int, bool, int, int]] = []
        """For each sample: its frame, its offset, whether it is in place, and its first span and count of spans."""
        self._decoded: dict[tuple[object, bytes], tuple[int, int]] = {}

    def keep(self, sample: Sample, kind: object, decode: Callable[[list[Span]], object]) -> None:
        if (decoded := self._decoded.get((kind, sample.payload))) is None:
            first = len(self.spans)
            decode(self.spans)
            decoded = self._decoded[kind, sample.payload] = first, len(self.spans) - first
        in_place = _is_in_place(sample)
        self.places.append((sample.row, sample.at if in_place else sample.at + sample.size - 1, in_place, *decoded))

    def lines(self) -> Lines:
        def column(name: str, dtype: type) -> Array:
            return np.fromiter(map(attrgetter(name), self.spans), dtype, len(self.spans))

        paths, which = factorised(column("path", object))
        shown = [_member(path, self.prefix) for path in paths]
        slots, forms = np.array([(member.slot, member.form) for member in shown], np.int64)[which].T
        start, values, numbers = column("start", np.int64), column("value", object), np.zeros(len(which), np.int64)
        numbers[forms == _INTEGER] = values[forms == _INTEGER]
        numbers[forms == _DOUBLE] = values[forms == _DOUBLE].astype(np.float64).view(np.int64)
        shortest = values[forms == _FLOAT].astype(np.float32).astype("S16").astype(np.float64)
        numbers[forms == _FLOAT] = shortest.view(np.int64)
        texts: dict[Any, int] = {}
        converters = objects([member.text for member in shown])[which[forms == _TEXT]]
        numbers[forms == _TEXT] = [
            texts.setdefault(convert(value) if convert else value, len(texts))
            for convert, value in zip(converters.tolist(), values[forms == _TEXT].tolist(), strict=True)
        ]
        frame, offset, in_place, firsts, counts = np.array(self.places, np.int64).T
        sample, nth = repeated(counts)
        span, in_place = firsts[sample] + nth, in_place[sample]
        at, size = offset[sample] + start[span] * in_place, (column("end", np.int64) - start)[span] * in_place
        return Lines(frame[sample], at, size, slots[span], numbers[span], list(texts))


def _is_in_place(sample: Sample) -> bool:
    """The bytes of what was put together or decompressed are elsewhere, so its lines point at the payload's end."""
    return 0 < len(sample.payload) == sample.size and not is_compressed(sample.payload)


@lru_cache(maxsize=1024)
def _heading(label: str, text: str, start: int, size: int) -> Decoded:
    return Decoded([Item(nameless(label), text, start, size, _DEPTH)])


def _decoded(sample: Sample, library: TypeLibrary, spans: dict[str | None, _Spans]) -> tuple[str, str] | None:
    """Add a sample's spans to those of its kind, and return the label and the text of its heading."""
    talk = sample.conversation
    if not entities.is_user(talk.writer_id):
        if description := in_sample(talk.writer_id, sample.payload):
            spans[None].keep(sample, description.form, description.decode)
            return "Type lookup", description.form
        return None
    known: WriterType | None = writer_type(talk.endpoint, library)
    if known is None:
        return None
    keys = known.keys
    key = key_in(sample, known) if keys and not (sample.has_data and keys.knows(sample.qos.key_hash)) else None
    if not sample.has_data:
        return ("Instance", inline(key, keys.type)) if key and keys else None
    kept = spans[ROS_PREFIX if known.is_ros else DATA_PREFIX]
    kept.keep(sample, talk.endpoint, lambda found: known.decode(sample.payload, skip=sample.header_size, spans=found))
    assert known.definition
    return (
        ("ROS 2 message", known.name) if known.is_ros else ("Sample", f"{known.name}, from {known.definition.source}")
    )


def _reassembled(sample: Sample) -> Decoded:
    talk = sample.conversation
    items = [Item(nameless("Reassembled sample", field_types.BYTES), sample.payload, 0, 0, _DEPTH)]
    if talk.writer_id & 0xC0 == 0xC0 and not in_sample(talk.writer_id, sample.payload):
        vendor_id = talk.writer_participant.vendor_id if talk.writer_participant else b""
        items += unnamed(built_in_payload(sample.payload, talk.writer_id, vendor_id).items)
    return Decoded([item._replace(at=0, size=0) for item in items])


class Contents(NamedTuple):
    headings: list[tuple[int, int, Decoded]]
    """Each with its frame and its offset."""
    lines: list[Lines]


def contents(batch: Batch) -> Contents:
    spans = {prefix: _Spans(prefix) for prefix in (ROS_PREFIX, DATA_PREFIX, None)}
    headings = [heading for sample in samples_in(batch, keys=True) for heading in _headings(sample, batch, spans)]
    return Contents(headings, [each.lines() for each in spans.values() if each.spans])


def _headings(sample: Sample, batch: Batch, spans: dict[str | None, _Spans]) -> Iterator[tuple[int, int, Decoded]]:
    end = sample.at + sample.size - 1
    if sample.has_data and len(sample.payload) != sample.size:
        yield sample.row, end, _reassembled(sample)
    try:
        heading = _decoded(sample, batch.context.types, spans)
    except (Misfit, InputError) as problem:
        heading = "Not decoded", str(problem)
    if heading and _is_in_place(sample):
        start = HEADER_SIZE + sample.header_size
        yield sample.row, sample.at, _heading(*heading, start, max(sample.size - start, 0))
    elif heading:
        yield sample.row, end, _heading(*heading, 0, 0)
