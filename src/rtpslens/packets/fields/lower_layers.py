"""The fields of the frame itself, and of the layers below RTPS."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ... import scan
from ..batch import Array, Batch, Column, Rows, column_of, objects
from .field_types import BOOLEAN, BYTES, IPV4, IPV6, LOCAL_DATE, MAC, NUMBER, PROTOCOL, SECONDS, TEXT, Form, hexadecimal
from .registry import FIELDS, Field, Finder, RowsOf, define, number, span

COPY = scan.CONTENTS.index("copies")
IP_PROTOCOLS = {1: "ICMP", 2: "IGMP", 6: "TCP", 17: "UDP", 47: "GRE", 58: "ICMPv6"}
ETHER_TYPES = {0x0800: "IPv4", 0x0806: "ARP", 0x8100: "802.1Q Virtual LAN", 0x86DD: "IPv6"}
TCP_FLAGS = {"fin": 0x01, "syn": 0x02, "reset": 0x04, "push": 0x08, "ack": 0x10}


def of_frame(value: Callable[[Batch, Rows], Array]) -> Finder:
    return lambda batch: column_of(batch.frames.frame, batch.frames.start, 0, value(batch, batch.frames))


def _since_previous(batch: Batch, rows: Rows) -> Array:
    return np.diff(batch.clock(batch.all_frames), prepend=batch.before)[rows.frame]


def _file(batch: Batch) -> Column:
    return of_frame(lambda batch, rows: objects(batch.context.files)[rows.file])(batch)


def _if_several(batch: Batch) -> Column:
    return _file(batch).where(np.full(len(batch.frames), len(batch.context.files) > 1))


def _copies(batch: Batch) -> Column:
    rows = batch.frames.where(batch.frames.content == COPY)
    return column_of(rows.frame, rows.start, 0, np.ones(len(rows), np.int64))


def _protocol(name: str, label: str, table: str | None = None) -> RowsOf:
    rows_of = partial(Batch.rows, table=table or name)
    define(name, PROTOCOL, label).place(0, span(rows_of))
    return rows_of


def _add(name: str, form: Form, label: str, finder: Finder, depth: int = 1, **options: object) -> Field:
    return define(name, form, label, **options).place(depth, finder)


def _either(name: str, label: str, *sides: str) -> None:
    define(name, FIELDS[sides[0]].form, label).finders += [FIELDS[side].finders[0] for side in sides]


_protocol("frame", "Frame", "frames")
_add("frame.number", NUMBER, "Frame Number", of_frame(lambda _, rows: rows.number), about="Within its own file")
define("frame.file", TEXT, "File", shared=False).place(None, _file).place(1, _if_several).finders.pop()
_add("frame.time", LOCAL_DATE, "Arrival Time", of_frame(lambda _, rows: rows.stamp))
_add("frame.time_epoch", SECONDS, "Epoch Time", of_frame(lambda _, rows: rows.stamp))
_add("frame.time_delta", SECONDS, "Time delta from previous captured frame", of_frame(_since_previous))
define("frame.time_delta_displayed", SECONDS, "Time delta from previous displayed frame").place(
    None, of_frame(lambda batch, rows: np.diff(batch.clock(rows), prepend=batch.shown_before))
)
_add(
    "frame.time_relative",
    SECONDS,
    "Time since first frame",
    of_frame(lambda batch, rows: batch.clock(rows) - batch.context.began),
)
_add("frame.len", NUMBER, "Frame Length", of_frame(lambda _, rows: rows.length))
_add("frame.cap_len", NUMBER, "Capture Length", of_frame(lambda _, rows: rows.end - rows.start))
_add(
    "frame.copy",
    BOOLEAN,
    "Copy of an earlier frame",
    _copies,
    needs=("history",),
    shared=False,
    about="Present if the capture saw this transmission before; `analyze` leaves such frames out",
)

eth = _protocol("eth", "Ethernet II")
_add("eth.dst", MAC, "Destination", span(eth, 0, 6))
_add("eth.src", MAC, "Source", span(eth, 6, 6))
_either("eth.addr", "Source or Destination", "eth.dst", "eth.src")
_add("eth.type", hexadecimal(4), "Type", number(eth, 12, 2), names=ETHER_TYPES)

vlan = _protocol("vlan", "802.1Q Virtual LAN")
_add("vlan.priority", NUMBER, "Priority", number(vlan, 0, 2, mask=0xE000))
_add("vlan.id", NUMBER, "ID", number(vlan, 0, 2, mask=0x0FFF))
_add("vlan.etype", hexadecimal(4), "Type", number(vlan, 2, 2), names=ETHER_TYPES)

ip = _protocol("ip", "Internet Protocol Version 4")
_add("ip.version", NUMBER, "Version", number(ip, 0, 1, mask=0xF0))
_add("ip.hdr_len", NUMBER, "Header Length", number(ip, 0, 1, mask=0x0F, scale=4))
_add("ip.dsfield", hexadecimal(2), "Differentiated Services Field", number(ip, 1, 1))
_add("ip.dsfield.dscp", NUMBER, "Differentiated Services Codepoint", number(ip, 1, 1, mask=0xFC), 2)
_add("ip.dsfield.ecn", NUMBER, "Explicit Congestion Notification", number(ip, 1, 1, mask=0x03), 2)
_add("ip.len", NUMBER, "Total Length", number(ip, 2, 2))
_add("ip.id", hexadecimal(4), "Identification", number(ip, 4, 2))
_add("ip.flags", hexadecimal(2), "Flags", number(ip, 6, 1, mask=0xE0))
_add("ip.flags.df", BOOLEAN, "Don't fragment", number(ip, 6, 1, mask=0x40), 2)
_add("ip.flags.mf", BOOLEAN, "More fragments", number(ip, 6, 1, mask=0x20), 2)
_add("ip.frag_offset", NUMBER, "Fragment Offset", number(ip, 6, 2, mask=0x1FFF), about="In units of 8 bytes")
_add("ip.ttl", NUMBER, "Time to Live", number(ip, 8, 1))
_add("ip.proto", NUMBER, "Protocol", number(ip, 9, 1), names=IP_PROTOCOLS)
_add("ip.checksum", hexadecimal(4), "Header Checksum", number(ip, 10, 2))
_add("ip.src", IPV4, "Source Address", number(ip, 12, 4))
_add("ip.dst", IPV4, "Destination Address", number(ip, 16, 4))
_either("ip.addr", "Source or Destination Address", "ip.src", "ip.dst")

ipv6 = _protocol("ipv6", "Internet Protocol Version 6")
_add("ipv6.version", NUMBER, "Version", number(ipv6, 0, 1, mask=0xF0))
FIELDS["ip.version"].place(None, FIELDS["ipv6.version"].finders[0])
_add("ipv6.tclass", hexadecimal(8), "Traffic Class", number(ipv6, 0, 2, mask=0x0FF0))
_add("ipv6.flow", hexadecimal(6), "Flow Label", number(ipv6, 1, 3, mask=0x0FFFFF))
_add("ipv6.plen", NUMBER, "Payload Length", number(ipv6, 4, 2))
_add("ipv6.nxt", NUMBER, "Next Header", number(ipv6, 6, 1), names=IP_PROTOCOLS)
_add("ipv6.hlim", NUMBER, "Hop Limit", number(ipv6, 7, 1))
_add("ipv6.src", IPV6, "Source Address", span(ipv6, 8, 16))
_add("ipv6.dst", IPV6, "Destination Address", span(ipv6, 24, 16))
_either("ipv6.addr", "Source or Destination Address", "ipv6.src", "ipv6.dst")


def _ports(name: str, rows_of: RowsOf) -> None:
    _add(f"{name}.srcport", NUMBER, "Source Port", number(rows_of, 0, 2))
    _add(f"{name}.dstport", NUMBER, "Destination Port", number(rows_of, 2, 2))
    _either(f"{name}.port", "Source or Destination Port", f"{name}.srcport", f"{name}.dstport")


def _nonempty(column: Column) -> Column:
    return column.where(column.size > 0)


udp = _protocol("udp", "User Datagram Protocol")
_ports("udp", udp)
_add("udp.length", NUMBER, "Length", number(udp, 4, 2))
_add("udp.checksum", hexadecimal(4), "Checksum", number(udp, 6, 2))
define("udp.payload", BYTES, "Payload").place(None, lambda batch: _nonempty(span(udp, 8)(batch)))

tcp = _protocol("tcp", "Transmission Control Protocol")
_tcp_header = number(tcp, 12, 1, mask=0xF0, scale=4)


def _whole_tcp(batch: Batch) -> Rows:
    return tcp(batch).where(tcp(batch).start + 12 < tcp(batch).end)


def _tcp_length(batch: Batch) -> Column:
    header = _tcp_header(batch)
    return header._replace(values=_whole_tcp(batch).size - header.values)


def _tcp_payload(batch: Batch) -> Column:
    rows = _whole_tcp(batch)
    at = rows.start + _tcp_header(batch).values
    return _nonempty(column_of(rows.frame, at, rows.end - at))


_ports("tcp", tcp)
_add("tcp.seq_raw", NUMBER, "Sequence Number (raw)", number(tcp, 4, 4))
_add("tcp.ack_raw", NUMBER, "Acknowledgment Number (raw)", number(tcp, 8, 4))
_add("tcp.hdr_len", NUMBER, "Header Length", _tcp_header)
_add("tcp.len", NUMBER, "TCP Segment Len", _tcp_length)
_add("tcp.flags", hexadecimal(4), "Flags", number(tcp, 12, 2, mask=0x0FFF))
for _flag, _bit in reversed(TCP_FLAGS.items()):
    _add(f"tcp.flags.{_flag}", BOOLEAN, _flag.title(), number(tcp, 13, 1, mask=_bit), 2)
_add("tcp.window_size_value", NUMBER, "Window", number(tcp, 14, 2))
_add("tcp.checksum", hexadecimal(4), "Checksum", number(tcp, 16, 2))
define("tcp.payload", BYTES, "Payload").place(None, _tcp_payload)

# The tree shows these through Scapy, which knows much more of them.
for _name, _label in (("icmp", "ICMP"), ("icmpv6", "ICMPv6"), ("igmp", "IGMP"), ("arp", "ARP")):
    _rows = partial(Batch.rows, table=_name)
    define(_name, PROTOCOL, _label).place(None, span(_rows))
    if _name.startswith("icmp"):
        define(f"{_name}.type", NUMBER, "Type").place(None, number(_rows, 0, 1))
        define(f"{_name}.code", NUMBER, "Code").place(None, number(_rows, 1, 1))
