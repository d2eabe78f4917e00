"""The folder of `--save`. It stays within its size by deleting the oldest captures that a watch wrote there."""

import errno
import os
import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..capture import pcapng
from ..common.files import PRIVATE
from ..common.privileges import hand_over
from ..errors import InputError
from .events import JOINED

#: A file is ours only if it has such a name, and starts with `SECTION`. So a user keeps a capture by renaming it.
_NAME = re.compile(r"\d{8}T\d{6}Z-[a-z0-9-]+\.pcapng")
SECTION = pcapng.section(["rtpslens watch saved this, and may delete it to make room. Rename it to keep it."])
#: So much of the disk is left to the programs that are being watched, or a twentieth of a small disk.
RESERVE = 200 * 10**6


class _Saved(NamedTuple):
    """They sort in the order in which they are deleted."""

    shows_fault: bool
    modified: int
    size: int
    path: Path


def _saved(path: Path) -> _Saved | None:
    with suppress(OSError):
        if _NAME.fullmatch(path.name) and stat.S_ISREG((status := path.lstat()).st_mode):
            with path.open("rb") as file:
                if file.read(len(SECTION)) == SECTION:
                    return _Saved(JOINED not in path.name, status.st_mtime_ns, status.st_size, path)
    return None


class Folder:
    """Its methods raise `OSError`. Only one thread may call them."""

    def __init__(self, path: Path, limit: int) -> None:
        self.path, self.limit = path, limit
        try:
            if not path.is_dir():
                path.mkdir(parents=True)
                hand_over(path)
        except OSError as error:
            raise InputError(f"cannot make the folder {path}: {error.strerror}") from error
        if not os.access(path, os.W_OK | os.X_OK, effective_ids=os.access in os.supports_effective_ids):
            raise InputError(f"cannot write in the folder {path}")
        self._used = sum(saved.size for saved in self._ours())

    def _ours(self) -> list[_Saved]:
        return sorted(filter(None, map(_saved, self.path.iterdir())))

    def create(self, name: str, start: bytes) -> None:
        """Begin a file that only its owner can read. `start` must start with `SECTION`."""
        path = self.path / name
        self.path.mkdir(parents=True, exist_ok=True)
        self._make_room(len(start), path)
        path.touch(PRIVATE, exist_ok=False)
        hand_over(path)
        try:
            self.append(name, start)
        except OSError:
            path.unlink()
            raise

    def append(self, name: str, blocks: bytes) -> None:
        """If this fails, the file stays whole up to the blocks before."""
        path = self.path / name
        self._make_room(len(blocks), path)
        size = path.stat().st_size
        try:
            with path.open("ab") as file:
                file.write(blocks)
        except OSError:
            os.truncate(path, size)
            raise
        self._used += len(blocks)

    def _make_room(self, size: int, spared: Path) -> None:
        """Nothing is deleted for a disk that others have filled, since they would only take that room too."""
        if self._used + size > self.limit:
            ours = self._ours()
            self._used = sum(saved.size for saved in ours)
            others = [saved for saved in ours if saved.path != spared]
            if self._used - sum(saved.size for saved in others) + size > self.limit:
                raise OSError(errno.EFBIG, "it would be larger than --save-limit")
            for saved in others:  # a little more than is needed, so that the folder is not listed for each write
                if self._used + size > self.limit * 0.95:
                    saved.path.unlink(missing_ok=True)
                    self._used -= saved.size
        disk = shutil.disk_usage(self.path)
        if disk.free - size < min(RESERVE, disk.total // 20):
            raise OSError(errno.ENOSPC, "the disk is full, or nearly")
