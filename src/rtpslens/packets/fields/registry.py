"""The one list of fields. Filters, columns, the detail tree and the manual all read it."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...scan import SHOWN_BYTES
from ..batch import NO_OCCURRENCES, Array, Batch, Column, Rows, column_of, mapped, merged
from . import field_types
from .field_types import FieldType
from .tree_order import InTreeOrder

Finder = Callable[[Batch], Column]
RowsOf = Callable[[Batch], Rows]


class OfKinds:
    """The submessages of some kinds."""

    def __init__(self, kinds: tuple[int, ...]) -> None:
        self.kinds = kinds

    def __call__(self, batch: Batch) -> Rows:
        return batch.submessages(*self.kinds)


class NumberFormat(NamedTuple):
    size: int
    ordered: bool
    signed: bool


class FixedPlace(NamedTuple):
    kinds: tuple[int, ...]
    offset: int
    format: NumberFormat


#: The finders of plain numbers in submessages.
FIXED: dict[Finder, FixedPlace] = {}


class Field:
    """A field of packets. `needs` names what the reader must keep track of for it; see `context.EVERYTHING`."""

    def __init__(
        self,
        name: str,
        field_type: FieldType,
        label: str,
        *,
        names: Mapping[int, str] | None = None,
        needs: tuple[str, ...] = (),
        about: str = "",
        shared: bool = True,
        shows_code: bool = True,
    ) -> None:
        self.name, self.type, self.label, self.about = name, field_type, label, about
        self.names, self.needs = names or {}, frozenset(needs)
        self.shared = shared
        """Whether Wireshark has this field too, with the same values."""
        self.shows_code = shows_code
        """The tree shows the number after its name. A code that is not on the wire would only mislead."""
        self.finders: list[Finder] = []
        self.decoders: list[Finder] = []
        """The finders for places that have no fixed layout, such as parameter lists."""
        self.costly = bool(needs)
        self.inherited = not name.startswith(("rtps.", "ros."))
        """Whether a value also applies to the submessages after it, as an address does."""

    def place(self, depth: int | None, finder: Finder, hidden: bool = False) -> "Field":
        """Add one kind of occurrence. `depth` is its level in the tree; None leaves it out of the tree.

        One that is `hidden` is in the tree only where programs read it: in JSON and PDML.
        """
        self.finders.append(finder)
        if depth is not None:
            PLACES.add(Place(self, depth, finder, hidden))
        return self

    def show(self, depth: int, finder: Finder | None = None) -> "Field":
        """Put the field in the tree at this point: all its occurrences, or only those that `finder` finds."""
        PLACES.add(Place(self, depth, finder or self.column, False))
        return self

    def present(self, batch: Batch) -> Array:
        return batch.mask(np.concatenate([finder(batch).frame for finder in self.finders + self.decoders]))

    def column(self, batch: Batch) -> Column:
        if self not in batch.memo:
            batch.memo[self] = merged(self.filled(batch, finder(batch)) for finder in self.finders + self.decoders)
        return batch.memo[self]  # type: ignore[no-any-return]

    def filled(self, batch: Batch, column: Column) -> Column:
        return column._replace(values=batch.slices(column.at, column.size)) if column.values is None else column

    def text(self, value: Any) -> str:
        """Return a value as `-T fields` prints it."""
        return self.name if self.type is field_types.PROTOCOL else self.type.text(value)

    def texts(self, values: Array) -> Array:
        return mapped(self.text, values)

    def shown(self, value: Any) -> str:
        """Return a value as the tree shows it."""
        if self.type is field_types.BOOLEAN:
            return "Set" if value else "Not set"
        if self.type is field_types.PROTOCOL:
            return ""
        if self.type is field_types.NOTE:
            return field_types.TEXT.text(value)
        if type(value) is bytes and len(value) > SHOWN_BYTES:
            return f"{value[:SHOWN_BYTES].hex()}… ({len(value)} bytes)"
        text = self.type.text(value)
        if self.names and value in self.names:
            return f"{self.names[value]} ({text})" if self.shows_code else self.names[value]
        return text


class Place(NamedTuple):
    field: Field
    depth: int
    finder: Finder
    is_hidden: bool


FIELDS: dict[str, Field] = {}
#: The fields that the tree shows.
PLACES = InTreeOrder[Place]()


def define(name: str, field_type: FieldType, label: str, **options: Any) -> Field:
    assert name not in FIELDS, name
    FIELDS[name] = Field(name, field_type, label, **options)
    return FIELDS[name]


@cache
def nameless(label: str, field_type: FieldType = field_types.TEXT) -> Field:
    """Return the field for a line of the tree that no filter can name."""
    return Field("", field_type, label, shared=False)


def span(rows_of: RowsOf, offset: int = 0, size: int | None = None) -> Finder:
    """Find the bytes at a fixed offset of each row that holds them; with no size, all the rest."""

    def find(batch: Batch) -> Column:
        rows = rows_of(batch)
        rows = rows.where(rows.start + (offset + (size or 0)) <= rows.end)
        return column_of(rows.frame, rows.start + offset, size or rows.end - rows.start - offset)

    return find


def number(
    rows_of: RowsOf,
    offset: int,
    size: int,
    *,
    mask: int = 0,
    scale: int = 1,
    ordered: bool = False,
    signed: bool = False,
    whole: int = 0,
) -> Finder:
    """Find a big-endian number, or one that is `ordered` as its submessage says. The row must have `whole` bytes."""

    def find(batch: Batch) -> Column:
        if not len(rows := rows_of(batch)):
            return NO_OCCURRENCES
        rows = rows.where(rows.start + max(offset + size, whole) <= rows.end)
        at = rows.start + offset
        values = batch.numbers(at, size, rows.flags if ordered else None, signed)
        if mask:
            values = (values & mask) // (mask & -mask) * scale
        return column_of(rows.frame, at, size, values)

    if isinstance(rows_of, OfKinds) and not mask and whole <= offset + size:
        FIXED[find] = FixedPlace(rows_of.kinds, offset, NumberFormat(size, ordered, signed))
    return find


def derived(finder: Finder, change: Callable[[Array], Array]) -> Finder:
    def find(batch: Batch) -> Column:
        column = finder(batch)
        return column._replace(values=change(column.values))

    return find
