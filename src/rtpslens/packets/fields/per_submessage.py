"""One value of a field for each submessage, without a search or a Python object for each."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..batch import Array, Batch, Column, merged, objects, remembered
from .bodies import inline_qos
from .framing import DATA_KINDS
from .items import GROUP_OF
from .names import OF_CONVERSATION, conversations, is_addressed
from .registry import FIXED, Field

#: Takes one item for each of some values, and gives one for each submessage.
Spread = Callable[[Array], Array]
_NOWHERE = 1 << 40


@remembered
def _bounds(batch: Batch) -> tuple[Array, Array, Array]:
    """Return where the submessages start and end, and for each frame how many there are up to its own end."""
    rows = batch.rows("submessages")
    through = np.bincount(rows.frame, minlength=len(batch.all_frames)).cumsum()
    return np.ascontiguousarray(rows.start), np.ascontiguousarray(rows.end), through


def _inherited(batch: Batch, column: Column) -> tuple["Array | None", Array, Spread]:
    """Each value holds until the next one, or the end of its frame."""
    _, ends, through = _bounds(batch)
    first = np.append(0, through).take(column.frame)
    if len(later := ((first < len(ends)) & (column.at >= ends.take(first, mode="clip"))).nonzero()[0]):
        first[later] = ends.searchsorted(column.at[later], "right")  # most come before their frame's first
    following = np.append(first[1:], len(ends))
    held, reach = np.minimum(following, through[column.frame]) - first, following - first
    reach[0] = following[0]
    present = None
    if (held != reach).any():
        runs = np.column_stack((held, following - first - held)).ravel()
        present = np.append(np.zeros(first[0], bool), np.tile((True, False), len(held)).repeat(runs))
    return present, column.values, lambda items: items.repeat(reach)


def _scatter(count: int, rows: Array) -> Spread:
    def spread(items: Array) -> Array:
        cells = np.zeros(count, items.dtype)
        cells[rows] = items
        return cells

    return spread


def _own(batch: Batch, column: Column) -> tuple["Array | None", Array, Spread]:
    """Take the first value within each submessage."""
    starts, ends, _ = _bounds(batch)
    if len(column.at) == len(starts) and (column.at >= starts).all() and (column.at < ends).all():
        return None, column.values, lambda items: items
    rows = starts.searchsorted(column.at, "right") - 1
    is_first = (np.diff(rows, prepend=-1) > 0) & (column.at < ends[rows])
    spread = _scatter(len(starts), rows := rows[is_first])
    return spread(np.ones(len(rows), bool)), column.values[is_first], spread


@cache
def _layout(field: Field) -> tuple[Array, int, bool, bool] | None:
    """Return a field's first offset in each kind of submessage and its format, if it is a number at fixed places."""
    places = [FIXED[finder] for finder in field.finders if finder in FIXED]
    if field.inherited or len(places) < len(field.finders) or len({place.format for place in places}) != 1:
        return None
    offsets = np.full(256, _NOWHERE)
    for kinds, offset, _ in places:
        offsets[list(kinds)] = np.minimum(offsets[list(kinds)], offset)
    return offsets, *places[0].format


def _is_decoded(field: Field, batch: Batch, offsets: Array) -> bool:
    """Whether the first value in some submessage may lie elsewhere than at a fixed place.

    Inline QoS follows the fixed fields, so it is not searched for a field that every DATA and DATA_FRAG has.
    """
    passed_over = inline_qos if (offsets[list(DATA_KINDS)] != _NOWHERE).all() else None
    return any(len(decoder(batch).at) for decoder in field.decoders if GROUP_OF[decoder] is not passed_over)


def _fixed(batch: Batch, offsets: Array, size: int, ordered: bool, signed: bool) -> tuple[Array, Array, Spread]:
    """Read a field with one look at each submessage, where its finders would take one for each kind."""
    rows, (starts, ends, _) = batch.rows("submessages"), _bounds(batch)
    at = starts + offsets.take(rows.kind)
    present = at + size <= ends
    index = present.nonzero()[0]
    values = batch.numbers(at.take(index), size, rows.flags.take(index) if ordered else None, signed)
    return present, values, _scatter(len(rows), index)


@remembered
def _conversation_numbers(batch: Batch) -> Array:
    """Return each submessage's conversation, counted from 1, or 0 if it is in none."""
    cells = np.zeros(len(batch.rows("submessages")), np.intp)
    cells[is_addressed(batch)] = conversations(batch).codes + 1
    return cells


def by_submessage(field: Field, batch: Batch) -> tuple["Array | None", Array, Spread]:
    """Return which submessages have a value (None if all do), the values, and how to spread them."""
    if value_of := OF_CONVERSATION.get(field):
        answers, numbers = [None, *map(value_of, conversations(batch).distinct)], _conversation_numbers(batch)
        has = np.array([answer is not None for answer in answers])
        spread = _scatter(len(has), has.nonzero()[0])
        present = has.take(numbers) if has.any() else np.zeros(len(numbers), bool)
        return present, objects(answers)[has], lambda items: spread(items).take(numbers)
    if (layout := _layout(field)) and not _is_decoded(field, batch, layout[0]):
        return _fixed(batch, *layout)
    column = merged(field.filled(batch, f(batch)) for f in field.finders) if field.inherited else field.column(batch)
    if not (count := len(batch.rows("submessages"))) or not len(column.at):
        return np.zeros(count, bool), column.values[:0], _scatter(count, column.at[:0])
    return (_inherited if field.inherited else _own)(batch, column)
