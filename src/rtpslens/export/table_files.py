"""Writes a table's batches as Parquet or as CSV."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any

import msgspec
import pyarrow as pa

from ..common.terminal import printable
from .arrays import text_array

#: Of Arrow's memory, for one row group.
GROUP_BYTES = 4 << 20
#: Where a spreadsheet would start a formula. Those of many languages split a line at semicolons, even within quotes.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')


def _write_behind(write: Callable[[Any], None], parts: Iterable[Any]) -> int:
    """Arrow encodes one part while the next is being read. Returns the number of rows."""
    rows, pending = 0, list[Future[None]]()
    with ThreadPoolExecutor(1) as pool:
        for part in parts:
            if pending:
                pending.pop().result()
            pending.append(pool.submit(write, part))
            rows += part.num_rows
        if pending:
            pending.pop().result()
    return rows


def _groups(batches: Iterable[Any]) -> Iterator[Any]:
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        if (size := size + batch.get_total_buffer_size()) >= GROUP_BYTES:
            yield pa.Table.from_batches(group)
            group, size = [], 0
    if group:
        yield pa.Table.from_batches(group)


def write_parquet(schema: Any, batches: Iterable[Any], file: IO[bytes]) -> int:
    """Write Parquet without Arrow's own schema, so that coded texts are read back as plain ones."""
    from pyarrow import parquet

    options = {
        "use_dictionary": [field.name for field in schema if pa.types.is_dictionary(field.type)],
        "write_statistics": [field.name for field in schema if pa.types.is_primitive(field.type)],  # texts' are slow
    }
    with parquet.ParquetWriter(file, schema, compression="zstd", store_schema=False, **options) as writer:
        return _write_behind(lambda group: writer.write_table(group.unify_dictionaries()), _groups(batches))


def _cell(value: Any) -> str | None:
    if value is None or isinstance(value, bytes):
        return value if value is None else value.hex()
    return _FORMULA.sub(r"\1'", printable(value if isinstance(value, str) else msgspec.json.encode(value).decode()))


def _is_plain(kind: Any) -> bool:
    return bool(pa.types.is_primitive(kind)) and not pa.types.is_timestamp(kind)


def _cells(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary).take(column.indices)
    if _is_plain(column.type):
        return column
    if pa.types.is_timestamp(column.type):  # with its zone, Arrow takes ten times as long
        from pyarrow import compute

        times = column.view(pa.timestamp("ns")).cast(pa.string())
        return compute.binary_join_element_wise(times, *text_array(["Z", ""]))
    values = column.to_pylist()
    if pa.types.is_map(column.type):
        values = [pairs and dict(pairs) for pairs in values]
    return text_array(list(map(_cell, values)))


def write_csv(schema: Any, batches: Iterable[Any], file: IO[bytes]) -> int:
    """Write CSV, with lists as JSON and bytes in hexadecimal."""
    from pyarrow import csv

    flat = pa.schema([field if _is_plain(field.type) else field.with_type(pa.string()) for field in schema])
    with csv.CSVWriter(file, flat) as writer:
        return _write_behind(lambda batch: writer.write(pa.record_batch([*map(_cells, batch.columns)], flat)), batches)
