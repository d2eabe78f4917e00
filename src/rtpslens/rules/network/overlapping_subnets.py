"""A host has two interfaces in one subnet, and its answers leave by the wrong one.

**On the wire.** A participant's announcements leave by one address of its host. Its host looks for the peer from
another address in the same subnet, gets no answer to ARP there, and reports "no route" to itself by ICMP.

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
from ...model.breaks.base import LOCATORS, Kind, announcements, participant_of
from ...model.contrasts.routes import failed_route
from ...model.coverage.links import sources_of
from ..base import Cause, Problem, labels_of

EXPLAINS: tuple[Kind, ...] = ("unanswered", "never-met", "discovery-stalled", "stalled", "refused")


def _twin(participant: Participant, address: str) -> str | None:
    """Return another address of the participant's in the same subnet."""
    return min(
        (each for each in sources_of(participant) - {address} if usual_subnet(each) == usual_subnet(address)),
        default=None,
    )


def check(system: System) -> Iterator[Problem]:
    found = []
    for at in system.breaks:
        if at.kind in EXPLAINS and at.receivers:
            sides = participant_of(at.senders[0]), participant_of(at.receivers[0])
            for sender, receiver in (sides, sides[::-1]):
                route = failed_route(system, sender, receiver)
                if (
                    route
                    and route.via
                    and _twin(sender, route.via)
                    and usual_subnet(route.via) == usual_subnet(route.target)
                ):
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
