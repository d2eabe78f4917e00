"""The part of the C preprocessor that IDL files use: comments, includes, conditions and macros without arguments."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..text_files import read_text
from ..types import MAX_DEPTH

#: How long a line may grow by its macros.
MAX_LINE = 1 << 16
_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*(?:.*?\*/|.*))", re.DOTALL)
_WORD = re.compile(rf"{_STRING}|\w+")
_DIRECTIVE = re.compile(r"#\s*(\w*)\s*(.*)")
#: Connext's old annotations are comments behind what they annotate.
_OLD_ANNOTATION = re.compile(r";[ \t]*//@(key|optional|id|extensibility)\b[ \t]*(\w*)", re.IGNORECASE)


class Place(NamedTuple):
    file: Path
    line: int

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.file}, line {self.line}: {problem}")


def _without_comments(text: str) -> str:
    def annotation(found: re.Match[str]) -> str:
        name, argument = found[1].lower(), found[2]
        return f" @{name}({argument}); //" if argument and name in ("id", "extensibility") else f" @{name}; //"

    text = _OLD_ANNOTATION.sub(annotation, text)
    return _COMMENT.sub(lambda found: " " + "\n" * found[1].count("\n") if found[1] else found[0], text)


class Preprocessed:
    """A file with all that it includes. Includes are looked for beside and above a file, then in `folders`."""

    def __init__(self, file: Path, folders: Sequence[Path]) -> None:
        self.lines: list[str] = []
        self.places: list[Place] = []
        """Where each line came from."""
        self.missing: list[str] = []
        """Includes that were not found. That is an error only if something in them is needed."""
        self._folders, self._macros, self._included = folders, dict[str, str](), set[Path]()
        self._include(file, 0)

    def _include(self, file: Path, depth: int) -> None:
        self._included.add(file.resolve())
        branches: list[str] = []  # of the open conditions: "taken", "waiting" for a true one, or "done"
        continued = ""
        for number, written in enumerate(_without_comments(read_text(file)).split("\n"), 1):
            place, line, continued = Place(file, number), continued + written.strip(), ""
            is_active = not branches or branches[-1] == "taken"
            if line.endswith("\\"):
                continued = f"{line[:-1]} "
            elif not (directive := _DIRECTIVE.fullmatch(line)):
                if is_active and line:
                    self._emit(self._expanded(line, place), place)
            elif directive[1].startswith("if"):
                branches.append(self._branch(directive[1], directive[2], place) if is_active else "done")
            elif directive[1] in ("else", "elif", "endif"):
                if not branches:
                    raise place.error(f"#{directive[1]} has no #if")
                is_waiting = branches.pop() == "waiting"
                if directive[1] != "endif":
                    branches.append(self._branch(directive[1], directive[2], place) if is_waiting else "done")
            elif is_active:
                self._obey(directive[1], directive[2], place, depth)

    def _emit(self, line: str, place: Place) -> None:
        self.lines.append(line)
        self.places.append(place)

    def _branch(self, directive: str, condition: str, place: Place) -> str:
        if directive in ("ifdef", "ifndef"):
            holds = (condition in self._macros) == (directive == "ifdef")
        else:
            holds = directive == "else" or any(
                all(self._holds(term, place) for term in terms.split("&&")) for terms in condition.split("||")
            )
        return "taken" if holds else "waiting"

    def _holds(self, term: str, place: Place) -> bool:
        if not (found := re.fullmatch(r"(!?) ?(defined )?(\w+)", re.sub(r"[\s()]+", " ", term).strip())):
            raise place.error(f"the condition {term.strip()!r} is not a name, a number or defined(NAME)")
        negated, defined, name = found.groups()
        value = self._macros.get(name, name)
        return bool(negated) != (name in self._macros if defined else value.isdigit() and bool(value.strip("0")))

    def _obey(self, directive: str, argument: str, place: Place, depth: int) -> None:
        if directive == "include":
            name = argument.strip('"<>')
            folders = (*place.file.absolute().parents, *self._folders)
            file = next((folder / name for folder in folders if (folder / name).is_file()), None)
            if file is None:
                self.missing.append(name)
            elif depth >= MAX_DEPTH:
                raise place.error(f"includes nest deeper than {MAX_DEPTH}")
            elif file.resolve() not in self._included:
                self._include(file, depth + 1)
        elif directive == "define" and (macro := re.fullmatch(r"(\w+)(?:\s+(.*))?", argument)):
            self._macros[macro[1]] = self._expanded(macro[2] or "", place)
        elif directive == "undef":
            self._macros.pop(argument, None)
        elif directive == "pragma" and (keys := re.fullmatch(r'(?:keylist|DCPS_DATA_KEY)\s+"?([^"]*)"?', argument)):
            names = re.sub(r"\[\w*\]|,", " ", keys[1]).replace(".", "::")  # an element stands for its whole array
            self._emit(f"#keylist {names};", place)

    def _expanded(self, line: str, place: Place) -> str:
        if self._macros:
            line = _WORD.sub(lambda word: self._macros.get(word[0], word[0]), line)
            if len(line) > MAX_LINE:
                raise place.error(f"macros make the line longer than {MAX_LINE:,} characters")
        return line
