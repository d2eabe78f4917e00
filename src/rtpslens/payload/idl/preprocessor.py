"""Runs the C preprocessor over an IDL file, and notes where each line came from and which pragmas name keys."""

import re
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

import pcpp

from ...errors import InputError
from ..text_files import read_text
from ..types import MAX_DEPTH

#: How many words and signs the macros of one file may produce.
MAX_EXPANSION = 100_000
#: Connext's old annotations are comments behind what they annotate. More of them may follow on the next lines.
_OLD_ANNOTATIONS = re.compile(r";[ \t]*//@.*(?:\n[ \t]*//@.*)*")
_OLD_ANNOTATION = re.compile(r"//@(?:(key|optional)\b|(id|extensibility)\b[ \t(]*(\w+))", re.IGNORECASE)
#: pcpp would end a line at each of these, in a comment too.
_FALSE_LINE_ENDS = dict.fromkeys(map(ord, "\v\f\x1c\x1d\x1e\x85\u2028\u2029"), " ")
_MACRO_HEAD = re.compile(r"[A-Za-z_]\w*(\(\s*((\w+\s*,\s*)*(\w+|\w*\s*\.\.\.)\s*)?\)|\s|$)")
_KEY_PRAGMA = re.compile(r'(?:keylist|DCPS_DATA_KEY)\s+"?\s*([\w:]+)([^"]*)"?\s*;?')

#: Given an included name and the file that includes it, it returns the file that is meant, if there is one.
IncludeFinder = Callable[[str, Path], Path | None]


class Place(NamedTuple):
    file: Path
    line: int

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.file}, line {self.line}: {problem}")


class KeyPragma(NamedTuple):
    struct: str
    keys: list[str]
    """Each is the path to a member, such as `header.id` or `ids[0]`."""
    place: Place


def _with_new_annotations(text: str) -> str:
    def rewritten(comments: re.Match[str]) -> str:
        found = _OLD_ANNOTATION.findall(comments[0])
        annotations = "".join(f" @{flag}" if flag else f" @{name}({value})" for flag, name, value in found)
        return f"{annotations}; {comments[0][1:]}"

    return _OLD_ANNOTATIONS.sub(rewritten, text)


def _text(tokens: list[Any]) -> str:
    return "".join(token.value for token in tokens).strip()


def _place(token: Any) -> Place:
    return Place(Path(token.source), token.lineno)


class Preprocessed(pcpp.Preprocessor):  # type: ignore[misc]
    """A file with all that it includes. `predefined` are the macros that the IDL compiler defines."""

    def __init__(self, file: Path, find_include: IncludeFinder, predefined: Mapping[str, int]) -> None:
        super().__init__()
        self.places: list[Place] = []
        """Where each line of `text` came from."""
        self.key_pragmas: list[tuple[int, KeyPragma]] = []
        """Each with the number of lines before it."""
        self.missing: list[str] = []
        """Includes that were not found. That is an error only if something in them is needed."""
        self.rewrite_paths, self.expand_filemacro = list[str](), False
        self._find_include, self._included = find_include, set[Path]()
        self.open_braces = self._expansion = 0
        for name, value in predefined.items():
            self.define(f"{name} {value}")
        try:
            self.text = "".join(self._pieces(file))
        except InputError:
            raise
        except RecursionError:
            raise InputError(f"{file}: its macros nest too deeply") from None
        except Exception as error:  # pcpp fails in many ways on a directive that lacks its arguments
            place = _place(self.lastdirective) if self.lastdirective else Place(file, 1)
            raise place.error("this directive is not valid") from error

    def _pieces(self, file: Path) -> Iterator[str]:
        line = None
        for token in self._tokens(file):
            if token.type in self.t_WS:
                yield " "
                continue
            if isinstance(token.value, KeyPragma):
                self.key_pragmas.append((len(self.places), token.value))
                continue
            if (token.source, token.lineno) != line:
                line = token.source, token.lineno
                yield "\n" if self.places else ""
                self.places.append(_place(token))
            self.open_braces += (token.value == "{") - (token.value == "}")
            yield token.value

    def _tokens(self, file: Path) -> Iterator[Any]:
        self._included.add(file.resolve())
        text = _with_new_annotations(read_text(file).translate(_FALSE_LINE_ENDS))
        yield from self.parsegen(f"{text}\n/**/\n", str(file), str(file))  # this ends a comment that was left open

    # The rest are pcpp's methods.

    def include(self, tokens: list[Any], original_line: list[Any]) -> Iterator[Any]:
        """A file is included once, since ROS 2's have no guards. Inside a module it declares new names each time."""
        place, name = _place(original_line[0]), _text(tokens).strip('"<>').replace("\\", "/")
        if (file := self._find_include(name, place.file)) is None:
            self.missing.append(name)
        elif self.include_depth > MAX_DEPTH:
            raise place.error(f"includes nest deeper than {MAX_DEPTH}")
        elif file.resolve() not in self._included:
            yield from self._tokens(file)
        elif self.open_braces:
            self._count(file.stat().st_size // 8 + 100, place)
            yield from self._tokens(file)

    def define(self, tokens: str | list[Any]) -> None:
        if not isinstance(tokens, str) and not _MACRO_HEAD.match(_text(tokens)):  # pcpp would only print that
            raise _place(self.lastdirective).error("this is not a valid #define")
        super().define(tokens)

    def expand_macros(self, tokens: list[Any], expanding_from: list[str] | None = None) -> list[Any]:
        expanded: list[Any] = super().expand_macros(tokens, expanding_from or [])
        if expanding_from and self.lastdirective:
            self._count(len(expanded) + 1, _place(self.lastdirective))
        return expanded

    def evalexpr(self, tokens: list[Any]) -> Any:
        if _text(self.expand_macros([copy(token) for token in tokens if token.value != "defined"])).count("?") > 1:
            raise _place(self.lastdirective).error("a condition can hold only one ?:")  # pcpp groups them wrongly
        return super().evalexpr(tokens)

    def _count(self, tokens: int, place: Place) -> None:
        self._expansion += tokens
        if self._expansion > MAX_EXPANSION:
            raise place.error(f"macros and repeated includes make more than {MAX_EXPANSION:,} words and signs")

    def on_error(self, file: str, line: int, message: str) -> None:
        if message.startswith("Could not evaluate") or not line:
            raise _place(self.lastdirective).error("this condition has no value")
        raise Place(Path(file), line).error(message.strip())

    def on_unknown_macro_function_in_expr(self, name: str) -> None:
        raise ValueError(name)  # as in C; pcpp would take it for 0

    def on_directive_unknown(self, directive: Any, tokens: list[Any], _: bool, preceding: list[Any]) -> bool | None:
        place = _place(directive)
        if directive.value == "error":
            raise place.error(f"#error {_text(tokens)}")
        if directive.value not in ("pragma", "warning", "line", "ident") and not directive.value.isdigit():
            raise place.error(f"#{directive.value} is not a directive")
        if directive.value != "pragma" or not (keys := _KEY_PRAGMA.fullmatch(_text(tokens))):
            return True
        # The line is passed through, blank but for the pragma, so that this comes in its turn among the text.
        for token in (*preceding, *tokens):
            token.type = self.t_SPACE
        directive.value = KeyPragma(keys[1], re.findall(r"[^\s,;]+", keys[2]), place)
        return None
