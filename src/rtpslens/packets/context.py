"""What all the batches of one reading share."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import scan
from ..wire import PortMapping

if TYPE_CHECKING:
    from ..api import Analysis
    from ..model import Participant
    from ..model.discovery.topology import Roster
    from ..payload.library import TypeLibrary
    from ..report.records import Finding

#: What a reader can keep track of, each at a cost: who is who, copies and resends, topics in the order in which they
#: were announced, fragmented samples, and UDP and TCP conversations. `flows`, the analysis of all the traffic, and
#: `findings` need the names too.
#: `copies` is the first half of `history` alone.
EVERYTHING = frozenset(("names", "history", "announcements", "samples", "streams", "flows", "findings"))
_MOST_REMEMBERED = 8192


class Announcement(NamedTuple):
    position: int
    """How many frames came before it."""
    number: int
    topic: str
    type: str


class Memo(dict[Any, Any]):
    """Works out the value of a key that it lacks."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __missing__(self, key: Any) -> Any:
        value = self[key] = self._function(key)
        return value


class Context:
    def __init__(self, files: list[str], mapping: PortMapping, msg_paths: Sequence[Path] = ()) -> None:
        self.files, self.mapping, self._msg_paths = files, mapping, msg_paths
        self.records: list[scan.Records] = []
        """For each file: its interfaces and its comments, as far as it has been read."""
        self.began = 0
        """The time of the first frame."""
        self.digits = 6
        """The number of decimals that the packet list gives a time."""
        self.time_format = "r"
        """How the packet list shows times, as tshark's `-t` says it."""
        self.analysis: Analysis | None = None
        self.growing = False
        """Whether the analysis runs together with the reading, and not before it."""
        self.announced: dict[bytes, Announcement] = {}
        """The first announcement of each writer."""
        self.preferences: dict[str, bool] = {}
        """The Wireshark preferences that `-o` has set."""
        self.citations: dict[tuple[str | None, int], list[Finding]] = {}
        """The findings that each frame proves, by its file's `cited_name` and its number."""
        self._roster: Roster | None = None
        self._known: dict[scan.ParticipantStats, Participant] = {}
        self._stale = 0.0
        self._memos: dict[tuple[object, Analysis | None], Memo] = {}

    def each(self, function: Callable[["Context", Any], Any], keys: Iterable[Any]) -> list[Any]:
        """Return the function's value for each key. Once the names are all known, it is kept for later batches."""
        memo = self._memos.get((function, self.analysis))
        if memo is None or self.growing or len(memo) > _MOST_REMEMBERED:
            memo = self._memos[function, self.analysis] = Memo(partial(function, self))
        return list(map(memo.__getitem__, keys))

    def announce(self, writer_guid: bytes, announcement: Announcement) -> None:
        """Keep a writer's earliest announcement, in whatever order the capture is read."""
        self.announced[writer_guid] = min(announcement, self.announced.get(writer_guid, announcement))

    def cited_name(self, file: int) -> str | None:
        """A finding names the file of a frame only if there are several."""
        return self.files[file] if len(self.files) > 1 else None

    def cite(self, findings: Iterable["Finding"]) -> None:
        citations: dict[tuple[str | None, int], list[Finding]] = {}
        for finding in findings:
            for index, number in enumerate(finding.frames):
                citations.setdefault((finding.files[index] if finding.files else None, number), []).append(finding)
        self.citations = citations

    def participants(self, prefix: bytes) -> list["Participant"]:
        """Return the participants that have had this prefix, in order."""
        if self.analysis is None:
            return []
        known = self.analysis.tracker if self.growing else self.roster()
        return known.by_prefix.get(prefix, [])

    def is_asker(self, guid: bytes | None) -> bool:
        """Whether an endpoint belongs to the participant of `--ask`, which no roster has."""
        from ..model.basics.asker import is_asker  # the model is slow to load

        return bool(guid and self.analysis and any(map(is_asker, self.analysis.tracker.by_prefix.get(guid[:12], ()))))

    def roster(self, participant: "Participant | None" = None) -> "Roster":
        """Return a roster that includes this participant.

        While the analysis is still running, at most a tenth of the time is spent on new rosters.
        """
        assert self.analysis
        if self._roster is None or (self.growing and participant and self._is_outdated(participant)):
            start = time.monotonic()
            self._roster = self.analysis.system()
            self._stale = start + 10 * (time.monotonic() - start)
            self._known = {known.stats: known for known in self._roster.participants}
        return self._roster

    def _is_outdated(self, participant: "Participant") -> bool:
        return time.monotonic() >= self._stale or participant.stats not in self._known

    def in_roster(self, participant: "Participant") -> "Participant":
        """Return the roster's own copy of a participant, which has its domain and is the key to its host."""
        self.roster(participant)
        return self._known.get(participant.stats, participant)

    def settle(self) -> None:
        """Note that the reading has ended, so that the next roster is the last."""
        self.growing, self._roster, self._memos = False, None, {}

    @cached_property
    def types(self) -> "TypeLibrary":
        from ..payload.library import TypeLibrary  # slow to load

        return TypeLibrary(self._msg_paths)

    def undecoded(self) -> list[str]:
        """Return why samples that a filter or a column needed could not be decoded."""
        return self.types.notes() if "types" in vars(self) else []
