"""A writer sends one sample for each HEARTBEAT, as a program does that waits for every acknowledgement.

**On the wire.** A reliable writer sends 8 samples or more, at most five a second. Nearly every one is acknowledged only
just before the next, and the writer sends about one HEARTBEAT for each. A timer with exactly the period and the phase
of the HEARTBEATs would look the same.

**Why it matters.** A reader acknowledges only after a HEARTBEAT. A program that calls `wait_for_acknowledgments`
(ROS 2: `wait_for_all_acked`) after each write is thus held to one sample in each period, however fast the network is.

**Not reported.** Samples that are acknowledged sooner, or several at a time. A reader that has asked for a resend.

**Severity.** Info.

**Fix.** Do not wait for the acknowledgement of each sample, or shorten the writer's period of HEARTBEATs.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...model import Evidence, System
from ...model.contrasts.pacing import is_slow, pacing_acknowledgement
from ...wire import vendors
from ..base import Check, Problem
from ..delivery.slow_repair import IN_FAST_DDS

FIX = (
    "If it should write faster, do not wait for the acknowledgement of each sample (`wait_for_acknowledgments`; ROS 2:"
    " `wait_for_all_acked`), or shorten the writer's period of HEARTBEATs."
)


def check(system: System) -> Iterator[Problem]:
    for writer, cadence in system.timing.cadences.items():
        if not (writer.topic and writer.is_reliable and is_slow(cadence)):
            continue
        for delivery in system.deliveries.get(writer, {}).values():
            if not (acknowledged := pacing_acknowledgement(delivery, cadence)):
                continue
            message = f"{writer.owner} sends {writer.topic_name} every {duration(cadence.period)}, each time just after"
            message += f" {delivery.reader.owner} has acknowledged the sample before. A reader does that only after a"
            message += " HEARTBEAT, and those come just as seldom. So the writer seems to wait for each of them."
            frames = [
                Evidence(cadence.last.frame, "the last sample", "DATA/writerSeqNumber"),
                Evidence(acknowledged.frame, "the last acknowledgement", "ACKNACK/bitmapBase"),
            ]
            fix = FIX + (IN_FAST_DDS if writer.participant.vendor_id == vendors.FAST_DDS else "")
            problem = Problem("info", [writer], frames, message, fix, start=cadence.first.time)
            yield problem.unless("a timer that runs in step with the HEARTBEATs would look the same")
            break


RULE = Check("heartbeat-paced", __doc__, check)
