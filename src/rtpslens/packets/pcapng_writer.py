"""Writes chosen frames as pcapng, with the IP fragments and TCP segments that they are put together from."""

import struct
from collections import deque
from collections.abc import Callable, Mapping

from .. import scan
from ..capture import pcapng
from .batch import Batch
from .reader import Reader

#: A fragment waits this long, in the capture's time, to learn whether it is needed.
REASSEMBLY_TIMEOUT = 4 * 10**9
#: And no more than this waits, with all that must be written after it.
MAX_WAITING = 32 << 20
_MAX_COMMENT = 0xFFFF


class _Frame:
    __slots__ = ("block", "earlier", "key", "time", "wanted")

    def __init__(self, key: tuple[int, int], time: int, block: bytes, earlier: "_Frame | None") -> None:
        self.key, self.time, self.block, self.earlier = key, time, block, earlier
        self.wanted: bool | None = None


def _commented(block: bytes, comment: str) -> bytes:
    text = comment.encode()[:_MAX_COMMENT].decode(errors="ignore").encode()
    options = struct.pack("<HH", 1, len(text)) + text + bytes(-len(text) % 4 + 4)
    size = struct.pack("<I", len(block) + len(options))
    return block[:4] + size + block[8:-4] + options + size


class PcapngWriter:
    """Give it every batch of `reader.matching`, in order, and then close it."""

    def __init__(self, reader: Reader, write: Callable[[bytes], object]) -> None:
        self._reader, self._write = reader, write
        self._interfaces: dict[tuple[int, int], int] = {}
        self._waiting: deque[_Frame] = deque()
        self._unfinished: dict[tuple[int, int], _Frame] = {}
        self._held = 0
        self._blocks = [pcapng.section()]

    def add(self, batch: Batch, comments: Mapping[int, str] | None = None) -> None:
        """`comments` are by a frame's row in the batch."""
        chosen, every = batch.mask(batch.frames.frame), batch.all_frames
        rows = every.where(chosen | (every.unfinished != 0) | (every.follows != 0))
        places = rows.each(
            "frame", "start", "end", "length", "file", "number", "interface", "time", "follows", "unfinished"
        )
        for (row, start, end, length, file, number, interface, time, follows, unfinished), stamp, is_chosen in zip(
            places, batch.clock(rows).tolist(), chosen[rows.frame].tolist(), strict=True
        ):
            block = pcapng.packet(self._interface(file, interface), stamp, batch.data[start:end], length)
            if comments and row in comments:
                block = _commented(block, comments[row])
            frame = _Frame(
                (file, number), time, block, self._unfinished.pop(scan.split_frame(follows), None) if follows else None
            )
            self._waiting.append(frame)
            self._held += len(block)
            if unfinished:
                self._unfinished[frame.key] = frame
            if is_chosen or not unfinished:
                self._settle(frame, is_chosen)
        self._flush(int(every.time[-1]) - REASSEMBLY_TIMEOUT)

    def close(self) -> None:
        if not self._interfaces:  # libpcap cannot read a file that has none
            self._blocks.append(pcapng.interface(1))
        self._flush(1 << 63)

    @staticmethod
    def _settle(frame: _Frame | None, wanted: bool) -> None:
        while frame is not None:
            frame.wanted = frame.wanted or wanted
            frame.earlier, frame = None, frame.earlier

    def _interface(self, file: int, number: int) -> int:
        if (file, number) not in self._interfaces:
            self._interfaces[file, number] = len(self._interfaces)
            known = self._reader.interface(file, number)
            self._blocks.append(pcapng.interface(known.link, known.name, known.filter))
        return self._interfaces[file, number]

    def _flush(self, too_old: int) -> None:
        waiting = self._waiting
        while waiting and (waiting[0].wanted is not None or waiting[0].time < too_old or self._held > MAX_WAITING):
            frame = waiting.popleft()
            self._held -= len(frame.block)
            self._unfinished.pop(frame.key, None)
            if frame.wanted:
                self._blocks.append(frame.block)
            frame.block, frame.earlier = b"", None
        blocks, self._blocks = self._blocks, []
        self._write(b"".join(blocks))
