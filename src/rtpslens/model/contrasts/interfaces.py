"""Participants that never meet because their announcements travel on different interfaces, VLANs or subnets."""

from collections.abc import Iterable, Iterator

from ..basics.addresses import is_container, usual_subnet
from ..basics.participants import Participant
from ..breaks.strangers import (
    Strangers,
    cannot_talk,
    never_met,
    unlike_groups,
    uses_multicast,
)
from ..coverage.links import sources_of
from ..system import System
from .multicast import points_of


def _small_subnet(ip: str) -> str:
    """The /24 of an IPv4 address, which is the most common size of a subnet."""
    return usual_subnet(ip) if ":" in ip else ip.rpartition(".")[0]


def _subnets(participant: Participant) -> frozenset[str]:
    return frozenset(map(_small_subnet, sources_of(participant)))


def may_share_subnet(pair: Strangers) -> bool:
    """Whether a mask that is usual for their addresses would put the two in one subnet."""
    return not set(map(usual_subnet, sources_of(pair.a))).isdisjoint(map(usual_subnet, sources_of(pair.b)))


def _unmet(system: System, pair: Strangers) -> bool:
    return not cannot_talk(pair.a, pair.b) and never_met(system, pair)


def on_wrong_interface(system: System) -> Iterator[tuple[Strangers, str | None]]:
    """Yield participants of the capturing host as `here`, with the host's address on the peers' subnet, if it shows."""
    lanes = system.links.local_addresses_by_lane()
    if len(lanes) < 2:
        yield from _misplaced(system, system.links.local_addresses)
        return
    # With captures from several hosts, each is judged by its own addresses, and by the peers that it hears.
    named: set[Participant] = set()
    for lane, local in lanes.items():
        for pair, own_address in _misplaced(system, local):
            is_heard = any(point.lane == lane for point in points_of(system, pair.b))
            if is_heard and pair.a not in named and system.remote(pair.a, pair.b):
                named.add(pair.a)
                yield pair, own_address


def _misplaced(system: System, local: set[str]) -> Iterator[tuple[Strangers, str | None]]:
    def side(participant: Participant) -> tuple[bool, frozenset[str]] | None:
        sources = sources_of(participant)
        return (sources <= local, _subnets(participant)) if sources else None

    calling = [each for each in system.participants if local and uses_multicast(each)]
    for pair in unlike_groups(calling, side, lambda one, other: one[0] != other[0] and one[1].isdisjoint(other[1])):
        pair = pair if sources_of(pair.a) <= local else pair.swapped()
        has_peers = any(
            system.remote(participant, peer) and not any(map(is_container, sources_of(peer)))
            for participant in pair.here
            for peer in system.contacts.named[participant]
        )
        if may_share_subnet(pair) and not _interfaces_differ(system, pair):
            continue
        peers, others = sources_of(pair.b), sorted(local - sources_of(pair.a))
        nearest = (
            own for subnet in (_small_subnet, usual_subnet) for own in others if subnet(own) in map(subnet, peers)
        )
        own_address = next(nearest, None)
        elsewhere = own_address or all(map(is_container, sources_of(pair.a))) or _interfaces_differ(system, pair)
        # A host's own containers are heard on its bridge. Without an address there, they may be another machine's.
        is_stranger = all(map(is_container, peers)) and not own_address
        if elsewhere and not has_peers and not is_stranger and _unmet(system, pair):
            yield pair, own_address


def _each_group_once(pairs: Iterable[Strangers]) -> Iterator[Strangers]:
    """Leave out a pair if both of its groups were already in earlier pairs. N groups then give fewer than N pairs."""
    named: set[Participant] = set()
    for pair in pairs:
        if not named >= {pair.a, pair.b}:
            named |= {pair.a, pair.b}
            yield pair


def _interfaces_differ(system: System, pair: Strangers) -> bool:
    return points_of(system, pair.a).isdisjoint(points_of(system, pair.b))


def heard_apart(system: System) -> Iterator[Strangers]:
    """Yield pairs of groups where no capture point sees the multicast announcements of both."""
    misplaced = {participant for pair, _ in on_wrong_interface(system) for participant in pair.here}
    calling = [each for each in system.participants if uses_multicast(each) and each not in misplaced]
    pairs = unlike_groups(calling, lambda participant: points_of(system, participant), frozenset.isdisjoint)
    return _each_group_once(pair for pair in pairs if system.remote(pair.a, pair.b) and _unmet(system, pair))


def on_other_subnets(system: System) -> Iterator[Strangers]:
    """Yield groups that announce themselves on one link, from addresses that have no subnet in common."""
    misplaced = {participant for pair, _ in on_wrong_interface(system) for participant in pair.here}
    calling = [each for each in system.participants if uses_multicast(each) and each not in misplaced]
    return _each_group_once(
        pair
        for pair in unlike_groups(calling, _subnets, frozenset.isdisjoint)
        if not (system.coverage.path(pair.a, pair.b) and system.coverage.path(pair.b, pair.a))
        if system.links.local_addresses or not may_share_subnet(pair)  # a third host sees no unicast anyway
        if system.remote(pair.a, pair.b) and not _interfaces_differ(system, pair) and _unmet(system, pair)
    )
