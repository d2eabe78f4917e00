"""Tells from the scanner's counters whom a change concerns, so that the engine need not judge the others.

A look at the counters costs a fiftieth of a judgement. It decides nothing: a sign that is no fault only costs time.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from .. import scan
from ..model import Endpoint, Participant, Tracker
from ..model.basics.participants import SECOND
from ..model.thresholds import (
    CLOCK_DOUBT,
    LEAST_PACE,
    LEAST_PAUSE,
    MISSED_ANNOUNCEMENTS,
    PACE_CHANGE,
    PACE_TOLERANCE,
    PAUSE_PERIODS,
    STALL_TIMEOUT,
)
from ..model.timing.cadence import Cadence
from .windows import Window

Party = scan.ParticipantStats
#: Stands for all participants, in the place of one.
EVERYONE = None
#: A sign is about a writer's samples, about their pace, about one reader of a writer, or about everyone.
_Subject = tuple[Party, int] | scan.WriterState | scan.ReaderProxy | None
#: With fewer samples in a second, the time between two shows the rate better than their number does.
_FEW_SAMPLES = 5


def _promises(writer: Endpoint | None) -> list[float]:
    """Return a writer's deadline and its lease of liveliness, if it has them."""
    qos = writer.qos if writer else None
    return [seconds * SECOND for seconds in (qos.deadline, qos.liveliness_lease) if seconds] if qos else []


def _absence(participant: Participant, now: int) -> Hashable:
    """Return how overdue a participant is, in the steps at which the engine may think otherwise of it."""
    if participant.disposed:
        return "disposed"
    silence, period = now - participant.last.time, participant.period
    is_late = now - participant.stats.announced > PACE_TOLERANCE * participant.default_period
    missed = min(max(silence - SECOND, 0) // period, MISSED_ANNOUNCEMENTS)
    return is_late, missed, silence > (participant.lease or period)


def _reader_trouble(proxy: scan.ReaderProxy, now: int) -> tuple[int, ...]:
    unmet = scan.unmet_demands(proxy) if now - proxy.progress > SECOND else []
    waited = 1 + min((unmet[-1][0] - unmet[0][0]) // STALL_TIMEOUT, 2) if len(unmet) > 1 else 0
    longest_stall = proxy.stall[0] // STALL_TIMEOUT if proxy.stall else 0
    return waited, longest_stall, proxy.requests, proxy.reset, proxy.ahead


class Changes:
    """Follows one window from `now` on."""

    def __init__(self, window: Window, now: int) -> None:
        self._window = window
        self._rates: dict[scan.WriterState, tuple[int, float, int]] = {}
        """For each writer: its samples at the last look, its usual rate, and when that last changed."""
        self._readers: dict[str | None, set[Party]] = {}
        self._indexed = -1
        self._signs = dict(self._look(window.tracker, now))

    def concerned(self, now: int) -> dict[Party | None, set[Party]]:
        """Return the participants at which something has changed since the last call, each with its partners in that.

        Call this once a second.
        """
        before, self._signs = self._signs, dict(self._look(self._window.tracker, now))
        concerned: dict[Party | None, set[Party]] = defaultdict(set)
        for subject in {subject for subject, _ in before.items() ^ self._signs.items()}:
            if isinstance(subject, scan.ReaderProxy):
                concerned[subject.reader].add(subject.writer_state.stats)
                concerned[subject.writer_state.stats].add(subject.reader)
            elif subject is EVERYONE:
                concerned[EVERYONE] = set()
            elif isinstance(subject, tuple):
                concerned[subject[0]] |= self._readers_of(*subject)
            elif _promises(self._writer(subject.stats, subject.entity)) or Cadence(subject, []).is_steady:
                concerned[subject.stats] |= self._readers_of(subject.stats, subject.entity)
        return concerned

    def _writer(self, party: Party, entity: int) -> Endpoint | None:
        participant = self._window.tracker.by_stats.get(party)
        return participant.endpoints.get(entity) if participant else None

    def _readers_of(self, party: Party, entity: int) -> set[Party]:
        """A writer that has no name is known only by its traffic, so it may have a reader anywhere."""
        window, writer = self._window, self._writer(party, entity)
        if writer is None or writer.topic is None:
            return set(window.tracker.by_stats)
        if self._indexed != window.archive.revision:
            self._indexed, self._readers = window.archive.revision, defaultdict(set)
            for participant in window.tracker.participants:
                for reader in participant.endpoints.values():
                    if reader.kind == "reader":
                        self._readers[reader.topic].add(participant.stats)
        return self._readers.get(writer.topic, set())

    def _look(self, tracker: Tracker, now: int) -> Iterator[tuple[_Subject, Hashable]]:
        registry, contents = tracker.flow_tracker.registry, self._contents(tracker, now)
        yield EVERYONE, self._surroundings(tracker, now)
        for state in registry.writer_states:
            if state.traffic is not None and state.timing is not None:
                writer = state.stats, state.entity
                yield writer, (self._trouble(state), *contents.get(writer, ()))
                if state.timing.first_frame:
                    yield state, self._pace(state, now)
        for proxy in registry.proxies:
            is_behind = proxy.base <= proxy.writer_state.offered
            has_history = proxy.requests or proxy.reset or proxy.ahead or proxy.stall
            if (is_behind or has_history) and any(trouble := _reader_trouble(proxy, now)):
                yield proxy, trouble

    def _surroundings(self, tracker: Tracker, now: int) -> Hashable:
        """Return what concerns everyone: who is there, the network, the capturing host and the capture itself."""
        flows, timeline = tracker.flow_tracker, self._window.timeline
        return (
            self._window.archive.revision,
            tuple(_absence(participant, now) for participant in tracker.participants),
            tuple(errors.count.bit_length() for errors in flows.neighbours.icmp_errors.values()),
            sum(len(face.remarks) for capture in timeline.records for face in capture.interfaces),
            timeline.dropped(),
            bool(flows.cut),
        )

    def _pace(self, state: scan.WriterState, now: int) -> Hashable:
        timing, writer = state.timing, self._writer(state.stats, state.entity)
        samples, usual, changed = self._rates.get(state, (state.samples, 0, 0))
        rate: float = state.samples - samples
        if rate < _FEW_SAMPLES:
            rate = SECOND / timing.last_interval if timing.last_interval else 0
        if state not in self._rates and timing.last - timing.recent >= SECOND:
            rate = (state.samples - timing.recent_samples - 1) * SECOND / (timing.last - timing.recent)
        if max(rate, usual) > PACE_CHANGE * min(rate, usual):
            changed = now
        if now - changed <= LEAST_PACE:  # the second of the change has a rate between the old and the new
            usual = rate
        self._rates[state] = state.samples, usual, changed
        allowed = min([max(PAUSE_PERIODS * timing.last_interval, LEAST_PAUSE), *_promises(writer)])
        latest_gap = max((gap.end for gap in timing.gaps if gap.end - gap.start > allowed), default=0)
        return changed, now - timing.last > allowed, latest_gap, writer and writer.instances and writer.instances.missed

    @staticmethod
    def _trouble(state: scan.WriterState) -> Hashable:
        """One sample that is not whole may be on its way."""
        holes, unfinished = state.seen.end - state.seen.count, max(state.seen.count - state.complete.count - 1, 0)
        queue = state.timing.backlog.rises if state.timing.backlog else 0
        return state.resends, state.incomplete_datagrams, holes, unfinished, queue, state.keyless_changes is None

    @staticmethod
    def _contents(tracker: Tracker, now: int) -> dict[tuple[Party, int], list[Hashable]]:
        """Return for each writer the signs that ROS 2's messages give: of calls, states, stamps and transforms."""
        ros = tracker.ros
        signs = [
            *((call.client, "waits") for call in ros.calls.open.values() if now - call.start.time > SECOND),
            *((call.server, call.start) for sums in ros.summary.sums.values() for call in sums.aborted),
            *((change.witness, change.at) for change in ros.changes.transitions),
            *((writer, "stale") for writer, seen in ros.stamps.items() if abs(seen.last_age) > CLOCK_DOUBT),
            *((edge.writer, bool(edge.interruptions)) for tree in ros.trees.values() for edge in tree.edges),
        ]
        contents: dict[tuple[Party, int], list[Hashable]] = defaultdict(list)
        for writer, sign in signs:
            if writer:
                contents[writer.stats, writer.entity].append(sign)
        return contents
