"""The one line that the packet list gives a frame: with the names that the analysis found, or as Wireshark has it."""

import sys
import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ... import scan, wire
from ...common.terminal import printable
from ...wire import Kind, Pid, extensions, submessages
from ...wire.primitives import ORDERS
from ..batch import (
    HAS_BYTES,
    HAS_FIELDS,
    IS_RESEND,
    Array,
    Batch,
    Coded,
    cells,
    factorised,
    lines,
    objects,
    remembered,
    text_lines,
)
from ..context import Context
from ..preferences import REASSEMBLY
from . import field_types, frame_fields, framing, labels
from .data import completed_samples
from .descriptions import CUT, LAYERS
from .expert import cut_short
from .field_types import SECOND
from .layers import of_frame
from .names import Conversation, announcements, conversations, is_addressed, sending
from .registry import FIELDS, Field, define
from .streams import is_quoted

if TYPE_CHECKING:
    from ...model import Participant

#: These two have the formats that tshark's `-t` takes.
_ELAPSED = {
    "r": frame_fields.since_first,
    "d": frame_fields.since_previous,
    "dd": frame_fields.since_displayed,
    "e": Batch.clock,
}
_DATES = {"a": "", "ad": "%Y-%m-%d ", "adoy": "%Y/%j ", "u": "", "ud": "%Y-%m-%d ", "udoy": "%Y/%j "}
LIST_NEEDS, WIRESHARK_LIST_NEEDS = ("names", "history"), ("announcements",)
_NO_STATUS = 4
#: To look for equal rows among no more than these takes longer than to describe each.
_FEW_ROWS = 500
_RENAMED = {"UDP_WAN_BINDING_PING": "RTI_BINDING_PING"}


def moment_text(second: int, time_format: str) -> str:
    """Return a time since 1970 in one of the formats that have a time of day."""
    moment = time.gmtime(second) if time_format.startswith("u") else time.localtime(second)
    return time.strftime(f"{_DATES[time_format]}%H:%M:%S", moment)


@lru_cache(maxsize=256)
def _status(inline_qos: bytes, little: int) -> int:
    status = wire.Parameters(inline_qos, ORDERS[little], b"").get(Pid.STATUS_INFO)
    return status if status in range(_NO_STATUS) else _NO_STATUS


@remembered
def _statuses(batch: Batch) -> Array:
    """Return the status info of each row of `conversations`. An application's writer sends it only without data."""
    rows, distinct, codes = conversations(batch)
    may_have = (rows.kind == Kind.DATA) & (rows.flags & submessages.INLINE_QOS > 0) & (rows.state & HAS_FIELDS > 0)
    if not may_have.any():
        return np.full(len(rows), _NO_STATUS)
    is_built_in = np.array([talk.writer_id in labels.BUILT_IN for talk in distinct], bool)[codes]
    may_have &= is_built_in | (rows.flags & submessages.HAS_DATA == 0)
    statuses, at = np.full(len(rows), _NO_STATUS), framing.at_of(Kind.DATA, "extension")
    places = rows.where(may_have).each("start", "payload", "flags")
    statuses[may_have] = [_status(batch.data[start + at : end], flags & 1) for start, end, flags in places]
    return statuses


@lru_cache(maxsize=4096)
def _marks(writer: int, status: int) -> str:
    """Return what follows DATA: the letter of a built-in writer, and whether it unregisters and disposes."""
    letter = labels.BUILT_IN[writer].letter if writer in labels.BUILT_IN else ""
    state = "" if status == _NO_STATUS else f"[{'U' if status & 2 else '_'}{'D' if status & 1 else '_'}]"
    return f"({letter}{state})" if letter or state else ""


#: A case is a submessage's conversation, and its kind, status and variant in one number.
_Case = tuple[Conversation, int]
_PLAIN, _RESEND, _WITH_TOPIC, _CUT, _FRAGMENT, _COMPLETING, _COMPLETING_WITH_TOPIC = range(7)


def _unpacked(case: _Case) -> tuple[Conversation, int, int, int]:
    conversation, number = case
    return conversation, number >> 6, number >> 3 & 7, number & 7


def _addressed_texts(batch: Batch, texts: Coded, variants: Array, text: Callable[[Context, _Case], str]) -> Coded:
    """Replace the texts of the submessages between a writer and a reader."""
    rows, distinct, codes = conversations(batch)
    keys, key_codes = factorised(codes << 14 | rows.kind << 6 | _statuses(batch) << 3 | variants)
    indices, numbers = np.divmod(np.array(keys, np.int64), 1 << 14)
    cases = zip(map(distinct.__getitem__, indices.tolist()), numbers.tolist(), strict=True)
    texts[is_addressed(batch)] = Coded(key_codes, batch.context.each(text, cases))
    return texts


def _named_text(_: Context, case: _Case) -> str:
    talk, kind, status, variant = _unpacked(case)
    name = labels.KINDS[kind]
    if kind == Kind.DATA:
        name += _marks(talk.writer_id, status or _NO_STATUS)
    if talk.endpoint and talk.topic and talk.writer_id not in labels.BUILT_IN:
        name += f" -> {printable(talk.topic)}"
    return f"{name} (resend)" if variant == _RESEND else name


def _named_submessages(batch: Batch) -> Coded:
    every, (rows, _, _) = batch.rows("submessages"), conversations(batch)
    variants = np.where(rows.state & IS_RESEND, _RESEND, _PLAIN)
    texts = _addressed_texts(batch, framing.submessage_names(batch), variants, _named_text)
    is_cut = every.state & HAS_BYTES == 0
    if is_cut.any():
        is_cut[is_cut] = ~batch.mask(list(batch.faults))[every.frame[is_cut]]
        texts[is_cut] = [text + CUT for text in texts[is_cut].array()]
    return texts


def _wireshark_text(context: Context, case: _Case) -> str:
    talk, kind, status, variant = _unpacked(case)
    name, announcement = labels.KINDS[kind], context.announced.get(talk.writer_guid or b"")
    topic = f" -> {printable(announcement.topic)}" if announcement else ""
    if variant == _WITH_TOPIC:
        name += topic
    if kind in framing.DATA_KINDS and variant != _CUT:
        name += _marks(talk.writer_id, status)
    endings = {_FRAGMENT: " [RTPS fragment]", _COMPLETING: " [Reassembled]"}
    return name + (endings[_COMPLETING] + topic if variant == _COMPLETING_WITH_TOPIC else endings.get(variant, ""))


def _wireshark_submessages(batch: Batch) -> Coded:
    """Wireshark names a topic only on data, once it is announced, and of the vendors' submessages only Connext's."""
    (rows, _, _), (announced, _) = conversations(batch), announcements(batch)
    is_announced = np.zeros(len(rows), bool)
    is_announced[np.searchsorted(rows.start, announced.at) - 1] = True
    has_payload = (rows.kind == Kind.DATA) & (rows.flags & (submessages.HAS_DATA | submessages.HAS_KEY) > 0)
    variants = np.where(is_announced & (has_payload | (rows.kind == extensions.DATA_BATCH)), _WITH_TOPIC, _PLAIN)
    if batch.context.preferences.get(REASSEMBLY):
        completes = np.isin(rows.start, completed_samples(batch).submessage)
        variants[rows.kind == Kind.DATA_FRAG] = _FRAGMENT
        variants[completes] = np.where(is_announced[completes], _COMPLETING_WITH_TOPIC, _COMPLETING)
    texts = framing.submessage_names(batch)
    kinds = np.zeros(len(texts.texts), np.int64)
    kinds[texts.codes] = batch.rows("submessages").kind
    texts.texts = [
        _RENAMED.get(name, name) if name in extensions.SUBMESSAGE_NAMES and kind else f"Unknown[{kind:02x}]"
        for name, kind in zip(texts.texts, kinds.tolist(), strict=True)
    ]
    return _addressed_texts(batch, texts, np.where(rows.state & HAS_BYTES, variants, _CUT), _wireshark_text)


class _Described(NamedTuple):
    """What the list says of each of `all_frames`."""

    protocols: Coded
    infos: Coded
    """The text of a frame that has no submessages to list."""
    lists_submessages: Array


@remembered
def _described(batch: Batch) -> _Described:
    count, frames = len(batch.all_frames), batch.frames.frame
    protocols, infos, undecided = Coded.all(count, "Unknown"), Coded.all(count, ""), batch.mask(frames)
    lists_submessages = batch.mask(batch.rows("submessages").frame)
    for table, layer in reversed(LAYERS.items()):
        if not len(rows := batch.rows(table)) or not undecided.any():
            continue
        if not len(rows := rows.where(undecided[rows.frame])):
            continue
        undecided[rows.frame] = False
        if table == "messages":
            protocols[rows.frame] = "RTPS"
            if not len(rows := rows.where(~lists_submessages[rows.frame])):
                continue
        lists_submessages[rows.frame] = False
        captured = np.minimum(rows.end - rows.start, layer.needed_bytes)
        sizes = captured if table == "messages" else rows.size
        if len(rows) > _FEW_ROWS:
            firsts, codes = batch.distinct_spans(rows.start, captured, sizes)
        else:
            firsts = codes = np.arange(len(rows))
        heads = batch.slices(rows.start[firsts], captured[firsts]).tolist()
        protocols[rows.frame] = Coded(codes, list(map(layer.protocol, heads)))
        infos[rows.frame] = Coded(codes, list(map(layer.info, heads, sizes[firsts].tolist())))
    unknown = batch.frames.where(undecided[frames])
    infos[unknown.frame] = Coded(unknown.content, list(scan.CONTENTS))
    return _Described(protocols, infos, lists_submessages)


def _info(batch: Batch, after: str, as_wireshark: bool) -> list[scan.Cells]:
    described, frames, owners = _described(batch), batch.frames.frame, batch.rows("submessages").frame
    listed = described.lists_submessages[owners]
    texts = _wireshark_submessages(batch) if as_wireshark else _named_submessages(batch)
    if as_wireshark:
        endings = dict.fromkeys(cut_short(batch).tolist(), CUT)
        endings |= dict.fromkeys(FIELDS["_ws.malformed"].column(batch).frame.tolist(), "[Malformed Packet]")
    else:
        endings = {row: f"[Malformed Packet: {why}]" for row, why in batch.faults.items()}
    infos = Coded(described.infos.codes.copy(), described.infos.texts)
    infos[list(endings)] = [infos.texts[infos.codes[row]] + ending for row, ending in endings.items()]
    return [cells(owners[listed], texts[listed], "", between=", "), cells(frames, infos[frames], after)]


def _padded(field: Field, width: str, value: object) -> str:
    return format(field.text(value), width)


def _addresses(batch: Batch, side: str, width: str = "") -> Coded:
    """Return the innermost source or destination of each frame, but not one that ICMP quotes."""
    count = len(batch.all_frames)
    texts, latest = Coded.all(count, format("", width)), np.full(count, -1)
    for layer in ("ip", "ipv6", "eth"):
        rows = batch.rows(layer)
        if len(rows) and (is_inner := (rows.start > latest[rows.frame]) & ~is_quoted(batch, rows)).any():
            field = FIELDS[f"{layer}.{side}"]
            column = field.filled(batch, field.finders[0](batch).where(is_inner))
            texts[column.frame], latest[column.frame] = (
                Coded.of(column.values, partial(_padded, field, width)),
                column.at,
            )
    if side == "src" and (latest[batch.frames.frame] < 0).any():
        field = FIELDS["sll.src.eth"]
        column = field.column(batch).where(latest[field.column(batch).frame] < 0)
        texts[column.frame] = Coded.of(column.values, partial(_padded, field, width))
    return texts[batch.frames.frame]


def _participant_label(_: Context, participant: "Participant | None") -> str:
    return f"  [{printable(participant.title)}]" if participant and participant.title else ""


def _node_label(_: Context, conversation: Conversation) -> str:
    """Return the sending node, if its participant has several. Equal labels are the same object."""
    has_several = conversation.source and len(conversation.source.nodes) > 1
    return sys.intern(f"  [{printable(conversation.node)}]") if has_several and conversation.node else ""


def _senders(batch: Batch) -> Coded:
    """Return for each of `all_frames` the node that sent all of its submessages, or else its participant."""
    senders = Coded.all(len(batch.all_frames), "")
    sent, _, participants, codes = sending(batch)
    senders[sent[::-1]] = Coded(codes[::-1], batch.context.each(_participant_label, participants))
    rows, distinct, codes = conversations(batch)
    if any(found := batch.context.each(_node_label, distinct)):
        nodes, of_frame = Coded.of(objects(found), str)[codes], np.zeros(len(batch.all_frames), np.int64)
        of_frame[rows.frame] = nodes.codes
        is_mixed = batch.mask(rows.frame[of_frame[rows.frame] != nodes.codes])
        is_named = np.array(list(map(bool, nodes.texts)))[nodes.codes] & ~is_mixed[rows.frame]
        senders[rows.frame[is_named]] = nodes[is_named]
    return senders


def _time(batch: Batch, time_format: str, after: str, width: int = 0) -> list[scan.Cells]:
    rows, digits = batch.frames, batch.context.digits
    tick = 10 ** (9 - digits)
    if time_format in _ELAPSED:
        ticks = _ELAPSED[time_format](batch, rows) // tick
        return [cells(rows.frame, ticks, after, width=width, decimals=digits)]
    tens, nanoseconds = np.divmod(batch.clock(rows), 10 * SECOND)
    starts = Coded.of(tens, lambda ten: moment_text(10 * ten, time_format)[:-1])
    return [cells(rows.frame, starts, ""), cells(rows.frame, nanoseconds // tick, after, decimals=digits)]


def list_columns(batch: Batch, ending: str, as_wireshark: bool = False, gap: str = " ") -> list[scan.Cells]:
    """Return tshark's columns, and unless they are to be `as_wireshark` has them, the sender's name."""
    rows, context = batch.frames, batch.context
    frames = rows.frame
    files = [cells(frames, Coded(rows.file, list(map(printable, context.files))), ":")] if context.files[1:] else []
    columns = [
        *files,
        cells(frames, rows.number, gap, width=5),
        *_time(batch, context.time_format, gap, width=10),
        cells(frames, _addresses(batch, "src", ">12"), f"{gap}→{gap}"),
        cells(frames, _addresses(batch, "dst", "12"), gap),
        cells(frames, _described(batch).protocols[frames], gap),
        cells(frames, rows.length, gap),
        *_info(batch, ending if as_wireshark else "", as_wireshark),
    ]
    if not as_wireshark:
        columns.append(cells(frames, _senders(batch)[frames], ending))
    return columns


def summaries(batch: Batch) -> list[str]:
    """Return the packet list's line for each frame."""
    return text_lines(lines(batch, list_columns(batch, "\n")))


def infos(batch: Batch) -> list[str]:
    """Return the Info column of our own packet list, which names more than Wireshark's `_ws.col.Info`."""
    return text_lines(lines(batch, _info(batch, "\n", as_wireshark=False)))


def _text_column(names: str, value: Callable[[Batch], Array], needs: tuple[str, ...] = ()) -> None:
    """Define a column of the packet list as a field.

    The first name is the old one, and the others are those of Wireshark 4.2 and later.
    """
    for name in names.split():
        field = define(f"_ws.col.{name}", field_types.TEXT, f"{names.split()[0]} column", needs=needs, shared=False)
        field.place(None, of_frame(lambda batch, _: value(batch))).costly = True


def _composed(columns: Callable[[Batch], list[scan.Cells]]) -> Callable[[Batch], Array]:
    return lambda batch: objects(text_lines(lines(batch, columns(batch))))


_text_column("No. number", _composed(lambda batch: [cells(batch.frames.frame, batch.frames.number, "\n")]))
_text_column("Time cls_time", _composed(lambda batch: _time(batch, batch.context.time_format, "\n")))
_text_column("Source def_src", lambda batch: _addresses(batch, "src").array())
_text_column("Destination def_dst", lambda batch: _addresses(batch, "dst").array())
_text_column("Protocol protocol", lambda batch: _described(batch).protocols[batch.frames.frame].array())
_text_column("Length packet_length", _composed(lambda batch: [cells(batch.frames.frame, batch.frames.length, "\n")]))
_text_column("Info info", _composed(lambda batch: _info(batch, "\n", as_wireshark=True)), WIRESHARK_LIST_NEEDS)
