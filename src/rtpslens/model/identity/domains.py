"""A participant's domain and port index: from its announcement, else from its peers, else from its ports."""

from collections.abc import Callable, Iterable

from ... import scan
from ...wire import PortMapping, vendors
from ..basics.participants import Participant

#: The offsets from a domain's first port at which some vendor has a multicast port of its own.
_VENDORS_OFFSETS = {offset for vendor in vendors.KNOWN for offset in vendor.ports.in_each_domain}


def _multicast_domain(port: int, mapping: PortMapping) -> int | None:
    domain, offset = mapping.split(port)
    return domain if domain >= 0 and offset in _VENDORS_OFFSETS else mapping.multicast_domain(port)


def domain_of(
    participant: Participant, announced_to: Iterable[scan.WriterDestination], mapping: PortMapping
) -> int | None:
    """Return a participant's domain.

    Some vendors do not announce it. It is then taken from the most reliable kind of port that the capture shows.
    """
    data = participant.data
    if data and data.domain is not None:
        return data.domain
    multicast = [destination.port for destination in announced_to if destination.multicast]
    multicast += [locator.port for locator in data.discovery_multicast] if data else []
    domains = {_multicast_domain(port, mapping) for port in multicast}
    if not multicast and data:  # a server's discovery port is any that it was given
        users = {mapping.unicast_domain(at.port, user=True) for at in data.user_unicast if at.is_udp}
        discovery = {mapping.unicast_domain(at.port) for at in data.discovery_unicast if at.is_udp}
        domains = users if participant.is_server else users & discovery
    return domains.pop() if len(domains) == 1 else None


def _announced_domain(participant: Participant) -> int | None:
    return participant.data.domain if participant.data else None


def share_domains(
    participants: list[Participant], exchanges: Callable[[], Iterable[tuple[Participant, Participant]]]
) -> None:
    """Put participants that exchange endpoints in one domain, whatever their ports say.

    `exchanges` gives those pairs. A Discovery Server's clients are left out, since it joins those of any domain.
    """
    direct = [participant for participant in participants if not participant.uses_server]
    domains = {participant.domain for participant in direct}
    if (len(domains) == 1 and None not in domains) or None not in map(_announced_domain, direct):
        return
    group_of = {participant: [participant] for participant in direct}
    for a, b in exchanges():
        if a in group_of and b in group_of and group_of[a] is not group_of[b]:
            smaller, larger = sorted((group_of[a], group_of[b]), key=len)
            larger += smaller
            group_of.update(dict.fromkeys(smaller, larger))
    for number, group in enumerate({id(group): group for group in group_of.values()}.values()):
        known = set(map(_announced_domain, group)) - {None} or {each.domain for each in group} - {None}
        for participant in group:
            if len(known) == 1:
                (participant.domain,) = known
            elif participant.domain is None:
                participant.domain_group = number


def ports_outside_mapping(participants: list[Participant]) -> list[int]:
    """Return the discovery multicast ports that do not fit their participants' domain under this port mapping."""
    unplaced = (participant.data for participant in participants if participant.domain is None)
    return sorted({at.port for data in unplaced if data for at in data.discovery_multicast[:1] if at.is_udp})


def port_index_of(participant: Participant, mapping: PortMapping) -> int | None:
    data = participant.data
    if data is None or participant.domain is None:
        return None
    indices = {mapping.index(at.port, participant.domain) for at in data.discovery_unicast if at.is_udp}
    users = {at.port for at in data.user_unicast if at.is_udp}
    kernel_picked = users & {at.port for at in data.discovery_unicast} and mapping.d1 != mapping.d3
    return indices.pop() if len(indices) == 1 and not kernel_picked else None
