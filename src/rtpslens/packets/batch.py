"""Some consecutive frames: their bytes, and tables of where each header, message and submessage is."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property, wraps
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .. import scan

if TYPE_CHECKING:
    from .context import Context

Array: TypeAlias = "np.ndarray[Any, Any]"
_T = TypeVar("_T")

HAS_FIELDS, HAS_BYTES, IS_RESEND = scan.STATES
#: The codes of two options of a pcapng packet.
COMMENT_OPTION, DROP_COUNT_OPTION = 1, 4


_STREAM_COLUMNS = ("frame", "start", "end", "stream", "since_first", "since_previous")
#: The columns of each table. The scanner makes most; those added here are empty unless a reading follows `streams`.
TABLES = {
    **scan.TABLES,
    "udp_streams": _STREAM_COLUMNS,
    "tcp_streams": (*_STREAM_COLUMNS, "base", "other_base"),
    "ip_fragments": ("frame", "number"),
}


def objects(values: Sequence[object]) -> Array:
    return np.fromiter(values, object, len(values))


def first_of_each(values: Array) -> tuple[Array, Array]:
    """Return the index at which each distinct value first occurs, and for each value the number of the distinct
    value that it equals.
    """
    firsts, codes = scan.number_distinct(values.tobytes(), values.itemsize)
    return np.frombuffer(firsts, "<i8"), np.frombuffer(codes, "<i8")


def factorised(values: Array) -> tuple[list[Any], Array]:
    """Return the distinct values, and each value's index among them. Python objects are told apart by identity."""
    firsts, codes = first_of_each(values)
    return values[firsts].tolist(), codes


def mapped(function: Callable[[Any], object], values: Array, dtype: type = object) -> Array:
    """Return `function` of each value. It is called once for each distinct one."""
    distinct, codes = factorised(values)
    return np.fromiter(map(function, distinct), dtype, len(distinct))[codes]


def repeated(counts: Array) -> tuple[Array, Array]:
    """Return each index as often as its count says, and beside it which repetition that is."""
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) - (counts.cumsum() - counts)[index]


class Column(NamedTuple):
    """The occurrences of a field, in order. Numbers are int64; text and bytes are Python objects."""

    frame: Array
    """Rows of the batch's frame table."""
    at: Array
    """Offsets into the batch's bytes."""
    size: Array
    values: Any
    """The values. None means that they are the bytes at `at`, which are cut out only when they are asked for."""

    def where(self, choice: Array) -> "Column":
        values = None if self.values is None else self.values[choice]
        return Column(self.frame[choice], self.at[choice], self.size[choice], values)


def column_of(frame: Array, at: Array, size: "Array | int", values: Any = None) -> Column:
    if isinstance(size, int):  # as `np.broadcast_to`, which takes ten times as long
        size = np.ndarray(len(at), "<i8", size.to_bytes(8, "little"), strides=(0,))
    return Column(frame, at, size, values)


NO_OCCURRENCES = Column(*[np.zeros(0, np.int64)] * 4)


def placed(places: Sequence[tuple[int, int, int]], values: Array) -> Column:
    """Make a column from each occurrence's frame, offset and size."""
    frame, at, size = np.array(places, np.int64).reshape(-1, 3).T
    return Column(frame, at, size, values)


class Rows:
    """Part of a table. Each column is an attribute, taken when it is first used."""

    def __init__(self, count: int, load: Callable[[str], Array]) -> None:
        self._count, self._load = count, load

    def __len__(self) -> int:
        return self._count

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_"):
            raise AttributeError(name)
        column = self.__dict__[name] = self._load(name)
        return column

    def where(self, mask: Array) -> "Rows":
        index = mask.nonzero()[0]
        return self if len(index) == self._count else Rows(len(index), lambda name: getattr(self, name)[index])

    def sorted_by(self, keys: Array) -> "Rows":
        index = keys.argsort()
        return Rows(self._count, lambda name: getattr(self, name)[index])

    def each(self, *names: str) -> Iterator[tuple[int, ...]]:
        return zip(*(getattr(self, name).tolist() for name in names), strict=True)


def _table(name: str, content: bytes) -> Rows:
    """Return the rows of a table that the scanner made. Each also has its `index`, a submessage `kind` and `flags`."""
    names = TABLES[name]
    cells = np.frombuffer(content, "<i8").reshape(-1, len(names))

    def load(column: str) -> Array:
        if column == "index":
            return np.arange(len(cells))
        if column in ("kind", "flags"):
            return cells.view(np.uint8)[:, 8 * names.index("state") + 1 + (column == "flags")].astype(np.int64)
        return cells[:, names.index(column)]

    return Rows(len(cells), load)


@cache
def _kind_table(kinds: tuple[int, ...]) -> Array:
    table = np.zeros(256, bool)
    table[list(kinds)] = True
    return table


class Batch:
    """Some consecutive frames.

    A frame is identified by its row in `all_frames`. `only` narrows a batch without changing those rows.
    """

    def __init__(
        self,
        data: bytes,
        tables: dict[str, bytes],
        faults: dict[int, str],
        context: "Context",
        options: dict[int, list[tuple[int, bytes]]] | None = None,
    ) -> None:
        self.data, self.tables, self.context = data, tables, context
        self.faults, self.options = faults, options or {}
        """By a frame's row: why it is malformed, and the codes and values of its pcapng options."""
        self.octets = np.frombuffer(data, np.uint8)
        self.all_frames, self.all_messages = (_table(name, tables[name]) for name in ("frames", "messages"))
        self._whole = {"frames": self.all_frames, "messages": self.all_messages}
        self.chosen: Array | None = None
        self.picked_samples: Array | None = None
        """If only some samples count, a mask over the whole table of samples."""
        self.wants_every_field = False
        """Whether every field will be read.

        Decoded items are then sorted by field once, and not searched for each field.
        """
        self.memo: dict[Hashable, Any] = {}
        # The reader fills these in.
        self.first = 0
        """How many frames came before this batch."""
        self.before = self.shown_before = 0
        """The times of the last frame before it, and of the last that matched."""
        self.assembled: list[tuple[bytes, bytes]] = []
        """The payload and the inline QoS of the samples that came in fragments or in a DATA_BATCH."""

    def saved(self) -> tuple[Any, ...]:
        """Return all the batch's frames, even if it was narrowed, in a form that `marshal` can store."""
        return self.data, self.tables, self.faults, self.options, self.first, self.before, self.assembled

    @classmethod
    def restored(cls, saved: tuple[Any, ...], context: "Context") -> "Batch":
        data, tables, faults, options, first, before, assembled = saved
        batch = cls(data, tables, faults, context, options)
        batch.first, batch.before, batch.shown_before, batch.assembled = first, before, before, assembled
        return batch

    def only(self, mask: Array) -> "Batch":
        """Return the frames for which `mask`, which is as long as `all_frames`, is true."""
        narrowed = object.__new__(Batch)
        narrowed.__dict__.update(self.__dict__, memo={}, chosen=mask if self.chosen is None else mask & self.chosen)
        narrowed.__dict__.pop("frames", None)
        return narrowed

    def mask(self, rows: "Array | Sequence[int]") -> Array:
        mask = np.zeros(len(self.all_frames), bool)
        mask[rows] = True
        return mask

    @cached_property
    def frames(self) -> Rows:
        return self.rows("frames")

    def rows(self, table: str) -> Rows:
        """Return the chosen frames' rows in one of the `TABLES`."""
        if table not in self.memo:
            if table not in self._whole:
                self._whole[table] = _table(table, self.tables.get(table, b""))
            whole = self._whole[table]
            self.memo[table] = whole if self.chosen is None else whole.where(self.chosen[whole.frame])
        return self.memo[table]  # type: ignore[no-any-return]

    def submessages(self, *kinds: int) -> Rows:
        """Return the submessages of these kinds."""
        if kinds not in self.memo:
            rows = self.rows("submessages")
            self.memo[kinds] = rows.where(_kind_table(kinds)[rows.kind])
        return self.memo[kinds]  # type: ignore[no-any-return]

    def raw(self, at: Array, dtype: str) -> Array:
        """Read values of one NumPy type at any offsets."""
        count = max(len(self.data) - np.dtype(dtype).itemsize + 1, 0)
        return np.ndarray((count,), dtype, self.data, strides=(1,))[at]

    def numbers(self, at: Array, size: int, flags: "Array | None" = None, signed: bool = False) -> Array:
        """Read numbers that are big-endian, or in the byte order that each submessage's flags give."""
        if size == 8:  # the high half comes first in either order
            return self.numbers(at, 4, flags, signed) << 32 | self.numbers(at + 4, 4, flags)  # type: ignore[no-any-return]
        if size == 3:
            return self.numbers(at, 2) << 8 | self.numbers(at + 2, 1)  # type: ignore[no-any-return]
        values = self.raw(at, f"<{'i' if signed else 'u'}{size}")
        if size > 1 and (flags is None or not (flags & 1).all()):
            values = values.byteswap() if flags is None else np.where(flags & 1, values, values.byteswap())
        return values.astype(np.int64)

    def slices(self, at: Array, size: Array) -> Array:
        if len(at) and size[0] and (size == size[0]).all():
            distinct, codes = factorised(self.raw(at, f"V{size[0]}"))
            return objects(distinct)[codes]
        data = self.data
        return objects([data[start:end] for start, end in zip(at.tolist(), (at + size).tolist(), strict=True)])

    def distinct_spans(self, at: Array, size: Array, tags: Array) -> tuple[Array, Array]:
        """Return where each distinct pair of bytes and tag first is, and for each span which of those it equals."""
        if not len(at):
            return at, at
        firsts, codes = scan.number_spans(self.data, words(np.column_stack((at, size, tags))))
        return np.frombuffer(firsts, "<i8"), np.frombuffer(codes, "<i8")

    def sources(self, row: int) -> list[tuple[int, ...]]:
        """Return where a frame's bytes start and end, then those of each datagram or TCP message that it completes."""
        completed = self.rows("completed")
        own = int(self.all_frames.start[row]), int(self.all_frames.end[row])
        return [own, *completed.where(completed.frame == row).each("start", "end")]

    def clock(self, rows: Rows) -> Array:
        """Return the frames' times: as the file has them, or on the one timeline that several files make."""
        return rows.time if len(self.context.files) > 1 else rows.stamp


def remembered(function: Callable[[Batch], _T]) -> Callable[[Batch], _T]:
    """Have a function of a batch run only once for each batch."""

    @wraps(function)
    def recall(batch: Batch) -> _T:
        if recall not in batch.memo:
            batch.memo[recall] = function(batch)
        return batch.memo[recall]  # type: ignore[no-any-return]

    return recall


def merged(columns: Iterable[Column]) -> Column:
    columns = list(columns)
    filled = [column for column in columns if len(column.at)] or columns[:1]
    if len(filled) == 1:
        return filled[0]
    joined = Column(*(None if parts[0] is None else np.concatenate(parts) for parts in zip(*filled, strict=True)))  # type: ignore[arg-type]
    return joined.where(joined.at.argsort(kind="stable"))


def words(values: Array) -> Array:
    """Return numbers in the form that compiled code takes."""
    return np.ascontiguousarray(values, "<i8").ravel()


class Coded:
    """A text for each of some rows, kept as an index into the distinct texts."""

    def __init__(self, codes: Array, texts: list[str]) -> None:
        self.codes, self.texts = codes, texts

    @classmethod
    def of(cls, values: Array, text: Callable[[Any], str]) -> "Coded":
        distinct, codes = factorised(values)
        return cls(codes, list(map(text, distinct)))

    @classmethod
    def all(cls, count: int, text: str) -> "Coded":
        return cls(np.zeros(count, np.int64), [text])

    @classmethod
    def each(cls, texts: list[str]) -> "Coded":
        return cls(np.arange(len(texts)), texts)

    def __getitem__(self, rows: Array) -> "Coded":
        return Coded(self.codes[rows], self.texts)

    def __setitem__(self, rows: Any, other: "Coded | list[str] | str") -> None:
        """A list has a text for each row, and a string is for all of them."""
        if not isinstance(other, Coded):
            other = Coded.all(1, other) if isinstance(other, str) else Coded.each(other)
        self.codes[rows] = other.codes + len(self.texts)
        self.texts = self.texts + other.texts

    def array(self) -> Array:
        return objects(self.texts)[self.codes]


def cells(
    frame: Array,
    values: "Array | Coded",
    after: str,
    *,
    between: str = "",
    around: str = "",
    width: int = 0,
    decimals: int = 0,
    key: str = "",
) -> scan.Cells:
    """Return a column for `lines`. An array is printed as decimal numbers. With a `key`, it is a member in JSON."""
    codes, texts = (values.codes, values.texts) if isinstance(values, Coded) else (values, [])
    marks = [mark.encode(errors="replace") for mark in (between, around, after, key and f'"{key}":')]
    return scan.Cells(words(frame), words(codes), list(map(str.encode, texts)), marks, width, decimals)


def lines(batch: Batch, columns: list[scan.Cells]) -> bytes:
    """Return, in UTF-8, each frame's cell of each column."""
    return scan.compose_lines(words(batch.frames.frame), columns)


def text_lines(content: bytes) -> list[str]:
    """Split what `lines` made. No text from a capture holds a new line, since it is written as an escape."""
    return content.decode().split("\n")[:-1]
