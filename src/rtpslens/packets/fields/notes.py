"""Wireshark's expert notes. Each is a field whose value is its message."""

from typing import NamedTuple

from .field_types import NOTE
from .registry import Field, define

#: The numbers by which Wireshark's filters know them.
SEVERITIES = {"Comment": 1 << 20, "Chat": 2 << 20, "Note": 4 << 20, "Warning": 6 << 20, "Error": 8 << 20}
_GROUP_NAMES = "Checksum Sequence Response Request Undecoded Reassemble Malformed Debug Protocol Security Comment"
GROUPS = {name: number << 24 for number, name in enumerate(_GROUP_NAMES.split(), 1)}


class Note(NamedTuple):
    severity: str
    group: str
    protocol: str
    """The name under which `-z expert` lists it."""


NOTES: dict[Field, Note] = {}


def note(name: str, severity: str, group: str, protocol: str, about: str) -> Field:
    field = define(name, NOTE, f"Expert Info ({severity}/{group})", about=about)
    NOTES[field] = Note(severity, group, protocol)
    return field
