"""What the packet list says of a frame, and the colour that it gets."""

from typing import NamedTuple

import numpy as np

from ..common.terminal import printable
from ..packets.batch import IS_RESEND, Array, Batch
from ..packets.fields import labels
from ..packets.fields.expert import worst_notes
from ..packets.fields.lookup import field_named
from ..packets.fields.names import conversations, sending
from ..packets.fields.summary import infos
from ..wire import Kind

_INFO, _WARNING, _ERROR = 1, 2, 3
#: The first that fits a frame gives it its colour.
COLOURS = {
    "Malformed, or the proof of an error": "bold red",
    "The proof of a warning": "bold magenta",
    "An ICMP error": "red",
    "The proof of an info": "cyan",
    "Resent, or asked for again": "yellow",
    "An application's data": "green",
    "Discovery data": "blue",
    "Heartbeats, acknowledgements and other RTPS": "none",
    "Not RTPS, or a copy of an earlier frame": "bright_black",
}


class Row(NamedTuple):
    number: str
    time: str
    source: str
    destination: str
    sender: str
    protocol: str
    length: str
    info: str
    colour: str


def _colours(batch: Batch) -> Array:
    rows, distinct, codes = conversations(batch)
    is_data = np.isin(rows.kind, (Kind.DATA, Kind.DATA_FRAG))
    is_built_in = np.array([conversation.writer_id in labels.BUILT_IN for conversation in distinct], bool)[codes]
    copies, messages = field_named("frame.copy").column(batch), batch.rows("messages")
    is_original = batch.mask(messages.frame) & ~batch.mask(copies.frame[copies.values != 0])
    notes = worst_notes(batch)
    cases = [
        notes == _ERROR,
        notes == _WARNING,
        batch.mask(messages.frame[messages.quoted != 0]),
        notes == _INFO,
        batch.mask(rows.frame[rows.state & IS_RESEND > 0]) | field_named("rtps.missing").present(batch),
        batch.mask(rows.frame[is_data & ~is_built_in]) & is_original,
        batch.mask(rows.frame[is_data]) & is_original,
        is_original,
    ]
    *colours, otherwise = COLOURS.values()
    return np.select(cases, colours, otherwise)


def _firsts(batch: Batch, name: str) -> dict[int, str]:
    """Return each frame's first value of a text field, by its row."""
    column = field_named(name).column(batch)
    return dict(zip(column.frame[::-1].tolist(), map(printable, column.values[::-1]), strict=True))


def _senders(batch: Batch) -> dict[int, str]:
    """Name the node that owns each frame's sending endpoint, or else the participant."""
    frames, _, participants, codes = sending(batch)
    titles = [printable(participant.title) if participant else "" for participant in participants]
    return {frame: titles[code] for frame, code in zip(frames.tolist(), codes, strict=True)} | _firsts(
        batch, "ros.node"
    )


def rows_of(batch: Batch, chosen: Array) -> list[Row]:
    batch, context = batch.only(batch.mask(chosen)), batch.context
    source, target, protocol = (_firsts(batch, f"_ws.col.{name}") for name in ("Source", "Destination", "Protocol"))
    info = dict(zip(batch.frames.frame.tolist(), map(printable, infos(batch)), strict=True))
    sender, colours = _senders(batch), _colours(batch)
    times = (batch.clock(batch.frames) - context.began).tolist()
    return [
        Row(
            f"{file + 1}:{number}" if context.files[1:] else str(number),
            f"{time // 1000 / 1e6:.6f}",
            source[row],
            target[row],
            sender.get(row, ""),
            protocol[row],
            str(length),
            info[row],
            str(colours[row]),
        )
        for (row, file, number, length), time in zip(
            batch.frames.each("frame", "file", "number", "length"), times, strict=True
        )
    ]
