"""Two participants have heard each other, but one never takes in the other's endpoints.

**On the wire.** Each has named the other. A discovery writer's HEARTBEATs offer announcements, and for 10 s or more
the peer's ACKNACKs do not move past them.

**Why it matters.** The participants are listed, and topics are missing.

**Not reported.** A writer with nothing to offer, static discovery, a security handshake, a peer that has left.

**Severity.** Error. Warning if it recovers.

**Fix.** Check that the discovery ports are open in both directions, and the MTU: a large announcement is split into IP
fragments, which some links drop.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...model import System
from ...model.contrasts.endpoint_discovery import stalled_discoveries
from ..advice import firewall_command, setting
from ..base import Problem, Severity, grouped, labels_of

_FATES = {
    "multicast": "go to a multicast group",
    "incomplete": "are sent in IP fragments, and not all of those arrive",
    "unseen": "are offered, and never pass the capture point",
    "sent": "pass the capture point",
}


def check(system: System) -> Iterator[Problem]:
    stalled = stalled_discoveries(system)
    for group in grouped(stalled, lambda each: (system.host_of.get(each.reader), each.stall.to_the_end)):
        announcer, reader, stall, fate = group[0]
        message = (
            f"{labels_of(each.reader for each in group)} on {system.place_of(reader)} did not take in the endpoints of"
            f" {labels_of(each.announcer for each in group)} for {duration(stall.length)}. The announcements"
            f" {_FATES[fate]}."
        )
        if fate == "multicast":
            fix = (
                "Check that multicast passes, or keep it for finding participants"
                f" only{setting('multicast', [announcer])}."
            )
        else:
            fix = (
                f"Keep messages within the MTU{setting('message size', [announcer])}, and open the discovery ports both"
                f" ways: {firewall_command([reader])} prints the rules."
            )
        subjects = [participant for each in group for participant in (each.reader, each.announcer)]
        severity: Severity = "error" if stall.to_the_end else "warning"
        problem = Problem(severity, subjects, stall.frames, message, fix, (), stall.start, stall.end, is_symptom=True)
        yield problem.unless(stall.doubt)
