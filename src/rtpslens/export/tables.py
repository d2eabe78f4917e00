"""Any of the tables, as Arrow. PyArrow is an extra, and is loaded only from here."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..api import MessagePaths, Names, paths_of, port_mapping_of, several, sources_of
from ..capture import Input
from ..common.extras import how_to_install
from ..errors import InputError
from ..wire import PortMapping

if TYPE_CHECKING:
    import pyarrow

    from .reading import Reading

TABLES = ("submessages", "participants", "endpoints", "topics", "findings", "hosts", "processes")


def need_arrow() -> None:
    if find_spec("pyarrow") is None:
        raise InputError(f"tables need the arrow extra: {how_to_install('arrow')}")


def check_columns(name: str, columns: Sequence[str]) -> None:
    """Raise `InputError` for a column that the table does not have."""
    if name == "submessages":
        from ..packets import field_named

        for column in columns:
            field_named(column)
    else:
        from .entities import chosen_columns

        chosen_columns(name, columns)


def table_parts(reading: "Reading", name: str, columns: Sequence[str]) -> tuple[Any, Iterator[Any]]:
    """Return a table's schema, and its record batches as they are read."""
    if name == "submessages":
        from .submessages import submessage_table

        return submessage_table(reading, columns)
    from .entities import entity_table

    whole = entity_table(reading, name, columns)
    return whole.schema, iter(whole.to_batches())


def to_arrow(
    *captures: Input,
    table: str = "submessages",
    columns: str | Sequence[str] = (),
    display_filter: str | None = None,
    topic: Names = None,
    node: Names = None,
    count: int | None = None,
    port_mapping: PortMapping | str | None = None,
    msg_path: MessagePaths = None,
) -> "pyarrow.Table":
    """Return what `rtpslens export` writes as Parquet, for pandas or Polars. It takes captures as `analyze` does.

    `table` is `submessages`, whose `columns` are any fields of the display filter, or one of `participants`,
    `endpoints`, `topics`, `findings`, `hosts` and `processes`. Raises `InputError` for whatever cannot be read.
    """
    if table not in TABLES:
        raise InputError(f'there is no table "{table}"; there are {", ".join(TABLES)}')
    need_arrow()
    import pyarrow as pa

    from ..packets import Reader, optional_filter
    from .reading import Reading

    choose = optional_filter(display_filter)
    reader = Reader(
        sources_of(captures),
        needs=(),
        count=count,
        mapping=port_mapping_of(port_mapping),
        msg_paths=paths_of(msg_path),
        analyzes_first=True,
    )
    reading = Reading(reader, choose, several(topic), several(node))
    schema, batches = table_parts(reading, table, several(columns))
    plain = pa.schema([f.with_type(pa.string()) if pa.types.is_dictionary(f.type) else f for f in schema])
    return pa.Table.from_batches([batch.cast(plain) for batch in batches], plain)
