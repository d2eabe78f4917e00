"""The way from a writer to a reader, as stages that the capture proves, refutes or leaves unknown."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .deliveries import Delivery
from .losses import Loss
from .participants import Endpoint, Evidence
from .stalls import Stall
from .transit import Transit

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


class Break(NamedTuple):
    """A stage that does not hold from `start` until `end`, or until the path's end if that is None."""

    stage: Stage
    harm: Harm
    text: str
    start: int
    end: int | None
    evidence: Sequence[Evidence]
    doubt: str | None = None
    """Why the capture cannot prove it. The stage is then unknown, and not refuted."""


class Path:
    """One writer and one reader with their traffic, or several that fare alike and have none."""

    def __init__(self, writers: list[Endpoint], readers: list[Endpoint], delivery: Delivery | None = None) -> None:
        self.writers, self.readers, self.delivery = writers, readers, delivery
        self.proofs: dict[Stage, int] = {}
        """The stages that held at some time, each with a frame that shows it, or 0."""
        self.breaks: list[Break] = []
        self.hidden: str | None = None
        """Why the capture would not show this path's samples."""
        self.stall: Stall | None = None
        self.loss: Loss | None = None
        self.transit: Transit | None = None
        """The samples that one capture saw leave, and that never reached another."""

    @property
    def writer(self) -> Endpoint:
        return self.writers[0]

    @property
    def reader(self) -> Endpoint:
        return self.readers[0]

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
        return min(
            telling,
            key=lambda b: (b.harm == "degraded", bool(b.doubt), HARMS.index(b.harm), list(STAGES).index(b.stage)),
            default=None,
        )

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
