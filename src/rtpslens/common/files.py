"""Writes output files safely: none replaces an input, and none is more readable than the captures it came from."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from msgspec import Struct as Record
from msgspec.structs import replace

from ..errors import InputError
from .privileges import hand_over

#: The first four bytes of pcap and pcapng files.
CAPTURE_STARTS = tuple(map(bytes.fromhex, ("a1b2c3d4", "d4c3b2a1", "a1b23c4d", "4d3cb2a1", "34cdb2a1", "0a0d0d0a")))
#: tcpdump numbers the parts of a ring buffer after the ending.
CAPTURE_ENDING = re.compile(r"\.(pcapng|pcap|cap|ntar)(\d*)(\.(gz|zst|xz|bz2))?$", re.IGNORECASE)
#: The files that are read from a folder given to `--msg-path`.
DEFINITION_ENDINGS = (".msg", ".srv", ".action", ".idl")
#: The mode of a file that only its owner may use.
PRIVATE = 0o600
_COMPRESSED_STARTS = (b"\x1f\x8b", b"BZh", b"\xfd7zX", b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")

FileName = str | os.PathLike[str]


def _status(name: FileName) -> os.stat_result | None:
    """The status of a file, or for `-` of standard input. None if there is no such file."""
    with suppress(OSError, ValueError):
        return os.fstat(0) if str(name) == "-" else Path(name).stat()
    return None


def _is_same(output: Path, other: FileName) -> bool:
    ours, theirs = _status(output), _status(other)
    if ours and theirs:
        return os.path.samestat(ours, theirs)
    return os.path.realpath(output) == os.path.realpath(other)


def _holds_capture(path: Path) -> bool:
    """Whether an existing file may be a capture. No report is compressed, so any compressed file counts."""
    start = b""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(4)
        if not start:
            return False
    return start.startswith(CAPTURE_STARTS + _COMPRESSED_STARTS) or bool(CAPTURE_ENDING.search(path.name))


class Inputs(Record, frozen=True):
    """The files that one run reads."""

    captures: tuple[FileName, ...] = ()
    """With `-` for standard input. Empty for traffic that is sniffed."""
    others: tuple[FileName | None, ...] = ()
    """Settings, DDS configurations, message definitions or their folders, and the run's other outputs."""

    def plus(self, *others: FileName | None) -> "Inputs":
        return replace(self, others=self.others + others)

    def protect(self, output: Path | None, is_capture: bool = False) -> None:
        """Raise `InputError` if `output` is an input, or if it would put something else in the place of a capture."""
        if output is None or str(output) == "-" or _is_special(output):
            return
        is_definition = output.suffix in DEFINITION_ENDINGS and _status(output) is not None
        for given in filter(None, self.captures + self.others):
            if _is_same(output, given) or (is_definition and Path(given).resolve() in output.resolve().parents):
                raise InputError(f"{output} is also an input of this run; choose another name for the output")
        if not is_capture and _status(output) and _holds_capture(output):
            raise InputError(f"{output} is a capture, and this output would replace it; choose another name")

    def widest_mode(self, group: int) -> int:
        """The permissions that every capture allows for a file of this group. Sniffed traffic is private."""
        mode = 0o666 if self.captures else PRIVATE
        for capture in self.captures:
            status = _status(capture)
            allowed = status.st_mode if status else PRIVATE
            if status and status.st_gid != group:  # to the capture, the members of this group are strangers
                allowed = allowed & 0o707 | (allowed & 0o007) << 3
            # Whoever may read a capture is trusted with the output, as far as the umask allows.
            mode &= PRIVATE | allowed & 0o044 | (allowed & 0o044) >> 1
        return mode


def _is_special(path: Path) -> bool:
    """Whether the path is a device, a pipe or a folder, which cannot be replaced."""
    return _status(path) is not None and not path.is_file()


@contextmanager
def drafted(
    path: Path, inputs: Inputs | None = None, *, is_capture: bool = False, make_folder: bool = False
) -> Iterator[Path]:
    """Yield an empty file beside `path`, which takes its place if the block ends well.

    A device or a pipe is written in place. Without `inputs`, only the file's owner may read it.
    """
    inputs = inputs or Inputs()
    inputs.protect(path, is_capture)
    try:
        if _is_special(path):
            yield path
            return
        target = Path(os.path.realpath(path))
        if make_folder:
            target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name[:50]}.{os.getpid()}.tmp")
        draft.touch(inputs.widest_mode(os.getegid() if hasattr(os, "getegid") else 0), exist_ok=False)
        try:
            hand_over(draft)
            status, earlier = draft.stat(), _status(target)
            mode = (earlier.st_mode | PRIVATE if earlier else status.st_mode) & inputs.widest_mode(status.st_gid)
            if mode != status.st_mode & 0o777:
                with suppress(PermissionError):  # a file system may have no modes
                    draft.chmod(mode)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def replaced(path: Path, inputs: Inputs | None = None, *, make_folder: bool = False) -> Iterator[IO[str]]:
    """Yield a text file that is written as `drafted` describes."""
    with (
        drafted(path, inputs, make_folder=make_folder) as draft,
        draft.open("w", encoding="utf-8", newline="\n") as file,
    ):
        yield file
