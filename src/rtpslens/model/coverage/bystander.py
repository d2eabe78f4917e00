"""Traffic between two other hosts that a switch let the capturing host see for a moment only."""

from ..basics.participants import Participant
from ..thresholds import STALL_TIMEOUT
from .links import Links, sources_of

FLOODED = "the capture was made on a third host, and saw their unicast only while a switch flooded it"


def doubt_of_bystander(links: Links, a: Participant, b: Participant) -> str | None:
    """Return a doubt if the capture was made on a third host.

    It then holds a pair's unicast only by chance, because a switch floods frames while it does not know where their
    receiver is.
    """
    here, there = sources_of(a), sources_of(b)
    if not links.local_addresses or not links.local_addresses.isdisjoint(here | there):
        return None
    last = max(links.last_unicast(here, there), links.last_unicast(there, here))
    return FLOODED if last < min(a.last, b.last).time - STALL_TIMEOUT else None
