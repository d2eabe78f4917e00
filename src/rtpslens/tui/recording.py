"""The traffic that the inspector shows: read once into an archive, and analysed on the way."""

import tempfile
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from pathlib import Path
from weakref import WeakSet

from ..capture import Source
from ..errors import InputError
from ..packets.archive import Archive, StoredBatch
from ..packets.reader import Reader
from ..report.records import Report
from ..wire import PortMapping
from .feed import Feed
from .lock import Cancelled, PriorityLock

KEPT_BYTES = 500 * 10**6


class Recording:
    """It stops after the first batch until `proceed` is set, so that the first screen need not compete with it.

    One source of unknown size is live, and only the latest `keep` bytes of it are kept. `stop` ends that source.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        count: int | None = None,
        mapping: PortMapping | None = None,
        msg_paths: Sequence[Path] = (),
        keep: int = KEPT_BYTES,
        stop: Callable[[], None] | None = None,
    ) -> None:
        self.lock, self.proceed, self.begun = PriorityLock(), threading.Event(), threading.Event()
        self.is_live = len(sources) == 1 and sources[0].size is None
        self.is_reading, self.is_closed, self.progress = True, False, 0.0
        self.report: Report | None = None
        self.knowledge: object = None
        """Changes when frames that were already read may have got other names."""
        self.paused: list[StoredBatch] | None = None
        """What there was when the user paused. Holding these keeps them from being dropped."""
        self.problems: list[str] = []
        self.failure: Exception | None = None
        self.on_loaded: Callable[[], None] = lambda: None
        """Called when the first screen stands, and again when the ROS 2 types have loaded."""
        self._report_due, self._reported_frames, self._is_warm = 0.0, 0, False
        self._feed = Feed(sources[0], stop) if self.is_live else None
        if self._feed:
            self._feed.wait = self._wait
        self.reader = Reader(
            [self._feed] if self._feed else sources,
            count=count,
            mapping=mapping,
            msg_paths=msg_paths,
            progress=self._advance,
            gradual=True,
        )
        self.context = self.reader.context
        self.archive = Archive(self.context, keep if self.is_live else None)
        self._threads = WeakSet[threading.Thread]()
        self.spawn(self._read)

    @property
    def parts(self) -> list[StoredBatch]:
        return self.archive.parts if self.paused is None else self.paused

    @property
    def frames(self) -> int:
        """With those that were dropped."""
        return sum(part.first + part.count for part in self.parts[-1:])

    @property
    def dropped(self) -> int:
        return sum(part.first for part in self.parts[:1])

    def spawn(self, work: Callable[[], object]) -> None:
        """Runs work behind the screen. What it raises is left in `failure`, for the screen's thread to raise."""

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

    def go_on(self) -> None:
        if self.is_closed:
            raise Cancelled

    def close(self) -> None:
        self.is_closed = True
        self.proceed.set()
        for thread in list(self._threads):
            thread.join()
        if self._feed:
            self._feed.close()
        self.archive.close()
        self.paused = None

    def _advance(self, done: int, total: int | None) -> None:
        self.progress = min(done / total, 1) if total else 0
        self.go_on()

    def _wait(self, ready: Callable[[], bool]) -> None:
        with self.lock.given_up():
            while not ready():
                self.go_on()
                self._report_if_due()

    def _read(self) -> None:
        batches = iter(self.reader)
        try:
            while True:
                with self.lock:
                    batch = next(batches, None)
                if batch is None:
                    break
                self.archive.add(batch)
                if not self.begun.is_set():
                    self.begun.set()
                    self.proceed.wait()
                    self.on_loaded()
                self.go_on()
                self._report_if_due()
        except InputError as error:
            if not self.frames or not self.is_live:
                raise
            self.problems.append(str(error))
        except OSError as error:
            place = tempfile.gettempdir()
            self.problems.append(f"Stopped reading: {place}: {error.strerror}. TMPDIR names another folder.")
        self.problems += self.reader.problems()
        with self.lock:
            assert self.context.analysis
            self.context.analysis.scanner.run([])  # gives up on what is still unfinished, as `analyze` does
            self._report()
            self.context.settle()
            for participant in self.context.analysis.tracker.participants[:1]:
                self.context.system(participant)  # or the next move would wait for it
        self.is_reading = False

    def _report_if_due(self) -> None:
        """Once a second, and for no more than a twentieth of the time."""
        if time.monotonic() >= self._report_due and self.archive.frames != self._reported_frames:
            with self.lock:
                start = time.monotonic()
                self._report()
                self._report_due = start + max(1.0, 20 * (time.monotonic() - start))

    def _report(self) -> None:
        assert self.context.analysis
        self._reported_frames, report = self.archive.frames, self.context.analysis.report()
        self.knowledge = hash(
            (
                *((row.name, row.host, row.process, row.domain, *(row.ros_nodes or ())) for row in report.participants),
                *(row.topic for row in report.endpoints),
            )
        )
        self.report = report
        if not self._is_warm and any(row.ros_type for row in report.endpoints):
            self._is_warm = True
            self.spawn(self._load_ros_types)

    def _load_ros_types(self) -> None:
        """Ahead of need, so that the first move onto a message does not wait for it."""
        from ..payload.ros_types import RosTypes

        RosTypes().store("std_msgs/msg/Header")
        self.on_loaded()

    def part_with(self, file: int, number: int) -> StoredBatch | None:
        """The one that would hold this frame of this file."""
        return next((part for part in self.parts if part.last_numbers.get(file, 0) >= number), None)

    def position_of(self, file: int, number: int) -> int | None:
        """A position counts frames from 0, through all the files."""
        if part := self.part_with(file, number):
            frames = self.archive.recall(part).all_frames
            for row in ((frames.file == file) & (frames.number == number)).nonzero()[0]:
                return part.first + int(row)
        return None

    def position_at(self, seconds: float) -> int | None:
        """Of the first frame from this time on."""
        parts, moment = self.parts, self.context.began + round(seconds * 1e9)
        for part in parts[bisect_left(parts, moment, key=lambda part: part.last_time) :][:1]:
            return part.first + int(self.archive.recall(part).all_frames.time.searchsorted(moment))
        return None
