"""Analyses only the latest traffic, so that neither the cost of a judgement nor its result depends on the watch's age.

The engine sums up a whole capture: after a week, a minute of loss would vanish in the average. So the watch starts a
fresh analysis at fixed steps, and gives it the announcements that it missed. Two analyses read each frame. The older
one is judged, and is dropped when the next begins.
"""

import gc
from collections.abc import Iterable
from copy import copy

from .. import scan
from ..api import Analysis
from ..capture import Timeline
from ..capture.replay import scan_replay
from ..model import Participant, System
from ..model.basics.asker import is_asker
from ..model.discovery.archive import Archive
from ..wire import PortMapping

#: Samples are replayed so many at a time, since their frames take several times their memory meanwhile.
REPLAY_BATCH = 200


class Window(Analysis):
    """The analysis of a timeline from some time on. `origin` is the time of the watch's first frame."""

    def __init__(self, timeline: Timeline, mapping: PortMapping, origin: int) -> None:
        super().__init__(timeline, mapping)
        self.archive = Archive(self.tracker, self.scanner, mapping)
        self.origin = origin

    def system(self) -> System:
        system = super().system()
        system.window.origin = self.origin
        return system

    def part(self, participants: Iterable[Participant]) -> "Window":
        """Return a view whose snapshot holds only these participants, and the flows among them."""
        part, kept = copy(self), set(participants)
        part.tracker = copy(self.tracker)
        part.tracker.participants = [each for each in self.tracker.participants if each in kept or is_asker(each)]
        part.drop_snapshot()
        return part


class SlidingWindow:
    """`judged` covers between one `step` and two of the latest traffic, or all of it while there is less."""

    def __init__(self, timeline: Timeline, mapping: PortMapping, origin: int, step: int) -> None:
        self.judged = Window(timeline, mapping, origin)
        self._next: Window | None = None
        self._origin, self._step, self._due = origin, step, origin + step

    @property
    def scanners(self) -> list[scan.Scanner]:
        return [window.scanner for window in (self.judged, self._next) if window]

    def is_due(self, now: int) -> bool:
        return now >= self._due

    def slide(self, now: int) -> None:
        """The caller must hold no part of the older analysis, so that the new one can take its memory."""
        samples = list(self.judged.archive.samples(now))
        self.judged = self._next or self.judged
        gc.collect()  # an analysis is full of cycles
        self._next = Window(self.judged.timeline, self.judged.mapping, self._origin)
        for start in range(0, len(samples), REPLAY_BATCH):
            scan_replay(batch := samples[start : start + REPLAY_BATCH], now, self._next.scanner)
            self._next.archive.share(batch)
        self._due = now + self._step
