"""The traffic that the inspector shows: read once, and analysed on the way."""

import os
import tempfile
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal
from weakref import WeakSet

from ..api import Analysis
from ..capture import Input, source_of
from ..common.time_span import TimeSpan
from ..errors import InputError
from ..packets.reader import Reader
from ..report.records import Report
from ..wire import PortMapping
from .archive import Archive
from .feed import Feed
from .file_index import FileIndex, is_plain_capture
from .frame_store import AnyStore, Chunk
from .lock import Cancelled, PriorityLock

KEPT_BYTES = 500 * 10**6
_QUIET_SECONDS = 2
#: Where the traffic stands: all read, coming in, or live but with no frame for a while.
Pace = Literal["ended", "flowing", "quiet"]


class Recording:
    """Reads in a thread, which waits after the first chunk for `proceed`, so that the first screen comes sooner.

    One plain file is read in place, and anything else is copied to an archive. One source of unknown size is live:
    only its latest `keep` bytes are kept, and `stop` ends it. Once files are read, `span` narrows their report.
    """

    def __init__(
        self,
        captures: Sequence[Input],
        *,
        count: int | None = None,
        mapping: PortMapping | None = None,
        msg_paths: Sequence[Path] = (),
        span: TimeSpan | None = None,
        keep: int = KEPT_BYTES,
        stop: Callable[[], None] | None = None,
    ) -> None:
        sources = [source_of(capture) for capture in captures]
        self.lock, self.proceed, self.begun = PriorityLock(), threading.Event(), threading.Event()
        self.is_live = len(sources) == 1 and sources[0].size is None
        self.is_reading, self.is_closed, self.is_interrupted, self.progress = True, False, False, 0.0
        self.report: Report | None = None
        self.names_version: object = None
        """Changes when frames that were already read may have got other names or findings."""
        self.paused: list[Chunk] | None = None
        """The chunks that existed when the user paused. This reference keeps them from being dropped."""
        self.problems: list[str] = []
        self.failure: Exception | None = None
        self.on_loaded: Callable[[], None] = lambda: None
        """Called when the first screen stands, and again when the ROS 2 types have loaded."""
        self._report_due, self._reported_frames, self._has_ros_types = 0.0, 0, False
        self._count, self._span, self._last_arrival = count, span, 0.0
        self._threads = WeakSet[threading.Thread]()
        self._feed = Feed(sources[0], stop, self._wait) if self.is_live else None
        self.reader = Reader(
            [self._feed] if self._feed else sources,
            count=count,
            mapping=mapping,
            msg_paths=msg_paths,
            progress=self._advance,
            gradual=True,
        )
        self.context = self.reader.context
        self.store: AnyStore
        path, *others = captures
        if not others and isinstance(path, (str, os.PathLike)) and is_plain_capture(Path(path)):
            analysis = self.context.analysis = Analysis(sources, mapping, self._index, evicts=False)
            self.context.records, self.context.growing = analysis.timeline.records, True
            self.store = FileIndex(Path(path), self.reader, analysis.timeline.records[0])
            self.spawn(partial(self._read_in_place, analysis, self.store))
        else:
            self.store = Archive(self.context, keep if self.is_live else None)
            self.spawn(partial(self._read_into, self.store))

    @property
    def chunks(self) -> list[Chunk]:
        return self.store.chunks if self.paused is None else self.paused

    @property
    def frames(self) -> int:
        """The number of frames that the screen knows of, with those that were dropped."""
        chunks = self.chunks
        return chunks[-1].end if chunks else 0

    @property
    def dropped(self) -> int:
        chunks = self.chunks
        return chunks[0].first if chunks else 0

    @property
    def pace(self) -> Pace:
        """Return the current rate.

        The report's clock stands still while no frame comes, so the report's own recent rates would never fall to 0.
        """
        if not (self.is_live and self.is_reading):
            return "ended"
        return "quiet" if time.monotonic() - self._last_arrival > _QUIET_SECONDS else "flowing"

    # Threads

    def spawn(self, work: Callable[[], object]) -> None:
        """Run work in the background. What it raises is left in `failure`, for the screen's thread to raise."""

        def run() -> None:
            try:
                work()
            except Cancelled:
                pass
            except Exception as error:
                self.failure = error
            finally:
                self.begun.set()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._threads.add(thread)

    @contextmanager
    def reading_frames(self) -> Iterator[None]:
        """Guard the screen's reading: a file that can no longer be read ends the inspector with that error."""
        try:
            yield
        except InputError as error:
            self.failure = error

    def interrupt(self) -> None:
        """Ask the screen to close. It is safe in a signal handler."""
        self.is_interrupted = True

    def raise_if_closed(self) -> None:
        if self.is_closed:
            raise Cancelled

    def close(self) -> None:
        self.is_closed = True
        self.proceed.set()
        for thread in list(self._threads):
            thread.join()
        if self._feed:
            self._feed.close()
        self.store.close()
        self.paused = None

    # Reading

    def _advance(self, done: int, total: int | None) -> None:
        self.progress = min(done / total, 1) if total else 0
        self.raise_if_closed()

    def _wait(self, is_ready: Callable[[], bool]) -> None:
        with self.lock.given_up():
            while not is_ready():
                self.raise_if_closed()
                self._report_if_due()

    def _after_chunk(self) -> None:
        self._last_arrival = time.monotonic()
        if not self.begun.is_set():
            self.store.recall(self.store.chunks[0])  # the first frame sets the clock that the list shows
            self.begun.set()
            self.proceed.wait()
            self.on_loaded()
        self.raise_if_closed()
        self._report_if_due()

    def _read_into(self, archive: Archive) -> None:
        batches = iter(self.reader)
        try:
            while True:
                with self.lock:
                    batch = next(batches, None)
                if batch is None:
                    break
                archive.add(batch)
                self._after_chunk()
        except InputError as error:
            if not self.frames or not self.is_live:
                raise
            self.problems.append(str(error))
        except OSError as error:
            place = tempfile.gettempdir()
            self.problems.append(f"Stopped reading: {place}: {error.strerror}. TMPDIR names another folder.")
        with self.lock:
            self.reader.analysis.finish()
            self._finish()

    def _index(self, done: int, total: int | None) -> None:
        self._advance(done, total)
        assert isinstance(self.store, FileIndex)
        is_new = self.store.note(is_end=False)
        with self.lock.given_up():
            if is_new:
                self._after_chunk()

    def _read_in_place(self, analysis: Analysis, index: FileIndex) -> None:
        with self.lock:
            analysis.run(self._count)
            index.note(is_end=True)
            self._finish()
        self.begun.set()
        self.proceed.wait()
        for chunk in index.chunks:  # from the start, which tells the index what each chunk should give
            self.raise_if_closed()
            with self.lock:
                index.read(chunk)
        if index.chunks[1:]:
            index.recall.cache_clear()
            self.names_version = self.names_version, "with exact resends"

    def _finish(self) -> None:
        self.problems += self.reader.problems()
        self.context.settle()
        analysis = self.reader.analysis
        # Only `Analysis.run` narrows to a span, and puts a file that was appended out of order in order.
        is_disordered = isinstance(self.store, Archive) and any(file.setbacks for file in analysis.timeline.records)
        can_read_again = all(source.twin() for source in analysis.timeline.sources)
        if (is_disordered and can_read_again) or (self._span and not self.is_live):
            analysis = Analysis(analysis.timeline.sources, analysis.mapping, self._advance, span=self._span)
            analysis.run(self._count)
        self._report(analysis)
        self.context.roster()  # or the next move would wait for it
        self.is_reading = False

    def _report_if_due(self) -> None:
        """Make a new report once a second, and in no more than a twentieth of the time."""
        if time.monotonic() >= self._report_due and self.store.frames != self._reported_frames:
            with self.lock:
                start = time.monotonic()
                self._report(self.reader.analysis)
                self._report_due = start + max(1.0, 20 * (time.monotonic() - start))

    def _report(self, analysis: Analysis) -> None:
        self._reported_frames, report = self.store.frames, analysis.report()
        self.context.cite(report.findings)
        names = [(row.name, row.host, row.process, row.domain, *(row.ros_nodes or ())) for row in report.participants]
        topics = [row.topic for row in report.endpoints]
        self.names_version = hash((*names, *topics, *((f.rule, f.severity, *f.frames) for f in report.findings)))
        self.report = report
        if not self._has_ros_types and any(row.ros_type for row in report.endpoints):
            self._has_ros_types = True
            self.spawn(self._load_ros_types)

    def member_names(self) -> list[str]:
        """Return the filter names of the members of the capture's types, or none while the model is busy."""
        from ..packets.fields.members import member_names  # slow to load

        with self.lock.at_once() as granted:
            return member_names(self.context) if granted else []

    def _load_ros_types(self) -> None:
        """Load them ahead of need, so that the first move onto a message does not wait."""
        from ..packets.fields import members_tree  # noqa: F401
        from ..payload import standard

        standard.all_names()
        self.on_loaded()

    # Finding frames

    def chunk_with(self, file: int, number: int) -> Chunk | None:
        """Return the chunk that would hold this frame of this file."""
        return next((chunk for chunk in self.chunks if chunk.last_numbers.get(file, 0) >= number), None)

    def position_of(self, file: int, number: int) -> int | None:
        if not (chunk := self.chunk_with(file, number)):
            return None
        frames = self.store.recall(chunk).all_frames
        [rows] = ((frames.file == file) & (frames.number == number)).nonzero()
        return chunk.first + int(rows[0]) if len(rows) else None

    def position_at(self, seconds: float) -> int | None:
        """Return the position of the first frame from this time on."""
        chunks, moment = self.chunks, self.context.began + round(seconds * 1e9)
        if (number := bisect_left(chunks, moment, key=lambda chunk: chunk.last_time)) == len(chunks):
            return None
        return chunks[number].first + int(self.store.recall(chunks[number]).all_frames.time.searchsorted(moment))
