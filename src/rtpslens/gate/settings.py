"""`[tool.rtpslens]` in pyproject.toml, or rtpslens.toml."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec import Struct as Record

from ..common.selection import is_named
from ..errors import InputError
from ..model import Participant
from ..rules import SEVERITIES, Severity, all_rules
from ..wire import ros, vendors
from .documents import converted, read_toml, suggestion

_Group = Annotated[list[str], Meta(min_length=2)]
#: The upper bounds keep out `inf`, and numbers so large that times in nanoseconds overflow.
Positive = Annotated[float, Meta(ge=1e-9, le=1e15)]
Tolerance = Annotated[float, Meta(gt=1, le=1e6)]
_Limits = dict[str, Annotated[float, Meta(gt=0)]]


class Expectations(Record, rename="kebab"):
    nodes: list[str] = []
    topics: list[str] = []
    same_process: list[_Group] = []
    separate_processes: list[_Group] = []
    same_host: list[_Group] = []
    separate_hosts: list[_Group] = []
    delivered: list[str] = []
    min_rate: _Limits = {}
    max_gap: _Limits = {}
    max_delay: _Limits = {}
    max_bandwidth: _Limits = {}
    served: list[str] = []
    answered: list[str] = []
    max_response_time: _Limits = {}
    domains: list[int] | None = None
    vendors: list[str] | None = None
    max_id_reuse: Annotated[int, Meta(ge=0)] | None = None


class Settings(Record, rename="kebab"):
    fail_on: Severity = "error"
    select: list[str] | None = None
    ignore: list[str] = []
    ignore_participants: list[str] = []
    ignore_topics: list[str] = []
    variable_parts: list[str] = []
    undecided: Literal["fail", "pass"] = "fail"
    tolerance: Tolerance = 2.0
    start_up: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    expect: Expectations | None = None

    def wants(self, rule: str) -> bool:
        return rule not in self.ignore and (self.select is None or rule in self.select)

    def ignores_participant(self, participant: Participant) -> bool:
        names = (participant.name, *participant.nodes, participant.data.program if participant.data else None)
        return participant.is_tool or any(is_named(pattern, *names) for pattern in self.ignore_participants)

    def ignores_topic(self, topic: str) -> bool:
        return any(is_named(pattern, *ros.topic_names(topic)) for pattern in self.ignore_topics)


def vendor_named(name: str) -> bytes | None:
    """Find a vendor by its id, or by its name in any case and with or without spaces and `DDS`."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower())).removesuffix("dds")

    return next((key for key, known in vendors.NAMES.items() if plain(name) in (plain(known), key.hex())), None)


def _known_keys(table: Any, kind: type[Record], where: str) -> Any:
    """Return the table with `_` in its keys read as `-`."""
    if not isinstance(table, dict):
        return table
    renamed = {key.replace("_", "-"): value for key, value in table.items()}
    for key in renamed:
        if key not in kind.__struct_encode_fields__:
            other = Expectations if kind is Settings else Settings
            home = "under [expect]" if kind is Settings else "above [expect]"
            hint = (
                f"it belongs {home}"
                if key in other.__struct_encode_fields__
                else suggestion(key, kind.__struct_encode_fields__)
            )
            raise InputError(f"{where}: unknown key {key!r}; {hint}")
    if len(renamed) < len(table):
        raise InputError(f"{where}: a key is given twice, once with - and once with _")
    return renamed


def _table(path: Path) -> Any:
    document = read_toml(path)
    tools = document.get("tool")
    if isinstance(tools, dict) and (path.name == "pyproject.toml" or len(document) == 1):
        if "rtpslens" not in tools and (typos := get_close_matches("rtpslens", map(str.lower, tools), 1, 0.8)):
            raise InputError(f"{path}: unknown table [tool.{typos[0]}]; did you mean [tool.rtpslens]?")
        return tools.get("rtpslens")
    return None if path.name == "pyproject.toml" else document


def read_settings(path: Path | None) -> Settings:
    """Read a settings file, or without one return the defaults."""
    if path is None:
        return Settings()
    if (table := _table(path)) is None:
        raise InputError(f"{path} has no [tool.rtpslens] table")
    table = _known_keys(table, Settings, str(path))
    if isinstance(table, dict) and "expect" in table:
        table["expect"] = _known_keys(table["expect"], Expectations, f"{path}, [expect]")
    for key, choices in (("fail-on", SEVERITIES), ("undecided", ("fail", "pass"))):
        if isinstance(table, dict) and table.get(key, choices[0]) not in choices:
            raise InputError(f"{path}: {key} cannot be {table[key]!r}; {suggestion(str(table[key]), choices)}")
    settings = converted(table, Settings, path)
    for rule in (*settings.ignore, *(settings.select or ())):
        if rule not in all_rules():
            raise InputError(f"{path}: there is no rule {rule!r}; {suggestion(rule, list(all_rules()))}")
    for name in (settings.expect and settings.expect.vendors) or ():
        if vendor_named(name) is None:
            raise InputError(f"{path}: there is no vendor {name!r}; {suggestion(name, vendors.NAMES.values())}")
    for pattern in settings.variable_parts:
        try:
            matches_nothing = re.search(pattern, "")
        except (re.error, RecursionError, OverflowError) as error:
            raise InputError(f"{path}: {pattern!r} in variable-parts is no regular expression: {error}") from error
        if matches_nothing:
            raise InputError(f"{path}: {pattern!r} in variable-parts also matches no text at all; use + for *")
    return settings


def find_settings(start: Path) -> Path | None:
    """Return the settings file of the nearest folder, searching up to the repository's root. rtpslens.toml is
    preferred.
    """
    for folder in (start, *start.parents):
        if os.path.lexists(path := folder / "rtpslens.toml"):
            return path
        if (path := folder / "pyproject.toml").is_file() and _table(path) is not None:
            return path
        if (folder / ".git").exists():
            break
    return None
