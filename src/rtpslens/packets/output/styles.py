"""How each form of the detail tree puts labels and values into words."""

import struct
from typing import Any

from ... import scan
from ...common.terminal import printable
from ..fields import field_types
from ..fields.items import HIDDEN, SLOTS, Decoded, Item, slot_of
from ..fields.registry import Field

#: The words of a slot, and of a record in a block of PDML.
_SLOT, _PDML_RECORD = struct.Struct("<3q"), struct.Struct("<4q")
_XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


class Style:
    """How values are put into words. It remembers the texts of values that come again."""

    writer: type[scan.TreeText] = scan.TreeText
    is_for_programs = False
    """Whether the output is for programs.

    It then has the hidden fields too, and leaves out the layers that were not asked for.
    """

    def __init__(self) -> None:
        self.labels: list[bytes] = []
        self.slots = bytearray()
        self._known_slots = 0
        self._texts: dict[Field, dict[Any, bytes]] = {}

    def text(self, field: Field, value: Any) -> str:
        return field.shown(value)

    def shows_number(self, field: Field) -> bool:
        """Whether a numeric field is shown as its number alone."""
        return not field.names and field.type is not field_types.BOOLEAN

    def texts(self, field: Field, values: list[Any]) -> list[bytes]:
        known = self._texts.setdefault(field, {})
        if len(known) > 1024:
            known.clear()
        return [known.get(value) or known.setdefault(value, self.text(field, value).encode()) for value in values]

    def learn_slots(self) -> None:
        for field, depth in SLOTS[self._known_slots :]:
            self.add_slot(field, depth)
        self._known_slots = len(SLOTS)

    def add_slot(self, field: Field, depth: int) -> None:
        label = "    " * depth + field_types.TEXT.text(field.label)
        self.labels.append((label if field.type is field_types.PROTOCOL else f"{label}: ").encode())

    def line(self, slot: int, item: Item, text: bytes) -> bytes:
        if slot >= self._known_slots:
            self.learn_slots()
        return b"%b%b\n" % (self.labels[slot], text)

    def part(self, offset: int, block: bytes) -> bytes:
        """Return a block as it stands within another."""
        return block

    def block(self, decoded: Decoded) -> bytes:
        """Return the lines of decoded items, in the form that the writer takes for a block."""
        if (block := decoded.memo.get(self)) is None:
            shown = (item for item in decoded.own_items if item.depth != HIDDEN)
            own = [self.line(slot_of(i.field, i.depth), i, self.text(i.field, i.value).encode()) for i in shown]
            parts = (self.part(offset, self.block(part)) for offset, part in decoded.parts())
            block = decoded.memo[self] = b"".join([*own, *parts])
        return block


def json_text(field: Field, value: Any) -> str:
    """Return a value as tshark's JSON, EK and PDML have it."""
    if isinstance(value, bytes) and field.type is not field_types.IPV6:
        return value.hex(":")
    return value if isinstance(value, str) else field.type.text(value)


class JsonStyle(Style):
    writer, is_for_programs = scan.TreeJson, True

    def __init__(self) -> None:
        super().__init__()
        self._keys: dict[str, int] = {}

    def text(self, field: Field, value: Any) -> str:
        return "" if field.type is field_types.PROTOCOL else _escaped(json_text(field, value))

    def shows_number(self, field: Field) -> bool:
        return True

    def _key(self, name: str) -> int:
        if name not in self._keys:
            self._keys[name] = len(self.labels)
            self.labels.append(f'"{_escaped(name)}": '.encode())
        return self._keys[name]

    def add_slot(self, field: Field, depth: int) -> None:
        name = field.name or field.label
        if field.type is field_types.PROTOCOL:
            self.slots += _SLOT.pack(depth, 0, self._key(name))
        else:
            self.slots += _SLOT.pack(depth, self._key(name) + 1, self._key(f"{name}_tree"))

    def line(self, slot: int, item: Item, text: bytes) -> bytes:
        return struct.pack("<II", len(text), slot) + text


def _escaped(text: str) -> str:
    """Anything but ASCII is escaped too, so that captured text cannot drive a terminal."""
    if text.isascii() and text.isprintable() and '"' not in text and "\\" not in text:
        return text
    import json

    return json.dumps(text)[1:-1].replace("\x7f", "\\u007f")


def attribute(text: str) -> str:
    return printable(text).translate(_XML_ESCAPES)


class PdmlStyle(Style):
    writer, is_for_programs = scan.TreePdml, True

    def text(self, field: Field, value: Any) -> str:
        if field.type is field_types.PROTOCOL:
            return ""
        shown, plain = field.shown(value), json_text(field, value)
        return attribute(shown) if shown == plain else f"{attribute(shown)}\0{attribute(plain)}"

    def add_slot(self, field: Field, depth: int) -> None:
        has_value = field.type is not field_types.PROTOCOL
        start = f'{"  " * (depth + 1)}<{"field" if depth else "proto"} name="{field.name}"'
        label = attribute(f"{field.label}: " if has_value else field.label)
        self.labels.append(f'{start} {"showname" if has_value or field.name else "show"}="{label}'.encode())
        self.slots += _SLOT.pack(depth, has_value, 0)

    def line(self, slot: int, item: Item, text: bytes) -> bytes:
        return _PDML_RECORD.pack(slot, item.at, item.size, len(text)) + text

    def part(self, offset: int, block: bytes) -> bytes:
        return _PDML_RECORD.pack(-1, offset, 0, 0) + block + _PDML_RECORD.pack(-1, -offset, 0, 0)


#: Blocks are remembered by their style, so there is one of each.
TEXT_STYLE, JSON_STYLE, PDML_STYLE = Style(), JsonStyle(), PdmlStyle()
