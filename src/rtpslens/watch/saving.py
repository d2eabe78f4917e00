"""Keeps the last half minute of frames in memory, and saves the time around an event as a capture that stands alone."""

import os
import re
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from .. import scan
from ..capture import pcapng
from ..capture.replay import with_replay
from ..model.basics.participants import SECOND
from .events import JOINED, Event
from .folder import SECTION, Folder
from .remarks import remarks_since
from .windows import Window

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

#: A capture holds this long before its event, and this long after it.
BEFORE, AFTER = 30 * SECOND, 5 * SECOND
BEFORE_A_JOIN = 8 * SECOND
#: Events share a capture while it is still being written, but not after it has been open for this long.
LONGEST_SHARING = 30 * SECOND
#: A live watch waits this long for a new file, to learn whether its event can name it.
PATIENCE_SECONDS = 0.5


class _Second(NamedTuple):
    """The frames of one second."""

    time: int
    """Of the first, on the clock of the analysis."""
    stamp: int
    """The same, as the frame has it."""
    size: int
    packed: bytes
    interfaces: int
    """How many the capture had by its end."""
    drops: list[tuple[int, int, int]]
    """The frames that the recorder lost: two time stamps, and how many."""


class _Capture:
    def __init__(self, name: str, shows_fault: bool, opened: int, interfaces: int) -> None:
        self.name, self.shows_fault, self.opened, self.until = name, shows_fault, opened, opened + AFTER
        self.interfaces, self.dropped = interfaces, 0
        self.is_created = self.has_failed = False


def _descriptions(interfaces: list[Any]) -> bytes:
    return b"".join(
        pcapng.interface(face.link, face.name, face.filter, face.snap_length, face.description, face.comments)
        for face in interfaces
    )


class Saver:
    """A thread of its own writes the files. With `waits`, the caller waits for it, as it can when reading a file.

    `limit` is the bytes of all files, and `memory` those of the frames in memory, which are compressed.
    """

    def __init__(self, folder: Path, limit: int, memory: int, say: Callable[[str], None], waits: bool) -> None:
        self._folder, self._memory, self._say, self._waits = Folder(folder, limit), memory, say, waits
        self._ring: deque[_Second] = deque()
        self._interfaces: list[Any] = []
        self._open: list[_Capture] = []
        self._writer = ThreadPoolExecutor(1, "rtpslens-save")
        self._jobs: deque[tuple[Future[None], int]] = deque()
        """The writes that may not be done yet, each with the bytes that it holds."""
        self._drops_until = 0
        self._has_warned = False
        self.failures = 0

    def add(self, stepper: scan.Stepper, window: Window, now: int) -> None:
        """Take the frames that have come since the last call."""
        self._interfaces = stepper.interfaces
        if blocks := stepper.take_copies():
            stamp, offset = pcapng.first_stamp(blocks), stepper.clock_offset
            lost = [drop for drop in window.timeline.drops() if drop.end > self._drops_until]
            self._drops_until = max([self._drops_until, *(drop.end for drop in lost)])
            drops = [(max(drop.start + offset, 0), max(drop.end + offset, 0), drop.frames) for drop in lost]
            time = max(min(stamp - offset, now), now - SECOND)
            second = _Second(time, stamp, len(blocks), zstd.compress(blocks, 1), len(self._interfaces), drops)
            self._ring.append(second)
            for capture in self._open:
                self._submit(capture, None, [second])
        self._open = [capture for capture in self._open if now < capture.until and not capture.has_failed]
        ring, excess = self._ring, sum(len(second.packed) for second in self._ring) - self._memory
        while len(ring) > 1 and (ring[0].time < now - BEFORE or excess > 0):
            excess -= len(ring.popleft().packed)
        if excess > -self._memory // 20 and not self._has_warned and ring and ring[0].time > now - BEFORE // 2:
            self._has_warned = True
            self._say(f"The buffer holds only the last {len(ring)} s of this traffic. --buffer makes it larger.")

    def save(self, event: Event, window: Window, now: int) -> str | None:
        """Save the time around an event. Return the file's name, or None if it cannot be written."""
        shows_fault = event.rule != JOINED
        for capture in self._open:
            if capture.shows_fault >= shows_fault and now - capture.opened < LONGEST_SHARING:
                capture.until = now + AFTER
                return capture.name
        seconds = self._latest(now - (BEFORE if shows_fault else BEFORE_A_JOIN))
        if not seconds:
            return None
        capture = _Capture(self._new_name(event), shows_fault, now, len(self._interfaces))
        first, header = seconds[0], SECTION + _descriptions(self._interfaces)
        if remarks := remarks_since([text for face in self._interfaces for text in face.remarks], first.stamp):
            header += pcapng.statistics(0, first.stamp, None, remarks)
        start = with_replay(header, self._interfaces[0].link, window.archive.samples(first.time), first.stamp)
        self._submit(capture, start if start.startswith(SECTION) else SECTION + start, seconds)
        wait(filter(None, [self.written()]), PATIENCE_SECONDS)
        if capture.has_failed and not capture.is_created:
            return None
        self._open.append(capture)
        return capture.name

    def written(self) -> Future[None] | None:
        """Return what is done once all that has been saved so far is on disk."""
        return self._jobs[-1][0] if self._jobs else None

    def close(self) -> None:
        self._writer.shutdown()

    def _latest(self, since: int) -> list[_Second]:
        """Return the latest frames since a time, as far as they fit half the folder."""
        seconds: list[_Second] = []
        room = self._folder.limit // 2
        for second in reversed(self._ring):
            room -= second.size
            if seconds and (second.time < since or room < 0):
                break
            seconds.append(second)
        return seconds[::-1]

    def _new_name(self, event: Event) -> str:
        stem = f"{re.sub('[-:]', '', event.date)}-{re.sub('[^a-z0-9]+', '-', event.rule.lower())[:60]}"
        names = (f"{stem}{f'-{number}' if number > 1 else ''}.pcapng" for number in count(1))
        return next(name for name in names if not os.path.lexists(self._folder.path / name))

    def _submit(self, capture: _Capture, start: bytes | None, seconds: list[_Second]) -> None:
        while self._jobs and self._jobs[0][0].done():
            self._jobs.popleft()
        if sum(size for _, size in self._jobs) > 2 * self._memory:
            self._fail(capture, "the disk is too slow")
            return
        job = self._writer.submit(self._write, capture, start, seconds)
        self._jobs.append((job, sum(len(second.packed) for second in seconds)))
        if self._waits:
            job.result()

    def _write(self, capture: _Capture, start: bytes | None, seconds: list[_Second]) -> None:
        try:
            if start is not None:
                self._folder.create(capture.name, start)
                capture.is_created = True
            for second in seconds:
                if not capture.has_failed:
                    self._folder.append(capture.name, self._blocks(capture, second))
        except OSError as error:
            self._fail(capture, error.strerror or str(error))

    def _blocks(self, capture: _Capture, second: _Second) -> bytes:
        blocks = [_descriptions(self._interfaces[capture.interfaces : second.interfaces])]
        capture.interfaces = max(capture.interfaces, second.interfaces)
        blocks.append(zstd.decompress(second.packed))
        for start, end, frames in second.drops:  # the total before the loss and after it place the loss in time
            before, capture.dropped = capture.dropped, capture.dropped + frames
            blocks += [pcapng.statistics(0, start, before), pcapng.statistics(0, end, capture.dropped)]
        return b"".join(blocks)

    def _fail(self, capture: _Capture, reason: str) -> None:
        capture.has_failed = True
        self.failures += 1
        part = "the rest of " if capture.is_created else ""
        self._say(f"Cannot save {part}{self._folder.path / capture.name}: {reason}. The watch goes on.")
