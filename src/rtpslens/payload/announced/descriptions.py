"""Decodes the parameters and the samples that describe types."""

import struct
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct as Record

from ...wire import Pid, vendors
from ...wire.discovery import TypeParameter
from ...wire.type_information import LOOKUP_REPLY_WRITERS, LOOKUP_REQUEST_WRITERS
from ..cdr import Misfit, Span
from ..decoder import Decoder
from ..encapsulation import HEADER_SIZE, inflate
from ..types import Definition, Sequence, String, Struct, Union, UnusableType, validated, walk
from . import connext_type_code, connext_type_object, xtypes_layouts
from .xtypes import TypeObjectBuilder

#: A compressed TypeObject may hold this many bytes.
MAX_TYPE_OBJECT = 1 << 20
_XCDR1, _XCDR2 = 0x00, 0x06

_LAYOUTS: dict[str, Callable[[], Struct | Union]] = {
    "TypeInformation": lambda: xtypes_layouts.TYPE_INFORMATION,
    "TypeObject": lambda: xtypes_layouts.type_object(has_optionals=False),
    "Connext TypeObject": connext_type_object.layout,
    "Connext TypeCode": connext_type_code.layout,
    "TypeLookup request": xtypes_layouts.lookup_request,
    "TypeLookup reply": xtypes_layouts.lookup_reply,
}


class Description(Record, frozen=True):
    """Bytes that describe types."""

    form: str
    payload: bytes
    """The description, with an encapsulation header. If the wire has no such header, one is added."""
    offset: int | None
    """Where the payload's first byte is, or would be, among the bytes on the wire. None if those are compressed."""

    def decode(self, spans: list[Span] | None = None) -> dict[str, Any]:
        return _decoder(self.form).decode(self.payload, whole=False, spans=spans)


@cache
def _decoder(form: str) -> Decoder:
    return Decoder(_LAYOUTS[form](), vendors.Encoding(), lenient=True)


def in_sample(writer: int, payload: bytes) -> Description | None:
    """Return what a sample of a TypeLookup writer holds. None for any other writer."""
    if writer in LOOKUP_REPLY_WRITERS:
        return Description("TypeLookup reply", payload, 0)
    return Description("TypeLookup request", payload, 0) if writer in LOOKUP_REQUEST_WRITERS else None


def in_parameter(parameter: TypeParameter) -> Description:
    """Return what a parameter of an endpoint's announcement holds."""
    name, value, order = parameter.name, parameter.value, parameter.order

    def encapsulated(version: int, body: bytes) -> bytes:
        return bytes([0, version | (order == "<"), 0, 0]) + body

    if name == Pid.TYPE_INFORMATION.name:
        return Description("TypeInformation", encapsulated(_XCDR2, value), -HEADER_SIZE)
    if name == "TYPECODE":
        return Description("Connext TypeCode", encapsulated(_XCDR1, value), -HEADER_SIZE)
    if name == "COMPRESSED_TYPE_OBJECT":
        algorithm, size, _ = struct.unpack_from(f"{order}III", value.ljust(12, b"\0"))
        plain = inflate(value[12:], algorithm, size, MAX_TYPE_OBJECT)
        return Description("Connext TypeObject", encapsulated(_XCDR1, plain), None)
    if value[:2] in (b"\0\0", b"\0\1") and value[4:5] >= b"\xf1":  # Fast DDS 2's comes with a header
        return Description("TypeObject", value, 0)
    return Description("Connext TypeObject", encapsulated(_XCDR1, value), -HEADER_SIZE)


def _unbounded(whole: Struct | Union) -> Struct | Union:
    """Fast DDS 2 announces these bounds for a string and a sequence that have none, and sends longer ones."""
    for part in walk(whole):
        if isinstance(part, (String, Sequence)) and part.bound == (255 if isinstance(part, String) else 100):
            part.bound = 0
    return whole


@lru_cache(maxsize=256)
def announced_type(parameter: TypeParameter) -> Definition | None:
    """Return the type that an announcement describes. None if it is unusable."""
    try:
        description = in_parameter(parameter)
        decoded, source = description.decode(), f"the {description.form} in its announcement"
        if description.form == "TypeObject":
            return Definition(_unbounded(validated(TypeObjectBuilder({}).described(decoded, b""))), source)
        module = connext_type_code if description.form == "Connext TypeCode" else connext_type_object
        return Definition(validated(module.build(decoded)), source)
    except (Misfit, UnusableType):
        return None
