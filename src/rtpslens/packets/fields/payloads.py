"""What samples hold: ROS 2 messages as values, and whatever was put together from fragments."""

import keyword
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import msgspec
import numpy as np

from ...wire import ros
from ..batch import Batch, Column, objects, placed, remembered
from . import field_types
from .bodies import built_in_payload
from .items import Decoded, Item, group, unnamed
from .registry import Field, define, nameless
from .samples import Sample, samples_in
from .values import moved

MEMBER_PREFIX = "ros.msg."
#: The tree shows this many elements of an array.
SHOWN_ELEMENTS = 16
_NEEDS = ("names", "samples")
_FILLER = "structure_needs_at_least_one_member"
_SIZES = {"bool": 1, "byte": 1, "char": 1}
_ros_type = lru_cache(maxsize=1024)(ros.ros_type)


@remembered
def _decoded(batch: Batch) -> list[tuple[Sample, str | None, Any]]:
    """Each sample, its ROS 2 type if it has one, and what `RosTypes.decode` made of it."""
    found = []
    for sample in samples_in(batch):
        name = _ros_type(sample.conversation.type or "")
        found.append((sample, name, name and batch.context.types.decode(name, sample.message)))
    return found


def _members(message: Any, store: Any) -> Iterator[tuple[str, Any, Any]]:
    for name, description in store.fielddefs[message.__msgtype__][1]:
        yield name, getattr(message, f"{name}_" if keyword.iskeyword(name) else name), description


def plain_value(value: Any, store: Any) -> Any:
    """A message as dictionaries and lists. An array of bytes stays bytes."""
    if hasattr(value, "__msgtype__"):
        return {name: plain_value(member, store) for name, member, _ in _members(value, store) if name != _FILLER}
    if isinstance(value, np.ndarray):
        return value.tobytes() if value.dtype == np.uint8 else value.tolist()
    return [plain_value(element, store) for element in value] if isinstance(value, list) else value


def _column(found: list[tuple[Sample, Any]]) -> Column:
    return placed([(sample.row, sample.at, sample.size) for sample, _ in found], objects([value for _, value in found]))


@remembered
def _messages(batch: Batch) -> list[tuple[Sample, Any]]:
    return [(sample, plain_value(*result)) for sample, _, result in _decoded(batch) if isinstance(result, tuple)]


MESSAGE = define(
    "ros.message",
    field_types.TEXT,
    "ROS 2 message",
    needs=_NEEDS,
    shared=False,
    about="As JSON, with byte arrays in Base64",
).place(None, lambda batch: _column([(s, msgspec.json.encode(value).decode()) for s, value in _messages(batch)]))
define(
    "rtps.sample",
    field_types.BYTES,
    "Sample",
    needs=_NEEDS,
    shared=False,
    about="A whole sample with its encapsulation; if it was fragmented, in the frame that completes it",
).place(None, lambda batch: _column([(sample, sample.payload) for sample in samples_in(batch)]))


def _at_path(value: Any, path: list[str]) -> Iterator[Any]:
    if isinstance(value, list):
        for element in value:
            yield from _at_path(element, path)
    elif not path:
        yield msgspec.json.encode(value).decode() if isinstance(value, dict) else value
    elif isinstance(value, dict) and path[0] in value:
        yield from _at_path(value[path[0]], path[1:])


@cache
def member_field(name: str) -> Field:
    """`ros.msg.header.frame_id`. Each element of an array is an occurrence."""
    path = name.removeprefix(MEMBER_PREFIX).split(".")
    field = Field(name, field_types.ANY, path[-1], needs=_NEEDS, shared=False)
    return field.place(
        None, lambda b: _column([(s, found) for s, value in _messages(b) for found in _at_path(value, path)])
    )


class _Layout:
    """Follows a decoded message through its CDR, to learn where each member lies."""

    def __init__(self, store: Any) -> None:
        self.store, self.at = store, 0
        self.items: list[Item] = []

    def take(self, alignment: int, size: int) -> int:
        start = self.at + -self.at % alignment
        self.at = start + size
        return start

    def message(self, message: Any, name: str, depth: int) -> None:
        for member, value, description in _members(message, self.store):
            self.member(value, description, f"{name}{member}", depth)
            if member == _FILLER:
                self.items.pop()

    def member(self, value: Any, description: Any, name: str, depth: int) -> None:
        kind, detail = description[0].name, description[1]
        if kind == "NAME":
            index = len(self.items)
            self.message(value, f"{name}.", depth + 1)
            start = self.items[index].at if index < len(self.items) else self.at - 1
            self.items.insert(
                index, Item(nameless(name.rpartition(".")[2], field_types.PROTOCOL), b"", start, self.at - start, depth)
            )
            return
        if kind == "BASE":
            size = _SIZES.get(detail[0]) or int("".join(filter(str.isdigit, detail[0])) or 0) // 8
            start = self.take(size, size) if size else self.take(4, 5 + len(value.encode()))
        else:
            start = self.take(4, 4) if kind == "SEQUENCE" else self.at
            if not isinstance(value, np.ndarray):
                self.elements(value, detail[0], name, depth, start)
                return
            first = self.take(value.itemsize if len(value) else 1, value.nbytes)
            start = start if kind == "SEQUENCE" else first
            value = value.tobytes() if value.dtype == np.uint8 else _numbers_text(value)
        field = member_field(name)
        self.items.append(Item(field, value, start, self.at - start, depth))

    def elements(self, values: list[Any], description: Any, name: str, depth: int, start: int) -> None:
        index = kept = len(self.items)
        for number, value in enumerate(values):
            self.member(value, description, name, depth + 1)
            kept = len(self.items) if number < SHOWN_ELEMENTS else kept
            del self.items[kept:]
        shown = f", the first {SHOWN_ELEMENTS} shown" if len(values) > SHOWN_ELEMENTS else ""
        count = f"{len(values)} element{'s' * (len(values) != 1)}{shown}"
        self.items.insert(index, Item(nameless(name.rpartition(".")[2]), count, start, self.at - start, depth))


def _numbers_text(values: Any) -> str:
    more = f", … ({len(values)} in all)" if len(values) > SHOWN_ELEMENTS else ""
    return f"[{', '.join(map(str, values[:SHOWN_ELEMENTS]))}{more}]"


def _items(sample: Sample, name: str | None, result: Any, vendor: bytes) -> list[Item]:
    is_assembled = len(sample.payload) != sample.size
    items = []
    if is_assembled:
        items.append(Item(nameless("Reassembled sample", field_types.BYTES), sample.payload, 0, 0, 2))
        if sample.conversation.writer_id & 0xC0 == 0xC0:
            items += unnamed(built_in_payload(sample.payload, sample.conversation.writer_id, vendor).items)
    start = 4 + len(sample.payload) - len(sample.message)
    if isinstance(result, str):
        items.append(Item(nameless("Not decoded"), result, start, 0, 2))
    elif result:
        layout = _Layout(result[1])
        layout.message(result[0], MEMBER_PREFIX, 3)
        items.append(Item(nameless("ROS 2 message"), name, start, len(sample.payload) - start, 2))
        items += moved(layout.items, start)
    # The bytes of what was put together are in other frames, so all of it points at the last fragment's end.
    return [item._replace(at=sample.size - 1, size=0) for item in items] if is_assembled else items


@group
def _contents(batch: Batch) -> Iterator[tuple[int, int, Decoded]]:
    for sample, name, result in _decoded(batch):
        participant = sample.conversation.writer_participant
        if items := _items(sample, name, result, participant.vendor_id if participant else b""):
            yield sample.row, sample.at, Decoded(items)
