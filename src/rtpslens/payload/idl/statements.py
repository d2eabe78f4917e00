"""Cuts preprocessed IDL into its declarations, and the starts and ends of the modules and interfaces around them."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .preprocessor import Place, Preprocessed

_QUOTED = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_MARK = re.compile(rf"{_QUOTED}|[{{}};]")
_ANNOTATION_MARK = re.compile(rf"\s*(?:(@(?!annotation\b)[\w:]+)|({_QUOTED}|\w+|\S))", re.IGNORECASE)
_SCOPE = re.compile(r"(?:(?:local|abstract|custom)\s+)?(module|interface|valuetype|eventtype)\s+(\w+)\s*(?::[^{]*)?\{")
#: The declarations that are no data types, with the name that they declare.
_OTHER = re.compile(
    r"(?:(?:local|abstract|custom)\s+)?(?:interface|valuetype|eventtype|exception|native|component|home|porttype|connector)"
    r"\s+(\w+)|(?:import|typeid|typeprefix|@[Aa]nnotation)\b"
)
_DATA = re.compile(r"(?:struct|union|enum|bitmask|bitset|typedef|const)\b")
_DECLARED = re.compile(r"(?:struct|union|enum|bitmask|bitset)\s+(\w+)|const\s[^=]*?(\w+)\s*=")
_ALIAS = re.compile(r"\b(\w+)\s*(?:\[[^\[\]]*\]\s*)*;$")


#: `data` declares a type or a constant, or is a mistake. A `module` or an `interface` lasts until its `close`.
Kind = Literal["data", "other", "module", "interface", "close"]


class Statement(NamedTuple):
    kind: Kind
    text: str
    annotations: str
    """The start of `text`."""
    name: str | None
    """What it seems to declare, even if it cannot be parsed."""
    first_line: int
    """Counted from 0, in the preprocessed text."""
    source: Preprocessed

    @property
    def last_line(self) -> int:
        return self.first_line + self.text.count("\n")

    def place(self, line: int | None) -> Place:
        """Return where a line of its text, counted from 1, was written."""
        return self.source.places[self.first_line + max(line or 1, 1) - 1]


def _annotations_end(text: str) -> int:
    """Return where the first word stands that is no part of an annotation."""
    depth, after_name = 0, False
    for mark in _ANNOTATION_MARK.finditer(text):
        name, other = mark.groups()
        if not (name or depth or (after_name and other == "(")):
            return mark.start(2)
        depth, after_name = depth + (other == "(") - (other == ")"), bool(name)
    return len(text)


def _declared_name(body: str) -> str | None:
    found = _ALIAS.search(body[-200:]) if body.startswith("typedef") else _DECLARED.match(body)
    return next(filter(None, found.groups())) if found else None


def statements(source: Preprocessed) -> Iterator[Statement]:
    text, start, line, depth = source.text.rstrip(), 0, 0, 0
    scopes: list[Kind] = []  # those that are open

    def statement(end: int) -> Statement:
        part = text[start:end]
        at = _annotations_end(part)
        body, name = part[at:], None
        kind: Kind = "data"
        if scope := _SCOPE.fullmatch(body):
            kind, name = "module" if scope[1] == "module" else "interface", scope[2]
        elif other := _OTHER.match(body):
            kind, name = "other", other[1]
        elif body == ";" or (scopes and scopes[-1] != "module" and not _DATA.match(body)):  # an operation
            kind = "other"
        else:
            name = _declared_name(body)
        return Statement(kind, part, part[:at], name, line, source)

    for mark in _MARK.finditer(text):
        found = None
        if mark[0] == "{":
            if not depth and (opening := statement(mark.end())).kind in ("module", "interface"):
                found = opening
                scopes.append(found.kind)
            else:
                depth += 1
        elif mark[0] == "}" and depth:
            depth -= 1
        elif mark[0] == "}" and scopes:
            if text[start : mark.start()].strip():  # it lacks its semicolon
                yield statement(mark.end())
            scopes.pop()
            found = Statement("close", text[start : mark.end()], "", None, line, source)
        elif mark[0] == ";" and not depth:
            found = statement(mark.end())
        if found:
            yield found
            start, line = mark.end(), found.last_line
    if text[start:]:
        yield statement(len(text))
