"""Stand-ins for GUID prefixes, field by field in each vendor's layout.

Prefixes that shared a host or a process still do, and pids, participant ids and reuse counters stay. A Fast DDS host id
that followed from its host's addresses follows from their stand-ins.
"""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address
from itertools import permutations

from ..model import Participant
from ..model.identity.host_evidence import MOST_ORDERED, host_evidence_of
from ..wire import prefixes, vendors
from ..wire.primitives import ip_text
from .addresses import Addresses, scrambled_bits
from .key import Key

#: The fields of a prefix that stay as they are.
_KEPT_FIELDS = {"vendor", "pid", "pid_low16", "participant_id", "reuse_counter", "counter", "local_id", "serial"}


class Guids:
    def __init__(self, key: Key, addresses: Addresses, participants: Iterable[Participant]) -> None:
        self._key, self._addresses = key, addresses
        self._vendors: dict[bytes, bytes] = {}
        self._host_ids = {
            bytes.fromhex(original): bytes.fromhex(stand_in)
            for stand_in, original in key.stand_ins.get("host_ids", {}).items()
        }
        self.prefix = lru_cache(1 << 14)(self._prefix)
        for participant in participants:
            self._vendors[participant.prefix] = participant.vendor_id
            if (host_id := participant.decoded.host_id) and host_id not in self._host_ids:
                evidence = host_evidence_of(participant)
                self._follow_addresses(host_id, evidence.listed or evidence.sources)

    def _follow_addresses(self, host_id: bytes, addresses: Iterable[str]) -> None:
        ipv4 = sorted(address for address in addresses if ":" not in address)
        if not 0 < len(ipv4) <= MOST_ORDERED:
            return
        for order in permutations(ipv4):
            if prefixes.host_id_of(order) == host_id:
                stand_ins = [ip_text(self._addresses.ip(IPv4Address(address).packed)) for address in order]
                self._assign(host_id, prefixes.host_id_of(stand_ins))
                return

    def _assign(self, host_id: bytes, stand_in: bytes) -> None:
        """Choose a stand-in for a host id. Two host ids never share one, since that would look like a collision."""
        taken = self._key.stand_ins.get("host_ids", {})
        while (stand_in.hex() in taken and len(taken) < 1 << 15) or stand_in == prefixes.OFFLINE_HOST_ID:
            stand_in = self._key.draw("host id", stand_in + host_id, 2)
        self._host_ids[host_id] = stand_in
        self._key.record("host_ids", stand_in.hex(), host_id.hex())

    def host_id(self, host_id: bytes) -> bytes:
        if host_id == prefixes.OFFLINE_HOST_ID:
            return host_id
        if host_id not in self._host_ids:
            self._assign(host_id, self._key.draw("host id", host_id, 2))
        return self._host_ids[host_id]

    def guid(self, guid: bytes) -> bytes:
        """Return the stand-in for a GUID. Its entity id is not changed."""
        return self.prefix(guid[:12]) + guid[12:]

    def _prefix(self, prefix: bytes) -> bytes:
        if not any(prefix) or prefixes.is_server_prefix(prefix):
            return prefix
        vendor_id = self._vendors.get(prefix) or prefixes.apparent_vendor(prefix) or b""
        name = prefixes.decode_prefix(prefix, vendor_id).layout
        layout = next((layout for layout in vendors.of(vendor_id).prefix_layouts if layout.name == name), None)
        if layout is None:  # the top bit says whether DDS Security made it
            stand_in = scrambled_bits(self._key, "prefix", prefix, 16 if prefix[:2] == vendor_id else 1)
        else:
            stand_in = b""
            for field in layout.schema.subcons:
                stand_in += self._field(field.name, prefix[len(stand_in) : len(stand_in) + field.sizeof()])
        self._key.record("prefixes", stand_in.hex(), prefix.hex())
        return stand_in

    def _field(self, name: str, value: bytes) -> bytes:
        if name in _KEPT_FIELDS:
            return value
        if name == "host_id":
            return self.host_id(value)
        if name == "address":
            return self._addresses.ip(value)
        if name == "mac":
            return self._addresses.mac(value)
        return scrambled_bits(self._key, name, value, 0)
