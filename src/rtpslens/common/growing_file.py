"""A capture that is written in place, so that it can be read while it grows and survives a kill."""

import os
import stat
import time
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import IO

from ..errors import InputError
from .files import PRIVATE
from .privileges import hand_over

#: A command of `--run` that cannot start has failed by then, even if it first reads ROS 2's setup files.
COMMAND_START_SECONDS = 5.0


class GrowingFile:
    """A capture file that is written as traffic arrives. Its methods raise OSError.

    Only its owner can read the file, since a capture can hold other people's traffic. An existing file of that name
    is emptied only when there is something to write. During the first `patience` seconds it is not emptied at all:
    the new data waits in a temporary file, and is dropped if `close` is called before `commit`.
    """

    def __init__(self, path: Path, patience: float = 0, must_be_new: bool = False) -> None:
        self._path, self._is_new = path, not path.exists()
        self._file = FileIO(path, "x" if must_be_new else "a", opener=lambda name, flags: os.open(name, flags, PRIVATE))
        status = os.fstat(self._file.fileno())
        self._size, self._due = 0, time.monotonic() + patience
        self._held: IO[bytes] | None = None
        self.holds_earlier = not self._is_new and stat.S_ISREG(status.st_mode)
        """Whether the file still has the content that it had before this run."""
        if self._is_new:
            hand_over(path)
        elif self.holds_earlier:
            try:
                path.chmod(stat.S_IMODE(status.st_mode))
            except PermissionError:
                if status.st_uid != os.geteuid():  # else the file system has no modes
                    self._file.close()
                    raise InputError(f"{path} belongs to another user, so it cannot be made private") from None
            if patience and status.st_size:
                import tempfile

                self._held = tempfile.TemporaryFile()  # noqa: SIM115

    def write(self, data: bytes) -> None:
        """Append data. If that fails, the file is still valid up to the end of the previous write."""
        if self._held and time.monotonic() < self._due:
            self._held.write(data)
            return
        self.commit()
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            with suppress(OSError):
                self._file.truncate(self._size)
            raise
        self._size += len(data)

    def commit(self) -> None:
        """Replace the file's earlier content with what has been written."""
        if not self.holds_earlier:
            return
        with suppress(PermissionError):  # a file system may have no modes
            self._path.chmod(PRIVATE)
        self._file.truncate(0)
        held, self._held, self.holds_earlier = self._held, None, False
        if held:
            with held:
                held.seek(0)
                while data := held.read(1 << 20):
                    self.write(data)

    def close(self) -> None:
        self._file.close()
        if self._held:
            self._held.close()
        if self._is_new and not self._size:
            self._path.unlink(missing_ok=True)
