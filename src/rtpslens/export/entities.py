"""The lists of the report as tables. Their columns are the fields of its records."""

from collections.abc import Sequence
from typing import Any, get_args, get_type_hints

import msgspec
import pyarrow as pa
from msgspec import inspect

from ..common.selection import nearest
from ..errors import InputError
from ..packets.fields.expert import findings_in
from ..packets.fields.names import conversations
from ..report.records import Report
from .reading import Reading

_PLAIN = {inspect.IntType: pa.int64(), inspect.FloatType: pa.float64(), inspect.BoolType: pa.bool_()}


def _arrow_type(info: Any) -> Any:
    if isinstance(info, inspect.UnionType):  # with None, which any column can hold
        return _arrow_type(next(part for part in info.types if not isinstance(part, inspect.NoneType)))
    if isinstance(info, inspect.StructType):
        return pa.struct([(field.name, _arrow_type(field.type)) for field in info.fields])
    if isinstance(info, inspect.CollectionType):
        return pa.list_(_arrow_type(info.item_type))
    if isinstance(info, inspect.DictType):
        return pa.map_(pa.string(), _arrow_type(info.value_type))
    return _PLAIN.get(type(info), pa.string())


def _in_matching_frames(reading: Reading, name: str) -> list[Any]:
    """Return the findings that cite a frame which the filter matches, or the participants and endpoints that take
    part in such a frame.
    """
    reader = reading.reader({"names"})
    report, guids, topics, cited = reading.report, set[bytes | None](), set[str | None](), set[int]()
    reader.context.cite(report.findings)
    for batch in reader.matching(reading.choose):
        cited.update(id(finding) for findings in findings_in(batch).values() for finding in findings)
        for talk in conversations(batch).distinct:
            guids.update((talk.writer_guid, talk.reader_guid, talk.source.prefix if talk.source else None))
            topics.add(talk.topic)
    seen = {guid.hex()[:digits] for guid in guids if guid for digits in (24, 32)}
    participants = [row for row in report.participants if row.guid_prefix in seen]
    hosts, processes = {row.host for row in participants}, {row.process for row in participants}
    chosen: dict[str, list[Any]] = {
        "hosts": [row for row in report.hosts if row.id in hosts],
        "processes": [row for row in report.processes if row.id in processes],
        "participants": participants,
        "endpoints": [row for row in report.endpoints if row.guid in seen],
        "topics": [row for row in report.topics if row.name in topics],
        "findings": [row for row in report.findings if id(row) in cited],
    }
    return chosen[name]


def _schema(name: str) -> Any:
    (record,) = get_args(get_type_hints(Report)[name])
    return pa.schema(list(_arrow_type(inspect.type_info(record))))


def chosen_columns(name: str, names: Sequence[str]) -> list[str]:
    """Return these columns, or else all. A record within a record has columns of its own, as in `qos.reliability`."""
    known = _schema(name).empty_table().flatten().column_names
    for column in names:
        if column not in known:
            hint = nearest(column, known) or f" It has {', '.join(known)}."
            raise InputError(f'the table of {name} has no column "{column}".{hint}')
    return list(dict.fromkeys(names or known))


def entity_table(reading: Reading, name: str, names: Sequence[str]) -> Any:
    columns = chosen_columns(name, names)
    rows = _in_matching_frames(reading, name) if reading.choose else getattr(reading.report, name)
    return pa.Table.from_pylist(msgspec.to_builtins(rows), _schema(name)).flatten().select(columns)
