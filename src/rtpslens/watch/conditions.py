"""What one judgement finds: the engine's findings, each pause, and what breaks the expectations or the baseline."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct as Record
from msgspec.structs import replace

from ..common.units import duration
from ..common.wording import listed
from ..gate.cases import Case
from ..gate.settings import Settings
from ..model import Endpoint, Participant, System
from ..model.basics.participants import SECOND
from ..model.breaks.base import participant_of
from ..model.contrasts.restarts import predecessors
from ..model.thresholds import WRITER_SHUTDOWN
from ..model.timing.cadence import Gap
from ..rules import RULES, Problem, Severity
from ..rules.timing.rate_changed import FIX as PAUSE_FIX
from ..rules.timing.rate_changed import MOST_LISTED

PAUSE_RULE = "rate-changed"
RESTART_RULE = "process-restarted"
OUTAGE_RULE = "network-outage"
UNEXPLAINED_RULE = "path-broken"
#: The rules whose notes tell of something that happened. Other notes are no events, unless the user wrote their rule.
EVENTFUL_NOTES = frozenset(
    (PAUSE_RULE, RESTART_RULE, UNEXPLAINED_RULE, "topic-stopped", "owner-changed", "action-aborted", "lifecycle-failed")
)
DEATH_RULES = frozenset((RESTART_RULE, "participant-silent", "lease-expired"))
#: When a host fails or stands still, the report has findings of these rules for each program. They are one event.
SHARED_RULES = DEATH_RULES | {
    *(PAUSE_RULE, "topic-stopped", "deadline-missed", "liveliness-lost"),
    *(UNEXPLAINED_RULE, "reader-stalled", "discovery-stalled", "sample-loss"),
}
#: Two findings can be views of the same fault if they start within this many seconds.
SAME_CAUSE = 3.0
#: A program that left in good order and came back later than this was not restarted. It left, and it joined.
RESPAWN_TIME = 10 * SECOND
#: The engine finds a dead participant of Fast DDS or Cyclone within this long.
DEATH_SHOWS_SECONDS = 15
#: Only the samples after a gap show whether it was a pause or the start of a slower pace.
PAUSE_CONFIRMATION = SECOND
#: Two programs paused together if their gaps start and end within this long and a period of each other.
PAUSE_TOLERANCE = SECOND // 4


class Condition(Record, kw_only=True):
    """Times are seconds from the first frame."""

    rule: str
    severity: Severity
    message: str
    fix: str | None = None
    start: float
    end: float | None = None
    subjects: frozenset[str]
    """The GUIDs and the names of those whom it is about. The names match it again after a restart."""
    owners: frozenset[str] = frozenset()
    """The same of their participants."""
    reach: frozenset[str] = frozenset()
    """The GUIDs of the subjects, and of all whose trouble the engine takes for an effect of this."""
    flows: frozenset[str] = frozenset()
    """The GUIDs of the writers among those whose samples are held up or lost."""
    labels: Sequence[str] = ()
    """How a message names the subjects."""
    is_certain: bool = True
    """A condition that is in doubt begins no event, but an open one lasts through it."""
    is_silence: bool = False
    """Its subjects have sent nothing since it began."""
    is_pause: bool = False
    settling: float = WRITER_SHUTDOWN / SECOND
    """It is an event once it is this old, and a second judgement has found it. A clean shutdown can take this long."""

    @property
    def kind(self) -> str:
        """Its rule, with two exceptions: a pause is not a change of pace, and each sign of a death is one kind."""
        if self.rule in DEATH_RULES:
            return "death"
        return "pause" if self.is_pause else self.rule


def names_of(subject: Participant | Endpoint) -> tuple[str, ...]:
    """Return the subject's GUID, and then its name if it has one."""
    if isinstance(subject, Participant):
        return (subject.prefix.hex(), subject.title) if subject.title else (subject.prefix.hex(),)
    name = f"{subject.kind} of {subject.topic} in {subject.node or subject.participant.title}"
    return (subject.hex, name) if subject.topic else (subject.hex,)


def _last_sent(subject: Participant | Endpoint) -> int:
    """Return the time of a participant's last message or of a writer's last sample, or 0 if there is none."""
    if isinstance(subject, Participant):
        return subject.stats.last
    return subject.writer_state.last if subject.writer_state else 0


def _all_names(subjects: Iterable[Participant | Endpoint]) -> frozenset[str]:
    return frozenset(name for subject in subjects for name in names_of(subject))


def _guids(subjects: Iterable[Participant | Endpoint]) -> frozenset[str]:
    return frozenset(each.hex for each in subjects)


def _began_together(first: Condition, other: Condition) -> bool:
    def traits(condition: Condition) -> tuple[object, ...]:
        return condition.kind, condition.rule == RESTART_RULE, condition.severity, condition.is_certain

    return first.rule in SHARED_RULES and traits(first) == traits(other) and other.start - first.start <= SAME_CAUSE


def _as_one(group: list[Condition]) -> Condition:
    first, ends = group[0], [condition.end for condition in group]
    if len(group) == 1:
        return first
    others = (label for condition in group[1:] for label in condition.labels)
    return replace(
        first,
        message=f"{first.message} At the same time, the same befell {listed(others, MOST_LISTED)}.",
        is_silence=all(condition.is_silence for condition in group),
        end=None if None in ends else max(end or 0 for end in ends),
        subjects=frozenset().union(*(condition.subjects for condition in group)),
        owners=frozenset().union(*(condition.owners for condition in group)),
        reach=frozenset().union(*(condition.reach for condition in group)),
        flows=frozenset().union(*(condition.flows for condition in group)),
    )


def together(conditions: Iterable[Condition]) -> Iterator[Condition]:
    """Yield one condition for the programs that met with the same fault at the same time."""
    groups: list[list[Condition]] = []
    for condition in sorted(conditions, key=lambda condition: condition.start):
        if group := next((group for group in groups if _began_together(group[0], condition)), None):
            group.append(condition)
        else:
            groups.append([condition])
    return map(_as_one, groups)


class _Pause(NamedTuple):
    gap: Gap
    writer: Endpoint
    period: int

    def shares_cause(self, other: "_Pause") -> bool:
        ours, theirs = self.gap, other.gap
        if self.writer.participant is other.writer.participant:
            return ours.start < theirs.end and theirs.start < ours.end
        apart = max(abs(ours.start.time - theirs.start.time), abs(ours.end.time - theirs.end.time))
        return apart <= max(self.period, other.period) + PAUSE_TOLERANCE


class Conditions:
    """Those of one snapshot."""

    def __init__(self, system: System, settings: Settings) -> None:
        self._system, self._settings = system, settings
        timing = system.timing
        self._pauses = sorted(
            (
                _Pause(gap, writer, cadence.period)
                for writer, cadence in timing.cadences.items()
                for gap in timing.pauses(writer)
                if not gap.missing
            ),
            key=lambda pause: pause.gap.length,
        )

    def of_findings(self, findings: list[tuple[str, Problem]]) -> Iterator[Condition]:
        """The report sums a writer's pauses up in one finding, so `of_pauses` takes the place of those."""
        system, pause_starts = self._system, {pause.gap.start.time for pause in self._pauses}
        findings = [
            (rule, found)
            for rule, found in findings
            if not (rule == PAUSE_RULE and found.start in pause_starts)
            if (found.lowered_from or found.severity) != "info" or rule in EVENTFUL_NOTES or rule not in RULES
        ]
        if not findings:
            return

        def process_of(participant: Participant) -> object:
            return system.process_of.get(participant, participant)

        successors = {old: new for new, old in predecessors(system).items()}
        named = (subject for rule, found in findings if rule == RESTART_RULE for subject in found.subjects)
        restarted = {process_of(old) for old in map(participant_of, named) if old in successors}
        for rule, found in findings:
            subjects, severity = list(found.subjects), found.lowered_from or found.severity
            owners = list(map(participant_of, subjects))
            if rule == RESTART_RULE:
                replaced = [old for old in owners if old in successors]
                if any(not old.disposed for old in replaced):
                    severity = "warning"  # as the expiry of its lease is, which this event stands for too
                elif all(successors[old].seen.time - old.last.time > RESPAWN_TIME for old in replaced):
                    continue
            elif rule in DEATH_RULES and found.end is None and restarted.issuperset(map(process_of, owners)):
                continue
            start = system.seconds(found.start or system.window.origin)
            troubled = (party for at in found.breaks if at.stage in ("send", "receive") for party in at.senders)
            yield Condition(
                rule=rule,
                severity=severity,
                message=found.message,
                fix=found.fix,
                start=start,
                end=self._end_by_leaving(subjects, successors) if found.end is None else system.seconds(found.end),
                subjects=_all_names(subjects) or frozenset([rule]),
                owners=_all_names(owners),
                reach=_guids([*subjects, *(party for at in found.breaks for party in at.parties)]),
                flows=_guids(party for party in troubled if isinstance(party, Endpoint)),
                labels=[subject.label for subject in subjects],
                is_certain=not found.doubt and not (rule == UNEXPLAINED_RULE and self._may_be_dead(owners, start)),
                is_silence=bool(subjects) and all(self._is_silent(subject, start) for subject in subjects),
            )

    def _is_silent(self, subject: Participant | Endpoint, start: float) -> bool:
        return bool(_last_sent(subject)) and self._system.seconds(_last_sent(subject)) <= start + 1

    def _may_be_dead(self, owners: list[Participant], start: float) -> bool:
        """Whether a program has just fallen wholly silent, so that the engine may soon name that as the cause.

        That is not worth waiting for if the program announces itself as seldom as Connext does.
        """
        is_recent = self._system.seconds(self._system.window.ended) - start < DEATH_SHOWS_SECONDS
        frequent = (owner for owner in owners if owner.default_period < DEATH_SHOWS_SECONDS * SECOND)
        return is_recent and any(self._is_silent(owner, start) and not owner.disposed for owner in frequent)

    def _end_by_leaving(
        self, subjects: list[Participant | Endpoint], successors: dict[Participant, Participant]
    ) -> float | None:
        """A finding that lasts is over once all its writers, its readers or its participants left or were replaced."""
        ends: dict[str, list[int | None]] = {}
        for subject in subjects:
            participant, is_endpoint = participant_of(subject), isinstance(subject, Endpoint)
            left = subject.left if isinstance(subject, Endpoint) else subject.disposed
            left = left or (successors[participant].seen if participant in successors else None)
            ends.setdefault(subject.kind if is_endpoint else "", []).append(left.time if left else None)  # type: ignore[union-attr]
        whole = [max(filter(None, times)) for times in ends.values() if all(times)]
        return self._system.seconds(min(whole)) if whole else None

    def of_pauses(self, since: int, until: int) -> Iterator[Condition]:
        """Yield one condition for the flows that paused together, and went on between two times."""
        settings = self._settings
        groups: list[list[_Pause]] = []
        for pause in self._pauses if settings.wants(PAUSE_RULE) else ():
            is_ignored = settings.ignores_participant(pause.writer.participant)
            if since < pause.gap.end.time <= until and not is_ignored:
                if settings.ignores_topic(pause.writer.topic or ""):
                    continue
                if group := next((group for group in groups if group[0].shares_cause(pause)), None):
                    group.append(pause)
                else:
                    groups.append([pause])
        return map(self._paused, groups)

    def _paused(self, group: list[_Pause]) -> Condition:
        """The shortest gap comes first, and is the closest to the time for which the program stood still."""
        gap, writers = group[0].gap, [pause.writer for pause in group]
        start, end = self._system.seconds(gap.start.time), self._system.seconds(gap.end.time)
        owners = listed(sorted(writer.owner for writer in writers), MOST_LISTED)
        topics = listed(sorted(writer.topic_name or "" for writer in writers), MOST_LISTED)
        return Condition(
            rule=PAUSE_RULE,
            severity="info",
            message=f"{owners} paused {topics} for {duration(gap.length)} at {start:.1f} s.",
            fix=PAUSE_FIX,
            is_pause=True,
            start=start,
            end=end,
            subjects=_all_names(writers),
            owners=_all_names(writer.participant for writer in writers),
        )


def of_gate(case: Case, now: float) -> Iterator[Condition]:
    """Yield the changes from the baseline, and the expectations that are not met. Neither says when it began."""
    alarms = [found.message for found in case.findings if found.severity != "info" and not found.accepted]
    named = {word.rstrip(",.") for message in alarms for word in message.split()}
    for change in case.changes:
        yield Condition(
            rule="baseline-changed",
            severity="error",
            message=change.message,
            start=now,
            subjects=frozenset([f"{change.kind} {change.subject or change.message}"]),
            is_certain=not change.undecided and change.subject not in named,  # a finding already tells of that one
        )
    for outcome in case.expectations:
        if outcome.status != "met":
            yield Condition(
                rule="expectation-failed",
                severity="error",
                message=f"Expected: {outcome.expectation}. {outcome.message}",
                start=now,
                subjects=frozenset([outcome.expectation]),
                is_certain=outcome.status == "failed",
                settling=0,
            )
