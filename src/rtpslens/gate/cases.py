"""One capture's verdict."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct as Record
from msgspec.structs import asdict

from .. import rules
from ..api import Analysis
from ..capture.live_events import CommandFailed
from ..common.wording import counted, listed
from ..model import Endpoint, Participant, System
from ..report.build import finding
from ..report.capture import capture_record
from ..report.records import Finding
from ..wire import entities
from .accepted import AcceptedFindings, as_accepted, is_as_grave, still_relevant
from .baseline import Baseline, baseline_text, read_baseline
from .change import Change
from .changes import changes
from .definitions import uncompared_types
from .expectations import outcomes
from .outcomes import Outcome
from .settings import Settings
from .topology import build_topology
from .upgrade import accepted_by_version_1, version_1_mask

_Problems = list[tuple[str, rules.Problem]]


class Judged(Finding, kw_only=True):
    accepted: bool
    fails: bool
    undecided: bool = False
    """Doubt lowered a finding that would fail the case, or the finding is that the announcements cannot be read."""

    @property
    def heading(self) -> str:
        if self.undecided:
            return f"undecided {self.lowered_from or self.severity} {self.rule}"
        return f"{self.severity} {self.rule}"

    @property
    def text(self) -> str:
        return f"{self.heading}: {self.message}"


class Case(Record):
    name: str
    status: Literal["passed", "failed", "unreadable"]
    failures: list[str]
    """Every reason why it did not pass."""
    baseline: str | None = None
    updated: bool = False
    changes: list[Change] = []
    expectations: list[Outcome] = []
    findings: list[Judged] = []
    notes: list[str] = []

    @property
    def own_failures(self) -> list[str]:
        """The failures that are no change, expectation or finding."""
        others = {change.message for change in self.changes} | {outcome.text for outcome in self.expectations}
        others |= {found.text for found in self.findings}
        return [failure for failure in self.failures if failure not in others]


def unread_parts(analysis: Analysis) -> Iterator[str]:
    """Yield each reason why an analysis does not cover all of its input."""
    timeline = analysis.timeline
    for number, source in enumerate(timeline.sources):
        if problem := timeline.problem(number):
            yield f"{source.name} {problem}"
    limits = list(analysis.system().flow_tracker.overflows)
    if analysis.scanner.network.tcp.evicted:
        limits.append("that on TCP streams")
    for limit in limits:
        yield f"{timeline.sources[0].name} passes a limit, {limit}, so a part of it was left out"


def _has_cut_announcements(system: System, settings: Settings) -> bool:
    """Whether the snap length hides who a participant is or what it offers, so that no match can be judged.

    A lone participant that talks to nobody is a stranger to the system.
    """

    def is_hidden(participant: Participant) -> bool:
        if participant.stats.cuts is None or settings.ignores_participant(participant):
            return False
        is_whole = participant.has_whole_announcement and all(e.qos for e in participant.endpoints.values())
        announcers = (system.writer_states[participant].get(entity) for entity in entities.SEDP_WRITERS)
        return not is_whole or any(state and state.seen.count > state.complete.count for state in announcers)

    hidden = list(filter(is_hidden, system.participants))
    is_stranger = len(hidden) == 1 < len(system.participants) and not system.named.get(hidden[0])
    return bool(hidden) and not is_stranger


def wanted_findings(judged: _Problems, settings: Settings) -> _Problems:
    """Return the findings that the settings want, without those that only a tool or something ignored causes."""
    return [(rule, problem) for rule, problem in judged if settings.wants(rule) and not _is_aside(problem, settings)]


def _is_aside(problem: rules.Problem, settings: Settings) -> bool:
    endpoints = [subject for subject in problem.subjects if isinstance(subject, Endpoint)]
    if endpoints and all(endpoint.topic and settings.ignores_topic(endpoint.topic) for endpoint in endpoints):
        return True

    def is_kept(subject: Participant | Endpoint) -> bool:
        return not settings.ignores_participant(subject.participant if isinstance(subject, Endpoint) else subject)

    kept = list(filter(is_kept, problem.subjects))
    if len(kept) == len(problem.subjects):
        return False
    if endpoints:  # it stands while a writer and a reader are left
        return {e.kind for e in kept if isinstance(e, Endpoint)} != {endpoint.kind for endpoint in endpoints}
    return len(kept) < 2 and not set(kept) & set(problem.culprits)


class Gate:
    """Judges captures. It reads its baseline at once, so that a wrong one costs no capture, or raises `InputError`.

    A gate that is not `strict` only lists the findings of what could be read, as `analyze --each` does.
    """

    def __init__(
        self, settings: Settings, baseline: Path | None = None, update: bool = False, strict: bool = True
    ) -> None:
        self.settings, self.path, self.strict = settings, baseline, strict
        self.update = update and baseline is not None
        self.baseline = read_baseline(baseline) if baseline and (baseline.exists() or not update) else None

    def judge(self, name: str, analysis: Analysis) -> tuple[Case, str | None]:
        """Return the verdict, and under `update` the text of the new baseline, for the caller to save."""
        system, settings = analysis.system(), self.settings
        notes = capture_record(analysis.timeline, analysis.scanner, system).notes
        case = Case(name, "failed", [], str(self.path) if self.path else None, notes=notes)
        if self.strict and (unread := list(unread_parts(analysis))):
            return Case(name, "unreadable", unread, case.baseline), None
        events = analysis.timeline.events()
        case.failures += [event.text for event in events if isinstance(event, CommandFailed)]
        if not system.participants:
            case.failures.append("the capture holds no RTPS participant")
            return case, None
        judged = rules.judge(system)
        if self.strict and (crashes := [problem.message for rule, problem in judged if rule == "rule-failed"]):
            return Case(name, "unreadable", [f"{name}: {message}" for message in crashes], case.baseline), None
        problems = wanted_findings(judged, settings)
        accepted, text = self._hold_to_baseline(case, system, problems), None
        if self.update and not case.failures:
            accepted, text, case.updated = [True] * len(problems), self._new_baseline(system, problems), True
        is_blind = _has_cut_announcements(system, settings)
        for (rule, problem), is_accepted in zip(problems, accepted, strict=True):
            case.findings.append(self._judged(finding(rule, problem, analysis.timeline), is_accepted, is_blind))
        if settings.expect:
            case.expectations = list(outcomes(system, analysis.report(), settings))
        failing = ("failed", "undecided") if settings.undecided == "fail" else ("failed",)
        case.failures += [change.message for change in case.changes if not case.updated]
        case.failures += [outcome.text for outcome in case.expectations if outcome.status in failing]
        case.failures += [found.text for found in case.findings if found.fails]
        case.status = "failed" if case.failures else "passed"
        return case, text

    def _judged(self, found: Finding, accepted: bool, is_blind: bool) -> Judged:
        grave = is_as_grave(found.severity, self.settings.fail_on)
        might_be_grave = is_as_grave(found.lowered_from or found.severity, self.settings.fail_on)
        undecided = not grave and (might_be_grave or (is_blind and found.rule == "capture-loss"))
        fails = not accepted and (grave or (undecided and self.settings.undecided == "fail"))
        return Judged(**asdict(found), accepted=accepted, fails=fails, undecided=undecided)

    def _hold_to_baseline(self, case: Case, system: System, problems: _Problems) -> list[bool]:
        """Put the changes in the case, and return for each problem whether the baseline accepts it."""
        if (baseline := self.baseline) is None:
            return [False] * len(problems)
        topology = build_topology(system, self.settings, version_1_mask if baseline.version == 1 else None)
        case.changes = changes(baseline.shape, topology.shape, baseline.definitions, topology.definitions)
        if unknown := sum(not role.kind for role in topology.roles.values()):
            case.notes.append(f"The capture shows no name or endpoint of {counted(unknown, 'participant')}.")
        if names := uncompared_types(baseline.definitions, topology.definitions):
            case.notes.append(
                f"The members of {listed(names)} are hashed another way now. --update compares them again."
            )
        if baseline.version == 1:
            return accepted_by_version_1(baseline.accepted, problems, topology)
        return list(map(AcceptedFindings(baseline.accepted).cover, as_accepted(problems, topology)))

    def _new_baseline(self, system: System, problems: _Problems) -> str:
        topology = build_topology(system, self.settings)
        earlier = still_relevant(self.baseline.accepted, topology) if self.baseline else []
        return baseline_text(
            Baseline(topology.shape, [*as_accepted(problems, topology), *earlier], topology.definitions)
        )
