"""Connext's TypeCode, the older description that it took from CORBA. Each part stands where it is used."""

from functools import cache

from .. import types
from ..types import INT16, INT32, OCTET, UINT16, UINT32, Member, Sequence, String, Struct, Type, Union, UnusableType
from .connext_type_object import bound_of
from .layouts import cases, final
from .xtypes import Decoded, selected

_PRIMITIVES = {
    1: INT16,
    2: INT32,
    3: UINT16,
    4: UINT32,
    5: types.FLOAT32,
    6: types.FLOAT64,
    7: types.BOOLEAN,
    8: types.CHAR,
    9: OCTET,
    17: types.INT64,
    18: types.UINT64,
    19: types.FLOAT128,
    20: types.WCHAR,
}
_KIND_BITS, _WSTRING = 0xFF, 21
#: Flags that share a word with the kind.
_INDEXED, _FINAL, _MUTABLE = 0x80000000, 0x4000, 0x2000


@cache
def layout() -> Union:
    code = Union("TypeCode", UINT32, [], "final")

    def case(kinds: tuple[int, ...], /, **members: Type) -> tuple[tuple[int, ...], Type]:
        labels = (
            kind | indexed | flag for kind in kinds for indexed in (0, _INDEXED) for flag in (0, _FINAL, _MUTABLE)
        )
        return tuple(labels), final("Description", length=UINT16, **members)

    def listed(**members: Type) -> Sequence:
        return Sequence(final("Member", length=UINT16, name=String(), **members))

    field: dict[str, Type] = {"is_pointer": OCTET, "bits": INT16, "is_key": OCTET}
    alternatives = listed(is_pointer=OCTET, labels=Sequence(INT32), type=code)
    inherited = listed(**field, visibility=INT16, type=code)
    code.members += cases(
        primitive=case((0, *_PRIMITIVES)),
        struct=case((10,), name=String(), members=listed(**field, type=code)),
        union=case((11,), name=String(), default_index=INT32, discriminator=code, members=alternatives),
        enum=case((12,), name=String(), members=listed(value=INT32)),
        string=case((13, _WSTRING), bound=UINT32),
        sequence=case((14,), bound=UINT32, element=code),
        array=case((15,), bound=Sequence(UINT32), element=code),
        alias=case((16,), name=String(), is_pointer=OCTET, element=code),
        value=case((22,), name=String(), modifier=INT16, base=code, members=inherited),
    )
    return code


def build(code: Decoded, named: dict[str, Type] | None = None) -> Type:
    """Build a type from a decoded TypeCode. `named` keeps one type for each name, however often it is described."""
    named = {} if named is None else named
    (form, described), kind = selected(code), code["_d"] & _KIND_BITS
    if form == "_d" or not kind:
        raise UnusableType(f"its TypeCode has a part of the unknown kind {code['_d']:#x}")
    if form == "primitive":
        return _PRIMITIVES[kind]
    if form == "string":
        return String(bound_of(described["bound"]), wide=kind == _WSTRING)
    if "element" in described:
        element = build(described["element"], named)
        if form == "array":
            return types.Array(element, tuple(described["bound"]))
        return element if form == "alias" else Sequence(element, bound_of(described["bound"]))
    if described["name"] not in named:
        extensibility: types.Extensibility
        extensibility = "final" if code["_d"] & _FINAL else "mutable" if code["_d"] & _MUTABLE else "appendable"
        named[described["name"]] = _named(form, described, extensibility, named)
    return named[described["name"]]


def _named(form: str, described: Decoded, extensibility: types.Extensibility, named: dict[str, Type]) -> Type:
    name, members = described["name"], described["members"]
    if form == "enum":
        return types.Enum(name, {literal["value"]: literal["name"] for literal in members}, 32, extensibility)
    if form == "union":
        alternatives = []
        for index, member in enumerate(members):
            is_default = index == described["default_index"]
            labels = () if is_default else tuple(member["labels"])
            kind = build(member["type"], named)
            alternatives.append(Member(member["name"], kind, index + 1, labels=labels, is_default=is_default))
        return Union(name, build(described["discriminator"], named), alternatives, extensibility)
    base = build(described["base"], named) if form == "value" and described["base"]["_d"] & _KIND_BITS else None
    if not (base is None or isinstance(base, Struct)):
        raise UnusableType(f"the base of {name} is not a struct")
    fields = [
        Member(member["name"], build(member["type"], named), number, key=member["is_key"] == 1)
        for number, member in enumerate(members, len(base.all_members) if base else 0)
    ]
    return Struct(name, fields, extensibility, base)
