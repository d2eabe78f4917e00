"""One file a rule. Its docstring is its manual page, and its `check(system)` yields `Problem`s."""

from importlib import import_module
from types import ModuleType

from ..model import Endpoint, Participant, System
from .base import SEVERITIES, Evidence, Problem, Severity

#: The rules of each folder. A folder is a stage at which data can stop, and an earlier stage is judged first.
STAGES: dict[str, tuple[str, ...]] = {
    stage: import_module(f"{__name__}.{stage}").RULES
    for stage in ("capture", "network", "discovery", "match", "delivery", "timing", "ros", "context")
}
RULES = tuple(rule for stage in STAGES.values() for rule in stage)

__all__ = ["RULES", "SEVERITIES", "STAGES", "Evidence", "Problem", "Severity", "judge", "page"]


def _module(rule: str) -> ModuleType:
    stage = next(stage for stage, names in STAGES.items() if rule in names)
    return import_module(f"{__name__}.{stage}.{rule.replace('-', '_')}")


def page(rule: str) -> str:
    """Markdown, whose first line sums the rule up."""
    return (_module(rule).__doc__ or "").strip()


def judge(system: System) -> list[tuple[str, Problem]]:
    """One finding for each cause, the gravest first."""
    found: list[tuple[str, Problem]] = []
    causes: dict[Participant | Endpoint, Problem] = {}
    for rule in RULES:
        for problem in _module(rule).check(system):
            if problem.start is None:
                problem.start = max((subject.seen.time for subject in problem.subjects), default=system.window.began)
            involved = [
                who for s in problem.subjects for who in ((s, s.participant) if isinstance(s, Endpoint) else (s,))
            ]
            cause = next((causes[who] for who in involved if who in causes), None) if problem.is_symptom else None
            if cause:
                cause.effects = [*cause.effects, f"{rule}: {problem.message}"]
                cause.affected = [*cause.affected, *problem.subjects]
            else:
                found.append((rule, problem))
            for culprit in problem.culprits:
                causes.setdefault(culprit, cause or problem)
    return sorted(found, key=lambda item: SEVERITIES.index(item[1].severity))
