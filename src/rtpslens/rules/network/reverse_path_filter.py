"""The capturing host drops a peer's packets, because its route back to that peer leads through another interface.

**On the wire.** The host's own state, which `-i` records, holds its routes and the kernel's count IPReversePathFilter.
RTPS comes in by an interface that has this filter, while the route to its source leads through another or is missing.
The count grows by at least as many packets.

**Why it matters.** A robot with a cable and Wi-Fi, or with a VPN, often hears a peer on one interface and has its route
on the other. With `rp_filter` set to 1, Linux takes such packets for forged. No firewall rule lets them in.

**Not reported.** Another tool's capture, which lacks the count. A filter that drops only other traffic. IPv6.

**Severity.** Error if discovery or delivery fails meanwhile. Otherwise info.

**Fix.** Route the peer through the interface on which it is heard, or set `rp_filter` to 2 for that interface.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import counted
from ...model import Evidence, System
from ...model.contrasts.arrivals import balances, hearers, unheard
from ..base import Cause, Problem
from .host_firewall import KINDS


def check(system: System) -> Iterator[Problem]:
    for balance, own in balances(system):
        for came in grouped(balance.filtered(), lambda each: (each.source, each.interface)):
            source, interface, place = came[0].source, came[0].interface, system.place_of(own[0])
            route = balance.state.route_to(source)
            message = (
                f"The packets of {source} reach {place} on {interface}, and that host"
                f" {f'routes that address through {route.interface}' if route else 'has no route to that address'}. Its"
                f" reverse-path filter dropped {counted(balance.wrong_way, 'packet')}."
            )
            fix = f"On {place}, give {source} a route through {interface}."
            if route:
                fix += f" Or loosen the filter: `sysctl -w net/ipv4/conf/{interface}/rp_filter=2`."
            breaks = [
                at
                for at in system.breaks
                if at.kind in KINDS
                if any(each in came for pair in hearers(at) for each in unheard(system, at, *pair))
            ]
            frames = [Evidence(came[0].flow.first_frame, f"comes in on {interface}", "ip.src")]
            yield Problem("error", own, frames, message, fix, start=came[0].flow.first, breaks=breaks)


RULE = Cause("reverse-path-filter", __doc__, check, KINDS)
