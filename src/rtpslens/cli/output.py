"""Where results and notes go."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, TextIO, cast

from ..common.files import Inputs, replaced
from ..common.terminal import printable
from ..errors import InputError


def note(text: str) -> None:
    with suppress(OSError):  # after a hang-up there is no terminal, and a note must not cost the report
        print(printable(text), file=sys.stderr, flush=True)


def print_json(value: object, file: IO[str]) -> None:
    """Print in UTF-8, which JSON must be, whatever the terminal's encoding."""
    from ..report.records import json_parts

    file.flush()
    cast("TextIO", file).buffer.writelines(chain(json_parts(value), [b"\n"]))


def _is_closed_pipe(error: OSError) -> bool:
    """Whether the reader of our output has gone, as `head` does. Windows calls that an invalid argument."""
    is_invalid_write = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or is_invalid_write


@contextmanager
def written(path: Path | None, inputs: Inputs | None = None) -> Iterator[IO[str]]:
    """Yield standard output, or a new file. The file replaces an existing one only when it is completely written."""
    if path is None or str(path) == "-":
        if sys.stdout is None:
            raise InputError("standard output is closed")
        try:
            yield sys.stdout
            sys.stdout.flush()
        except OSError as error:
            if not _is_closed_pipe(error):
                raise InputError(f"cannot write to standard output: {error.strerror}") from error
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    with replaced(path, inputs) as file:
        yield file
