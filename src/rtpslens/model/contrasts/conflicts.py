"""Addresses that a second device claims, with the harm that shows it to matter."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ..basics.participants import SECOND, Moment, Participant
from ..system import System
from .links import links_of, sources_of
from .ports import refusals
from .unanswered import unanswered_writers


class AddressConflict(Record, frozen=True):
    participant: Participant
    address: str
    mac: str
    claimed: Moment
    """The first ARP message that gives the address this other MAC address."""


def address_conflicts(system: System) -> Iterator[AddressConflict]:
    """Yield the claims that harm follows. A host with two interfaces on one link gives two MAC addresses too."""
    links = links_of(system)
    if all(claims.keys() <= (links.macs_of(address) or claims.keys()) for address, claims in links.arp_claims.items()):
        return
    harmed = {refusal.participant: refusal.error.last for refusal in refusals(system)}
    for path in system.paths.all:
        if path.stall and path.stall.to_the_end:
            harmed.update(dict.fromkeys((path.reader.participant, path.writer.participant), path.stall.start + SECOND))
    for writer, receiver, _, stall in unanswered_writers(system):
        harmed.update(dict.fromkeys((receiver, writer.participant), stall.start + SECOND))
    for participant, since in harmed.items():
        if (host := system.host_of.get(participant)) is None:
            continue
        own = {mac for address in host.addresses for mac in links.macs_of(address)}
        for address in sorted(sources_of(participant)):
            for mac, claimed in links.arp_claims.get(address, {}).items():
                if own and mac not in own and participant.seen.time < claimed.time <= since:
                    yield AddressConflict(participant, address, mac, claimed)
