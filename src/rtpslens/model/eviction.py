"""Keeps memory flat over days of participants coming and going, by forgetting the oldest of those that have ended."""

from collections.abc import Container

from .participants import SECOND, Participant
from .tracker import Tracker

#: With no lease to go by, one that has been silent this long has ended. No vendor's default lease is longer.
LONGEST_LEASE = 300 * SECOND
#: Those that findings name are kept, so that the findings stand. But a crash loop names thousands.
MOST_BLAMED = 1000


def _has_ended(participant: Participant, now: int) -> bool:
    return participant.disposed is not None or now - participant.last.time > 2 * (participant.lease or LONGEST_LEASE)


def evict(tracker: Tracker, now: int, blamed: Container[Participant]) -> None:
    """The older half of the ended participants and of the deleted endpoints, with their flows."""
    ended = sorted(
        (participant for participant in tracker.participants if _has_ended(participant, now)),
        key=lambda participant: participant.last,
    )
    spared = set([participant for participant in ended if participant in blamed][:MOST_BLAMED])
    ended = [participant for participant in ended if participant not in spared]
    gone = set(ended[: len(ended) // 2])
    tracker.participants = [participant for participant in tracker.participants if participant not in gone]
    tracker.forgotten += len(gone)
    tracker.by_stats = {participant.stats: participant for participant in tracker.participants}
    tracker.by_prefix = {}
    for participant in tracker.participants:
        tracker.by_prefix.setdefault(participant.prefix, []).append(participant)
    removed = [
        (e.removed, n, e)
        for n, e in enumerate(e for participant in tracker.participants for e in participant.endpoints.values())
        if e.removed
    ]
    stale = [endpoint for _, _, endpoint in sorted(removed)[: len(removed) // 2] if endpoint.participant not in spared]
    for endpoint in stale:
        del endpoint.participant.endpoints[endpoint.entity]
        endpoint.participant.ros.forget(endpoint.entity)
    tracker.flow_tracker.registry.retain(set(tracker.by_stats), {(e.participant.stats, e.entity) for e in stale})
