"""Rates, gaps and delays of writers and of whole topics. Times and durations are nanoseconds."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import translate
from heapq import nlargest
from itertools import filterfalse
from operator import attrgetter

from msgspec import Struct as Record
from msgspec.structs import replace

from ... import scan
from ...wire import entities, ros
from ..basics.instances import InstanceTimes
from ..basics.participants import SECOND, Endpoint, Moment, Participant
from ..basics.sampling import longest_missable_series
from ..basics.window import CaptureWindow
from ..thresholds import (
    CLOCK_DOUBT,
    DEADLINE_MARGIN,
    LEAST_PACE,
    LEAST_SPAN,
    LONG_SILENCE,
    STALL_TIMEOUT,
    UNEVEN_SAMPLES,
    UNEVEN_SILENCE,
    WRITER_SHUTDOWN,
)
from .cadence import Cadence, Gap, Spread, spread_of
from .clocks import capture_clock_steps, elapsed

#: ROS 2 topics that carry samples only while something is being done, however evenly they then come.
ON_DEMAND = (
    "r[qr]/*",
    "ros_discovery_info",
    "rt/rosout",
    "rt/parameter_events",
    "rt/*/_action/*",
    "rt/*/transition_event",
    "rt/*cmd_vel*",
    "rt/*tf_static",
)
_ON_DEMAND = re.compile("|".join(map(translate, ON_DEMAND)))


def is_on_demand(writer: Endpoint) -> bool:
    return bool(_ON_DEMAND.match(writer.topic or ""))


def follow_instances(writer: Endpoint) -> scan.SampleConsumer | None:
    """Return what follows a keyed writer's instances, if it has a deadline or exclusive ownership."""
    qos = writer.qos
    if not (qos and entities.is_keyed(writer.entity) and (qos.deadline or qos.ownership == "exclusive")):
        return None
    writer.instances = InstanceTimes(round(qos.deadline * SECOND) if qos.deadline else None)
    return scan.SampleCallback(writer.instances.take)


def silences(cadences: Iterable[Cadence], gaps_of: Callable[[Cadence], list[Gap]] = attrgetter("gaps")) -> list[Gap]:
    """Return the times between the first sample and the last in which none of these writers sent one.

    Only each writer's longest gaps are known, so short silences may be left out.
    """
    flowing: list[tuple[Moment, Moment]] = []
    own: dict[tuple[Moment, Moment], Gap] = {}
    for cadence in cadences:
        gaps = sorted(gaps_of(cadence))
        own.update(((gap.start, gap.end), gap) for gap in gaps)
        starts, ends = [cadence.first, *(gap.end for gap in gaps)], [*(gap.start for gap in gaps), cadence.last]
        flowing += zip(starts, ends, strict=True)
    found = []
    reached: Moment | None = None
    for start, end in sorted(flowing):
        if reached and start.time > reached.time:
            found.append(own.get((reached, start)) or Gap(reached, start, start.time - reached.time))
        reached = max(reached or end, end)
    return found


def _repeats_another_channel(writer: Endpoint) -> bool:
    """Whether a busier buffer channel of the same ROS 2 publisher carried the same samples at that time."""
    if not (writer.channels and writer.is_buffer_channel and (own := writer.writer_state)):
        return False
    busier = (other for other in writer.channels[: writer.channels.index(writer)] if other.is_buffer_channel)
    return any((state := other.writer_state) and state.first < own.last and own.first < state.last for other in busier)


def worst(spreads: Iterable[Spread | None]) -> Spread | None:
    """Return the largest median, 99th percentile and maximum among several."""
    known = [spread for spread in spreads if spread]
    return Spread(*map(max, *known)) if len(known) > 1 else next(iter(known), None)


def _has_received(proxy: scan.ReaderProxy) -> bool:
    """Whether a reader got any sample. It also acknowledges those that the writer gave up, which have no delay."""
    return proxy.timing is not None and (proxy.confirmations is not None or not proxy.requests)


def held_up(proxy: scan.ReaderProxy | None) -> Spread | None:
    """Return how long the samples that a reader acknowledged waited for their own repair or an earlier sample's."""
    return spread_of(proxy.timing.held_up) if proxy is not None and _has_received(proxy) else None


class RepairWait(Record, frozen=True):
    """A reader's longest wait for a repair, and the time in which any of its samples waited."""

    length: int
    frame: int
    """The frame of the repair that ended the wait."""
    first_held: int
    last_repair: int


def longest_wait(proxy: scan.ReaderProxy | None) -> RepairWait | None:
    if proxy is None or not (wait := held_up(proxy)):
        return None
    meter = proxy.timing
    return RepairWait(wait.max, meter.worst_frame, meter.first_held, meter.repaired)


def acknowledgement_time(proxy: scan.ReaderProxy | None) -> Spread | None:
    """Return how long it took from a sample's first sending until a reader acknowledged it."""
    if proxy is None or proxy.writer_state.sampled:  # the first ACKNACK may have been missed
        return None
    return spread_of(proxy.timing.acknowledged) if _has_received(proxy) else None


class Timing:
    """The time measures of one system. `readers_of` gives the readers to which each writer was seen to send."""

    def __init__(
        self,
        endpoints: Iterable[Endpoint],
        readers_of: Mapping[Endpoint, Iterable[Endpoint]],
        window: CaptureWindow,
        writer_states: Mapping[Participant, Mapping[int, scan.WriterState]],
    ) -> None:
        self._readers_of, self._window, self._writer_states = readers_of, window, writer_states
        states = {
            writer: state
            for writer in endpoints
            if (state := writer.writer_state) is not None and state.timing is not None and state.timing.first_frame
        }
        self.steps = capture_clock_steps((state.timing for state in states.values()), window)
        #: For each writer that has sent data.
        self.cadences = {writer: Cadence(state, self.steps) for writer, state in states.items()}

    def cadences_of(self, writers: Iterable[Endpoint]) -> list[Cadence]:
        return [self.cadences[writer] for writer in writers if writer in self.cadences]

    def elapsed(self, start: int, end: int) -> int:
        return elapsed(start, end, self.steps)

    def rate(self, writers: Iterable[Endpoint]) -> float | None:
        """Return these writers' samples a second while they flowed. Rates add up for as long as they overlap."""
        cadences = sorted(self.cadences_of(filterfalse(_repeats_another_channel, writers)), key=attrgetter("first"))
        span = reached = 0
        for cadence in cadences:
            span += self.elapsed(max(cadence.first.time, reached), cadence.last.time)
            reached = max(reached, cadence.last.time)
        count = sum(cadence.rate * cadence.span / SECOND if cadence.span else cadence.following for cadence in cadences)
        return count * SECOND / span if count and span > LEAST_SPAN else None

    def longest_gap(self, writers: Sequence[Endpoint]) -> Gap | None:
        """Return the longest time between two samples of these writers.

        Times in which they had no reader do not count.
        """
        cadences = self.cadences_of(writers)
        unread = {gap.start for writer in writers for gap in self.unread_gaps(writer)}
        if len(cadences) == 1:
            return next((gap for gap in cadences[0].gaps if gap.start not in unread), None)
        awaited = (gap for gap in silences(cadences) if gap.start not in unread)
        gaps = [replace(gap, length=self.elapsed(gap.start.time, gap.end.time)) for gap in awaited]
        # Where the writers cover each other's longest gaps, the busiest one's period is the best that is known.
        busiest = max(cadences, key=attrgetter("following"), default=None)
        if busiest and not gaps:
            gaps = busiest.gaps[-1:]
        return max(gaps, key=attrgetter("length"), default=None)

    def delay(self, writer: Endpoint) -> Spread | None:
        """Return the time from the writer's stamp to the capture point, unless their clocks plainly differ."""
        cadence = self.cadences.get(writer)
        if cadence is None or cadence.span != cadence.last.time - cadence.first.time:
            return None
        if writer.writer_state and writer.writer_state.sampled:  # its samples are timed by their stamps
            return None
        delays = cadence.meter.delays
        if not delays.count or 100 * cadence.meter.early > delays.count:
            return None
        return spread_of(delays) if delays.quantile(0) < CLOCK_DOUBT else None

    def age(self, writer: Endpoint) -> Spread | None:
        """Return the time from `header.stamp` to the writer's stamp, if its ROS 2 messages start with such a time."""
        cadence = self.cadences.get(writer)
        return spread_of(cadence.meter.ages) if cadence and (writer.topic or "").startswith("rt/") else None

    def is_steady(self, writer: Endpoint, on_demand: bool = False) -> bool:
        """Whether the writer sent by a timer, so that its readers may expect it to go on.

        With `on_demand`, a topic also counts that carries samples only while something is being done.
        """
        cadence = self.cadences.get(writer)
        if cadence is None or writer.topic is None or not cadence.is_steady:
            return False
        if not on_demand and _ON_DEMAND.match(writer.topic):
            return False
        # One long rest between two bursts, and another after them, is no flow that paused and then stopped.
        if 2 * sum(cadence.rests) > cadence.flowing and (final := self.final_gap(writer)):
            return not cadence.is_pause(final.length, cadence.meter.last_interval)
        return True

    def _presence(self, endpoint: Endpoint) -> int:
        """Return the time until which the endpoint is known or presumed to be there."""
        participant = endpoint.participant
        until = self._window.until(participant)
        if endpoint.removed or participant.disposed:
            return endpoint.last.time
        return until if until - participant.last.time <= participant.period else participant.last.time

    def _audiences(self, writer: Endpoint) -> Iterator[tuple[int, int]]:
        """Yield when each of the writer's readers came and went. A writer sends only while it has a reader."""
        for reader in self._readers_of.get(writer, ()):
            if not (reader.data and reader.data.filtered):  # its filter may let nothing through
                came, went = reader.seen.time, self._presence(reader)
                # What is sent to a port that nobody reads leaves no trace in shared memory.
                for unread in self._window.host_state(reader.participant).unread_times(reader.participant):
                    yield came, min(went, unread.start - SECOND)
                    came = max(came, unread.end or went)
                if came < went or came == reader.seen.time:
                    yield came, went

    def _changed_channel(self, writer: Endpoint, start: int, end: int) -> bool:
        """Whether a ROS 2 publisher moved from its buffer channels to its plain topic, or back, between two times."""
        others = (other for other in writer.channels if other.is_buffer_channel != writer.is_buffer_channel)
        return any(
            start < time < end
            for cadence in self.cadences_of(others)
            for time in (cadence.first.time, *(gap.end.time for gap in cadence.gaps))
        )

    def is_awaited(self, writer: Endpoint, gap: Gap) -> bool:
        """Whether one of the writer's readers was there for the whole of a gap."""
        if self._changed_channel(writer, gap.start.time, gap.end.time):
            return False
        return any(came <= gap.start.time and gap.end.time <= went for came, went in self._audiences(writer))

    def pauses(self, writer: Endpoint) -> Sequence[Gap]:
        """Return the times in which a steady flow ceased and then went on, although a reader was waiting."""
        if writer not in self.cadences or not self.cadences[writer].pauses or not self.is_steady(writer):
            return ()
        return [gap for gap in self.cadences[writer].pauses if self.is_awaited(writer, gap)]

    def unread_gaps(self, writer: Endpoint) -> list[Gap]:
        """Return the pauses in which the writer kept writing, but sent nothing because it had no reader."""
        outages = self.cadences[writer].outages if writer in self.cadences else ()
        return [gap for gap in outages if not self.is_awaited(writer, gap)]

    def final_gap(self, writer: Endpoint) -> Gap | None:
        """Return the time after the writer's last sample in which it had a reader and had not begun to shut down."""
        cadence, state = self.cadences.get(writer), writer.writer_state
        if cadence is None or state is None:
            return None
        end = max((went for _, went in self._audiences(writer)), default=0)
        end = min(end, self._window.until(writer.participant))
        if writer.removed or writer.participant.disposed:
            end = min(end, writer.last.time - WRITER_SHUTDOWN)
        if end <= cadence.last.time or self._changed_channel(writer, cadence.last.time, end):
            return None
        missing = max(state.offered - cadence.meter.last_sn, 0)
        gap = Gap(cadence.last, Moment(end, 0), self._window.between(cadence.last.time, end), missing)
        if missable := longest_missable_series(state):
            return replace(gap, missing=0) if gap.length > (missing + missable + 1) * cadence.period > 0 else None
        return gap

    def ceased(self, writer: Endpoint, on_demand: bool = False) -> Gap | None:
        """Return the final silence of a steady flow that ceased while a reader waited, with no clean shutdown."""
        gap = self.final_gap(writer)
        if gap is None or gap.length <= SECOND or not self.is_steady(writer, on_demand):
            return None
        cadence = self.cadences[writer]
        return gap if cadence.is_pause(gap.length, cadence.meter.last_interval) else None

    def dried_up(self, writer: Endpoint) -> Gap | None:
        """Return the final silence of a flow with an uneven rate, if it is far longer than any gap of that flow."""
        cadence = self.cadences.get(writer)
        if cadence is None or cadence.following < UNEVEN_SAMPLES or cadence.span < LEAST_PACE or not cadence.gaps:
            return None
        if writer.topic is None or _ON_DEMAND.match(writer.topic) or (gap := self.final_gap(writer)) is None:
            return None
        return gap if gap.length > max(UNEVEN_SILENCE * cadence.gaps[0].length, STALL_TIMEOUT) else None

    def stopped(self, writer: Endpoint) -> Gap | None:
        """Return the final silence of a flow that stopped, if there is a sign that it was meant to go on.

        A plain DDS program may send its data and then idle, so silence alone is no sign. The signs are that the
        writer is in a ROS 2 node or has a deadline, that its program died, that its other flows go on, or that it
        idles far longer than it ever sent.
        """
        gap, participant = self.ceased(writer), writer.participant
        is_ros_node = ("writer", ros.LOG_TOPIC) in participant.by_topic
        if gap is None or (is_ros_node and not self._moves_on(writer, gap)) or (writer.qos and writer.qos.deadline):
            return gap
        died = participant.state == "expired" or any(not quiet.end.frame for quiet in self.freezes(participant))
        others = (other for other in participant.endpoints.values() if self.is_steady(other))
        goes_on = any(
            not self.ceased(other) and self.cadences[other].first < gap.start < self.cadences[other].last
            for other in others
        )
        is_long = gap.length > LONG_SILENCE * max(self.cadences[writer].span, SECOND)
        return gap if died or goes_on or is_long else None

    def _moves_on(self, writer: Endpoint, gap: Gap) -> bool:
        """Whether the writer's or a reader's program starts a new flow just as this one ends.

        It has then moved on to its next task.
        """
        programs = {writer.participant, *(reader.participant for reader in self._readers_of.get(writer, ()))}
        for other in (endpoint for program in programs for endpoint in program.endpoints.values()):
            if flow := self.cadences.get(other):
                if flow.following and 0 <= flow.first.time - gap.start.time <= WRITER_SHUTDOWN:
                    return True
            # If none of its samples gets here, only its HEARTBEATs show the new flow, up to one of their periods late.
            elif other.writer_state and 0 <= other.writer_state.demanding_since - gap.start.time <= 2 * WRITER_SHUTDOWN:
                return True
        return False

    def unasserted(self, writer: Endpoint) -> list[Gap]:
        """Return the times longer than its liveliness lease in which nothing asserted a writer that had a reader."""
        qos, cadence, final = writer.qos, self.cadences[writer], self.final_gap(writer)
        if qos is None or qos.liveliness_lease is None:
            return []
        if qos.liveliness == "automatic":
            gaps = [gap for gap in self.quiet_times(writer.participant) if gap.end.frame]
            asserted = writer.participant.last
        elif qos.liveliness == "manual_by_topic":
            gaps, asserted = cadence.unasserted(), cadence.asserted
        else:
            asserters = self._asserters(writer.participant)
            gaps, asserted = silences(asserters, Cadence.unasserted), max(other.asserted for other in asserters)
        if final and asserted.time < final.end.time:
            gaps.append(Gap(asserted, final.end, self._window.between(asserted.time, final.end.time)))
        least = qos.liveliness_lease * SECOND * DEADLINE_MARGIN
        lapses = (gap for gap in gaps if gap.length > least and gap.start >= cadence.first)
        return sorted(gap for gap in lapses if self.is_awaited(writer, gap))

    def _asserters(self, participant: Participant) -> list[Cadence]:
        """Return the cadences of a participant's writers, and that of its liveliness messages."""
        state = self._writer_states[participant].get(entities.LIVELINESS_WRITERS[0])
        own = self.cadences_of(participant.endpoints.values())
        return [*own, Cadence(state, self.steps)] if state is not None and state.timing is not None else own

    def quiet_times(self, participant: Participant) -> list[Gap]:
        """Return the longest times in which a participant sent nothing at all.

        The silence at the end counts too, unless the participant left.
        """
        gaps = [
            Gap(Moment(gap.start, gap.start_frame), Moment(gap.end, gap.end_frame), self.elapsed(gap.start, gap.end))
            for gap in participant.stats.longest_silences
        ]
        if not participant.disposed and participant.stats.messages:
            end = Moment(self._window.until(participant), 0)
            gaps.append(Gap(participant.last, end, self._window.silence(participant)))
        return sorted(gaps)

    def freezes(self, participant: Participant) -> list[Gap]:
        """Return the times in which a participant was silent for far longer than its announcements allow."""
        least = 1.5 * participant.default_period
        longest = max((gap.end - gap.start for gap in participant.stats.longest_silences), default=0)
        if not participant.heard_directly or max(longest, self._window.silence(participant)) <= least:
            return []
        gaps = self.quiet_times(participant)
        # A silence that recurs shows a longer period than the vendor's.
        if len(gaps) >= 3:
            least = max(least, 1.5 * min(nlargest(3, (gap.length for gap in gaps))))
        return [gap for gap in gaps if gap.length > least]
