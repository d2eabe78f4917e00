"""The fields of the frame itself, and of the layers below RTPS."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ... import scan
from ..batch import (
    COMMENT_OPTION,
    DROP_COUNT_OPTION,
    Array,
    Batch,
    Column,
    Rows,
    column_of,
    mapped,
    merged,
    objects,
    placed,
    remembered,
)
from .checksums import checksum
from .field_types import BOOLEAN, BYTES, IPV4, IPV6, LOCAL_DATE, MAC, NUMBER, PROTOCOL, SECONDS, TEXT, Form, hexadecimal
from .notes import note
from .registry import FIELDS, Field, Finder, RowsOf, define, number, span
from .streams import fragment_headers, is_quoted

COPY = scan.CONTENTS.index("copies")
IP_PROTOCOLS = {1: "ICMP", 2: "IGMP", 6: "TCP", 17: "UDP", 47: "GRE", 58: "ICMPv6"}
ETHER_TYPES = {0x0800: "IPv4", 0x0806: "ARP", 0x8100: "802.1Q Virtual LAN", 0x86DD: "IPv6"}
#: The link types of Linux's `any` interface, with the size of their header, and those with no header at all.
COOKED_LINKS, RAW_LINKS = {113: 16, 276: 20}, (12, 14, 101, 228, 229)
_ENCAPSULATIONS = {0: 15, 1: 1, 12: 7, 14: 7, 101: 7, 105: 20, 113: 25, 127: 23, 228: 129, 229: 130, 252: 155, 276: 210}
TCP_FLAGS = {"fin": 0x01, "syn": 0x02, "reset": 0x04, "push": 0x08, "ack": 0x10}


def of_frame(value: Callable[[Batch, Rows], Array]) -> Finder:
    return lambda batch: column_of(batch.frames.frame, batch.frames.start, 0, value(batch, batch.frames))


def since_previous(batch: Batch, rows: Rows) -> Array:
    return np.diff(batch.clock(batch.all_frames), prepend=batch.before)[rows.frame]


def since_displayed(batch: Batch, rows: Rows) -> Array:
    return np.diff(batch.clock(rows), prepend=batch.shown_before)


def since_first(batch: Batch, rows: Rows) -> Array:
    return batch.clock(rows) - batch.context.began


def _file(batch: Batch) -> Column:
    return of_frame(lambda batch, rows: objects(batch.context.files)[rows.file])(batch)


def _if_several(batch: Batch) -> Column:
    return _file(batch).where(np.full(len(batch.frames), len(batch.context.files) > 1))


def _copies(batch: Batch) -> Column:
    rows = batch.frames.where(batch.frames.content == COPY)
    return column_of(rows.frame, rows.start, 0, np.ones(len(rows), np.int64))


def protocol(name: str, label: str, table: str | None = None) -> RowsOf:
    rows_of = partial(Batch.rows, table=table or name)
    define(name, PROTOCOL, label).place(0, span(rows_of))
    return rows_of


def add(
    name: str, form: Form, label: str, finder: Finder, depth: int = 1, hidden: bool = False, **options: Any
) -> Field:
    return define(name, form, label, **options).place(depth, finder, hidden)


def _ends(layer: str, form: Form, both: str, ends: dict[str, tuple[str, Finder]]) -> None:
    """Define the fields for the source and the destination, and the one that is either."""
    either = define(f"{layer}.{both}", form, "Source or Destination")
    for name, (label, finder) in ends.items():
        either.place(1, finder, hidden=True)
        add(f"{layer}.{name}", form, label, finder)


def _hosts(layer: str) -> None:
    """Wireshark's names of hosts, which are their addresses when it resolves none."""
    either = define(f"{layer}.host", TEXT, "Source or Destination Host")
    for side, label in (("src", "Source Host"), ("dst", "Destination Host")):

        def find(batch: Batch, field: Field = FIELDS[f"{layer}.{side}"]) -> Column:
            return field.column(batch)._replace(values=field.texts(field.column(batch).values))

        either.place(None, find)
        define(f"{layer}.{side}_host", TEXT, label).place(None, find)


def _of_options(code: int, value: Callable[[bytes], Any]) -> Finder:
    def find(batch: Batch) -> Column:
        rows = batch.frames.where(batch.mask(list(batch.options))[batch.frames.frame]).each("frame", "start")
        found = [(row, at, content) for row, at in rows for kind, content in batch.options[row] if kind == code]
        values = objects([value(content) for _, _, content in found])
        return placed(
            [(row, at, 0) for row, at, _ in found], values if code == COMMENT_OPTION else values.astype(np.int64)
        )

    return find


def _in_pcapng(value: Callable[[Batch, Rows], Array]) -> Finder:
    def find(batch: Batch) -> Column:
        is_pcapng = np.array([*(not capture.record_header for capture in batch.context.records), False])
        rows = batch.frames.where(is_pcapng.take(batch.frames.file, mode="clip"))
        return column_of(rows.frame, rows.start, 0, value(batch, rows))

    return find


def _interface_names(batch: Batch, rows: Rows) -> Array:
    def name(key: int) -> str:
        return batch.context.records[key >> 32].interfaces[key & 0xFFFFFFFF].name or "unknown"

    return mapped(name, rows.file << 32 | rows.interface)


protocol("frame", "Frame", "frames")
add("frame.number", NUMBER, "Frame Number", of_frame(lambda _, rows: rows.number), about="Within its own file")
define("frame.file", TEXT, "File", shared=False).place(None, _file).show(1, _if_several)
add("frame.interface_id", NUMBER, "Interface id", _in_pcapng(lambda _, rows: rows.interface))
add("frame.interface_name", TEXT, "Interface name", _in_pcapng(_interface_names))
define("frame.encap_type", NUMBER, "Encapsulation type", about="Wireshark's own number for the link").place(
    1, of_frame(lambda _, rows: mapped(lambda link: _ENCAPSULATIONS.get(link, 0), rows.link, np.int64)), hidden=True
)
add("frame.time", LOCAL_DATE, "Arrival Time", of_frame(lambda _, rows: rows.stamp))
add("frame.time_epoch", SECONDS, "Epoch Time", of_frame(lambda _, rows: rows.stamp))
add("frame.time_delta", SECONDS, "Time delta from previous captured frame", of_frame(since_previous))
add(
    "frame.time_delta_displayed",
    SECONDS,
    "Time delta from previous displayed frame",
    of_frame(since_displayed),
    hidden=True,
    needs=("displayed",),
)
add("frame.time_relative", SECONDS, "Time since first frame", of_frame(since_first))
add("frame.len", NUMBER, "Frame Length", of_frame(lambda _, rows: rows.length))
add("frame.cap_len", NUMBER, "Capture Length", of_frame(lambda _, rows: rows.end - rows.start))
for _mark in ("marked", "ignored"):
    define(f"frame.{_mark}", BOOLEAN, f"Frame is {_mark}").place(
        None, of_frame(lambda _, rows: np.zeros(len(rows), np.int64))
    )
_comments = _of_options(COMMENT_OPTION, lambda content: content.decode(errors="replace"))
add("frame.comment", TEXT, "Comment", _comments)
note("frame.comment.expert", "Comment", "Comment", "Frame", "The frame has a comment").place(None, _comments)
add(
    "frame.drop_count",
    NUMBER,
    "Drop Count",
    _of_options(DROP_COUNT_OPTION, lambda content: int.from_bytes(content[:8], "little", signed=True)),
)
add(
    "frame.copy",
    BOOLEAN,
    "Copy of an earlier frame",
    _copies,
    needs=("history",),
    shared=False,
    about="Present if the capture saw this transmission before; `analyze` leaves such frames out",
)
FRAME_PROTOCOLS = define("frame.protocols", TEXT, "Protocols in frame").show(1)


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
for _name, _form, _label, _first, _second in (
    ("pkttype", NUMBER, "Packet type", (0, 2), (10, 1)),
    ("hatype", NUMBER, "Link-layer address type", (2, 2), (8, 2)),
    ("halen", NUMBER, "Link-layer address length", (4, 2), (11, 1)),
    ("etype", hexadecimal(4), "Protocol", (14, 2), (0, 2)),
):
    add(f"sll.{_name}", _form, _label, number(_COOKED[113], *_first)).place(1, number(_COOKED[276], *_second))
add("sll.ifindex", NUMBER, "Interface index", number(_COOKED[276], 4, 4))


def _cooked_source(link: int, offset: int) -> Finder:
    def find(batch: Batch) -> Column:
        column = span(_COOKED[link], offset, 6)(batch)
        return column.where(batch.octets[column.at - 1] == 6)

    return find


add("sll.src.eth", MAC, "Source", _cooked_source(113, 6)).place(1, _cooked_source(276, 12))

eth = protocol("eth", "Ethernet II")
_ends("eth", MAC, "addr", {"dst": ("Destination", span(eth, 0, 6)), "src": ("Source", span(eth, 6, 6))})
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
_ends(
    "ip",
    IPV4,
    "addr",
    {"src": ("Source Address", number(ip, 12, 4)), "dst": ("Destination Address", number(ip, 16, 4))},
)
_hosts("ip")


def noted(column: Column, is_noted: Array, message: Callable[[Any], str]) -> Column:
    """Return a note for some occurrences of a field, whose message follows from the value."""
    column = column.where(is_noted)
    return column_of(column.frame, column.at, 0, mapped(message, column.values))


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
_ends(
    "ipv6",
    IPV6,
    "addr",
    {"src": ("Source Address", span(ipv6, 8, 16)), "dst": ("Destination Address", span(ipv6, 24, 16))},
)
_hosts("ipv6")


def _fragmented(batch: Batch) -> Rows:
    return ipv6(batch).where(batch.octets[ipv6(batch).start + 6] == 44)


add("ipv6.fraghdr.nxt", NUMBER, "Next header", number(_fragmented, 40, 1), names=IP_PROTOCOLS)
add("ipv6.fraghdr.offset", NUMBER, "Offset", number(_fragmented, 42, 2, mask=0xFFF8), about="In units of 8 bytes")
add("ipv6.fraghdr.more", BOOLEAN, "More Fragments", number(_fragmented, 42, 2, mask=1))
add("ipv6.fraghdr.ident", hexadecimal(8), "Identification", number(_fragmented, 44, 4))
_reassembly("ipv6")


def _ports(layer: str, rows_of: RowsOf) -> None:
    ends = {"srcport": ("Source Port", number(rows_of, 0, 2)), "dstport": ("Destination Port", number(rows_of, 2, 2))}
    _ends(layer, NUMBER, "port", ends)


def _of_stream(layer: str, column: str) -> Finder:
    def find(batch: Batch) -> Column:
        rows = batch.rows(f"{layer}_streams")
        rows = rows if column == "stream" else rows.where(~is_quoted(batch, rows))
        return column_of(rows.frame, rows.start + 7, 0, getattr(rows, column))

    return find


def _stream(layer: str) -> None:
    for name, form, label, column in (
        ("stream", NUMBER, "Stream index", "stream"),
        ("time_relative", SECONDS, "Time since first frame", "since_first"),
        ("time_delta", SECONDS, "Time since previous frame", "since_previous"),
    ):
        define(f"{layer}.{name}", form, label, needs=("streams",)).place(
            1 if name == "stream" else None, _of_stream(layer, column)
        )


def _nonempty(column: Column) -> Column:
    return column.where(column.size > 0)


udp = protocol("udp", "User Datagram Protocol")
_ports("udp", udp)
add("udp.length", NUMBER, "Length", number(udp, 4, 2))
add("udp.checksum", hexadecimal(4), "Checksum", number(udp, 6, 2))
checksum("udp", 6, "udp.checksum.bad", "Error", "UDP")
_stream("udp")
add("udp.payload", BYTES, "Payload", lambda batch: _nonempty(span(udp, 8)(batch)), hidden=True)
_TRACEROUTE_PORT = 33435


def _traceroute(batch: Batch) -> Column:
    column = merged(number(udp, at, 2)(batch) for at in (0, 2))
    probe = column.values - _TRACEROUTE_PORT
    return noted(
        column._replace(values=probe),
        (probe >= 0) & (probe < 30),
        lambda probe: f"Possible traceroute: hop #{probe // 3 + 1}, attempt #{probe % 3 + 1}",
    )


def _bad_udp_lengths(batch: Batch) -> Column:
    """A fragment or a quote in ICMP holds less than its UDP header says."""
    column, rows = number(udp, 4, 2)(batch), udp(batch)
    is_long = (column.values > rows.size) & ~is_quoted(batch, rows)
    return noted(
        column,
        is_long | ((column.values > 0) & (column.values < 8)),
        lambda length: f"Bad length value {length} {'< 8' if length < 8 else '> IP payload length'}",
    )


note("udp.possible_traceroute", "Chat", "Sequence", "UDP", "A port is one of traceroute's").place(2, _traceroute)
note("udp.length.bad", "Error", "Malformed", "UDP", "The length does not fit IP's").place(2, _bad_udp_lengths)

tcp = protocol("tcp", "Transmission Control Protocol")
_tcp_header = number(tcp, 12, 1, mask=0xF0, scale=4)


def _whole_tcp(batch: Batch) -> Rows:
    return tcp(batch).where(tcp(batch).start + 12 < tcp(batch).end)


def _tcp_length(batch: Batch) -> Column:
    header = _tcp_header(batch)
    return header._replace(values=_whole_tcp(batch).size - header.values)


def tcp_payload(batch: Batch) -> Column:
    rows = _whole_tcp(batch)
    at = rows.start + _tcp_header(batch).values
    return _nonempty(column_of(rows.frame, at, rows.end - at))


_ports("tcp", tcp)
add("tcp.seq_raw", NUMBER, "Sequence Number (raw)", number(tcp, 4, 4))
add("tcp.ack_raw", NUMBER, "Acknowledgment Number (raw)", number(tcp, 8, 4))
add("tcp.hdr_len", NUMBER, "Header Length", _tcp_header)
add("tcp.len", NUMBER, "TCP Segment Len", _tcp_length)
add("tcp.flags", hexadecimal(4), "Flags", number(tcp, 12, 2, mask=0x0FFF))
for _flag, _bit in reversed(TCP_FLAGS.items()):
    add(f"tcp.flags.{_flag}", BOOLEAN, _flag.title(), number(tcp, 13, 1, mask=_bit), 2)
add("tcp.window_size_value", NUMBER, "Window", number(tcp, 14, 2))
add("tcp.checksum", hexadecimal(4), "Checksum", number(tcp, 16, 2))
checksum("tcp", 16, "tcp.checksum_bad.expert", "Error", "TCP")
_stream("tcp")
define("tcp.payload", BYTES, "Payload").place(None, tcp_payload)


def _relative(offset: int, base: str) -> Finder:
    def find(batch: Batch) -> Column:
        rows = batch.rows("tcp_streams")
        rows = rows.where(rows.start + 14 <= rows.end)
        numbers = (batch.numbers(rows.start + offset, 4) - getattr(rows, base)) & 0xFFFFFFFF
        is_set = (batch.octets[rows.start + 13] & TCP_FLAGS["ack"] > 0) | (base == "base")
        return column_of(rows.frame, rows.start + offset, 4, numbers * is_set)

    return find


add("tcp.seq", NUMBER, "Sequence Number", _relative(4, "base"), needs=("streams",))
add("tcp.ack", NUMBER, "Acknowledgment Number", _relative(8, "other_base"), needs=("streams",))


def _connection_note(name: str, severity: str, mask: int, flags: int, message: str, port_at: int = 0) -> None:
    def find(batch: Batch) -> Column:
        column = number(tcp, port_at, 2, whole=14)(batch)
        return noted(column, batch.octets[column.at - port_at + 13] & mask == flags, message.format)

    note(f"tcp.connection.{name}", severity, "Sequence", "TCP", message.partition(":")[0]).place(None, find)


_connection_note("syn", "Chat", 0x12, 0x02, "Connection establish request (SYN): server port {}", port_at=2)
_connection_note("synack", "Chat", 0x12, 0x12, "Connection establish acknowledge (SYN+ACK): server port {}")
_connection_note("fin", "Chat", 0x01, 0x01, "Connection finish (FIN)")
_connection_note("rst", "Warning", 0x04, 0x04, "Connection reset (RST)")
