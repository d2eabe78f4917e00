"""ROS 2's type descriptions (REP 2016): what `get_type_description` answers, and the hash that endpoints announce."""

import json
from typing import Any

from .. import types
from ..ros.interfaces import dds_name, ros_name
from ..types import Array, Member, Sequence, String, Struct, Type, UnusableType
from .layouts import Builder

#: The ids of type_description_interfaces/msg/FieldType. A collection adds a multiple of `_COLLECTION` to them.
_PRIMITIVES = dict(
    enumerate(
        (*types.INTEGERS, types.FLOAT32, types.FLOAT64, types.FLOAT128, types.CHAR, types.WCHAR, types.BOOLEAN),
        start=2,
    )
) | {16: types.OCTET}
_IDS: dict[Type, int] = {kind: number for number, kind in _PRIMITIVES.items()}
_NESTED, _STRING, _BOUNDED_STRING = 1, 17, 21  # a wide string's id is one higher
_COLLECTION, _ARRAY, _BOUNDED_SEQUENCE, _SEQUENCE = 48, 1, 2, 3


def _field_type(kind: Type) -> dict[str, Any]:
    form = capacity = 0
    if isinstance(kind, Sequence):
        form, capacity, kind = _BOUNDED_SEQUENCE if kind.bound else _SEQUENCE, kind.bound, kind.element
    elif isinstance(kind, Array):
        form, capacity, kind = _ARRAY, kind.dimensions[0], kind.element
    if isinstance(kind, String):
        number = (_BOUNDED_STRING if kind.bound else _STRING) + kind.wide
    else:
        number = _IDS.get(kind, _NESTED)
    return {
        "type_id": number + form * _COLLECTION,
        "capacity": capacity,
        "string_capacity": kind.bound if isinstance(kind, String) else 0,
        "nested_type_name": ros_name(kind.name) if isinstance(kind, Struct) else "",
    }


def type_hash(message: Struct) -> str:
    """Return the RIHS01 hash of a message's type. It covers the names and types of all members, at every depth."""
    import hashlib  # slow to load, and seldom needed

    def described(struct: Struct) -> dict[str, Any]:
        fields = [{"name": member.name, "type": _field_type(member.type)} for member in struct.all_members]
        return {"type_name": ros_name(struct.name), "fields": fields}

    parts = {ros_name(part.name): part for part in types.walk(message) if isinstance(part, Struct)}
    referenced = [described(part) for _, part in sorted(parts.items()) if part is not message]
    text = json.dumps({"type_description": described(message), "referenced_type_descriptions": referenced})
    return f"RIHS01_{hashlib.sha256(text.encode()).hexdigest()}"


class DescriptionBuilder(Builder):
    """Builds the types in a decoded type_description_interfaces/msg/TypeDescription."""

    def __init__(self, description: dict[str, Any]) -> None:
        super().__init__()
        described = (description["type_description"], *description["referenced_type_descriptions"])
        self.fields = {each["type_name"]: each["fields"] for each in described if each["type_name"].count("/") == 2}

    def named(self, name: str) -> Type:
        if name not in self.fields:
            raise UnusableType(f"the description lacks {name}")
        if name not in self.built:
            with self.nested(name):
                members = [
                    Member(field["name"], self._field_type(field["type"]), number)
                    for number, field in enumerate(self.fields[name])
                ]
            self.built[name] = Struct(dds_name(name), members)
        return self.built[name]

    def _field_type(self, field: dict[str, Any]) -> Type:
        form, number = divmod(field["type_id"], _COLLECTION)
        element: Type
        if number in _PRIMITIVES:
            element = _PRIMITIVES[number]
        elif number == _NESTED:
            element = self.named(field["nested_type_name"])
        else:
            element = String(field["string_capacity"] % 2**32, wide=number % 2 == 0)
        if form == _ARRAY:
            return Array(element, (field["capacity"],))
        return Sequence(element, field["capacity"] % 2**32) if form else element
