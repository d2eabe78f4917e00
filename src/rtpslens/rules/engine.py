"""Leads from the breaks to the findings: a cause where one is proved, and otherwise an honest "it stops here"."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from ..model import System
from ..model.breaks.base import Break
from ..model.contrasts.stops import sources_of_silence
from ..model.thresholds import EVIDENCE_DELAY
from .base import SEVERITIES, Cause, Check, Problem, Rule, Symptom
from .fallback import path_broken
from .fallback.rule_failed import failure
from .lineage import POSITION, Lineage, could_follow, lies_between
from .registry import rules_for
from .suspects import add_open_questions

Finding = tuple[str, Problem]
_Rule = TypeVar("_Rule", bound=Rule)


def judge(system: System, rules: Iterable[Rule] | None = None) -> list[Finding]:
    """Return one finding for each cause, the most severe first. The order of `rules` changes nothing."""
    return _Diagnosis(system, list(rules_for(system).values() if rules is None else rules)).findings()


class _Diagnosis:
    def __init__(self, system: System, rules: list[Rule]) -> None:
        self._system, self._rules = system, rules
        self._lineage = Lineage(system.breaks)
        self._upstream = {at: self._lineage.upstream(at) for at in system.breaks}
        self._found: list[Finding] = []
        self._owners: dict[Break, Problem] = {}
        """The finding that accounts for each break, whether by itself or among its effects."""
        self._told: set[Break] = set()
        """The breaks that a symptom has put into words."""

    def findings(self) -> list[Finding]:
        causes = sorted(self._causes(), key=_order)
        explained = {at for _, problem in causes for at in problem.breaks}
        # A node that sends nothing follows its input, unless it has a cause of its own.
        sources = sources_of_silence(self._system)
        self._upstream.update((at, source) for at, source in sources.items() if at not in explained)
        # A cause whose breaks all follow from other breaks is itself an effect.
        alone = {rule.name for rule in self._of_kind(Cause) if rule.stands_alone}
        following = [(rule, problem) for rule, problem in causes if rule not in alone and self._only_follows(problem)]
        for each in causes:
            if each not in following:
                self._report(*each)
        checks = [each for rule in self._of_kind(Check) for each in self._run(rule, partial(rule.check, self._system))]
        can_follow = {rule.name for rule in self._of_kind(Check) if rule.can_follow}
        # A check may account for a break that nothing explains, as a missed deadline does for the flow that ceased.
        for rule, problem in sorted(checks, key=_order):
            problem.breaks = [at for at in problem.breaks if at not in explained and not self._upstream[at]]
            if problem.breaks:
                self._report(rule, problem)
        roots = (at for at in self._system.breaks if at not in explained and not self._upstream[at])
        self._describe_roots([at for at in roots if at not in self._owners])
        for rule, problem in following:
            self._follow(rule, problem, self._owner(self._upstream[problem.breaks[0]]))
        self._describe_effects()
        for rule, problem in sorted((each for each in checks if not each[1].breaks), key=_order):
            self._follow(rule, problem, self._brought_about(problem, explained) if rule in can_follow else None)
        return sorted(self._found, key=_order)

    def _of_kind(self, kind: type[_Rule]) -> list[_Rule]:
        return [rule for rule in self._rules if isinstance(rule, kind)]

    def _run(self, rule: Rule, find: Callable[[], Iterable[Problem]]) -> list[Finding]:
        """Run one rule. If it raises an exception, only its own findings are lost."""
        try:
            problems = list(find())
            for problem in problems:
                if problem.start is None:
                    problem.start = max(
                        (each.seen.time for each in problem.subjects), default=self._system.window.began
                    )
                if problem.end is not None:  # packets that were put together late can end before they start
                    problem.end = max(problem.end, problem.start)
        except Exception as error:
            self._found.append(("rule-failed", failure(rule.name, error, self._system.window.began)))
            return []
        return [(rule.name, problem) for problem in problems]

    def _causes(self) -> Iterator[Finding]:
        for rule in self._of_kind(Cause):
            yield from self._run(rule, partial(self._weigh, rule))

    def _weigh(self, rule: Cause) -> Iterator[Problem]:
        """Give each problem of a cause the breaks that it explains, and the severity that follows from them."""
        for problem in rule.check(self._system):
            if not problem.doubt:
                theirs = (at for at in self._lineage.involving(problem.culprits) if self._explains(rule, problem, at))
                problem.breaks = list(dict.fromkeys((*problem.breaks, *theirs)))
            if not (problem.breaks or problem.doubt or rule.stands_alone):
                problem.severity = "info"
            elif problem.severity == "info" and not problem.doubt and problem.end is None:
                problem.severity = "warning" if any(at.is_fatal for at in problem.breaks) else "info"
            yield problem

    def _explains(self, rule: Cause, problem: Problem, at: Break) -> bool:
        if at.kind not in rule.explains or not lies_between(at, problem.culprits, problem.peers):
            return False
        if problem.start is not None and not could_follow(at.start, problem.start, problem.end, EVIDENCE_DELAY):
            return False
        return not rule.against(self._system, at)

    def _only_follows(self, problem: Problem) -> bool:
        own = set(problem.breaks)
        return bool(own) and all(self._root(at) not in own for at in own)

    def _root(self, at: Break) -> Break:
        while upstream := self._upstream[at]:
            at = upstream
        return at

    def _owner(self, at: Break | None) -> Problem | None:
        """Return the finding that accounts for a break, or for the nearest break upstream of it."""
        while at and at not in self._owners:
            at = self._upstream[at]
        return self._owners[at] if at else None

    def _report(self, rule: str, problem: Problem) -> None:
        self._found.append((rule, problem))
        self._take(problem, problem.breaks)

    def _follow(self, rule: str, effect: Problem, cause: Problem | None) -> None:
        """List a problem among the effects of a finding, or by itself if there is none."""
        if cause is None:
            self._report(rule, effect)
            return
        cause.effects = [*cause.effects, f"{rule}: {effect.message}"]
        cause.breaks = list(dict.fromkeys((*cause.breaks, *effect.breaks)))
        cause.start = min(filter(None, (cause.start, effect.start)), default=cause.start)
        self._take(cause, effect.breaks)

    def _take(self, problem: Problem, breaks: Iterable[Break]) -> None:
        for at in breaks:
            self._owners.setdefault(at, problem)
            if problem.start is not None:  # the evidence for a cause can come later than the trouble did
                problem.start = min(problem.start, at.start)

    def _symptoms(self, breaks: list[Break]) -> list[Finding]:
        found = []
        for rule in self._of_kind(Symptom):
            if own := [at for at in breaks if at.kind in rule.kinds]:
                found += self._run(rule, partial(rule.describe, self._system, own))
        self._told.update(at for _, problem in found for at in problem.breaks)
        return sorted(found, key=_order)

    def _describe_roots(self, roots: list[Break]) -> None:
        """Report the breaks that nothing explains. One that is fatal raises an alarm, even if no rule describes it."""
        found = self._symptoms(roots)
        unnamed = [at for at in roots if at.is_fatal and at not in self._told]
        found += self._run(path_broken.RULE, partial(path_broken.describe, self._system, unnamed))
        for rule, problem in found:
            if problem.severity == "info" and not problem.doubt and any(at.is_fatal for at in problem.breaks):
                problem.severity = "warning"
            if not problem.fix and problem.breaks:
                add_open_questions(self._system, problem)
            self._told.update(problem.breaks)
            self._report(rule, problem)

    def _describe_effects(self) -> None:
        rest = [at for at in self._system.breaks if at not in self._told]
        by_owner: dict[Problem | None, list[Break]] = defaultdict(list)
        for at in rest:
            if at in self._owners or self._upstream[at]:
                by_owner[self._owner(at)].append(at)
        # What follows from a break that no finding tells of stands for itself.
        self._describe_roots(by_owner.pop(None, []))
        for owner, breaks in by_owner.items():
            assert owner
            for rule, effect in self._symptoms(breaks):
                is_graver = owner.severity == "info" and effect.severity != "info" and owner.end is None
                self._follow(rule, effect, None if is_graver else owner)
            owner.breaks = list(dict.fromkeys((*owner.breaks, *breaks)))
            self._take(owner, breaks)

    def _brought_about(self, problem: Problem, explained: set[Break]) -> Problem | None:
        """Return the finding that a problem may be an effect of.

        That is the finding for an earlier break of a subject's whole participant, or for an explained break of the
        subject itself.
        """
        own = (at for at in self._lineage.involving(problem.subjects) if at in explained)
        for at in (*self._lineage.of_participants(problem.subjects), *own):
            owner = self._owner(at)
            if owner and not at.doubt and could_follow(problem.start or 0, at.start, at.end):
                return owner
        return None


def _order(finding: Finding) -> tuple[int, int, str, str]:
    """Sort by severity, then by the stage at which data stops, then by the rule's name and the message."""
    rule, problem = finding
    stage = min((POSITION[at.kind] for at in problem.breaks), default=len(POSITION))
    return SEVERITIES.index(problem.severity), stage, rule, f"{problem.start or 0:020} {problem.message}"
