"""What each vendor puts in a GUID prefix.

The vendor comes from the message header, never from the prefix: several layouts do not start with it.
"""

import ipaddress
from collections.abc import Iterable

from construct import ConstructError, Struct
from msgspec import Struct as Record

from . import vendors
from .discovery import ParticipantData
from .primitives import Locator, ip_text

#: Fast DDS's host id when no interface was up. Every offline machine has it.
OFFLINE_HOST_ID = b"\x7f\x01"
#: Linux's PID_MAX_LIMIT. A larger number where a pid should be shows that the layout is another.
_MAX_PID = 1 << 22


def layouts() -> dict[str, Struct]:
    """Return the schema of each generated layout, by its name."""
    return {layout.name: layout.schema for vendor in vendors.KNOWN for layout in vendor.prefix_layouts}


class Prefix(Record, frozen=True):
    """What a prefix says. Each field is None where its layout has no such thing."""

    layout: str
    """A name from `layouts`, or `configured`, `secured` or `opaque`."""
    host_id: bytes | None = None
    pid: int | None = None
    pid_low16: int | None = None
    random: bytes | None = None
    participant_id: int | None = None
    reuse_counter: int | None = None
    address: str | None = None
    host_key: bytes | None = None
    """The bytes that are equal for all participants on one host, in this vendor's layout."""
    process_key: bytes | None = None
    shared_by: str = "one process"
    """Who has this `process_key`, in words."""


def decode_prefix(prefix: bytes, vendor_id: bytes) -> Prefix:
    """Decode a prefix from its bytes alone. If there is an announcement, `announced_prefix` is more exact."""
    for layout in vendors.of(vendor_id).prefix_layouts:
        try:
            fields = layout.schema.parse(prefix)
        except ConstructError:
            continue
        pid = fields.get("pid")
        # Connext's newer, random prefixes start with its vendor id.
        if pid is not None and not (0 < pid <= _MAX_PID and fields.counter < 1 << 16 and prefix[:2] != vendor_id):
            continue
        address = fields.get("address", bytes(4))
        return Prefix(
            layout=layout.name,
            host_id=fields.get("host_id"),
            pid=pid,
            pid_low16=fields.get("pid_low16", pid and pid & 0xFFFF),
            random=fields.get("random"),
            participant_id=fields.get("participant_id"),
            reuse_counter=fields.get("reuse_counter"),
            address=ip_text(address) if any(address) else None,
            host_key=fields.get("host_id") or fields.get("mac") or fields.get("system_id") or fields.get("address"),
            process_key=prefix[: layout.process_bytes] if layout.process_bytes else None,
            shared_by=layout.shared_by,
        )
    return Prefix("configured" if vendor_id == vendors.FAST_DDS else "opaque")


def is_server_prefix(prefix: bytes) -> bool:
    """The prefix that `fastdds discovery` gives a Discovery Server. Byte 2 is the server's id."""
    return prefix[:2] == b"DS" and prefix[3:12] == b"_EPROSIMA"


def apparent_vendor(prefix: bytes) -> bytes | None:
    """Guess the vendor from the prefix itself, for when there is no RTPS header."""
    if prefix[:2] in vendors.NAMES:
        return prefix[:2]
    if is_server_prefix(prefix):
        return vendors.FAST_DDS
    return vendors.CYCLONE if decode_prefix(prefix, vendors.CYCLONE).layout != "opaque" else None


def announced_prefix(prefix: bytes, data: ParticipantData) -> Prefix:
    """Read a prefix in the light of its announcement, which shows whether it was generated at all.

    Behind a configured prefix, Fast DDS still announces the one that it generated. That gives the host and the
    process, but no participant id or counter, since peers never see those.
    """
    shared_memory = next(filter(None, map(shared_memory_host_id, data.unicast)), None)
    host_id = shared_memory if data.vendor_id == vendors.FAST_DDS else None
    generated = _persistence_prefix(data)
    if data.secured and prefix[0] & 0x80:  # the top bit alone proves nothing: 192.x addresses set it
        layout = "secured"
    elif generated and generated != prefix:
        layout = "configured"
    elif (plain := decode_prefix(prefix, data.vendor_id)).layout != "configured":
        return plain
    else:
        layout = "configured"
    hidden = decode_prefix(generated, vendors.FAST_DDS) if generated else Prefix(layout)
    host_id = hidden.host_id or host_id
    return Prefix(layout, host_id, pid_low16=hidden.pid_low16, host_key=host_id, process_key=hidden.process_key)


def _persistence_prefix(data: ParticipantData) -> bytes | None:
    text = data.properties.get("PID_PERSISTENCE_GUID", "") if data.vendor_id == vendors.FAST_DDS else ""
    try:
        prefix = bytes(int(part, 16) for part in text.partition("|")[0].split("."))
    except ValueError:
        return None
    return prefix if len(prefix) == 12 else None


def shared_memory_host_id(locator: Locator) -> bytes | None:
    """The host id in a Fast DDS shared-memory locator, whose kind is 16 in 2.x and 16 + the major version later."""
    return locator.address[1:3] if 16 <= locator.kind < 32 and locator.address[:1] in b"UM" else None


def host_id_of(addresses: Iterable[str]) -> bytes:
    """The host id that Fast DDS computes from a machine's IPv4 addresses.

    It takes those of the running interfaces but loopback, in the system's order.
    """
    import hashlib  # slow to load, and seldom needed

    hashed = b"".join(bytes(12) + ipaddress.IPv4Address(address).packed for address in addresses)
    if not hashed:
        return OFFLINE_HOST_ID
    digest, folded = hashlib.md5(hashed, usedforsecurity=False).digest(), 0
    for at in range(0, len(digest), 2):
        folded ^= int.from_bytes(digest[at : at + 2], "big")
    return folded.to_bytes(2, "little")
