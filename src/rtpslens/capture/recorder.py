"""Saves live traffic: to one file, or to a ring buffer of them. At any moment, what is on disk can be read."""

import os
import time
from collections import deque
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from ..common.privileges import hand_over
from ..errors import InputError


class Ring(NamedTuple):
    size: int
    """Bytes in a file, before the next begins."""
    files: int | None
    """How many to keep."""


class Recorder:
    def __init__(self, path: Path, header: bytes, ring: Ring | None = None) -> None:
        self._path, self._header, self._ring = path, header, ring
        self._parts: deque[Path] = deque()
        self._number = 0
        try:
            self._begin()
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error

    def _begin(self) -> None:
        path = self._path
        if self._ring:  # named as dumpcap names them, so that no earlier run's part is written over
            self._number += 1
            path = path.with_name(f"{path.stem}_{self._number:05}_{time.strftime('%Y%m%d%H%M%S')}{path.suffix}")
        is_new = not path.exists()
        # Only for its owner: a capture can hold other people's traffic.
        self._file = FileIO(path, "x" if self._ring else "w", opener=lambda name, flags: os.open(name, flags, 0o600))
        if is_new:
            hand_over(path)
        self.name, self._size = str(path), 0
        self._append(self._header)
        self._parts.append(path)
        while len(self._parts) > ((self._ring and self._ring.files) or 1):
            oldest = self._parts.popleft()
            if self._ring and self._ring.files:
                oldest.unlink(missing_ok=True)

    def write(self, blocks: bytes) -> None:
        """Raises OSError, and then leaves the file whole up to the blocks before."""
        if self._ring and blocks and self._size > len(self._header) and self._size + len(blocks) > self._ring.size:
            self._file.close()
            self._begin()
        self._append(blocks)

    def _append(self, blocks: bytes) -> None:
        rest = memoryview(blocks)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            with suppress(OSError):
                self._file.truncate(self._size)
            raise
        self._size += len(blocks)

    def close(self) -> None:
        self._file.close()
