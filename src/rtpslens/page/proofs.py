"""Finds the field that a finding's evidence names in a cited frame's tree, so that the page can open it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..report.records import Finding
from ..report.view.phrases import Citation
from .redaction import Line

_SUBMESSAGE = "rtps.sm.id"
#: The way to a line: an index into each level of the tree.
_Way = tuple[int, ...]


class Proof(NamedTuple):
    way: _Way
    """The line to open and mark. It is empty if no line proves anything."""
    absence: str = ""
    """If the proof is that something is absent: a sentence that says what."""


def _walk(lines: list[Line], way: _Way = ()) -> Iterator[tuple[_Way, Line]]:
    for number, line in enumerate(lines):
        yield (*way, number), line
        yield from _walk(line.children, (*way, number))


def _find(lines: list[tuple[_Way, Line]], names: list[str], kind: str = "") -> _Way | None:
    """Return the line of the first name that is there. `kind` is that of the submessage which the lines are in."""
    for scope, _, name in (each.rpartition("/") for each in names):
        for way, line in lines if kind.startswith(scope) else []:
            if name in (line.field, re.split("[: ]", line.text)[0]):
                return way
    return None


def proof_in(tree: list[Line], finding: Finding, cited: Citation) -> Proof:
    """Return where to open a frame. Evidence that names no field opens at the submessage that concerns the finding."""
    if cited.field == "silence":
        return Proof((), "The proof is what does not come after this packet, so no field is marked.")
    lines, names = list(_walk(tree)), cited.field.split()
    guids = [subject for subject in finding.subjects if len(subject) == 32]
    submessages, candidates = {way: line for way, line in lines if line.field == _SUBMESSAGE}, []
    for way, submessage in submessages.items():
        kind, inside = submessage.text.split()[1], list(_walk(submessage.children, way))
        text, found = " ".join(line.text for _, line in inside), _find(inside, names, kind)
        relevance = (
            any(guid in text for guid in guids),
            found is not None,
            any(f"0x{guid[24:]}" in text for guid in guids),
            kind in cited.proves.split(),
            kind.startswith("DATA"),
            not kind.startswith(("INFO", "Unknown")),
        )
        candidates.append((relevance, way, found, "PID_SENTINEL" in text))
    _, submessage_way, found, is_whole_list = max(candidates, key=lambda each: each[0], default=((), (), None, False))
    if is_whole_list and not found and re.fullmatch(r"PID_\w+", cited.field):
        return Proof(submessage_way, f"This announcement has no {cited.field}, so the default applies.")
    headers = [(way, line) for way, line in lines if not any(way[: len(each)] == each for each in submessages)]
    return Proof(found or _find(headers, names) or submessage_way)
