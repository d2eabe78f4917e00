"""Decoded values as people read them."""

import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from ..common.terminal import printable
from . import types
from .cdr import SHOWN_ELEMENTS
from .members import element_of, member_types, shortest_float32
from .types import Array, Map, Sequence, Struct, Type

#: A value that takes more characters than this is spread over lines, if it has parts.
WIDTH = 100
_SHOWN_BYTES = 32
_INDENT = "  "
_INDEXES = [f"[{index}]" for index in range(SHOWN_ELEMENTS)]
#: Python prints numbers of these types just as they are to be shown.
_PLAIN = frozenset((*types.INTEGERS, types.OCTET, types.FLOAT64))


def inline(value: Any, kind: Type) -> str:
    """Return a value on one line, with long collections shortened."""
    return _text(value, kind, None, sys.maxsize)


def outline(value: dict[str, Any], kind: Type) -> str:
    """Return a line for each member of a value, and more for one that does not fit. Each line starts with a newline."""
    return _text(value, kind, _INDENT, 0).replace(": \n", ":\n")  # after a name whose parts follow on their own lines


def _text(value: Any, kind: Type, indent: str | None, room: int) -> str:
    """Return a value on one line. If it has parts and is wider than `room`, return a line for each, with `indent`."""
    if isinstance(value, dict):
        return _map(value, kind, indent, room) if isinstance(kind, Map) else _members(value, kind, indent, room)
    if isinstance(value, str):
        return printable(value if isinstance(kind, types.Enum) else '"' + value.replace('"', '\\"') + '"')
    if isinstance(value, list):
        assert isinstance(kind, (Sequence, Array))
        return _elements(value, element_of(kind), indent, room)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes):
        more = f"… ({len(value):,} bytes)" if len(value) > _SHOWN_BYTES else ""
        return f"0x{value[:_SHOWN_BYTES].hex()}{more}" if value else "[]"
    return "null" if value is None else repr(shortest_float32(value) if kind is types.FLOAT32 else value)


def _place(name: str, indent: str | None) -> tuple[str | None, int]:
    """Return the indent of a named value's own parts, and the room that its name leaves on the line."""
    return (None, sys.maxsize) if indent is None else (indent + _INDENT, WIDTH - len(indent) - len(name))


def _writer(kind: Type) -> Callable[[Any, Type, str | None, int], str]:
    """Return what writes a value of this type that is not null. A struct needs none of the tests in `_text`."""
    return _members if isinstance(kind, Struct) else _text


class _Layout(NamedTuple):
    """How the members of a struct or a union are written. The two templates have a `%s` for each member."""

    line: str
    lines: str
    converted: list[tuple[int, Callable[..., str], Type, str | None, int]]
    """The members that are no plain numbers: the index of each, what writes it, its type and its `_place`."""


@lru_cache(maxsize=4096)
def _layout(kind: Type, names: tuple[str, ...], indent: str | None, has_nulls: bool) -> _Layout:
    kinds = member_types(kind)
    members = [printable(name).replace("%", "%%") + ": %s" for name in names]
    converted = [
        (index, _text if has_nulls else _writer(kinds[name]), kinds[name], *_place(printable(name), indent))
        for index, name in enumerate(names)
        if has_nulls or kinds[name] not in _PLAIN
    ]
    return _Layout(f"{{{', '.join(members)}}}", "".join(f"\n{indent}{member}" for member in members), converted)


def _members(value: dict[str, Any], kind: Type, indent: str | None, room: int) -> str:
    texts = list(value.values())
    one_line, lines, converted = _layout(kind, tuple(value), indent, None in texts)
    for index, write, member, inner_indent, inner_room in converted:
        texts[index] = write(texts[index], member, inner_indent, inner_room)
    if room > 0 and len(line := one_line % tuple(texts)) <= room and "\n" not in line:
        return line
    return lines % tuple(texts)


def _elements(value: list[Any], element: Type, indent: str | None, room: int) -> str:
    shown = value[:SHOWN_ELEMENTS]
    if not (shown and isinstance(shown[0], (dict, list))):
        if element is types.FLOAT32:
            texts = list(map(repr, map(shortest_float32, shown)))
        else:
            texts = list(map(repr, shown)) if element in _PLAIN else [inline(each, element) for each in shown]
        return f"[{', '.join(texts + _more(value))}]"
    write, (inner_indent, inner_room) = _writer(element), _place("", indent)
    texts = [
        write(each, element, inner_indent, inner_room - len(name)) for name, each in zip(_INDEXES, shown, strict=False)
    ]
    more = _more(value)
    return _fitted(f"[{', '.join(texts + more)}]", _INDEXES, texts, more, indent, room)


def _map(value: dict[Any, Any], kind: Map, indent: str | None, room: int) -> str:
    shown = [(inline(key, kind.key), each) for key, each in list(value.items())[:SHOWN_ELEMENTS]]
    names, texts = (
        [name for name, _ in shown],
        [_text(each, kind.element, *_place(name, indent)) for name, each in shown],
    )
    line = f"{{{', '.join([*map('{}: {}'.format, names, texts), *_more(value)])}}}"
    return _fitted(line, names, texts, _more(value), indent, room)


def _more(collection: list[Any] | dict[Any, Any]) -> list[str]:
    return [f"… ({len(collection):,} in all)"] if len(collection) > SHOWN_ELEMENTS else []


def _fitted(line: str, names: list[str], texts: list[str], more: list[str], indent: str | None, room: int) -> str:
    """Return a collection's one line if it fits, and otherwise a line for each element."""
    if len(line) <= room and "\n" not in line:
        return line
    return f"\n{indent}".join(["", *map("{}: {}".format, names, texts), *more])
