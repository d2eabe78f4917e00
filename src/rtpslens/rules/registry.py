"""Knows the rules: our own, those of installed packages, and those that the user adds from a file."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path

from ..errors import InputError
from ..model.breaks.base import KINDS
from .base import Rule

#: Our own rules, by their folder. Each is the `RULE` of a module with its name. Their order means nothing.
STAGES: dict[str, tuple[str, ...]] = {
    stage: import_module(f"{__package__}.{stage}").RULES
    for stage in ("capture", "network", "discovery", "match", "delivery", "timing", "ros", "context", "fallback")
}
RULES = tuple(name for names in STAGES.values() for name in names)

ENTRY_POINTS = "rtpslens.rules"

_added: dict[str, Rule] = {}
#: The files that `load` has read. Another process must read them too, to know the same rules.
loaded_files: list[Path] = []


@cache
def _own() -> dict[str, Rule]:
    modules = (f"{__package__}.{stage}.{name.replace('-', '_')}" for stage, names in STAGES.items() for name in names)
    return {rule.name: rule for rule in (import_module(module).RULE for module in modules)}


def all_rules() -> dict[str, Rule]:
    """Return every rule by its name."""
    _add_installed()
    return _own() | _added


def page(name: str) -> str:
    """Return a rule's page in Markdown, whose first line sums the rule up."""
    return (all_rules()[name].page or "").strip() or "This rule has no page."


def add(*rules: Rule) -> None:
    """Add rules to every later analysis in this process. A rule replaces an added one that has its name."""
    for rule in rules:
        if not isinstance(rule, Rule) or type(rule) is Rule:
            raise InputError(f"{rule!r:.60} is no rule: make it with Check, Cause or Symptom from rtpslens.rules")
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", str(rule.name)):
            raise InputError(f"a rule's name is lower-case words with hyphens between them, and {rule.name!r} is not")
        if rule.name in RULES:
            raise InputError(f"rtpslens has a rule {rule.name!r} of its own; give yours another name")
        for kind in (*getattr(rule, "explains", ()), *getattr(rule, "kinds", ())):
            if kind not in KINDS:
                raise InputError(f"the rule {rule.name} names {kind!r}; the kinds of break are {', '.join(KINDS)}")
        _added[rule.name] = rule


def load(path: Path) -> None:
    """Run a Python file, and add the rules in its list `RULES`."""
    from runpy import run_path

    if (path := path.resolve()) in loaded_files:
        return
    try:
        rules = run_path(str(path)).get("RULES")
    except Exception as error:
        raise InputError(f"{path.name} cannot be loaded: {type(error).__name__}: {error}") from error
    if not isinstance(rules, (list, tuple)):
        raise InputError(f"{path.name} has no list named RULES")
    add(*rules)
    loaded_files.append(path)


@cache
def _add_installed() -> None:
    """Add the rules of installed plug-ins. importlib.metadata is slow to import, so it is imported only if a plug-in
    seems to be installed.
    """
    lists = (file for folder in sys.path if folder for file in Path(folder).glob("*-info/entry_points.txt"))
    if not any(f"[{ENTRY_POINTS}]".encode() in file.read_bytes() for file in lists):
        return
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS):
        try:
            found = entry.load()
        except Exception as error:
            raise InputError(f"the rules of {entry.value} cannot be loaded: {error!r}") from error
        add(*(found if isinstance(found, Iterable) else [found]))
