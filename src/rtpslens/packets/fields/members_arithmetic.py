"""Arithmetic and functions on members, whose values can be numbers, text or bytes, as each sample's type has it.

A value that does not suit an operation gives None, and is then no occurrence.
"""

import math
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any


def _divided(a: Any, b: Any) -> Any:
    """Divide as C does: whole numbers give a whole number, rounded towards zero."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if isinstance(a + b, int) else a / b


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divided,
    "%": lambda a, b: a - b * _divided(a, b) if isinstance(a + b, int) else math.fmod(a, b),
    "&": operator.and_,
    "bitwise_and": operator.and_,
}
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "abs": lambda value: abs(value) if isinstance(value, (int, float)) else None,
    "len": lambda value: (
        len(value.encode() if isinstance(value, str) else value) if isinstance(value, (str, bytes)) else None
    ),
    "lower": lambda value: value.lower() if isinstance(value, str) else None,
    "upper": lambda value: value.upper() if isinstance(value, str) else None,
}


@lru_cache(maxsize=1024)
def number(text: str) -> int | float:
    """Read a filter's constant. Raises ValueError."""
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    return int(text, 0) if re.fullmatch(r"-?(0x[\da-fA-F]+|[1-9]\d*|0)", text) else float(text)


def calculated(sign: str, a: Any, b: Any) -> Any:
    try:
        return _OPERATORS[sign](a, b) if isinstance(a, (int, float)) and isinstance(b, (int, float)) else None
    except (ArithmeticError, TypeError, ValueError):
        return None
