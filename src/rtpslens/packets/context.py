"""What all the batches of one reading share."""

import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..wire import PortMapping

if TYPE_CHECKING:
    from ..api import Analysis
    from ..model import Participant, System
    from ..payload.ros_types import RosTypes

#: What a reader can keep track of, each at a cost: who is who, copies and resends, topics in the order in which they
#: were announced, and fragmented samples. `copies` is the first half of `history` alone.
EVERYTHING = frozenset(("names", "history", "announcements", "samples"))


class Context:
    def __init__(self, files: list[str], mapping: PortMapping, msg_paths: Sequence[Path] = ()) -> None:
        self.files, self.mapping, self._msg_paths = files, mapping, msg_paths
        self.began = 0
        """The time of the first frame."""
        self.digits = 6
        """Of a time in the packet list."""
        self.analysis: Analysis | None = None
        self.growing = False
        """The analysis goes along with the reading, instead of having run before it."""
        self.announced: dict[bytes, tuple[int, str, str]] = {}
        """For each writer: the count of frames up to its first announcement, its topic and its type."""
        self._system: System | None = None
        self._known: set[Participant] = set()
        self._stale = 0.0

    def participants(self, prefix: bytes) -> list["Participant"]:
        return self.analysis.tracker.by_prefix.get(prefix, []) if self.analysis else []

    def system(self, participant: "Participant") -> "System":
        """One that knows this life. While traffic comes in, no more than a tenth of the time goes on updating it."""
        assert self.analysis
        start = time.monotonic()
        if self._system is None or (self.growing and (start >= self._stale or participant not in self._known)):
            self._system = self.analysis.system()
            self._known = set(self._system.participants)
            self._stale = start + 10 * (time.monotonic() - start)
        return self._system

    def settle(self) -> None:
        """The reading has ended, so the next system is the last."""
        self.growing, self._system = False, None

    @cached_property
    def types(self) -> "RosTypes":
        from ..payload.ros_types import RosTypes  # slow to load

        return RosTypes(self._msg_paths)
