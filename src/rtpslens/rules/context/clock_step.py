"""A host's clock was set while its nodes ran.

**On the wire.** The time stamps of fresh samples from every writer on one host jump by more than 1 s against the
capture's clock, and stay there, while another host's do not.

**Why it matters.** Samples are dropped as old or out of order, and some versions lose their peers.

**Not reported.** Resends, history, stamps that one application sets, or all hosts jumping together, which is the
capture's own clock.

**Severity.** Warning.

**Fix.** Synchronise the clock before the nodes start, and from then on only slew it (chrony: `makestep 1 3`).
"""

from collections.abc import Iterator
from itertools import pairwise

from ...common.units import duration
from ...model import Evidence, System
from ...model.basics.participants import SECOND
from ...model.thresholds import STEP_AGREEMENT
from ...model.timing.clocks import Level, levels
from ..base import Check, Problem

FIX = "Synchronise its clock before the nodes start, and from then on only slew it (chrony: makestep 1 3)."


def _steps(steady: list[Level]) -> Iterator[tuple[Level, Level]]:
    """Find the steps of a clock.

    A queue that fills also makes samples late, but its delay returns to the old level as it drains.
    """
    returns = abs(steady[-1].ahead - steady[0].ahead) < SECOND
    return (
        (a, b) for a, b in pairwise(steady) if not returns and not -SECOND - STEP_AGREEMENT < b.ahead - a.ahead < SECOND
    )


def check(system: System) -> Iterator[Problem]:
    by_host = {host: found for host in system.hosts if (found := levels(host))}
    for host, writers in by_host.items():
        step = next((step for steady in writers.values() for step in _steps(steady)), None)
        if step is None:
            continue
        before, after = step
        jump = after.ahead - before.ahead

        def is_steady(steady: list[Level], start: int = before.last, end: int = after.first) -> bool:
            return any(level.first < start and end < level.last for level in steady)

        others = (steady for other, theirs in by_host.items() if other is not host for steady in theirs.values())
        # If the capture was made on the host whose clock stepped, it is the others that seem to jump, after a pause.
        paused = (
            after.first - before.last - system.window.between(before.last, after.first) > abs(jump) - STEP_AGREEMENT
        )
        if any(map(is_steady, writers.values())) or not any(map(is_steady, others)) or paused:
            continue
        message = f"The clock of {host.label} jumped {duration(abs(jump))} {'forward' if jump > 0 else 'back'} at"
        message += f" {system.seconds(after.first):.1f} s."
        frames = [
            Evidence(before.frame, "a time stamp before the step", "rtps.info_ts.timestamp"),
            Evidence(after.frame, "the first after it", "rtps.info_ts.timestamp"),
        ]
        participants = [writer.participant for writer in writers]
        yield Problem("warning", participants, frames, message, FIX, start=before.last, end=after.first)


RULE = Check("clock-step", __doc__, check)
