"""One capture's verdict."""

from collections.abc import Callable, Iterator
from functools import cache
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
from .accepted import FATAL_RULES, AcceptedFindings, as_accepted, is_as_grave, may_end, still_relevant
from .baseline import VERSION, Baseline, baseline_text, read_baseline
from .behaviour import Behaviour, Observed
from .behaviour_changes import with_behaviour_changes
from .change import Change
from .changes import changes
from .definitions import uncompared_types
from .expectations import outcomes
from .learning import learnt
from .outcomes import Outcome, how_to_record
from .roles import roles_in
from .run import Run
from .settings import Settings
from .topology import build_topology, shows_endpoints
from .upgrade import accepted_earlier, earlier_masks, without_services

_Problems = list[tuple[str, rules.Problem]]
NO_ENDPOINTS = "The capture shows participants, but the announcement of no endpoint."


class Judged(Finding, kw_only=True):
    accepted: bool
    fails: bool
    undecided: bool = False
    """Whether the finding leaves the case undecided: doubt lowered a finding that would fail it, or the
    announcements cannot be read.
    """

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
    """Every reason why the case did not pass."""
    baseline: str | None = None
    updated: bool = False
    changes: list[Change] = []
    expectations: list[Outcome] = []
    findings: list[Judged] = []
    notes: list[str] = []

    @property
    def heading(self) -> str:
        return "updated" if self.updated and self.status == "passed" else self.status

    @property
    def own_failures(self) -> list[str]:
        """The failures that do not come from a change, an expectation or a finding."""
        others = {change.text for change in self.changes} | {outcome.text for outcome in self.expectations}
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


def _what_an_update_adds(version: int, behaviour: Behaviour) -> str:
    amounts = (
        ("that {} must stay", "node", len(behaviour.nodes)),
        ("that {} must flow", "topic", len(behaviour.topics)),
        ("{}", "steady rate", sum(topic.rate is not None for topic in behaviour.topics)),
        ("{}", "lifecycle state", sum(node.state is not None for node in behaviour.nodes)),
        ("that {} must answer", "service", len(behaviour.services)),
    )
    parts = [phrase.format(counted(count, noun)) for phrase, noun, count in amounts if count]
    added = "; ".join(parts) or "none from this capture"
    return f"The baseline is of version {version}, and holds no behaviour. --update would add {added}."


class Gate:
    """Judges captures. It reads its baseline at once and raises `InputError` for a bad one, so that no live capture
    is wasted.

    A gate that is not `strict` takes its input for a part of a run, as in `watch` and `analyze --each`. It does not
    fail such a part for what is missing from it.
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
        judged = system.once(rules.judge)
        if self.strict and (crashes := [problem.message for rule, problem in judged if rule == "rule-failed"]):
            return Case(name, "unreadable", [f"{name}: {message}" for message in crashes], case.baseline), None
        problems = wanted_findings(judged, settings)
        run = cache(lambda: Run(system, analysis.report(), settings))  # only some cases need the report
        is_cut = _has_cut_announcements(system, settings)
        if self.strict and not shows_endpoints(system, settings):
            self._object_to_blindness(case, system, problems, is_cut)
        accepted, text = self._hold_to_baseline(case, system, run, problems), None
        if self.update and not case.failures:
            accepted, text, case.updated = [True] * len(problems), self._new_baseline(run(), problems), True
        for (rule, problem), is_accepted in zip(problems, accepted, strict=True):
            case.findings.append(self._judged(finding(rule, problem, analysis.timeline), is_accepted, is_cut))
        if settings.expect:
            case.expectations = list(outcomes(run()))
        failing = ("failed", "undecided") if settings.undecided == "fail" else ("failed",)
        if not case.updated:
            case.failures += [change.text for change in case.changes if not change.undecided or "undecided" in failing]
        case.failures += [outcome.text for outcome in case.expectations if outcome.status in failing]
        case.failures += [found.text for found in case.findings if found.fails]
        case.status = "failed" if case.failures else "passed"
        return case, text

    def _object_to_blindness(self, case: Case, system: System, problems: _Problems, is_cut: bool) -> None:
        """Leave a case undecided for want of endpoints, unless its baseline has none either.

        `--update` writes such a baseline only together with an alarm that a reviewer will see, such as one for
        participants that never meet. If the announcements are cut, `capture-loss` leaves the case undecided.
        """
        if self.update:
            is_accepted = any(problem.severity != "info" for _, problem in problems)
        else:
            is_accepted = bool(self.baseline and not any(role.endpoints for role in roles_in(self.baseline.shape)))
        text = f"{NO_ENDPOINTS} {how_to_record(system)}"
        if is_accepted or is_cut or self.settings.undecided == "pass":
            case.notes.append(text)
        else:
            case.failures.append(f"undecided: {text}" + (" No baseline was written." if self.update else ""))

    def _judged(self, found: Finding, accepted: bool, is_cut: bool) -> Judged:
        is_fatal = found.rule in FATAL_RULES and self.settings.fail_on == "error"
        fail_on: rules.Severity = "warning" if is_fatal else self.settings.fail_on
        grave = is_as_grave(found.severity, fail_on)
        might_be_grave = is_as_grave(found.lowered_from or found.severity, fail_on)
        undecided = not grave and (might_be_grave or (is_cut and found.rule == "capture-loss"))
        fails = not accepted and (grave or (undecided and self.settings.undecided == "fail"))
        return Judged(**asdict(found), accepted=accepted, fails=fails, undecided=undecided)

    def _hold_to_baseline(self, case: Case, system: System, run: Callable[[], Run], problems: _Problems) -> list[bool]:
        """Put the changes in the case, and return for each problem whether the baseline accepts it."""
        if (baseline := self.baseline) is None:
            return [False] * len(problems)
        topology = build_topology(system, self.settings, earlier_masks(baseline.version, system, self.settings))
        old, new = baseline.shape, topology.shape
        if baseline.version < VERSION:
            old, new = without_services(old), without_services(new)
        case.changes = changes(old, new, baseline.definitions, topology.definitions)
        if baseline.version == VERSION:
            behaviour = baseline.behaviour if self.strict else baseline.behaviour.at_all_times()
            case.changes = with_behaviour_changes(case.changes, behaviour, Observed(run(), topology.mask_for))
        elif self.strict and not self.update:
            case.notes.append(_what_an_update_adds(baseline.version, learnt(Observed(run(), topology.mask_for))))
        if unknown := sum(not role.kind for role in topology.roles.values()):
            case.notes.append(f"The capture shows no name or endpoint of {counted(unknown, 'participant')}.")
        if names := uncompared_types(baseline.definitions, topology.definitions):
            case.notes.append(
                f"The members of {listed(names)} are hashed another way now. --update compares them again."
            )
        if baseline.version < VERSION:
            return accepted_earlier(baseline.version, baseline.accepted, problems, topology)
        return list(map(AcceptedFindings(baseline.accepted).cover, as_accepted(problems, topology)))

    def _new_baseline(self, run: Run, problems: _Problems) -> str:
        topology = build_topology(run.system, self.settings)
        earlier = still_relevant(self.baseline.accepted, topology) if self.baseline else []
        known = self.baseline.behaviour if self.baseline else None
        behaviour = learnt(Observed(run, topology.mask_for), known, may_end(earlier, topology))
        return baseline_text(
            Baseline(topology.shape, [*as_accepted(problems, topology), *earlier], topology.definitions, behaviour)
        )
