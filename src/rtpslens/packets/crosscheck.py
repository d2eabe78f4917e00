"""Compares our fields with Wireshark's, frame by frame."""

import asyncio
import logging
import shutil
from collections.abc import Iterator
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ..capture import source_of
from ..errors import InputError
from .fields import field_types, lookup  # noqa: F401 (it fills the registry)
from .fields.registry import FIELDS, Field
from .reader import Reader

_Values = dict[str, list[Any]]


class Difference(NamedTuple):
    frame: int
    field: str
    ours: str
    theirs: str


def shared_fields() -> list[Field]:
    return [field for field in FIELDS.values() if field.shared and field.form is not field_types.PROTOCOL]


def _ours(path: Path, name: str, count: int | None) -> Iterator[_Values]:
    source = source_of(path)
    source.name = name
    for batch in Reader([source], needs=("announcements",), count=count).matching(None):
        frames: list[_Values] = [{} for _ in range(len(batch.frames))]
        for field in shared_fields():
            column = field.column(batch)
            for row, value in zip(column.frame.tolist(), column.values.tolist(), strict=True):
                frames[row].setdefault(field.name, []).append(value)
        yield from frames


def _theirs(path: Path, count: int | None) -> Iterator[_Values]:
    if not shutil.which("tshark"):
        raise InputError("crosscheck needs tshark: `sudo apt install tshark`, or on macOS `brew install wireshark`")
    try:
        import pyshark  # type: ignore[import-untyped]
        from pyshark.capture.capture import TSharkCrashException  # type: ignore[import-untyped]
    except ImportError as error:
        raise InputError("crosscheck needs its extra: pip install '.[crosscheck]' in rtpslens's source") from error

    class Capture(pyshark.FileCapture):  # type: ignore[misc]
        async def _cleanup_subprocess(self, process: asyncio.subprocess.Process) -> None:
            """pyshark kills a tshark that is just ending, loses its exit status, and takes that for a crash."""
            self._running_processes.discard(process)
            if process.stdout and not process.stdout.at_eof():
                if process.returncode is None:
                    process.kill()
                await process.stdout.read()
                await process.wait()
            elif await process.wait():
                raise TSharkCrashException

    names = {field.name for field in shared_fields()}
    with closing(asyncio.new_event_loop()) as loop:
        capture = Capture(
            path.absolute(),
            keep_packets=False,
            eventloop=loop,
            tshark_path=shutil.which("tshark"),
            custom_parameters=["-c", str(count)] if count else None,
        )
        capture._log.setLevel(logging.CRITICAL)
        try:
            with closing(capture), closing(iter(capture)) as packets:
                for packet in packets:
                    values: _Values = {}
                    for layer in (packet.frame_info, *packet.layers):
                        for name in layer._all_fields.keys() & names:
                            values.setdefault(name, []).extend(f.show for f in layer._all_fields[name].all_fields)
                    yield values
        except TSharkCrashException as error:
            raise InputError("tshark cannot read the capture to its end; `tshark -r` on it says why") from error


def _same(field: Field, value: Any, text: str | None) -> bool:
    """Releases of Wireshark print some values differently."""
    try:
        return field.form.text(value) == text or field.form.parse(text or "") == value
    except ValueError:
        return False


class Comparison:
    """Iterate over it for the differences. The counts are whole after that."""

    def __init__(self, path: Path, name: str, count: int | None = None) -> None:
        self._path, self._name, self._count = path, name, count
        self.frames = self.values = 0
        self.over_tcp = 0
        """Frames with RTPS over TCP, of which only the lower layers can be compared."""

    def __iter__(self) -> Iterator[Difference]:
        with closing(_theirs(self._path, self._count)) as wireshark:  # type: ignore[type-var]
            packets = (values for values in wireshark if "frame.cap_len" in values)
            for ours, theirs in zip_longest(_ours(self._path, self._name, self._count), packets, fillvalue=_Values()):
                self.frames += 1
                yield from self._compared(ours, theirs)

    def _compared(self, ours: _Values, theirs: _Values) -> Iterator[Difference]:
        number = int((ours or theirs)["frame.number"][0])
        names = [name for name in FIELDS if name in ours or name in theirs] if ours and theirs else ["frame.number"]
        if "tcp.srcport" in ours and "rtps.magic" in ours and "rtps.magic" not in theirs:
            self.over_tcp += 1
            names = [name for name in names if not name.startswith("rtps.")]
        for name in names:
            field, values, texts = FIELDS[name], ours.get(name, []), theirs.get(name, [])
            self.values += len(values)
            if len(values) != len(texts) or not all(map(_same, [field] * len(values), values, texts)):
                yield Difference(number, name, ",".join(map(field.form.text, values)), ",".join(map(str, texts)))
