"""The main loop: reads the traffic, and looks at it once in each second of the capture's clock."""

import gc
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from .. import scan
from ..capture import Source, Timeline
from ..capture.live_events import Recording
from ..gate.cases import Gate
from ..gate.settings import Expectations, Settings
from ..model.basics.participants import SECOND
from ..wire import PortMapping
from .events import Event, date_of
from .incidents import Incidents, Subjects
from .judging import Judge, LimitsJudge
from .presence import Presence
from .remarks import forget_before
from .silence import NetworkSilence
from .windows import SlidingWindow

if TYPE_CHECKING:
    from .metrics import Metrics
    from .saving import Saver

#: The engine judges between one and two of these. One must outlast the usual leases, the longest of which is 100 s.
WINDOW_STEP = 120 * SECOND
#: The same for the limits on rates, gaps, delays and bandwidth, unless a limit needs longer.
LIMITS_STEP = 5 * SECOND
#: The system has this long to start before it is held to its expectations and its baseline.
GRACE = 10 * SECOND
#: An endpoint's announcement can follow its first traffic by this long.
NAMING_TIME = 5 * SECOND
#: A live source has handed over each frame by this long after it came.
HANDOVER_SECONDS = 0.3
#: If a live frame lies this far beyond the time that the watch saw pass, the clock was set forward.
CLOCK_STEP = 3 * SECOND
#: When a file's next frame is further ahead than this, the seconds between are passed over.
LONGEST_WAIT = 900 * SECOND
_LIMITS = ("min_rate", "max_gap", "max_delay", "max_bandwidth")


def _split_limits(settings: Settings) -> tuple[Settings, Settings | None]:
    """Return the settings without the limits on flows, and those limits alone if there are any."""
    limits = {name: getattr(settings.expect, name) for name in _LIMITS if getattr(settings.expect, name, None)}
    if not (settings.expect and limits):
        return settings, None
    others = replace(settings.expect, **{name: {} for name in limits})
    return replace(settings, expect=others), replace(settings, expect=Expectations(**limits))


def _step_for(limits: Expectations) -> int:
    """Return a step that holds twice the longest gap that is allowed, and ten samples of the slowest rate."""
    needed = [*(2 * gap for gap in limits.max_gap.values()), *(10 / rate for rate in limits.min_rate.values())]
    return max(LIMITS_STEP, round(min(max(needed, default=0), 1e6) * SECOND))


class _Unfinished(Timeline):
    """Hides when its recording ended until the watch has got there, since a live watch cannot know that sooner."""

    is_finished = False

    def recording(self) -> Recording | None:
        return super().recording() if self.is_finished else None


class Watcher:
    """Reads its baseline at once, and raises `InputError` if that is wrong. `say` is given each note for the user."""

    def __init__(
        self,
        settings: Settings,
        baseline: Path | None = None,
        mapping: PortMapping | None = None,
        say: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._settings, self._mapping = settings, mapping or PortMapping()
        others, limits = _split_limits(settings)
        self._judge, self._incidents = Judge(Gate(others, baseline, strict=False)), Incidents(say)
        self._steps, self._limits = [WINDOW_STEP], None
        if limits and limits.expect:
            self._steps.append(_step_for(limits.expect))
            self._limits = LimitsJudge(Gate(limits, strict=False), limits.expect)
        self._presence = Presence(settings, self._seconds)
        self._windows: list[SlidingWindow] = []
        self._origin = self._due = 0
        self._silence = NetworkSilence(self._seconds)
        self._frames_heard, self._heard_at = 0, 0.0
        self.unnamed: frozenset[bytes] = frozenset()
        """The GUIDs of the endpoints that have had traffic for a while, and whose announcement has not come."""
        self.saver: Saver | None = None
        self.metrics: Metrics | None = None

    def run(self, sources: Sequence[Source], emit: Callable[[Event], None], count: int | None = None) -> Timeline:
        """Watch until the sources end, or for `count` frames. Return their timeline, which tells why they ended."""
        timeline, self._emit = _Unfinished(sources), emit
        captures = sorted(timeline.records, key=lambda capture: capture.begins)
        stepper = self._stepper = self.saver.stepper(captures) if self.saver else scan.Stepper(captures, [])
        if self.metrics:
            self.metrics.own_totals["frames_total"] = lambda: stepper.frames
            self.metrics.own_totals["dropped_frames_total"] = lambda: timeline.dropped() or 0
        limit = [min(count, 1 << 60)] if count else []
        try:
            if stepper.run(-(1 << 62)):
                self._begin(timeline, stepper.next_time)
                while stepper.run(self._due, *limit):
                    if self._heard_at and stepper.next_time - self._due > CLOCK_STEP:
                        self._due = stepper.next_time
                    self._catch_up(stepper.next_time)
                self._finish(timeline)
        finally:
            for source in timeline.sources:
                source.close()
        for source, capture in zip(timeline.sources, timeline.records, strict=True):
            if not capture.recognised and stepper.frames != count and not capture.begins:
                raise source.not_a_capture()
        return timeline

    def idle(self) -> None:
        """Let time pass while a live source has no frame. Call it often, between two frames."""
        if not self._windows:
            return
        if self._frames_heard != self._stepper.frames:
            self._frames_heard, self._heard_at = self._stepper.frames, time.monotonic()
        waited = time.monotonic() - self._heard_at - HANDOVER_SECONDS
        if waited > 0:
            self._catch_up(self._windows[0].judged.scanner.now + round(waited * SECOND))

    def _seconds(self, time: int) -> float:
        return round((time - self._origin) / SECOND, 6)

    def _begin(self, timeline: Timeline, origin: int) -> None:
        self._origin, self._due = origin, origin + SECOND
        self._windows = [SlidingWindow(timeline, self._mapping, origin, step) for step in self._steps]
        self._judge.follow(self._windows[0].judged, origin)
        self._stepper.scanners = [scanner for window in self._windows for scanner in window.scanners]

    def _catch_up(self, now: int) -> None:
        give_up = self._due + LONGEST_WAIT
        while self._due <= now:
            self._look(self._due)
            self._move_on(self._due)
            self._due += SECOND if self._due < give_up else max((now - self._due) // SECOND, 1) * SECOND

    def _finish(self, timeline: _Unfinished) -> None:
        if recording := Timeline.recording(timeline):  # it went on after its last frame
            self._catch_up(recording.ended)
        timeline.is_finished = True
        for window in self._windows:
            window.judged.finish()
        self._look(max(self._windows[0].judged.scanner.now + 1, self._due - SECOND), is_last=True)

    def _look(self, now: int, is_last: bool = False) -> None:
        window = self._windows[0].judged
        if self.saver:
            self.saver.advance(window, now)
        events = list(self._presence.update(window.tracker, now))
        is_final = is_last or self._is_time_to_slide(now)
        events += self._faults(now, is_final, is_last)
        if self._judge.judged_whole == now:
            nameless = (each for each in window.system().endpoints if not (each.data or each.left))
            self.unnamed = frozenset(each.guid for each in nameless if now - each.seen.time > NAMING_TIME)
        for event in events:
            event.date = date_of(now + self._stepper.clock_offset)
            if self.saver and event.state == "begins":
                event.capture = self.saver.save(event, window, now)
            self._emit(event)
        if self.metrics:
            self.metrics.update(window, self._seconds(now), events, self._incidents.open, is_final)

    def _faults(self, now: int, is_final: bool, is_last: bool) -> list[Event]:
        window, judge, limits = self._windows[0].judged, self._judge, self._limits
        has_started = now - self._origin >= GRACE or is_last
        has_news = self._silence.update(window.tracker, now)
        has_news |= judge.update(window, now, is_final, is_last)
        if limits and has_started:
            has_news |= limits.update(self._windows[1].judged, now, is_last)
        if judge.is_behind or not (has_news or self._incidents.are_unsettled):
            return []
        conditions = [*judge.conditions, *filter(None, [self._silence.condition])]
        if has_started:
            conditions += [*judge.breaches, *(limits.breaches if limits else ())]
        subjects = Subjects(window.tracker, self._seconds)
        return list(self._incidents.update(conditions, subjects, self._seconds(now), is_last))

    def _is_time_to_slide(self, now: int) -> bool:
        """While the whole network is silent, the analysis that saw it fall silent is kept."""
        return self._windows[0].is_due(now) and not self._silence.lasts

    def _move_on(self, now: int) -> None:
        """Drop the snapshots, and start the analyses that are due."""
        main, *others = self._windows
        self._stepper.scanners = []
        for window in self._windows:
            window.judged.drop_snapshot()
        gc.collect(0)  # a snapshot is full of cycles, and all its objects are young
        for window in others:
            if window.is_due(now):
                window.slide(now)
        if self._is_time_to_slide(now):
            self._judge.follow(None, now)
            main.slide(now)
            self._presence.forget_ended(main.judged.tracker, now)
            forget_before(main.judged.timeline, main.judged.scanner.began)
            self._judge.follow(main.judged, now)
            if self.metrics:
                self.metrics.rebase(main.judged)
        self._stepper.scanners = [scanner for window in self._windows for scanner in window.scanners]
