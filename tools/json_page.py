"""Prints docs/json.md from the report's records and their docstrings."""

import ast
import inspect
import typing
from itertools import pairwise
from types import NoneType

import msgspec

from rtpslens import Report

INTRODUCTION = """# The JSON report

`analyze --format json` prints these records, and the [Python API](api.md) returns them. `schema` is 1; later
releases only add fields. A value that the capture does not show is `null`. Times are seconds since the capture began.
`make docs` writes this page from the code."""
SCALARS = {str: "text", int: "integer", float: "number", bool: "boolean"}


def descriptions(record: type) -> dict[str, str]:
    """The docstring under each field of a record and of its bases."""
    found = {}
    for base in reversed(record.__mro__):
        if base.__module__.startswith("rtpslens"):
            (definition,) = ast.parse(inspect.getsource(base)).body
            for field, after in pairwise(definition.body):
                if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                    found[field.target.id] = " ".join(after.value.value.split()).replace("None", "`null`")
    return found


def type_text(hint: object, records: list[type]) -> str:
    """Describe a type, and add the records in it to those that are still to be described."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, type) and origin is None and issubclass(hint, msgspec.Struct):
        if hint not in records:
            records.append(hint)
        return f"[{hint.__name__}](#{hint.__name__.lower()})"
    if origin is typing.Literal:
        return "text"
    if origin is dict:
        return f"object of {type_text(arguments[1], records)}"
    if origin in (list, tuple):
        return f"list of {type_text(arguments[0], records)}"
    if arguments:
        return " or ".join(type_text(argument, records) for argument in arguments if argument is not NoneType)
    return SCALARS[hint]


def page() -> str:
    parts, records = [INTRODUCTION], [Report]
    for record in records:
        about = descriptions(record)
        rows = [
            f"| `{field.encode_name}` | {type_text(field.type, records)} | {about.get(field.name, '')} |"
            for field in msgspec.structs.fields(record)
        ]
        summary = " ".join((vars(record).get("__doc__") or "").split()).replace("None", "`null`")
        parts += filter(
            None, (f"## {record.__name__}", summary, "\n".join(["| Field | Type | Meaning |", "|---|---|---|", *rows]))
        )
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(page())
