"""What a configuration says about the ports of one kind of participant, whoever the vendor is."""

from collections.abc import Iterable

from msgspec import Struct as Record

from ..errors import InputError
from ..wire.ports import PortKind, PortMapping
from .xml_tree import Element


class Profile(Record):
    mapping: PortMapping = PortMapping()
    domain: int | None = None
    """None if neither the user nor the configuration names one."""
    has_reader_ports: bool = True
    """Whether the participant may be Fast DDS over UDP, which gives some readers a port of their own."""
    indices: range | None = None
    """The participant indices that the participant may take. None means all that the domain has room for."""
    most_indices: int | None = None
    """The vendor's default limit on the number of indices."""
    peer_range: int | None = None
    """How many participant indices it tries at an initial peer."""
    listed: dict[PortKind, list[int]] = {}
    """Ports that the configuration gives explicitly. A 0 among them stands for the port that the formula gives."""
    one_socket: bool = False
    """Whether all traffic arrives at the discovery multicast port."""
    tcp: list[int] = []
    ipv6: bool = False
    obstacle: str | None = None
    """Why no fixed list of ports can work, and what to change."""
    notes: list[str] = []


def mapping_in(settings: Iterable[Element], names: dict[str, str]) -> PortMapping:
    """Read a port mapping. `names` gives our name for each of the vendor's constants, and a later setting wins."""
    mapping = PortMapping()
    for setting in settings:
        number = setting.number()
        try:
            mapping = PortMapping.parse(f"{names[setting.name]}={number}", mapping)
        except InputError as error:
            raise setting.error(f"gives an impossible {error}") from None
    return mapping


def refuse_unknown_settings(groups: Iterable[Element], known: Iterable[str]) -> None:
    """Refuse an unknown port setting. A misspelt name would otherwise silently give the default ports."""
    for child in (child for group in groups for child in group.children):
        if child.name not in known:
            raise child.error("is not one of the port settings")
