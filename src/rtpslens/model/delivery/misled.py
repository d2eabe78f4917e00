"""The peers that take a restarted participant for its predecessor with the same prefix."""

from ...wire import entities
from ..basics.participants import Evidence, Participant
from ..coverage.doubt import CaptureCoverage
from ..discovery.topology import Topology


def misled_peers(
    topology: Topology, coverage: CaptureCoverage, old: Participant, new: Participant
) -> dict[Participant, Evidence]:
    """Return the peers that take a restarted participant for the old one.

    Each comes with an ACKNACK for samples that the new participant never sent.
    """
    misled: dict[Participant, Evidence] = {}
    # A participant that only its numbers betrayed sent its announcements while it still passed for the old one.
    announces_anew = new.restart is not None and new.restart.cause == "process" and not coverage.doubt(new)
    for entity, state in topology.writer_states[new].items():
        before = topology.writer_states[old].get(entity)
        if not (entities.is_user(entity) or (before and (before.seen.count or before.offered))):
            continue
        is_unsent = announces_anew and entity in entities.SEDP_WRITERS and state.offered and not state.seen.count
        for proxy in topology.proxies[state]:
            peer = topology.by_stats[proxy.reader]
            frame = proxy.ahead_frame or (proxy.last_frame if is_unsent and proxy.base > 1 else 0)
            if frame and peer.seen < new.seen:
                misled.setdefault(
                    peer,
                    Evidence(frame, f"{peer.label} acknowledges the old participant's numbers", "ACKNACK/bitmapBase"),
                )
    return misled
