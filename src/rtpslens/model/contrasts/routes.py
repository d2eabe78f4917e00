"""Hosts whose own network stack cannot deliver the packets for a peer."""

from msgspec import Struct as Record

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
