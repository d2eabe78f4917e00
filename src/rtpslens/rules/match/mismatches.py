"""What the rules on endpoints that do not match have in common."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...common.wording import listed
from ...model import Endpoint, System
from ...model.pairings import Pairing
from ..base import Problem, Severity, concurrent, first_frames


class Mismatch(NamedTuple):
    """Writers that are alike, and readers that are alike, which were alive together."""

    writers: list[Endpoint]
    readers: list[Endpoint]
    talking: bool
    """The capture shows some of them matched all the same."""

    @property
    def who(self) -> str:
        def side(endpoints: list[Endpoint]) -> str:
            names = listed((endpoint.owner for endpoint in endpoints), 2)
            return f"{endpoints[0].kind}{'s' * (len(endpoints) > 1)} in {names}"

        return f"On {self.writers[0].topic_name}, the {side(self.writers)} and the {side(self.readers)}"

    def problem(self, severity: Severity, message: str, fix: str, details: list[str] | None = None) -> Problem:
        if self.talking:
            severity, message = "info", f"{message} They exchange data all the same."
        frames = list(first_frames([self.writers[0], self.readers[0]]))
        return Problem(severity, [*self.writers, *self.readers], frames, f"{self.who} {message}", fix, details or ())


def mismatches(system: System, wanted: Callable[[Pairing], bool]) -> Iterator[Mismatch]:
    for pairing in (pairing for pairings in system.pairings.values() for pairing in pairings if wanted(pairing)):
        met = concurrent([*pairing.writers, *pairing.readers], lambda endpoint: endpoint.kind)
        writers, readers = ([e for e in met if e.kind == kind] for kind in ("writer", "reader"))
        if met:
            theirs = set(readers)
            talking = any(d.reader in theirs and d.is_proved for w in writers for d in system.deliveries[w].values())
            yield Mismatch(writers, readers, talking)


def blocked_by(obstacle: str) -> Callable[[Pairing], bool]:
    return lambda pairing: obstacle in (pairing.obstacles or ())


def starved(system: System, mismatch: Mismatch) -> bool:
    """Whether the readers have no writer on their own side, and the capture would have shown one."""
    reader = mismatch.readers[0]
    assert reader.topic
    for pairing in system.pairings[reader.topic]:
        if pairing.obstacles not in (("domain",), ("partition",)) and reader in pairing.readers:
            return False
    waited = min(reader.last, mismatch.writers[0].last).time - max(reader.seen, mismatch.writers[0].seen).time
    return waited > 0 and system.coverage.knows_all("writer", reader.participant.domain)
