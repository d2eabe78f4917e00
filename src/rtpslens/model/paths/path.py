"""The way from a writer to a reader, as stages that the capture proves, refutes or leaves unknown."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct as Record

from ..basics.participants import Endpoint, Evidence
from ..delivery.deliveries import Delivery
from ..delivery.losses import Loss
from ..delivery.stalls import Stall
from ..delivery.transit import Transit

Stage = Literal["announce", "reach", "endpoints", "match", "send", "receive"]
#: What holds once each stage is proved, in their order.
STAGES: dict[Stage, str] = {
    "announce": "both participants announce themselves",
    "reach": "each participant's packets reach the other",
    "endpoints": "each participant knows the other's endpoint",
    "match": "the writer and the reader match",
    "send": "the writer sends samples",
    "receive": "the reader acknowledges them",
}
Outcome = Literal["proved", "refuted", "unknown"]
Harm = Literal["failed", "stopped", "degraded"]
HARMS: tuple[Harm, ...] = ("failed", "stopped", "degraded")

SAME_HOST = "They share a host, and the capture does not show what passes between them."
UNSEEN = "The capture holds no traffic between them."


class Break(Record, frozen=True):
    """A stage that does not hold from `start` until `end`, or until the path's end if that is None."""

    stage: Stage
    harm: Harm
    text: str
    start: int
    end: int | None
    evidence: Sequence[Evidence]
    doubt: str | None = None
    """Why the capture cannot prove it. The stage is then unknown, and not refuted."""


def _precedence(found: Break) -> tuple[bool, bool, int, int]:
    if found.harm == "degraded":  # a loss says more than the pause that it leaves
        return True, False, 0, int(found.stage == "send")
    return False, bool(found.doubt), HARMS.index(found.harm), list(STAGES).index(found.stage)


class Path:
    """One writer and one reader with their traffic, or several that fare alike and have none."""

    def __init__(
        self, writers: list[Endpoint], readers: list[Endpoint], delivery: Delivery | None = None, is_match: bool = False
    ) -> None:
        self.writers, self.readers, self.delivery, self.is_match = writers, readers, delivery, is_match
        self.writer, self.reader = writers[0], readers[0]
        self.proofs: dict[Stage, int] = {}
        """The stages that held at some time, each with a frame that shows it, or 0."""
        self.breaks: list[Break] = []
        self.hidden: str | None = None
        """Why the capture would not show this path's samples."""
        self.stall: Stall | None = None
        self.loss: Loss | None = None
        self.transit: Transit | None = None
        """The samples that one capture saw leave, and that never reached another."""

    def prove(self, stage: Stage, frame: int) -> None:
        """Record a stage as proved, and with it every earlier one, without which it could not have held."""
        for earlier in STAGES:
            self.proofs.setdefault(earlier, frame)
            if earlier == stage:
                break

    @property
    def worst(self) -> Break | None:
        """The break that decides the status: of those that do most harm, a certain one at the earliest stage."""
        if not self.breaks:
            return None
        telling = [found for found in self.breaks if not (found.doubt and found.harm == "degraded")]
        return min(telling, key=_precedence, default=None)

    def outcome(self, stage: Stage) -> Outcome:
        """How a stage stands at the path's end. One that only degrades the flow still holds."""
        lasting = [found for found in self.breaks if found.stage == stage and found.harm != "degraded"]
        if lasting:
            return "unknown" if all(found.doubt for found in lasting) else "refuted"
        return "proved" if stage in self.proofs else "unknown"

    @property
    def status(self) -> str:
        if worst := self.worst:
            return "unknown" if worst.doubt else worst.harm
        if "send" in self.proofs:
            return "ok"
        return "unknown" if self.hidden else "idle"
