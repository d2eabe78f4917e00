"""The tree's lines for what samples hold, and for whatever was put together from fragments."""

from collections.abc import Callable

from ...errors import InputError
from ...model.types import writer_type
from ...payload.announced.descriptions import in_sample
from ...payload.cdr import Misfit, Span
from ...payload.encapsulation import HEADER_SIZE, is_compressed
from ...payload.library import TypeLibrary
from ...payload.text import inline
from ...wire import entities
from . import field_types
from .bodies import built_in_payload
from .items import Item, unnamed
from .members import key_in
from .members_prefixes import DATA_PREFIX, ROS_PREFIX
from .registry import Field, nameless
from .samples import Sample
from .type_objects import description_items, span_items

_DEPTH = 2
_FieldNamed = Callable[[str], Field | None]


def _user_items(sample: Sample, library: TypeLibrary, member_field: _FieldNamed) -> list[Item]:
    start, spans = HEADER_SIZE + sample.header_size, list[Span]()
    try:
        if not (known := writer_type(sample.conversation.endpoint, library)):
            return []
        if not sample.has_data:
            key = key_in(sample, known)
            return (
                [Item(nameless("Instance"), inline(key, known.keys.type), 0, 0, _DEPTH)] if key and known.keys else []
            )
        known.decode(sample.payload, skip=sample.header_size, spans=spans)
        if known.keys and not known.keys.knows(sample.qos.key_hash):
            key_in(sample, known)
    except (Misfit, InputError) as problem:
        return [Item(nameless("Not decoded"), str(problem), start, 0, _DEPTH)]
    assert known.definition
    label, prefix = ("ROS 2 message", ROS_PREFIX) if known.is_ros else ("Sample", DATA_PREFIX)
    title = known.name if known.is_ros else f"{known.name}, defined by {known.definition.source}"
    heading = Item(nameless(label), title, start, len(sample.payload) - start, _DEPTH)
    return [heading, *span_items(spans, _DEPTH + 1, lambda path: member_field(prefix + path))]


def sample_items(sample: Sample, library: TypeLibrary, member_field: _FieldNamed) -> list[Item]:
    talk, is_assembled = sample.conversation, len(sample.payload) != sample.size
    items = []
    if is_assembled and sample.has_data:
        items.append(Item(nameless("Reassembled sample", field_types.BYTES), sample.payload, 0, 0, _DEPTH))
    if entities.is_user(talk.writer_id):
        items += _user_items(sample, library, member_field)
    elif description := in_sample(talk.writer_id, sample.payload):
        items += description_items(description, _DEPTH)
    elif is_assembled and talk.writer_id & 0xC0 == 0xC0:
        vendor_id = talk.writer_participant.vendor_id if talk.writer_participant else b""
        items += unnamed(built_in_payload(sample.payload, talk.writer_id, vendor_id).items)
    if is_assembled or is_compressed(sample.payload) or not sample.size:  # the frame does not hold the values as such
        return [item._replace(at=sample.size - 1, size=0) for item in items]
    return items
