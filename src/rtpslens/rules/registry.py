"""Knows the rules: our own, those of installed packages, and those that the user adds from a file."""

import re
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path

from ..errors import InputError
from ..model import System
from ..model.breaks.base import KINDS, Kind
from ..wire import ros
from .base import Rule

#: Our own rules, by their folder. Each is the `RULE` of a module with its name. Their order means nothing.
STAGES: dict[str, tuple[str, ...]] = {
    stage: import_module(f"{__package__}.{stage}").RULES
    for stage in ("capture", "network", "discovery", "match", "delivery", "timing", "ros", "context", "fallback")
}
RULES = tuple(name for names in STAGES.values() for name in names)

#: The kinds of break that our symptoms describe. With none of its kinds in a capture, a symptom is not loaded.
SYMPTOM_KINDS: dict[str, set[Kind]] = {
    "discovery-stalled": {"discovery-stalled"},
    "fragment-loss": {"incomplete-samples", "stalled"},
    "handshake-failed": {"handshake"},
    "history-not-sent": {"no-history"},
    "ip-fragmentation": {"incomplete-datagrams"},
    "latched-history-short": {"replaced"},
    "latched-sample-missed": {"missed"},
    "lease-expired": {"lapsed", "dropped"},
    "lifespan-expired": {"expired"},
    "lost-in-transit": {"never-met", "lost-in-transit"},
    "multicast-only-reader": {"misaddressed"},
    "one-way-discovery": {"unanswered", "never-met"},
    "participant-silent": {"silent"},
    "payload-mismatch": {"undecodable"},
    "peer-forgotten": {"parted"},
    "publisher-silent": {"mute", "idle"},
    "reader-stalled": {"stalled", "silent"},
    "retransmission-storm": {"storm"},
    "ros-name-mangling": {"unmangled"},
    "sample-loss": {"lost"},
    "service-name-mismatch": {"misnamed-service"},
    "service-unanswered": {"no-reply"},
    "shm-port-unread": {"port-unread"},
    "shm-segment-small": {"over-segment"},
    "shm-unreachable": {"shm-barred"},
    "slow-repair": {"repaired"},
    "topic-name-mismatch": {"misnamed"},
    "topic-stopped": {"ceased"},
    "written-before-match": {"missed"},
}

ENTRY_POINTS = "rtpslens.rules"

_added: dict[str, Rule] = {}
#: The files that `load` has read. Another process must read them too, to know the same rules.
loaded_files: list[Path] = []


@cache
def _own(stage: str, name: str) -> Rule:
    rule: Rule = import_module(f"{__package__}.{stage}.{name.replace('-', '_')}").RULE
    return rule


def _rules(is_wanted: Callable[[str, str], bool]) -> dict[str, Rule]:
    _add_installed()
    own = ((stage, name) for stage, names in STAGES.items() for name in names)
    return {name: _own(stage, name) for stage, name in own if is_wanted(stage, name)} | _added


def all_rules() -> dict[str, Rule]:
    """Return every rule by its name."""
    return _rules(lambda stage, name: True)


def rules_for(system: System) -> dict[str, Rule]:
    """Return the rules that can find anything in a system. To load a rule takes longer than to run it."""
    kinds = {at.kind for at in system.breaks}
    has_ros = any(participant.is_ros for participant in system.participants) or any(map(ros.ros_topic, system.topics))

    def is_wanted(stage: str, name: str) -> bool:
        return not kinds.isdisjoint(SYMPTOM_KINDS[name]) if name in SYMPTOM_KINDS else has_ros or stage != "ros"

    return _rules(is_wanted)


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
