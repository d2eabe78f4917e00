"""Entity ids: the last four bytes of a GUID, as a big-endian number (RTPS 2.5, section 9.3.1)."""

from . import vendors

PARTICIPANT = 0x000001C1
SPDP_WRITER = 0x000100C2
TOPICS_WRITER = 0x000002C2
PUBLICATIONS_WRITER = 0x000003C2
SUBSCRIPTIONS_WRITER = 0x000004C2
HANDSHAKE_WRITER = 0x000201C3
CM_PARTICIPANT_WRITER = vendors.opensplice.CM_PARTICIPANT_WRITER
SECURE_SPDP_WRITER = 0xFF0101C2
SECURE_PUBLICATIONS_WRITER = 0xFF0003C2
SECURE_SUBSCRIPTIONS_WRITER = 0xFF0004C2

#: The built-in writers that announce endpoints, and the kind of endpoint that each announces.
SEDP_WRITERS = {
    PUBLICATIONS_WRITER: "writer",
    SUBSCRIPTIONS_WRITER: "reader",
    SECURE_PUBLICATIONS_WRITER: "writer",
    SECURE_SUBSCRIPTIONS_WRITER: "reader",
}
DISCOVERY_WRITERS = frozenset((SPDP_WRITER, SECURE_SPDP_WRITER, CM_PARTICIPANT_WRITER, *SEDP_WRITERS))
#: The writers of participant messages, by which a participant asserts its liveliness.
LIVELINESS_WRITERS = (0x000200C2, 0xFF0200C2)

#: What each well-known pair of endpoints is for, by the writer's id and the reader's.
_PAIRS = {
    (SPDP_WRITER, 0x000100C7): "SPDP participant",
    (TOPICS_WRITER, 0x000002C7): "SEDP topics",
    (PUBLICATIONS_WRITER, 0x000003C7): "SEDP publications",
    (SUBSCRIPTIONS_WRITER, 0x000004C7): "SEDP subscriptions",
    (0x000200C2, 0x000200C7): "liveliness (participant message)",
    (0x000300C3, 0x000300C4): "type lookup request",
    (0x000301C3, 0x000301C4): "type lookup reply",
    (HANDSHAKE_WRITER, 0x000201C4): "security authentication (stateless message)",
    (0xFF0202C3, 0xFF0202C4): "security key exchange (volatile message)",
    (SECURE_SPDP_WRITER, 0xFF0101C7): "secure SPDP participant",
    (SECURE_PUBLICATIONS_WRITER, 0xFF0003C7): "secure SEDP publications",
    (SECURE_SUBSCRIPTIONS_WRITER, 0xFF0004C7): "secure SEDP subscriptions",
    (0xFF0200C2, 0xFF0200C7): "secure liveliness (participant message)",
    (0xFF0300C3, 0xFF0300C4): "secure type lookup request",
    (0xFF0301C3, 0xFF0301C4): "secure type lookup reply",
}
#: By the low six bits of the kind byte (RTPS 2.5, table 9.1).
_KINDS = {
    1: "participant",
    2: "writer with key",
    3: "writer without key",
    4: "reader without key",
    7: "reader with key",
    8: "writer group",
    9: "reader group",
}


def entity_of(guid: bytes) -> int:
    return int.from_bytes(guid[12:16], "big")


def guid_of(prefix: bytes, entity: int) -> bytes:
    return prefix + entity.to_bytes(4, "big")


def builtin_reader_of(writer: int) -> int:
    return next(reader for known, reader in _PAIRS if known == writer)


def is_user(entity: int) -> bool:
    """Whether the application made the entity, which is then neither built in nor a vendor's own."""
    return entity & 0xFF in (0x02, 0x03, 0x04, 0x07)


def is_keyed(entity: int) -> bool:
    return entity & 0x0F in (0x02, 0x07)


def kind_name(entity: int) -> str:
    """Describe an entity's kind, which is its last byte."""
    origin = ("user", "vendor-specific", "vendor-specific", "built-in")[entity >> 6 & 3]
    return f"{origin} {_KINDS.get(entity & 0x3F, 'entity')}" if entity else "unknown"


def role(entity: int, vendor_id: bytes | None = None) -> str | None:
    """What a well-known entity is for."""
    if entity == PARTICIPANT:
        return "the participant itself"
    for pair, purpose in (*_PAIRS.items(), *vendors.of(vendor_id or b"").entities.items()):
        if entity in pair:
            return f"{purpose} {'writer' if entity == pair[0] else 'reader'}"
    return "statistics writer" if vendor_id == vendors.FAST_DDS and entity & 0xFF == 0x62 else None
