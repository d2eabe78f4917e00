"""What DDS Security sends in clear text: the tokens in an announcement, and the authentication handshake.

The sections are those of DDS Security 1.1.
"""

from typing import Literal

from construct import ConstructError
from msgspec import Struct as Record

from . import extensions
from .primitives import ORDERS

HandshakeKind = Literal["request", "reply", "final"]
#: By the end of a token's class id (section 9.3.2.5).
_KINDS: dict[str, HandshakeKind] = {"Req": "request", "Reply": "reply", "Final": "final"}


class Handshake(Record, frozen=True):
    """One of the three messages of a handshake. The final one carries no documents."""

    destination: bytes
    """The prefix of the participant that it is for."""
    kind: HandshakeKind
    certificate: bytes
    """The sender's identity, as PEM."""
    permissions: bytes
    """The sender's signed permissions document."""


def parse_handshake(payload: bytes) -> Handshake | None:
    """Decode a sample of the stateless message writer. Return None for any other message, or a broken one."""
    try:
        message = extensions.generic_message(ORDERS[payload[1] & 1]).parse(payload[4:])
        token = message.holder[0]
    except (ConstructError, IndexError):
        return None
    if (kind := _KINDS.get(token.class_id.rpartition("+")[2])) is None:
        return None
    values = {item.name: item.bytes for item in token.binary_property}
    destination = message.destination_participant_guid[:12]
    return Handshake(destination, kind, values.get("c.id", b""), values.get("c.perm", b""))
