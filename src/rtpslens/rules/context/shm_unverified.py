"""Participants on one host may talk through shared memory, which this capture does not show.

**On the wire.** Fast DDS participants of one machine and domain all offer shared-memory locators or data sharing, and
no data passes between them on UDP. In Fast DDS 2.9 their endpoints are invisible too, since discovery takes the
same path there.

**Why it matters.** It is no fault, and the usual case in a CI job. But the capture cannot say whether their data
arrives.

**Not reported.** Participants whose endpoints are all known and share no topic, or whose data does pass on UDP
or is in a sample of shared memory. A Discovery Server that has no endpoints of its own.

**Severity.** Info.

**Fix.** Run rtpslens on that host with `-i any`, which samples Fast DDS's shared memory. To see all the data, run with
`FASTDDS_BUILTIN_TRANSPORTS=UDPv4` and capture on `any` or `lo`. That has no effect in ROS 2's localhost mode, so turn
the mode off, and data sharing needs its own `OFF`. If data is missing between containers or users, share `/dev/shm`,
the IPC namespace and the user.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...model import Participant, System
from ...model.basics.participants import concurrent
from ...model.basics.sampling import is_sampled
from ...model.breaks.base import LOCATORS, announcements
from ..advice import without_shared_memory
from ..base import Check, Problem, labels_of


def _can_share_memory(participant: Participant) -> bool:
    if participant.is_server and not participant.endpoints:
        return False
    announced = (endpoint.data for endpoint in participant.endpoints.values() if endpoint.data)
    return participant.offers_shared_memory or any(data.data_sharing for data in announced)


def check(system: System) -> Iterator[Problem]:
    for host in system.hosts:
        for alike in grouped(filter(_can_share_memory, host.participants), lambda participant: (participant.domain,)):
            participants = concurrent(alike, lambda participant: participant)
            if participants and _may_hide_data(system, participants):
                message = (
                    f"{labels_of(participants)} on {host.label} can talk through shared memory, which this capture"
                    " lacks. Whether their data arrives is unknown."
                )
                fix = (
                    "To see their data, run rtpslens on that host with -i any --ask. For all of it,"
                    f" {without_shared_memory(participants)}; then capture on `any`. If data is"
                    " missing between containers, share /dev/shm, the IPC namespace and the user."
                )
                frames, start = announcements(participants[:8], LOCATORS), participants[1].seen.time
                yield Problem("info", participants, frames, message, fix, start=start)


def _may_hide_data(system: System, participants: list[Participant]) -> bool:
    members = set(participants)
    endpoints = [endpoint for participant in participants for endpoint in participant.endpoints.values()]
    deliveries = (delivery for endpoint in endpoints for delivery in system.deliveries.get(endpoint, {}).values())
    if any(map(is_sampled, participants)):
        return False
    if any(delivery.has_data and delivery.reader.participant in members for delivery in deliveries):
        return False
    if not all(system.coverage.knows(kind, each) for each in participants for kind in ("writer", "reader")):
        return True
    topics = grouped(endpoints, lambda endpoint: endpoint.topic)
    return any(len({endpoint.kind for endpoint in topic}) > 1 for topic in topics)


RULE = Check("shm-unverified", __doc__, check)
