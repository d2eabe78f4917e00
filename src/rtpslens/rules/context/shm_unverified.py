"""Participants on one host may talk through shared memory, which no capture can see.

**On the wire.** Fast DDS participants of one machine and domain all offer shared-memory locators, and no data passes
between them on UDP. Before Fast DDS 3 their endpoints can be invisible too, since discovery takes the same path.

**Why it matters.** It is no fault, and the usual case in a CI job. But the capture cannot say whether their data
arrives.

**Not reported.** Participants whose endpoints are all known and share no topic, or whose data does pass on UDP.

**Severity.** Info.

**Fix.** To see the data, run with `FASTDDS_BUILTIN_TRANSPORTS=UDPv4` and capture on `any` or `lo`. If data is missing
between containers or users, share the IPC namespace and the user.
"""

from collections.abc import Iterator

from ...model import Participant, System
from ..base import Problem, concurrent, first_frames, grouped, labels_of

FIX = (
    "To see their data, run with FASTDDS_BUILTIN_TRANSPORTS=UDPv4 (in old versions: a profile with only a UDP"
    " transport) and capture on `any`. If data is missing between containers, share the IPC namespace and the user."
)


def check(system: System) -> Iterator[Problem]:
    for host in system.hosts:
        for alike in grouped(
            (participant for participant in host.participants if participant.offers_shared_memory),
            lambda participant: (participant.domain,),
        ):
            participants = concurrent(alike, lambda participant: participant)
            if participants and _may_hide_data(system, participants):
                message = f"{labels_of(participants)} on {host.label} can talk through shared memory, which"
                message += " no capture sees. Whether their data arrives is unknown."
                yield Problem("info", participants, list(first_frames(participants)), message, FIX)


def _may_hide_data(system: System, participants: list[Participant]) -> bool:
    members = set(participants)
    endpoints = [endpoint for participant in participants for endpoint in participant.endpoints.values()]
    if any(
        d.has_data and d.reader.participant in members for e in endpoints for d in system.deliveries.get(e, {}).values()
    ):
        return False
    if not all(
        system.coverage.knows(kind, participant) for participant in participants for kind in ("writer", "reader")
    ):
        return True
    return any(len({e.kind for e in alike}) > 1 for alike in grouped(endpoints, lambda endpoint: endpoint.topic))
