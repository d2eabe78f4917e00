"""The addresses that a writer's readers announce, and for which ARP asks in vain."""

from msgspec import Struct as Record

from ..basics.addresses import network_of
from ..basics.participants import Endpoint, Moment, Participant
from ..breaks.queues import Blocks
from ..breaks.writers import writer_breaks
from ..system import System
from .locators import announced_addresses


class DeadNeighbour(Record, frozen=True):
    participant: Participant
    address: str
    asked: Moment


def blocking_neighbours(system: System, writer: Endpoint) -> list[DeadNeighbour]:
    """Return the dead addresses in the writer's own subnets, if the writer is held up again and again."""
    if not any(isinstance(at.detail, Blocks) for at in system.once(writer_breaks, writer)):
        return []
    networks = set(map(network_of, announced_addresses(writer.participant)))
    peers = dict.fromkeys(reader.participant for reader in system.deliveries.get(writer, ()))
    return [
        DeadNeighbour(peer, address, system.links.unanswered_arp[address])
        for peer in peers
        if len(addresses := announced_addresses(peer)) > 1
        for address in addresses
        if address in system.links.unanswered_arp and network_of(address) in networks
    ]
