"""One file a rule. Its docstring is its manual page, and its `check(system)` yields `Problem`s."""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from ..model import System
from .base import SEVERITIES, Problem, Severity

#: In the order of what to fix first.
RULES = (
    "guid-conflict",
    "guid-reused",
    "host-id-collision",
    "machine-id-cloned",
    "host-id-changed",
    "process-restarted",
    "lease-expired",
    "participant-id-reused",
)

__all__ = ["RULES", "SEVERITIES", "Problem", "Severity", "judge", "page"]


def _module(rule: str) -> ModuleType:
    return import_module(f"{__name__}.{rule.replace('-', '_')}")


def page(rule: str) -> str:
    """Markdown, whose first line sums the rule up."""
    return (_module(rule).__doc__ or "").strip()


def judge(system: System) -> Iterator[tuple[str, Problem]]:
    """The gravest first."""
    found = [(rule, problem) for rule in RULES for problem in _module(rule).check(system)]
    return iter(sorted(found, key=lambda item: SEVERITIES.index(item[1].severity)))
