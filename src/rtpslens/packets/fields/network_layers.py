"""The fields of the link layers and of IP."""

import numpy as np

from ..batch import (
    Batch,
    Column,
    Rows,
    column_of,
    remembered,
)
from .checksums import checksum
from .field_types import BOOLEAN, BYTES, IPV4, IPV6, MAC, NUMBER, PROTOCOL, hexadecimal
from .layers import add, either_end, host_names, noted, protocol
from .notes import note
from .registry import FIELDS, Finder, RowsOf, define, number, span
from .streams import fragment_headers
from .tree_order import begin_lines

begin_lines(__name__)

IP_PROTOCOLS = {1: "ICMP", 2: "IGMP", 6: "TCP", 17: "UDP", 47: "GRE", 58: "ICMPv6"}
ETHER_TYPES = {0x0800: "IPv4", 0x0806: "ARP", 0x8100: "802.1Q Virtual LAN", 0x86DD: "IPv6"}
#: The link types of Linux's `any` interface, with the size of their header, and those with no header at all.
COOKED_LINKS, RAW_LINKS = {113: 16, 276: 20}, (12, 14, 101, 228, 229)


def _cooked(link: int) -> RowsOf:
    def rows_of(batch: Batch) -> Rows:
        rows = batch.frames.where(batch.frames.link == link)
        return rows.where(rows.start + COOKED_LINKS[link] <= rows.end)

    return remembered(rows_of)


_COOKED = {link: _cooked(link) for link in COOKED_LINKS}
_SLL = define("sll", PROTOCOL, "Linux cooked capture")
for _link, _rows in _COOKED.items():
    _SLL.place(0, span(_rows, 0, COOKED_LINKS[_link]))
#: Each field's offset and size, in the first version and in the second.
for _name, _type, _label, _first, _second in (
    ("pkttype", NUMBER, "Packet type", (0, 2), (10, 1)),
    ("hatype", NUMBER, "Link-layer address type", (2, 2), (8, 2)),
    ("halen", NUMBER, "Link-layer address length", (4, 2), (11, 1)),
    ("etype", hexadecimal(4), "Protocol", (14, 2), (0, 2)),
):
    add(f"sll.{_name}", _type, _label, number(_COOKED[113], *_first)).place(1, number(_COOKED[276], *_second))
add("sll.ifindex", NUMBER, "Interface index", number(_COOKED[276], 4, 4))


def _cooked_source(link: int, offset: int) -> Finder:
    def find(batch: Batch) -> Column:
        column = span(_COOKED[link], offset, 6)(batch)
        return column.where(batch.octets[column.at - 1] == 6)

    return find


add("sll.src.eth", MAC, "Source", _cooked_source(113, 6)).place(1, _cooked_source(276, 12))

eth = protocol("eth", "Ethernet II")
either_end("eth", MAC, "addr", {"dst": ("Destination", span(eth, 0, 6)), "src": ("Source", span(eth, 6, 6))})
for _name, _label, _mask in (("lg", "Locally administered", 2), ("ig", "Group address", 1)):
    _either = define(f"eth.{_name}", BOOLEAN, _label)
    for _side, _at in (("dst", 0), ("src", 6)):
        _either.place(None, number(eth, _at, 1, mask=_mask))
        define(f"eth.{_side}.{_name}", BOOLEAN, _label).place(None, number(eth, _at, 1, mask=_mask))
add("eth.type", hexadecimal(4), "Type", number(eth, 12, 2), names=ETHER_TYPES)

vlan = protocol("vlan", "802.1Q Virtual LAN")
add("vlan.priority", NUMBER, "Priority", number(vlan, 0, 2, mask=0xE000))
add("vlan.dei", BOOLEAN, "Drop eligible", number(vlan, 0, 2, mask=0x1000))
add("vlan.id", NUMBER, "ID", number(vlan, 0, 2, mask=0x0FFF))
add("vlan.etype", hexadecimal(4), "Type", number(vlan, 2, 2), names=ETHER_TYPES)

ip = protocol("ip", "Internet Protocol Version 4")
add("ip.version", NUMBER, "Version", number(ip, 0, 1, mask=0xF0))
add("ip.hdr_len", NUMBER, "Header Length", number(ip, 0, 1, mask=0x0F, scale=4))
add("ip.dsfield", hexadecimal(2), "Differentiated Services Field", number(ip, 1, 1))
add("ip.dsfield.dscp", NUMBER, "Differentiated Services Codepoint", number(ip, 1, 1, mask=0xFC), 2)
add("ip.dsfield.ecn", NUMBER, "Explicit Congestion Notification", number(ip, 1, 1, mask=0x03), 2)
add("ip.len", NUMBER, "Total Length", number(ip, 2, 2))
add("ip.id", hexadecimal(4), "Identification", number(ip, 4, 2))
add("ip.flags", hexadecimal(2), "Flags", number(ip, 6, 1, mask=0xE0))
define("ip.flags.rb", BOOLEAN, "Reserved bit").place(None, number(ip, 6, 1, mask=0x80))
add("ip.flags.df", BOOLEAN, "Don't fragment", number(ip, 6, 1, mask=0x40), 2)
add("ip.flags.mf", BOOLEAN, "More fragments", number(ip, 6, 1, mask=0x20), 2)
add("ip.frag_offset", NUMBER, "Fragment Offset", number(ip, 6, 2, mask=0x1FFF), about="In units of 8 bytes")
add("ip.ttl", NUMBER, "Time to Live", number(ip, 8, 1))
add("ip.proto", NUMBER, "Protocol", number(ip, 9, 1), names=IP_PROTOCOLS)
add("ip.checksum", hexadecimal(4), "Header Checksum", number(ip, 10, 2))
checksum("ip", 10, "ip.checksum_bad.expert", "Error", "IPv4")
either_end(
    "ip",
    IPV4,
    "addr",
    {"src": ("Source Address", number(ip, 12, 4)), "dst": ("Destination Address", number(ip, 16, 4))},
)
host_names("ip")


def _low_ttl(batch: Batch) -> Column:
    column = number(ip, 8, 1)(batch)
    is_unicast = batch.octets[column.at + 8] >> 4 != 0xE
    return noted(column, (column.values < 5) & is_unicast, '"Time To Live" only {}'.format)


note("ip.ttl.too_small", "Note", "Sequence", "IPv4", "A unicast packet's TTL is below 5").place(2, _low_ttl)


def _reassembly(layer: str) -> None:
    """Define the fields of a datagram that was put together, on the frame that completes it."""

    @remembered
    def datagrams(batch: Batch) -> Column:
        headers, completed = fragment_headers(batch), batch.rows("completed")
        if not len(headers):
            return column_of(headers.frame, headers.start, 0)
        headers = headers.where(batch.numbers(headers.start, 1) >> 4 == (4 if layer == "ip" else 6))
        frames, firsts = np.unique(completed.frame, return_index=True)
        column = column_of(frames, completed.start[firsts], (completed.end - completed.start)[firsts])
        return column.where(batch.mask(headers.frame)[frames])

    def numbers(batch: Batch) -> Column:
        rows, whole = batch.rows("ip_fragments"), datagrams(batch)
        rows = rows.where(batch.mask(whole.frame)[rows.frame])
        return column_of(rows.frame, whole.at[np.searchsorted(whole.frame, rows.frame)] - 1, 0, rows.number)

    def counts(batch: Batch) -> Column:
        _, firsts, count = np.unique(numbers(batch).frame, return_index=True, return_counts=True)
        return numbers(batch).where(firsts)._replace(values=count)

    def sizes(batch: Batch) -> Column:
        return column_of(datagrams(batch).frame, datagrams(batch).at - 1, 0, datagrams(batch).size)

    add(f"{layer}.fragment", NUMBER, "Fragment in frame", numbers, needs=("streams",))
    add(f"{layer}.fragment.count", NUMBER, "Fragment count", counts, needs=("streams",))
    add(f"{layer}.reassembled.length", NUMBER, "Reassembled length", sizes)
    define(f"{layer}.reassembled.data", BYTES, "Reassembled data").place(None, datagrams)
    if layer == "ip":
        define("ip.fragments", BYTES, "IPv4 Fragments").place(None, datagrams)


_reassembly("ip")

ipv6 = protocol("ipv6", "Internet Protocol Version 6")
add("ipv6.version", NUMBER, "Version", number(ipv6, 0, 1, mask=0xF0))
FIELDS["ip.version"].place(None, FIELDS["ipv6.version"].finders[0])
add("ipv6.tclass", hexadecimal(8), "Traffic Class", number(ipv6, 0, 2, mask=0x0FF0))
add("ipv6.flow", hexadecimal(6), "Flow Label", number(ipv6, 1, 3, mask=0x0FFFFF))
add("ipv6.plen", NUMBER, "Payload Length", number(ipv6, 4, 2))
add("ipv6.nxt", NUMBER, "Next Header", number(ipv6, 6, 1), names=IP_PROTOCOLS)
add("ipv6.hlim", NUMBER, "Hop Limit", number(ipv6, 7, 1))
either_end(
    "ipv6",
    IPV6,
    "addr",
    {"src": ("Source Address", span(ipv6, 8, 16)), "dst": ("Destination Address", span(ipv6, 24, 16))},
)
host_names("ipv6")


def _fragmented(batch: Batch) -> Rows:
    return ipv6(batch).where(batch.octets[ipv6(batch).start + 6] == 44)


add("ipv6.fraghdr.nxt", NUMBER, "Next header", number(_fragmented, 40, 1), names=IP_PROTOCOLS)
add("ipv6.fraghdr.offset", NUMBER, "Offset", number(_fragmented, 42, 2, mask=0xFFF8), about="In units of 8 bytes")
add("ipv6.fraghdr.more", BOOLEAN, "More Fragments", number(_fragmented, 42, 2, mask=1))
add("ipv6.fraghdr.ident", hexadecimal(8), "Identification", number(_fragmented, 44, 4))
_reassembly("ipv6")
