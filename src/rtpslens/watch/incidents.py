"""Follows conditions from one judgement to the next, and decides when an occurrence begins and when it ends.

Times are seconds from the first frame.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import count
from typing import Literal

from msgspec.structs import replace

from ..common.terminal import printable
from ..common.units import duration
from ..common.wording import counted
from ..model import Endpoint, Participant, Tracker
from ..model.basics.participants import SECOND
from ..rules import SEVERITIES
from . import flapping, silence
from .conditions import (
    DEATH_RULES,
    EVENTFUL_NOTES,
    OUTAGE_RULE,
    RESTART_RULE,
    SAME_CAUSE,
    UNEXPLAINED_RULE,
    Condition,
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
#: Two findings about one flow are one fault if they begin within this long. Some evidence takes that long to show.
SAME_FLOW = 5.0
#: Past this many incidents, the oldest are no longer followed.
MOST_INCIDENTS = 1000


class Incident:
    """One fault of the same subjects, with each time that it comes back."""

    def __init__(self, condition: Condition, now: float) -> None:
        self.first = self.best = self.latest = condition
        """As its event told of it; as the engine has best explained it since; and as it was last found."""
        self.views, self.earlier_views = [condition], list[Condition]()
        """What this judgement found of it, and what the one before did."""
        self.state: Literal["pending", "open", "closed"] = "pending"
        self.start, self.end, self.noticed = condition.start, condition.end, now
        self.earlier_end: float | None = None
        """The end of the occurrence before this one."""
        self.kinds, self.told = {condition.kind}, set[tuple[str, str, int]]()
        """The kinds of finding that it has been, and the views of this occurrence that the user has been told of."""
        self.id = self.occurrences = 0
        self.recurrences = flapping.Recurrences()
        self.hold = 0.0
        """While it flaps: for how long it must stay away to be over."""
        self.has_vanished = False
        """The engine no longer finds it, and never said that it ended."""
        self.part_of = 0
        """The id of the event that has turned out to cover it."""
        self.namesakes: frozenset[str] | None = None
        """For a silence: the GUIDs of the others that had its subjects' names, whose traffic is no recovery."""

    @property
    def lingering(self) -> float:
        """For how long it must have been over, before what follows is another occurrence."""
        if self.latest.is_pause:
            return 0
        is_count = self.first.end is not None and self.first.rule not in EVENTFUL_NOTES
        may_flicker = self.has_vanished and self.latest.owners and not self.part_of
        return LONG_LINGERING if is_count or may_flicker else LINGERING

    def take(self, condition: Condition) -> None:
        """Add what this judgement found. It lasts as long as any of that does."""
        self.kinds.add(condition.kind)
        if not self.views:
            self.earlier_end = self.earlier_end if self.end is None else self.end
            self.latest, self.end, self.has_vanished = condition, condition.end, False
        elif self.end is not None:
            self.end = None if condition.end is None else max(self.end, condition.end)
        self.views.append(condition)

    def _overlaps(self, condition: Condition, slack: float = 0) -> bool:
        is_before = self.end is not None and self.end + slack < condition.start
        return not is_before and not (condition.end is not None and condition.end + slack < self.start)

    def is_beside(self, condition: Condition) -> bool:
        """Whether it is more than a doubt, and shares a program and some time with a condition."""
        if self.state == "pending" and not self.latest.is_certain:
            return False
        is_of_all = self.first.rule == silence.RULE
        shares_program = is_of_all or not condition.owners.isdisjoint(self.first.owners | self.latest.owners)
        return (shares_program or self.follows_from(condition)) and self._overlaps(condition)

    def follows_from(self, condition: Condition) -> bool:
        """Whether the engine takes the trouble of its subjects for an effect of a condition."""
        return not condition.reach.isdisjoint(self.latest.subjects) and self._overlaps(condition)

    def is_view_of(self, condition: Condition) -> bool:
        """Whether a condition tells of the same trouble in other words, such as lost samples and lost fragments."""
        if self.state == "closed" or not (self.latest.is_certain and self._overlaps(condition, LINGERING)):
            return False
        if self.first.rule == silence.RULE:
            return condition.rule == OUTAGE_RULE
        if self.latest.kind == condition.kind == "death":  # such as a silence, and a lease that it let run out
            return abs(self.start - condition.start) <= SAME_TIME and self.follows_from(condition)
        shares_flow = not condition.flows.isdisjoint(self.first.flows | self.latest.flows)
        return shares_flow and (abs(self.start - condition.start) <= SAME_FLOW or condition.rule == UNEXPLAINED_RULE)

    def gives_way_to(self, condition: Condition) -> bool:
        """Whether a condition has taken the place of what the last judgement found, and is no later fault."""
        has_gone = self.state != "closed" and bool(self.earlier_views) and not self.views
        is_as_old = condition.kind in self.kinds or condition.start <= self.start + LONG_LINGERING
        return has_gone and is_as_old and self.is_beside(condition)

    def untold(self, is_last: bool) -> Iterator[Condition]:
        """Yield each warning or error that two judgements in a row have found, the first time that they have."""
        standing = {(each.rule, each.severity) for each in (self.views if is_last else self.earlier_views)}
        for number, view in enumerate(self.views):
            news = view.kind, view.severity, sum(other.kind == view.kind for other in self.views[:number])
            is_alarm = view.is_certain and view.severity != "info" and (view.rule, view.severity) in standing
            if is_alarm and news not in self.told:
                self.told.add(news)
                yield view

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
    """`say` is told when the engine learns more of a fault whose event has begun."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._all: list[Incident] = []
        self._ids, self._say = count(1), say

    @property
    def open(self) -> list[Condition]:
        return [incident.best for incident in self._all if incident.state == "open"]

    @property
    def are_unsettled(self) -> bool:
        """Whether the next judgement may begin or end an event."""
        return any(each.state == "pending" or (each.state == "open" and each.end is not None) for each in self._all)

    def update(
        self, conditions: Iterable[Condition], subjects: "Subjects", now: float, is_last: bool = False
    ) -> Iterator[Event]:
        """Take in one judgement. After the last, no other can confirm a finding, so what stands is reported."""
        recent = [each for each in conditions if each.end is None or each.end > now - OLD_NEWS]
        recent.sort(key=lambda condition: (SEVERITIES.index(condition.severity), condition.start))
        for incident in self._all:
            incident.earlier_views, incident.views = incident.views, []
        for condition in [each for each in recent if not self._continues(each, now)]:
            if not self._joins_its_cause(condition, now) and condition.is_certain:
                self._all.append(Incident(condition, now))
        for incident in self._all:
            is_old_silence = incident.latest.is_silence and incident.end is None and not incident.earlier_views
            if is_old_silence and not incident.views and not subjects.may_hold(incident):
                continue  # the deaths of programs that never come back stay open, and must cost next to nothing
            if not incident.views:
                self._note_absence(incident, subjects, now)
            elif incident.latest.is_silence and incident.namesakes is None:
                incident.namesakes = subjects.namesakes(incident)
            yield from self._events(incident, now, is_last)
        yield from self._forget(now)

    def _continues(self, condition: Condition, now: float) -> bool:
        """Give a condition to the incident of its rule and subjects, and return whether there is one."""
        alike = [
            incident
            for incident in self._all
            if condition.kind in incident.kinds and not incident.latest.subjects.isdisjoint(condition.subjects)
        ]
        if known := next((incident for incident in self._all if incident.includes(condition)), None):
            if known.state == "pending" and known.end is not None:  # this confirms it
                known.views.append(condition)
            return True
        free = (incident for incident in alike if not incident.views)
        incident = max(free, key=lambda incident: len(incident.latest.subjects & condition.subjects), default=None)
        if incident is None:
            return False
        others = (other for other in self._all if other is not incident and other.is_beside(condition))
        if incident.state == "closed":
            if any(other.is_view_of(condition) for other in self._all):
                return False
            if not condition.is_certain or any(other.explains(condition, now) for other in others):
                incident.views.append(condition)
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
            incident.state, incident.noticed, incident.namesakes, incident.part_of = "pending", now, None, 0

    def _joins_its_cause(self, condition: Condition, now: float) -> bool:
        """Give a condition to an incident of another rule that is the same fault, and return whether there is one.

        The engine replaces a finding as the evidence grows: a silent participant becomes an expired lease. And a note
        about a program is no news beside a finding that began with it.
        """
        for incident in self._all:
            if incident.is_view_of(condition) or incident.gives_way_to(condition):
                incident.take(condition)
                return True
        return any(incident.is_beside(condition) and incident.explains(condition, now) for incident in self._all)

    def _note_absence(self, incident: Incident, subjects: "Subjects", now: float) -> None:
        """A silence outlasts the analysis that saw it begin, so only its subjects' traffic or goodbye can end it."""
        if incident.state == "open" and incident.end is None and incident.earlier_views:
            others = (other for other in self._all if other.state == "open" and other.end is None)
            incident.part_of = next((other.id for other in others if any(map(incident.follows_from, other.views))), 0)
        if incident.state == "pending":  # a doubt that cleared itself
            incident.state, incident.end = "closed", incident.start if incident.id else None
        elif incident.end is None and (incident.part_of or not incident.latest.is_silence):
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
            incident.best, incident.told = condition, {(condition.kind, condition.severity, 0)}
            incident.hold, message = incident.recurrences.add(now), condition.message
            if incident.hold:
                message += f" It keeps coming back, so it is one event until it stays away for {_span(incident.hold)}."
            yield _event(incident, now, "begins", message)
        for view in incident.untold(is_last) if incident.state == "open" else ():
            yield from self._revise(incident, view, now)
        if (
            incident.state == "open"
            and incident.end is not None
            and (is_last or now - incident.end >= max(incident.lingering, incident.hold))
        ):
            incident.state = "closed"
            yield _event(incident, now, "ends", _ending(incident, incident.end))

    def _revise(self, incident: Incident, view: Condition, now: float) -> Iterator[Event]:
        """Tell more of an event. A graver kind of fault must reach those who heed only a severity, so it is no note."""
        rank, first = SEVERITIES.index(view.severity), incident.first
        if rank <= SEVERITIES.index(incident.best.severity):
            incident.best = view
        if rank < SEVERITIES.index(first.severity) and view.kind != first.kind:
            incident.first = view
            yield replace(_event(incident, now, "begins", f"Graver than it seemed: {view.message}"), is_update=True)
        elif view.rule != UNEXPLAINED_RULE:
            about = f"More on the {first.rule} of {incident.start:.1f} s"
            self._say(printable(f"{about}, from the {view.severity} {view.rule}: {view.message}"))

    def _forget(self, now: float) -> Iterator[Event]:
        def matters(incident: Incident) -> bool:
            return incident.state != "closed" or (bool(incident.id) and now - (incident.end or 0) < flapping.MEMORY)

        self._all = list(filter(matters, self._all))
        while len(self._all) > MOST_INCIDENTS:
            oldest = min(self._all, key=lambda incident: incident.state != "closed")
            self._all.remove(oldest)
            if oldest.state == "open":
                yield _event(oldest, now, "ends", f"No longer followed, as too many are open: {oldest.first.message}")


class Subjects:
    """A tracker's participants and endpoints at one moment. `seconds` gives a time as seconds from the first frame."""

    def __init__(self, tracker: Tracker, seconds: Callable[[int], float]) -> None:
        self._tracker, self._seconds = tracker, seconds

    @cached_property
    def _by_name(self) -> dict[str, list[Participant]]:
        """The participants by their GUIDs and their titles, which may be empty."""
        found = defaultdict(list)
        for participant in self._tracker.participants:
            found[participant.prefix.hex()].append(participant)
            found[participant.title].append(participant)
        return found

    def _of(self, incident: Incident) -> Iterator[Participant | Endpoint]:
        names, owners = incident.latest.subjects, incident.latest.owners
        for name in self._by_name.keys() & (owners if names == owners else {*owners, ""}):
            for participant in self._by_name[name]:
                own: list[Participant | Endpoint] = [participant, *participant.endpoints.values()]
                yield from (each for each in own if not names.isdisjoint(names_of(each)))

    def may_hold(self, incident: Incident) -> bool:
        return "" in self._by_name or not self._by_name.keys().isdisjoint(incident.latest.owners)

    def _last_sign(self, subject: Participant | Endpoint) -> int:
        """Return the time of a participant's last message, or of a writer's last sample or its goodbye."""
        if isinstance(subject, Participant):
            return subject.stats.last
        stats, states = subject.participant.stats, self._tracker.flow_tracker.registry.writer_states
        sent = (state.last for state in states if state.stats is stats and state.entity == subject.entity)
        return max(subject.left.time if subject.left else 0, next(sent, 0))

    def namesakes(self, incident: Incident) -> frozenset[str]:
        earlier = (each for each in self._of(incident) if self._seconds(each.seen.time) <= incident.start)
        return frozenset(names_of(subject)[0] for subject in earlier) - incident.latest.subjects

    def have_recovered(self, incident: Incident) -> bool:
        heirs = (each for each in self._of(incident) if names_of(each)[0] not in (incident.namesakes or ()))
        return any(self._seconds(self._last_sign(each)) > incident.latest.start + SAME_TIME for each in heirs)


def _span(seconds: float) -> str:
    return duration(seconds * SECOND)


def _ending(incident: Incident, end: float) -> str:
    message = incident.latest.message
    if incident.hold:
        return f"Over, after {counted(incident.occurrences, 'occurrence')} in {_span(end - incident.start)}: {message}"
    if incident.has_vanished and incident.part_of:
        return f"It turns out to be part of event {incident.part_of}: {message}"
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
