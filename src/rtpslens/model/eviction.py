"""Keeps memory flat over days of participants coming and going, by forgetting the oldest of those that have ended."""

from collections.abc import Container

from .participants import SECOND, Life
from .tracker import Tracker

#: With no lease to go by, one that has been silent this long has ended. No vendor's default lease is longer.
LONGEST_LEASE = 300 * SECOND
#: Those that findings name are kept, so that the findings stand. But a crash loop names thousands.
MOST_BLAMED = 1000


def _has_ended(life: Life, now: int) -> bool:
    return life.disposed is not None or now - life.last.time > 2 * (life.lease or LONGEST_LEASE)


def forget(tracker: Tracker, now: int, blamed: Container[Life]) -> None:
    """The older half of the ended participants and of the deleted endpoints, with their flows."""
    ended = sorted((life for life in tracker.lives if _has_ended(life, now)), key=lambda life: life.last)
    spared = set([life for life in ended if life in blamed][:MOST_BLAMED])
    ended = [life for life in ended if life not in spared]
    gone = set(ended[: len(ended) // 2])
    tracker.lives = [life for life in tracker.lives if life not in gone]
    tracker.forgotten += len(gone)
    tracker.by_presence = {life.presence: life for life in tracker.lives}
    tracker.by_prefix = {}
    for life in tracker.lives:
        tracker.by_prefix.setdefault(life.prefix, []).append(life)
    removed = [
        (e.removed, n, e)
        for n, e in enumerate(e for life in tracker.lives for e in life.endpoints.values())
        if e.removed
    ]
    stale = [endpoint for _, _, endpoint in sorted(removed)[: len(removed) // 2] if endpoint.life not in spared]
    for endpoint in stale:
        del endpoint.life.endpoints[endpoint.entity]
        endpoint.life.node_of.pop(endpoint.entity, None)
    tracker.ledger.registry.retain(set(tracker.by_presence), {(e.life.presence, e.entity) for e in stale})
