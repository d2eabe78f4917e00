"""Finds a field by its name. Importing this fills the registry."""

from ...errors import InputError
from . import (  # noqa: F401 (they define the fields)
    bodies,
    control_layers,
    data,
    expert,
    frame_fields,
    framing,
    layer_chain,
    names,
    network_layers,
    payloads,
    statistics,
    summary,
    transport_layers,
)
from .registry import FIELDS, Field


def find_field(name: str) -> Field | None:
    return FIELDS.get(name) or payloads.member_field(name)


def nearest_field(name: str) -> str | None:
    import difflib

    lowered = {known.lower(): known for known in FIELDS}
    ending = [known for known in lowered if known.endswith(f".{name.lower()}")]
    close = sorted(ending, key=len) or difflib.get_close_matches(name.lower(), lowered, 1)
    return lowered[close[0]] if close else None


def no_such_field(name: str) -> str:
    nearest = nearest_field(name)
    return f'there is no field "{name}"; ' + (f"did you mean {nearest}?" if nearest else "`rtpslens fields` lists them")


def field_named(name: str) -> Field:
    if (field := find_field(name)) is None:
        raise InputError(no_such_field(name))
    return field
