"""Analyses only the latest traffic, so that neither the cost of a judgement nor its result depends on the watch's age.

The engine sums up a whole capture: after a week, a minute of loss would vanish in the average. So the watch starts a
fresh analysis at fixed steps, and gives it the announcements that it missed. Two analyses read each frame. The older
one is judged, and is dropped when the next begins.
"""

from .. import scan
from ..api import Analysis
from ..capture import Timeline
from ..capture.replay import scan_replay
from ..model import System
from ..model.discovery.archive import Archive
from ..wire import PortMapping


class Window(Analysis):
    """The analysis of a timeline from some time on. `origin` is the time of the watch's first frame."""

    def __init__(self, timeline: Timeline, mapping: PortMapping, origin: int) -> None:
        super().__init__(timeline, mapping)
        self.archive = Archive(self.tracker, self.scanner, mapping)
        self._origin = origin

    def system(self) -> System:
        system = super().system()
        system.window.origin = self._origin
        return system

    def successor(self, now: int) -> "Window":
        window = Window(self.timeline, self.mapping, self._origin)
        scan_replay(self.archive.samples(now), now, window.scanner)
        return window


class SlidingWindow:
    """`judged` covers between one `step` and two of the latest traffic, or all of it while there is less."""

    def __init__(self, timeline: Timeline, mapping: PortMapping, origin: int, step: int) -> None:
        self.judged = Window(timeline, mapping, origin)
        self._next: Window | None = None
        self._step, self._due = step, origin + step

    @property
    def scanners(self) -> list[scan.Scanner]:
        return [window.scanner for window in (self.judged, self._next) if window]

    def is_due(self, now: int) -> bool:
        return now >= self._due

    def slide(self, now: int) -> None:
        self.judged, self._next = self._next or self.judged, self.judged.successor(now)
        self._due = now + self._step
