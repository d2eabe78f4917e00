"""Large samples never arrive whole.

**On the wire.** The DATA_FRAGs of a sample never cover its size, or a reader keeps asking for pieces with NACK_FRAG.
A request proves loss at the receiver even if the capture saw the piece.

**Why it matters.** Small topics work, while images and point clouds drop. One lost packet loses the whole sample.

**Not reported.** Samples cut by the capture's start or end, reordering, samples that were acknowledged in full or
withdrawn by a GAP.

**Severity.** Warning. Error if a reliable reader never gets its sample.

**Fix.** Keep messages within the MTU, and use reliable QoS. If the pieces pass the capture point and are asked for
again, raise the receiver's socket buffer.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import size
from ...common.wording import counted, sentence
from ...model import Endpoint, System
from ...model.breaks.base import Break
from ...model.paths.path import Path
from ..advice import larger_receive_buffer, setting
from ..base import Problem, Severity, Symptom


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    own = (at for at in breaks if at.kind == "incomplete-samples" or lacks_fragments(at))
    for group in grouped(own, lambda at: at.senders[0]):
        writer, stuck = group[0].senders[0], [at for at in group if at.kind == "stalled"]
        assert isinstance(writer, Endpoint)
        pieces, at = system.fragmentation(writer), (stuck or group)[0]
        message = f"{sentence(writer.label)} sends fragmented samples"
        message += f" of up to {size(pieces.largest)}." if pieces.largest else "."
        fix = f"Keep messages within the MTU{setting('message size', [writer.participant])}."
        if pieces.incomplete_samples:
            message += f" {pieces.incomplete_samples:,} of {counted(pieces.samples, 'sample')} never came whole."
            fix += " The pieces were lost before the capture point, so check the link and the sender's queues."
        if writer.qos and writer.qos.reliability == "best_effort":
            fix += " Reliable QoS repairs losses."
        readers = [each.detail.reader for each in stuck]
        if readers:
            message += f" {sentence(readers[0].label)} keeps asking for pieces, and never gets one of them."
            fix += f" If they reach the reader's host, {larger_receive_buffer([readers[0].participant])}."
        severity: Severity = "error" if stuck else "warning"
        frames = [*at.evidence, *pieces.evidence]
        problem = Problem(severity, [writer, *readers], frames, message, fix, (), at.start, at.end, breaks=group)
        yield problem.unless(None if stuck else at.doubt)


def lacks_fragments(at: Break) -> bool:
    """Whether a break is the stall of a reader that keeps asking for the pieces of a sample."""
    path = at.detail
    return isinstance(path, Path) and bool(path.stall and path.stall.lacks_fragments)


RULE = Symptom("fragment-loss", __doc__, describe, ("incomplete-samples", "stalled"))
