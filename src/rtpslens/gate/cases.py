"""One capture's verdict."""

from pathlib import Path

from msgspec import Struct as Record
from msgspec.structs import asdict

from .. import rules
from ..api import Analysis
from ..model import Endpoint, Participant, System
from ..report.build import finding
from ..report.capture import capture_record
from ..report.records import Finding
from ..report.topics import topic_records
from .baseline import Accepted, Baseline, baseline_text, read_baseline
from .changes import Change, changes
from .expectations import Judge, Outcome
from .roles import EndpointSpec, Role, build_topology, is_ignored, is_ignored_topic, labels, steady
from .settings import Settings


class Judged(Finding, kw_only=True):
    accepted: bool
    fails: bool


class Case(Record):
    name: str
    status: str
    """`passed`, `failed` or `unreadable`."""
    failures: list[str]
    """Every reason why it did not pass."""
    baseline: str | None = None
    updated: bool = False
    changes: list[Change] = []
    expectations: list[Outcome] = []
    findings: list[Judged] = []
    notes: list[str] = []


class Gate:
    """Reads the baseline at once, so that a wrong one costs no capture. Raises `InputError`."""

    def __init__(self, settings: Settings, baseline: Path | None = None, update: bool = False) -> None:
        self.settings, self.path, self.update = settings, baseline, update
        self.baseline = read_baseline(baseline) if baseline and (baseline.exists() or not update) else None

    def judge(self, name: str, analysis: Analysis, system: System) -> tuple[Case, str | None]:
        """The verdict, and under `update` the text of the new baseline, for the caller to save."""
        settings, text = self.settings, None
        notes = capture_record(analysis.timeline, analysis.scanner, system).notes
        case = Case(name, "failed", [], str(self.path) if self.path else None, notes=notes)
        if not system.participants:
            case.failures.append("the capture holds no RTPS participant")
            return case, None
        judged = rules.judge(system)
        wanted = [(rule, problem) for rule, problem in judged if settings.wants(rule) and not self._is_aside(problem)]
        accepted, found = set(self.baseline.accepted if self.baseline else ()), []
        if self.path:
            shape, roles = build_topology(system, settings)
            found = _about(wanted, roles)
            if self.baseline:
                case.changes = changes(self.baseline.shape, shape)
            if unknown := sum(not role.kind for role in roles.values()):
                case.notes.append(f"The capture shows no name or endpoint of {unknown} of the participants.")
            if self.update:
                accepted = {*found, *_still_relevant(accepted, roles)}
                text, case.updated = baseline_text(Baseline(shape, list(accepted))), True
        by_rule = {
            rule: [entry for entry in accepted if entry.rule == rule] for rule in {entry.rule for entry in accepted}
        }
        for number, (rule, problem) in enumerate(wanted):
            is_accepted = bool(found) and (
                found[number] in accepted or any(_covers(e, found[number]) for e in by_rule.get(rule, ()))
            )
            fails = not is_accepted and rules.SEVERITIES.index(problem.severity) <= rules.SEVERITIES.index(
                settings.fail_on
            )
            row = finding(rule, problem, analysis.timeline)
            case.findings.append(Judged(**asdict(row), accepted=is_accepted, fails=fails))
        if settings.expect:
            participants = [participant for participant in system.participants if not is_ignored(participant, settings)]
            case.expectations = list(
                Judge(system, topic_records(system, judged), participants).outcomes(settings.expect)
            )
        failing = ("failed", "undecided") if settings.undecided == "fail" else ("failed",)
        case.failures += [change.message for change in case.changes if not case.updated]
        case.failures += [f"{o.status}: {o.expectation}. {o.message}" for o in case.expectations if o.status in failing]
        case.failures += [f"{f.severity} {f.rule}: {f.message}" for f in case.findings if f.fails]
        case.status = "failed" if case.failures else "passed"
        return case, text

    def _is_aside(self, problem: rules.Problem) -> bool:
        """About an ignored topic, or something that would not be there without a tool or an ignored participant."""
        endpoints = [subject for subject in problem.subjects if isinstance(subject, Endpoint)]
        if endpoints and all(e.topic and is_ignored_topic(e.topic, self.settings) for e in endpoints):
            return True
        kept = [
            s
            for s in problem.subjects
            if not is_ignored(s.participant if isinstance(s, Endpoint) else s, self.settings)
        ]
        if len(kept) == len(problem.subjects):
            return False
        sides = {e.kind for e in kept if isinstance(e, Endpoint)}
        return (
            sides != {e.kind for e in endpoints}
            if endpoints
            else len(kept) < 2 and not set(kept) & set(problem.culprits)
        )


def _about(problems: list[tuple[str, rules.Problem]], roles: dict[Participant, Role]) -> list[Accepted]:
    """Each problem as a baseline would accept it."""
    label = labels(roles.values())

    def name(subject: Participant | Endpoint) -> str | None:
        if isinstance(subject, Participant):
            return label(roles[subject]) if subject in roles else None
        if (role := roles.get(subject.participant)) is None:
            return None
        port = EndpointSpec(subject.kind, steady(subject.participant)(subject.topic or "an unknown topic"), "", ())
        return f"the {port.label}" + (f" in {label(role)}" if role.nodes or role.name else "")

    return [Accepted(rule, p.severity, tuple(sorted(set(filter(None, map(name, p.subjects)))))) for rule, p in problems]


def _covers(entry: Accepted, found: Accepted) -> bool:
    milder = rules.SEVERITIES.index(found.severity) >= rules.SEVERITIES.index(entry.severity)
    return milder and set(found.about) <= set(entry.about)


def _still_relevant(accepted: set[Accepted], roles: dict[Participant, Role]) -> list[Accepted]:
    """What the team accepted stays accepted, though it did not occur this time, while its subjects exist."""
    label = labels(roles.values())
    present = {label(role) for role in roles.values()}
    for role in set(roles.values()):
        present |= {f"the {port.label}{owner}" for port in role.endpoints for owner in ("", f" in {label(role)}")}
    return [entry for entry in accepted if present.issuperset(entry.about)]
