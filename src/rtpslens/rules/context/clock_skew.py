"""Two hosts' clocks differ.

**On the wire.** The time stamps of fresh samples, less the shortest delay seen, differ steadily between hosts by more
than 100 ms. The host that is furthest from the capture's clock is named. If its link may be slow enough to
explain the difference, the finding says so.

**Why it matters.** Latencies come out negative, transforms are rejected, and a sample with a lifespan expires at once.

**Not reported.** Queueing delay, history, stamps that one application sets, a host with no steady stream of samples.

**Severity.** Info. Warning if samples expire because of it.

**Fix.** Run NTP or PTP on every host.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import listed
from ...model import Evidence, System
from ...model.basics.participants import SECOND
from ...model.breaks.base import participant_of
from ...model.thresholds import CLOCK_DOUBT, CLOCK_TOLERANCE, DISCOVERY_TIMEOUT
from ...model.timing.clocks import Level, least_offset, levels
from ..base import Cause, Problem

#: A clock that reads less than a year counts from its boot.
YEAR = 365 * 86400 * SECOND
FIX = "Run NTP or PTP on every host."


def check(system: System) -> Iterator[Problem]:
    by_host = {host: found for host in system.hosts if (found := levels(host))}
    # A clock that has stepped is `clock-step`.
    by_host = {host: found for host, found in by_host.items() if any(len(steady) == 1 for steady in found.values())}
    # The writer nearest to the capture's clock speaks for its host: the others may be delayed, or set their own stamps.
    latest = {
        host: min((steady[-1] for steady in found.values()), key=lambda level: abs(level.ahead))
        for host, found in by_host.items()
    }
    # A host with no steady flow shows only how far its clock is ahead at the least.
    behind = min((level.ahead for level in latest.values()), default=None)
    for host in system.hosts if behind is not None else ():
        if not levels(host) and (least := least_offset(host)) and least.ahead - (behind or 0) > CLOCK_DOUBT:
            latest[host] = least
    if len(latest) < 2 or len(set(system.window.clocks.values())) > 1:
        return
    reference = min(latest, key=lambda host: abs(latest[host].ahead))
    # Everything that a host sends into a full link is late, by up to the length of the queue.
    queueing = {system.host_of.get(participant_of(at.senders[0])) for at in system.breaks if at.kind == "queued"}
    for host, level in latest.items():
        slow, fast = sorted((host, reference), key=lambda each: latest[each].ahead)
        if slow in queueing and latest[fast].ahead - latest[slow].ahead < DISCOVERY_TIMEOUT:
            continue
        if abs(skew := level.ahead - latest[reference].ahead) <= CLOCK_TOLERANCE or _across_a_step(
            system, level, latest[reference]
        ):
            continue
        message = f"The clock of {host.label} is {duration(abs(skew))} {'ahead of' if skew > 0 else 'behind'}"
        message += f" that of {reference.label}."
        fix = FIX
        if level.last + level.ahead < YEAR:
            message = f"The clock of {host.label} counts from its boot, or from 1970: it was never set."
        elif skew < 0 and (round_trip := system.contacts.quickest_answer(host)) > -skew:
            message = (
                f"The samples of {host.label} pass the capture point {duration(-skew)} after their time stamps. Its"
                f" link may be that slow, since its quickest acknowledgement took {duration(round_trip)}, or its clock"
                f" is behind that of {reference.label}."
            )
            fix = f"Measure the round trip with `ping`. If that is short: {FIX}"
        frames = [
            Evidence(level.frame, f"a fresh time stamp of {host.label}", "rtps.info_ts.timestamp"),
            Evidence(latest[reference].frame, f"a fresh time stamp of {reference.label}", "rtps.info_ts.timestamp"),
        ]
        participants = [writer.participant for writer in by_host.get(host, ())] or host.participants
        expiring = [
            at
            for at in system.breaks
            if at.kind == "expired"
            and [system.host_of.get(participant_of(each)) for each in at.parties] == [slow, fast]
        ]
        if expiring:
            topics = listed(at.detail.writer.topic_name for at in expiring)
            message += f" That is more than the lifespan on {topics}, so its samples expire as they arrive."
        yield Problem("info", participants, frames, message, fix, start=level.first, breaks=expiring)


def _across_a_step(system: System, one: Level, other: Level) -> bool:
    """Whether a step of the capture's own clock between the times of two levels can explain their difference."""
    start, end = min(one.last, other.last), max(one.first, other.first)
    unwatched = end - start - system.window.between(start, end) if start < end else 0
    return unwatched > abs(one.ahead - other.ahead) / 2


RULE = Cause("clock-skew", __doc__, check, ("expired",), stands_alone=True)
