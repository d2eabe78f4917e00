"""With multicast off, two participants listen on ports that the other never probes.

**On the wire.** Each sends its announcement to the first few discovery ports of the other's address: 4 for Fast DDS,
32 for ROS 2 in localhost mode, about 10 for Cyclone 0.10. Each listens above that range, and neither ever sends to the
other.

**Why it matters.** The fifth and sixth process on a host find the first four, and never each other.

**Not reported.** Multicast discovery; a pair of which one is in range, since one direction is enough.

**Severity.** Warning.

**Fix.** Raise `maxInitialPeersRange` (Fast DDS) or `MaxAutoParticipantIndex` (Cyclone), or list the peers with their
ports.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import Participant, System
from ...model.participants import SECOND
from ...wire import entities
from ...wire.primitives import ip_text
from ..advice import setting
from ..base import Problem, concurrent, first_frames, grouped, labels_of

#: Two that know of each other make contact within the first few announcements, which come 100 ms apart.
DISCOVERY_TIMEOUT = SECOND


def _probed(system: System, participant: Participant) -> dict[str, int]:
    """For each address that it probes from index 0: how many indices in a row."""
    assert participant.domain is not None
    destinations = system.destinations_of(participant, entities.SPDP_WRITER)
    ranges = {}
    for alike in (
        grouped(destinations, lambda destination: destination.address)
        if not any(destination.multicast for destination in destinations)
        else ()
    ):
        indices = {system.mapping.index(destination.port, participant.domain) for destination in alike}
        if (count := next(n for n in range(len(indices) + 1) if n not in indices)) > 1:
            ranges[ip_text(alike[0].address)] = count
    return ranges


def check(system: System) -> Iterator[Problem]:
    indexed = [
        participant
        for participant in system.participants
        if participant.port_index and not participant.uses_server and not participant.stats.last_multicast
    ]
    for domain in grouped(
        indexed, lambda participant: (participant.domain, participant.data and participant.data.domain_tag)
    ):
        probed = {participant: _probed(system, participant) for participant in domain}

        def misses(a: Participant, b: Participant, probed: dict[Participant, dict[str, int]] = probed) -> bool:
            counts = [probed[a][at.ip] for at in b.locators if at.ip in probed[a]]
            return bool(counts) and max(counts) <= (b.port_index or 0) and b not in system.contacts.reached[a]

        beyond = [
            participant
            for participant in domain
            if probed[participant] and min(probed[participant].values()) <= (participant.port_index or 0)
        ]
        lost = [
            participant
            for participant in concurrent(beyond, lambda participant: participant)
            if any(
                other is not participant
                and _waited(participant, other)
                and misses(participant, other)
                and misses(other, participant)
                for other in beyond
            )
        ]
        if lost:
            reach, highest = min(probed[lost[0]].values()), max(participant.port_index or 0 for participant in lost)
            message = f"{labels_of(lost)} never find each other. They probe port indices 0 to"
            message += (
                f" {reach - 1}, and listen on {listed((str(participant.port_index) for participant in lost), 5)}."
            )
            fix = f"Probe {highest + 1} indices or more{setting('peer range', lost)}, or list the peers' ports."
            yield Problem("warning", lost, list(first_frames(lost)), message, fix).unless(system.coverage.flaw)


def _waited(a: Participant, b: Participant) -> bool:
    return min(a.last, b.last).time - max(a.seen, b.seen).time >= DISCOVERY_TIMEOUT
