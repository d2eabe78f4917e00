"""The network interfaces of this machine, through Scapy."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct as Record

from ..errors import InputError

#: The name that stands for every interface.
ANY = "any"
#: The name that stands for Fast DDS's shared memory.
SHM = "shm"
SHM_FOLDER = "/dev/shm"


class InterfaceInfo(Record):
    name: str
    addresses: list[str]
    mac: str | None
    up: bool | None


def scapy_settings() -> Any:
    """Load as little of Scapy as sniffing needs, and return its `conf`."""
    logging.getLogger("scapy").setLevel(logging.ERROR)
    import scapy.arch  # noqa: F401 (it loads the platform's sockets and interfaces)
    from scapy.config import conf

    return conf


def interfaces() -> list[InterfaceInfo]:
    known = scapy_settings().ifaces
    known.reload()
    is_linux = sys.platform == "linux"
    return [
        InterfaceInfo(
            found.name, [*found.ips[4], *found.ips[6]], found.mac or None, "UP" in found.flags if is_linux else None
        )
        for found in known.values()
    ]


def chosen_interfaces(names: Sequence[str]) -> list[Any]:
    """Return Scapy's interface for each name, or for `any` those that are up."""
    is_up = {found.name: found.up is not False for found in interfaces()}
    if ANY in names:
        names = [name for name, up in is_up.items() if up]
    for name in names:
        if name not in is_up:
            raise InputError(f"there is no interface {name!r}; this machine has {', '.join(is_up)}")
        if not is_up[name]:
            raise InputError(f"the interface {name} is down")
    if not names:
        raise InputError("no interface is up")
    return [scapy_settings().ifaces.dev_from_name(name) for name in dict.fromkeys(names)]


@contextmanager
def opening(name: str) -> Iterator[None]:
    """Turn the failures of opening a socket on an interface into advice."""
    from scapy.error import Scapy_Exception

    try:
        yield
    except PermissionError as error:
        program = Path(sys.argv[0]).resolve() if Path(sys.argv[0]).name == "rtpslens" else "rtpslens"
        raise InputError(
            f"no permission to capture on {name}: run it as root (`sudo {program} ...`), or let tcpdump capture:"
            " `sudo tcpdump -i INTERFACE -U -w - | rtpslens analyze -`. Only `-i shm` needs no root"
        ) from error
    except (OSError, Scapy_Exception) as error:
        raise InputError(f"cannot capture on {name}: {getattr(error, 'strerror', None) or error}") from error
