"""What the capture and the visitor's process say to each other, as one JSON object a line."""

from msgspec import Struct as Record

from ..wire.ports import PortMapping


class Peer(Record, frozen=True):
    """A participant's discovery port, at the address that it was heard from."""

    address: str
    port: int


class TypeSource(Record):
    """A Fast DDS participant, and the types to ask it for."""

    peer: Peer
    prefix: bytes
    types: dict[bytes, str]
    """Their names, by their complete identifiers."""


class Visit(Record):
    """A request to join one domain, to greet `peers` or to ask `type_sources`.

    Closing the channel asks the visitor to leave at once.
    """

    domain: int
    domain_tag: str
    mapping: PortMapping
    sniffed_addresses: list[str]
    """This host's addresses on the interfaces that are sniffed. The visitor sends on no other network."""
    peers: list[Peer] = []
    type_sources: list[TypeSource] = []


class Outcome(Record):
    """The visitor has left the domain."""

    answered: list[bytes] = []
    """The GUID prefixes of the participants that announced an endpoint to it."""
    missing_types: list[str] = []
    """Types that were offered, but not given when asked for."""
    problems: list[str] = []
