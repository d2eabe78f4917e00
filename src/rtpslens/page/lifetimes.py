"""The timeline. Lives that take each other's place share a lane, so that reuse and restarts are plain to see."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import pairwise

from msgspec import Struct as Record

from .index import Index


class Bar(Record):
    """Places are in per cent of the capture."""

    participant: int
    start: float
    end: float
    state: str
    origin: str
    """`first`, `reuse`, `restart` or `return`."""
    label: str
    hint: str
    expiry: float | None
    """For one that expired: the end of its lease, or of the capture if that is sooner."""


class Lane(Record):
    name: str
    place: str
    bars: list[Bar]

    @property
    def is_eventful(self) -> bool:
        return any(bar.origin != "first" or bar.state == "expired" for bar in self.bars)


def _restarts(index: Index) -> dict[int, int]:
    """For each participant of a restarted process, the one whose place it took. The finding lists them in turn."""
    before = {}
    for finding in index.report.findings:
        subjects = finding.subjects if finding.rule == "process-restarted" else []
        for old, new in pairwise(index.participants[prefix][0] for prefix in subjects if prefix in index.participants):
            if index.rows[old].first_seen < index.rows[new].first_seen:
                before[new] = old
    return before


def _bar(index: Index, number: int, is_restart: bool) -> Bar:
    row, length = index.rows[number], index.report.capture.duration or 1

    def place(seconds: float) -> float:
        return round(min(max(seconds / length, 0), 1) * 100, 2)

    if row.life > 1:
        origin, label = "return", "same prefix again"
    elif is_restart:
        origin, label = "restart", f"restarted, {index.process_name(row.process)}"
    else:
        origin, label = "reuse" if row.reuse_counter else "first", row.use
    state = row.state or "silent"
    hint = (
        f"{index.names[number]} {row.guid_prefix}: {state}, seen from {row.first_seen:.2f} s to {row.last_seen:.2f} s"
    )
    end = 100 if state == "alive" else place(row.last_seen)
    expiry = place(row.last_seen + (row.lease or 0)) if state == "expired" else None
    start = min(place(row.first_seen), 99.7)
    return Bar(number, start, max(end, start + 0.3), state, origin, label, f"{hint}. {label}".strip(), expiry)


def lanes(index: Index) -> dict[str, list[Lane]]:
    """By the host's id."""
    restarts, found = _restarts(index), defaultdict[str, list[Lane]](list)
    lane_of: dict[int, Lane] = {}
    latest: dict[Hashable, int] = {}
    for number, row in enumerate(index.rows):
        slot = (row.process, row.participant_id) if row.process and row.participant_id is not None else row.guid_prefix
        before = latest.get(row.guid_prefix, restarts.get(number, latest.get(slot)))
        lane = None if before is None else lane_of.get(before)
        last = index.rows[lane.bars[-1].participant] if lane else None
        if not lane or not last or last.host != row.host or last.last_seen > row.first_seen:
            lane = Lane(index.names[number], index.process_name(row.process), [])
            found[row.host or ""].append(lane)
        lane.bars.append(_bar(index, number, number in restarts))
        lane_of[number], latest[slot], latest[row.guid_prefix] = lane, number, number
    for group in found.values():
        group.sort(key=lambda lane: lane.place)
    return found
