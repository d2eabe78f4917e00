"""Live traffic as a source of pcapng bytes. It only ever listens."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Protocol

from ..common.compression import Packed, Packer
from ..common.growing_file import COMMAND_START_SECONDS
from .live_events import CommandFailed, Notice, Recording, Stopped
from .live_taps import Tap
from .recorder import Encoder, Piece, Recorder, Ring
from .sources import Chunks

#: How much may wait for a reader that has fallen behind. Past that, the kernel drops frames and says so.
BACKLOG_BYTES = 256 << 20
#: Once this much waits, more is packed.
_PACKED_FROM = 1 << 20
POLL_SECONDS = 0.05
#: The kernel has handed over every frame by this long after it came.
_HANDOVER_SECONDS = 0.1
#: A shell's exit status for a program that it cannot run, and for one that it cannot find.
_NOT_STARTED = (126, 127)


class Task(Protocol):
    """Something that is done while the capture runs. The capture lasts until each task has ended."""

    has_ended: bool
    ends_capture: bool
    """Whether the capture should stop, because the task has nothing more to show."""

    def advance(self, blocks: bytes, stopping: bool) -> Iterable[Piece]:
        """Do what is due, without waiting. `blocks` are the pcapng bytes that are new since the last call."""
        ...

    def close(self) -> None:
        """End the task now, and wait until it has."""


class Live(Chunks):
    """What a tap captures from the first `read` until `duration` seconds have passed, the tap ends, or `stop`.

    One thread empties the tap and another writes the file, so neither a slow disk nor a slow reader costs frames.
    `write` saves the very bytes that are analysed, so the file gives the same report. `idle` is called by the reader,
    between batches.
    """

    is_recorder = True

    def __init__(
        self,
        name: str,
        tap: Tap,
        *,
        duration: float | None = None,
        write: Path | None = None,
        ring: Ring | None = None,
        tasks: Sequence[Task] = (),
        command: Task | None = None,
        hides_nothing: bool = False,
        say: Callable[[str], None] = lambda text: None,
        tasks_read_frames: bool = True,
        packs_backlog: bool = False,
    ) -> None:
        """Closing the source closes the tap and the tasks. `say` is told of each event as it happens.

        `command` is the task that runs the user's command. For `hides_nothing`, see `Recording`. With `packs_backlog`,
        what waits for a reader that has fallen behind is compressed.
        """
        super().__init__(name, self._blocks())
        self.idle: Callable[[], None] = lambda: None
        self._tap, self._duration, self._tasks, self._say = tap, duration, tasks, say
        self._command, self._hides_nothing = command, hides_nothing
        self._tasks_read_frames = tasks_read_frames and bool(tasks)
        self._packer = Packer() if packs_backlog else None
        self._stopped: int | None = None
        self._ended_itself = False
        self._exit_status = 0
        self.command_never_ran = False
        """The shell could not start the command, or it failed before any frame. Known once the source has ended."""
        self.kept_earlier_file = False
        """Whether the file of `write` still has its earlier content, because the command never ran."""
        interfaces = tap.new_interfaces().blocks
        self._encoder = Encoder(interfaces, tap.counts_drops)
        patience = COMMAND_START_SECONDS if command else 0
        self._recorder = Recorder(write, interfaces, tap.counts_drops, ring, patience) if write else None
        self._stack = ExitStack()
        for owned in filter(None, (tap, self._recorder, *tasks)):
            self._stack.enter_context(closing(owned))
        self._queue: SimpleQueue[bytes | Packed | Exception | None] = SimpleQueue()
        self._bytes_queued = self._bytes_taken = 0
        self._unseen_by_tasks = [self._encoder.header]
        self._is_stopping = self._is_closed = False
        self._writer = ThreadPoolExecutor(1, "rtpslens-write")
        self._thread = threading.Thread(target=self._capture, name="rtpslens-capture", daemon=True)

    def stop(self) -> None:
        """Safe to call from a signal handler or another thread. Frames that the kernel already holds are kept."""
        self._is_stopping = True

    def close(self) -> None:
        self._is_closed = True
        with self._stack:
            if self._thread.is_alive():
                self._thread.join()

    def _blocks(self) -> Iterator[bytes]:
        self._thread.start()
        yield self._encoder.header
        while True:
            try:
                blocks = self._queue.get(timeout=2 * POLL_SECONDS)
            except Empty:
                blocks = b""
            if blocks is None:
                return
            if isinstance(blocks, Exception):
                raise blocks
            blocks = blocks.unpacked() if isinstance(blocks, Packed) else blocks
            self._bytes_taken += len(blocks)
            yield blocks
            self.idle()

    def _capture(self) -> None:
        try:
            packer = self._tap.packer
            began, wanted = time.time_ns(), packer.left
            self._capture_until_stopped()
            packer.until = time.time_ns()
            handed_over = time.monotonic() + _HANDOVER_SECONDS
            while time.monotonic() < handed_over:
                self._pass_on(self._tap.read(POLL_SECONDS))
            self._pass_on(self._tap.read(0))  # in case this thread was kept waiting
            self._pass_on(self._tap.finish())
            is_empty = packer.left == wanted
            self.command_never_ran = self._exit_status in _NOT_STARTED or (is_empty and bool(self._exit_status))
            if not self.problem:
                ended, frames = packer.until if packer.left else packer.last_time, wanted - packer.left
                self._pass_on([Recording(began, ended, frames, self._stopped, self._ended_itself, self._hides_nothing)])
        except Exception as error:  # the reader raises it
            self._queue.put(error)
        finally:
            self._writer.shutdown()
            self._save(self._finish_file)
            self._queue.put(None)

    def _finish_file(self, recorder: Recorder) -> None:
        self.kept_earlier_file = self.command_never_ran and recorder.file.holds_earlier
        if self.kept_earlier_file:
            self._say(f"The command did not run, so {recorder.name} is left as it was.")
        else:
            recorder.file.commit()

    def _capture_until_stopped(self) -> None:
        deadline = time.monotonic() + (self._duration or sys.float_info.max)
        while not self._is_closed:
            is_over = time.monotonic() >= deadline or not self._tap.packer.left or self._tap.is_exhausted
            if is_over or any(task.ends_capture for task in self._tasks):
                self.stop()
            is_stopping = self._is_stopping
            if is_stopping and self._command and self._stopped is None:
                self._stopped, self._ended_itself = time.time_ns(), self._command.ends_capture
            blocks, self._unseen_by_tasks = b"".join(self._unseen_by_tasks), []
            for task in self._tasks:
                self._pass_on(task.advance(blocks, is_stopping))
            if is_stopping and all(task.has_ended for task in self._tasks):
                return
            if self._bytes_queued - self._bytes_taken > BACKLOG_BYTES:
                time.sleep(POLL_SECONDS)
            else:
                self._pass_on(self._tap.read(POLL_SECONDS))

    def _pass_on(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if isinstance(piece, Notice):
                self._say(piece.text)
            if isinstance(piece, CommandFailed):
                self._exit_status = piece.status
            if isinstance(piece, Stopped):
                self.problem = self.problem or piece.text
            if blocks := self._encoder.encode(piece):
                self._bytes_queued += len(blocks)
                self._writer.submit(self._save_and_queue, piece, blocks)
                if self._tasks_read_frames:
                    self._unseen_by_tasks.append(blocks)

    def _save_and_queue(self, piece: Piece, blocks: bytes) -> None:
        try:
            self._save(lambda recorder: recorder.write(piece))
        finally:
            is_behind = self._bytes_queued - self._bytes_taken > _PACKED_FROM
            self._queue.put(self._packer.pack(blocks) if self._packer and is_behind else blocks)

    def _save(self, write: Callable[[Recorder], None]) -> None:
        """A failed write ends the capture."""
        if self._recorder:
            try:
                write(self._recorder)
            except OSError as error:
                self.problem = Stopped(f"cannot write {self._recorder.name}: {error.strerror}").text
                self._recorder = None
                self.stop()
