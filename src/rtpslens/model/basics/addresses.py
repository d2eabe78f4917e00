"""What kind of address an IP address is."""

from functools import lru_cache
from ipaddress import IPv4Address, ip_address, ip_network

#: Docker hands out 172.17.0.0/16 and the networks after it, each from its lowest address up.
_DOCKER = [ip_network(f"172.{second}.0.0/24") for second in range(17, 32)]
#: What libvirt, LXC, VirtualBox, a Jetson's USB port and many routers give every machine.
_GATEWAYS = [ip_network(ip) for ip in ("192.168.122.1", "10.0.3.1", "192.168.56.1", "192.168.55.1", "fe80::1")]
STOCK_NETWORKS = (*_DOCKER, *_GATEWAYS)

_HOME = ip_network("192.168.0.0/16")

_parsed = lru_cache(maxsize=8192)(ip_address)


@lru_cache(maxsize=8192)
def is_loopback(ip: str) -> bool:
    return _parsed(ip).is_loopback


def is_multicast(ip: str) -> bool:
    return _parsed(ip).is_multicast


def names_a_machine(ip: str) -> bool:
    return not (is_loopback(ip) or is_multicast(ip) or _parsed(ip).is_unspecified)


def is_link_local(ip: str) -> bool:
    return _parsed(ip).is_link_local


@lru_cache(maxsize=8192)
def is_container(ip: str) -> bool:
    """Whether this is an address on a container bridge, which many machines can have at once."""
    return any(_parsed(ip) in network for network in _DOCKER)


@lru_cache(maxsize=8192)
def is_stock(ip: str) -> bool:
    """Whether this is a default address of a virtual interface, such as docker0's.

    Many machines have it, so it identifies none of them.
    """
    return any(_parsed(ip) in network for network in STOCK_NETWORKS)


@lru_cache(maxsize=8192)
def network_of(ip: str) -> str:
    """Guess the network of an address, since RTPS announces no netmask: a /16 for IPv4, and one network for all of
    IPv6.
    """
    return str(ip_network(f"{ip}/16", strict=False)) if isinstance(_parsed(ip), IPv4Address) else "IPv6"


def usual_subnet(ip: str) -> str:
    """Return the largest subnet that such an address usually has: a /24 in 192.168.0.0/16, else its rough network."""
    return str(ip_network(f"{ip}/24", strict=False)) if _parsed(ip) in _HOME else network_of(ip)
