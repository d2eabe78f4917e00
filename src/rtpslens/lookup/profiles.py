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
    """It may be Fast DDS over UDP, which gives some readers a port of their own."""
    indices: range | None = None
    """The participant indices that it may take. None stands for all that the domain has room for."""
    most_indices: int | None = None
    """The vendor's default limit on the number of indices."""
    peer_range: int | None = None
    """How many indices it tries at an initial peer."""
    listed: dict[PortKind, list[int]] = {}
    """Ports that are spelt out, in place of the formula's. A 0 among them stands for the formula's."""
    one_socket: bool = False
    """Everything arrives at the discovery multicast port."""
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
    """Refuse an unknown port setting: a misspelt constant would otherwise give the default ports in silence."""
    for child in (child for group in groups for child in group.children):
        if child.name not in known:
            raise child.error("is not one of the port settings")
