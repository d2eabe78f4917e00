"""Compares our fields with Wireshark's, frame by frame."""

import asyncio
import logging
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ..capture import source_of
from ..common.extras import how_to_install
from ..errors import InputError
from .fields import field_types, lookup  # noqa: F401 (it fills the registry)
from .fields.registry import FIELDS, Field
from .known_differences import Mismatch, Values, known_cause
from .reader import Reader

#: Wireshark counts these fields among the protocols.
_LIKE_PROTOCOLS = ("data", "_ws.expert", "_ws.malformed", "_ws.short")
#: An XML parser makes a space of each of these in PDML's attributes (XML 1.0, section 3.3.3).
_XML_SPACES = re.compile(r"\r\n|[\r\n\t]")


class _TsharkStopped(InputError):
    pass


class Difference(NamedTuple):
    frame: int
    field: str
    ours: str
    theirs: str


def _has_shared_value(field: Field) -> bool:
    """PDML has no value for a protocol."""
    return field.shared and field.type is not field_types.PROTOCOL


def shared_fields() -> list[Field]:
    return list(filter(_has_shared_value, FIELDS.values()))


def _ours(path: Path, name: str, count: int | None) -> Iterator[Values]:
    source = source_of(path)
    source.name = name
    for batch in Reader([source], needs=("announcements", "streams"), count=count).matching(None):
        frames: list[Values] = [{} for _ in range(len(batch.frames))]
        for field in (*shared_fields(), FIELDS["rtps.malformed"]):
            column = field.column(batch)
            for row, value in zip(column.frame.tolist(), column.values.tolist(), strict=True):
                frames[row].setdefault(field.name, []).append(value)
        yield from frames


def _theirs(path: Path, count: int | None) -> Iterator[Values]:
    if not shutil.which("tshark"):
        raise InputError("crosscheck needs tshark: `sudo apt install tshark`, or on macOS `brew install wireshark`")
    try:
        import pyshark  # type: ignore[import-untyped]
        from pyshark.capture.capture import TSharkCrashException  # type: ignore[import-untyped]
    except ImportError as error:
        raise InputError(f"crosscheck needs its extra: {how_to_install('crosscheck')}") from error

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

    names = {"frame.section_number", *(field.name for field in shared_fields())}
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
                    values: Values = {}
                    for layer in (packet.frame_info, *packet.layers):
                        for name in layer._all_fields.keys() & names:
                            values.setdefault(name, []).extend(f.show for f in layer._all_fields[name].all_fields)
                    yield values
        except TSharkCrashException as error:
            raise _TsharkStopped("tshark cannot read the capture to its end; `tshark -r` on it says why") from error


def _same(field: Field, value: Any, text: str | None) -> bool:
    """Releases of Wireshark print some values differently, and a note has no value."""
    try:
        if isinstance(value, str) and _XML_SPACES.sub(" ", value) == text:
            return True
        return field.type is field_types.NOTE or field.type.text(value) == text or field.type.parse(text or "") == value
    except ValueError:
        return False


class Comparison:
    """Compares our values with Wireshark's.

    Iterate over it to get the differences. The counts are complete after that.
    """

    def __init__(self, path: Path, name: str, count: int | None = None) -> None:
        self._path, self._name, self._count = path, name, count
        self.frames = self.values = 0
        self._lacks_times = False
        self.explained: Counter[str] = Counter()
        """For each known cause of a difference, the number of frames."""

    def __iter__(self) -> Iterator[Difference]:
        our_frames = _ours(self._path, self._name, self._count)
        with closing(_theirs(self._path, self._count)) as wireshark:  # type: ignore[type-var]
            try:
                for theirs, ours in zip_longest(self._packets(wireshark), our_frames, fillvalue=Values()):
                    self.frames += 1
                    yield from self._compared(ours, theirs)
            except _TsharkStopped:
                if next(our_frames, None) is not None:
                    raise
                self.explained["The file is damaged here, and both sides stop"] += 1

    def _packets(self, records: Iterator[Values]) -> Iterator[Values]:
        """Leave out the other blocks of a pcapng file, which Wireshark numbers too."""
        for values in records:
            self._lacks_times |= "frame.time" not in values
            if "frame.encap_type" in values:
                yield values

    def _compared(self, ours: Values, theirs: Values) -> Iterator[Difference]:
        number, causes = int((ours or theirs)["frame.number"][0]), set()
        for name in (
            [name for name in FIELDS if name in ours or name in theirs] if ours and theirs else ["frame.number"]
        ):
            field, values, texts = FIELDS[name], ours.get(name, []), theirs.get(name, [])
            if not _has_shared_value(field) or name in _LIKE_PROTOCOLS:
                continue
            if field.type is field_types.BYTES:  # Wireshark lists a value of no bytes, and we do not
                values, texts = list(filter(None, values)), list(filter(None, texts))
            self.values += len(values)
            starts_alike = all(map(partial(_same, field), values, texts))
            if len(values) == len(texts) and starts_alike:
                continue
            if (
                ours
                and theirs
                and (cause := known_cause(Mismatch(name, ours, theirs, starts_alike, self._lacks_times)))
            ):
                causes.add(cause)
            else:
                yield Difference(number, name, ",".join(map(field.type.text, values)), ",".join(map(str, texts)))
        self.explained.update(causes)
