"""Prints the answer of a look-up command, without the report's heavier machinery."""

import json
from collections.abc import Iterable

import msgspec

from ..common.terminal import printable
from .output import note, written


def answer(form: str, value: object, lines: Iterable[str], notes: Iterable[str] = ()) -> None:
    """Print `value` as JSON, which includes its notes. For text, print the lines, with the notes on standard error."""
    with written(None) as file:
        if form == "json":
            print(json.dumps(msgspec.to_builtins(value), indent=2), file=file)
            return
        for line in lines:
            print(printable(line), file=file)
    for text in dict.fromkeys(notes):
        note(f"note: {text}")
