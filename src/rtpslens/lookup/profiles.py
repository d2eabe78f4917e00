"""What a configuration says about the ports of one kind of participant, whoever the vendor is."""

from collections.abc import Iterable

from msgspec import Struct as Record

from ..errors import InputError
from ..wire.ports import PortKind, PortMapping
from .xml_tree import Element


class Profile(Record):
    mapping: PortMapping = PortMapping()
    domain: int = 0
    indices: range | None = None
    """None: any that the domain has room for."""
    most_indices: int | None = None
    """A vendor's default limit on those."""
    probed: int | None = None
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
    """`names` gives our name for each of the vendor's. A later setting wins."""
    mapping = PortMapping()
    for setting in settings:
        number = setting.number()
        try:
            mapping = PortMapping.parse(f"{names[setting.name]}={number}", mapping)
        except InputError as error:
            raise setting.error(f"gives an impossible {error}") from None
    return mapping


def refuse_strangers(groups: Iterable[Element], known: Iterable[str]) -> None:
    """A misspelt constant would otherwise give the default ports in silence."""
    for child in (child for group in groups for child in group.children):
        if child.name not in known:
            raise child.error("is not one of the port settings")
