"""Stand-ins for IP and MAC addresses.

Two addresses that share their first bits get stand-ins that share as many, so subnets survive. An address also stays
in its class: a private one is still private, and a multicast group is still a group.
"""

from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from ..model.basics.addresses import STOCK_NETWORKS
from ..wire.primitives import ip_text
from .key import Key

_IPV4_MAPPED = bytes(10) + b"\xff\xff"
#: These name nobody, and stay as they are: no address, loopback, broadcast, and the groups of RTPS and of the link.
_UNCHANGED = [
    ip_network(text)
    for text in """0.0.0.0/32 127.0.0.0/8 255.255.255.255/32 224.0.0.0/24 239.255.0.1/32
    ::/127 ff02::/112 ff02::ffff:efff:1/128 ff1e::ffff:efff:1/128""".split()  # noqa: SIM905
]
#: An address gets its stand-in within the smallest of these that holds it.
_CLASSES = sorted(
    (
        *_UNCHANGED,
        *STOCK_NETWORKS,
        *map(ip_network, ("0.0.0.0/0", "0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12")),
        *map(ip_network, ("192.168.0.0/16", "224.0.0.0/4", "239.0.0.0/8", "240.0.0.0/4")),
        *map(ip_network, ("::/0", "2000::/3", "fc00::/7", "fe80::/64", "ff00::/8", "ff02::/16")),
    ),
    key=lambda network: -network.prefixlen,
)


def scrambled_bits(key: Key, purpose: str, value: bytes, kept: int) -> bytes:
    """Scramble the bits after the first `kept`.

    Whether a bit flips depends only on the key and on the bits before it, so addresses with a common prefix still
    have one. The first scrambled bit always flips.
    """
    width, number = 8 * len(value), int.from_bytes(value, "big")
    flips = 0
    for index in range(kept, width):
        before = (number >> width - index | 1 << index).to_bytes(len(value), "big")
        flips = flips << 1 | (index == kept or key.draw(purpose, before, 1)[0] & 1)
    return (number ^ flips).to_bytes(len(value), "big")


def _class_of(packed: bytes) -> IPv4Network | IPv6Network:
    address = ip_address(packed)
    return next(network for network in _CLASSES if address in network)


class Addresses:
    def __init__(self, key: Key) -> None:
        self._key = key
        self.ip = lru_cache(1 << 14)(self._ip)

    def _ip(self, packed: bytes) -> bytes:
        """Return the stand-in for an address of 4 or 16 bytes."""
        if packed.startswith(_IPV4_MAPPED):
            return _IPV4_MAPPED + self.ip(packed[12:])
        network = _class_of(packed)
        if network in _UNCHANGED or network.num_addresses == 1:
            return packed
        stand_in = scrambled_bits(self._key, "address", packed, network.prefixlen)
        while _class_of(stand_in) != network:  # it fell into a smaller class
            stand_in = scrambled_bits(self._key, "address", stand_in, network.prefixlen)
        self._key.record("addresses", ip_text(stand_in), ip_text(packed))
        return stand_in

    def mac(self, mac: bytes) -> bytes:
        """Return the stand-in for a MAC address.

        It is a locally administered address, and a multicast address stays a multicast address.
        """
        if mac in (bytes(6), b"\xff" * 6, b"\x01\x00\x5e\x7f\x00\x01"):  # none, broadcast, and that of 239.255.0.1
            return mac
        drawn = self._key.draw("mac", mac, 6)
        stand_in = bytes([drawn[0] & 0xFC | 0x02 | mac[0] & 0x01]) + drawn[1:]
        self._key.record("macs", stand_in.hex(":"), mac.hex(":"))
        return stand_in
