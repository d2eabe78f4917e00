"""Hosts whose own network stack cannot deliver the packets for a peer."""

from itertools import product

from msgspec import Struct as Record

from ...capture.host_facts import Route
from ..basics.host_state import HostState, SharedSubnet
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


class WrongRoute(Record, frozen=True):
    """By the capturing host's own routes, its packets for `target` do not go back the way that the target's come."""

    target: str
    route: Route | None
    dead_since: Moment | None
    """If the route's gateway does not answer ARP: the first request for it."""
    neighbour: str | None
    """The host of other participants on this link that passes the target's packets on."""


def wrong_routes(system: System) -> list[tuple[Participant, Participant, WrongRoute]]:
    """Return the participants of the capturing host, each with a peer that never hears it, and the route to that."""
    local = filter(system.host_process, system.participants)
    callers: dict[Participant, list[Participant]] = {
        each: [] for each in local if system.window.host_state(each).routes
    }
    for receiver in system.participants if callers else ():
        for sender in system.named[receiver]:
            if sender in callers and system.remote(sender, receiver):
                callers[sender].append(receiver)
    found = []
    for sender, receivers in callers.items():
        host = system.window.host_state(sender)
        for receiver in receivers:
            ways = [system.once(_wrong_route, host, target) for target in sorted(sources_of(receiver))]
            if ways and all(ways) and not system.contacts.has_answered(receiver, sender):
                found += [(sender, receiver, way) for way in ways[:1] if way]
    return found


def _wrong_route(system: System, host: HostState, target: str) -> WrongRoute | None:
    links, route = system.links, host.route_to(target)
    if ":" in target or (route and not route.gateway) or not (macs := links.macs_of(target)):
        return None
    neighbours = {
        address
        for participant in system.participants
        for address in sources_of(participant)
        if (direct := host.route_to(address)) and not direct.gateway and address not in host.addresses
        if links.macs_of(address) == macs
    }
    gateway = route.gateway if route else None
    if gateway and gateway in links.vain_arp:
        return WrongRoute(target, route, links.unanswered_arp[gateway], min(neighbours, default=None))
    is_same_device = gateway in neighbours or not macs.isdisjoint(links.arp_claims.get(gateway or "", ()))
    return WrongRoute(target, route, None, min(neighbours)) if neighbours and not is_same_device else None


def is_behind_dead_gateway(system: System, address: str) -> bool:
    """Whether an address takes a route that `wrong_routes` has found to be dead."""
    return any(
        way.dead_since and system.window.host_state(sender).route_to(address) == way.route
        for sender, _, way in (system.once(wrong_routes) if address else ())
    )
