"""Hex dumps and columns of fields, as tshark prints them."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import scan
from ..batch import Batch, Coded, cells, lines
from ..fields import field_types
from ..fields.registry import FIELDS, Field, nameless
from .headings import headings


def hex_dumps(batch: Batch) -> list[str]:
    dumps = []
    completing = set(batch.rows("completed").frame.tolist())
    datagrams = set(FIELDS["ip.fragments"].column(batch).frame.tolist())
    for row, start, end in batch.frames.each("frame", "start", "end"):
        if row in completing:
            frame, *completed = (batch.data[first:last] for first, last in batch.sources(row))
            title = "Reassembled IPv4" if row in datagrams else "Reassembled"
            titled = [("Frame", frame), *((title, content) for content in completed)]
            dumps.append(
                "".join(f"{name} ({len(content)} bytes):\n{scan.hex_dump(content)}" for name, content in titled)
            )
        else:
            dumps.append(scan.hex_dump(batch.data[start:end]))
    return dumps


class Layout(NamedTuple):
    """What `-E` sets."""

    separator: str = "\t"
    aggregator: str = ","
    occurrence: str = "a"
    quote: str = ""


def _for_a_spreadsheet(field: Field, quote: str, value: Any) -> str:
    """Return a cell's text, guarded if a spreadsheet would run it as a formula."""
    text = field.text(value).replace(quote, 2 * quote)
    return f"'{text}" if isinstance(value, str) and text.startswith(("=", "+", "-", "@")) else text


def field_lines(batch: Batch, fields: Sequence[Field], layout: Layout) -> bytes:
    columns = []
    is_csv = layout.quote or layout.separator in (",", ";")
    for index, field in enumerate(fields, 1):
        column = field.column(batch)
        if field.type is field_types.PROTOCOL and (titles := headings(batch, field.name)):
            column = column._replace(values=Coded(titles.codes, [field.label + text for text in titles.texts]).array())
            field = nameless(field.label)
        if layout.occurrence != "a" and len(column.at):
            changes = column.frame[1:] != column.frame[:-1]
            column = column.where(np.append(True, changes) if layout.occurrence == "f" else np.append(changes, True))
        text = partial(_for_a_spreadsheet, field, layout.quote) if is_csv else field.text
        is_decimal = field.type in (field_types.NUMBER, field_types.BOOLEAN, field_types.SECONDS)
        texts = None if is_decimal else Coded.of(column.values, text)
        if texts and field.name == "rtps.sm.flags":  # those of a sample in a batch have two bytes
            texts[column.size == 2] = Coded.of(column.values[column.size == 2], field_types.hexadecimal(4).text)
        columns.append(
            cells(
                column.frame,
                texts or column.values,
                layout.separator if index < len(fields) else "\n",
                between=layout.aggregator,
                around=layout.quote,
                decimals=9 if field.type is field_types.SECONDS else 0,
            )
        )
    return lines(batch, columns)
