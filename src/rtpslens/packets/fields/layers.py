"""The ways to define the fields of a layer below RTPS."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..batch import (
    Array,
    Batch,
    Column,
    Rows,
    column_of,
    mapped,
)
from .field_types import (
    PROTOCOL,
    TEXT,
    FieldType,
)
from .registry import FIELDS, Field, Finder, RowsOf, define, span


def of_frame(value: Callable[[Batch, Rows], Array]) -> Finder:
    return lambda batch: column_of(batch.frames.frame, batch.frames.start, 0, value(batch, batch.frames))


def protocol(name: str, label: str, table: str | None = None) -> RowsOf:
    rows_of = partial(Batch.rows, table=table or name)
    define(name, PROTOCOL, label).place(0, span(rows_of))
    return rows_of


def add(
    name: str, field_type: FieldType, label: str, finder: Finder, depth: int = 1, hidden: bool = False, **options: Any
) -> Field:
    return define(name, field_type, label, **options).place(depth, finder, hidden)


def either_end(layer: str, field_type: FieldType, both: str, ends: dict[str, tuple[str, Finder]]) -> None:
    """Define the fields for the source and the destination, and the one that is either."""
    either = define(f"{layer}.{both}", field_type, "Source or Destination")
    for name, (label, finder) in ends.items():
        either.place(1, finder, hidden=True)
        add(f"{layer}.{name}", field_type, label, finder)


def host_names(layer: str) -> None:
    """Define Wireshark's names of hosts, which are their addresses when it resolves none."""
    either = define(f"{layer}.host", TEXT, "Source or Destination Host")
    for side, label in (("src", "Source Host"), ("dst", "Destination Host")):

        def find(batch: Batch, field: Field = FIELDS[f"{layer}.{side}"]) -> Column:
            return field.column(batch)._replace(values=field.texts(field.column(batch).values))

        either.place(None, find)
        define(f"{layer}.{side}_host", TEXT, label).place(None, find)


def noted(column: Column, is_noted: Array, message: Callable[[Any], str]) -> Column:
    """Return a note for some occurrences of a field, whose message follows from the value."""
    column = column.where(is_noted)
    return column_of(column.frame, column.at, 0, mapped(message, column.values))
