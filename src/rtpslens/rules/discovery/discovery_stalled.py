"""Two participants have heard each other, but one never takes in the other's endpoints.

**On the wire.** Each has named the other. A discovery writer's HEARTBEATs offer announcements, and for 10 s or more
the peer's ACKNACKs do not move past them. 5 s are enough if the peer has never answered, and only calls for a
HEARTBEAT. It also counts if a writer that was never announced to the peer calls that peer in vain for 10 s.

**Why it matters.** The participants are listed, and topics are missing.

**Not reported.** A writer with nothing to offer, static discovery, a security handshake, a peer that has left.

**Severity.** Error. Warning if it recovers.

**Fix.** Check that the discovery ports are open in both directions, and the MTU: a large announcement is split into IP
fragments, which some links drop.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...model import System
from ...model.breaks.base import Break
from ...model.breaks.endpoint_discovery import StalledDiscovery
from ..base import Problem, Severity, Symptom, labels_of

_FATES = {
    "multicast": "go to a multicast group",
    "incomplete": "are sent in IP fragments, and not all of those arrive",
    "unseen": "never pass the capture point",
    "sent": "pass the capture point",
}


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    stalled = (at for at in breaks if isinstance(at.detail, StalledDiscovery))
    for group in grouped(stalled, lambda at: (system.host_of.get(at.detail.reader), at.end is None, bool(at.doubt))):
        at, readers, announcers = group[0], [e.receivers[0] for e in group], [e.senders[0] for e in group]
        message = (
            f"{labels_of(readers)} on {system.place_of(at.detail.reader)} did not take in the endpoints of"
            f" {labels_of(announcers)} for {duration(at.detail.stall.length)}. The announcements"
            f" {_FATES[at.detail.fate]}."
        )
        severity: Severity = "warning" if at.end else "error"
        problem = Problem(severity, [*readers, *announcers], at.evidence, message, "", (), at.start, at.end)
        problem.breaks = group
        yield problem.unless(at.doubt)


RULE = Symptom("discovery-stalled", __doc__, describe, ("discovery-stalled",))
