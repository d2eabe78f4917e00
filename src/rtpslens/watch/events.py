"""What the watch tells its user."""

from datetime import datetime, timezone
from typing import Literal

from msgspec import Struct as Record

from ..common.terminal import printable
from ..rules import Severity

JOINED, LEFT = "node-joined", "node-left"


class Event(Record, kw_only=True):
    """Times are seconds from the first frame."""

    time: float
    """When the watch reported it."""
    state: Literal["begins", "ends"]
    rule: str
    severity: Severity
    start: float
    end: float | None
    message: str
    fix: str | None = None
    id: int = 0
    """The same number in the event that begins a fault and in the one that ends it. It is 0 for joins and leaves."""
    is_update: bool = False
    """Whether the fault of this `id` has begun before, and has turned out to be graver."""
    date: str = ""
    """`time` on the capture's own clock, in UTC."""
    capture: str | None = None
    """The name of the file in the folder of `--save`."""

    @property
    def text(self) -> str:
        saved = f" Saved as {self.capture}." if self.capture else ""
        head = f"{self.date} {self.time:8.1f} s  {self.state:6} {self.severity:7} {self.rule}"
        return printable(f"{head}: {self.message}{saved}".replace("\n", " "))


def date_of(stamp: int) -> str:
    """Return a time stamp, which is in nanoseconds since 1970, as ISO 8601."""
    return datetime.fromtimestamp(max(stamp, 0) // 10**9, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
