"""Writes chosen frames as pcapng, with the IP fragments and TCP segments that they are put together from.

The copy keeps what its original says about the recording: comments, interfaces and the counts of dropped frames.
"""

import re
from collections import deque
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from .. import scan
from ..capture import pcapng
from .batch import COMMENT_OPTION, DROP_COUNT_OPTION, Array, Batch, Rows, factorised
from .reader import Reader

#: A fragment waits this long, in the capture's time, to learn whether it is needed.
REASSEMBLY_TIMEOUT = 4 * 10**9
#: And no more than this waits, with all that must be written after it.
MAX_WAITING = 32 << 20
_MAX_COMMENT = 0xFFFF
_END_OF_TIME = 1 << 63
#: A finding that an earlier export wrote as a comment.
_OUR_COMMENT = re.compile(rb"rtpslens (info|warning|error) [a-z-]+: ")


class _Interface:
    """An interface of the copy, and how much of its original's statistics has been written."""

    def __init__(self, index: int, original: Any, shift: int) -> None:
        self.index, self.original, self.shift = index, original, shift
        self.next_statistics = 0
        self.unwritten_drops = 0
        """The drop counts of frames that were left out. The next frame that is written carries them."""

    def description(self) -> bytes:
        known = self.original
        return pcapng.interface(
            known.link, known.name, known.filter, known.snap_length, known.description, known.comments
        )

    def statistics_before(self, stamp: int) -> list[bytes]:
        blocks, listed = [], self.original.statistics
        while self.next_statistics < len(listed):
            time, dropped = listed[self.next_statistics]
            if time + self.shift >= stamp:
                break
            blocks.append(pcapng.statistics(self.index, max(time + self.shift, 0), dropped))
            self.next_statistics += 1
        return blocks


class _Frame:
    __slots__ = ("data", "earlier", "interface", "key", "length", "options", "stamp", "time", "wanted")

    def __init__(self, key: tuple[int, int], interface: _Interface, time: int, stamp: int, data: bytes, length: int):
        self.key, self.interface, self.time, self.stamp, self.data, self.length = (
            key,
            interface,
            time,
            stamp,
            data,
            length,
        )
        self.options: list[tuple[int, bytes]] = []
        self.earlier: _Frame | None = None
        """The frame with the previous piece of its datagram or TCP message."""
        self.wanted: bool | None = None


class PcapngWriter:
    """Give it every batch of `reader.matching`, in order, and then close it. `host_names` are by packed address."""

    def __init__(
        self,
        reader: Reader,
        write: Callable[[bytes], object],
        host_names: dict[bytes, str] | None = None,
        command: str | None = None,
    ) -> None:
        self._command = command
        self._reader, self._write, self._host_names = reader, write, host_names or {}
        self._interfaces: dict[tuple[int, int], _Interface] = {}
        self._with_statistics: list[_Interface] = []
        self._waiting: deque[_Frame | bytes] = deque()
        self._unfinished: dict[tuple[int, int], _Frame] = {}
        self._held = self._last_stamp = 0
        self._has_drop_counts = False
        self._blocks: list[bytes] = []
        self._section_comments: list[str] | None = None

    def add(self, batch: Batch, comments: Mapping[int, str] | None = None) -> None:
        """Write a batch's frames. `comments` are findings, by a frame's row, and replace those of an earlier export."""
        self._describe_recording()
        chosen, every = batch.mask(batch.frames.frame), batch.all_frames
        is_special = batch.mask([*batch.options, *(comments or ())]) | (every.unfinished != 0) | (every.follows != 0)
        self._has_drop_counts |= any(DROP_COUNT_OPTION in dict(options) for options in batch.options.values())
        if self._with_statistics or self._has_drop_counts:
            is_special |= chosen  # a count of drops may have to go before any of them
        rows, plain = every.where(is_special), every.where(chosen & ~is_special)
        runs = iter(self._runs(batch, plain, rows.frame))
        places = rows.each(
            "frame", "start", "end", "length", "file", "number", "interface", "time", "follows", "unfinished"
        )
        for (row, start, end, length, file, number, interface, time, follows, unfinished), stamp, is_chosen in zip(
            places, batch.clock(rows).tolist(), chosen[rows.frame].tolist(), strict=True
        ):
            self._add_run(next(runs))
            frame = _Frame(
                (file, number), self._interfaces[file, interface], time, stamp, batch.data[start:end], length
            )
            if row in batch.options or (comments and row in comments):
                frame.options = _options(batch, row, comments)
            if follows:
                frame.earlier = self._unfinished.pop(scan.split_frame(follows), None)
            self._waiting.append(frame)
            self._held += end - start
            if unfinished:
                self._unfinished[frame.key] = frame
            if is_chosen or not unfinished:
                self._settle(frame, is_chosen)
        self._add_run(next(runs))
        self._last_stamp = int(batch.clock(every)[-1])
        self._flush(int(every.time[-1]) - REASSEMBLY_TIMEOUT)

    def _runs(self, batch: Batch, rows: Rows, cuts: Array) -> list[bytes]:
        """Return the blocks of frames that need no other frame and no option, split before each of the rows `cuts`."""
        keys, codes = factorised(rows.file << 32 | rows.interface)
        indices = np.array([self._interfaces[divmod(key, 1 << 32)].index for key in keys], np.int64)[codes]
        table = np.column_stack((rows.start, rows.end, rows.length, indices, batch.clock(rows)))
        ends = [0, *np.searchsorted(rows.frame, cuts).tolist(), len(rows)]
        return [scan.packet_blocks(batch.data, table[a:b]) if a < b else b"" for a, b in pairwise(ends)]

    def _add_run(self, blocks: bytes) -> None:
        if blocks:
            self._waiting.append(blocks)
            self._held += len(blocks)

    def close(self) -> None:
        self._describe_recording()
        self._flush(_END_OF_TIME)
        later_comments = [text for text in self._comments() if text not in (self._section_comments or ())]
        for interface in self._interfaces.values():
            self._blocks += interface.statistics_before(_END_OF_TIME)
            remarks, later_comments = [*interface.original.remarks, *later_comments], []
            dropped = interface.original.dropped if interface.unwritten_drops else None
            if remarks or dropped:
                self._blocks.append(pcapng.statistics(interface.index, self._last_stamp, dropped, remarks))
        if not self._interfaces:  # libpcap cannot read a file that has none
            self._blocks.append(pcapng.interface(1))
        self._flush(_END_OF_TIME)

    def _comments(self) -> list[str]:
        return list(dict.fromkeys(text for capture in self._reader.context.records for text in capture.comments))

    def _describe_recording(self) -> None:
        """Write the section's header at first, and then each interface that the reading has come upon."""
        if self._section_comments is None:
            self._section_comments = self._comments()
            self._blocks += pcapng.section(self._section_comments, self._command), pcapng.host_names(self._host_names)
        timeline = self._reader.timeline
        for file, capture in enumerate(self._reader.context.records):
            for number, original in enumerate(capture.interfaces):
                if (file, number) not in self._interfaces:
                    shift = timeline.placements[file].offset if timeline else 0
                    interface = self._interfaces[file, number] = _Interface(len(self._interfaces), original, shift)
                    self._blocks.append(interface.description())
        self._with_statistics = [
            each for each in self._interfaces.values() if each.next_statistics < len(each.original.statistics)
        ]

    @staticmethod
    def _settle(frame: _Frame | None, wanted: bool) -> None:
        while frame is not None:
            frame.wanted = frame.wanted or wanted
            frame.earlier, frame = None, frame.earlier

    def _flush(self, too_old: int) -> None:
        waiting = self._waiting
        while waiting:
            if isinstance(frame := waiting[0], bytes):
                self._held -= len(frame)
                self._blocks.append(frame)
                waiting.popleft()
                continue
            if frame.wanted is None and frame.time >= too_old and self._held <= MAX_WAITING:
                break
            waiting.popleft()
            self._held -= len(frame.data)
            self._unfinished.pop(frame.key, None)
            for interface in self._with_statistics:
                self._blocks += interface.statistics_before(frame.stamp)
            if frame.options or frame.interface.unwritten_drops:
                _carry_drops(frame)
            if frame.wanted:
                self._blocks.append(
                    pcapng.packet(frame.interface.index, frame.stamp, frame.data, frame.length, frame.options)
                )
            frame.data, frame.earlier = b"", None
        blocks, self._blocks = self._blocks, []
        self._write(b"".join(blocks))


def _options(batch: Batch, row: int, comments: Mapping[int, str] | None) -> list[tuple[int, bytes]]:
    options = batch.options.get(row, [])
    if comments is None:
        return options
    kept = [(code, value) for code, value in options if code != COMMENT_OPTION or not _OUR_COMMENT.match(value)]
    if row in comments:
        kept.append((COMMENT_OPTION, comments[row].encode()[:_MAX_COMMENT].decode(errors="ignore").encode()))
    return kept


def _carry_drops(frame: _Frame) -> None:
    """A frame's drop count covers the time since the previous frame.

    So the counts of frames that are left out are added to the next frame that is written.
    """
    interface = frame.interface
    interface.unwritten_drops += int.from_bytes(dict(frame.options).get(DROP_COUNT_OPTION, b"")[:8], "little")
    if frame.wanted and interface.unwritten_drops:
        count, interface.unwritten_drops = min(interface.unwritten_drops, _END_OF_TIME), 0
        others = [(code, value) for code, value in frame.options if code != DROP_COUNT_OPTION]
        frame.options = [*others, (DROP_COUNT_OPTION, count.to_bytes(8, "little"))]
