"""The tree's lines for the parameters that describe an endpoint's type."""

from collections.abc import Iterator
from typing import Any

from ...wire.discovery import TypeParameter
from .items import Item
from .leaves import Leaf
from .registry import nameless
from .values import CONNEXT, for_the_tree, reads


def _as_idl(parameter: TypeParameter) -> Iterator[tuple[str, str]]:
    from ...payload.announced.descriptions import announced_type
    from ...payload.idl.writer import IdlWriter

    if announced := announced_type(parameter):
        yield from (("IDL", line) for line in IdlWriter().lines(announced.type))


def _as_hashes(parameter: TypeParameter) -> Iterator[tuple[str, str]]:
    from ...payload.announced.descriptions import in_parameter
    from ...payload.announced.xtypes import identifier_bytes
    from ...payload.cdr import Misfit

    def shown(with_size: dict[str, Any]) -> str:
        return f"{(identifier_bytes(with_size['id']) or b'').hex() or 'none'}, of {with_size['size']:,} bytes"

    try:
        levels = in_parameter(parameter).decode()
    except Misfit:
        return
    for level, described in levels.items():
        if described:
            yield f"{level.capitalize()} type", shown(described["type"])
            yield from ((f"{level.capitalize()} dependency", shown(each)) for each in described["dependencies"])


def _read(leaf: Leaf, content: bytes, depth: int) -> list[Item]:
    """The decoder is slow to load, so the functions above import it only when a tree has such a parameter."""
    parameter = TypeParameter(leaf.path[0], content, leaf.earlier._params.order)
    lines = _as_hashes(parameter) if parameter.name == "TYPE_INFORMATION" else _as_idl(parameter)
    items = [Item(nameless(label), text, 0, len(content), depth) for label, text in lines]
    return items or for_the_tree(leaf, content, depth)


reads("TYPE_INFORMATION TYPE_OBJECT", _read)
reads(" ".join(CONNEXT + name for name in ("TYPE_OBJECT", "COMPRESSED_TYPE_OBJECT", "TYPECODE")), _read)
