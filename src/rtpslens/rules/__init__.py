"""One file a rule. Its docstring is its manual page, and its `check(system)` yields `Problem`s."""

from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from ..model import Endpoint, Participant, System
from ..model.basics.participants import SECOND
from .base import SEVERITIES, Evidence, Problem, Severity, with_participants
from .fallback.rule_failed import failure

#: The rules of each folder. A folder is a stage at which data can stop, and an earlier stage is judged first.
STAGES: dict[str, tuple[str, ...]] = {
    stage: import_module(f"{__name__}.{stage}").RULES
    for stage in ("capture", "network", "discovery", "match", "delivery", "timing", "ros", "context", "fallback")
}
RULES = tuple(rule for stage in STAGES.values() for rule in stage)
#: Trouble that begins this soon after a cause has ended may still follow from it, as peers take time to notice.
AFTERMATH = 5 * SECOND

__all__ = ["RULES", "SEVERITIES", "STAGES", "Evidence", "Problem", "Severity", "judge", "page"]


def _module(rule: str) -> ModuleType:
    stage = next(stage for stage, names in STAGES.items() if rule in names)
    return import_module(f"{__name__}.{stage}.{rule.replace('-', '_')}")


def page(rule: str) -> str:
    """Markdown, whose first line sums the rule up."""
    return (_module(rule).__doc__ or "").strip()


def _problems(system: System, found: list[tuple[str, Problem]]) -> Iterator[tuple[str, Problem]]:
    """Run each rule in turn. One that raises costs only its own findings."""
    for rule in RULES:
        try:
            check = _module(rule).check
            problems = list(check(system, found) if rule in STAGES["fallback"] else check(system))
        except Exception as error:
            yield "rule-failed", failure(rule, error)
        else:
            yield from ((rule, problem) for problem in problems)


def _can_follow(symptom: Problem, cause: Problem) -> bool:
    return cause.end is None or symptom.start is None or symptom.start <= cause.end + AFTERMATH


def judge(system: System) -> list[tuple[str, Problem]]:
    """One finding for each cause, the gravest first."""
    found: list[tuple[str, Problem]] = []
    causes: dict[Participant | Endpoint, list[Problem]] = defaultdict(list)
    for rule, problem in _problems(system, found):
        involved = with_participants([*problem.subjects, *problem.peers]) if problem.is_symptom else []
        cause = next((c for who in involved for c in causes.get(who, ()) if _can_follow(problem, c)), None)
        if problem.start is None:
            problem.start = max((subject.seen.time for subject in problem.subjects), default=system.window.began)
        if problem.end is not None:  # packets that were put together late, or reordered, can end before they start
            problem.end = max(problem.end, problem.start)
        if cause:
            cause.effects = [*cause.effects, f"{rule}: {problem.message}"]
            cause.affected = [*cause.affected, *problem.subjects]
        else:
            found.append((rule, problem))
        for culprit in problem.culprits:
            causes[culprit].append(cause or problem)
    return sorted(found, key=lambda item: SEVERITIES.index(item[1].severity))
