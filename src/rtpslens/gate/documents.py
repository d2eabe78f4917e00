"""Reads the TOML files that people write and review."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..errors import InputError

#: A baseline of 5,000 endpoints is under 1 MB.
MAX_BYTES = 32 << 20
_T = TypeVar("_T")
#: What merging, pasting and word processors leave in a file, and is hard to see at the place of the error.
_PASTED = {
    r"^(<{7}|>{7}) ": ", since it has an unresolved merge conflict",
    r"^```": ", since it is inside a Markdown fence",
    r"\r(?!\n)": ", since its lines end in a carriage return alone",
    r"^[^#\n]*[\u2018\u2019\u201c\u201d]": ", and it has curly quotes",
    r"^[^#\n]*\xa0": ", and it has a no-break space",
}


def read_toml(path: Path, mend: Callable[[str], str] = str) -> dict[str, Any]:
    """Read a file. `mend` may change its text first."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
        text = content.decode("utf-8-sig")
        document: dict[str, Any] = msgspec.toml.decode(mend(text))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be (byte {error.start})") from error
    except (msgspec.DecodeError, RecursionError) as error:
        causes = (cause for pattern, cause in _PASTED.items() if re.search(pattern, text, re.MULTILINE))
        raise InputError(f"{path} is not valid TOML{next(causes, '')}: {error}") from error
    return document


def suggestion(word: str, known: Any) -> str:
    close = get_close_matches(word.lower(), list(known), 1, 0.5)
    return f"did you mean {close[0]}?" if close else f"the choices are {', '.join(known)}"


def converted(document: object, kind: type[_T], path: Path) -> _T:
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {str(error).replace('`$.', '`')}") from error
