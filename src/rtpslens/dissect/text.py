"""Hex dumps and columns of fields, as tshark prints them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from . import forms
from .batch import Batch, by_frame, mapped
from .registry import Field

_PRINTABLE = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))


def hex_dump(data: bytes) -> str:
    digits, characters = data.hex(" "), data.translate(_PRINTABLE).decode()
    rows = range(0, len(data), 16)
    return "".join([f"{at:04x}  {digits[3 * at : 3 * at + 47]:47}   {characters[at : at + 16]}\n" for at in rows])


def hex_dumps(batch: Batch) -> list[str]:
    dumps = []
    completing = set(batch.rows("completed").frame.tolist())
    for row, *own in batch.frames.each("frame", "start", "end"):
        if row in completing:
            titles = ("Frame", "Reassembled")
            parts = enumerate(batch.sources(row))
            dumps.append(
                "".join(f"{titles[n > 0]} ({b - a} bytes):\n{hex_dump(batch.data[a:b])}" for n, (a, b) in parts)
            )
        else:
            dumps.append(hex_dump(batch.data[own[0] : own[1]]))
    return dumps


class Layout(NamedTuple):
    """What `-E` sets."""

    separator: str = "\t"
    aggregator: str = ","
    occurrence: str = "a"
    quote: str = ""


def _defused(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def field_lines(batch: Batch, fields: Sequence[Field], layout: Layout) -> str:
    columns = []
    for field in fields:
        column = field.column(batch)
        if layout.occurrence != "a" and len(column.at):
            changes = column.frame[1:] != column.frame[:-1]
            column = column.where(np.append(True, changes) if layout.occurrence == "f" else np.append(changes, True))
        texts, quote = field.texts(column.values), layout.quote
        if field.form is forms.TEXT or field.form is forms.ANY:
            if quote or layout.separator in (",", ";"):
                texts = np.where([isinstance(value, str) for value in column.values], mapped(_defused, texts), texts)
            texts = mapped(lambda text: text.replace(layout.quote, 2 * layout.quote), texts) if quote else texts
        cells = by_frame(batch, column.frame, texts, layout.aggregator)
        columns.append([cell and f"{quote}{cell}{quote}" for cell in cells] if quote else cells)
    lines = columns[0] if len(columns) == 1 else list(map(layout.separator.join, zip(*columns, strict=True)))
    return "\n".join([*lines, ""])
