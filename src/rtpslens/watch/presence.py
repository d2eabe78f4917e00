"""Tells of the programs that join, and of those that leave in good order. The engine's findings tell of deaths."""

from collections.abc import Callable, Iterable, Iterator

from ..common.units import duration
from ..common.wording import listed
from ..gate.settings import Settings
from ..model import Participant, Tracker
from ..model.basics.asker import is_asker
from ..model.basics.participants import SECOND
from . import flapping
from .events import JOINED, LEFT, Event

#: A join is reported after the first of these times, or the second if ROS 2 has not yet given the nodes' names.
NAMING_TIMES = SECOND, 5 * SECOND
MOST_LISTED = 12


def _names(participants: Iterable[Participant]) -> str:
    return listed((name for each in participants for name in each.nodes or [each.label]), MOST_LISTED)


def _is_named(participant: Participant, now: int) -> bool:
    return now - participant.seen.time >= NAMING_TIMES[participant.is_ros and not participant.nodes]


class _Regular:
    """The comings and goings of one name. Times are seconds."""

    def __init__(self) -> None:
        self.recurrences = flapping.Recurrences()
        self.last_join = self.hold = 0.0


class Presence:
    """`seconds` turns a time on the capture's clock into seconds from the first frame."""

    def __init__(self, settings: Settings, seconds: Callable[[int], float]) -> None:
        self._settings, self._seconds = settings, seconds
        self._present: dict[bytes, float | None] = {}
        """When each participant joined, by its prefix. None if its join was not reported."""
        self._regulars: dict[str, _Regular] = {}
        self._updated = 0

    def update(self, tracker: Tracker, now: int) -> Iterator[Event]:
        """Yield at most one event for all that have joined since the last call, and one for all that have left."""
        time = self._seconds(now)
        joined: dict[Participant, float] = {}
        left: dict[Participant, float] = {}
        remarks = []
        for participant in tracker.participants:
            disposed, prefix = participant.disposed, participant.prefix
            if not participant.data or (disposed and disposed.time < self._updated):
                continue
            if prefix not in self._present and (disposed or _is_named(participant, now)):
                remark = self._remark(participant, time)
                self._present[prefix] = None if remark is None else self._seconds(participant.seen.time)
                if remark is not None:
                    joined[participant] = self._seconds(participant.seen.time)
                    remarks.append(remark)
            if disposed and (since := self._present.pop(prefix)) is not None:
                left[participant] = since
        self._updated = now
        if joined:
            # A participant that has just started repeats its first announcement.
            are_new = all(each.is_new for each in joined) or min(joined.values()) > 60
            message = f"{'Joined' if are_new else 'Found'}: {_names(joined)}."
            yield _event(time, JOINED, min(joined.values()), None, message + "".join(remarks))
        if left:
            end = self._seconds(max(participant.last.time for participant in left))
            message = f"Left in good order: {_names(left)}."
            yield _event(time, LEFT, min(left.values()), end, message)

    def _remark(self, participant: Participant, time: float) -> str | None:
        """Return what to add to the report of a join, or None if the join is not to be reported."""
        if is_asker(participant) or self._settings.ignores_participant(participant):
            return None
        name = participant.title or participant.stack
        regular = self._regulars.setdefault(name, _Regular())
        if regular.last_join == time and not regular.hold:  # namesakes that start together
            return ""
        was_flapping = time - regular.last_join < regular.hold
        regular.hold = max(regular.recurrences.add(time), regular.hold if was_flapping else 0)
        regular.last_join = time
        if was_flapping:
            return None
        quiet = duration(regular.hold * SECOND)
        return f" {name} keeps joining, and is not reported again until it rests for {quiet}." if regular.hold else ""

    def forget_ended(self, tracker: Tracker, now: int) -> None:
        time = self._seconds(now)
        self._present = {prefix: since for prefix, since in self._present.items() if prefix in tracker.by_prefix}
        self._regulars = {
            name: each for name, each in self._regulars.items() if time - each.last_join < flapping.MEMORY
        }


def _event(time: float, rule: str, start: float, end: float | None, message: str) -> Event:
    state = "begins" if end is None else "ends"
    return Event(time=time, state=state, rule=rule, severity="info", start=start, end=end, message=message)  # type: ignore[arg-type]
