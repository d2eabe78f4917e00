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
from ...model import Life, System
from ...model.participants import SECOND
from ...wire import entities
from ...wire.primitives import ip_text
from ..advice import setting
from ..base import Problem, concurrent, first_frames, grouped

#: Two that know of each other make contact within the first few announcements, which come 100 ms apart.
PATIENCE = SECOND


def _probed(system: System, life: Life) -> dict[str, int]:
    """For each address that it probes from index 0: how many indices in a row."""
    assert life.domain is not None
    routes = system.routes_of(life, entities.SPDP_WRITER)
    ranges = {}
    for alike in grouped(routes, lambda route: route.address) if not any(route.multicast for route in routes) else ():
        indices = {system.mapping.index(route.port, life.domain) for route in alike}
        if (count := next(n for n in range(len(indices) + 1) if n not in indices)) > 1:
            ranges[ip_text(alike[0].address)] = count
    return ranges


def check(system: System) -> Iterator[Problem]:
    indexed = [
        life for life in system.lives if life.port_index and not life.uses_server and not life.presence.last_multicast
    ]
    for domain in grouped(indexed, lambda life: (life.domain, life.data and life.data.domain_tag)):
        probed = {life: _probed(system, life) for life in domain}

        def misses(a: Life, b: Life, probed: dict[Life, dict[str, int]] = probed) -> bool:
            counts = [probed[a][at.ip] for at in b.locators if at.ip in probed[a]]
            return bool(counts) and max(counts) <= (b.port_index or 0) and b not in system.contacts.reached[a]

        beyond = [life for life in domain if probed[life] and min(probed[life].values()) <= (life.port_index or 0)]
        lost = [
            life
            for life in concurrent(beyond, lambda life: life)
            if any(
                other is not life and _waited(life, other) and misses(life, other) and misses(other, life)
                for other in beyond
            )
        ]
        if lost:
            reach, highest = min(probed[lost[0]].values()), max(life.port_index or 0 for life in lost)
            message = f"{listed(life.label for life in lost)} never find each other. They probe port indices 0 to"
            message += f" {reach - 1}, and listen on {listed((str(life.port_index) for life in lost), 5)}."
            fix = f"Probe {highest + 1} indices or more{setting('peer range', lost)}, or list the peers' ports."
            yield Problem("warning", lost, list(first_frames(lost)), message, fix).unless(system.sight.flaw)


def _waited(a: Life, b: Life) -> bool:
    return min(a.last, b.last).time - max(a.seen, b.seen).time >= PATIENCE
