"""Where results and notes go."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ..common.files import replaced
from ..common.terminal import printable
from ..errors import InputError


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def refuse_overwriting(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    for given in map(Path, filter(None, inputs)) if output and str(output) != "-" else ():
        assert output
        given = Path("/dev/stdin") if str(given) == "-" else given
        if given.resolve() == output.resolve() or (given.exists() and output.exists() and given.samefile(output)):
            raise InputError(f"{output} is also an input of this run; choose another name for the output")


@contextmanager
def written(path: Path | None) -> Iterator[IO[str]]:
    """Standard output, or a file that takes the place of an earlier one only once it is whole."""
    if path is None or str(path) == "-":
        try:
            yield sys.stdout
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            raise InputError(f"cannot write to standard output: {error.strerror}") from error
        return
    with replaced(path) as file:
        yield file
