"""Whether the capturing host is a container or a virtual machine with a network of its own."""

from msgspec import Struct as Record

from ..basics.participants import Participant
from ..breaks.base import Break, participant_of
from ..system import System
from .locators import announced_addresses, running_servers

_WSL_FIX = "Set `networkingMode=mirrored` in `.wslconfig`, and let DDS through the firewall of Windows."
_DESKTOP_FIX = (
    "Even `--net=host` stays inside that virtual machine, so run the nodes outside it, or use a TCP transport."
)
_CONTAINER_FIX = "Start the container with `--net=host`."


class Enclosure(Record, frozen=True):
    sentence: str
    """What the host's state shows. It never shows the NAT itself, which lies outside."""
    fix: str


def enclosure_of(system: System, participant: Participant) -> Enclosure | None:
    state = system.window.host_state(participant)
    ways_out = (route for route in state.routes if route.destination == "0.0.0.0/0" and route.gateway)
    way_out = min(ways_out, key=lambda route: route.metric, default=None)
    if not way_out or not state.process_of(participant) or way_out.interface not in state.interfaces:
        return None
    place, is_veth = system.place_of(participant), state.interfaces[way_out.interface].is_veth
    if state.kernel == "Docker Desktop":
        return Enclosure(f"{place} runs in the virtual machine of Docker Desktop, which has a NAT.", _DESKTOP_FIX)
    if is_veth:
        sentence = f"The default route of {place} leads through a veth, as in a container with a network of its own."
        fix = f"{_CONTAINER_FIX} It runs in WSL 2. {_WSL_FIX}" if state.kernel else _CONTAINER_FIX
        return Enclosure(f"{sentence} Such a network is usually behind a NAT.", fix)
    if state.kernel and "loopback0" not in state.interfaces:  # which WSL has only with mirrored networking
        return Enclosure(f"{place} runs in WSL 2, which by default is behind a NAT.", _WSL_FIX)
    return None


def calls_from_enclosure(system: System, at: Break) -> Enclosure | None:
    """Return the enclosure of a client whose Discovery Server lies outside it, unless more is known of that server."""
    client, links = participant_of(at.senders[0]), system.links
    state = system.window.host_state(client)
    if not (enclosure := enclosure_of(system, client)) or not state.addresses.issuperset(announced_addresses(client)):
        return None
    for probe in at.detail:
        route = state.route_to(probe.address)
        if not (route and route.gateway) or route.gateway in links.vain_arp or probe.address in state.addresses:
            return None
        if links.icmp_errors.get(probe.address) or links.last_unicast([probe.address], state.addresses):
            return None
    return None if any(running_servers(system, at)) else enclosure
