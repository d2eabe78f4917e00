"""Hosts whose own network stack cannot deliver the packets for a peer."""

from msgspec import Struct as Record

from ..basics.participants import Moment, Participant
from ..coverage.links import sources_of
from ..system import System


class FailedRoute(Record, frozen=True):
    """The sender's host looked for the receiver from the address `via`, and told itself by ICMP that it found none."""

    via: str
    target: str
    at: Moment
    times: int


def failed_route(system: System, sender: Participant, receiver: Participant) -> FailedRoute | None:
    """Only an address from which the receiver's packets do come counts, since a spare one may be out of reach."""
    own = sources_of(sender) | {locator.ip for locator in sender.locators}
    for target in sorted(sources_of(receiver)):
        ports = {locator.port for locator in receiver.locators if locator.ip == target}
        for error in system.links.icmp_errors.get(target, ()):
            if error.reason == "no route" and error.reporter in own and error.port in ports and error.times > 1:
                return FailedRoute(error.reporter, target, error.first, error.times)
    return None
