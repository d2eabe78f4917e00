"""Decides what the engine judges in each second, so that the cost follows what has changed.

Only the participants that a change concerns are judged. But a part of a system can mislead: what rules a cause out may
lie outside it. So a part only keeps the known findings up to date and finds pauses. If it shows any other news, the
whole system is judged, and that has the last word.

All this depends only on the traffic, so a file is judged at the same times as it was live.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import lru_cache
from itertools import chain

from .. import rules
from ..common.selection import is_named
from ..gate.cases import Gate, wanted_findings
from ..gate.settings import Expectations
from ..model import Participant
from ..model.basics.participants import SECOND
from ..model.thresholds import DISCOVERY_TIMEOUT, WRITER_SHUTDOWN
from ..wire import ros
from .changes import EVERYONE, Changes, Party
from .conditions import PAUSE_CONFIRMATION, Condition, Conditions, of_gate, together
from .windows import Window

#: An endpoint takes about 50 microseconds to judge. So many are judged in a second at most, but for a short burst.
MOST_ENDPOINTS, BURST = 700, 4 * SECOND
#: So many are judged in a second although nothing has changed, for the findings that no counter shows.
ENDPOINTS_AT_REST = 50
#: A part that holds more than this share of the endpoints saves too little.
LARGEST_PART = 0.75
#: While no sample flows, the whole system is judged no more often than this.
IDLE_REST = 10 * SECOND
#: The engine waits up to this long for an answer that a change has made due.
ALERT_TIME = DISCOVERY_TIMEOUT + 2 * SECOND
#: No finding is old enough to be an event before the judgement that follows this one.
FIRST_JUDGEMENT = WRITER_SHUTDOWN
#: A pause is offered again for this long, in case the finding that explained it clears itself.
PAUSE_RETRY = 5 * SECOND


def _size(participants: Iterable[Participant]) -> int:
    return sum(len(participant.endpoints) for participant in participants)


class _Budget:
    """Keeps the judgements of a large system within a share of a core, however much changes."""

    def __init__(self) -> None:
        self._busy_until = 0

    def spend(self, endpoints: int, now: int) -> bool:
        """Return whether so many endpoints may be judged now. A few always may."""
        if self._busy_until > now and 2 * endpoints > MOST_ENDPOINTS:
            return False
        self._busy_until = max(self._busy_until, now - BURST) + SECOND * endpoints // MOST_ENDPOINTS
        return True


def _by_identity(conditions: Iterable[Condition]) -> dict[Hashable, list[Condition]]:
    found: dict[Hashable, list[Condition]] = defaultdict(list)
    for each in conditions:
        found[each.rule, each.severity, each.is_certain, each.subjects, each.end is None].append(each)
    return found


class Judge:
    """Holds the findings that stand, and the breaches of the baseline and of the expectations other than limits."""

    def __init__(self, gate: Gate) -> None:
        self._gate, self._budget = gate, _Budget()
        self._changes: Changes | None = None
        self._is_gated = bool(gate.baseline or gate.settings.expect)
        self._alerts: dict[Party | None, tuple[int, set[Party]]] = {}
        """For each participant at which something has changed: when that was, and its partners in it."""
        self._findings: dict[Hashable, list[Condition]] = {}
        self._misleading: set[Hashable] = set()
        """The findings on which a part and the whole have disagreed."""
        self._pauses: list[Condition] = []
        self._pauses_until = self.judged_whole = 0
        self.breaches: list[Condition] = []
        self.is_behind = False
        """Whether a change has had to wait for its judgement, so that the findings may no longer hold."""

    def follow(self, window: Window | None, now: int) -> None:
        """Go on with another analysis, which has to be judged as a whole. With None, only let go of the old one."""
        self._changes, self.judged_whole = Changes(window, now) if window else None, 0
        self._alerts = {EVERYONE: (max(time for time, _ in self._alerts.values()), set())} if self._alerts else {}
        self._misleading.clear()

    @property
    def conditions(self) -> list[Condition]:
        return [*together(chain.from_iterable(self._findings.values())), *self._pauses]

    def update(self, window: Window, now: int, must: bool, is_last: bool) -> bool:
        """Call this once a second. Return whether anything was judged. With `must`, the whole window is."""
        assert self._changes
        everyone, self.is_behind = window.tracker.participants, False
        for party, partners in self._changes.concerned(now).items():
            self._alert(party, partners, now)
        self._alerts = {party: alert for party, alert in self._alerts.items() if now - alert[0] <= ALERT_TIME}
        if now - window.origin < FIRST_JUDGEMENT and not must:
            return False
        # The engine's clock is that of the frames, so without a new frame it would find nothing new.
        alerts = self._alerts if window.scanner.now >= self._pauses_until else {}
        parties = {party for party, (_, partners) in alerts.items() for party in (party, *partners)}
        part, size = [each for each in everyone if each.stats in parties], _size(everyone)
        wants_whole = bool(alerts) and (EVERYONE in alerts or self._is_gated or _size(part) > LARGEST_PART * size)
        if must or ((wants_whole or self._has_rested(window, size, now)) and self._budget.spend(size, now)):
            self._judge_whole(window, now, is_last)
            return True
        if not part or not self._budget.spend(_size(part), now):
            self.is_behind = bool(part)
            return False
        suspects = {party.prefix.hex() for party in alerts if party}
        conditions = self._judge(window.part(part), now)
        found = _by_identity(each for each in conditions if not each.owners or each.owners & suspects)
        known = {key for key, alike in self._findings.items() if alike[0].owners & suspects}
        news = {*(found.keys() - self._findings.keys()), *(known - found.keys())} - self._misleading
        self._findings.update((key, found[key]) for key in known & found.keys())
        if news and self._budget.spend(size, now):
            self._judge_whole(window, now, is_last)
            self._misleading.update(key for key in news if (key in found) != (key in self._findings))
        return True

    def _alert(self, party: Party | None, partners: set[Party], now: int) -> None:
        self._alerts[party] = now, partners | self._alerts.get(party, (now, set()))[1]

    def _has_rested(self, window: Window, size: int, now: int) -> bool:
        rest, states = SECOND * size // ENDPOINTS_AT_REST, window.tracker.flow_tracker.registry.writer_states
        if now - self.judged_whole < rest:
            return False
        flows = (state.traffic is not None and state.last >= self.judged_whole for state in states)
        return now - self.judged_whole >= IDLE_REST or any(flows)

    def _judge_whole(self, window: Window, now: int, is_last: bool) -> None:
        accepted = None
        if self._is_gated:
            case, _ = self._gate.judge("the watch", window)
            accepted = [found.accepted for found in case.findings]
            self.breaches = list(of_gate(case, window.system().seconds(now)))
        before, self._findings = self._findings, _by_identity(self._judge(window, now, is_last, accepted))
        self.judged_whole = now
        for key in self._findings.keys() - before.keys():  # the next judgements must confirm it, and follow it
            owners = self._findings[key][0].owners
            parties = {each.stats for each in window.tracker.participants if each.prefix.hex() in owners}
            for party in parties or [EVERYONE]:
                self._alert(party, parties, now)

    def _judge(
        self, window: Window, now: int, is_last: bool = False, accepted: list[bool] | None = None
    ) -> list[Condition]:
        system, settings = window.system(), self._gate.settings
        problems = wanted_findings(system.once(rules.judge), settings) if system.participants else []
        if accepted:
            problems = [problem for problem, is_accepted in zip(problems, accepted, strict=True) if not is_accepted]
        conditions = Conditions(system, settings)
        since, self._pauses_until = self._pauses_until - PAUSE_RETRY, now if is_last else now - PAUSE_CONFIRMATION
        self._pauses = list(conditions.of_pauses(since, self._pauses_until))
        return list(conditions.of_findings(problems))


class LimitsJudge:
    """Holds the topics that have limits on their rates, gaps, delays or bandwidth to those, in each second."""

    def __init__(self, gate: Gate, limits: Expectations) -> None:
        self._gate, self._budget = gate, _Budget()
        self._names = {*limits.min_rate, *limits.max_gap, *limits.max_delay, *limits.max_bandwidth}
        self._naming = lru_cache(maxsize=10_000)(self._names_of)
        self.breaches: list[Condition] = []

    def _names_of(self, topic: str | None) -> frozenset[str]:
        return frozenset(name for name in self._names if topic and is_named(name, topic, ros.ros_topic(topic)))

    def update(self, window: Window, now: int, must: bool) -> bool:
        """Return whether they were judged. A name that is no topic's may be a node's or a host's, and needs all."""
        everyone = window.tracker.participants
        names = {each: {name for e in each.endpoints.values() for name in self._naming(e.topic)} for each in everyone}
        are_topics = self._names == set().union(*names.values())
        part = [each for each in everyone if names[each] or not are_topics]
        if not (must or self._budget.spend(_size(part), now)):
            return False
        judged = window.part(part)
        self.breaches = list(of_gate(self._gate.judge("the watch", judged)[0], judged.system().seconds(now)))
        return True
