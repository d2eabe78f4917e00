"""The way from a writer to a reader, as stages that the capture proves, refutes or leaves unknown."""

from collections.abc import Sequence
from typing import Literal

from ..basics.participants import Endpoint, Evidence
from ..breaks.base import HARMS, STAGES, Break, Harm, Kind, Stage
from ..delivery.deliveries import Delivery
from ..delivery.losses import Loss
from ..delivery.stalls import Stall
from ..delivery.transit import Transit

Outcome = Literal["proved", "refuted", "unknown"]

SAME_HOST = "They share a host, and the capture does not show what passes between them."
UNSEEN = "The capture holds no traffic between them."
#: Why trouble that has only just begun is not yet taken for a fault.
TOO_SOON = "the capture ends too soon to tell"

_ORDER: list[Stage] = [*STAGES, "use"]


def _precedence(found: Break) -> tuple[bool, bool, int, int]:
    if found.harm == "degraded":  # a loss says more than the pause that it leaves
        return True, False, 0, int(found.stage == "send")
    return False, bool(found.doubt), HARMS.index(found.harm), _ORDER.index(found.stage)


class Path:
    """The way from one writer to one reader, with its traffic.

    Several endpoints share one path if they have no traffic and the same outcome.
    """

    def __init__(
        self, writers: list[Endpoint], readers: list[Endpoint], delivery: Delivery | None = None, is_match: bool = False
    ) -> None:
        self.writers, self.readers, self.delivery, self.is_match = writers, readers, delivery, is_match
        self.writer, self.reader = writers[0], readers[0]
        self.proofs: dict[Stage, int] = {}
        """The stages that held at some time, each with a frame that shows it, or 0."""
        self.is_introduced = False
        """Whether only a Discovery Server may have brought the two together. No later stage then proves `reach`."""
        self.breaks: list[Break] = []
        self.hidden: str | None = None
        """Why the capture would not show this path's samples."""
        self.hides_loss = False
        """Whether the reader is likely to lose samples in a way that no capture shows."""
        self.stall: Stall | None = None
        self.loss: Loss | None = None
        self.transit: Transit | None = None
        """The samples that one capture saw leave, and that never reached another."""

    def prove(self, stage: Stage, frame: int) -> None:
        """Record a stage as proved, and with it every earlier one, without which it could not have held."""
        for earlier in STAGES:
            if not (earlier == "reach" and self.is_introduced):
                self.proofs.setdefault(earlier, frame)
            if earlier == stage:
                break

    def add_break(
        self,
        kind: Kind,
        harm: Harm | None,
        text: str,
        start: int,
        end: int | None,
        evidence: Sequence[Evidence],
        doubt: str | None = None,
        detail: object = None,
    ) -> None:
        """Add a break of this path's own. Its `detail` is the path, unless another record is given."""
        found = Break(kind, harm, self.writers, self.readers, text, start, end, evidence, doubt, detail or self)
        self.breaks.append(found)

    @property
    def stages(self) -> list[Stage]:
        """The stages that have an outcome. `use` can never be proved, so it is among them only if it has a break."""
        return _ORDER if any(found.stage == "use" for found in self.breaks) else _ORDER[:-1]

    @property
    def troubles(self) -> list[Break]:
        """The breaks that do harm."""
        return [found for found in self.breaks if found.harm]

    @property
    def worst(self) -> Break | None:
        """The break that decides the status.

        Among the most harmful breaks, it is a proved one at the earliest stage.
        """
        if not self.breaks:
            return None
        telling = [found for found in self.troubles if not (found.doubt and found.harm == "degraded")]
        return min(telling, key=_precedence, default=None)

    def outcome(self, stage: Stage) -> Outcome:
        """Return whether a stage is proved, refuted or unknown at the path's end.

        A stage that only degrades the flow is still proved.
        """
        lasting = [found for found in self.troubles if found.stage == stage and found.harm != "degraded"]
        if lasting:
            return "unknown" if all(found.doubt for found in lasting) else "refuted"
        return "proved" if stage in self.proofs else "unknown"

    @property
    def status(self) -> str:
        if worst := self.worst:
            return worst.harm if worst.harm and not worst.doubt else "unknown"
        if "send" in self.proofs:
            return "unknown" if self.hides_loss else "ok"
        return "unknown" if self.hidden else "idle"
