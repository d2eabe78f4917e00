"""What tshark's `-V`, `-O`, `-x`, `-T`, `-e` and `-E` ask for, as text."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from ...errors import InputError
from ..batch import Batch, Coded, cells, lines, text_lines
from ..context import EVERYTHING
from ..fields import field_types
from ..fields.lookup import field_named
from ..fields.payloads import MESSAGE
from ..fields.registry import FIELDS, Field
from ..fields.summary import LIST_NEEDS, WIRESHARK_LIST_NEEDS, list_columns
from . import text

#: The trees of a batch take many times its size.
_TREE_BATCH_BYTES = 700 << 10
_MESSAGE_WIDTH = 200
_SETTINGS = {
    "header": ("y", "n"),
    "bom": ("y", "n"),
    "occurrence": ("a", "f", "l"),
    "quote": ("n", "d", "s"),
    "separator": None,
    "aggregator": None,
}


class Printer(NamedTuple):
    """Renders batches in UTF-8. `opening` comes before the first frame, once the capture has proved readable."""

    render: Callable[[Batch], Iterable[bytes]]
    needs: Collection[str]
    opening: str = ""
    ending: str = ""
    separator: str = ""
    """`render` puts this before each frame, and the first must not have it."""
    batch_bytes: int | None = None


class Request(NamedTuple):
    """What the command line says about the output."""

    form: str = "text"
    names: Sequence[str] = ()
    settings: Sequence[str] = ()
    verbose: bool = False
    dump: bool = False
    protocols: str | None = None
    """The protocols that `-O`, `-J` or `-j` names."""
    with_list: bool = False
    """Whether the frame's line of the packet list is printed before each tree."""
    with_messages: bool = False
    as_wireshark: bool = False
    file: str = ""


def _settings(given: Sequence[str]) -> dict[str, str]:
    found = {}
    for key, _, value in (setting.partition("=") for setting in given):
        if key not in _SETTINGS:
            raise InputError(f"-E {key}: the settings are {', '.join(_SETTINGS)}")
        if not value or value not in (_SETTINGS[key] or [value]):
            raise InputError(f"-E {key} takes {' or '.join(_SETTINGS[key] or ('/t', '/s', 'a character'))}")
        found[key] = {"/t": "\t", "/s": " "}.get(value, value)
    return found


def _protocols(given: str | None) -> set[str] | None:
    if given is None:
        return None
    known = [name for name, field in FIELDS.items() if field.type is field_types.PROTOCOL] + ["data", "ros", "dds"]
    names = {name.partition(".")[0] for name in given.replace(",", " ").split()}
    if unknown := sorted(names.difference(known)):
        raise InputError(f'there is no protocol "{unknown[0]}"; there are {", ".join(known)}')
    return names


def _shortened(json: str) -> str:
    shown = MESSAGE.text(json[:_MESSAGE_WIDTH])
    return f"  {shown}…" if len(json) > _MESSAGE_WIDTH else f"  {shown}"


def _list(request: Request) -> Printer:
    gap = "\t" if request.form == "tabs" else " "

    def with_messages(batch: Batch) -> list[bytes]:
        column = MESSAGE.column(batch)
        messages = cells(column.frame, Coded.of(column.values, _shortened), "\n")
        return [lines(batch, [*list_columns(batch, "", gap=gap), messages])]

    if request.with_messages:
        return Printer(with_messages, {*LIST_NEEDS, *MESSAGE.needs})
    needs = WIRESHARK_LIST_NEEDS if request.as_wireshark else LIST_NEEDS
    return Printer(lambda batch: [lines(batch, list_columns(batch, "\n", request.as_wireshark, gap))], needs)


def _text(request: Request) -> Printer:
    protocols, listing = _protocols(request.protocols), _list(request)

    def list_lines(batch: Batch) -> list[str]:
        return [f"{line}\n" for line in text_lines(b"".join(listing.render(batch)))]

    def trees(batch: Batch) -> Iterable[bytes]:
        from .tree_text import text_trees

        endings = [f"\n{dump}\n" for dump in text.hex_dumps(batch)] if request.dump else "\n"
        return text_trees(batch, protocols, list_lines(batch) if request.with_list else "", endings)

    def dumps(batch: Batch) -> Iterable[bytes]:
        heads = [f"{line}\n" for line in list_lines(batch)] if request.with_list else [""] * len(batch.frames)
        return ["".join(map("{}{}\n".format, heads, text.hex_dumps(batch))).encode()]

    if request.verbose or protocols:
        return Printer(trees, EVERYTHING, batch_bytes=_TREE_BATCH_BYTES)
    if request.dump:
        return Printer(dumps, listing.needs if request.with_list else (), batch_bytes=_TREE_BATCH_BYTES)
    return listing


def _columns(request: Request, fields: list[Field], needs: Collection[str]) -> Printer:
    if not fields:
        raise InputError("-T fields needs at least one -e FIELD; `rtpslens fields` lists them")
    chosen = _settings(request.settings)
    quote = {"d": '"', "s": "'"}.get(chosen.get("quote", ""), "")
    layout = text.Layout(
        chosen.get("separator", "\t"), chosen.get("aggregator", ","), chosen.get("occurrence", "a"), quote
    )
    opening = "\ufeff" if chosen.get("bom") == "y" else ""
    if chosen.get("header") == "y":
        opening += f"{layout.separator.join(request.names)}\n"
    return Printer(lambda batch: [text.field_lines(batch, fields, layout)], needs, opening)


def printer_for(request: Request) -> Printer:
    fields = [field_named(name) for name in request.names]
    needs = frozenset[str]().union(*(field.needs for field in fields)) if fields else EVERYTHING | {"displayed"}
    _settings(request.settings)
    if fields and request.form in ("text", "tabs", "pdml"):
        raise InputError("-e needs -T fields, -T json or -T ek")
    if request.form in ("text", "tabs"):
        return _text(request)
    if request.dump:
        raise InputError("-x does not go with -T; ask for the bytes with -e udp.payload")
    if request.form == "fields":
        return _columns(request, fields, needs)
    from . import documents, tree_text

    protocols, size = _protocols(request.protocols), None if fields else _TREE_BATCH_BYTES
    if request.form == "ek":
        return Printer(partial(documents.ek_lines, fields=fields, protocols=protocols), needs, batch_bytes=size)
    if request.form == "pdml":
        render = partial(tree_text.pdml_trees, protocols=protocols)
        return Printer(render, needs, tree_text.pdml_opening(request.file), "</pdml>\n", batch_bytes=size)
    render = (
        partial(documents.json_fields, fields=fields) if fields else partial(tree_text.json_trees, protocols=protocols)
    )
    return Printer(render, needs, "[", "\n]\n", separator=",", batch_bytes=size)
