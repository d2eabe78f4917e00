"""What kind of address an address is."""

import re

#: Docker hands out 172.17.0.0/16 and the networks after it, each from its lowest address up.
_DOCKER = re.compile(r"172\.(1[7-9]|2\d|3[01])\.0\.\d+")


def is_loopback(ip: str) -> bool:
    return ip.startswith("127.") or ip == "::1"


def names_a_machine(ip: str) -> bool:
    return not is_loopback(ip) and ip not in ("0.0.0.0", "::")


def is_link_local(ip: str) -> bool:
    return ip.startswith(("169.254.", "fe80:"))


def is_container(ip: str) -> bool:
    """An address on a container bridge, which many machines can have at once."""
    return bool(_DOCKER.fullmatch(ip))


def is_stock(ip: str) -> bool:
    """An address that Docker, libvirt, LXC, VirtualBox or a Jetson's USB port gives every machine."""
    return is_container(ip) or ip in ("192.168.122.1", "10.0.3.1", "192.168.56.1", "192.168.55.1", "fe80::1")


def network_of(ip: str) -> str:
    """A rough network, since no mask is announced: a /16, or all of IPv6."""
    return "IPv6" if ":" in ip else ".".join(ip.split(".")[:2])
