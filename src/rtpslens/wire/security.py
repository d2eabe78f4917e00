"""What DDS Security sends in clear text: the tokens in an announcement, and the authentication handshake.

The sections are those of DDS Security 1.1.
"""

import re
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, Literal

from construct import ConstructError
from msgspec import Struct as Record

from . import extensions
from .discovery import ParticipantData
from .parameters import Pid, decode_parameter
from .primitives import ORDERS

HandshakeKind = Literal["request", "reply", "final"]
#: By the end of a token's class id (section 9.3.2.5).
_KINDS: dict[str, HandshakeKind] = {"Req": "request", "Reply": "reply", "Final": "final"}
_VALIDITY = re.compile(rb"<not_before>\s*([\d:T-]{19})[^<]*</not_before>\s*<not_after>\s*([\d:T-]{19})")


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


def _announced(data: ParticipantData, pid: int) -> Any:
    """Decode a parameter of an announcement. The byte order is the one in which the token's lengths are valid."""
    items = [item for item in data.security_parameters if item.pid == pid]
    decoded = (decode_parameter(item, order, data.vendor_id) for item in items for order in ("<", ">"))
    return next((value for _, value in filter(None, decoded)), None)


#: The token and the property in it that name the CA for each purpose.
AUTHORITY_PROPERTIES = {
    "identity": (Pid.IDENTITY_TOKEN, "dds.ca.sn"),
    "permissions": (Pid.PERMISSIONS_TOKEN, "dds.perm_ca.sn"),
}


def authorities(data: ParticipantData) -> dict[str, str]:
    """Return the names of the CAs that a participant trusts for `identity` and `permissions`, if it announces them."""
    names = {}
    for purpose, (pid, key) in AUTHORITY_PROPERTIES.items():
        token = _announced(data, pid)
        if name := dict(map(tuple, token.properties if token else ())).get(key):
            names[purpose] = ", ".join(sorted(filter(None, map(str.strip, re.split("[/,]", name)))))
    return names


def protection(data: ParticipantData) -> bytes | None:
    """Return the attributes that a participant takes from its governance document. Peers must have the same."""
    return next((item.value for item in data.security_parameters if item.pid == Pid.PARTICIPANT_SECURITY_INFO), None)


def validities(message: Handshake) -> dict[str, tuple[datetime, datetime]]:
    """Return the first and last moment at which each readable document of a handshake message is valid."""
    import ssl  # these two are slow to load, and only a failed handshake needs them

    from scapy.layers.x509 import X509_Cert

    found = {}
    with suppress(Exception):  # Scapy's ASN.1 decoder has no one class for its errors
        pem = message.certificate.decode().strip("\0\n")
        validity = X509_Cert(ssl.PEM_cert_to_DER_cert(pem)).tbsCertificate.validity
        found["certificate"] = (_in_utc(validity.not_before.datetime), _in_utc(validity.not_after.datetime))
    with suppress(ValueError):
        grants = [
            [datetime.fromisoformat(text.decode()) for text in pair] for pair in _VALIDITY.findall(message.permissions)
        ]
        if grants:
            starts, ends = zip(*grants, strict=True)
            found["permissions document"] = (_in_utc(min(starts)), _in_utc(max(ends)))
    return found


def _in_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)
