"""A best-effort sample is larger than its reader's socket buffer.

**On the wire.** One sample's fragments come back to back, and add up to more than the receive buffer that the reader
announces, or than Linux's default limit of 208 KiB.

**Why it matters.** The capture can hold every piece while the receiver's socket drops some, which the wire cannot
show. `nstat UdpRcvbufErrors` on the receiver does.

**Not reported.** A reliable reader; fragments that the writer paces below 100 Mbit/s.

**Severity.** Info.

**Fix.** Raise `net.core.rmem_max` and the vendor's receive buffer.
"""

from collections.abc import Iterator

from ...common.units import size
from ...common.wording import listed, sentence
from ...model import Endpoint, System
from ..advice import setting
from ..base import Problem

#: net.core.rmem_default and rmem_max, as Linux ships them.
LINUX_BUFFER = 212_992


def _buffer(reader: Endpoint) -> int:
    return (reader.participant.data and reader.participant.data.receive_buffer) or LINUX_BUFFER


def check(system: System) -> Iterator[Problem]:
    for writer, deliveries in list(system.deliveries.items()):
        if (writer_state := writer.writer_state) is None or not writer_state.burst:
            continue
        lossy = [r for r, d in deliveries.items() if d.has_data and r.qos and r.qos.reliability == "best_effort"]
        if readers := [reader for reader in lossy if writer_state.burst > _buffer(reader)]:
            message = f"{sentence(writer.label)} sends {size(writer_state.burst)} at once. The socket of"
            message += f" {listed(reader.owner for reader in readers)} may hold only"
            message += f" {size(_buffer(readers[0]))}, and what it drops does not show on the wire."
            fix = "If samples go missing, raise net.core.rmem_max and the receive buffer"
            fix += f"{setting('receive buffer', (r.participant for r in readers))}."
            yield Problem("info", [writer, *readers], [writer_state.burst_frame], message, fix)
