"""The ports that the participants of a capture announce."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..errors import InputError
from ..wire import Locator, PortMapping, entities, vendors
from ..wire.ports import MAX_PORT, PORT_KINDS, PortKind
from .plans import SERVER_PORTS, Plan, some_of

if TYPE_CHECKING:
    from ..model import Participant, System

#: The lowest port that Linux, Windows or macOS hands out by default.
_FIRST_EPHEMERAL = 32768
#: Under any likely mapping, a domain's unicast ports follow its multicast port within this many.
_DOMAIN_SPAN = 500
_SET_INDEX = "set Discovery/ParticipantIndex to auto or a number, and Compatibility/ManySocketsMode to false"
_REMEDIES = {
    vendors.CYCLONE: _SET_INDEX,
    vendors.OPENSPLICE: _SET_INDEX,
    vendors.FAST_DDS: "use a TCP transport_descriptor with listening_ports, in place of LARGE_DATA",
    vendors.OPENDDS: "set SpdpPortMode, SedpPortMode and PortMode to probe",
}


def announced_plan(system: "System", domain: int | None) -> Plan:
    participants = [participant for participant in system.participants if domain in (None, participant.domain)]
    if not any(participant.data for participant in participants):
        where = "" if domain is None else f" in domain {domain}"
        raise InputError(f"the capture holds no participant announcement{where}, so it does not show the ports")
    plan = Plan(notes=["These are this run's ports. Another participant on a host would take the next index."])
    ports: dict[str, set[int]] = defaultdict(set)
    picked: dict[bytes, set[str]] = defaultdict(set)
    for participant in participants:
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
        remedy = _REMEDIES.get(vendor, "configure fixed unicast ports")
        plan.obstacles.append(f"the kernel picked the ports of {vendors.name(vendor)} participant {who}: {remedy}")
    plan.unannounced = [
        participant.prefix.hex() for participant in participants if not (participant.data and participant.data.whole)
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
    port = locator.socket_port
    if not locator.is_udp:
        return port >= _FIRST_EPHEMERAL and port not in SERVER_PORTS and not participant.is_server
    if participant.vendor_id == vendors.FAST_DDS or not participant.data:  # it never leaves a UDP port to the kernel
        return False
    discovery, user = (
        {at.port for at in group} for group in (participant.data.discovery_unicast, participant.data.user_unicast)
    )
    if any(port == at.port for at in participant.data.discovery_multicast):  # Cyclone's ManySocketsMode none
        return False
    if (
        port in discovery & user
        and mapping.d1 != mapping.d3
        and participant.vendor_id in (vendors.CYCLONE, vendors.OPENSPLICE)
    ):
        return True
    if participant.domain is not None and any(
        mapping.index(port, participant.domain, user) is not None for user in (False, True)
    ):
        return False
    return port >= _FIRST_EPHEMERAL and not any(
        0 <= port - at.port < _DOMAIN_SPAN for at in participant.data.discovery_multicast
    )
