"""Reads the text of a definition as users save it."""

from pathlib import Path

from ..errors import InputError

#: The size of the largest file of definitions.
MAX_FILE = 8 << 20


def read_text(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_FILE:
            raise InputError(f"{file} is larger than {MAX_FILE >> 20} MB, the limit for a file of definitions")
        # Only comments and constants can hold anything but ASCII, so a stray byte of another encoding does no harm.
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    if "\0" in text:
        raise InputError(f"{file} is not UTF-8 text; if it is UTF-16, save it as UTF-8")
    return text.replace("\N{NO-BREAK SPACE}", " ")
