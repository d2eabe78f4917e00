"""Entity ids: the last four bytes of a GUID, as a big-endian number (RTPS 2.5, section 9.3.1)."""

PARTICIPANT = 0x000001C1
SPDP_WRITER = 0x000100C2
PUBLICATIONS_WRITER = 0x000003C2
SUBSCRIPTIONS_WRITER = 0x000004C2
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


def entity_of(guid: bytes) -> int:
    return int.from_bytes(guid[12:16], "big")


def guid_of(prefix: bytes, entity: int) -> bytes:
    return prefix + entity.to_bytes(4, "big")


def is_user(entity: int) -> bool:
    """Made by the application: neither built in nor a vendor's own."""
    return entity & 0xFF in (0x02, 0x03, 0x04, 0x07)


def is_keyed(entity: int) -> bool:
    return entity & 0x0F in (0x02, 0x07)
