"""Reads an XML file, or a fragment of one, into elements that know their line.

Names are in lower case and have no namespace prefix. A document type is dropped unread, so no entity is ever
declared, fetched or expanded.
"""

import json
import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from xml.parsers import expat

from ..errors import InputError

MAX_BYTES = 1 << 20
MAX_DEPTH = 64
MAX_ELEMENTS = 20_000
_PROLOG_PARTS = {"<?xml": r"<\?xml[^>]*>", "<!DOCTYPE": r"(?s)<!DOCTYPE[^>\[]*(\[.*?\]\s*)?>"}
#: Opened around the text, since a fragment can have several top-level elements.
_WRAPPER = "<rtpslens>"
_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u2032\u2033\u00ab\u00bb"
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^${}]*))?\}")


class Element:
    def __init__(self, tag: str, attributes: dict[str, str], path: Path, line: int) -> None:
        self.tag, self.name, self.path, self.line = tag, tag.rpartition(":")[2].lower(), path, line
        self.attributes = {key.lower(): value for key, value in attributes.items()}
        self.children: list[Element] = []
        self.text = ""

    def all(self, *names: str, outside: str | None = None) -> Iterator["Element"]:
        """Yield the elements of these names at any depth, in the file's order, but none within one named `outside`."""
        for child in self.children:
            if child.name in names:
                yield child
            if child.children and child.name != outside:
                yield from child.all(*names, outside=outside)

    def last(self, *names: str) -> "Element | None":
        return next(reversed(list(self.all(*names))), None)

    def attribute(self, name: str) -> "Element | None":
        """Return an attribute as an element, to be read like one."""
        if name not in self.attributes:
            return None
        element = Element(f"{self.tag} {name}", {}, self.path, self.line)
        element.text = self.attributes[name]
        return element

    @property
    def value(self) -> str:
        """The text in lower case, with `${NAME}` and `${NAME:-default}` taken from the environment as DDS does."""

        def filled(variable: re.Match[str]) -> str:
            if (value := os.environ.get(variable[1]) or variable[2]) is None:
                raise self.error(f"needs the environment variable {variable[1]}, which is not set")
            return value

        return _VARIABLE.sub(filled, self.text).strip().lower()

    def number(self, *words: str) -> int:
        """Read a whole number. `words` are the other values that the element may have, for the message."""
        if not re.fullmatch(r"\+?[0-9]{1,10}", self.value):
            raise self.wrong(*words, "a whole number from 0")
        return int(self.value)

    def wrong(self, *allowed: str) -> InputError:
        return self.error(f"is {self.text.strip()[:40]!r}, but must be {' or '.join(allowed)}")

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: <{self.tag[:60]}> {problem}")


def read_xml(path: Path) -> Element:
    """Return an element whose children are the file's top-level elements."""
    top = Element("", {}, path, 0)
    open_elements, numbers = [top], count(1)
    parser = expat.ParserCreate()
    parser.buffer_text = True

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes, path, parser.CurrentLineNumber)
        if len(open_elements) > MAX_DEPTH:
            raise element.error(f"is nested more than {MAX_DEPTH} deep")
        if next(numbers) > MAX_ELEMENTS:
            raise InputError(f"{path} has more than {MAX_ELEMENTS} elements, the limit for a DDS configuration")
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def characters(text: str) -> None:
        if not open_elements[-1].children:
            open_elements[-1].text += text

    text = _without_prolog(_text_of(path))
    parser.Parse(_WRAPPER)
    parser.StartElementHandler, parser.CharacterDataHandler = start, characters
    parser.EndElementHandler = lambda _: open_elements.pop()
    try:
        parser.Parse(text + "</rtpslens>", True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        if cause == expat.errors.XML_ERROR_TAG_MISMATCH and len(open_elements) > 1:
            cause += f": <{open_elements[-1].tag[:60]}> of line {open_elements[-1].line} is not closed"
        elif cause == expat.errors.XML_ERROR_UNDEFINED_ENTITY:
            cause = "entities are not expanded; write the value in its place"
        elif pasted := _pasted_character(text, error.lineno, error.offset):
            cause = pasted
        raise InputError(f"{path}, line {error.lineno}: broken XML: {cause}") from None
    return top


def _pasted_character(text: str, line: int, column: int) -> str | None:
    """Name what a web page or a word processor put in the place of plain punctuation, where the parser stopped."""
    lines = re.split(r"\r\n?|\n", _WRAPPER + text)
    place = "".join(lines[line - 1 : line])
    if quote := re.search(f"<[^<>]*?([{_CURLY_QUOTES}])", place):
        return f'it has curly quotes ({quote[1]}), as text from a web page does; type straight quotes (") instead'
    for character in place[max(column - 1, 0) : column + 2]:
        if not character.isascii() and unicodedata.category(character) in ("Zs", "Cf", "Pd"):
            return f"it has the character {unicodedata.name(character, '').lower()}; type plain punctuation instead"
    return None


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit for a DDS configuration")
    # Editors change the encoding and leave the declaration, so it is not asked. Every setting that we read is ASCII.
    return data.decode(json.detect_encoding(data), "replace")


def _without_prolog(text: str) -> str:
    """Blank out the XML declaration and the document type. The lines keep their numbers."""
    for opening, pattern in _PROLOG_PARTS.items():
        if opening in text and (part := re.compile(pattern).match(text, text.index(opening))):
            text = text[: part.start()] + re.sub(r"[^\r\n]+", " ", part[0]) + text[part.end() :]
    return text
