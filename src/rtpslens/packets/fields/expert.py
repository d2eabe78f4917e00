"""Expert information: Wireshark's notes on a packet, and our findings on the frames that prove them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..batch import HAS_BYTES, Array, Batch, Column, column_of, merged, objects, remembered
from . import framing
from .field_types import NUMBER, PROTOCOL, TEXT
from .notes import GROUPS, NOTES, SEVERITIES, note
from .registry import Field, Finder, define, nameless
from .streams import fragment_headers
from .tree_order import begin_lines

if TYPE_CHECKING:
    from ...report.records import Finding

begin_lines(__name__)

_LEVELS = {"info": 1, "warning": 2, "error": 3}
_LEVEL_OF_SEVERITY = {"Comment": 0, "Chat": 0, "Note": 1, "Warning": 2, "Error": 3}


def at_frame_ends(batch: Batch, frames: Array, values: Array) -> Column:
    """Place values after all else that these frames hold."""
    ends = np.append(batch.all_frames.start[1:], len(batch.data))[frames]
    return column_of(frames, ends - 1, 0, values)


def _same_text(batch: Batch, frames: Array, text: str) -> Column:
    return at_frame_ends(batch, frames, np.full(len(frames), text, object))


@remembered
def _faulty(batch: Batch) -> Array:
    return batch.frames.frame[batch.mask(list(batch.faults))[batch.frames.frame]]


@remembered
def _unreadable(batch: Batch) -> Array:
    """Wireshark notes a length that is too small, and calls a packet malformed only where it reads past the end."""
    if not len(frames := _faulty(batch)):
        return frames
    return frames[~batch.mask(framing.bad_lengths(batch).frame)[frames]]


@remembered
def cut_short(batch: Batch) -> Array:
    """Return the frames whose RTPS message the snap length has cut in a place that Wireshark reads."""
    frames, messages, rows = batch.all_frames, batch.rows("messages"), batch.rows("submessages")
    is_cut = frames.end - frames.start < frames.length
    if not is_cut.any():
        return messages.frame[:0]
    is_cut &= batch.mask(messages.frame[messages.end == frames.end[messages.frame]]) & ~batch.mask(list(batch.faults))
    is_cut[rows.frame[(rows.kind >= 0x80) & (rows.state & HAS_BYTES == 0)]] = False
    is_cut[fragment_headers(batch).frame] = False
    return is_cut.nonzero()[0]


def _cut_fragments(batch: Batch) -> Column:
    rows, has_rtps = batch.all_frames, batch.mask(batch.rows("messages").frame)
    frames = (batch.mask(fragment_headers(batch).frame) & has_rtps & (rows.end - rows.start < rows.length)).nonzero()[0]
    return _same_text(batch, frames, "Unreassembled fragment (change preferences to enable reassembly)")


define("rtps.malformed", TEXT, "Malformed Packet", shared=False, about="Why a message cannot be read").place(
    0, lambda batch: at_frame_ends(batch, _faulty(batch), objects([batch.faults[row] for row in _faulty(batch)]))
)
_MALFORMED = define("_ws.malformed", TEXT, "Malformed Packet", about="`rtps.malformed` says why")
_MALFORMED.place(None, lambda batch: _same_text(batch, _unreadable(batch), "[Malformed Packet: RTPS]"))
_MALFORMED.place(None, lambda batch: _same_text(batch, _unreadable(batch), "_ws.malformed"))
note("_ws.malformed.expert", "Error", "Malformed", "RTPS", "A message cannot be read to its end").place(
    None, lambda batch: _same_text(batch, _unreadable(batch), "Malformed Packet (Exception occurred)")
)
note("_ws.unreassembled.expert", "Note", "Reassemble", "RTPS", "A first fragment was cut by the snap length").place(
    None, _cut_fragments
)
define("_ws.short", TEXT, "Short Frame", about="The snap length has cut the message").place(
    None, lambda batch: _same_text(batch, cut_short(batch), "[Packet size limited during capture: RTPS truncated]")
)


@remembered
def notes_in(batch: Batch) -> Column:
    """Return every note. Each value is a pair of the note's field and its message."""
    columns = []
    for field in NOTES:
        column = field.column(batch)
        columns.append(column._replace(values=objects([(field, message) for message in column.values])))
    return merged(columns)


def _of_notes(name: str, label: str, value: Callable[[Field, str], Any], names: dict[str, int] | None = None) -> None:
    def find(batch: Batch) -> Column:
        column = notes_in(batch)
        values = [value(field, message) for field, message in column.values]
        return column._replace(values=np.array(values, np.int64) if names else objects(values))

    numbered = {number: name for name, number in names.items()} if names else None
    define(name, NUMBER if names else TEXT, label, names=numbered).place(None, find).costly = True


_of_notes("_ws.expert", "Expert Info", lambda field, message: f"{field.label}: {message}")
_of_notes("_ws.expert.message", "Message", lambda _, message: message)
_of_notes("_ws.expert.severity", "Severity level", lambda field, _: SEVERITIES[NOTES[field].severity], SEVERITIES)
_of_notes("_ws.expert.group", "Group", lambda field, _: GROUPS[NOTES[field].group], GROUPS)


def findings_in(batch: Batch) -> dict[int, list["Finding"]]:
    """Return the findings that `Context.cite` was given, by the row of each frame that they cite."""
    context = batch.context
    rows = batch.frames.where(np.isin(batch.frames.number, [number for _, number in context.citations]))
    places = ((row, (context.cited_name(file), number)) for row, file, number in rows.each("frame", "file", "number"))
    return {row: context.citations[place] for row, place in places if place in context.citations}


@remembered
def _findings(batch: Batch) -> Column:
    cited = [(row, finding) for row, findings in findings_in(batch).items() for finding in findings]
    frames = np.array([row for row, _ in cited], np.int64)
    return at_frame_ends(batch, frames, objects([finding for _, finding in cited]))


def _of_findings(text: Callable[["Finding"], str]) -> Finder:
    return lambda batch: _findings(batch)._replace(values=objects(list(map(text, _findings(batch).values))))


_FINDING: dict[str, Any] = {"needs": ("names", "findings"), "shared": False}
define("rtps.finding", TEXT, "Finding", about="The rule of each finding that the frame proves", **_FINDING).place(
    None, _of_findings(lambda finding: finding.rule)
)
define("rtps.finding.severity", TEXT, "Severity", about="`info`, `warning` or `error`", **_FINDING).place(
    None, _of_findings(lambda finding: finding.severity)
)
nameless("Findings", PROTOCOL).place(
    0, lambda batch: _findings(batch).where(np.diff(_findings(batch).frame, prepend=-1) > 0)
)
define("rtps.finding.message", TEXT, "Finding", about="With its severity and its rule", **_FINDING).place(
    1, _of_findings(lambda finding: f"{finding.severity} {finding.rule}: {finding.message}")
)


def worst_notes(batch: Batch) -> Array:
    """For each of `batch.all_frames`, return its worst note or finding: 0 for none, then info, warning and error."""
    levels = np.zeros(len(batch.all_frames), np.int64)
    notes, findings = notes_in(batch), _findings(batch)
    np.maximum.at(levels, notes.frame, [_LEVEL_OF_SEVERITY[NOTES[field].severity] for field, _ in notes.values])
    np.maximum.at(levels, findings.frame, [_LEVELS[finding.severity] for finding in findings.values])
    levels[_faulty(batch)] = _LEVELS["error"]
    return levels
