"""The filters that `--topic`, `--node` and `--participant` stand for."""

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


def _spellings(name: str) -> tuple[str, ...]:
    """What a topic or a service may be called on the wire."""
    bare = name.removeprefix("/")
    return name, f"rt/{bare}", f"rq/{bare}Request", f"rr/{bare}Reply"


def shortcut_filters(topics: Sequence[str], nodes: Sequence[str], participants: Sequence[str]) -> list[str]:
    """A frame must match each."""
    digits = (re.sub("[.:|]", "", name) for name in participants)
    prefixes = [text[:24] for text in digits if re.fullmatch("[0-9a-fA-F]{24}([0-9a-fA-F]{8})?", text)]
    by_name = _named("rtps.participant rtps.dst.participant", participants)
    filters = (
        _named("rtps.topic rtps.param.topicName", [text for topic in topics for text in _spellings(topic)]),
        _named("rtps.node rtps.dst.node", ["/" + node.removeprefix("/") for node in nodes]),
        " || ".join(filter(None, (by_name, _any_of("rtps.guidPrefix", prefixes)))),
    )
    return list(filter(None, filters))
