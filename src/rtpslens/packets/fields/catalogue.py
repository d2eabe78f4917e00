"""The registry as a list for people."""

from collections.abc import Sequence
from typing import NamedTuple

from ...errors import InputError
from .lookup import no_such_field
from .members_prefixes import MEANINGS
from .registry import FIELDS


class Entry(NamedTuple):
    name: str
    type: str
    meaning: str
    in_wireshark: bool
    values: dict[int, str]


def entries(words: Sequence[str] = ()) -> list[Entry]:
    every = [
        Entry(f.name, f.type.name, ". ".join(filter(None, (f.label, f.about))), f.shared, dict(f.names))
        for f in FIELDS.values()
    ]
    every += [Entry(f"{prefix}MEMBER", "any", meaning, False, {}) for prefix, meaning in MEANINGS.items()]
    found = [entry for entry in every if all(word.lower() in f"{entry.name} {entry.meaning}".lower() for word in words)]
    if not found:
        raise InputError(no_such_field(" ".join(words)))
    return sorted(found, key=lambda entry: entry.name.lower())


def table(listed: Sequence[Entry]) -> str:
    width = max(len(entry.name) for entry in listed)
    rows = [
        f"{entry.name:{width}} {' ' if entry.in_wireshark else '*'} {entry.type:12}  {entry.meaning.replace('`', '')}"
        for entry in listed
    ]
    if not all(entry.in_wireshark for entry in listed):
        rows += ["", "* not as in Wireshark"]
    return "\n".join(rows)


def markdown(listed: Sequence[Entry]) -> str:
    lines = [
        "# Fields",
        "",
        "These are the names that [`rtpslens packets`](packets.md) takes in a filter and after `-e`.",
        "`rtpslens fields --format markdown` prints this page, and `--format json` adds the names of values.",
    ]
    for title, shared in (("Our own", False), ("As in Wireshark", True)):
        lines += ["", f"## {title}", "", "| Field | Type | Meaning |", "|---|---|---|"]
        lines += [f"| `{e.name}` | {e.type} | {e.meaning} |" for e in listed if e.in_wireshark == shared]
    return "\n".join(lines)
