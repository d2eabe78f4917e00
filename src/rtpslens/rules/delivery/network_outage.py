"""Nothing at all passed the capture point for a time, while writers went on writing.

**On the wire.** No frame for a second or more. Afterwards the writers' sequence numbers have moved on, by as much as
they would have in that time.

**Why it matters.** The link was down, as when Wi-Fi roams or a cable is pulled. Best-effort samples of that time are
lost. If it outlasts a lease, the peers drop each other and must discover each other again.

**Not reported.** A hole in the capture: a missing file of a ring buffer, frames that the kernel dropped, or reliable
readers that never missed a sample. That is `capture-loss`. A step of the capture's clock.

**Severity.** Warning if a reader asked for what it missed, or if it outlasted a lease. Otherwise info, since a capture
that was paused looks the same.

**Fix.** Find why the link went down. Longer leases and reliable QoS with a deep history ride out an outage.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Evidence, System
from ..base import Problem


def check(system: System) -> Iterator[Problem]:
    outages = sorted(system.coverage.outages, key=lambda outage: outage.start - outage.end)
    if not outages:
        return
    longest = outages[0]
    length, jump = longest.end - longest.start, max(longest.jumps.values(), key=lambda jump: jump.skipped)
    writers = list(dict.fromkeys(writer for outage in outages for writer in outage.jumps))
    skipped = sum(jump.skipped for jump in longest.jumps.values())
    message = f"An outage: nothing passed the capture point for {duration(length)} from"
    message += f" {system.seconds(longest.start):.1f} s, while {counted(skipped, 'sample')} of"
    message += f" {listed(writer.topic_name or writer.label for writer in longest.jumps)} were written."
    leases = [writer.participant.lease for writer in longest.jumps if writer.participant.lease]
    if outlasts_lease := min(leases, default=length) < length:
        message += f" It outlasted the lease of {duration(min(leases))}, after which peers drop each other."
    if len(outages) > 1:
        message += f" There were {len(outages)} outages in all."
    is_proved = any(system.coverage.was_missed(outage) for outage in outages)
    fix = "Find why the link went down: see the host's log for carrier loss or Wi-Fi roaming."
    fix += " Longer leases and reliable QoS with a deep history ride out an outage."
    details = [] if is_proved else ["A capture that was paused for that time would look the same."]
    frames = [Evidence(jump.before.frame, "the last sample before"), Evidence(jump.after.frame, "the first after")]
    start, end = min(outage.start for outage in outages), max(outage.end for outage in outages)
    problem = Problem("warning", writers, frames, message, fix, details, start, end, writers, is_symptom=True)
    yield problem.unless(None if is_proved or outlasts_lease else "the capture may have been paused")
