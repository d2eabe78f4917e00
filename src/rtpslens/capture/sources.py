"""Files, pipes and binary streams, compressed or not."""

import io
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, nullcontext, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any, TypeAlias

from ..common.files import CAPTURE_STARTS
from ..errors import InputError

#: A path, `-` for standard input, a binary file, a Scapy reader, or any iterable of Scapy packets.
Input: TypeAlias = "str | os.PathLike[str] | IO[bytes] | Iterable[Any] | Source"

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ": "lzma",
    b"\x28\xb5\x2f\xfd": _ZSTD,
    b"\x50\x2a\x4d\x18": _ZSTD,  # pzstd starts with a frame to skip
}
_EXCERPTS, _EXCERPT_BYTES = 32, 4096
_CONVERT = "; convert it with `editcap -F pcapng`"
_RECORD = ", which holds messages, not packets; record the network with tcpdump or `rtpslens analyze -i`"
_FOREIGN = {
    b"\x89MCAP": f"an MCAP bag{_RECORD}",
    b"SQLite f": f"an SQLite file such as a ROS 2 bag{_RECORD}",
    b"#ROSBAG": f"a ROS 1 bag{_RECORD}",
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"\x04\x22\x4d\x18": "compressed with LZ4; pipe it in: `lz4cat FILE | rtpslens analyze -`",
    b"snoop\0": f"a snoop capture{_CONVERT}",
    b"GMBU": f"a Network Monitor capture{_CONVERT}",
    b"version h": "a Git LFS pointer; run `git lfs pull`",
    b"\xff\xfe": "UTF-16 text, as PowerShell's `>` makes of a capture; save it with `-w` instead",
}


class Source:
    """The bytes of one capture. The scanner pulls them with `read`."""

    name: str
    size: int | None = None
    consumed = 0
    """How much of `size` has been read."""
    problem: str | None = None
    """Why the bytes ended early."""
    head = b""
    is_recorder = False
    """Whether the frames are being recorded now. If so, they cannot be several captures that were appended."""

    def read(self, view: memoryview) -> int:
        raise NotImplementedError

    def close(self) -> None:
        """Close what is open. After `keep`, the next `read` starts again from the first byte."""

    def keep(self) -> "Source":
        """A source with the same bytes that can be read more than once."""
        kept, view = Spooled(self), memoryview(bytearray(1 << 20))
        while kept.read(view):
            pass
        return kept.twin() or kept

    def twin(self) -> "Source | None":
        """Return a second source of the same bytes, with its own position, or None if that is not possible."""
        return None

    def excerpts(self) -> bytes:
        """Return some pieces from all over the file, if this is a file with a name. Otherwise return none."""
        return b""

    def not_a_capture(self) -> InputError:
        if not self.head:
            return InputError(f"{self.name} {self.problem or 'is empty'}")
        if self.head.startswith(CAPTURE_STARTS) and len(self.head) < 24:
            return InputError(f"{self.name} is cut off in its file header")
        kind = next((kind for magic, kind in _FOREIGN.items() if self.head.startswith(magic)), None)
        return InputError(f"{self.name} is {kind or 'not a pcap or pcapng capture'}")


class Chunks(Source):
    """Bytes that a generator makes."""

    def __init__(self, name: str, chunks: Iterator[bytes]) -> None:
        self.name, self._chunks, self._rest = name, chunks, memoryview(b"")

    def read(self, view: memoryview) -> int:
        """Fill the view from the chunks. An empty chunk is a pause, not the end."""
        while not self._rest:
            if (chunk := next(self._chunks, None)) is None:
                return 0
            self._rest = memoryview(chunk)
        count = min(len(view), len(self._rest))
        view[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


class _Rejoined(io.RawIOBase):
    """A stream whose first bytes were read to see how it is compressed, with those bytes put back.

    The file's name does not decide that.
    """

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.consumed, self.head = 0, b""
        start = bytearray(8)
        while len(self.head) < len(start) and (count := self._read(memoryview(start)[len(self.head) :])):
            self.head = bytes(start[: len(self.head) + count])

    def _read(self, view: memoryview) -> int:
        """Read what has come so far. A buffered pipe's `readinto1` would hold that back until more comes."""
        if not hasattr(self._stream, "read1"):
            return int(self._stream.readinto(view))
        chunk = self._stream.read1(len(view))
        view[: len(chunk)] = chunk
        return len(chunk)

    def readable(self) -> bool:
        return True

    def readinto(self, view: Any) -> int:
        if rest := self.head[self.consumed : self.consumed + len(view)]:
            view[: len(rest)] = rest
        count = len(rest) or self._read(view)
        self.consumed += count
        return count


class Cursor(io.RawIOBase):
    """A separate read position in a stream that others read too."""

    def __init__(self, stream: Any, position: int) -> None:
        self._stream, self._position = stream, position

    def seekable(self) -> bool:
        return True

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        self._position = position + (self._position if whence == os.SEEK_CUR else 0)
        return self._position

    def readinto(self, view: Any) -> int:
        self._stream.seek(self._position)
        count: int = self._stream.readinto(view)
        self._position += count
        return count


class Stream(Source):
    def __init__(self, name: str, origin: Path | IO[bytes] | Cursor) -> None:
        self.name, self._origin, self._stack = name, origin, ExitStack()
        self._read: Callable[[memoryview], int] | None = None
        self._start: int | None = None  # where to start again, if that can be done
        try:
            if isinstance(origin, Path):
                status = origin.stat()
                if stat.S_ISDIR(status.st_mode):
                    raise InputError(f"{name} is a folder; name the captures in it, as in {origin / '*.pcap'}")
                if stat.S_ISREG(status.st_mode):
                    self.size, self._start = status.st_size, 0
            elif origin.seekable():
                self._start = origin.tell()
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from error

    def keep(self) -> Source:
        return super().keep() if self._start is None else self

    def twin(self) -> Source | None:
        if self._start is None:
            return None
        return Stream(self.name, self._origin if isinstance(self._origin, Path) else Cursor(self._origin, self._start))

    def excerpts(self) -> bytes:
        if self.size and isinstance(self._origin, Path):
            with suppress(OSError), self._origin.open("rb", buffering=0) as file:
                places = range(0, self.size, self.size // _EXCERPTS + 1)
                return b"".join(os.pread(file.fileno(), _EXCERPT_BYTES, place) for place in places)
        return b""

    def _open(self) -> Callable[[memoryview], int]:
        stream = self._origin
        if isinstance(stream, Path):
            stream = self._stack.enter_context(stream.open("rb", buffering=0))
        elif self._start is not None:
            stream.seek(self._start)
        self._raw = _Rejoined(stream)
        self.head = b""
        for magic, module in COMPRESSIONS.items():
            if self._raw.head.startswith(magic):
                # `readinto1` hands over all that comes before a cut. xopen's faster readers lose their last buffer.
                return self._stack.enter_context(import_module(module).open(self._raw)).readinto1  # type: ignore[no-any-return]
        if self._raw.head[2::3] == b"::" and self._raw.head.replace(b":", b"").isdigit():  # a time of day
            from . import shm_dump

            return Chunks(self.name, shm_dump.pcapng_blocks(io.BufferedReader(self._raw))).read
        return self._raw.readinto

    def read(self, view: memoryview) -> int:
        try:
            self._read = self._read or self._open()
        except OSError as error:
            if not self.consumed:
                raise InputError(f"{self.name}: {error.strerror}") from error
            self.problem = f"was rotated away before its turn: {error.strerror}"  # the first pass could read it
            return 0
        try:
            count = self._read(view)
        except EOFError:
            self.problem = "is cut off in the middle of its compressed data"
            return 0
        except Exception as error:  # each decompressor has its own class, with no base in common
            self.problem = f"cannot be read to its end: {error}"
            return 0
        self.consumed = self._raw.consumed
        if len(self.head) < 24:
            self.head += view[: min(count, 24)]
        return count

    def close(self) -> None:
        self._stack.close()
        self._read = None


class Spooled(Source):
    """Copies a pipe to a temporary file as it is read.

    After `close`, it reads that copy from the first byte. Without `is_needed`, the copy is only a precaution, and is
    given up before it fills half of the free disk space.
    """

    def __init__(self, source: Source, is_needed: bool = True) -> None:
        import shutil
        import tempfile

        self.name, self._source, self._is_needed = source.name, source, is_needed
        self._original = source
        self._spool: IO[bytes] = io.BytesIO()
        self._is_copying, self._room, self.ran_out_of_room = True, 0, False
        with nullcontext() if is_needed else suppress(OSError):  # there may be no temporary folder at all
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115
            self._room = shutil.disk_usage(tempfile.gettempdir()).free // 2

    def read(self, view: memoryview) -> int:
        count = self._source.read(view)
        self.head, self.problem, self.consumed = self._source.head, self._source.problem, self._source.consumed
        if self._is_copying:
            self._copy(view[:count])
        return count

    def not_a_capture(self) -> InputError:
        return self._original.not_a_capture()

    def _copy(self, chunk: memoryview) -> None:
        try:
            self._spool.write(chunk)
        except OSError:
            if self._is_needed:
                raise
            self._room = 0
        if not self._is_needed and self._spool.tell() > self._room:
            self.ran_out_of_room = True
            self.drop_copy()

    def drop_copy(self) -> None:
        self._is_copying = False
        with suppress(OSError):  # closing writes what is still buffered
            self._spool.close()

    def twin(self) -> Source | None:
        if self._spool.closed:
            return None
        twin = Stream(self.name, Cursor(self._spool, 0))
        twin.problem = self.problem
        return twin

    def close(self) -> None:
        self._source.close()
        if self._is_copying:
            self._is_copying, self._source = False, self.twin() or self._source


def source_of(given: Input) -> Source:
    if isinstance(given, Source):
        return given
    if isinstance(given, str) and given == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError(
                "standard input is a terminal; pipe a capture in, as in `tcpdump -U -w - | rtpslens analyze -`"
            )
        return Stream("standard input", sys.stdin.buffer)
    if isinstance(given, (str, os.PathLike)):
        return Stream(os.fsencode(given).decode(errors="replace"), Path(given))
    if isinstance(given, io.TextIOBase):
        raise InputError("a capture must be opened in binary mode, 'rb'")
    if isinstance(given, (bytes, bytearray)):
        given = io.BytesIO(given)
    if hasattr(given, "readinto"):
        return Stream(str(getattr(given, "name", "the stream")), given)  # type: ignore[arg-type]
    from .scapy_packets import packet_chunks

    return Chunks(str(getattr(given, "filename", "the packet list")), packet_chunks(given))
