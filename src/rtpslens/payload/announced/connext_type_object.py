"""Connext's TypeObject, which is that of XTypes 1.1: a library of types that refer to each other by a hash."""

from functools import cache
from typing import Any

from .. import types
from ..types import INT16, INT32, UINT16, UINT32, Member, Sequence, String, Struct, Type, Union, UnusableType
from .layouts import Builder, cases, final, mutable, union
from .xtypes import Decoded, selected

_PRIMITIVES = dict(
    enumerate(
        (
            *(types.BOOLEAN, types.OCTET, INT16, UINT16, INT32, UINT32, types.INT64, types.UINT64),
            *(types.FLOAT32, types.FLOAT64, types.FLOAT128, types.CHAR, types.WCHAR),
        ),
        start=1,
    )
)
_FINAL, _MUTABLE = 1, 2
_KEY, _OPTIONAL, _DEFAULT = 1, 2, 8


@cache
def layout() -> Struct:
    type_id = union("TypeId", INT16, "final", primitive=((0, *_PRIMITIVES), INT16), hash=((), types.UINT64))
    about = (0, final("TypeProperty", flags=UINT16, id=type_id, name=String()))
    member = mutable(
        "Member",
        property=(0, final("MemberProperty", flags=UINT16, id=UINT32, type=type_id, name=String())),
        labels=(100, Sequence(INT32)),
    )
    constants = (101, Sequence(final("EnumeratedConstant", value=INT32, name=String())))
    collection: dict[str, tuple[int, Type]] = {"property": about, "element": (100, type_id)}
    element = Union("TypeLibraryElement", INT16, [], "mutable")
    element.members += cases(
        enum=((0x0E,), mutable("EnumerationType", property=about, bit_bound=(100, UINT32), constants=constants)),
        bitmask=((0x0F,), mutable("BitSetType", property=about, bit_bound=(100, UINT32), constants=constants)),
        alias=((0x10,), mutable("AliasType", **collection)),
        array=((0x11,), mutable("ArrayType", **collection, bound=(200, Sequence(UINT32)))),
        sequence=((0x12,), mutable("SequenceType", **collection, bound=(200, UINT32))),
        string=((0x13,), mutable("StringType", **collection, bound=(200, UINT32))),
        map=((0x14,), mutable("MapType", **collection, key=(200, type_id), bound=(201, UINT32))),
        union=((0x15,), mutable("UnionType", property=about, members=(100, Sequence(member)))),
        struct=((0x16,), mutable("StructType", property=about, base=(100, type_id), members=(101, Sequence(member)))),
        module=((0x18,), final("Module", name=String(), library=Sequence(element))),
    )
    return mutable("TypeObject", library=(0, Sequence(element)), the_type=(1, type_id))


def bound_of(announced: int) -> int:
    """Connext writes the largest signed number for no bound."""
    return 0 if announced >= 0x7FFFFFFF else announced


class ConnextTypeBuilder(Builder):
    def __init__(self, type_object: Decoded) -> None:
        super().__init__()
        self.library: dict[int, tuple[str, str, Decoded]] = {}
        """By hash: the form of each type, its name with its modules, and its description."""
        self._index(type_object["library"] or [], "")

    def _index(self, elements: list[Decoded], scope: str) -> None:
        for form, described in map(selected, elements):
            if form == "module":
                self._index(described["library"], f"{scope}{described['name']}::")
            elif form != "_d" and (about := described["property"]):
                self.library[about["id"].get("hash")] = form, scope + about["name"], described

    def identified(self, type_id: Decoded | None) -> Type:
        if type_id and type_id["_d"] in _PRIMITIVES:
            return _PRIMITIVES[type_id["_d"]]
        hashed = type_id.get("hash") if type_id else None
        if hashed is None or hashed not in self.library:
            raise UnusableType("its TypeObject lacks one of its parts")
        if hashed not in self.built:
            with self.nested(hashed):
                self.built[hashed] = self._described(hashed, *self.library[hashed])
        return self.built[hashed]

    def _described(self, hashed: int, form: str, name: str, described: Decoded) -> Type:
        flags = described["property"]["flags"]
        extensibility: types.Extensibility = (
            "final" if flags & _FINAL else "mutable" if flags & _MUTABLE else "appendable"
        )
        if form in ("enum", "bitmask"):
            names = {constant["value"]: constant["name"] for constant in described["constants"] or ()}
            bits = described["bit_bound"] or 32
            return types.Enum(name, names, bits, extensibility) if form == "enum" else types.Bitmask(name, names, bits)
        if "element" in described:
            return self._collection(form, self.identified(described["element"]), described)
        members = [member for member in described["members"] or () if member["property"]]
        aggregate: Struct | Union
        if form == "union" and members:
            switch = self._member(members.pop(0))
            aggregate = Union(name, switch.type, [], extensibility, switch.key)
        else:
            aggregate = Struct(name, [], extensibility)
        self.built[hashed] = aggregate
        if isinstance(aggregate, Struct) and (base := described.get("base")) and base["_d"]:
            self.inherit(aggregate, self.identified(base))
        aggregate.members += map(self._member, members)
        return aggregate

    def _collection(self, form: str, element: Type, described: Decoded) -> Type:
        if form == "alias":
            return element
        if form == "array":
            return types.Array(element, tuple(described["bound"] or ()))
        bound = bound_of(described["bound"] or 0)
        if form == "map":
            return types.Map(self.identified(described["key"]), element, bound)
        return String(bound, wide=element is types.WCHAR) if form == "string" else Sequence(element, bound)

    def _member(self, member: Decoded) -> Member:
        about: dict[str, Any] = member["property"]
        flags = about["flags"]
        return Member(
            about["name"],
            self.identified(about["type"]),
            about["id"],
            key=bool(flags & _KEY),
            optional=bool(flags & _OPTIONAL),
            labels=tuple(member["labels"] or ()),
            is_default=bool(flags & _DEFAULT),
        )


def build(type_object: Decoded) -> Type:
    return ConnextTypeBuilder(type_object).identified(type_object["the_type"])
