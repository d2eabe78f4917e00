"""The filter that `--participant` stands for."""

import fnmatch
import re
from collections.abc import Iterable, Sequence

from .syntax import quoted


def _any_of(fields: str, values: Iterable[str]) -> str:
    members = ", ".join(values)
    return " || ".join(f"{field} in {{{members}}}" for field in fields.split()) if members else ""


def _named(fields: str, names: Sequence[str]) -> str:
    """Each name may be a shell pattern, as for `analyze`."""
    patterns = [quoted(f"^(?-i:{fnmatch.translate(name)})") for name in names if re.search(r"[*?\[]", name)]
    matches = (f"{field} matches {pattern}" for field in fields.split() for pattern in patterns)
    return " || ".join(filter(None, (_any_of(fields, map(quoted, names)), *matches)))


def participant_filter(participants: Sequence[str]) -> str:
    """Each is a participant's name, a pattern of names, a GUID prefix or a GUID."""
    digits = (re.sub("[.:|]", "", name) for name in participants)
    prefixes = [text[:24] for text in digits if re.fullmatch("[0-9a-fA-F]{24}([0-9a-fA-F]{8})?", text)]
    by_name = _named("rtps.participant rtps.dst.participant", participants)
    return " || ".join(filter(None, (by_name, _any_of("rtps.guidPrefix", prefixes))))
