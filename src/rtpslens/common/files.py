"""Writes output files safely: none replaces an input, and none is more readable than the captures it came from."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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
#: A dump of Fast DDS's shared memory starts with a time of day and a line of hex.
_SHM_DUMP_START = re.compile(rb"\d\d:\d\d:\d\d\.\d+\s+000000 ")
_COMPRESSED_STARTS = (b"\x1f\x8b", b"BZh", b"\xfd7zX", b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18", b"\x04\x22\x4d\x18")
_BAG_STARTS = (b"\x89MCAP", b"SQLite format", b"#ROSBAG")
#: A pcapng or MCAP file of ours names the command that wrote it within this many bytes.
_START_SIZE = 64
_OPEN_FILES = Path("/proc/self/fd")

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


def signature(command: str) -> str:
    """Return the text with which a capture or a bag names the command that wrote it.

    That command may later replace the file.
    """
    return f"rtpslens {command}"


def _start_of_recording(path: Path) -> bytes | None:
    """Return the first bytes of an existing file that may be a capture or a bag, or else None.

    Reports are never compressed, so every compressed file may be a capture.
    """
    start = b""
    with suppress(OSError), path.open("rb") as file:
        if not (start := file.read(_START_SIZE)):
            return None
    is_recording = start.startswith(CAPTURE_STARTS + _COMPRESSED_STARTS + _BAG_STARTS)
    return start if is_recording or _SHM_DUMP_START.match(start) or CAPTURE_ENDING.search(path.name) else None


class Inputs(Record, frozen=True):
    """The files that one run reads."""

    captures: tuple[FileName, ...] = ()
    """The captures that are read, with `-` for standard input. Empty for traffic that is sniffed."""
    others: tuple[FileName | None, ...] = ()
    """Settings, DDS configurations, message definitions or their folders, and the run's other outputs."""

    def plus(self, *others: FileName | None) -> "Inputs":
        return replace(self, others=self.others + others)

    def protect(self, output: Path | None, is_capture: bool = False, command: str | None = None) -> None:
        """Raise `InputError` if `output` is one of the inputs, or if it would replace a capture or a bag.

        This guards against `-o *.pcapng`, where the shell makes the user's first capture the output. A `command` may
        replace a file that the same command wrote earlier. With `is_capture`, the output may replace any capture.
        """
        if output is None or str(output) == "-" or _is_special(output):
            return
        is_definition = output.suffix in DEFINITION_ENDINGS and _status(output) is not None
        for given in filter(None, self.captures + self.others):
            if _is_same(output, given) or (is_definition and Path(given).resolve() in output.resolve().parents):
                raise InputError(f"{output} is also an input of this run; choose another name for the output")
        if is_capture or not _status(output) or (start := _start_of_recording(output)) is None:
            return
        if command is None:
            raise InputError(f"{output} is a capture, and this output would replace it; choose another name")
        if signature(command).encode() not in start:
            raise InputError(
                f"{output} is a capture that `{signature(command)}` did not write, and this output would replace it;"
                " choose another name, or delete it first"
            )

    def widest_mode(self, group: int) -> int:
        """Return the widest file permissions that are no wider than those of any capture, for a file of this group.

        For sniffed traffic, only the owner may read the file.
        """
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


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        hand_over(folder)


@contextmanager
def _draft_of(target: Path, mode: int) -> Iterator[Path]:
    """Yield a new file that replaces `target` if the block ends without an error.

    Where the system allows it, the file has no name until then, so that even SIGKILL leaves nothing behind.
    """
    named = target.with_name(f".{target.name[:50]}.{os.getpid()}.tmp")
    with ExitStack() as stack:
        descriptor = None
        if sys.platform == "linux" and _OPEN_FILES.is_dir():
            with suppress(OSError):  # not every file system has such files
                descriptor = os.open(target.parent, os.O_TMPFILE | os.O_WRONLY, mode)
                stack.callback(os.close, descriptor)
        if descriptor is None:
            named.touch(mode, exist_ok=False)
        stack.callback(named.unlink, missing_ok=True)
        draft = named if descriptor is None else _OPEN_FILES / str(descriptor)
        hand_over(named if descriptor is None else descriptor)
        yield draft
        if descriptor is not None:
            os.link(draft, named, src_dir_fd=descriptor)  # with a descriptor, Python has the link in /proc followed
        named.replace(target)


@contextmanager
def drafted(
    path: Path,
    inputs: Inputs | None = None,
    *,
    is_capture: bool = False,
    command: str | None = None,
    make_folder: bool = False,
) -> Iterator[Path]:
    """Yield an empty file, which replaces `path` if the block ends without an error and `Inputs.protect` allows it.

    A device or a pipe is written directly. Without `inputs`, only the file's owner may read it.
    """
    inputs = inputs or Inputs()
    inputs.protect(path, is_capture, command)
    try:
        if _is_special(path):
            yield path
            return
        target = Path(os.path.realpath(path))
        if make_folder:
            _make_folder(target.parent)
        with _draft_of(target, inputs.widest_mode(os.getegid() if hasattr(os, "getegid") else 0)) as draft:
            status, earlier = draft.stat(), _status(target)
            mode = (earlier.st_mode | PRIVATE if earlier else status.st_mode) & inputs.widest_mode(status.st_gid)
            if mode != status.st_mode & 0o777:
                with suppress(PermissionError):  # a file system may have no modes
                    draft.chmod(mode)
            yield draft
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
