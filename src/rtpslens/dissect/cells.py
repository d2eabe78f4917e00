"""One value of a field for each submessage, without a search or a Python object for each."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .batch import Array, Batch, Column, merged, objects, remembered
from .names import OF_CONVERSATION, conversations

if TYPE_CHECKING:
    from .registry import Field

#: Takes one item for each of some values, and gives one for each submessage.
Spread = Callable[[Array], Array]


@remembered
def _bounds(batch: Batch) -> tuple[Array, Array, Array]:
    """Where the submessages start and end, and for each frame how many there are up to its own end."""
    rows = batch.rows("submessages")
    through = np.bincount(rows.frame, minlength=len(batch.all_frames)).cumsum()
    return np.ascontiguousarray(rows.start), np.ascontiguousarray(rows.end), through


def _inherited(batch: Batch, column: Column) -> tuple["Array | None", Array, Spread]:
    """Each value holds until the next one, or the end of its frame."""
    _, ends, through = _bounds(batch)
    first = ends.searchsorted(column.at, "right")
    following = np.append(first[1:], len(ends))
    held, reach = np.minimum(following, through[column.frame]) - first, following - first
    reach[0] = following[0]
    present = None
    if (held != reach).any():
        runs = np.column_stack((held, following - first - held)).ravel()
        present = np.append(np.zeros(first[0], bool), np.tile((True, False), len(held)).repeat(runs))
    return present, column.values, lambda items: items.repeat(reach)


def _at_rows(count: int, rows: Array) -> tuple[Array, Spread]:
    def spread(items: Array) -> Array:
        cells = np.zeros(count, items.dtype)
        cells[rows] = items
        return cells

    return spread(np.ones(len(rows), bool)), spread


def _own(batch: Batch, column: Column) -> tuple["Array | None", Array, Spread]:
    """The first value within each submessage."""
    starts, ends, _ = _bounds(batch)
    if len(column.at) == len(starts) and (column.at >= starts).all() and (column.at < ends).all():
        return None, column.values, lambda items: items
    rows = starts.searchsorted(column.at, "right") - 1
    is_first = (np.diff(rows, prepend=-1) > 0) & (column.at < ends[rows])
    present, spread = _at_rows(len(starts), rows[is_first])
    return present, column.values[is_first], spread


@remembered
def _talks(batch: Batch) -> Array:
    """For each submessage, its conversation counted from 1; or 0."""
    cells = np.zeros(len(batch.rows("submessages")), np.intp)
    cells[_bounds(batch)[0].searchsorted(conversations(batch)[0].start)] = conversations(batch)[2] + 1
    return cells


def by_submessage(field: "Field", batch: Batch) -> tuple["Array | None", Array, Spread]:
    """Which of `batch.rows("submessages")` have a value (None if all do), the values, and how to spread them."""
    if value_of := OF_CONVERSATION.get(field):
        answers, talks = [None, *map(value_of, conversations(batch)[1])], _talks(batch)
        has = np.array([answer is not None for answer in answers])
        _, spread = _at_rows(len(has), has.nonzero()[0])
        present = has.take(talks) if has.any() else np.zeros(len(talks), bool)
        return present, objects(answers)[has], lambda items: spread(items).take(talks)
    column = merged(field.filled(batch, f(batch)) for f in field.finders) if field.inherited else field.column(batch)
    if not len(column.at) or not len(batch.rows("submessages")):
        present, spread = _at_rows(len(batch.rows("submessages")), column.at[:0])
        return present, column.values[:0], spread
    return (_inherited if field.inherited else _own)(batch, column)
