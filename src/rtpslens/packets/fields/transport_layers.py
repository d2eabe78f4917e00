"""The fields of UDP and TCP."""

from ..batch import (
    Batch,
    Column,
    Rows,
    column_of,
    merged,
)
from .checksums import checksum
from .field_types import BOOLEAN, BYTES, NUMBER, SECONDS, hexadecimal
from .layers import add, either_end, noted, protocol
from .notes import note
from .registry import Finder, RowsOf, define, number, span
from .streams import is_quoted
from .tree_order import begin_lines

begin_lines(__name__)

TCP_FLAGS = {"fin": 0x01, "syn": 0x02, "reset": 0x04, "push": 0x08, "ack": 0x10}


def _ports(layer: str, rows_of: RowsOf) -> None:
    ends = {"srcport": ("Source Port", number(rows_of, 0, 2)), "dstport": ("Destination Port", number(rows_of, 2, 2))}
    either_end(layer, NUMBER, "port", ends)


def _of_stream(layer: str, column: str) -> Finder:
    def find(batch: Batch) -> Column:
        rows = batch.rows(f"{layer}_streams")
        rows = rows if column == "stream" else rows.where(~is_quoted(batch, rows))
        return column_of(rows.frame, rows.start + 7, 0, getattr(rows, column))

    return find


def _stream(layer: str) -> None:
    for name, field_type, label, column in (
        ("stream", NUMBER, "Stream index", "stream"),
        ("time_relative", SECONDS, "Time since first frame", "since_first"),
        ("time_delta", SECONDS, "Time since previous frame", "since_previous"),
    ):
        define(f"{layer}.{name}", field_type, label, needs=("streams",)).place(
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
