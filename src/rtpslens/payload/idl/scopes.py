"""The names that an IDL file declares, and the values of its constant expressions."""

import operator
from collections.abc import Callable
from typing import Any

from lark import Token

from ...errors import InputError
from .statements import Statement

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a // b if isinstance(a + b, int) else a / b,
    "%": operator.mod,
}
_PREFIXES: dict[str, Callable[[Any], Any]] = {"+": operator.pos, "-": operator.neg, "~": operator.invert}
_ESCAPES = dict(zip("ntvbrfa", "\n\t\v\b\r\f\a", strict=True))
_BOOLEANS = {"TRUE": 1, "FALSE": 0}


def identifier(token: str) -> str:
    """Return an identifier without its leading underscore, which only keeps it from being a keyword."""
    return "::".join(part.strip().removeprefix("_") for part in token.split("::"))


def _number(text: str) -> int | float:
    if text[:2].lower() == "0x":
        return int(text.rstrip("uUlL"), 16)
    digits = text.rstrip("dDfFuUlL")
    return int(digits, 8 if digits.startswith("0") else 10) if digits.isdigit() else float(digits)


def _character(text: str) -> int:
    if len(text) == 1:
        return ord(text)
    if text[1] in "xu":
        return int(text[2:], 16)
    return int(text[1:], 8) if text[1].isdigit() else ord(_ESCAPES.get(text[1:], text[1:]))


class Scopes:
    statement: Statement
    """The one that is being read."""

    def __init__(self) -> None:
        self.declared: dict[str, Any] = {}
        """By their names with their modules: types, the values of constants, and the faults of those that have one."""
        self.modules: list[str] = []

    def error(self, token: Token, problem: str) -> InputError:
        return self.statement.place(token.line).error(problem)

    def qualified(self, token: str) -> str:
        return "::".join([*self.modules, identifier(token)])

    def find(self, token: str) -> Any:
        """Look a name up from the innermost module outwards. None if it is not declared."""
        name = identifier(token)
        depths = [0] if name.startswith("::") else range(len(self.modules), -1, -1)
        names = ("::".join([*self.modules[:depth], name.removeprefix("::")]) for depth in depths)
        found = next((self.declared[each] for each in names if each in self.declared), None)
        if isinstance(found, InputError):
            raise found.with_traceback(None)
        return found

    def undeclared(self, token: Token) -> InputError:
        short = identifier(token).rpartition("::")[2].lower()
        missing = sorted(self.statement.source.missing, key=lambda name: short not in name.lower())
        why = f"; the included {missing[0]} was not found, so give its folder with --msg-path" if missing else ""
        return self.error(token, f"{token} is not declared{why}")

    def integer(self, expression: Any, least: int = 0, most: int = 2**31 - 1) -> int:
        value = self.value(expression)
        if not isinstance(value, int) or not least <= value <= most:
            raise self.error(_first_token(expression), f"{value!r} is not a whole number from {least:,} to {most:,}")
        return value

    def value(self, expression: Any) -> Any:
        try:
            value = self._evaluated(expression)
        except (ArithmeticError, TypeError, ValueError):
            raise self.error(_first_token(expression), "this expression has no value") from None
        if isinstance(value, int) and value.bit_length() > 64:
            raise self.error(_first_token(expression), "this number needs more than 64 bits")
        return value

    def _evaluated(self, expression: Any) -> Any:
        form, parts = expression.data, expression.children
        if form == "number":
            return _number(parts[0])
        if form == "character":
            return _character(parts[0].removeprefix("L")[1:-1])
        if form == "text":
            return "".join(part.removeprefix("L")[1:-1] for part in parts)
        if form == "constant":
            value = _BOOLEANS.get(parts[0].upper()) if (found := self.find(parts[0])) is None else found
            if not isinstance(value, (int, float, str)):
                raise self.undeclared(parts[0])
            return value
        if form == "prefixed":
            return _PREFIXES[parts[0]](self.value(parts[1]))
        left, right = self.value(parts[0]), self.value(parts[-1])
        if isinstance(left, str) or isinstance(right, str):
            raise TypeError
        if form == "binary":
            return _OPERATORS[parts[1]](left, right)
        return left << min(right, 65) if form == "shift_left" else left >> right


def _first_token(tree: Any) -> Token:
    token: Token = next(tree.scan_values(lambda value: isinstance(value, Token)))
    return token
