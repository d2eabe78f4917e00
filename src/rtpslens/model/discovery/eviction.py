"""Keeps memory flat over days of participants coming and going, by forgetting the oldest of those that have ended."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from ... import scan
from ..basics.participants import SECOND, Participant
from ..basics.retention import most_telling
from .tracker import Tracker

#: With no lease to go by, one that has been silent this long has ended. No vendor's default lease is longer.
LONGEST_LEASE = 300 * SECOND
#: Those that findings name are kept, so that the findings stand. But a crash loop names thousands.
MOST_BLAMED = 1000


class Blame(NamedTuple):
    """A participant, or one of its endpoints, that a warning or an error names."""

    rule: str
    severity: str
    stats: scan.ParticipantStats
    entity: int | None


def _has_ended(participant: Participant, now: int) -> bool:
    return participant.disposed is not None or now - participant.last.time > 2 * (participant.lease or LONGEST_LEASE)


def evict(tracker: Tracker, now: int, blamed: Sequence[Blame]) -> None:
    """Forget the older half of the ended participants and of the deleted endpoints, with their flows."""
    ended = sorted((p for p in tracker.participants if _has_ended(p, now)), key=attrgetter("last"))
    removed = [e for participant in tracker.participants for e in participant.endpoints.values() if e.removed]
    at_risk = {participant.stats for participant in ended} | {endpoint.participant.stats for endpoint in removed}
    named = most_telling(
        [blame for blame in dict.fromkeys(blamed) if blame.stats in at_risk],
        MOST_BLAMED,
        kind=attrgetter("rule"),
        gravity=lambda blame: blame.severity == "error",
    )
    spared, spared_endpoints = {blame.stats for blame in named}, {(blame.stats, blame.entity) for blame in named}
    ended = [participant for participant in ended if participant.stats not in spared]
    gone = set(ended[: len(ended) // 2])
    tracker.retain([participant for participant in tracker.participants if participant not in gone])
    removed = sorted((endpoint for endpoint in removed if endpoint.participant not in gone), key=attrgetter("removed"))
    stale = [e for e in removed[: len(removed) // 2] if (e.participant.stats, e.entity) not in spared_endpoints]
    for endpoint in stale:
        del endpoint.participant.endpoints[endpoint.entity]
        endpoint.participant.ros.forget(endpoint.entity)
    tracker.ros.retain(tracker.by_stats)
    tracker.flow_tracker.registry.retain(set(tracker.by_stats), {(e.participant.stats, e.entity) for e in stale})
