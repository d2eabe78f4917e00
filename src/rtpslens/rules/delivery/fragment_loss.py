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

from ...common.units import size
from ...common.wording import counted, sentence
from ...model import System
from ..advice import larger_receive_buffer, setting
from ..base import Problem, grouped


def check(system: System) -> Iterator[Problem]:
    starving = {
        paths[0].writer: [(path.reader, path.stall) for path in paths if path.stall]
        for paths in grouped(
            system.paths.all, lambda path: path.writer if path.stall and path.stall.lacks_fragments else None
        )
    }
    for writer in system.endpoints:
        pieces, stuck = system.fragmentation(writer), starving.get(writer, [])
        if not pieces.has_data_fragments or not (stuck or pieces.incomplete_samples):
            continue
        message = f"{sentence(writer.label)} sends fragmented samples"
        message += f" of up to {size(pieces.largest)}." if pieces.largest else "."
        fix = f"Keep messages within the MTU{setting('message size', [writer.participant])}."
        frames, start, end = list(pieces.evidence), pieces.start, pieces.end
        if pieces.incomplete_samples:
            message += f" {pieces.incomplete_samples:,} of {counted(pieces.samples, 'sample')} never came whole."
            fix += " The pieces were lost before the capture point, so check the link and the sender's queues."
        if writer.qos and writer.qos.reliability == "best_effort":
            fix += " Reliable QoS repairs losses."
        for reader, stall in stuck[:1]:
            message += f" {sentence(reader.label)} keeps asking for pieces, and never gets one of them."
            fix += f" If they reach the reader's host, {larger_receive_buffer([reader.participant])}."
            frames, start, end = [*stall.frames, *frames], stall.start, None
        subjects = [writer, *(reader for reader, _ in stuck)]
        yield Problem(
            "error" if stuck else "warning", subjects, frames, message, fix, (), start, end, subjects, is_symptom=True
        ).unless(None if stuck else pieces.doubt)
