"""Finds the participants of one domain that never address each other, whatever the reason."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from ...wire import vendors
from ...wire.primitives import socket_text
from ..basics.addresses import is_loopback
from ..basics.participants import Participant
from ..coverage.links import sources_of
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT
from .announcements import probes, stays_on_its_host
from .strangers import (
    Strangers,
    cannot_talk,
    has_addressed,
    has_shared_memory,
    have_talked,
    may_share_memory,
    never_met,
    unlike_groups,
    uses_multicast,
)

#: The bits of PID_BUILTIN_ENDPOINT_SET for the writers that announce publications and subscriptions.
_ANNOUNCERS = 1 << 2 | 1 << 4


def strangers_of(system: Observations) -> Iterator[Strangers]:
    """Participants on one host that have the same peers behave alike, so they are compared as one group."""
    candidates = list(filter(_seeks_peers, system.participants))
    stack_of = {each: _network_stack(system, each) for each in system.participants}
    remote: dict[Hashable, set[Hashable]] = defaultdict(set)
    local: dict[Hashable, set[Hashable]] = defaultdict(set)
    for sender, receivers in system.named.items():
        for receiver in receivers:
            one, other = stack_of[sender], stack_of[receiver]
            peers = remote if system.remote(sender, receiver) else local
            if (
                other not in peers[one]
                and has_addressed(system, sender, receiver)
                and not cannot_talk(sender, receiver)
            ):
                peers[one].add(other)
                peers[other].add(one)

    def by_remote_peers(participant: Participant) -> Hashable:
        host = system.host_of.get(participant)
        return host and (
            host,
            participant.is_secured,
            groups_of(system, participant),
            frozenset(remote[stack_of[participant]]),
        )

    def by_local_peers(participant: Participant) -> Hashable:
        return frozenset((stack_of[participant], *local[stack_of[participant]]))

    for pair in unlike_groups(candidates, by_remote_peers):
        is_apart = system.remote(pair.a, pair.b) or pair.a.is_secured != pair.b.is_secured
        if is_apart and stack_of[pair.b] not in remote[stack_of[pair.a]] and _are_strangers(system, pair):
            yield pair
    for host in system.hosts:
        # Shared memory hides only the traffic between participants of one vendor.
        has_one_vendor = len({each.vendor_id for each in host.participants}) == 1
        seekers = [
            each
            for each in host.participants
            if _seeks_peers(each) and not (has_one_vendor and has_shared_memory(each))
        ]
        shown = {each for each in seekers if not local[stack_of[each]] and _shows_local_traffic(system, each)}
        watched = {address for each in shown for address in sources_of(each)}
        seen = [each for each in seekers if local[stack_of[each]] or each in shown or watched & sources_of(each)]
        for pair in unlike_groups(seen, by_local_peers):
            is_alike = pair.a.is_secured == pair.b.is_secured and not may_share_memory(pair.a, pair.b)
            if is_alike and stack_of[pair.b] not in local[stack_of[pair.a]] and _are_strangers(system, pair):
                yield pair


def _network_stack(system: Observations, participant: Participant) -> Hashable:
    """Return what shares one network stack.

    That is usually a process. In OpenSplice, one service sends for a whole federation.
    """
    if participant.vendor_id == vendors.OPENSPLICE:
        return participant.prefix[:4]
    return system.process_of.get(participant, participant), participant.domain, participant.is_secured


def _seeks_peers(participant: Participant) -> bool:
    """Whether a participant looks for peers at all. With static discovery, it sends them nothing."""
    announces_endpoints = participant.data is not None and participant.data.builtin_endpoints & _ANNOUNCERS
    return participant.heard_directly and not participant.uses_server and bool(announces_endpoints)


def _are_strangers(system: Observations, pair: Strangers) -> bool:
    """Whether two groups never met.

    If their announcements already rule out any contact, there is no need to wait for it.
    """
    if cannot_talk(pair.a, pair.b) or any(
        _calls_wrong_ports(system, a, b) and (_calls_wrong_ports(system, b, a) or calls_only_groups(system, b, a))
        for a, b in ((pair.a, pair.b), (pair.b, pair.a))
    ):
        return pair.a.together(pair.b) and not have_talked(system, pair)
    return never_met(system, pair)


def _calls_wrong_ports(system: Observations, caller: Participant, peer: Participant) -> bool:
    """Whether the caller announces itself only to well-known ports, and the peer has a port that its system picked."""
    if uses_multicast(caller) or peer.port_index is not None or peer in system.contacts.reached[caller]:
        return False
    return any(to.address == locator.ip for to in probes(system, caller) for locator in peer.locators)


def calls_only_groups(system: Observations, caller: Participant, peer: Participant) -> bool:
    """Whether the caller announces itself only by multicast, and the peer listens to no group."""
    is_deaf = peer.data is not None and not peer.data.discovery_multicast
    return is_deaf and uses_multicast(caller) and all(to.multicast for to in probes(system, caller))


def groups_of(system: Observations, participant: Participant) -> frozenset[str]:
    """Return the multicast groups, with their ports, to which a participant announces itself."""
    return frozenset(socket_text(to.address, to.port) for to in probes(system, participant) if to.multicast)


def use_other_groups(system: Observations, pair: Strangers) -> bool:
    """Whether both look for peers by multicast, in groups or at ports that the other does not use."""
    here, there = groups_of(system, pair.a), groups_of(system, pair.b)
    return bool(here and there and here.isdisjoint(there)) and not cannot_talk(pair.a, pair.b)


def _shows_local_traffic(system: Observations, participant: Participant) -> bool:
    """Whether the capture covers the loopback of a participant's host, and so would hold its local traffic."""
    own = sources_of(participant)
    is_local = not own.isdisjoint(system.links.local_addresses) if own else stays_on_its_host(system, participant)
    sees_loopback = system.links.sees_loopback or "lo" in system.window.interface_names.values()
    if sees_loopback and is_local and len(system.window.files) == 1:
        return True
    return any(
        not to.multicast and (is_loopback(to.address) or to.address in own) for to in probes(system, participant)
    )


def _is_late_glimpse(system: Observations, pair: Strangers) -> bool:
    """Whether the two announce themselves to each other's hosts, but the capture sees that only long after their start.

    A third host sees such packets while a switch has forgotten the receiver's port.
    """
    sides = ((pair.a, sources_of(pair.b)), (pair.b, sources_of(pair.a)))
    calls = [to.first.time for caller, targets in sides for to in probes(system, caller) if to.address in targets]
    return bool(calls) and min(calls) > pair.since + ANSWER_TIMEOUT


def doubt_of_meeting(system: Observations, pair: Strangers) -> str | None:
    """Return why two groups may have met without the capture seeing it.

    For example, a capture on a third host misses their unicast.
    """
    a, b = pair.a, pair.b
    if not system.remote(a, b):
        return "they may talk through shared memory" if may_share_memory(a, b) else None
    if system.coverage.path(a, b) or system.coverage.path(b, a):
        return "a switch may have flooded the only unicast between them" if _is_late_glimpse(system, pair) else None
    if cannot_talk(a, b) and a.is_secured == b.is_secured:
        return None
    if use_other_groups(system, pair):
        return None
    if system.links.answers_no_arp(a) or system.links.answers_no_arp(b):
        return None
    local = system.links.local_addresses
    if any(stays_on_its_host(system, each) or not sources_of(each).isdisjoint(local) for each in (a, b)):
        return None
    if a.stats.last_lane != b.stats.last_lane and system.transits.points:
        return None
    return "the capture shows no unicast of any kind between their hosts"
