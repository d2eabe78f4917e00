"""Without multicast, two participants listen on ports that the other never probes.

**On the wire.** Each sends its announcement to the first few discovery ports of the other's address: 4 for Fast DDS,
32 for ROS 2 in localhost mode, about 10 for Cyclone 0.10. Each listens above that range, or on a port that the system
picked, and neither ever sends to the other. Or only one has multicast turned off, and its probes miss the other.

**Why it matters.** The fifth and sixth process on a host find the first four, and never each other.

**Not reported.** Participants that meet by multicast; a pair of which one is in range, since one direction is enough.

**Severity.** Warning.

**Fix.** Raise `maxInitialPeersRange` (Fast DDS) or `MaxAutoParticipantIndex` (Cyclone), or list the peers with their
ports. Set Cyclone's `ParticipantIndex` to `auto`.
"""

from collections import defaultdict
from collections.abc import Iterator

from ...common.wording import listed
from ...model import Participant, System
from ...model.basics.participants import SECOND
from ...model.breaks.announcements import probed_ports
from ...model.breaks.base import LOCATORS, Break, announcements
from ...model.breaks.never_met import calls_only_groups
from ...model.breaks.strangers import Strangers, by_domain, uses_multicast
from ..advice import setting
from ..base import Cause, Problem, labels_of

_Probed = dict[Participant, dict[str, set[int]]]


def check(system: System) -> Iterator[Problem]:
    probed: _Probed = {}
    lost: dict[Participant, list[Break]] = defaultdict(list)
    for at in system.breaks:
        if at.kind == "never-met":
            pair = at.detail
            probed.update((each, probed_ports(system, each)) for each in (*pair.here, *pair.there))
            if _misses(system, probed, pair.a, pair.b) and _misses(system, probed, pair.b, pair.a):
                for participant in (*pair.here, *pair.there):
                    lost[participant].append(at)
                continue
            for side in (pair, pair.swapped()):
                if calls_only_groups(system, side.b, side.a) and _misses(system, probed, side.a, side.b):
                    yield _one_sided(side, at).unless(at.doubt)
    for participants in by_domain(sorted(lost, key=lambda each: each.seen)):
        problem = _problem(system, participants, probed)
        problem.breaks = list(dict.fromkeys(at for participant in participants for at in lost[participant]))
        yield problem.unless(system.coverage.doubt(participants[0], participants[1]))


def _misses(system: System, probed: _Probed, prober: Participant, peer: Participant) -> bool:
    """Whether one probes the well-known ports of the other's address, and not the one on which that listens.

    Of a single probed port, and beside multicast, only ICMP proves that: OpenDDS does not announce its SPDP port.
    """
    assert peer.data and peer.domain is not None
    first_port = system.mapping.port("discovery_unicast", peer.domain)
    second_port = system.mapping.port("discovery_unicast", peer.domain, 1)
    errors = (error for at in peer.data.discovery_unicast for error in system.links.icmp_errors.get(at.ip or "", ()))
    is_closed = any(
        error.reason == "port closed" and error.port == first_port and error.last > peer.seen.time + SECOND
        for error in errors
    )
    tried = [(probed[prober].get(locator.ip or "", set()), locator.port) for locator in peer.data.discovery_unicast]
    is_sure = is_closed or (not uses_multicast(prober) and any(len(ports) > 1 for ports, _ in tried))
    # Probes to the port of `--ask` are left out, and it may have had the first.
    has_range = is_sure and any(ports & {first_port, second_port} for ports, _ in tried)
    return has_range and not any(port in ports for ports, port in tried) and peer not in system.contacts.reached[prober]


def _one_sided(pair: Strangers, at: Break) -> Problem:
    here, there = labels_of(pair.here), labels_of(pair.there)
    message = f"Multicast is turned off for {here}, and is the only way of discovery for {there}."
    message += " The unicast probes go to ports on which the other side does not listen, so they never find each other."
    fix = f"Give both sides the same settings: turn multicast on for {here}, or turn it off for {there} too."
    frames = announcements([pair.a, pair.b], LOCATORS)
    return Problem("warning", [*pair.here, *pair.there], frames, message, fix, start=at.start, breaks=[at])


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
        reach = next(index for index in range(1, len(indices) + 2) if index not in indices)
        used = [participant.port_index or 0 for participant in lost]
        message += f" They probe port indices 0 to {reach - 1}, and listen on {listed(map(str, used), 5)}."
        fix = f"Probe {max(used) + 1} indices or more{setting('peer range', lost)}, or list the peers' ports."
    return Problem("warning", lost, announcements(lost, LOCATORS), message, fix, start=lost[1].seen.time)


RULE = Cause("initial-peer-range", __doc__, check, ("never-met",))
