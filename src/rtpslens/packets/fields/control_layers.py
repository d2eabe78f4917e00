"""The fields of ARP, ICMP and IGMP, which tell what a network does with RTPS."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..batch import Batch, Column, Rows, column_of, placed, remembered
from .checksums import checksum
from .field_types import IPV4, MAC, NUMBER, PROTOCOL, hexadecimal
from .layers import add, protocol
from .network_layers import ETHER_TYPES
from .registry import Finder, define, number, span
from .tree_order import begin_lines

begin_lines(__name__)

ICMP_TYPES = {
    0: "Echo (ping) reply",
    3: "Destination unreachable",
    8: "Echo (ping) request",
    11: "Time-to-live exceeded",
}
IGMP_V3_REPORT = 0x22
IGMP_VERSIONS = {0x12: 1, 0x16: 2, 0x17: 2, IGMP_V3_REPORT: 3}

arp = protocol("arp", "Address Resolution Protocol")
add("arp.hw.type", NUMBER, "Hardware type", number(arp, 0, 2))
add("arp.proto.type", hexadecimal(4), "Protocol type", number(arp, 2, 2), names=ETHER_TYPES)
add("arp.hw.size", NUMBER, "Hardware size", number(arp, 4, 1))
add("arp.proto.size", NUMBER, "Protocol size", number(arp, 5, 1))
add("arp.opcode", NUMBER, "Opcode", number(arp, 6, 2), names={1: "request", 2: "reply"})
for _side, _label, _at in (("src", "Sender", 8), ("dst", "Target", 18)):
    add(f"arp.{_side}.hw_mac", MAC, f"{_label} MAC address", span(arp, _at, 6))
    add(f"arp.{_side}.proto_ipv4", IPV4, f"{_label} IP address", number(arp, _at + 6, 4))

icmp = protocol("icmp", "Internet Control Message Protocol")
add("icmp.type", NUMBER, "Type", number(icmp, 0, 1), names=ICMP_TYPES)
add("icmp.code", NUMBER, "Code", number(icmp, 1, 1))
add("icmp.checksum", hexadecimal(4), "Checksum", number(icmp, 2, 2))
checksum("icmp", 2, "icmp.checksum_bad", "Warning", "ICMP")


def _too_big(batch: Batch) -> Rows:
    rows = icmp(batch)
    return rows.where(batch.numbers(rows.start, 2) == 0x0304)


add("icmp.mtu", NUMBER, "MTU of next hop", number(_too_big, 6, 2))


def _icmpv6(batch: Batch) -> Rows:
    return batch.rows("icmpv6")


# The tree shows ICMPv6 through Scapy, which knows much more of it.
define("icmpv6", PROTOCOL, "ICMPv6").place(None, span(_icmpv6))
define("icmpv6.type", NUMBER, "Type").place(None, number(_icmpv6, 0, 1))
define("icmpv6.code", NUMBER, "Code").place(None, number(_icmpv6, 1, 1))


class GroupRecord(NamedTuple):
    at: int
    kind: int | None
    """What an IGMPv3 report does with the group."""
    sources: int
    group: int


def igmp_version(message: bytes) -> int:
    """Return the IGMP version.

    The versions' queries differ only in their size, except that version 1 has no response time.
    """
    return IGMP_VERSIONS.get(message[0]) or (3 if len(message) >= 12 else 2 if message[1] else 1)


def group_records(message: bytes) -> Iterator[GroupRecord]:
    """Yield the groups of an IGMP message. Only a report of version 3 has several (RFC 3376, section 4.2)."""
    if message[0] != IGMP_V3_REPORT:
        yield GroupRecord(0, None, 0, int.from_bytes(message[4:8], "big"))
        return
    at = 8
    for _ in range(int.from_bytes(message[6:8], "big")):
        if at + 8 > len(message):
            return
        sources = int.from_bytes(message[at + 2 : at + 4], "big")
        yield GroupRecord(at, message[at], sources, int.from_bytes(message[at + 4 : at + 8], "big"))
        at += 8 + 4 * (sources + message[at + 1])


igmp = protocol("igmp", "Internet Group Management Protocol")


def _versions(batch: Batch) -> Column:
    rows = igmp(batch)
    versions = [igmp_version(batch.data[start:end]) for start, end in rows.each("start", "end")]
    return column_of(rows.frame, rows.start, 0, np.array(versions, np.int64))


@remembered
def _records(batch: Batch) -> list[tuple[int, int, GroupRecord]]:
    places = igmp(batch).each("frame", "start", "end")
    return [(frame, start, record) for frame, start, end in places for record in group_records(batch.data[start:end])]


def _of_records(name: str, offset: int, size: int) -> Finder:
    def find(batch: Batch) -> Column:
        found = [each for each in _records(batch) if getattr(each[2], name) is not None]
        places = [(frame, start + record.at + offset, size) for frame, start, record in found]
        return placed(places, np.array([getattr(record, name) for _, _, record in found], np.int64))

    return find


add("igmp.version", NUMBER, "IGMP Version", _versions)
add("igmp.type", hexadecimal(2), "Type", number(igmp, 0, 1))
add("igmp.checksum", hexadecimal(4), "Checksum", number(igmp, 2, 2))
checksum("igmp", 2, "igmp.bad_checksum", "Error", "IGMP")
add("igmp.record_type", NUMBER, "Record Type", _of_records("kind", 0, 1))
add("igmp.maddr", IPV4, "Multicast Address", _of_records("group", 4, 4))
