"""When the capture was watching, so that a hole in it or a step of its clock is not taken for silence."""

from bisect import bisect_left
from heapq import nlargest

from .. import scan
from ..capture import Timeline
from .participants import Participant


class CaptureWindow:
    def __init__(self, timeline: Timeline, scanner: scan.Scanner) -> None:
        self.began, self.ended, self._pauses = scanner.began, scanner.now, scanner.quiet_times()
        self.clocks, self._ends, self.dropped = timeline.lane_clocks(), timeline.ends(), timeline.dropped()
        self.tcp_holes = scanner.network.tcp.holes

    def between(self, start: int, end: int) -> int:
        """How much of this time the capture is known to have watched.

        A time with no frames at all may be a quiet network, a hole or a step. The quiet of a network repeats, so the
        longest such time counts only for as long as the second longest.
        """
        inside = self._pauses[bisect_left(self._pauses, (start, 0)) : bisect_left(self._pauses, (end, 0))]
        longest, second = [*nlargest(2, (length for _, length in inside)), 0, 0][:2]
        return end - start - (longest - second)

    def until(self, participant: Participant) -> int:
        """The end of the last file that was made where this participant could be seen."""
        return min(self._ends.get(participant.prefix, self.ended), self.ended)

    def silence(self, participant: Participant) -> int:
        """For how long it was watched after its last packet."""
        return self.between(participant.last.time, self.until(participant))
