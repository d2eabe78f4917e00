"""The verdict on one expectation. What the capture cannot decide is neither met nor failed."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct as Record

from ..common.wording import listed
from ..model import System
from ..rules.advice import without_shared_memory

Status = Literal["met", "failed", "undecided"]
WHOLE_CAPTURE = "start the capture before the nodes, on one of their hosts, with whole frames and no port filter"


class Judgement(NamedTuple):
    status: Status
    message: str = ""
    needs_better_capture: bool = False
    is_of_absence: bool = False
    """Whether the verdict only says that a node or an endpoint is missing."""
    time: int = 0
    """When the trouble began, on the capture's clock. 0 if it was always there."""

    def explained(self, system: System) -> str:
        """Return the message, and how to make a better capture if one would decide it."""
        return f"{self.message} {how_to_record(system)}" if self.needs_better_capture else self.message


MET = Judgement("met")


class Outcome(Record):
    expectation: str
    status: Status
    message: str

    @property
    def text(self) -> str:
        return f"{self.status}: {self.expectation}. {self.message}"


def failed(message: str) -> Judgement:
    return Judgement("failed", message)


def absent(message: str) -> Judgement:
    return Judgement("failed", message, is_of_absence=True)


def failed_if(reasons: list[str]) -> Judgement:
    return failed(f"{listed(reasons)}.") if reasons else MET


def unseen(reason: str) -> Judgement:
    """Return `undecided` for something that a better capture would show."""
    return Judgement("undecided", reason, needs_better_capture=True)


def how_to_record(system: System) -> str:
    """Return the sentence that tells how to make a capture that shows more of this system."""
    by_host = ([p for p in host.participants if p.offers_shared_memory] for host in system.hosts)
    sharing = [participant for local in by_host if len(local) > 1 for participant in local]
    cure = f"{without_shared_memory(sharing)}, and capture on `any`; --run does that" if sharing else WHOLE_CAPTURE
    return f"To decide it, {cure}."


def gravest(verdicts: Iterable[Judgement]) -> Judgement:
    """Return the first verdict that failed, else the first that is undecided."""
    return min(verdicts, key=lambda verdict: ("failed", "undecided", "met").index(verdict.status), default=MET)
