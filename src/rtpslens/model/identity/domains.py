"""A participant's domain and port index, from its announcement or else from its ports."""

from collections.abc import Iterable

from ... import scan
from ...wire import PortMapping
from ..basics.participants import Participant


def domain_of(
    participant: Participant, announced_to: Iterable[scan.WriterDestination], mapping: PortMapping
) -> int | None:
    """Fast DDS 2 announces no domain, so there it comes from the surest kind of port that the capture shows."""
    data = participant.data
    if data and data.domain is not None:
        return data.domain
    multicast = [destination.port for destination in announced_to if destination.multicast]
    multicast += [locator.port for locator in data.discovery_multicast] if data else []
    domains = {mapping.multicast_domain(port) for port in multicast}
    if not multicast and data:  # a server's discovery port is any that it was given
        users = {mapping.unicast_domain(at.port, user=True) for at in data.user_unicast if at.is_udp}
        discovery = {mapping.unicast_domain(at.port) for at in data.discovery_unicast if at.is_udp}
        domains = users if participant.is_server else users & discovery
    return domains.pop() if len(domains) == 1 else None


def port_index_of(participant: Participant, mapping: PortMapping) -> int | None:
    data = participant.data
    if data is None or participant.domain is None:
        return None
    indices = {mapping.index(at.port, participant.domain) for at in data.discovery_unicast if at.is_udp}
    users = {at.port for at in data.user_unicast if at.is_udp}
    kernel_picked = users & {at.port for at in data.discovery_unicast} and mapping.d1 != mapping.d3
    return indices.pop() if len(indices) == 1 and not kernel_picked else None
