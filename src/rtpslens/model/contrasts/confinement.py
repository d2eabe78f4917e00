"""The participants that keep to loopback, while others of their domain are heard on the network."""

from collections.abc import Iterator

from ...wire import vendors
from ...wire.prefixes import OFFLINE_HOST_ID
from ..basics.addresses import is_loopback
from ..basics.participants import Participant
from ..breaks.announcements import probes, stays_on_its_host
from ..breaks.strangers import Strangers, by_domain, have_talked, strangers
from ..system import System
from .locators import announced_addresses


def started_offline(participant: Participant) -> bool:
    """Fast DDS makes its host id from the host's addresses, whichever of them it is told to use."""
    return participant.decoded.host_id == OFFLINE_HOST_ID


def lacks_multicast(system: System, participant: Participant) -> str | None:
    """Say why a participant that has an address on a network stays on its host, if it listens to no group."""
    addresses = [each for each in announced_addresses(participant) if not is_loopback(each)]
    if participant.vendor_id != vendors.CYCLONE or not addresses or not participant.data:
        return None
    if participant.data.discovery_multicast or participant.stats.last_multicast:
        return None
    for interface in system.window.host_state(participant).interfaces.values():
        if not interface.has_multicast and any(each.partition("/")[0] in addresses for each in interface.addresses):
            return f"Its interface {interface.name} has no multicast, and it lists no peer on another host."
    return "Its multicast is turned off, and it lists no peer on another host."


def _is_confined(system: System, participant: Participant) -> bool:
    """Whether a participant is limited to loopback.

    A firewall also keeps announcements in, so the addresses that the participant itself uses must show it.
    """
    probes_itself = any(not to.multicast for to in probes(system, participant))
    has_only_loopback = all(map(is_loopback, announced_addresses(participant)))
    is_chosen = probes_itself or has_only_loopback or started_offline(participant)
    return is_chosen and not participant.uses_server and stays_on_its_host(system, participant)


def _would_answer(system: System, participant: Participant, others: list[Participant]) -> bool:
    """Cyclone answers whoever calls it at a real address, so then something else keeps its packets in."""
    if participant.vendor_id != vendors.CYCLONE or all(map(is_loopback, announced_addresses(participant))):
        return False
    return any(participant in system.contacts.reached[other] for other in others)


def confined_to_loopback(system: System, offline: bool) -> Iterator[Strangers]:
    """In each pair, `here` has the confined ones that did or did not start `offline`, and `there` the others."""
    for domain in by_domain(system.participants):
        confined = [each for each in domain if started_offline(each) == offline and _is_confined(system, each)]
        others = [each for each in domain if confined and each.heard_directly and system.remote(confined[0], each)]
        if any(_would_answer(system, each, others) for each in confined):
            continue
        if others and not have_talked(system, pair := strangers(confined, others)) and pair.a.together(pair.b):
            yield pair
