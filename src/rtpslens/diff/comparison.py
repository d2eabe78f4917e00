"""Compares two captures. The gate's roles say who is who, so new GUIDs, pids and addresses are no change."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from msgspec import Struct as Record
from msgspec.structs import replace

from ..api import Analysis
from ..capture.live_events import CommandFailed
from ..errors import InputError
from ..gate.accepted import FATAL_RULES, Accepted, AcceptedFindings, as_accepted
from ..gate.behaviour import Observed
from ..gate.behaviour_changes import with_behaviour_changes
from ..gate.cases import NO_ENDPOINTS, unread_parts, wanted_findings
from ..gate.change import Change, Weight
from ..gate.changes import changes
from ..gate.flows import Flow
from ..gate.learning import learnt
from ..gate.matching import pair_up
from ..gate.run import Run
from ..gate.settings import Settings
from ..gate.topology import build_topology, shows_endpoints
from ..report.records import SCHEMA
from ..rules import Problem, judge
from .measures import flow_changes

#: The weights of a finding that is new. Findings of `info` come and go with timing, and are left out.
NEW_FINDING = {"error": 92, "warning": 65}
CLEARED_FINDING = 35


class Comparison(Record):
    """`rtpslens diff --format json`."""

    schema: int
    before: str
    after: str
    changes: list[Change]
    """The changes, with the largest first."""
    notes: list[str]
    """What one of the captures does not show, and so was not compared."""


class _NamedFlow(NamedTuple):
    name: str
    """The name, with `*` for the parts that change from run to run."""
    flow: Flow


def _could_fail(rule: str, problem: Problem) -> bool:
    """Whether a finding is an alarm, or one that the gate would fail as undecided."""
    return (
        problem.severity != "info"
        or problem.lowered_from == "error"
        or bool(problem.lowered_from and rule in FATAL_RULES)
    )


class _Run:
    """What one capture contributes to a comparison."""

    def __init__(self, analysis: Analysis, settings: Settings) -> None:
        self.name, self.system = analysis.timeline.sources[0].name, analysis.system()
        if not self.system.participants:
            raise InputError(f"{self.name} holds no RTPS participant, so there is nothing to compare")
        self.topology = build_topology(self.system, settings)
        self.observed = Observed(Run(self.system, analysis.report(), settings), self.topology.mask_for)
        wanted = wanted_findings(judge(self.system), settings)
        problems = [(rule, problem) for rule, problem in wanted if _could_fail(rule, problem)]
        self.findings: list[tuple[Accepted, Problem]] = [
            (entry, problem) for entry, (_, problem) in zip(as_accepted(problems, self.topology), problems, strict=True)
        ]
        self.flows = [_NamedFlow(name, flow) for name, flows in self.observed.flows.items() for flow in flows]
        self.failures = {event.text for event in analysis.timeline.events() if isinstance(event, CommandFailed)}
        self.notes = [f"{problem}. Only what comes before that is compared." for problem in unread_parts(analysis)]
        if unknown := sum(not role.kind for role in self.topology.roles.values()):
            self.notes.append(f"{self.name} shows no name or endpoint of {unknown} of its participants.")
        if not shows_endpoints(self.system, settings):
            self.notes.append(f"{self.name}: {NO_ENDPOINTS}")

    def findings_not_in(self, other: "_Run") -> Iterator[tuple[Accepted, Problem]]:
        known = AcceptedFindings(entry for entry, _ in other.findings)
        return ((entry, problem) for entry, problem in self.findings if not known.cover(entry))


def _flow_changes(old: _Run, new: _Run, broken: set[str]) -> Iterator[Change]:
    """Compare the measures of each topic. `broken` are those that already have a line for a flow that broke."""
    keys: list[Callable[[_NamedFlow], Hashable]] = [lambda each: (each.name, each.flow.domain), lambda each: each.name]
    pairs, _, _ = pair_up(old.flows, new.flows, keys)
    for before, after in pairs:
        for change in flow_changes(before.flow, after.flow):
            if after.name not in broken or after.flow.samples or change.kind != "rate":
                yield replace(change, subject=after.name)


def compare(before: Analysis, after: Analysis, settings: Settings) -> Comparison:
    old, new = _Run(before, settings), _Run(after, settings)
    found = changes(old.topology.shape, new.topology.shape, old.topology.definitions, new.topology.definitions)
    found = with_behaviour_changes(found, learnt(old.observed), new.observed)
    # A change of rate is worded by the measures, which see smaller changes than the gate does.
    measured = list(_flow_changes(old, new, {change.subject for change in found if change.kind == "flow"}))
    rates = {change.subject for change in measured if change.kind == "rate"}
    found = [change for change in found if change.kind != "rate" or change.subject not in rates] + measured
    found += [Change("run", text, Weight.RUN_ENDED) for text in new.failures - old.failures]
    for entry, problem in new.findings_not_in(old):
        message = f"there is a new {entry.severity}, {entry.rule}: {problem.message}"
        found.append(Change("finding", message, NEW_FINDING[entry.severity]))
    for entry, problem in old.findings_not_in(new):
        found.append(
            Change("finding", f"the {entry.severity} {entry.rule} is gone: {problem.message}", CLEARED_FINDING)
        )
    found.sort(key=lambda change: -change.weight)
    return Comparison(SCHEMA, old.name, new.name, found, old.notes + new.notes)
