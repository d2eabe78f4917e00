"""Compares two captures. The gate's roles say who is who, so new GUIDs, pids and addresses are no change."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct as Record

from ..api import Analysis
from ..errors import InputError
from ..gate.accepted import Accepted, AcceptedFindings, as_accepted
from ..gate.cases import unread_parts, wanted_findings
from ..gate.change import Change
from ..gate.changes import changes
from ..gate.matching import pair_up
from ..gate.settings import Settings
from ..gate.topology import build_topology
from ..report.records import SCHEMA
from ..rules import Problem, judge
from ..wire import ros
from .measures import Flow, flow_changes

#: The weights of a finding that is new. Findings of `info` come and go with timing, and are left out.
NEW_FINDING = {"error": 92, "warning": 65}
CLEARED_FINDING = 35


class Comparison(Record):
    """`rtpslens diff --format json`."""

    schema: int
    before: str
    after: str
    changes: list[Change]
    """The largest first."""
    notes: list[str]
    """What either capture does not show, and so was not compared."""


class _NamedFlow(NamedTuple):
    name: str
    """With `*` for the parts that change from run to run."""
    domains: tuple[int, ...]
    flow: Flow


class _Run:
    """What one capture contributes to a comparison."""

    def __init__(self, analysis: Analysis, settings: Settings) -> None:
        self.name, self.system = analysis.timeline.sources[0].name, analysis.system()
        if not self.system.participants:
            raise InputError(f"{self.name} holds no RTPS participant, so there is nothing to compare")
        self.topology = build_topology(self.system, settings)
        wanted = wanted_findings(judge(self.system), settings)
        problems = [(rule, problem) for rule, problem in wanted if problem.severity != "info"]
        self.findings: list[tuple[Accepted, Problem]] = [
            (entry, problem) for entry, (_, problem) in zip(as_accepted(problems, self.topology), problems, strict=True)
        ]
        self.flows = list(self._flows(analysis, settings))
        self.notes = [f"{problem}. Only what comes before that is compared." for problem in unread_parts(analysis)]
        if unknown := sum(not role.kind for role in self.topology.roles.values()):
            self.notes.append(f"{self.name} shows no name or endpoint of {unknown} of its participants.")

    def _flows(self, analysis: Analysis, settings: Settings) -> Iterator[_NamedFlow]:
        endpoints = {e.guid.hex(): e for participant in self.topology.roles for e in participant.endpoints.values()}
        for topic in analysis.report().topics:
            writers = [endpoints[guid] for guid in topic.writers if guid in endpoints]
            if writers and not ros.is_stock(topic.name) and not settings.ignores_topic(topic.name):
                name = self.topology.mask_for(writers[0].participant)(topic.title)
                is_steady = bool(topic.rate) and any(map(self.system.timing.is_steady, writers))
                yield _NamedFlow(name, tuple(topic.domains), Flow(topic, is_steady))

    def findings_not_in(self, other: "_Run") -> Iterator[tuple[Accepted, Problem]]:
        known = AcceptedFindings(entry for entry, _ in other.findings)
        return ((entry, problem) for entry, problem in self.findings if not known.cover(entry))


def _flow_changes(old: _Run, new: _Run) -> Iterator[Change]:
    pairs, _, _ = pair_up(old.flows, new.flows, [lambda named: (named.name, named.domains), lambda named: named.name])
    counts = Counter(after.name for _, after in pairs)
    for before, after in pairs:
        where = f" in domain {after.domains[0]}" if counts[after.name] > 1 and after.domains else ""
        yield from flow_changes(after.name + where, before.flow, after.flow)


def compare(before: Analysis, after: Analysis, settings: Settings) -> Comparison:
    old, new = _Run(before, settings), _Run(after, settings)
    found = changes(old.topology.shape, new.topology.shape, old.topology.definitions, new.topology.definitions)
    found += _flow_changes(old, new)
    for entry, problem in new.findings_not_in(old):
        message = f"there is a new {entry.severity}, {entry.rule}: {problem.message}"
        found.append(Change("finding", message, NEW_FINDING[entry.severity]))
    for entry, problem in old.findings_not_in(new):
        found.append(
            Change("finding", f"the {entry.severity} {entry.rule} is gone: {problem.message}", CLEARED_FINDING)
        )
    found.sort(key=lambda change: -change.weight)
    return Comparison(SCHEMA, old.name, new.name, found, old.notes + new.notes)
