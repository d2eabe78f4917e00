"""Where results and notes go."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ..errors import InputError
from ..report.terminal import printable


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def refuse_overwriting(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    for given in map(Path, filter(None, inputs)) if output else ():
        assert output
        if given.resolve() == output.resolve() or (given.exists() and output.exists() and given.samefile(output)):
            raise InputError(f"{output} is also a capture of this run; choose another name for the output")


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
    in_place = path.exists() and not path.is_file()  # a device or a pipe
    target = path if in_place else path.resolve()
    draft = target if in_place else target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w" if in_place else "x", encoding="utf-8", newline="\n") as file:
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            yield file
        if not in_place:
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if not in_place and draft.exists():
            draft.unlink()
