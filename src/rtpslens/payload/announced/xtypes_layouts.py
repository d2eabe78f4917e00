"""The layouts of TypeObject, TypeInformation and TypeLookup's messages (XTypes 1.3, annex B and section 7.6.3.3).

Wrappers that add nothing on the wire, being final, are left out.
"""

from functools import cache

from .. import types
from ..types import BOOLEAN, INT32, OCTET, UINT16, UINT32, Array, Sequence, String, Struct, Type, Union
from .layouts import Optional, appendable, cases, final, mutable, union

MINIMAL, COMPLETE, COMPONENT = 0xF1, 0xF2, 0xB0
#: By their TypeKind.
PRIMITIVES = {
    0x01: BOOLEAN,
    0x02: OCTET,
    0x03: types.INT16,
    0x04: INT32,
    0x05: types.INT64,
    0x06: UINT16,
    0x07: UINT32,
    0x08: types.UINT64,
    0x09: types.FLOAT32,
    0x0A: types.FLOAT64,
    0x0B: types.FLOAT128,
    0x0C: types.INT8,
    0x0D: types.UINT8,
    0x10: types.CHAR,
    0x11: types.WCHAR,
}
_TEXT, _HASH, _NAME_HASH = String(), Array(OCTET, (14,)), Array(OCTET, (4,))
_GET_TYPES, _GET_DEPENDENCIES = 0x018252D3, 0x05AAFB31

IDENTIFIER = Union("TypeIdentifier", OCTET, [], "final")


def _plain(name: str, bound: Type, **more: Type) -> Struct:
    return final(name, equivalence=OCTET, element_flags=UINT16, bound=bound, element=IDENTIFIER, **more)


IDENTIFIER.members += cases(
    small_string=((0x70, 0x72), final("StringSTypeDefn", bound=OCTET)),
    large_string=((0x71, 0x73), final("StringLTypeDefn", bound=UINT32)),
    small_sequence=((0x80,), _plain("PlainSequenceSElemDefn", OCTET)),
    large_sequence=((0x81,), _plain("PlainSequenceLElemDefn", UINT32)),
    small_array=((0x90,), _plain("PlainArraySElemDefn", Sequence(OCTET))),
    large_array=((0x91,), _plain("PlainArrayLElemDefn", Sequence(UINT32))),
    small_map=((0xA0,), _plain("PlainMapSTypeDefn", OCTET, key_flags=UINT16, key=IDENTIFIER)),
    large_map=((0xA1,), _plain("PlainMapLTypeDefn", UINT32, key_flags=UINT16, key=IDENTIFIER)),
    component=((COMPONENT,), appendable("ComponentId", kind=OCTET, hash=_HASH, length=INT32, index=INT32)),
    hash=((MINIMAL, COMPLETE), _HASH),
)


def _type_object(is_complete: bool, has_optionals: bool) -> Union:
    """Fast DDS 2 has no optional members, and always sends what the specification makes optional."""

    def optional(kind: Type) -> Type | Optional:
        return Optional(kind) if has_optionals else kind

    def if_complete(**members: Type | Optional) -> dict[str, Type | Optional]:
        return members if is_complete else {}

    values: dict[str, tuple[tuple[int, ...], Type]] = {
        kind.name.replace(" ", "_"): ((label,), kind) for label, kind in PRIMITIVES.items()
    }
    values |= {"enum": ((0x40,), INT32), "string": ((0x20,), _TEXT), "wstring": ((0x21,), String(wide=True))}
    if has_optionals:
        values["extended"] = ((), mutable("ExtendedAnnotationParameterValue"))
    value = union("AnnotationParameterValue", OCTET, "final", **values)
    parameters = Sequence(appendable("AppliedAnnotationParameter", name_hash=_NAME_HASH, value=value))
    custom = optional(Sequence(appendable("AppliedAnnotation", type=IDENTIFIER, parameters=optional(parameters))))
    verbatim = final("AppliedVerbatimAnnotation", placement=_TEXT, language=_TEXT, text=_TEXT)
    of_type = optional(appendable("AppliedBuiltinTypeAnnotations", verbatim=optional(verbatim)))
    limits = {"unit": optional(_TEXT), "min": optional(value), "max": optional(value), "hash_id": optional(_TEXT)}
    annotations = if_complete(builtin=optional(appendable("AppliedBuiltinMemberAnnotations", **limits)), custom=custom)
    member_detail = {"name": _TEXT, **annotations} if is_complete else {"name_hash": _NAME_HASH}
    detail = if_complete(builtin=of_type, custom=custom, name=_TEXT)

    def header(**members: Type) -> Struct:
        return appendable("Header", **members, **detail)

    def listed(**members: Type) -> Sequence:
        return Sequence(appendable("Member", **members, **member_detail))

    element = appendable("CollectionElement", flags=UINT16, type=IDENTIFIER, **annotations)
    bounded = appendable("Header", bound=UINT32, **if_complete(detail=optional(final("Detail", **detail))))
    discriminator = appendable(
        "Discriminator", flags=UINT16, type=IDENTIFIER, **if_complete(builtin=of_type, custom=custom)
    )
    struct_members = listed(id=UINT32, flags=UINT16, type=IDENTIFIER)
    union_members = listed(id=UINT32, flags=UINT16, type=IDENTIFIER, labels=Sequence(INT32))
    literals = listed(common=appendable("CommonEnumeratedLiteral", value=INT32, flags=UINT16))
    bitflags = listed(position=UINT16, flags=UINT16)
    bitfields = listed(position=UINT16, flags=UINT16, bit_count=OCTET, holder=OCTET)
    described = {
        0x30: final("alias", flags=UINT16, header=header(), element=element),
        0x40: final("enum", flags=UINT16, header=header(bit_bound=UINT16), members=literals),
        0x41: appendable("bitmask", flags=UINT16, header=header(bit_bound=UINT16), members=bitflags),
        0x51: final("struct", flags=UINT16, header=header(base=IDENTIFIER), members=struct_members),
        0x52: final("union", flags=UINT16, header=header(), discriminator=discriminator, members=union_members),
        0x53: appendable("bitset", flags=UINT16, header=header(), members=bitfields),
        0x60: final("sequence", flags=UINT16, header=bounded, element=element),
        0x61: appendable("array", flags=UINT16, header=header(bound=Sequence(UINT32)), element=element),
        0x62: final("map", flags=UINT16, header=bounded, key=element, element=element),
    }
    name = "CompleteTypeObject" if is_complete else "MinimalTypeObject"
    return union(name, OCTET, "final", **{kind.name: ((label,), kind) for label, kind in described.items()})


@cache
def type_object(has_optionals: bool = True) -> Union:
    complete, minimal = _type_object(True, has_optionals), _type_object(False, has_optionals)
    return union("TypeObject", OCTET, "appendable", complete=((COMPLETE,), complete), minimal=((MINIMAL,), minimal))


_WITH_SIZE = appendable("TypeIdentifierWithSize", id=IDENTIFIER, size=UINT32)
_WITH_DEPENDENCIES = appendable(
    "TypeIdentifierWithDependencies", type=_WITH_SIZE, dependency_count=INT32, dependencies=Sequence(_WITH_SIZE)
)
TYPE_INFORMATION = mutable(
    "TypeInformation", minimal=(0x1001, _WITH_DEPENDENCIES), complete=(0x1002, _WITH_DEPENDENCIES)
)
_SAMPLE_IDENTITY = final("SampleIdentity", writer=Array(OCTET, (16,)), sn_high=INT32, sn_low=UINT32)


def _hashed(name: str, **members: Type) -> Struct:
    """Return a mutable struct whose members have @hashid."""
    return mutable(name, **{member: (types.hashed_id(member), kind) for member, kind in members.items()})


@cache
def lookup_request() -> Struct:
    ids = Sequence(IDENTIFIER)
    call = union(
        "TypeLookup_Call",
        INT32,
        "appendable",
        get_types=((_GET_TYPES,), _hashed("In", type_ids=ids)),
        get_dependencies=((_GET_DEPENDENCIES,), _hashed("In", type_ids=ids, continuation_point=Sequence(OCTET))),
    )
    return final("TypeLookup_Request", request=_SAMPLE_IDENTITY, instance_name=_TEXT, call=call)


@cache
def lookup_reply() -> Struct:
    def result(**members: Type) -> Union:
        return union("Result", INT32, "appendable", result=((0,), _hashed("Out", **members)))

    found = result(
        types=Sequence(final("TypeIdentifierTypeObjectPair", id=IDENTIFIER, object=type_object())),
        complete_to_minimal=Sequence(final("TypeIdentifierPair", complete=IDENTIFIER, minimal=IDENTIFIER)),
    )
    dependencies = result(dependent_typeids=Sequence(_WITH_SIZE), continuation_point=Sequence(OCTET))
    returned = union(
        "TypeLookup_Return",
        INT32,
        "appendable",
        get_types=((_GET_TYPES,), found),
        get_dependencies=((_GET_DEPENDENCIES,), dependencies),
    )
    return final("TypeLookup_Reply", request=_SAMPLE_IDENTITY, exception=INT32, returned=returned)
