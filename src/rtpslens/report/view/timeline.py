"""One timeline: findings, the topics' rates and the participants' lifetimes, on the capture's axis."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from math import inf
from typing import Literal, NamedTuple

from msgspec import Struct as Record

from ..records import Participant
from . import phrases
from .index import LOST_STATES, Ref, ReportIndex

Origin = Literal["first", "reuse", "restart", "return"]


class Mark(NamedTuple):
    """A time of trouble. Times are seconds, and `end` is the capture's if the trouble lasts."""

    kind: str
    """An event's kind, or a finding's severity."""
    start: float
    end: float
    when: str
    text: str
    ref: Ref


class Bar(NamedTuple):
    """The lifetime of one participant."""

    ref: Ref
    start: float
    end: float
    state: str
    origin: Origin
    """Whether it reuses a participant id, replaces a restarted process, or returns with an earlier prefix."""
    label: str
    expiry: float | None
    """For a participant that expired: the end of its lease."""


class Track(Record):
    """One row of the timeline."""

    ref: Ref
    name: str
    note: str
    marks: list[Mark]
    bars: list[Bar] = []
    rates: list[float] = []
    """Samples a second, in each `interval` seconds."""
    interval: float = 1
    troubles: list[Mark] = []
    """For a topic: the times in which its delivery was `degraded`, and then those in which it `failed`."""

    @property
    def is_eventful(self) -> bool:
        return bool(self.marks) or any(bar.origin != "first" or bar.state in LOST_STATES for bar in self.bars)


def _event_marks(index: ReportIndex, ref: Ref, cut_off: Callable[[float], float | None]) -> list[Mark]:
    """Return the marks for these events.

    For a state that began at some time and never ended, `cut_off` gives the time when something else ended it.
    """
    marks = []
    for event in index.events_of[ref]:
        if event.kind not in ("joined", "left"):  # a bar's ends show those
            end = event.start if event.kind == "pace" else event.end or cut_off(event.start)
            marks.append(_mark(index, ref, event.kind, event.start, end, event.text))
    return marks


def _mark(index: ReportIndex, ref: Ref, kind: str, start: float, end: float | None, text: str) -> Mark:
    return Mark(kind, start, index.report.capture.duration if end is None else end, phrases.span(start, end), text, ref)


def finding_tracks(index: ReportIndex, rows_per_rule: int = 1) -> list[Track]:
    """Return a track for each error or warning that has a time. Past `rows_per_rule`, a rule's last track is shared."""
    by_rule = defaultdict(list)
    for number, finding in enumerate(index.report.findings):
        if finding.start is not None and finding.severity != "info":
            mark = _mark(index, Ref("finding", number), finding.severity, finding.start, finding.end, finding.message)
            by_rule[finding.rule].append(mark)
    tracks = []
    for rule, marks in by_rule.items():
        alone, rest = marks[: rows_per_rule - 1], marks[rows_per_rule - 1 :]
        for row in filter(None, [*([mark] for mark in alone), rest]):
            if len(row) > 1:
                note = f"{len(row):,} {'more ' if alone else ''}findings"
            else:
                subjects = index.subjects[row[0].ref.number] if len(marks) > 1 else []
                note = index.distinct_name(subjects[0]) if subjects else row[0].when
            tracks.append(Track(row[0].ref, rule, note, row))
    return tracks


def _trouble_marks(index: ReportIndex, ref: Ref, resumption: Callable[[float], float | None]) -> list[Mark]:
    """Return when a topic's paths were in trouble. Times that overlap are joined, under the first one's words.

    A path that stopped for good only degrades a topic whose other paths go on, until another writer takes over.
    """
    topic, marks = index.report.topics[ref.number], []
    for trouble in (each for path in topic.paths for each in path.troubles if not each.doubt):
        kind, end = "degraded" if "degraded" in (trouble.status, topic.status) else "failed", trouble.end
        if end is None and trouble.status == "stopped" and topic.status == "degraded":
            end = resumption(trouble.start)
        marks.append(_mark(index, ref, kind, trouble.start, end, trouble.text))
    joined: list[Mark] = []
    for mark in sorted(marks):
        last = joined[-1] if joined else None
        if not last or last.kind != mark.kind or last.end < mark.start:
            joined.append(mark)
        elif mark.end > last.end:
            joined[-1] = last._replace(end=mark.end, when=phrases.span(last.start, mark.end))
    return joined


def topic_track(index: ReportIndex, ref: Ref) -> Track:
    topic = index.report.topics[ref.number]
    # The first sample has no time before it to be spread over, and so would make a peak that flattens the rest.
    ceiling = max([rate for rate in topic.rates if rate][1:], default=inf)
    rates, interval = [min(rate, ceiling) for rate in topic.rates], topic.traffic_interval or 1

    def resumption(stop: float) -> float | None:
        """When another writer took over after a gap."""
        bins = range(int(stop / interval) + 1, len(rates))
        return next((number * interval for number in bins if rates[number] and not rates[number - 1]), None)

    marks = _event_marks(index, ref, resumption)
    name, troubles = index.distinct_name(ref), _trouble_marks(index, ref, resumption)
    return Track(ref, name, phrases.rate(topic.rate), marks, rates=rates, interval=interval, troubles=troubles)


def topic_tracks(index: ReportIndex, with_troubled: bool = False) -> list[Track]:
    """Return a track for each topic that carried samples, and `with_troubled` for each other that is in trouble."""
    topics = index.report.topics
    shown = (ref for ref in index.topics if topics[ref.number].samples or (with_troubled and index.is_troubled(ref)))
    return [topic_track(index, ref) for ref in shown if not index.is_stock(ref)]


def _bar(index: ReportIndex, number: int) -> Bar:
    row = index.report.participants[number]
    origin: Origin
    if row.life > 1:
        origin, label = "return", "same prefix again"
    elif row.replaces:
        origin, label = "restart", f"restarted, {index.process_name(row.process)}"
    else:
        origin, label = "reuse" if row.reuse_counter else "first", phrases.participant_id(row)
    state = index.state(number)
    end = index.report.capture.duration if state == "alive" else row.last_seen
    expiry = row.last_seen + (row.lease or 0) if row.state == "expired" else None
    return Bar(Ref("participant", number), row.first_seen, end, state, origin, label, expiry)


def participant_track(index: ReportIndex, number: int) -> Track:
    ref, row = Ref("participant", number), index.report.participants[number]
    successor = index.successors.get(row.guid_prefix)
    marks = _event_marks(index, ref, lambda start: max(successor.first_seen, start) if successor else None)
    return Track(ref, index.name(ref), index.process_name(row.process), marks, [_bar(index, number)])


def _slot(row: Participant) -> Hashable:
    return (row.process, row.participant_id) if row.process and row.participant_id is not None else row.guid_prefix


def participant_tracks(index: ReportIndex) -> dict[str | None, list[Track]]:
    """Return each host's tracks. A participant that takes another's place shares its track, which shows restarts."""
    rows, found = index.report.participants, defaultdict[str | None, list[Track]](list)
    tracks: dict[Hashable, Track] = {}
    for number, row in enumerate(rows):
        own = participant_track(index, number)
        track = tracks.get(row.guid_prefix) or tracks.get(row.replaces) or tracks.get(_slot(row))
        last = rows[track.bars[-1].ref.number] if track else None
        if track and last and last.host == row.host and last.last_seen <= row.first_seen:
            track.bars.extend(own.bars)
            track.marks.extend(own.marks)
        else:
            track = own
            found[row.host].append(track)
        tracks[row.guid_prefix] = tracks[_slot(row)] = track
    return {host: sorted(group, key=lambda track: track.note) for host, group in found.items()}
