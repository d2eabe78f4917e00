"""One run of a system: who belongs to it, when its start-up was over, and until when it was meant to be running.

Times are nanoseconds on the capture's clock. Each domain has its own, since another domain may hold another system.
"""

from collections import defaultdict
from functools import cached_property
from typing import Literal, NamedTuple

from ..common.units import duration
from ..model import Endpoint, Participant, System
from ..model.basics.participants import SECOND
from ..model.contrasts.restarts import has_ended
from ..model.thresholds import WRITER_SHUTDOWN
from ..report.records import Report
from ..wire import ros
from .settings import Settings

#: A system shuts down one process after the other. `ros2 launch` waits this long for each before it insists.
STAGGER = 5 * SECOND
#: `ros2 launch` kills a process that hangs at its exit after twice that time.
LONGEST_SHUTDOWN = 2 * STAGGER + SECOND
#: Start-up is over once no topic has got its first writer or its first reader for this long.
SETTLING_TIME = 5 * SECOND


class End(NamedTuple):
    """The end of the time in which a system was meant to be running."""

    time: int
    cause: Literal["stopped", "shutdown", "capture"]
    """`--run` began to stop the system, or the system began to shut down by itself, or the capture ended."""

    @property
    def of_flows(self) -> int:
        """The time until which flows must last.

        A program that shuts down may stop its timers well before the shutdown shows on the wire.
        """
        return self.time - (WRITER_SHUTDOWN if self.cause == "shutdown" else 0)

    @property
    def of_nodes(self) -> int:
        """The time until which nodes must stay.

        Unless `--run` says when the shutdown began, a node that left just before the end may have begun it.
        """
        return self.time - (0 if self.cause == "stopped" else STAGGER)


class Departure(NamedTuple):
    """How and when a node left before the end of the run."""

    time: int
    text: str


class Run:
    """A snapshot and its report, as the settings let the gate see them. It keeps no state between snapshots."""

    def __init__(self, system: System, report: Report, settings: Settings) -> None:
        self.system, self.report, self.settings = system, report, settings
        self.participants = [each for each in system.participants if not settings.ignores_participant(each)]
        """The participants that count as the system. Tools and ignored participants do not."""
        self._by_domain: dict[int | None, list[Participant]] = defaultdict(list)
        for participant in self.participants:
            self._by_domain[participant.domain].append(participant)

    @cached_property
    def _ends(self) -> dict[int | None, End]:
        return {domain: self._end_of(members) for domain, members in self._by_domain.items()}

    def end(self, domain: int | None) -> End:
        return self._ends.get(domain) or self.last_end

    @cached_property
    def last_end(self) -> End:
        return max(self._ends.values(), default=self._end_of([]))

    def _end_of(self, members: list[Participant]) -> End:
        window = self.system.window
        recording = window.recording
        if recording and recording.stopped == window.watched_until and not recording.ended_itself:
            return End(window.watched_until, "stopped")
        if (shutdown := self._first_goodbye_of_shutdown(members)) is not None:
            return End(min(shutdown, window.watched_until), "shutdown")
        has_exited = recording and recording.stopped == window.watched_until
        return End(window.watched_until, "shutdown" if has_exited else "capture")

    def _first_goodbye_of_shutdown(self, members: list[Participant]) -> int | None:
        """Return when the shutdown began: the first clean exit that the other participants soon followed.

        A few participants may hang at their exit until they are killed. They send no more samples, and never send a
        disposal.
        """
        last_sign = max((member.last.time for member in members), default=0)
        present = [member for member in members if member.last.time >= last_sign - LONGEST_SHUTDOWN - STAGGER]
        goodbyes = sorted(member.disposed.time for member in present if member.disposed)
        endpoints = (endpoint for member in present for endpoint in member.endpoints.values())
        cadences = self.system.timing.cadences_of(e for e in endpoints if not ros.is_stock(e.topic))
        last_activity = max([*goodbyes, *(cadence.last.time for cadence in cadences)], default=0)
        last_signs = sorted(member.last.time for member in present)
        for goodbye in goodbyes:
            most_have_gone = last_signs[len(last_signs) // 2] <= goodbye + STAGGER
            only_hangs = most_have_gone and last_activity <= goodbye + STAGGER
            if last_sign <= goodbye + (LONGEST_SHUTDOWN if only_hangs else STAGGER):
                return goodbye
        return None

    @cached_property
    def _start_ups(self) -> dict[int | None, int]:
        return {domain: self._start_up_of(members) for domain, members in self._by_domain.items()}

    def started(self, domain: int | None) -> int:
        """Return when start-up was over."""
        window = self.system.window
        if self.settings.start_up is not None:
            return max(window.began + round(self.settings.start_up * SECOND), window.watched_from)
        return max(self._start_ups.get(domain, 0), window.watched_from)

    @staticmethod
    def _start_up_of(members: list[Participant]) -> int:
        firsts: dict[tuple[str, str | None], int] = {}
        for endpoint in (endpoint for member in members for endpoint in member.endpoints.values()):
            key = endpoint.kind, endpoint.topic
            firsts[key] = min(firsts.get(key, endpoint.seen.time), endpoint.seen.time)
        over = min(firsts.values(), default=0)
        for time in sorted(firsts.values()):
            if time <= over:
                over = time + SETTLING_TIME
        return over

    @cached_property
    def length(self) -> int:
        """The time from the first participant's start to the end."""
        return self.last_end.time - min((each.seen.time for each in self.participants), default=self.last_end.time)

    def departure(self, participant: Participant, name: str) -> Departure | None:
        """Return how a participant, or its node of this name, went while it was meant to be running."""
        system, end = self.system, self.end(participant.domain)
        destroyed = self._destroyed.get((participant, name))
        if destroyed is None and not participant.disposed:
            time, verb = participant.last.time, "fell silent"
            patience = min(2 * participant.period, participant.lease or 2 * participant.period)
            if end.time - time <= patience or not has_ended(system, participant):
                return None
        else:
            time, verb = destroyed or participant.last.time, "left"
        if time >= end.of_nodes:
            return None
        return Departure(time, f"{verb} at {system.seconds(time):.1f} s, {duration(end.time - time)} before the end")

    @cached_property
    def _destroyed(self) -> dict[tuple[Participant, str], int | None]:
        return {(node.participant, node.name): node.destroyed for node in self.system.ros.nodes}

    @cached_property
    def _by_guid(self) -> dict[str, list[Endpoint]]:
        endpoints = defaultdict(list)
        for endpoint in self.system.endpoints:
            endpoints[endpoint.guid.hex()].append(endpoint)
        return endpoints

    def endpoints(self, guids: list[str], topic: str) -> list[Endpoint]:
        """Return the endpoints of a topic for which the report has these GUIDs."""
        return [endpoint for guid in guids for endpoint in self._by_guid.get(guid, ()) if endpoint.topic == topic]


def names_of(participant: Participant) -> list[str]:
    """Return a participant's ROS 2 nodes, or else its own name if it has one."""
    return participant.nodes or ([participant.own_name] if participant.own_name else [])
