"""The fields of the frame itself."""

from collections.abc import Callable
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
    objects,
    placed,
)
from .field_types import (
    BOOLEAN,
    LOCAL_DATE,
    NUMBER,
    SECONDS,
    TEXT,
)
from .layers import add, of_frame, protocol
from .notes import note
from .registry import Finder, define
from .tree_order import begin_lines

begin_lines(__name__)

COPY = scan.CONTENTS.index("copies")
_ENCAPSULATIONS = {0: 15, 1: 1, 12: 7, 14: 7, 101: 7, 105: 20, 113: 25, 127: 23, 228: 129, 229: 130, 252: 155, 276: 210}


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
