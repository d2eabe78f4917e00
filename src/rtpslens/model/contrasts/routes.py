"""Hosts whose own network stack cannot deliver the packets for a peer."""

from itertools import product

from msgspec import Struct as Record

from ..basics.host_state import SharedSubnet
from ..basics.participants import Moment, Participant
from ..coverage.links import sources_of
from ..system import System


class FailedRoute(Record, frozen=True):
    """The sender's host looked for the receiver's address, and did not find it."""

    via: str | None
    """The address from which the host looked, if it reported the failure to itself by ICMP."""
    target: str
    at: Moment


def failed_route(system: System, sender: Participant, receiver: Participant) -> FailedRoute | None:
    """Return a failed route to the receiver.

    Only the addresses that the receiver sends from count, since a spare address may be unreachable and do no harm.
    """
    own = sources_of(sender) | {locator.ip for locator in sender.locators}
    for target in sorted(sources_of(receiver)):
        ports = {locator.port for locator in receiver.locators if locator.ip == target}
        for error in system.links.icmp_errors.get(target, ()):
            if error.reason == "no route" and error.reporter in own and error.port in ports and error.times > 1:
                return FailedRoute(error.reporter, target, error.first)
        if target in system.links.vain_arp:
            return FailedRoute(None, target, system.links.unanswered_arp[target])
    return None


class WrongWayOut(Record, frozen=True):
    """By the capturing host's own routes, the packets for `target` leave by an interface on which it is not heard."""

    subnet: SharedSubnet
    target: str
    interface: str
    doubt: str | None


def wrong_way_out(system: System, sender: Participant, receiver: Participant) -> WrongWayOut | None:
    host, names = system.window.host_state(sender), system.window.interface_names
    if not host.shared_subnets or not system.host_process(sender) or not system.remote(sender, receiver):
        return None
    failed = failed_route(system, sender, receiver)
    for target, subnet in product(sorted(sources_of(receiver)), host.shared_subnets):
        route = host.route_to(target)
        if not (route and subnet.holds(target) and route.interface in subnet.interfaces):
            continue
        if failed and failed.target == target:
            return WrongWayOut(subnet, target, route.interface, None)
        heard_on = {names.get((at.lane, at.interface)) for at in system.links.multicast_points([target])}
        if route.interface not in heard_on and not heard_on.isdisjoint(subnet.interfaces):
            doubt = None if route.interface in names.values() else f"{route.interface} was not sniffed"
            return WrongWayOut(subnet, target, route.interface, doubt)
    return None
