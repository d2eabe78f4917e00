"""Addresses that a second device claims, with the harm that shows it to matter."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ..basics.participants import SECOND, Moment, Participant
from ..breaks.base import participant_of
from ..coverage.links import sources_of
from ..system import System
from .ports import refusals


class AddressConflict(Record, frozen=True):
    participant: Participant
    address: str
    mac: str
    claimed: Moment
    """The first ARP message that gives the address this other MAC address."""


def address_conflicts(system: System) -> Iterator[AddressConflict]:
    """Yield the ARP claims after which traffic suffers.

    Two MAC addresses alone prove nothing, since a host with two interfaces on one link has them too.
    """
    links = system.links
    if all(claims.keys() <= (links.macs_of(address) or claims.keys()) for address, claims in links.arp_claims.items()):
        return
    harmed = {refusal.participant: refusal.error.last for refusal in refusals(system)}
    for at in system.breaks:
        if at.kind == "stalled" and at.end is None:
            harmed.update(dict.fromkeys(map(participant_of, at.parties), at.start + SECOND))
    for participant, since in harmed.items():
        if (host := system.host_of.get(participant)) is None:
            continue
        own = {mac for address in host.addresses for mac in links.macs_of(address)}
        for address in sorted(sources_of(participant)):
            for mac, claimed in links.arp_claims.get(address, {}).items():
                if own and mac not in own and participant.seen.time < claimed.time <= since:
                    yield AddressConflict(participant, address, mac, claimed)
