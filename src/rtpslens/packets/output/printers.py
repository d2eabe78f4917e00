"""What tshark's `-V`, `-x`, `-T`, `-e` and `-E` ask for, as text."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ...errors import InputError
from ..batch import Batch, Coded, cells, lines
from ..context import EVERYTHING
from ..fields.lookup import field_named
from ..fields.payloads import MESSAGE
from ..fields.summary import LIST_NEEDS, list_columns
from . import text

#: Frames whose trees are made at once. More would take memory, and fewer time.
_TREES_AT_ONCE = 384
_MESSAGE_WIDTH = 200
_SETTINGS = {
    "header": ("y", "n"),
    "bom": ("y", "n"),
    "occurrence": ("a", "f", "l"),
    "quote": ("n", "d", "s"),
    "separator": None,
    "aggregator": None,
}


class Printer:
    """Its output is UTF-8. `opening` comes before the first frame, but only once the capture has proved readable."""

    def __init__(self, render: Callable[[Batch], Iterable[bytes]], needs: Iterable[str], opening: str = "") -> None:
        self._render, self.needs, self._opening = render, frozenset(needs), opening.encode(errors="replace")

    def texts(self, batch: Batch) -> Iterator[bytes]:
        opening, self._opening = self._opening, b""
        yield opening
        yield from self._render(batch) if len(batch.frames) else ()

    def ending(self) -> bytes:
        return self._opening


class _JsonPrinter(Printer):
    _separator = b""

    def texts(self, batch: Batch) -> Iterator[bytes]:
        for documents in super().texts(batch):
            if documents.startswith(b" "):
                yield self._separator
                self._separator = b",\n"
            yield documents

    def ending(self) -> bytes:
        return super().ending() + b"\n]\n"


def _settings(given: Sequence[str]) -> dict[str, str]:
    found = {}
    for key, _, value in (setting.partition("=") for setting in given):
        if key not in _SETTINGS:
            raise InputError(f"-E {key}: the settings are {', '.join(_SETTINGS)}")
        if not value or value not in (_SETTINGS[key] or [value]):
            raise InputError(f"-E {key} takes {' or '.join(_SETTINGS[key] or ('/t', '/s', 'a character'))}")
        found[key] = {"/t": "\t", "/s": " "}.get(value, value)
    return found


def _shortened(json: str) -> str:
    return f"  {MESSAGE.text(json[:_MESSAGE_WIDTH])}{'…' * (len(json) > _MESSAGE_WIDTH)}"


def _with_messages(batch: Batch) -> list[bytes]:
    column = MESSAGE.column(batch)
    return [lines(batch, [*list_columns(batch, ""), cells(column.frame, Coded.of(column.values, _shortened), "\n")])]


def _in_pieces(render: Callable[[Batch], str]) -> Callable[[Batch], Iterable[bytes]]:
    return lambda batch: (render(piece).encode() for piece in batch.pieces(_TREES_AT_ONCE))


def _trees(batch: Batch, dump: bool) -> str:
    from .tree_formats import trees

    blocks = trees(batch)
    if dump:
        return "".join(map("{}\n\n{}\n".format, blocks, text.hex_dumps(batch)))
    return "\n\n".join([*blocks, ""])


def printer_for(
    form: str, names: Sequence[str], settings: Sequence[str], verbose: bool, dump: bool, with_messages: bool
) -> Printer:
    fields, chosen = [field_named(name) for name in names], _settings(settings)
    needs = frozenset[str]().union(*(field.needs for field in fields))
    if form == "text" and fields:
        raise InputError("-e needs -T fields or -T json")
    if form != "text" and dump:
        raise InputError("-x does not go with -T; ask for the bytes with -e udp.payload")
    if form == "json":
        from .tree_formats import json_fields, json_trees

        render = (lambda batch: json_fields(batch, fields)) if fields else json_trees
        return _JsonPrinter(_in_pieces(lambda batch: ",\n".join(render(batch))), needs if fields else EVERYTHING, "[\n")
    if form == "fields":
        if not fields:
            raise InputError("-T fields needs at least one -e FIELD; `rtpslens fields` lists them")
        quote = {"d": '"', "s": "'"}.get(chosen.get("quote", ""), "")
        layout = text.Layout(
            chosen.get("separator", "\t"), chosen.get("aggregator", ","), chosen.get("occurrence", "a"), quote
        )
        header = f"{layout.separator.join(names)}\n" if chosen.get("header") == "y" else ""
        opening = "\ufeff" * (chosen.get("bom") == "y") + header
        return Printer(lambda batch: [text.field_lines(batch, fields, layout)], needs, opening)
    if verbose:
        return Printer(_in_pieces(lambda batch: _trees(batch, dump)), EVERYTHING)
    if dump:
        return Printer(_in_pieces(lambda batch: "\n".join([*text.hex_dumps(batch), ""])), ())
    if with_messages:
        return Printer(_with_messages, {*LIST_NEEDS, *MESSAGE.needs})
    return Printer(lambda batch: [lines(batch, list_columns(batch, "\n"))], LIST_NEEDS)
