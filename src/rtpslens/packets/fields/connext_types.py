"""Wireshark's fields for Connext's TypeObject and TypeCode. They are for filters and columns, not the tree."""

import struct
from collections.abc import Iterator
from typing import Any

from ...wire.discovery import TypeParameter
from . import data, framing
from .field_types import BOOLEAN, BYTES, NUMBER, TEXT, hexadecimal, signed
from .items import HIDDEN, Item
from .leaves import Leaf
from .registry import Field
from .submessage_fields import UNCOMPRESSED_SIZE
from .values import CONNEXT, LeafReader, own, reads

_Values = Iterator[tuple[Field, Any]]
_Description = dict[str, Any]

_OBJECT = {
    name: own(f"type_object.{name}", form, label)
    for name, form, label in (
        ("type_id.discr", NUMBER, "TypeId (_d)"),
        ("primitive_type_id", hexadecimal(4), "Type Id"),
        ("type_id", hexadecimal(16), "Type Id"),
        ("base_primitive_type_id", hexadecimal(4), "Base Id"),
        ("base_type_id", hexadecimal(16), "Base Type Id"),
        ("module_name", TEXT, "Module name"),
        ("property.name", TEXT, "The name of a type"),
        ("member.name", TEXT, "The name of a member"),
        ("annotation.member_id", NUMBER, "Member Id"),
        ("union.label", NUMBER, "Label"),
        ("bound", NUMBER, "Bound"),
        ("shared", BOOLEAN, "Element shared"),
        ("enum.name", TEXT, "Enum name"),
        ("enum.value", NUMBER, "Enum value"),
    )
}
_FLAGS = own("flag.typeflags", hexadecimal(4), "Flags")
_TYPE_BITS, _MEMBER_BITS = (
    [framing.flag_field(f"typeflags.{name}") for name in names.split()]
    for names in ("final mutable nested", "key optional shareable union_default")
)
_COMPRESSED = own("param.compressed_serialized_typeobject", BYTES, "Compressed serialized type object")


def _chosen(union: _Description) -> tuple[str, Any]:
    """Return the name and the value of a decoded union's member."""
    return next(((name, value) for name, value in union.items() if name != "_d"), ("", None))


def _type_id(type_id: _Description, prefix: str = "") -> _Values:
    yield _OBJECT["type_id.discr"], type_id["_d"]
    if "hash" in type_id:
        yield _OBJECT[f"{prefix}type_id"], signed(type_id["hash"])
    else:
        yield _OBJECT[f"{prefix}primitive_type_id"], type_id["primitive"]


def _flags(value: int, bits: list[Field]) -> _Values:
    yield _FLAGS, value
    for bit in reversed(range(len(bits))):
        yield bits[bit], value >> bit & 1


def _library(elements: list[_Description]) -> _Values:
    for form, described in map(_chosen, elements):
        if form == "module":
            yield _OBJECT["module_name"], described["name"]
            yield from _library(described["library"])
        elif form not in ("", "bitmask", "map"):  # Wireshark reads neither
            yield from _flags(described["property"]["flags"], _TYPE_BITS)
            yield from _type_id(described["property"]["id"])
            yield _OBJECT["property.name"], described["property"]["name"]
            yield from _contents(form, described)


def _contents(form: str, described: _Description) -> _Values:
    if form in ("alias", "struct"):
        yield from _type_id(described.get("base") or described["element"], "base_")
    elif form == "enum":
        yield _OBJECT["bound"], described["bit_bound"]
    elif form != "union":
        yield from _type_id(described["element"])
        yield _OBJECT["shared"], int(bool(described.get("shared")))
        for bound in described["bound"] if form == "array" else [described["bound"]]:
            yield _OBJECT["bound"], bound
    for constant in described.get("constants") or ():
        yield from ((_OBJECT["enum.value"], constant["value"]), (_OBJECT["enum.name"], constant["name"]))
    for member in described.get("members") or ():
        yield from _flags(member["property"]["flags"], _MEMBER_BITS)
        yield _OBJECT["annotation.member_id"], member["property"]["id"]
        yield from _type_id(member["property"]["type"])
        yield _OBJECT["member.name"], member["property"]["name"]
        for label in member["labels"] or ():
            yield _OBJECT["union.label"], label & 0xFFFFFFFF


def _type_object(described: _Description) -> _Values:
    yield from _library(described["library"])
    yield from _type_id(described["the_type"])


_CODE = {
    name: own(name, TEXT, about="In a TypeCode")
    for name in ["struct", "union", "member_name", "sequence", "array", "bitfield", "datatype"]
}
_CASE = own("union_case", NUMBER, "case", about="In a TypeCode")
_KIND_NAMES = dict(enumerate(("short", "long", "unsigned short", "unsigned long", "float", "double", "boolean"), 1))
_KIND_NAMES |= {8: "char", 9: "octet", 13: "string", 17: "longlong", 18: "unsigned long long", 19: "long double"}
_KIND_NAMES |= {20: "wchar", 21: "wstring"}


def _type_code(code: _Description, shown_as: str = "datatype", is_bitfield: bool = False) -> _Values:
    """Wireshark shows a TypeCode as lines of IDL. A line's field says what it declares, and its value of which type."""
    form, described = _chosen(code)
    name = _KIND_NAMES.get(code["_d"] & 0x7FFFFFFF) or "<unknown type>"
    if name == "<unknown type>" and code["_d"] & 0x7FFFFF00:
        form = ""  # Wireshark does not know the flags for extensibility
    if form in ("sequence", "array"):
        yield from _type_code(described["element"], form, is_bitfield)
        return
    if form == "string":
        name = f"{name}<{described['bound']}>"
    elif form == "alias" or (form in ("struct", "enum") and shown_as == "sequence"):
        name = described["name"]
    elif form == "value":
        name = f"valuetype '{described['name']}'"
    elif form in ("struct", "enum", "union"):
        yield _CODE["union" if form == "union" else "struct"], described["name"]
        name = described["name"] if shown_as == "sequence" else "}"
        members = [] if shown_as == "sequence" else described["members"]
        for member in members:
            if form == "enum":
                yield _CODE["member_name"], member["name"]
                continue
            yield from ((_CASE, label & 0xFFFFFFFF) for label in member.get("labels", ()))
            yield from _type_code(member["type"], is_bitfield=member.get("bits", 0) != -1 and not member["is_pointer"])
    yield _CODE["bitfield" if is_bitfield and shown_as == "datatype" else shown_as], name[:39]


def _read(leaf: Leaf, content: bytes, depth: int) -> list[Item]:
    from ...payload.announced import descriptions  # slow to load, and seldom needed
    from ...payload.cdr import Misfit
    from ...payload.types import UnusableType

    name, order, items = leaf.path[0], leaf.earlier._params.order, []
    if name == "COMPRESSED_TYPE_OBJECT" and len(content) >= 12:
        method, size = struct.unpack_from(f"{order}II", content)
        items += [Item(data.COMPRESSION, method, 0, 4, depth), Item(UNCOMPRESSED_SIZE, size, 4, 4, depth)]
        items.append(Item(_COMPRESSED, content[12:], 12, len(content) - 12, depth))
    try:
        described = descriptions.in_parameter(TypeParameter(name, content, order)).decode()
        for field, value in (_type_code if name == "TYPECODE" else _type_object)(described):
            if value is not None:
                items.append(Item(field, value, len(content) - 1, 0, HIDDEN))
    except (Misfit, UnusableType, KeyError, TypeError):
        pass  # a part is missing, and the fields end there
    return items


_OBJECT_FIELDS = (*_OBJECT.values(), _FLAGS, *_TYPE_BITS, *_MEMBER_BITS)
reads(f"{CONNEXT}TYPE_OBJECT", LeafReader(_read, _OBJECT_FIELDS))
reads(
    f"{CONNEXT}COMPRESSED_TYPE_OBJECT",
    LeafReader(_read, (*_OBJECT_FIELDS, data.COMPRESSION, UNCOMPRESSED_SIZE, _COMPRESSED)),
)
reads(f"{CONNEXT}TYPECODE", LeafReader(_read, (*_CODE.values(), _CASE)))
