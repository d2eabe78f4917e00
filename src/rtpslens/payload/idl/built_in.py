"""The types that an IDL file can use without declaring them."""

from .. import types
from ..types import String, Type

PRIMITIVES = types.PRIMITIVES | {
    "short": types.INT16,
    "long": types.INT32,
    "long long": types.INT64,
    "unsigned short": types.UINT16,
    "unsigned long": types.UINT32,
    "unsigned long long": types.UINT64,
}
_CORBA_ELEMENTS: dict[str, Type] = {
    "Boolean": types.BOOLEAN,
    "Octet": types.OCTET,
    "Char": types.CHAR,
    "WChar": types.WCHAR,
    "Short": types.INT16,
    "UShort": types.UINT16,
    "Long": types.INT32,
    "ULong": types.UINT32,
    "LongLong": types.INT64,
    "ULongLong": types.UINT64,
    "Int8": types.INT8,
    "UInt8": types.UINT8,
    "Float": types.FLOAT32,
    "Double": types.FLOAT64,
    "LongDouble": types.FLOAT128,
    "String": String(),
    "WString": String(wide=True),
}
#: The sequences that TAO's own IDL files declare, which OpenDDS programs include from their installation.
CORBA_SEQUENCES = {f"CORBA::{name}Seq": types.Sequence(element) for name, element in _CORBA_ELEMENTS.items()}
