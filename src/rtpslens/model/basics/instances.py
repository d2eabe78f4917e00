"""Follows the instances of a keyed writer, since a deadline and an owner belong to each instance."""

from msgspec import Struct as Record

from ... import scan
from ..thresholds import DEADLINE_MARGIN

#: A writer's further instances are not followed.
MAX_INSTANCES = 10_000


class Lapse(Record, frozen=True):
    """A time in which one instance was not written. `end_frame` is 0 if no sample ends it."""

    start: int
    start_frame: int
    end: int
    end_frame: int

    @property
    def length(self) -> int:
        return self.end - self.start


class InstanceTimes:
    """When each live instance was last written, by the key hashes that its writer sends. Times are nanoseconds."""

    def __init__(self, deadline: int | None) -> None:
        self._deadline = deadline
        self.has_keys = False
        self.written: dict[bytes, tuple[int, int]] = {}
        """For each key hash, the time and the frame of the instance's last sample."""
        self.missed = 0
        """How many deadlines were missed during the lapses that have ended."""
        self.first: Lapse | None = None
        self.longest: Lapse | None = None
        self.latest: Lapse | None = None

    def copy(self) -> "InstanceTimes":
        other = InstanceTimes(self._deadline)
        vars(other).update(vars(self), written=dict(self.written))
        return other

    def take(self, sample: scan.Sample) -> None:
        if (key := sample.qos.key_hash) is None:
            return
        self.has_keys = True
        time, frame = self.written.pop(key, (sample.time, 0))
        if self._deadline and sample.time - time > self._deadline * DEADLINE_MARGIN:
            self.latest = Lapse(time, frame, sample.time, sample.frame)
            self.first = self.first or self.latest
            self.longest = max(self.longest or self.latest, self.latest, key=lambda lapse: lapse.length)
            self.missed += self.latest.length // self._deadline
        if sample.qos.kind == "write" and len(self.written) < MAX_INSTANCES:
            self.written[key] = sample.time, sample.frame
