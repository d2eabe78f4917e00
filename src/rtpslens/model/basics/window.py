"""When the capture was watching, so that a hole in it or a step of its clock is not taken for silence."""

from bisect import bisect_left
from collections import defaultdict
from heapq import nlargest

from msgspec.structs import replace

from ... import scan
from ...capture import Timeline, host_facts
from ...capture.live_events import LinkDown
from .host_state import HostState
from .participants import Participant


class CaptureWindow:
    def __init__(self, timeline: Timeline, scanner: scan.Scanner) -> None:
        #: The times of the first frame and of the last.
        self.began, self.ended, self.frames = scanner.began, scanner.now, scanner.frames
        #: Messages count their seconds from here. `watch` moves it, since it analyses only the latest minutes.
        self.origin = self.began
        #: Where `--from` made the watch begin. Times are still counted from `began`.
        self.watched_from = self.began + scanner.since
        #: Whether `--from` or `--to` left frames out.
        self.is_narrowed = self.frames < sum(file.packets for file in timeline.records)
        #: What our own recorder says of the capture. Other tools' files, and parts or filtered copies, have none.
        self.recording = recording = timeline.recording()
        #: Where the watch ends: when `--run` began to stop its command, else when the recording ended, else at the last
        #: frame. Silence up to then counts, although no frame may follow it. What comes later is the shutdown.
        self.watched_until = self.ended
        if recording:
            end = min(recording.stopped or recording.ended, recording.ended)
            self.watched_until = min(end, self.began + scanner.until) if self.is_narrowed else end
        #: Whether every sample that left a process is in the capture, as in the private network of `--run`.
        self.hides_nothing = bool(recording and recording.hides_nothing)
        #: The times in which the capture held no frame at all: (start, length).
        self.pauses = scanner.quiet_times()
        self.clocks, self._ends, self.dropped = timeline.lane_clocks(), timeline.ends(), timeline.dropped()
        self.drops, self.tcp_holes, self.contents = timeline.drops(), scanner.network.tcp.holes, scanner.contents()
        self.files = [source.name for source in timeline.sources]
        #: If the files come from several places: a timeline for each.
        self.capture_points = timeline.capture_points()
        self.link_downs = [event for event in timeline.events() if isinstance(event, LinkDown)]
        self.truncated = timeline.truncated()
        #: By the lane of a file and the number of an interface in it.
        self.interface_names = {
            (file.lane, number): face.name for file in timeline.records for number, face in enumerate(file.interfaces)
        }
        self._host_states: dict[int, HostState] = defaultdict(lambda: HostState(self.watched_from))
        for file in sorted(timeline.records, key=lambda file: file.first_time):
            for fact in host_facts.facts_in(remark for face in file.interfaces for remark in face.remarks):
                if (time := fact.time + file.time - file.stamp) <= self.began + scanner.until:
                    self._host_states[file.lane].add(replace(fact, time=time))

    def host_addresses(self) -> dict[int, set[str]]:
        """The addresses that the capturing host of each lane has recorded."""
        return {lane: set(state.addresses) for lane, state in self._host_states.items()}

    def host_state_of_lane(self, lane: int) -> HostState:
        return self._host_states[lane]

    def host_state(self, participant: Participant) -> HostState:
        """The recorded state of the host on which a participant was captured.

        The participant itself may run on another host.
        """
        states = (self._host_states[source.lane] for source in participant.source_addresses)
        latest = self._host_states[participant.stats.last_lane]
        return next((state for state in states if state is not latest and state.process_of(participant)), latest)

    def between(self, start: int, end: int) -> int:
        """Return how much of this time the capture is known to have been recording.

        A time with no frames can be a quiet network, a hole in the capture, or a step of its clock. A quiet network
        is quiet again and again. So the longest time with no frames counts only for as long as the second longest.
        """
        if not self.pauses:
            return end - start
        longest, second = [*nlargest(2, (length for _, length in self.pauses_in(start, end))), 0, 0][:2]
        return end - start - (longest - second)

    def pauses_in(self, start: int, end: int) -> list[tuple[int, int]]:
        return self.pauses[bisect_left(self.pauses, (start, 0)) : bisect_left(self.pauses, (end, 0))]

    def until(self, participant: Participant) -> int:
        """The time at which the capture stopped recording.

        With several files, it is the end of the last file that could see this participant.
        """
        end = self._ends.get(participant.prefix, self.ended)
        return self.watched_until if end >= self.ended else min(end, self.watched_until)

    def silence(self, participant: Participant) -> int:
        """For how long the capture went on recording after a participant's last packet."""
        return max(self.between(participant.last.time, self.until(participant)), 0)
