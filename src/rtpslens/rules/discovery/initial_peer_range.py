"""Without multicast, two participants listen on ports that the other never probes.

**On the wire.** Each sends its announcement to the first few discovery ports of the other's address: 4 for Fast DDS,
32 for ROS 2 in localhost mode, about 10 for Cyclone 0.10. Each listens above that range, or on a port that the system
picked, and neither ever sends to the other. Or only one has multicast turned off, and its probes miss the other. Or
they are on two hosts, one listens to no group, and neither lists the other's host as a peer.

**Why it matters.** The fifth and sixth process on a host find the first four, and never each other.

**Not reported.** Participants that meet by multicast; a pair of which one is in range, since one direction is enough.

**Severity.** Warning.

**Fix.** Raise `maxInitialPeersRange` (Fast DDS) or `MaxAutoParticipantIndex` (Cyclone), or list the peers with their
ports. Set Cyclone's `ParticipantIndex` to `auto`. List each host that is missing among the peers.
"""

from collections import defaultdict
from collections.abc import Iterator

from ...common.wording import listed
from ...model import Participant, System
from ...model.basics.addresses import is_loopback
from ...model.basics.participants import SECOND
from ...model.breaks.announcements import hears_no_group, probed_ports, stays_on_its_host, undeliverable_peers
from ...model.breaks.base import LOCATORS, Break, announcements
from ...model.breaks.never_met import calls_only_groups
from ...model.breaks.strangers import Strangers, by_domain, cannot_talk, uses_multicast
from ...model.coverage.links import sources_of
from ...model.identity.hosts import Host
from ...wire import vendors
from ..advice import setting
from ..base import Cause, Problem, labels_of

_Probed = dict[Participant, dict[str, set[int]]]


def check(system: System) -> Iterator[Problem]:
    probed: _Probed = {}
    lost: dict[Participant, list[Break]] = defaultdict(list)
    apart: dict[tuple[Host, Host], list[tuple[Strangers, Break]]] = defaultdict(list)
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
                    break
            else:
                if unlisted := next((side for side in (pair, pair.swapped()) if _is_unlisted(system, side)), None):
                    apart[system.host_of[unlisted.a], system.host_of[unlisted.b]].append((unlisted, at))
    for group in apart.values():
        yield _unlisted(system, [side for side, _ in group], [at for _, at in group]).unless(group[0][1].doubt)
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
    is_local = not system.remote(prober, peer)
    on_loopback = {port for ip, ports in probed[prober].items() if is_local and is_loopback(ip) for port in ports}
    tried = [(probed[prober].get(at.ip, set()) | on_loopback, at.port) for at in peer.data.discovery_unicast if at.ip]
    # Fast DDS under ROS 2 still sends to the group when its profile keeps it from listening there.
    is_unheard = hears_no_group(system, peer) or (is_local and peer.vendor_id == vendors.FAST_DDS)
    is_sure = is_closed or ((is_unheard or not uses_multicast(prober)) and any(len(ports) > 1 for ports, _ in tried))
    # Probes to the port of `--ask` are left out, and it may have had the first.
    has_range = is_sure and any(ports & {first_port, second_port} for ports, _ in tried)
    return has_range and not any(port in ports for ports, port in tried) and peer not in system.contacts.reached[prober]


def _is_unlisted(system: System, pair: Strangers) -> bool:
    """Whether `a` listens to no group, and neither of two hosts' participants calls the other by unicast."""
    a, b, contacts = pair.a, pair.b, system.contacts
    if not (system.remote(a, b) and hears_no_group(system, a)) or cannot_talk(a, b) or undeliverable_peers(system, a):
        return False
    if a in contacts.reached[b] or any(stays_on_its_host(system, each) for each in (a, b)):
        return False
    if not sources_of(b).union(at.ip or "" for at in b.locators).isdisjoint(probed_ports(system, a)):
        return False
    if not uses_multicast(a) or hears_no_group(system, b):
        return True
    # The multicast of `a` gets no answer. A peer's entry cures that only if unicast passes.
    return any(contacts.has_answered(b, neighbour) for neighbour in system.host_of[a].participants)


def _unlisted(system: System, pairs: list[Strangers], breaks: list[Break]) -> Problem:
    a, b = pairs[0].a, pairs[0].b
    deaf = list(dict.fromkeys(each for pair in pairs for each in pair.here if hears_no_group(system, each)))
    others = list(dict.fromkeys(each for pair in pairs for each in pair.there))
    here, there = system.place_of(a), system.place_of(b)
    message = f"{labels_of(deaf)} on {here} cannot find {labels_of(others)} on {there}. {a.label} listens to no"
    message += " multicast group, and neither side sends its announcement to the other's port."
    if uses_multicast(a) and not hears_no_group(system, b):
        message += " Its own multicast gets no answer: the other side does not listen either, or it does not arrive."
    fix = f"If they should meet, list {there} as a peer of {labels_of(deaf)}{setting('peers', deaf)}."
    frames = announcements([a, b], LOCATORS)
    return Problem("warning", [*deaf, *others], frames, message, fix, start=breaks[0].start, breaks=breaks)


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
        used = sorted(participant.port_index or 0 for participant in lost)
        reach = 1 + max((index for index in indices if index is not None and index < used[0]), default=0)
        message += f" They probe port indices 0 to {reach - 1}, and listen on {listed(map(str, used), 5)}."
        fix = f"Probe {max(used) + 1} indices or more{setting('peer range', lost)}, or list the peers' ports."
    return Problem("warning", lost, announcements(lost, LOCATORS), message, fix, start=lost[1].seen.time)


RULE = Cause("initial-peer-range", __doc__, check, ("never-met",))
