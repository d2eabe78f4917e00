"""Decoded values as people read them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ..common.terminal import printable
from . import types
from .cdr import SHOWN_ELEMENTS
from .members import element_of, member_types, shortest_float32
from .types import Array, Map, Sequence, Type

#: A value that takes more characters than this is spread over lines, if it has parts.
WIDTH = 100
_SHOWN_BYTES = 32
_member_types = lru_cache(maxsize=1024)(member_types)


def _parts(value: Any, kind: Type) -> list[tuple[str, Any, Type]]:
    """Return the name, the value and the type of each member, or of each element that is shown."""
    if isinstance(kind, (Sequence, Array)):
        element = element_of(kind)
        return [(f"[{index}]", each, element) for index, each in enumerate(value[:SHOWN_ELEMENTS])]
    if isinstance(kind, Map):
        return [(inline(key, kind.key), each, kind.element) for key, each in list(value.items())[:SHOWN_ELEMENTS]]
    kinds = _member_types(kind)
    return [(printable(name), each, kinds[name]) for name, each in value.items()]


def inline(value: Any, kind: Type) -> str:
    """Return a value on one line, with long collections shortened."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (int, float)):
        return repr(shortest_float32(value) if kind is types.FLOAT32 else value)
    if isinstance(value, str):
        return printable(value if isinstance(kind, types.Enum) else '"' + value.replace('"', '\\"') + '"')
    if isinstance(value, bytes):
        more = f"… ({len(value):,} bytes)" if len(value) > _SHOWN_BYTES else ""
        return f"0x{value[:_SHOWN_BYTES].hex()}{more}" if value else "[]"
    if value is None:
        return "null"
    parts = _parts(value, kind)
    more = f", … ({len(value):,} in all)" if len(value) > len(parts) else ""
    if isinstance(value, list):
        return f"[{', '.join([inline(each, part) for _, each, part in parts])}{more}]"
    return f"{{{', '.join([f'{name}: {inline(each, part)}' for name, each, part in parts])}{more}}}"


def outline(value: Any, kind: Type, indent: str = "  ") -> Iterator[str]:
    """Yield a line for each member of a value, and more for a member that does not fit on one."""
    parts = _parts(value, kind)
    for name, each, part in parts:
        text = inline(each, part)
        has_parts = isinstance(each, dict) or (isinstance(each, list) and each and isinstance(each[0], (dict, list)))
        if has_parts and len(indent) + len(name) + len(text) > WIDTH:
            yield f"{indent}{name}:"
            yield from outline(each, part, f"{indent}  ")
        else:
            yield f"{indent}{name}: {text}"
    if len(value) > len(parts):
        yield f"{indent}… ({len(value):,} in all)"
