"""The one line that the packet list gives a frame."""

import struct
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ... import scan, wire
from ...common.terminal import printable
from ...wire import Kind, Pid, submessages
from ...wire.primitives import ORDERS, ip_text
from ..batch import HAS_BYTES, HAS_FIELDS, IS_RESEND, Array, Batch, Coded, cells, lines, objects, remembered
from . import field_types, framing, labels, lower_layers
from .names import conversations, is_addressed, sending
from .registry import FIELDS, Field, define

if TYPE_CHECKING:
    from ...model import Participant

_ICMP = {0: "Echo (ping) reply", 3: "Destination unreachable", 8: "Echo (ping) request", 11: "Time-to-live exceeded"}
_UNREACHABLE = {0: "Network unreachable", 1: "Host unreachable", 3: "Port unreachable", 4: "Fragmentation needed"}
_ICMPV6 = {
    1: "Destination Unreachable",
    2: "Packet Too Big",
    128: "Echo (ping) request",
    129: "Echo (ping) reply",
    133: "Router Solicitation",
    134: "Router Advertisement",
    135: "Neighbor Solicitation",
    136: "Neighbor Advertisement",
    143: "Multicast Listener Report Message v2",
}
_IGMP = {0x11: "Membership Query", 0x12: "Membership Report", 0x16: "Membership Report", 0x17: "Leave Group"}
_CUT = "[Packet size limited during capture]"
_PROTOCOL_NAMES = [f"{lower_layers.IP_PROTOCOLS.get(protocol, 'Unknown')} {protocol}" for protocol in range(256)]
_KIND_NAMES = [labels.KINDS.get(kind) or submessages.kind_name(kind) for kind in range(256)]


def _arp(data: bytes, _: int) -> str:
    opcode, mac, sender, target = struct.unpack_from(">6xH6s4s6x4s", data)
    if opcode == 1:
        return f"Who has {ip_text(target)}? Tell {ip_text(sender)}"
    return f"{ip_text(sender)} is at {mac.hex(':')}"


def _ip(data: bytes, _: int) -> str:
    name, place = _PROTOCOL_NAMES[data[9]], (data[6] & 0x3F) << 8 | data[7]
    if place:
        return f"Fragmented IP protocol (proto={name}, off={(place & 0x1FFF) * 8}, ID={data[4:6].hex()})"
    return f"Protocol {name}"


def _ipv6(data: bytes, _: int) -> str:
    if data[6] != 44:
        return f"Next header {data[6]}"
    following, place, ip_id = struct.unpack_from(">BxHI", data, 40)
    return f"IPv6 fragment (off={place & 0xFFF8} more={'ny'[place & 1]} ident=0x{ip_id:08x} nxt={following})"


def _udp(data: bytes, _: int) -> str:
    source, target, length = struct.unpack_from(">3H", data)
    return f"{source} → {target} Len={length - 8}"


def _tcp(data: bytes, size: int) -> str:
    source, target, words, flags = struct.unpack_from(">HH8xBB", data)
    names = ", ".join(name for bit, name in enumerate(("FIN", "SYN", "RST", "PSH", "ACK")) if flags >> bit & 1)
    return f"{source} → {target} [{names}] Len={size - (words >> 4) * 4}"


def _icmp(data: bytes, _: int) -> str:
    why = f" ({_UNREACHABLE.get(data[1], f'code {data[1]}')})" if data[0] == 3 else ""
    return _ICMP.get(data[0], f"Type {data[0]}") + why


def _igmp(data: bytes, _: int) -> str:
    if data[0] != 0x22:
        return f"{_IGMP.get(data[0], f'Type {data[0]}')} group {ip_text(data[4:8])}"
    record, group = struct.unpack_from(">8xB3x4s", data)
    return f"Membership Report / {'Leave' if record == 3 else 'Join'} group {ip_text(group)}"


#: The last of these that a frame has gives it its line.
_LAYERS: dict[str, tuple[str, Callable[[bytes, int], str]]] = {
    "eth": ("Ethernet", lambda data, _: f"Type 0x{data[12:14].hex()}"),
    "arp": ("ARP", _arp),
    "ip": ("IPv4", _ip),
    "ipv6": ("IPv6", _ipv6),
    "udp": ("UDP", _udp),
    "tcp": ("TCP", _tcp),
    "igmp": ("IGMP", _igmp),
    "messages": ("RTPS", lambda data, _: "PING" if data[8:16] == submessages.PING else ""),
    "icmp": ("ICMP", _icmp),
    "icmpv6": ("ICMPv6", lambda data, _: _ICMPV6.get(data[0], f"Type {data[0]}")),
}


def _status(batch: Batch, start: int, payload: int, flags: int) -> str:
    at = start + framing.at_of(Kind.DATA, "extension")
    status = wire.Parameters(batch.data[at:payload], ORDERS[flags & 1], b"").get(Pid.STATUS_INFO, 0)
    return f"[{'_U'[status >> 1 & 1]}{'_D'[status & 1]}]" if status & 3 else ""


def _submessages(batch: Batch) -> Coded:
    every = batch.rows("submessages")
    texts = Coded(every.kind.copy(), _KIND_NAMES)
    rows, distinct, codes = conversations(batch)
    index = is_addressed(batch).nonzero()[0]

    def text(code: int, kind: int, resend: int, status: str = "") -> str:
        talk = distinct[code]
        name, letter = _KIND_NAMES[kind], labels.BUILT_IN.get(talk.writer_id, ("", "", ""))[2]
        name += f"({letter}{status})" if kind == Kind.DATA and (letter or status) else ""
        topic = talk.endpoint and not letter and talk.topic
        return f"{name}{f' -> {printable(topic)}' if topic else ''}{' (resend)' * resend}"

    keys = codes << 9 | rows.kind << 1 | (rows.state & IS_RESEND > 0)
    texts[index] = Coded.of(keys, lambda key: text(key >> 9, key >> 1 & 0xFF, key & 1))
    # Only a DATA with inline QoS and no data is a change of an instance's state, but for built-in writers.
    is_built_in = np.array([talk.writer_id in labels.BUILT_IN for talk in distinct], bool)[codes]
    is_news = (rows.kind == Kind.DATA) & (rows.flags & submessages.INLINE_QOS > 0) & (rows.state & HAS_FIELDS > 0)
    is_news &= is_built_in | (rows.flags & submessages.HAS_DATA == 0)
    places = rows.where(is_news).each("start", "payload", "flags")
    news = zip(keys[is_news].tolist(), places, strict=True)
    texts[index[is_news]] = [text(key >> 9, Kind.DATA, key & 1, _status(batch, *place)) for key, place in news]
    is_cut = every.state & HAS_BYTES == 0
    is_cut[is_cut] = ~batch.mask(list(batch.faults))[every.frame[is_cut]]
    texts[is_cut] = [text + _CUT for text in texts[is_cut].array()]
    return texts


def _line(describe: Callable[[bytes, int], str], data: bytes, size: int) -> str:
    try:
        return describe(data, size)
    except (struct.error, IndexError):
        return _CUT


@remembered
def _described(batch: Batch) -> tuple[Coded, Coded, Array]:
    """For each of `all_frames`: its protocol, its text if that is not its submessages, and whether it is."""
    count, frames = len(batch.all_frames), batch.frames.frame
    protocols, infos, open_ = Coded.all(count, "Unknown"), Coded.all(count, ""), batch.mask(frames)
    lists_parts = batch.mask(batch.rows("submessages").frame)
    for table, (protocol, describe) in reversed(_LAYERS.items()):
        rows = batch.rows(table)
        if not len(rows := rows.where(open_[rows.frame])):
            continue
        protocols[rows.frame], open_[rows.frame] = protocol, False
        if table == "messages":
            rows = rows.where(~lists_parts[rows.frame])
        lists_parts[rows.frame] = False
        places = rows.each("start", "end", "end" if table == "messages" else "size")
        infos[rows.frame] = [_line(describe, batch.data[at : min(end, at + 48)], size) for at, end, size in places]
    unknown = batch.frames.where(open_[frames])
    infos[unknown.frame] = Coded(unknown.content, list(scan.CONTENTS))
    faulty = list(batch.faults)
    infos[faulty] = [f"{infos.texts[infos.codes[row]]}[Malformed Packet: {batch.faults[row]}]" for row in faulty]
    return protocols, infos, lists_parts


def _info(batch: Batch, after: str) -> list[scan.Cells]:
    _, infos, lists_parts = _described(batch)
    frames, parts = batch.frames.frame, batch.rows("submessages").frame
    listed = lists_parts[parts]
    return [
        cells(parts[listed], _submessages(batch)[listed], "", between=", "),
        cells(frames, infos[frames], after),
    ]


def _padded(field: Field, width: str, value: object) -> str:
    return format(field.text(value), width)


def _addresses(batch: Batch, side: str, width: str = "") -> Coded:
    """The innermost, but not one that ICMP quotes."""
    count = len(batch.all_frames)
    texts, latest, quoted = Coded.all(count, format("", width)), np.full(count, -1), np.full(count, len(batch.data))
    for table in ("icmp", "icmpv6"):
        quoted[batch.rows(table).frame[::-1]] = batch.rows(table).start[::-1]
    for layer in ("ip", "ipv6", "eth"):
        if not len(rows := batch.rows(layer)) or (rows.start < latest[rows.frame]).all():
            continue
        field = FIELDS[f"{layer}.{side}"]
        column = field.finders[0](batch)
        wanted = (column.at < quoted[column.frame]) & (column.at > latest[column.frame])
        column = field.filled(batch, column if wanted.all() else column.where(wanted))
        texts[column.frame], latest[column.frame] = Coded.of(column.values, partial(_padded, field, width)), column.at
    return texts[batch.frames.frame]


def _sender(participant: "Participant | None") -> str:
    name = participant and (
        ", ".join(participant.nodes[:3]) + ", …" * (len(participant.nodes) > 3) or participant.own_name
    )
    return f"  [{printable(name)}]" if name else ""


def list_columns(batch: Batch, ending: str) -> list[scan.Cells]:
    """tshark's columns, then the sender's name."""
    rows, context = batch.frames, batch.context
    frames, (sent, _, participants, codes) = rows.frame, sending(batch)
    first = np.append(True, sent[1:] != sent[:-1])[: len(sent)]
    ticks = (batch.clock(rows) - context.began) // 10 ** (9 - context.digits)
    files = [cells(frames, Coded(rows.file, list(map(printable, context.files))), ":")] if context.files[1:] else []
    return [
        *files,
        cells(frames, rows.number, " ", width=5),
        cells(frames, ticks, " ", width=context.digits + 4, decimals=context.digits),
        cells(frames, _addresses(batch, "src", ">12"), " → "),
        cells(frames, _addresses(batch, "dst", "12"), " "),
        cells(frames, _described(batch)[0][frames], " "),
        cells(frames, rows.length, " "),
        *_info(batch, ""),
        cells(sent[first], Coded(codes[first], list(map(_sender, participants))), ending),
    ]


def summaries(batch: Batch) -> list[str]:
    """The packet list's line for each frame."""
    return lines(batch, list_columns(batch, "\n")).decode().split("\n")[:-1]


def _text_column(name: str, value: Callable[[Batch], Array], needs: tuple[str, ...] = ()) -> None:
    field = define(f"_ws.col.{name}", field_types.TEXT, f"{name} column", needs=needs, shared=False)
    field.place(None, lower_layers.of_frame(lambda batch, _: value(batch))).costly = True


LIST_NEEDS = ("names", "history")
_text_column("Source", lambda batch: _addresses(batch, "src").array())
_text_column("Destination", lambda batch: _addresses(batch, "dst").array())
_text_column("Protocol", lambda batch: _described(batch)[0][batch.frames.frame].array())
_text_column("Info", lambda batch: objects(lines(batch, _info(batch, "\n")).decode().split("\n")[:-1]), LIST_NEEDS)
