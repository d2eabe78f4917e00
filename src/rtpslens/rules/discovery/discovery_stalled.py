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
from ...common.wording import listed
from ...model import System
from ...model.participants import SECOND
from ...wire import entities
from ..advice import setting
from ..base import Problem, Severity, grouped
from ..stalls import stall_of

#: Discovery under load can take seconds, and vendors back off their HEARTBEATs to as much as 8 s.
STALL_TIMEOUT = 10 * SECOND


def check(system: System) -> Iterator[Problem]:
    stalled = []
    for proxy in system.flow_tracker.registry.proxies:
        if proxy.writer_state.entity in entities.SEDP_WRITERS and (stall := stall_of(system, proxy, STALL_TIMEOUT)):
            writer, reader = system.by_stats[proxy.writer_state.stats], system.by_stats[proxy.reader]
            if not any(
                participant.is_secured or participant.restart for participant in (writer, reader)
            ) and system.contacts.has_heard(writer, reader):
                stalled.append((writer, reader, proxy, stall))
    for group in grouped(stalled, lambda item: (system.host_of.get(item[1]), item[3].to_the_end)):
        writer, reader, proxy, stall = group[0]
        if proxy.writer_state.incomplete_datagrams:
            stage = "The announcements are sent in IP fragments, and not all of those arrive."
        elif proxy.writer_state.seen.has(max(proxy.base, 1)):
            stage = "The announcements are sent, and never acknowledged." if stall.to_the_end else ""
        else:
            stage = "The announcements are offered, and never pass the capture point."
        message = (
            f"{listed(r.label for _, r, *_ in group)} on {system.place_of(reader)} did not take in the endpoints of"
        )
        message += f" {listed(w.label for w, *_ in group)} for {duration(stall.length)}. {stage}".rstrip()
        fix = (
            f"Open the discovery ports both ways, and keep messages within the MTU{setting('message size', [writer])}."
        )
        subjects = [participant for w, r, *_ in group for participant in (r, w)]
        severity: Severity = "error" if stall.to_the_end else "warning"
        yield Problem(severity, subjects, stall.frames, message, fix, is_symptom=True).unless(system.coverage.flaw)
