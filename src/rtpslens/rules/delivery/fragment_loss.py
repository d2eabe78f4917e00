"""Large samples never arrive whole.

**On the wire.** The DATA_FRAGs of a sample never cover its size, or a reader keeps asking for pieces with NACK_FRAG.
A request proves loss at the receiver even if the capture saw the piece.

**Why it matters.** Small topics work, while images and point clouds drop. One lost packet loses the whole sample.

**Not reported.** Samples cut by the capture's start or end, reordering, samples that were acknowledged in full or
withdrawn by a GAP.

**Severity.** Warning. Error if a reliable reader never gets its sample.

**Fix.** Larger socket buffers, flow control, reliable QoS, or smaller samples.
"""

from collections.abc import Iterator

from ...common.units import size
from ...common.wording import counted, sentence
from ...model import System
from ...model.deliveries import incomplete
from ..advice import setting
from ..base import Problem
from ..stalls import stall_of
from .reader_stalled import STALL_TIMEOUT


def check(system: System) -> Iterator[Problem]:
    for writer in system.endpoints:
        if (writer_state := writer.writer_state) is None or not writer_state.data_fragments:
            continue
        stuck = [
            (delivery.reader, stall)
            for delivery in system.deliveries[writer].values()
            if delivery.proxy
            and delivery.proxy.fragment_requests
            and delivery.proxy.last >= delivery.proxy.progress + STALL_TIMEOUT // 2
            if (stall := stall_of(system, delivery.proxy, STALL_TIMEOUT)) and stall.to_the_end
        ]
        # A reliable writer may still be repairing its last few samples when the capture ends.
        lost = (
            incomplete(system, writer)
            if not writer_state.reliable or any(k.lost for k in system.proxies[writer_state])
            else 0
        )
        if not stuck and not lost:
            continue
        message = sentence(
            f"{writer.label} sends fragmented"
            f" samples{f' of up to {size(writer_state.largest)}' * bool(writer_state.largest)}."
        )
        message += f" {lost:,} of {counted(writer_state.seen.count, 'sample')} never came whole." * bool(lost)
        message += (
            f" {sentence(stuck[0][0].label)} keeps asking for pieces, and never gets one of them." if stuck else ""
        )
        participants = [writer.participant, *(reader.participant for reader in system.deliveries[writer])]
        fix = (
            f"Keep messages within the MTU{setting('message size', participants[:1])},"
            f" and raise net.core.rmem_max and the"
        )
        fix += f" receive buffer{setting('receive buffer', participants[1:])}." + " Reliable QoS repairs losses." * (
            not writer_state.reliable
        )
        frames = [
            *(stuck[0][1].frames if stuck else ()),
            writer_state.incomplete_datagram_frame,
            *writer_state.unfinished_frames,
        ]
        subjects = [writer, *(reader for reader, _ in stuck)]
        problem = Problem(
            "error" if stuck else "warning", subjects, frames, message, fix, culprits=subjects, is_symptom=True
        )
        yield problem.unless(None if stuck else system.coverage.flaw)
