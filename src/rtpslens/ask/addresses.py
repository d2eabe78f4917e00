"""Where `--ask` sends to, and from which socket."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple

from ..model import Participant
from ..wire import Locator, PortMapping
from ..wire.primitives import ip_text

#: Many participants answer at once. The system may grant less.
_RECEIVE_BUFFER_BYTES = 4 << 20


class Destination(NamedTuple):
    address: str
    port: int


def _family(address: str) -> socket.AddressFamily:
    return socket.AF_INET if ip_address(address).version == 4 else socket.AF_INET6


def udp_port(locators: Iterable[Locator]) -> int | None:
    return next((locator.socket_port for locator in locators if locator.is_udp), None)


def discovery_destination(participant: Participant) -> Destination | None:
    """Where to greet a participant. The address is one that it sent from, and not whatever it announces."""
    port = udp_port(participant.data.discovery_unicast) if participant.data else None
    addresses = [ip_text(source.address) for source in participant.source_addresses if not source.relayed]
    if not port or not addresses:
        return None
    return Destination(min(addresses, key=lambda address: (ip_address(address).is_loopback, ":" in address)), port)


class HostNetwork:
    """The network of this process. `sniffed_addresses` are this host's addresses on the interfaces that are sniffed."""

    def __init__(self, sniffed_addresses: list[str]) -> None:
        self.sniffed_addresses = sniffed_addresses

    def local_address(self, peer: Destination) -> str | None:
        """Return the address from which a peer is reached, unless that is on a network that is not sniffed."""
        with suppress(OSError), socket.socket(_family(peer.address), socket.SOCK_DGRAM) as probe:
            probe.connect(peer)  # for UDP, this sends nothing
            address: str = probe.getsockname()[0]
            if address in self.sniffed_addresses or address == peer.address:
                return address
        return None

    def open_socket(self, address: str, domain: int, mapping: PortMapping, spares_first: bool) -> socket.socket:
        """Take the domain's first free discovery port, which firewalls and capture filters for DDS let through.

        With `spares_first`, take the last. Without multicast, participants find only those that have the first few.
        """
        opened = socket.socket(_family(address), socket.SOCK_DGRAM)
        with suppress(OSError):
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        for index in sorted(range(mapping.last_index(domain) + 1), reverse=spares_first):
            with suppress(OSError):  # every address, since Fast DDS 2 answers a peer on its own host through loopback
                opened.bind(("", mapping.port("discovery_unicast", domain, index)))
                return opened
        opened.bind(("", 0))
        return opened


class PrivateNetwork(HostNetwork):
    """The private network of `--run`. This process is outside it, and has one UDP socket that was made inside."""

    def __init__(self, inside: socket.socket) -> None:
        super().__init__(["127.0.0.1"])
        self._inside = inside
        inside.bind(("", 0))

    def local_address(self, peer: Destination) -> str | None:
        return peer.address if _family(peer.address) == self._inside.family else None

    def open_socket(self, address: str, domain: int, mapping: PortMapping, spares_first: bool) -> socket.socket:
        return self._inside.dup()
