"""What the commands print as a note, the iterators give as a Python warning."""

import warnings
from collections.abc import Iterable

from ..common.terminal import printable


def warn_of(problems: Iterable[str]) -> None:
    for problem in problems:
        warnings.warn(printable(problem), stacklevel=3)
