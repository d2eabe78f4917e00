"""Sets of sequence numbers as sorted lists of half-open spans."""

Span = tuple[int, int]


def without(spans: list[Span], *others: list[Span]) -> list[Span]:
    """The numbers in `spans` that are in none of the others. Each list is sorted."""
    for other in others:
        rest, at = [], 0
        for start, end in spans:
            while at < len(other):
                other_start, other_end = other[at]
                if other_start >= end:
                    break
                if other_end > start:
                    rest.append((start, other_start))
                    start = other_end
                if other_end > end:
                    break
                at += 1
            rest.append((start, end))
        spans = [(start, end) for start, end in rest if start < end]
    return spans


def size_of(spans: list[Span]) -> int:
    return sum(end - start for start, end in spans)


def extent(spans: list[Span]) -> Span:
    """From the lowest number to one past the highest. There must be a span."""
    (start, _), (_, end) = spans[0], spans[-1]
    return start, end
