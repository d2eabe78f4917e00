"""Prints the frames of a reading. For a large file, a second process prints every other batch."""

import pickle
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO, TYPE_CHECKING

from ..common.forking import Pipes, has_spare_core, second_process
from ..errors import InputError
from .batch import Batch
from .output.printers import Printer
from .reader import Choice, Reader

if TYPE_CHECKING:
    from ..api import Analysis
    from ..report.records import Finding

#: For less than this, a second process costs more than it saves.
SHARED_BYTES = 8 << 20
_HELD_BYTES = 1 << 20
#: What one process hands to the other with the turn to write: the frames shown so far, and the size of an error.
_TURN = struct.Struct("qq")


class Output:
    """A printer and the file that it writes to."""

    def __init__(self, printer: Printer, file: IO[bytes]) -> None:
        self.printer, self._file, self.opening = printer, file, printer.opening.encode(errors="replace")
        self.shown = 0

    def open(self) -> None:
        self._file.write(self.opening)
        self.opening = b""

    def rendered(self, batch: Batch) -> Iterator[bytes]:
        if len(batch.frames):
            yield from self.printer.render(batch)
        batch.memo.clear()  # the batch itself lives until the next is made

    def write(self, chunks: Iterator[bytes], frames: int) -> None:
        self.open()
        if not self.shown:
            self._file.write(next(chunks, b"")[len(self.printer.separator) :])
        self._file.writelines(chunks)
        self._file.flush()
        self.shown += frames

    def add(self, batch: Batch) -> None:
        self.write(self.rendered(batch), len(batch.frames))

    def close(self) -> None:
        self.open()
        self._file.write((self.printer.ending if self.shown else self.printer.ending.lstrip()).encode())
        self._file.flush()


def can_share(reader: Reader, file: IO[bytes], is_filtered: bool) -> bool:
    """Whether two processes can print this reading. Each reads the files itself, and filters only its own batches."""
    if not has_spare_core() or (is_filtered and "displayed" in reader.needs):
        return False
    with suppress(OSError):
        return file.fileno() >= 0 and reader.expected_bytes >= SHARED_BYTES
    return False


class _Turns:
    """The processes take turns to write."""

    def __init__(self, pipes: Pipes) -> None:
        self._pipes = pipes

    def wait(self) -> int:
        """Return the count of frames shown so far. Raises what the other process ended with."""
        if len(turn := self._pipes.incoming.read(_TURN.size)) < _TURN.size:
            raise InputError("the second process that was printing has ended early")
        shown, size = _TURN.unpack(turn)
        if shown < 0:
            raise InputError(self._pipes.incoming.read(size).decode()) if size else BrokenPipeError()
        return shown  # type: ignore[no-any-return]

    def hand_over(self, shown: int, error: str = "") -> None:
        self._pipes.send(_TURN.pack(shown, len(error.encode())) + error.encode())


def _first_chunks(chunks: Iterator[bytes]) -> list[bytes]:
    """Render as much as may be held while it is the other process's turn to write."""
    taken, size = [], 0
    while size < _HELD_BYTES and (chunk := next(chunks, None)) is not None:
        taken.append(chunk)
        size += len(chunk)
    return taken


def _print_share(reader: Reader, choose: Choice | None, output: Output, turns: _Turns, share: int) -> None:
    """Print every other batch, from the first or the second. Each is rendered while the other process writes."""
    count, reader.skips = 0, lambda index: index % 2 != share
    for count, whole in enumerate(reader.matching(None), 1):
        if (count - 1) % 2 == share:
            batch = choose(whole) if choose else whole
            chunks = output.rendered(batch)
            first = _first_chunks(chunks)
            if count > 1:
                output.shown = turns.wait()
            output.write(chain(first, chunks), len(batch.frames))
            turns.hand_over(output.shown)
    if share == 0 and count and count % 2 == 0:
        output.shown = turns.wait()


def _load_types(reader: Reader) -> None:
    from ..model.matching.types import writer_type

    for participant in reader.analysis.tracker.participants:
        for endpoint in participant.endpoints.values():
            if endpoint.kind == "writer":
                writer_type(endpoint, reader.context.types)


def _findings_apart(reader: Reader, analysis: "Analysis") -> list["Finding"]:
    """Build the report in a separate process, so that the rules' memory is freed when that process ends.

    Meanwhile this process loads the types, which both printing processes would otherwise do.
    """
    with second_process(lambda pipes: pipes.send(pickle.dumps(analysis.findings()))) as pipes:
        if "samples" in reader.needs:
            with suppress(InputError):  # it comes again with the sample that needs that type
                _load_types(reader)
        content = pipes.incoming.read()
    return pickle.loads(content) if content else analysis.findings()  # which then fails in the open


def print_shared(reader: Reader, choose: Choice | None, output: Output) -> None:
    """Print the whole reading in two processes. `can_share` must have agreed."""
    reader.learn_names(partial(_findings_apart, reader))

    def second_share(pipes: Pipes) -> None:
        output.opening, turns = b"", _Turns(pipes)
        try:
            _print_share(reader, choose, output, turns, 1)
        except BrokenPipeError:
            turns.hand_over(-1)
        except Exception as error:
            turns.hand_over(-1, str(error)[:1000] or type(error).__name__)

    with second_process(second_share) as pipes:
        _print_share(reader, choose, output, _Turns(pipes), 0)
