"""Turns a writer's sequence numbers into samples. The two differ where Connext gives one number to a whole batch."""

from bisect import bisect_right
from collections.abc import Iterable

from ... import scan
from .spans import Span, size_of


def sample_spans(state: scan.WriterState, spans: Iterable[Span]) -> list[Span]:
    """Return the numbers of the samples that these sequence numbers stand for.

    The scanner notes where the batches on both sides of a hole begin, so the result is exact for such a hole.
    Elsewhere, the batches between two noted ones are taken to be of one size.
    """
    if not state.batch_starts:
        return list(spans)
    known = sorted({**state.batch_starts, state.next_batch: state.next_sample}.items())

    def first_sample(sn: int) -> int:
        at = min(max(bisect_right(known, sn, key=lambda entry: entry[0]), 1), len(known) - 1)
        (low_sn, low_sample), (high_sn, high_sample) = known[at - 1], known[at]
        return int(low_sample + (sn - low_sn) * (high_sample - low_sample) // (high_sn - low_sn))

    return [(first_sample(start), max(first_sample(end), first_sample(start) + end - start)) for start, end in spans]


def samples_in(state: scan.WriterState, spans: Iterable[Span]) -> int:
    return size_of(sample_spans(state, spans))


def samples_like(state: scan.WriterState, count: int, spans: list[Span]) -> int:
    """Return how many samples `count` sequence numbers stand for, if they are like those in `spans`."""
    return count * samples_in(state, spans) // size_of(spans) if size_of(spans) else count
