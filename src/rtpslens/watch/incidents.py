"""Follows conditions from one judgement to the next, and decides when an occurrence begins and when it ends.

Times are seconds from the first frame.
"""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Literal

from ..common.units import duration
from ..common.wording import counted
from ..model import Endpoint, Participant, System
from ..model.basics.participants import SECOND
from ..rules import SEVERITIES
from . import flapping, silence
from .conditions import (
    DEATH_RULES,
    EVENTFUL_NOTES,
    RESTART_RULE,
    SAME_CAUSE,
    UNEXPLAINED_RULE,
    Condition,
    last_sent,
    names_of,
)
from .events import Event

#: A finding that ended this recently may still be going on.
LINGERING = 1.5
#: The same for one that counts scattered losses, or that the engine has dropped without giving it an end.
LONG_LINGERING = 10.0
#: Times that differ by no more than this can mark the same moment.
SAME_TIME = 1.0
#: The engine goes on listing what is over. After this long, that is no longer compared with what was reported.
OLD_NEWS = 60.0
#: Past this many incidents, the oldest are no longer followed.
MOST_INCIDENTS = 1000


class Incident:
    """One fault of the same subjects, with each time that it comes back."""

    def __init__(self, condition: Condition, now: float) -> None:
        self.first = self.latest = condition
        """As it was when this occurrence began, and when it was last found."""
        self.state: Literal["pending", "open", "closed"] = "pending"
        self.start, self.end, self.noticed = condition.start, condition.end, now
        self.earlier_end: float | None = None
        """The end of the occurrence before this one."""
        self.kinds = {condition.kind}
        self.id = self.occurrences = 0
        self.recurrences = flapping.Recurrences()
        self.hold = 0.0
        """While it flaps: for how long it must stay away to be over."""
        self.has_vanished = False
        """The engine no longer finds it, and never said that it ended."""
        self.cause: str | None = None
        """The finding that has taken its place."""
        self.namesakes: frozenset[str] | None = None
        """For a silence: the GUIDs of the others that had its subjects' names, whose traffic is no recovery."""

    @property
    def lingering(self) -> float:
        """For how long it must have been over, before what follows is another occurrence."""
        if self.latest.is_pause:
            return 0
        is_count = self.first.end is not None and self.first.rule not in EVENTFUL_NOTES
        may_flicker = self.has_vanished and self.latest.owners and not self.cause
        return LONG_LINGERING if is_count or may_flicker else LINGERING

    def take(self, condition: Condition) -> None:
        self.earlier_end = self.earlier_end if self.end is None else self.end
        self.latest, self.end, self.has_vanished = condition, condition.end, False
        self.kinds.add(condition.kind)

    def is_beside(self, condition: Condition) -> bool:
        """Whether it is more than a doubt, and shares a program and some time with a condition."""
        if self.state == "pending" and not self.latest.is_certain:
            return False
        is_before = self.end is not None and self.end < condition.start
        is_after = condition.end is not None and condition.end < self.start
        is_of_all = self.first.rule == silence.RULE
        shares_program = is_of_all or not condition.owners.isdisjoint(self.first.owners | self.latest.owners)
        return shares_program and not is_before and not is_after

    def gives_way_to(self, condition: Condition) -> bool:
        """Whether a condition that has taken its place is news: it is graver, or it is as grave and names a cause."""
        graver = SEVERITIES.index(self.first.severity) - SEVERITIES.index(condition.severity)
        names_a_cause = condition.kind not in self.kinds and condition.severity != "info"
        return graver > 0 or (graver == 0 and names_a_cause and condition.rule != UNEXPLAINED_RULE)

    def explains(self, condition: Condition, now: float) -> bool:
        """Whether another condition about the same program and the same time, is no news beside this."""
        if self.end is None and self.latest.rule in DEATH_RULES:
            return condition.rule != RESTART_RULE
        if self.first.rule == silence.RULE:  # whatever is over soon after the network is back
            return (condition.end or now) <= (self.end or now) + LONG_LINGERING
        began_with_it = abs(self.start - condition.start) <= SAME_CAUSE and condition.kind not in self.kinds
        if self.end is None:
            return began_with_it and condition.severity == "info"
        ended_with_it = condition.end is not None and condition.end <= self.end + SAME_TIME
        return began_with_it and (condition.severity == "info" or ended_with_it)

    def includes(self, condition: Condition) -> bool:
        """Whether a condition that is over lies within what has been reported."""
        end = self.earlier_end if self.end is None else self.end
        if condition.end is None or end is None or condition.kind not in self.kinds:
            return False
        if condition.is_pause and not self.latest.owners.isdisjoint(condition.owners):
            return condition.start < end  # a slow topic shows the same pause later
        return condition.end <= end + SAME_TIME and not self.latest.subjects.isdisjoint(condition.subjects)


class Incidents:
    def __init__(self) -> None:
        self._all: list[Incident] = []
        self._found: set[Incident] = set()
        """Those that the judgement before this one found."""
        self._ids = count(1)

    @property
    def open(self) -> list[Condition]:
        return [incident.first for incident in self._all if incident.state == "open"]

    @property
    def are_unsettled(self) -> bool:
        """Whether the next judgement may begin or end an event."""
        return any(each.state == "pending" or (each.state == "open" and each.end is not None) for each in self._all)

    def update(
        self, conditions: Iterable[Condition], system: System, now: float, is_last: bool = False
    ) -> Iterator[Event]:
        """Take in one judgement. After the last, no other can confirm a finding, so what stands is reported."""
        recent = [each for each in conditions if each.end is None or each.end > now - OLD_NEWS]
        recent.sort(key=lambda condition: (SEVERITIES.index(condition.severity), condition.start))
        found: set[Incident] = set()
        for condition in [each for each in recent if not self._continues(each, found, now)]:
            if not self._joins_its_cause(condition, found, now) and condition.is_certain:
                self._all.append(incident := Incident(condition, now))
                found.add(incident)
        subjects = _Subjects(system)
        for incident in self._all:
            if incident not in found:
                self._note_absence(incident, subjects, now)
            elif incident.latest.is_silence and incident.namesakes is None:
                incident.namesakes = subjects.namesakes(incident)
            yield from self._events(incident, now, is_last)
        self._found = found
        yield from self._forget(now)

    def _continues(self, condition: Condition, found: set[Incident], now: float) -> bool:
        """Give a condition to the incident of its rule and subjects, and return whether there is one."""
        alike = [
            incident
            for incident in self._all
            if condition.kind in incident.kinds and not incident.latest.subjects.isdisjoint(condition.subjects)
        ]
        if known := next((incident for incident in self._all if incident.includes(condition)), None):
            if known.state == "pending" and known.end is not None:  # this confirms it
                found.add(known)
            return True
        free = (incident for incident in alike if incident not in found)
        incident = max(free, key=lambda incident: len(incident.latest.subjects & condition.subjects), default=None)
        if incident is None:
            return False
        found.add(incident)
        others = (other for other in self._all if other is not incident and other.is_beside(condition))
        if incident.state == "closed" and (not condition.is_certain or any(o.explains(condition, now) for o in others)):
            return True
        if incident.end is not None and (incident.state == "closed" or now - incident.end > incident.lingering):
            self._recur(incident, condition, now)
        incident.take(condition)
        return True

    @staticmethod
    def _recur(incident: Incident, condition: Condition, now: float) -> None:
        if incident.state == "open":
            incident.occurrences += 1
            incident.hold = max(incident.hold, incident.recurrences.add(now))
        elif incident.state == "closed":
            # A finding that sums up several occurrences gives only the start of the first.
            is_summed_up = condition.start <= (incident.end or 0)
            incident.start = min(now, condition.end or now) if is_summed_up else condition.start
            incident.state, incident.noticed, incident.namesakes, incident.cause = "pending", now, None, None

    def _joins_its_cause(self, condition: Condition, found: set[Incident], now: float) -> bool:
        """Give a condition to an incident of another rule that is the same fault, and return whether there is one.

        The engine replaces a finding as the evidence grows: a silent participant becomes an expired lease. And a note
        about a program is no news beside a finding that began with it.
        """
        for incident in self._all:
            if not incident.is_beside(condition):
                continue
            if incident.state != "closed" and incident not in found and incident in self._found:
                if incident.state == "open" and incident.gives_way_to(condition):
                    incident.cause = f"the {condition.severity} {condition.rule}" if condition.is_certain else None
                    continue
                found.add(incident)
                incident.take(condition)
                return True
            if incident.explains(condition, now):
                return True
        return False

    @staticmethod
    def _note_absence(incident: Incident, subjects: "_Subjects", now: float) -> None:
        """A silence outlasts the analysis that saw it begin, so only its subjects' traffic or goodbye can end it."""
        if incident.state == "pending":  # a doubt that cleared itself
            incident.state, incident.end = "closed", incident.start if incident.id else None
        elif incident.end is None and (incident.cause or not incident.latest.is_silence):
            incident.end, incident.has_vanished = now, True
        elif incident.end is None and incident.state == "open" and subjects.have_recovered(incident):
            incident.end = now

    def _events(self, incident: Incident, now: float, is_last: bool) -> Iterator[Event]:
        condition = incident.latest
        is_old_enough = now - min(incident.start, condition.start) >= condition.settling or (
            is_last and condition.severity != "info"
        )
        is_settled = condition.is_pause or (is_old_enough and (now > incident.noticed or is_last))
        if incident.state == "pending" and condition.is_certain and is_settled:
            incident.state, incident.first, incident.id, incident.occurrences = "open", condition, next(self._ids), 1
            incident.hold, message = incident.recurrences.add(now), condition.message
            if incident.hold:
                message += f" It keeps coming back, so it is one event until it stays away for {_span(incident.hold)}."
            yield _event(incident, now, "begins", message)
        if (
            incident.state == "open"
            and incident.end is not None
            and (is_last or now - incident.end >= max(incident.lingering, incident.hold))
        ):
            incident.state = "closed"
            yield _event(incident, now, "ends", _ending(incident, incident.end))

    def _forget(self, now: float) -> Iterator[Event]:
        def matters(incident: Incident) -> bool:
            return incident.state != "closed" or (bool(incident.id) and now - (incident.end or 0) < flapping.MEMORY)

        self._all = list(filter(matters, self._all))
        while len(self._all) > MOST_INCIDENTS:
            oldest = min(self._all, key=lambda incident: incident.state != "closed")
            self._all.remove(oldest)
            if oldest.state == "open":
                yield _event(oldest, now, "ends", f"No longer followed, as too many are open: {oldest.first.message}")


class _Subjects:
    """A snapshot's participants and endpoints, by their GUIDs and names."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._by_name: dict[str, list[Participant | Endpoint]] = {}

    def _of(self, incident: Incident) -> Iterator[Participant | Endpoint]:
        if not self._by_name:
            everyone: list[Participant | Endpoint] = [*self._system.participants, *self._system.endpoints]
            for subject in everyone:
                for name in names_of(subject):
                    self._by_name.setdefault(name, []).append(subject)
        return (subject for name in incident.latest.subjects for subject in self._by_name.get(name, ()))

    def namesakes(self, incident: Incident) -> frozenset[str]:
        earlier = (each for each in self._of(incident) if self._system.seconds(each.seen.time) <= incident.start)
        return frozenset(names_of(subject)[0] for subject in earlier) - incident.latest.subjects

    def have_recovered(self, incident: Incident) -> bool:
        for subject in self._of(incident):
            left = subject.left if isinstance(subject, Endpoint) else subject.disposed
            latest = self._system.seconds(max(last_sent(subject), left.time if left else 0))
            if latest > incident.latest.start + SAME_TIME and names_of(subject)[0] not in (incident.namesakes or ()):
                return True
        return False


def _span(seconds: float) -> str:
    return duration(seconds * SECOND)


def _ending(incident: Incident, end: float) -> str:
    message = incident.latest.message
    if incident.hold:
        return f"Over, after {counted(incident.occurrences, 'occurrence')} in {_span(end - incident.start)}: {message}"
    if incident.has_vanished and incident.cause:
        return f"Now reported as {incident.cause}: {message}"
    if incident.has_vanished:
        return f"The latest traffic no longer shows this: {message}"
    return f"Over after {_span(max(end - incident.start, 0))}: {message}"


def _event(incident: Incident, now: float, state: Literal["begins", "ends"], message: str) -> Event:
    first, begins = incident.first, state == "begins"
    return Event(
        time=now,
        state=state,
        rule=first.rule,
        severity=first.severity,
        start=incident.start,
        end=None if begins or incident.end is None else max(incident.end, incident.start),
        message=message,
        fix=first.fix if begins else None,
        id=incident.id,
    )
