"""With multicast off, two participants listen on ports that the other never probes.

**On the wire.** Each sends its announcement to the first few discovery ports of the other's address: 4 for Fast DDS,
32 for ROS 2 in localhost mode, about 10 for Cyclone 0.10. Each listens above that range, or on a port that the system
picked, and neither ever sends to the other.

**Why it matters.** The fifth and sixth process on a host find the first four, and never each other.

**Not reported.** Multicast discovery; a pair of which one is in range, since one direction is enough.

**Severity.** Warning.

**Fix.** Raise `maxInitialPeersRange` (Fast DDS) or `MaxAutoParticipantIndex` (Cyclone), or list the peers with their
ports. Set Cyclone's `ParticipantIndex` to `auto`.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import Participant, System
from ...model.basics.participants import SECOND
from ...model.contrasts.announcements import probed_ports
from ...model.contrasts.strangers import by_domain, uses_multicast
from ..advice import setting
from ..base import Problem, announcements, labels_of

#: Two that know of each other make contact within the first few announcements, which come 100 ms apart.
DISCOVERY_TIMEOUT = SECOND
#: Each participant is compared with this many of those that started just before it.
LOOK_BACK = 64

_Probed = dict[Participant, dict[str, set[int]]]


def check(system: System) -> Iterator[Problem]:
    # Index 0 is in every range.
    candidates = (each for each in system.participants if each.port_index != 0 and not uses_multicast(each))
    for domain in by_domain(each for each in candidates if not each.uses_server):
        probed = {participant: ports for participant in domain if (ports := probed_ports(system, participant))}
        probing, lost = list(probed), set[Participant]()
        for number, later in enumerate(probing):
            for earlier in probing[max(number - LOOK_BACK, 0) : number]:
                if not {earlier, later} <= lost and _miss_each_other(system, probed, earlier, later):
                    lost |= {earlier, later}
        if participants := [participant for participant in probing if participant in lost]:
            problem = _problem(system, participants, probed)
            yield problem.unless(system.coverage.doubt(participants[0], participants[1]))


def _miss_each_other(system: System, probed: _Probed, a: Participant, b: Participant) -> bool:
    # No range reaches a port that the system picked, so two that have such ports need not be waited for.
    picked = a.port_index is None and b.port_index is None
    waited = min(a.last, b.last).time - max(a.seen, b.seen).time >= DISCOVERY_TIMEOUT
    return a.together(b) and (picked or waited) and _misses(system, probed, a, b) and _misses(system, probed, b, a)


def _misses(system: System, probed: _Probed, prober: Participant, peer: Participant) -> bool:
    """Whether one probes several well-known ports of the other's address, and not the one on which that listens."""
    assert peer.data and peer.domain is not None
    first_port = system.mapping.port("discovery_unicast", peer.domain)
    tried = [(probed[prober].get(locator.ip or "", ()), locator.port) for locator in peer.data.discovery_unicast]
    has_range = any(first_port in ports and len(ports) > 1 for ports, _ in tried)
    return has_range and not any(port in ports for ports, port in tried) and peer not in system.contacts.reached[prober]


def _problem(system: System, lost: list[Participant], probed: _Probed) -> Problem:
    message = f"{labels_of(lost)} never find each other."
    if picked := [participant for participant in lost if participant.port_index is None]:
        ports = (str(locator.port) for each in picked if each.data for locator in each.data.discovery_unicast)
        message += f" They probe the well-known ports, and listen on ports that the system picked: {listed(ports, 5)}."
        fix = f"Make them listen on the well-known ports{setting('fixed ports', picked)}."
    else:
        indices = {
            system.mapping.index(port, lost[0].domain or 0) for ports in probed[lost[0]].values() for port in ports
        }
        reach = next(index for index in range(len(indices) + 1) if index not in indices)
        used = [participant.port_index or 0 for participant in lost]
        message += f" They probe port indices 0 to {reach - 1}, and listen on {listed(map(str, used), 5)}."
        fix = f"Probe {max(used) + 1} indices or more{setting('peer range', lost)}, or list the peers' ports."
    return Problem("warning", lost, announcements(lost), message, fix, start=lost[1].seen.time, culprits=picked)
