"""Keeps memory flat over days of participants coming and going, by forgetting the oldest of those that have ended."""

from collections.abc import Container
from operator import attrgetter

from ... import scan
from ..basics.participants import SECOND, Participant
from .tracker import Tracker

#: With no lease to go by, one that has been silent this long has ended. No vendor's default lease is longer.
LONGEST_LEASE = 300 * SECOND
#: Those that findings name are kept, so that the findings stand. But a crash loop names thousands.
MOST_BLAMED = 1000


def _has_ended(participant: Participant, now: int) -> bool:
    return participant.disposed is not None or now - participant.last.time > 2 * (participant.lease or LONGEST_LEASE)


def evict(tracker: Tracker, now: int, blamed: Container[scan.ParticipantStats]) -> None:
    """Forget the older half of the ended participants and of the deleted endpoints, with their flows."""
    ended = sorted((p for p in tracker.participants if _has_ended(p, now)), key=attrgetter("last"))
    spared = set([participant for participant in ended if participant.stats in blamed][:MOST_BLAMED])
    ended = [participant for participant in ended if participant not in spared]
    gone = set(ended[: len(ended) // 2])
    tracker.retain([participant for participant in tracker.participants if participant not in gone])
    removed = [e for participant in tracker.participants for e in participant.endpoints.values() if e.removed]
    removed.sort(key=attrgetter("removed"))
    stale = [endpoint for endpoint in removed[: len(removed) // 2] if endpoint.participant not in spared]
    for endpoint in stale:
        del endpoint.participant.endpoints[endpoint.entity]
        endpoint.participant.ros.forget(endpoint.entity)
    tracker.ros.retain(tracker.by_stats)
    tracker.flow_tracker.registry.retain(set(tracker.by_stats), {(e.participant.stats, e.entity) for e in stale})
