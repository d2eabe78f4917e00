"""A best-effort sample is larger than its reader's socket buffer.

**On the wire.** One sample's fragments come back to back, and add up to more than the receive buffer that the reader
announces, or than Linux's default limit of 208 KiB.

**Why it matters.** The capture can hold every piece while the receiver's socket drops some, which the wire cannot
show. `nstat UdpRcvbufErrors` on the receiver does.

**Not reported.** A reliable reader; fragments that the writer paces below 100 Mbit/s; a reader on the host
on which rtpslens sniffs, since `receive-buffer-full` then has the socket's own count.

**Severity.** Info.

**Fix.** Raise `net.core.rmem_max`, and with it `net.core.rmem_default` or the vendor's receive buffer.
"""

from collections.abc import Iterator

from ...common.units import size
from ...common.wording import listed, sentence
from ...model import Endpoint, Evidence, System
from ...model.contrasts.volumes import largest_burst
from ..advice import larger_receive_buffer
from ..base import Check, Problem

#: net.core.rmem_default and rmem_max, as Linux ships them.
LINUX_BUFFER = 212_992


def _buffer(reader: Endpoint) -> int:
    return (reader.participant.data and reader.participant.data.receive_buffer) or LINUX_BUFFER


def check(system: System) -> Iterator[Problem]:
    for writer, deliveries in list(system.deliveries.items()):
        if (burst := largest_burst(writer)) is None:
            continue
        readers = [
            reader
            for reader, delivery in deliveries.items()
            if delivery.has_data
            and not (delivery.is_sampled or system.host_process(reader.participant))
            and reader.qos
            and reader.qos.reliability == "best_effort"
            and burst.size > _buffer(reader)
        ]
        if readers:
            message = (
                f"{sentence(writer.label)} sends {size(burst.size)} at once. The socket of"
                f" {listed(reader.owner for reader in readers)} may hold only {size(_buffer(readers[0]))}, and what it"
                " drops does not show on the wire."
            )
            fix = f"If samples go missing, {larger_receive_buffer(reader.participant for reader in readers)}."
            yield Problem(
                "info", [writer, *readers], [Evidence(burst.frame, "the end of the largest burst")], message, fix
            )


RULE = Check("burst-over-buffer", __doc__, check)
