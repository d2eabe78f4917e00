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
from typing import NamedTuple

from ...common.units import duration
from ...model import Participant, System
from ...model.stalls import DISCOVERY_TIMEOUT, Stall
from ...wire import entities
from ..advice import firewall_command, setting
from ..base import Problem, Severity, grouped, labels_of


class _Stalled(NamedTuple):
    writer: Participant
    reader: Participant
    stall: Stall
    stage: str


def _stalls(system: System) -> Iterator[_Stalled]:
    for writer_state, proxies in system.proxies.items():
        for proxy in proxies:
            if writer_state.entity not in entities.SEDP_WRITERS or not (
                stall := system.stalls.of_proxy(proxy, DISCOVERY_TIMEOUT)
            ):
                continue
            writer, reader = system.by_stats[writer_state.stats], system.by_stats[proxy.reader]
            if any(each.is_secured or each.restart for each in (writer, reader)):
                continue
            if writer_state.incomplete_datagrams:
                stage = " The announcements are sent in IP fragments, and not all of those arrive."
            elif not writer_state.seen.has(max(proxy.base, 1)):
                stage = " The announcements are offered, and never pass the capture point."
            else:
                stage = " The announcements are sent, and never acknowledged." if stall.to_the_end else ""
            if system.contacts.has_heard(writer, reader):
                yield _Stalled(writer, reader, stall, stage)


def check(system: System) -> Iterator[Problem]:
    for group in grouped(_stalls(system), lambda each: (system.host_of.get(each.reader), each.stall.to_the_end)):
        writer, reader, stall, stage = group[0]
        message = (
            f"{labels_of(each.reader for each in group)} on {system.place_of(reader)} did not take in the endpoints of"
            f" {labels_of(each.writer for each in group)} for {duration(stall.length)}.{stage}"
        )
        fix = (
            f"Keep messages within the MTU{setting('message size', [writer])}, and open the discovery ports both ways:"
            f" {firewall_command([reader])} prints the rules."
        )
        subjects = [participant for each in group for participant in (each.reader, each.writer)]
        severity: Severity = "error" if stall.to_the_end else "warning"
        problem = Problem(severity, subjects, stall.frames, message, fix, (), stall.start, stall.end, is_symptom=True)
        yield problem.unless(stall.doubt)
