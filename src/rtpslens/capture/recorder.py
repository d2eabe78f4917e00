"""Saves live traffic: to one file, or to a ring buffer of them. At any moment, what is on disk can be read."""

import time
from collections import deque
from pathlib import Path
from typing import NamedTuple, Protocol

from ..common.growing_file import GrowingFile
from ..errors import InputError
from . import host_facts, pcapng
from .live_events import Event, comment_of


class Frames(NamedTuple):
    blocks: bytes


class Interfaces(NamedTuple):
    """The descriptions of interfaces that are new to the capture."""

    blocks: bytes


class KernelDrop(NamedTuple):
    """Frames that were lost between two times, in nanoseconds since 1970."""

    start: int
    end: int
    frames: int


class HostFacts(NamedTuple):
    """What has changed on the capturing host."""

    facts: list[host_facts.Fact]


Piece = Frames | Interfaces | KernelDrop | HostFacts | Event


class Encoder:
    """Turns the pieces of a recording into the blocks of one pcapng file, whose statistics count from its start."""

    def __init__(self, interfaces: bytes, counts_drops: bool) -> None:
        self.header = pcapng.section() + interfaces
        if counts_drops:
            self.header += pcapng.statistics(0, time.time_ns(), 0)
        self._dropped = 0

    def encode(self, piece: Piece) -> bytes:
        if isinstance(piece, Frames | Interfaces):
            return piece.blocks
        if isinstance(piece, KernelDrop):  # the total before the loss and after it place the loss in time
            before, self._dropped = self._dropped, self._dropped + piece.frames
            return pcapng.statistics(0, piece.start, before) + pcapng.statistics(0, piece.end, self._dropped)
        comments = map(host_facts.comment_of, piece.facts) if isinstance(piece, HostFacts) else [comment_of(piece)]
        return pcapng.statistics(0, time.time_ns(), None, comments)


class Memory(Protocol):
    """Remembers what a later file of a ring buffer needs from the earlier ones."""

    def read(self, header: bytes, blocks: bytes) -> None: ...

    def start_of_file(self, header: bytes, blocks: bytes) -> bytes:
        """Return the header, with what must come before these packet blocks."""
        ...


class Ring(NamedTuple):
    size: int
    """How many bytes a file may hold before the next file begins."""
    files: int | None
    """How many files to keep."""
    memory: Memory | None = None


class Recorder:
    def __init__(
        self, path: Path, interfaces: bytes, counts_drops: bool, ring: Ring | None = None, patience: float = 0
    ) -> None:
        """For `patience`, see `GrowingFile`."""
        self._patience = patience
        self._path, self._interfaces, self._counts_drops, self._ring = path, interfaces, counts_drops, ring
        self._parts: deque[Path] = deque()
        self._number = 0
        self._host = host_facts.CurrentFacts()
        try:
            self._begin_file()
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error

    def _begin_file(self, first_frames: bytes = b"") -> None:
        path = self._path
        if self._ring:  # named as dumpcap names them, so that no earlier run's part is written over
            self._number += 1
            path = path.with_name(f"{path.stem}_{self._number:05}_{time.strftime('%Y%m%d%H%M%S')}{path.suffix}")
        self.file = GrowingFile(path, self._patience, must_be_new=bool(self._ring))
        self._encoder = Encoder(self._interfaces, self._counts_drops)
        self.name, self._size, self._has_frames = str(path), 0, False
        header, memory = self._encoder.header, self._ring and self._ring.memory
        self._append(memory.start_of_file(header, first_frames) if memory and first_frames else header)
        if self._ring:  # however much a file must repeat, half of its size is left for new frames
            self._size = min(self._size, self._ring.size // 2)
        if facts := self._host.at(time.time_ns()):  # each part of a ring buffer can be read alone
            self._append(self._encoder.encode(HostFacts(facts)))
        if self._ring and self._ring.files:
            self._parts.append(path)
            if len(self._parts) > self._ring.files:
                self._parts.popleft().unlink(missing_ok=True)

    def write(self, piece: Piece) -> None:
        """Write one piece. If that raises OSError, the file is still valid up to the end of the previous piece."""
        if isinstance(piece, Interfaces):
            self._interfaces += piece.blocks
        elif isinstance(piece, HostFacts) and self._ring:
            self._host.update(piece.facts)
        elif isinstance(piece, Frames) and piece.blocks:
            if self._ring and self._has_frames and self._size + len(piece.blocks) > self._ring.size:
                self.file.close()
                self._begin_file(piece.blocks)
            self._has_frames = True
            if self._ring and self._ring.memory:
                self._ring.memory.read(pcapng.section() + self._interfaces, piece.blocks)
        self._append(self._encoder.encode(piece))

    def _append(self, blocks: bytes) -> None:
        self.file.write(blocks)
        self._size += len(blocks)

    def close(self) -> None:
        self.file.close()
