"""Where a writer's sequence numbers skip, and the times in which the whole capture was silent while they did."""

from collections.abc import Iterable

from msgspec import Struct as Record

from ... import scan
from ..basics.batches import sample_spans
from ..basics.participants import Endpoint, Moment
from ..basics.spans import Span
from ..discovery.topology import Topology
from ..thresholds import FEW_SAMPLES, LEAST_SILENCE


class Jump(Record, frozen=True, order=True):
    """The packets before and after the skipped numbers."""

    before: Moment
    after: Moment
    first_sn: int
    skipped: int
    first_sample: int
    samples: int
    """These differ from `first_sn` and `skipped` only if each sequence number stands for a batch of samples."""

    @property
    def span(self) -> Span:
        return self.first_sn, self.first_sn + self.skipped


class Silence(Record, frozen=True):
    """A time with no frame at all, during which these writers went on numbering samples."""

    start: int
    end: int
    jumps: dict[Endpoint, Jump]
    """For each writer whose samples of that time never passed the capture point: the jump in its sequence numbers."""
    repaired: list[Endpoint]
    """The writers that sent those samples again afterwards."""


def jumps_of(destinations: Iterable[scan.WriterDestination]) -> list[Jump]:
    """Return the jumps in order of time. If there are very many, only the first, the longest and the last are known."""
    jumps = []
    for destination in destinations:
        noted = destination.jumps or ()
        samples = sample_spans(destination.writer_state, ((sn, sn + skipped) for *_, sn, skipped in noted))
        for (before, before_frame, after, after_frame, *numbers), (first, end) in zip(noted, samples, strict=True):
            first_sn, skipped = numbers
            moments = Moment(before, before_frame), Moment(after, after_frame)
            jumps.append(Jump(*moments, first_sn, skipped, first, end - first))
    return sorted(jumps)


def silences(topology: Topology) -> list[Silence]:
    found: dict[int, Silence] = {}
    for writer in topology.endpoints:
        if (writer_state := writer.writer_state) is None:
            continue
        for jump in jumps_of(topology.destinations[writer_state]):
            if jump.skipped < FEW_SAMPLES or writer_state.skipped.has(jump.first_sn):
                continue
            for start, length in topology.window.pauses_in(jump.before.time, jump.after.time):
                if length >= max(LEAST_SILENCE, (jump.after.time - jump.before.time) // 2):
                    silence = found.setdefault(start, Silence(start, start + length, {}, []))
                    if writer_state.seen.has(jump.first_sn):
                        silence.repaired.append(writer)
                    else:
                        silence.jumps[writer] = jump
    return [found[start] for start in sorted(found) if found[start].jumps]
