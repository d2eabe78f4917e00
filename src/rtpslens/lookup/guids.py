"""What the bytes of one GUID mean."""

import re
from collections.abc import Iterator

from msgspec import Struct as Record

from ..errors import InputError
from ..wire import entities, prefixes, vendors

#: For each field of a layout: its label, and how its value is put.
_MEANINGS = {
    "host_id": ("host id", "{}, a hash of the IPv4 addresses at start"),
    "pid": ("pid", "{}"),
    "pid_low16": ("pid bits", "{}, the pid modulo 65536"),
    "random": ("random", "{}"),
    "participant_id": ("participant id", "{}, in the process; not the port index"),
    "reuse_counter": ("reuse counter", "{}, earlier uses of this id in the process"),
    "instance": ("instance", "{}, drawn once for each process and domain"),
    "address": ("IPv4 address", "{}"),
    "counter": ("counter", "{}, within the process"),
    "mac": ("MAC address", "{}"),
    "system_id": ("system id", "{}, one for each federation or single process"),
    "local_id": ("local id", "{}"),
    "serial": ("serial", "{}"),
}
_UNREADABLE = {
    "configured": "set by configuration, so it tells nothing of the host or the process",
    "secured": "derived from the certificate by DDS Security",
    "opaque": "no known layout",
}
BEFORE_ENABLING = (
    "A GUID that Fast DDS logs before the participant is enabled has counter 0. "
    "If the process had used the id before, the wire shows a higher counter and never this GUID."
)
OFFLINE = "Host id 7f01 means that the process started with no IPv4 address up. Every offline machine has it."


class Field(Record):
    offset: int
    size: int
    name: str
    meaning: str


class Guid(Record):
    """A decoded GUID or prefix. A value that its layout does not have is None."""

    guid: str | None
    guid_prefix: str
    vendor_id: str | None
    vendor: str | None
    layout: str
    host_id: str | None
    address: str | None
    pid: int | None
    pid_low16: int | None
    random: str | None
    participant_id: int | None
    reuse_counter: int | None
    entity_key: str | None
    entity_kind: str | None
    entity_role: str | None
    fields: list[Field]
    notes: list[str]


def vendor_named(text: str) -> bytes:
    """Return the id of the vendor that the user names."""
    if vendor := vendors.named(text):
        return vendor.id
    raise InputError(f"unknown vendor {text!r}; give fastdds, cyclone, connext, opensplice, opendds, dust or an id")


def explain(guid: bytes, vendor_id: bytes | None = None, announced_layout: str | None = None) -> Guid:
    """Decode a GUID. `announced_layout` comes from a capture, which can show that a prefix was not generated."""
    prefix = guid[:12]
    vendor_id = vendor_id or prefixes.apparent_vendor(prefix)
    decoded = prefixes.decode_prefix(prefix, vendor_id or b"")
    if announced_layout in ("configured", "secured"):
        decoded = prefixes.Prefix(announced_layout)
    fields = list(_prefix_fields(prefix, vendor_id, decoded))
    key = kind = role = None
    if len(guid) == 16:
        entity = entities.entity_of(guid)
        key, kind, role = guid[12:15].hex(), entities.kind_name(entity), entities.role(entity, vendor_id)
        fields += [Field(12, 3, "entity key", key), Field(15, 1, "entity kind", f"{kind}: {role}" if role else kind)]
    notes = {
        "The prefix is all zeros, which stands for an unknown participant.": not any(prefix),
        "The bytes do not name a vendor. If you know it, --vendor chooses the layout.": any(prefix) and not vendor_id,
        OFFLINE: decoded.host_id == prefixes.OFFLINE_HOST_ID,
        BEFORE_ENABLING: decoded.reuse_counter == 0 and not announced_layout,
    }
    return Guid(
        guid=guid.hex() if key else None,
        guid_prefix=prefix.hex(),
        vendor_id=vendor_id.hex() if vendor_id else None,
        vendor=vendors.name(vendor_id) if vendor_id else None,
        layout=decoded.layout,
        host_id=decoded.host_id.hex() if decoded.host_id else None,
        address=decoded.address,
        pid=decoded.pid,
        pid_low16=decoded.pid_low16,
        random=decoded.random.hex() if decoded.random else None,
        participant_id=decoded.participant_id,
        reuse_counter=decoded.reuse_counter,
        entity_key=key,
        entity_kind=kind,
        entity_role=role,
        fields=fields,
        notes=[note for note, applies in notes.items() if applies],
    )


def _prefix_fields(prefix: bytes, vendor_id: bytes | None, decoded: prefixes.Prefix) -> Iterator[Field]:
    vendor = vendors.name(vendor_id or b"")
    if prefixes.is_server_prefix(prefix):
        yield Field(0, 12, "prefix", f"the fixed prefix of Discovery Server {prefix[2]}")
    elif decoded.layout in _UNREADABLE:
        start = 2 if prefix[:2] == vendor_id else 0
        if start:
            yield Field(0, start, "vendor", vendor)
        yield Field(start, 12 - start, "prefix", _UNREADABLE[decoded.layout])
    else:
        layout = prefixes.layouts()[decoded.layout]
        values, offset = layout.parse(prefix), 0
        for part in layout.subcons:
            value = values[part.name]
            if part.name == "address":
                value = decoded.address or "none"
            elif isinstance(value, bytes):
                value = value.hex(":") if part.name == "mac" else value.hex()
            name, meaning = _MEANINGS.get(part.name, ("vendor", vendor))
            yield Field(offset, part.sizeof(), name, meaning.format(value))
            offset += part.sizeof()


def predicted_host_id(text: str) -> tuple[list[str], bytes]:
    """Return the addresses of a list that Fast DDS would hash, without loopback and IPv6, and the host id."""
    from ipaddress import ip_interface

    hashed = []
    for item in re.findall(r"[^\s,;]+", "" if text.strip().lower() == "none" else text):
        try:
            address = ip_interface(item).ip
        except ValueError:
            raise InputError(
                f"{item!r} is not an IP address; give a list such as 10.0.0.5,172.17.0.1, or none"
            ) from None
        if address.version == 4 and str(address) != "127.0.0.1":
            hashed.append(str(address))
    return hashed, prefixes.host_id_of(hashed)
