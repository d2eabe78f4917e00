"""Keeps the last half minute of frames in memory, and saves the time around an event as a capture that stands alone."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from .. import scan
from ..capture import pcapng
from ..capture.replay import with_replay
from ..common.compression import Packed, Packer
from ..common.units import duration
from ..model.basics.participants import SECOND
from .events import JOINED, Event
from .folder import SECTION, Folder
from .remarks import remarks_since
from .windows import Window

#: A capture holds this long before its event, and this long after it.
BEFORE, AFTER = 30 * SECOND, 5 * SECOND
BEFORE_A_JOIN = 8 * SECOND
#: A death can take a lease to show. While a participant is silent, the frames from this long before are kept too, for
#: as long as the longest of the usual leases, and the time to judge it.
BEFORE_A_SILENCE, LONGEST_SILENCE = 5 * SECOND, 110 * SECOND
#: Events share a capture while it is still being written, but not after it has been open for this long.
LONGEST_SHARING = 30 * SECOND
#: A live watch waits this long for a new file, to learn whether its event can name it.
PATIENCE_SECONDS = 0.5


class _Piece(NamedTuple):
    """Up to a second or a megabyte of frames, or the news that some were lost."""

    time: int
    """Of the first, on the clock of the analysis."""
    stamp: int
    """The same, as the frame has it."""
    size: int
    packed: Packed
    interfaces: int
    """How many the capture had by its end."""
    drops: list[tuple[int, int, int]]
    """The frames that the recorder lost: two time stamps, and how many."""


class _Capture:
    def __init__(self, name: str, shows_fault: bool, since: int, opened: int, interfaces: int) -> None:
        self.since = since
        self.name, self.shows_fault, self.opened, self.until = name, shows_fault, opened, opened + AFTER
        self.interfaces, self.dropped = interfaces, 0
        self.is_created = self.has_failed = False


def _descriptions(interfaces: list[Any]) -> bytes:
    return b"".join(
        pcapng.interface(face.link, face.name, face.filter, face.snap_length, face.description, face.comments)
        for face in interfaces
    )


def _silent_since(window: Window, now: int) -> Iterator[int]:
    """Yield the time of the last message of each participant that may yet be found dead."""
    for participant in window.tracker.participants:
        longest = min((participant.lease or LONGEST_SILENCE) + 2 * AFTER, LONGEST_SILENCE)
        if participant.heard_directly and not participant.disposed and now - participant.last.time <= longest:
            yield participant.last.time


class Saver:
    """A thread of its own writes the files. With `waits`, the caller waits for it, as it can when reading a file.

    `limit` is the bytes of all files, and `memory` those of the frames in memory, which are compressed.
    """

    def __init__(self, folder: Path, limit: int, memory: int, say: Callable[[str], None], waits: bool) -> None:
        self._folder, self._memory, self._say, self._waits = Folder(folder, limit), memory, say, waits
        self._ring: deque[_Piece] = deque()
        self._packer = Packer()
        self._open: list[_Capture] = []
        self._writer = ThreadPoolExecutor(1, "rtpslens-save")
        self._jobs: deque[tuple[Future[None], int]] = deque()
        """The writes that may not be done yet, each with the bytes that it holds."""
        self._held = self._now = self._drops_until = 0
        self._has_warned = False
        self.failures = 0

    def stepper(self, captures: Iterable[scan.Records]) -> scan.Stepper:
        """Return a stepper over these captures, whose frames this saver keeps."""
        self._stepper = scan.Stepper(captures, [], self._take)
        return self._stepper

    def advance(self, window: Window, now: int) -> None:
        """Take what has come since the last call. Call it once a second."""
        self._stepper.flush()
        offset = self._stepper.clock_offset
        if lost := [drop for drop in window.timeline.drops() if drop.end > self._drops_until]:
            self._drops_until = max(drop.end for drop in lost)
            drops = [(max(drop.start + offset, 0), max(drop.end + offset, 0), drop.frames) for drop in lost]
            self._add(_Piece(now, max(now + offset, 0), 0, self._packer.pack(b""), 0, drops))
        self._now = now
        self._open = [capture for capture in self._open if now < capture.until and not capture.has_failed]
        since = min([now - BEFORE, *(last - BEFORE_A_SILENCE for last in _silent_since(window, now))])
        while len(self._ring) > 1 and self._ring[0].time < since:
            self._held -= self._ring.popleft().packed.size

    def _take(self, blocks: memoryview) -> None:
        stamp, stepper = pcapng.first_stamp(blocks), self._stepper
        time = stamp - stepper.clock_offset
        if self._now and abs(time - self._now) > 2 * SECOND:  # the clock has stepped within these frames
            time = self._now
        self._add(_Piece(time, stamp, len(blocks), self._packer.pack(blocks), len(stepper.interfaces), []))

    def _add(self, piece: _Piece) -> None:
        self._ring.append(piece)
        self._held += piece.packed.size
        for capture in self._open:
            if not capture.has_failed:
                self._submit(capture, None, [piece])
        while len(self._ring) > 1 and self._held > self._memory:
            self._held -= self._ring.popleft().packed.size
            if (span := piece.time - self._ring[0].time) < BEFORE // 2 and not self._has_warned:
                self._has_warned = True
                self._say(f"The buffer holds only the last {duration(span)} of this traffic. --buffer makes it larger.")

    def save(self, event: Event, window: Window, now: int) -> str | None:
        """Save the time around an event. Return the file's name, or None if it cannot be written."""
        shows_fault = event.rule != JOINED
        began = now - round((event.time - event.start) * SECOND)
        since = min(now - BEFORE, began - BEFORE_A_SILENCE) if shows_fault else now - BEFORE_A_JOIN
        if not (pieces := self._latest(since)):
            return None
        for capture in self._open:
            is_early_enough = capture.since <= pieces[0].time
            if capture.shows_fault >= shows_fault and now - capture.opened < LONGEST_SHARING and is_early_enough:
                capture.until = now + AFTER
                return capture.name
        capture = _Capture(self._new_name(event), shows_fault, pieces[0].time, now, len(self._stepper.interfaces))
        first, header = pieces[0], SECTION + _descriptions(self._stepper.interfaces)
        if remarks := remarks_since([text for face in self._stepper.interfaces for text in face.remarks], first.stamp):
            header += pcapng.statistics(0, first.stamp, None, remarks)
        start = with_replay(header, self._stepper.interfaces[0].link, window.archive.samples(first.time), first.stamp)
        self._submit(capture, start if start.startswith(SECTION) else SECTION + start, pieces)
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

    def _latest(self, since: int) -> list[_Piece]:
        """Return the latest frames since a time, as far as they fit half the folder."""
        pieces: list[_Piece] = []
        room = self._folder.limit // 2
        for piece in reversed(self._ring):
            room -= piece.size
            if pieces and (piece.time < since or room < 0):
                break
            pieces.append(piece)
        return pieces[::-1]

    def _new_name(self, event: Event) -> str:
        stem = f"{re.sub('[-:]', '', event.date)}-{re.sub('[^a-z0-9]+', '-', event.rule.lower())[:60]}"
        names = (f"{stem}{f'-{number}' if number > 1 else ''}.pcapng" for number in count(1))
        return next(name for name in names if not os.path.lexists(self._folder.path / name))

    def _submit(self, capture: _Capture, start: bytes | None, pieces: list[_Piece]) -> None:
        while self._jobs and self._jobs[0][0].done():
            self._jobs.popleft()
        if sum(size for _, size in self._jobs) > 2 * self._memory:
            self._fail(capture, "the disk is too slow")
            return
        job = self._writer.submit(self._write, capture, start, pieces)
        self._jobs.append((job, sum(piece.packed.size for piece in pieces)))
        if self._waits:
            job.result()

    def _write(self, capture: _Capture, start: bytes | None, pieces: list[_Piece]) -> None:
        try:
            if start is not None:
                self._folder.create(capture.name, start)
                capture.is_created = True
            for piece in pieces:
                if not capture.has_failed:
                    self._folder.append(capture.name, self._blocks(capture, piece))
        except OSError as error:
            self._fail(capture, error.strerror or str(error))

    def _blocks(self, capture: _Capture, piece: _Piece) -> bytes:
        blocks = [_descriptions(self._stepper.interfaces[capture.interfaces : piece.interfaces])]
        capture.interfaces = max(capture.interfaces, piece.interfaces)
        blocks.append(piece.packed.unpacked())
        for start, end, frames in piece.drops:  # the total before the loss and after it place the loss in time
            before, capture.dropped = capture.dropped, capture.dropped + frames
            blocks += [pcapng.statistics(0, start, before), pcapng.statistics(0, end, capture.dropped)]
        return b"".join(blocks)

    def _fail(self, capture: _Capture, reason: str) -> None:
        capture.has_failed = True
        self.failures += 1
        part = "the rest of " if capture.is_created else ""
        self._say(f"Cannot save {part}{self._folder.path / capture.name}: {reason}. The watch goes on.")
