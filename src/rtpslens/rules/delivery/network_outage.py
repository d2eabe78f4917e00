"""Nothing at all passed the capture point for longer than a lease, while writers went on writing.

**On the wire.** No frame for longer than a writer's participant's lease. Afterwards the writers' sequence numbers have
moved on.

**Why it matters.** The link was down, as when Wi-Fi is lost or a cable is pulled. The samples of that time are lost,
and the peers drop each other and must discover each other again.

**Not reported.** A shorter outage, which is `sample-loss` if it costs samples. A step of the capture's clock. A hole in
the capture, which is `capture-loss`: a missing file of a ring buffer, frames that the kernel dropped, or reliable
readers that never missed a sample.

**Severity.** Warning.

**Fix.** Find why the link went down. Longer leases and reliable QoS with a deep history survive an outage.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Evidence, System
from ...model.coverage.jumps import Silence
from ..base import Cause, Problem


def _lease(outage: Silence) -> int | None:
    """The shortest lease of the writers, if the outage outlasted it."""
    leases = (writer.participant.lease for writer in outage.jumps)
    return min((lease for lease in leases if lease and lease < outage.end - outage.start), default=None)


def check(system: System) -> Iterator[Problem]:
    for outage in system.coverage.outages:
        if (lease := _lease(outage)) is None:
            continue
        writers, jump = list(outage.jumps), next(iter(outage.jumps.values()))
        skipped = sum(jump.samples for jump in outage.jumps.values())
        message = f"An outage: nothing passed the capture point for {duration(outage.end - outage.start)} from"
        message += f" {system.seconds(outage.start):.1f} s, while {counted(skipped, 'sample')} of"
        message += f" {listed(writer.topic_name or writer.label for writer in writers)} were written."
        message += f" It outlasted the lease of {duration(lease)}, after which peers drop each other."
        fix = "Find why the link went down: see the host's log for carrier loss or Wi-Fi roaming."
        fix += " Longer leases and reliable QoS with a deep history ride out an outage."
        details = [] if system.coverage.was_missed(outage) else ["A capture that was paused would look the same."]
        frames = [
            Evidence(jump.before.frame, "the last sample before", "DATA/writerSeqNumber"),
            Evidence(jump.after.frame, "the first after", "DATA/writerSeqNumber"),
        ]
        yield Problem("warning", writers, frames, message, fix, details, outage.start, outage.end, writers)


RULE = Cause("network-outage", __doc__, check, ("paused", "stalled", "lost", "repaired"))
