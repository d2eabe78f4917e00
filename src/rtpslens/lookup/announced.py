"""The ports that the participants of a capture announce."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..errors import InputError
from ..wire import Locator, PortMapping, entities, vendors
from ..wire.ports import EPHEMERAL_RANGES, MAX_PORT, PORT_KINDS, PortKind
from .plans import Plan, reader_ports, some_of

if TYPE_CHECKING:
    from ..model import Participant, System

#: The lowest port that Linux, Windows or macOS hands out by default.
_FIRST_EPHEMERAL = min(span.start for span in EPHEMERAL_RANGES.values())
#: Under any likely mapping, a domain's unicast ports follow its multicast port within this many.
_DOMAIN_SPAN = 500


def announced_plan(system: "System", domain: int | None) -> Plan:
    participants = [participant for participant in system.participants if domain in (None, participant.domain)]
    if not any(participant.data for participant in participants):
        where = "" if domain is None else f" in domain {domain}"
        raise InputError(f"the capture holds no participant announcement{where}, so it does not show the ports")
    plan = Plan(notes=["These are this run's ports. Another participant on a host would take the next index."])
    ports: dict[str, set[int]] = defaultdict(set)
    picked: dict[bytes, set[str]] = defaultdict(set)
    for participant in participants:
        if participant.is_ros and vendors.of(participant.vendor_id).ports.below_base:  # a late capture lacks them
            ports["reader_unicast"].update(reader_ports(system.mapping))
        for kind, locator in _locators(participant):
            ports[kind if locator.is_udp else "tcp"].add(locator.socket_port)
            plan.ipv6 |= ":" in (locator.ip or "")
            if "unicast" in kind and _is_picked(locator, participant, system.mapping):
                picked[participant.vendor_id].add(participant.prefix.hex())
        for entity in system.writer_states[participant]:  # Fast DDS 3 announces no multicast locator, though it listens
            kind = "user_multicast" if entities.is_user(entity) else "discovery_multicast"
            ports[kind].update(route.port for route in system.destinations_of(participant, entity) if route.multicast)
    for field, numbers in ports.items():
        plan.add(field, numbers)
    plan.add("domains", (participant.domain for participant in participants if participant.domain is not None))
    plan.add("indices", (participant.port_index for participant in participants if participant.port_index is not None))
    for vendor, prefixes in picked.items():
        who = some_of(prefixes)
        remedy = vendors.of(vendor).ports.how_to_fix
        plan.obstacles.append(f"the kernel picked the ports of {vendors.name(vendor)} participant {who}: {remedy}")
    plan.unannounced = [
        participant.prefix.hex() for participant in participants if not participant.has_whole_announcement
    ]
    if plan.unannounced:
        plan.notes.append(f"Ports may be missing: no whole announcement of {some_of(plan.unannounced)} was captured.")
    return plan


def _locators(participant: "Participant") -> Iterator[tuple[PortKind, Locator]]:
    found = [(kind, locator) for kind in PORT_KINDS for locator in getattr(participant.data, kind, ())]
    for data in filter(None, (endpoint.data for endpoint in participant.endpoints.values())):
        found += [("user_unicast", locator) for locator in data.unicast]
        found += [("user_multicast", locator) for locator in data.multicast]
    return ((kind, at) for kind, at in found if at.ip and at.socket_port and (at.port <= MAX_PORT or not at.is_udp))


def _is_picked(locator: Locator, participant: "Participant", mapping: PortMapping) -> bool:
    """Whether the kernel picked a unicast locator's port, so that the next run will have another."""
    port, data, habits = locator.socket_port, participant.data, vendors.of(participant.vendor_id).ports
    if not locator.is_udp:
        return port >= _FIRST_EPHEMERAL and port not in habits.servers and not participant.is_server
    if not habits.kernel_may_pick_udp or not data:
        return False
    multicast_ports = [at.port for at in data.discovery_multicast]
    if port in multicast_ports:  # Cyclone's ManySocketsMode none
        return False
    serves_both = port in {at.port for at in data.discovery_unicast} & {at.port for at in data.user_unicast}
    if serves_both and habits.picked_port_is_shared and mapping.d1 != mapping.d3:
        return True
    domain = participant.domain
    if domain is not None and any(mapping.index(port, domain, user) is not None for user in (False, True)):
        return False
    return port >= _FIRST_EPHEMERAL and not any(0 <= port - first < _DOMAIN_SPAN for first in multicast_ports)
