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
    type_ids: list[bytes]


class DescriptionService(Record):
    """A ROS 2 node's `get_type_description` service, and the types to ask it for."""

    name: str
    has_header: bool
    """The node's middleware expects the request's identity before a request."""
    types: dict[str, str]
    """Their names, by ROS 2's hashes of them."""


class Visit(Record):
    """A request to join one domain, to greet `peers` and call their `services`, and to ask `type_sources`.

    Closing the channel asks the visitor to leave at once.
    """

    domain: int
    domain_tag: str
    mapping: PortMapping
    sniffed_addresses: list[str]
    """This host's addresses on the interfaces that are sniffed. The visitor sends on no other network."""
    peers: list[Peer] = []
    services: list[DescriptionService] = []
    type_sources: list[TypeSource] = []


class Outcome(Record):
    """The visitor has left the domain."""

    answered: list[bytes] = []
    """The GUID prefixes of the participants that announced an endpoint to it."""
    problems: list[str] = []
