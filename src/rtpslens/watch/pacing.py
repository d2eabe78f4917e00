"""Decides when the engine is to judge again, so that a large system costs little while nothing changes.

A judgement takes about 50 microseconds for each endpoint. A look at the scanner's counters takes a hundredth of that,
and shows whether anything has changed. The pace depends only on the traffic, so a file is judged at the same times
as it was live.
"""

from .. import scan
from ..model.basics.participants import SECOND
from ..model.thresholds import DISCOVERY_TIMEOUT, LEAST_PAUSE, PACE_CHANGE, PAUSE_PERIODS
from .windows import Window

#: So many endpoints are judged in a second: after a change, and while nothing changes.
ENDPOINTS_WHEN_ALERT, ENDPOINTS_AT_REST = 1000, 150
#: Some findings rest on the contents of samples, which the counters do not show. They wait no longer than this.
LONGEST_REST = 10 * SECOND
#: The engine waits up to this long for an answer that a change has made due.
ALERT_TIME = DISCOVERY_TIMEOUT + 2 * SECOND


class Pacing:
    def __init__(self) -> None:
        self._judged = self._changed = 0
        self._signs: object = None
        self._samples: dict[scan.WriterState, tuple[int, int]] = {}
        """For each writer: its samples at the last look, and how many of those were new."""

    def is_due(self, window: Window, now: int, is_unsettled: bool) -> bool:
        """Call this once a second."""
        tracker = window.tracker
        states = tracker.flow_tracker.registry.writer_states
        writers = [state for state in states if state.traffic is not None and state.timing is not None]
        if self._has_changed(window, writers, now):
            self._changed = now
        endpoints = sum(len(participant.endpoints) for participant in tracker.participants)
        has_frames = window.scanner.now >= self._judged
        if is_unsettled or self._changed > self._judged or (has_frames and now - self._changed <= ALERT_TIME):
            rest = SECOND * endpoints // ENDPOINTS_WHEN_ALERT
        elif any(state.last >= self._judged for state in writers):
            rest = min(SECOND * endpoints // ENDPOINTS_AT_REST, LONGEST_REST)
        else:
            rest = LONGEST_REST
        if now - self._judged < rest:
            return False
        self._judged = now
        return True

    def _has_changed(self, window: Window, writers: list[scan.WriterState], now: int) -> bool:
        tracker, registry = window.tracker, window.tracker.flow_tracker.registry
        waiting = (call for call in tracker.ros.calls.open.values() if now - call.start.time > SECOND)
        signs = (
            window.archive.revision,
            sum(each.disposed is not None for each in tracker.participants),
            sum(now - each.last.time > PACE_CHANGE * each.default_period for each in tracker.participants),
            sum(now - w.last > max(PAUSE_PERIODS * w.timing.last_interval, LEAST_PAUSE) for w in writers),
            sum(state.resends + state.incomplete_datagrams + state.seen.end - state.seen.count for state in writers),
            sum(len(scan.unmet_demands(proxy)) > 1 for proxy in registry.proxies if now - proxy.progress > SECOND),
            sum(1 for _ in waiting),
            sum(sums.outcomes["aborted"] for sums in tracker.ros.summary.sums.values()),
        )
        before, self._signs = self._signs, signs
        return self._has_new_rate(writers) or signs != before

    def _has_new_rate(self, writers: list[scan.WriterState]) -> bool:
        before, self._samples, has_changed = self._samples, {}, False
        for state in writers:
            samples, earlier_rate = before.get(state, (state.samples, 0))
            rate = state.samples - samples
            self._samples[state] = state.samples, rate
            has_changed |= max(rate, earlier_rate) > PACE_CHANGE * min(rate, earlier_rate) + 2
        return has_changed
