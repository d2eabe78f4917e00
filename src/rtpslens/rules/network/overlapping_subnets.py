"""A host has two interfaces in one subnet, and its answers leave by the wrong one.

**On the wire.** A participant's announcements leave by one address of its host. Its host looks for the peer from
another address in the same subnet, gets no answer to ARP there, and reports "no route" to itself by ICMP. If
rtpslens sniffed on that host, its interfaces, masks and routes are the evidence, and no ICMP is needed.

**Why it matters.** Linux sends by the first route that fits. A sensor's port in the subnet of the LAN takes all the
answers, so the peer hears this host's multicast and nothing else.

**Not reported.** A spare address of the peer that is out of reach; two interfaces on one link, where both ways work.

**Severity.** Error.

**Fix.** Move one of the interfaces to another subnet.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...model import Evidence, Participant, System
from ...model.basics.addresses import usual_subnet
from ...model.breaks.base import LOCATORS, Break, Kind, announcements, participant_of
from ...model.contrasts.routes import failed_route, wrong_way_out
from ...model.coverage.links import sources_of
from ..base import Cause, Problem, labels_of

EXPLAINS: tuple[Kind, ...] = ("unanswered", "never-met", "discovery-stalled", "unicast-stopped", "stalled", "refused")


def _twin(participant: Participant, address: str) -> str | None:
    """Return another address of the participant's in the same subnet."""
    return min(
        (each for each in sources_of(participant) - {address} if usual_subnet(each) == usual_subnet(address)),
        default=None,
    )


def _directions(system: System) -> Iterator[tuple[Participant, Participant, Break]]:
    for at in system.breaks:
        if at.kind in EXPLAINS and at.receivers:
            a, b = participant_of(at.senders[0]), participant_of(at.receivers[0])
            yield from ((a, b, at), (b, a, at))


def check(system: System) -> Iterator[Problem]:
    yield from _from_host_facts(system)
    yield from _from_icmp(system)


def _from_host_facts(system: System) -> Iterator[Problem]:
    found = [(a, b, way, at) for a, b, at in _directions(system) if (way := system.once(wrong_way_out, a, b))]
    for group in grouped(found, lambda each: (each[2].subnet, each[2].interface, each[2].doubt)):
        senders, receivers, ways, breaks = (list(dict.fromkeys(column)) for column in zip(*group, strict=True))
        way = ways[0]
        one, other = (f"{name} ({own})" for name, own in zip(way.subnet.interfaces, way.subnet.addresses, strict=True))
        message = (
            f"{system.place_of(senders[0])} has both {one} and {other} in one subnet. Its routes send the packets of"
            f" {labels_of(senders)} for {way.target} out by {way.interface}, where that address is not found."
        )
        fix = f"Move {way.interface}, and the devices on it, to a subnet of their own."
        frames = announcements([senders[0], receivers[0]])
        problem = Problem("error", senders, frames, message, fix).unless(way.doubt)
        if not way.doubt:
            problem.culprits, problem.peers, problem.breaks = senders, receivers, breaks
        yield problem


def _from_icmp(system: System) -> Iterator[Problem]:
    """Without the host's facts, its masks are taken to be the usual ones."""
    found = []
    for sender, receiver, at in _directions(system):
        route = None if system.host_process(sender) else failed_route(system, sender, receiver)
        if route and route.via and _twin(sender, route.via) and usual_subnet(route.via) == usual_subnet(route.target):
            found.append((sender, receiver, route, at))
    for group in grouped(found, lambda each: each[2].via):
        senders, receivers, routes, breaks = zip(*group, strict=True)
        route, usual, place = routes[0], _twin(senders[0], routes[0].via), system.place_of(senders[0])
        message = (
            f"{place} has both {usual} and {route.via} in one subnet. The packets of {labels_of(senders)} for"
            f" {route.target} leave by the interface with {route.via}, where nobody answers ARP for that address."
        )
        fix = f"Move the interface with {route.via}, and the devices on it, to a subnet of their own."
        frames = [
            *announcements(senders[:1], LOCATORS),
            Evidence(route.at.frame, f"{route.via} reports that it has no route", "icmp.type icmpv6.type type"),
        ]
        yield Problem("error", senders, frames, message, fix, culprits=senders, peers=receivers, breaks=breaks)


RULE = Cause("overlapping-subnets", __doc__, check, EXPLAINS)
