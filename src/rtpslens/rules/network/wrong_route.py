"""The capturing host hears a peer on another subnet, and its own routes do not lead back there.

**On the wire.** The host's own state, which `-i` records, holds its routes. A participant on another subnet addresses
one of this host's, and answers nothing of it. The route to that subnet names a gateway that does not answer ARP. Or
the peer's packets come in through another DDS host on this link, while the route leads elsewhere or is missing.

**Why it matters.** A robot's computer often forwards for a second one behind it, as the Raspberry Pi of a TurtleBot 4
does for its Create 3. A Discovery Server lists the topics all the same, and some samples arrive. But no command,
acknowledgement or request for a latched sample gets to the peer.

**Not reported.** Another tool's capture, which lacks the routes. A peer that answers, by whatever way. IPv6.

**Severity.** Error. Info if the route leads to another gateway that works, and nothing is seen to fail.

**Fix.** Add a route through the host that forwards, and make it permanent.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...model import Evidence, System
from ...model.breaks.base import LOCATORS, announcements
from ...model.contrasts.routes import WrongRoute, wrong_routes
from ..base import UNREACHED, Cause, Problem, labels_of
from ..lineage import lies_between


def check(system: System) -> Iterator[Problem]:
    for group in grouped(system.once(wrong_routes), lambda each: each[2]):
        senders, receivers, (way,) = (list(dict.fromkeys(column)) for column in zip(*group, strict=True))
        place = system.place_of(senders[0])
        message = f"{labels_of(receivers)} on {way.target} never answers {labels_of(senders)}. {_fault(way, place)}"
        frames = announcements(receivers[:1], LOCATORS)
        if way.dead_since:
            frames.append(Evidence(way.dead_since.frame, "ARP asks for the gateway", "arp.dst.proto_ipv4 pdst"))
        fix = f"Correct the gateway of that route on {place}."
        if way.neighbour:
            message += f" The packets of {way.target} come in through {way.neighbour}."
            is_own = way.route and way.route.destination != "0.0.0.0/0" and way.dead_since
            subnet = way.route.destination if way.route and is_own else way.target
            fix = f"On {place}, run `ip route replace {subnet} via {way.neighbour}`, and make that route permanent."
        breaks = [at for at in system.breaks if at.kind in UNREACHED and lies_between(at, senders, receivers)]
        is_proved = breaks or way.dead_since or not way.route
        yield Problem("error" if is_proved else "info", [*senders, *receivers], frames, message, fix, breaks=breaks)


def _fault(way: WrongRoute, place: str) -> str:
    if way.route is None:
        return f"{place} has no route to that address."
    if way.dead_since:
        return f"The route of {place} to {way.route.destination} leads to {way.route.gateway}, which answers no ARP."
    return f"The routes of {place} send the packets for that address to the gateway {way.route.gateway}."


RULE = Cause("wrong-route", __doc__, check, UNREACHED, stands_alone=True)
