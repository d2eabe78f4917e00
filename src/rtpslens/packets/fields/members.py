"""Finds the values of the fields that `payloads` defines, by decoding samples."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import msgspec

from ...common.wording import listed
from ...errors import InputError
from ...model.matching.types import writer_type
from ...payload import members, standard, types
from ...payload.cdr import Misfit
from ...payload.keys import canonical
from ...payload.library import WriterType
from ...wire import entities
from ..batch import Batch, Column, objects, placed
from ..context import Context
from .members_arithmetic import number
from .members_prefixes import DATA_PREFIX, KEY_PREFIX, PREFIXES, ROS_PREFIX
from .names import Conversation
from .samples import Sample, samples_in

#: Gives a field's values in one sample.
_Reader = Callable[[Sample], list[Any]]


def _column(batch: Batch, reader_for: Callable[[WriterType], _Reader | None], keys: bool = False) -> Column:
    """Decode only the samples of the types for which there is a reader, and note why others cannot be decoded."""
    library, readers = batch.context.types, dict[int, _Reader]()
    by_type = lru_cache(maxsize=None)(reader_for)

    def is_wanted(talk: Conversation) -> bool:
        known = writer_type(talk.endpoint, library) if entities.is_user(talk.writer_id) else None
        if known and known.problem and reader_for is not _ros_json:
            library.problems.setdefault(talk.topic or "", known.problem)
        if reader := known and by_type(known):
            readers[id(talk)] = reader
        return bool(reader)

    places, values = [], []
    for sample in samples_in(batch, is_wanted, keys):
        try:
            found = readers[id(sample.conversation)](sample)
        except Misfit as misfit:
            library.problems.setdefault(sample.conversation.topic or "", str(misfit))
            continue
        values += found
        places += [(sample.row, sample.at, sample.size)] * len(found)
    return placed(places, objects(values))


def key_in(sample: Sample, known: WriterType) -> dict[str, Any] | None:
    """Return the key members of a sample, a dispose or an unregister, if its type has any and they can be told."""
    if (keys := known.keys) is None:
        return None
    if sample.has_data:
        value = known.decode(sample.payload, keys.wanted)
        if known.keys is not keys:  # it fitted another of the definitions
            return key_in(sample, known)
        return keys.of_value(value, sample.qos.key_hash)
    return keys.of_change(sample.payload, sample.qos.key_hash)


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _member_reader(prefix: str, path: tuple[str | int, ...], known: WriterType) -> _Reader | None:
    if not (route := _route(prefix, path, known)):
        return None
    convert: Callable[[Any], Any] | None = None
    if route.leaf is types.FLOAT32:  # or `== 0.1` would never hold
        convert = members.shortest_float32
    elif isinstance(route.leaf, (types.Struct, types.Union, types.Map)):
        convert = _json
    elif isinstance(route.leaf, (types.String, types.Enum)):
        convert = lru_cache(maxsize=1024)(str)  # equal texts become one object, which is compared once

    def read(sample: Sample) -> list[Any]:
        if prefix == KEY_PREFIX:
            found = route.values(key_in(sample, known) or {})
        else:
            found = route.values(known.decode(sample.payload, route.wanted, sample.header_size))
        return list(map(convert, found)) if convert else found

    return read


def _route(prefix: str, path: tuple[str | int, ...], known: WriterType) -> members.Route | None:
    if prefix == KEY_PREFIX:
        return members.route(known.keys.type, path) if known.keys else None
    return known.route(path) if known.is_ros or prefix == DATA_PREFIX else None


def _split(name: str) -> tuple[str, tuple[str | int, ...]]:
    prefix = next(filter(name.startswith, PREFIXES))
    return prefix, members.parse_path(name.removeprefix(prefix))


def member_column(name: str, batch: Batch) -> Column:
    context = batch.context
    if not context.types.asked.setdefault(name, False) and not context.growing:
        check_members(context)
    return _column(batch, partial(_member_reader, *_split(name)), keys=name.startswith(KEY_PREFIX))


def _capture_types(context: Context) -> Iterator[WriterType]:
    participants = context.analysis.tracker.participants if context.analysis else []
    endpoints = (endpoint for participant in participants for endpoint in list(participant.endpoints.values()))
    seen = set()
    for endpoint in endpoints:
        if (known := writer_type(endpoint, context.types)) and known not in seen:
            seen.add(known)
            yield known


def leaves_of(name: str, context: Context) -> Iterator[types.Type]:
    """Yield the type of a member in each of the capture's types that has it."""
    return (route.leaf for known in _capture_types(context) if (route := _route(*_split(name), known)))


def member_names(context: Context) -> list[str]:
    """Return the names of the members of the capture's types, for completion."""
    names: set[str] = set()
    for known in _capture_types(context):
        if known.definition:
            prefix = ROS_PREFIX if known.is_ros else DATA_PREFIX
            names.update(prefix + path for path in members.all_paths(known.definition.type))
        if known.keys:
            names.update(KEY_PREFIX + path for path in members.all_paths(known.keys.type))
    return sorted(names)


def _is_standard(name: str) -> bool:
    """A member of a standard message is no mistake, even in a capture that lacks that message."""
    if not name.startswith(ROS_PREFIX):
        return False
    for message in standard.all_names():
        with suppress(types.UnusableType):
            if members.route(standard.message_type(message), members.parse_path(name.removeprefix(ROS_PREFIX))):
                return True
    return False


def check_members(context: Context) -> None:
    """Raise InputError if a member that was asked for is in no type. A stream can be checked only at its end."""
    import difflib

    asked = context.types.asked
    for name in [name for name, is_found in asked.items() if not is_found]:
        if not (next(leaves_of(name, context), None) or _is_standard(name)):
            del asked[name]
            unknown = next((known.problem for known in _capture_types(context) if known.problem), None)
            close = difflib.get_close_matches(name, member_names(context), 1, cutoff=0.8)
            hint = f"did you mean {close[0]}?" if close else unknown or "`rtpslens types` shows the types"
            raise InputError(f'no type in the capture has the member "{name}"; {hint}')
        asked[name] = True


def _refusal(leaf: types.Type, constant: str, is_equality: bool) -> str | None:
    if isinstance(leaf, types.Enum) and is_equality and constant not in leaf.literals.values():
        return f'has no value "{constant}"; it has {listed(leaf.literals.values(), 12)}'
    try:
        if members.value_kind(leaf) not in ("text", "bytes"):
            number(constant)
    except ValueError:
        return f'is a number, and cannot be compared with "{constant}"'
    return None


def check_constant(name: str, constant: str, is_equality: bool, context: Context) -> None:
    """Raise InputError if a member is compared with what it cannot be in any of the capture's types."""
    refusal = None
    for leaf in leaves_of(name, context):
        if (refusal := _refusal(leaf, constant, is_equality)) is None:
            return
    if refusal:
        raise InputError(f"{name} {refusal}")


def _any_json(known: WriterType) -> _Reader | None:
    return (
        (lambda sample: [_json(known.decode(sample.payload, True, sample.header_size))]) if known.definitions else None
    )


def _ros_json(known: WriterType) -> _Reader | None:
    return _any_json(known) if known.is_ros else None


def _instance(known: WriterType) -> _Reader | None:
    return (lambda sample: [canonical(key)] if (key := key_in(sample, known)) else []) if known.keys else None


def whole_column(name: str, batch: Batch) -> Column:
    """Return the values of `ros.message`, `dds.message` or `dds.instance`."""
    reader_for = {"ros.message": _ros_json, "dds.message": _any_json, "dds.instance": _instance}[name]
    return _column(batch, reader_for, keys=reader_for is _instance)
