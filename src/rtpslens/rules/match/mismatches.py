"""What the rules on endpoints that do not match have in common."""

from collections.abc import Callable, Hashable, Iterator

from msgspec import Struct as Record

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Endpoint, System
from ...model.basics.participants import concurrent
from ...model.breaks.base import announcements
from ...model.breaks.domains import would_show_a_writer
from ...model.matching.judgement import MatchEvidence
from ...model.matching.pairings import Pairing
from ..base import Problem, Severity


class Mismatch(Record, frozen=True):
    """Writers and readers of one topic that were alive together. The first of each are a pair that shows the fault."""

    writers: list[Endpoint]
    readers: list[Endpoint]
    talking: bool
    """Whether the capture shows that some of them matched anyway."""

    @property
    def who(self) -> str:
        def side(endpoints: list[Endpoint]) -> str:
            names = listed((endpoint.owner for endpoint in endpoints), 2)
            return f"{endpoints[0].kind}{'s' if len(endpoints) > 1 else ''} in {names}"

        return f"On {self.writers[0].topic_name}, the {side(self.writers)} and the {side(self.readers)}"

    def problem(
        self, severity: Severity, message: str, fix: str, details: list[str] | None = None, *, field: str = ""
    ) -> Problem:
        """`field` is the parameter of the two announcements that shows the fault."""
        if self.talking:
            severity, message = "info", f"{message} They exchange data all the same."
        evidence = announcements([self.writers[0], self.readers[0]], field)
        problem = Problem(
            severity, [*self.writers, *self.readers], evidence, f"{self.who} {message}", fix, details or ()
        )
        if severity != "info":
            problem.culprits, problem.peers = self.writers, self.readers
        return problem


def _of(system: System, pairing: Pairing) -> Mismatch | None:
    met = concurrent([*pairing.writers, *pairing.readers], lambda endpoint: endpoint.kind)
    writers, readers = ([endpoint for endpoint in met if endpoint.kind == kind] for kind in ("writer", "reader"))
    two_vendors = pairing.writers[0].participant.vendor_id != pairing.readers[0].participant.vendor_id
    return (
        Mismatch(writers, readers, MatchEvidence(system.deliveries).have_matched(writers, readers, two_vendors))
        if met
        else None
    )


def mismatches(
    system: System, wanted: Callable[[Pairing], bool], cause: Callable[[Mismatch], Hashable] = id
) -> Iterator[Mismatch]:
    """Yield the wanted pairings. Those of one topic that have the same `cause` are joined into one."""
    for pairings in system.pairings.values():
        found = [mismatch for pairing in pairings if wanted(pairing) and (mismatch := _of(system, pairing))]
        if not found:
            continue
        for alike in grouped(found, lambda mismatch: (mismatch.talking, cause(mismatch))):
            writers = dict.fromkeys(writer for mismatch in alike for writer in mismatch.writers)
            readers = dict.fromkeys(reader for mismatch in alike for reader in mismatch.readers)
            yield Mismatch(list(writers), list(readers), alike[0].talking)


def blocked_by(obstacle: str) -> Callable[[Pairing], bool]:
    return lambda pairing: obstacle in (pairing.obstacles or ())


def starved(system: System, mismatch: Mismatch) -> bool:
    """For readers with no writer in their own domain or partition: whether the capture would have shown such a
    writer.
    """
    return would_show_a_writer(system, mismatch.writers[0], mismatch.readers[0])
