"""Writes a file so that a failure leaves the earlier one as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ..errors import InputError
from .privileges import hand_over


@contextmanager
def drafted(path: Path, make_folder: bool = False) -> Iterator[Path]:
    """An empty file beside `path`, which takes its place if the block ends well. A device or a pipe stays itself."""
    in_place = path.exists() and not path.is_file()
    target = path if in_place else path.resolve()
    draft = target if in_place else target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        if make_folder:
            target.parent.mkdir(parents=True, exist_ok=True)
        if not in_place:
            draft.touch(target.stat().st_mode & 0o777 | 0o200 if target.exists() else 0o666, exist_ok=False)
            hand_over(draft)
        yield draft
        if not in_place:
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if not in_place and draft.exists():
            draft.unlink()


@contextmanager
def replaced(path: Path, make_folder: bool = False) -> Iterator[IO[str]]:
    with drafted(path, make_folder) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        yield file
