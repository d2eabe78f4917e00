"""The report's time measures, its bandwidth table and the events of its timeline. Times are seconds."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct as Record

from .. import scan
from ..common.units import duration
from ..model import Endpoint, Participant, System
from ..model.basics.participants import SECOND, Moment
from ..model.observations import Observations
from ..model.timing import cadence as timing_cadence
from ..model.timing import measures as timing
from ..model.timing.cadence import Gap
from ..wire import entities, ros

EventKind = Literal["joined", "left", "silent", "paused", "stopped", "pace"]


class Spread(Record):
    """The median, the 99th percentile and the largest of some durations."""

    median: float
    """Half of the durations are no longer than this."""
    p99: float
    """99 in 100 of the durations are no longer than this."""
    max: float
    """The longest duration."""


class Measures(Record, kw_only=True):
    """The time measures of a writer, or of a topic. A topic has the worst delays of its writers and readers."""

    rate: float | None = None
    """Samples a second while the topic flowed. Resends do not count."""
    recent_rate: float | None = None
    """Samples a second in about the last two seconds of the capture."""
    jitter: float | None = None
    """The standard deviation of the time between one writer's samples, without its pauses."""
    longest_gap: float | None = None
    """The longest time between the first sendings of two samples."""
    last_sample: float | None = None
    """When the last sample was first sent."""
    held_up: Spread | None = None
    """How long reliable samples waited for repairs, their own or an earlier sample's."""
    time_to_ack: Spread | None = None
    """From a sample's first sending to a reader's acknowledgement."""
    delay: Spread | None = None
    """The time from the writer's time stamp to the capture point.

    It includes any offset between their clocks, up to 1 s.
    """
    age: Spread | None = None
    """From `header.stamp` to the writer's stamp, for ROS 2 messages that start with a header."""


class Bandwidth(Record):
    """The RTPS bytes a second that a host or a ROS 2 node sent, over the whole capture and to all destinations."""

    kind: Literal["host", "node"]
    """Whether this row is for a host or for a node."""
    name: str
    """The host's id, or the node's name."""
    data: float
    """The first transmissions of the applications' samples."""
    repairs: float
    """The resends of those samples."""
    discovery: float
    """Announcements and the ROS 2 graph.

    If several nodes share a participant, this and `other` are divided evenly among them.
    """
    other: float
    """Headers, heartbeats and acknowledgements."""


class Event(Record):
    """Something that happened to a participant or to a writer."""

    kind: EventKind
    """A participant `joined`, `left` or was `silent`; a flow `paused`, `stopped` or changed its `pace`."""
    start: float
    """When it happened or began."""
    end: float | None
    """When it ended. None for an instant, and for a state that lasts to the end of the capture."""
    subject: str
    """The participant's prefix, or the writer's GUID."""
    topic: str | None
    """The writer's topic, as on the wire."""
    frame: int
    """The frame at `start`."""
    text: str
    """What happened, in words."""


def _seconds(nanoseconds: int | None) -> float | None:
    return None if nanoseconds is None else round(nanoseconds / SECOND, 6)


def _spread(spreads: Iterator[timing_cadence.Spread | None]) -> Spread | None:
    worst = timing.worst(spreads)
    return worst and Spread(round(worst.median / SECOND, 6), round(worst.p99 / SECOND, 6), round(worst.max / SECOND, 6))


def measures(system: System, writers: Sequence[Endpoint]) -> dict[str, Any]:
    """Return the fields of `Measures` for these writers, as keyword arguments."""
    sending = [writer for writer in writers if writer.writer_state]
    return system.once(_measures, *sending) if sending else {}  # most topics have the measures of their one writer


def _measures(system: Observations, *writers: Endpoint) -> dict[str, Any]:
    times = system.timing
    if not (cadences := times.cadences_of(writers)):
        return {}
    proxies = [proxy for writer in writers if writer.writer_state for proxy in system.proxies[writer.writer_state]]
    rate, gap = times.rate(writers), times.longest_gap(writers)
    return {
        "rate": rate and round(rate, 3),
        "recent_rate": round(sum(cadence.recent_rate(system.window.ended) for cadence in cadences), 3),
        "jitter": _seconds(max((c.jitter for c in cadences if c.jitter is not None), default=None)),
        "longest_gap": _seconds(gap.length if gap else None),
        "last_sample": system.seconds(max(cadence.last.time for cadence in cadences)),
        "held_up": _spread(map(timing.held_up, proxies)),
        "time_to_ack": _spread(map(timing.acknowledgement_time, proxies)),
        "delay": _spread(map(times.delay, writers)),
        "age": _spread(map(times.age, writers)),
    }


def rates_over_time(system: System, writers: Sequence[Endpoint], width: int, bins: int) -> list[float]:
    """Return these writers' samples a second in each of `bins` spans of `width` nanoseconds from the start."""
    if not (cadences := system.timing.cadences_of(writers)):
        return []
    edges = [min(system.window.began + number * width, system.window.ended) for number in range(bins + 1)]
    totals = [0.0] * len(edges)
    for cadence in cadences:
        curve = cadence.curve()
        times = [time for time, _ in curve]
        for number, edge in enumerate(edges):
            # The first edge comes before any sample, even one in the capture's first frame.
            if number and (after := bisect_right(times, edge)):
                time, count = curve[after - 1]
                later, more = curve[after] if after < len(curve) else (edge + 1, count)
                totals[number] += count + (more - count) * (edge - time) / (later - time)
    spans = (max(end - start, width / 2) for start, end in pairwise(edges))
    return [round(max(b - a, 0) * SECOND / span, 2) for (a, b), span in zip(pairwise(totals), spans, strict=True)]


def _sent(system: System, participant: Participant) -> Iterator[tuple[str | None, str, int]]:
    """Yield the node, if it is known, the field of `Bandwidth` and the size of each part of what a participant sent."""
    discovery, other = 0, participant.stats.size
    for entity, state in system.writer_states[participant].items():
        if not state.seen.count:
            continue
        size = sum(destination.size for destination in system.destinations[state])
        writer, other = participant.endpoints.get(entity), other - size
        if not entities.is_user(entity) or (writer and writer.topic == ros.GRAPH_TOPIC):
            discovery += size
        else:
            node = writer.node if writer else None
            yield node, "data", size - state.resent_size
            yield node, "repairs", state.resent_size
    yield None, "discovery", discovery
    yield None, "other", max(other, 0)


def bandwidth_records(system: System) -> list[Bandwidth]:
    """Return a row for each host and then for each node, the busiest first."""
    seconds = system.timing.elapsed(system.window.watched_from, system.window.ended) / SECOND
    if not seconds:
        return []
    parts = ("data", "repairs", "discovery", "other")
    hosts: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(parts, 0))
    nodes: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(parts, 0))
    for participant in system.participants:
        host, own_nodes = system.host_of.get(participant), participant.nodes
        for node, part, size in _sent(system, participant):
            if host:
                hosts[host.id][part] += size
            senders = [node] if node else own_nodes
            for name in senders:
                nodes[name][part] += size // len(senders)

    def rows(kind: Literal["host", "node"], totals: dict[str, dict[str, int]]) -> Iterator[Bandwidth]:
        for name in sorted(totals, key=lambda name: -sum(totals[name].values())):
            yield Bandwidth(kind, name, *(round(totals[name][part] / seconds, 1) for part in parts))

    return [*rows("host", hosts), *rows("node", nodes)]


def event_records(system: System) -> list[Event]:
    """Return the joins, leaves, silences, pauses and changes of pace, in order of time."""
    events = [event for participant in system.participants for event in _participant_events(system, participant)]
    events += [event for writer in system.timing.cadences for event in _writer_events(system, writer)]
    return sorted(events, key=attrgetter("start"))


def _event(system: System, kind: EventKind, subject: Participant | Endpoint, when: Gap | Moment, text: str) -> Event:
    name, topic = (subject.guid, subject.topic) if isinstance(subject, Endpoint) else (subject.prefix, None)
    start = when.start if isinstance(when, Gap) else when
    end = system.seconds(when.end.time) if isinstance(when, Gap) and when.end.frame else None
    _, frame = scan.split_frame(start.frame)
    return Event(kind, system.seconds(start.time), end, name.hex(), topic, frame, text)


def _participant_events(system: System, participant: Participant) -> Iterator[Event]:
    who = participant.label
    yield _event(system, "joined", participant, participant.seen, f"{who} was first seen")
    for gap in system.timing.freezes(participant):
        text = f"{who} was silent for {duration(gap.length)}" if gap.end.frame else f"{who} fell silent"
        yield _event(system, "silent", participant, gap, text)
    if participant.disposed:
        yield _event(system, "left", participant, participant.disposed, f"{who} left")


def _writer_events(system: System, writer: Endpoint) -> Iterator[Event]:
    times, topic = system.timing, writer.topic_name
    if not times.is_steady(writer):
        return
    for gap in times.pauses(writer):
        yield _event(system, "paused", writer, gap, f"{topic} paused for {duration(gap.length)}")
    for before, after in pairwise(times.cadences[writer].paces):
        text = f"{topic} went from {before.rate:,.1f} Hz to {after.rate:,.1f} Hz"
        yield _event(system, "pace", writer, before.end, text)
    if final := times.ceased(writer):
        yield _event(system, "stopped", writer, final, f"{topic} stopped")
