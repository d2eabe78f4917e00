"""Discovery traffic stays heavy for a long time.

**On the wire.** More than 1,000 built-in messages a second for 10 s or more, with announcements being resent or
participants joining all the while.

**Why it matters.** The network chokes when nodes start, and Wi-Fi most of all. Discovery grows with the square of the
number of participants.

**Not reported.** One burst at launch; a high share of discovery on an idle network.

**Severity.** Warning.

**Fix.** Use fewer participants by composing nodes, split the system into domains, or use a Discovery Server.
"""

from collections.abc import Iterator

from ...common.wording import counted, listed
from ...model import System
from ...model.participants import SECOND
from ...wire import entities
from ..base import Problem

#: Seconds. A launch is over sooner. The rate of 1,000 is the scanner's HEAVY_DISCOVERY.
LEAST_SECONDS = 10
#: Resends or joins for each second of it. With fewer, the load is steady housekeeping and no storm.
LEAST_RESENDS = 10
LEAST_JOINS = 1


def check(system: System) -> Iterator[Problem]:
    if (load := system.flow_tracker.load).longest < LEAST_SECONDS:
        return
    resends = sum(
        writer_state.resends
        for writer_state in system.flow_tracker.registry.writer_states
        if writer_state.entity in entities.SEDP_WRITERS
    )
    joins = sum(
        load.start + SECOND < participant.seen.time < load.start + load.longest * SECOND
        for participant in system.participants
    )
    if resends >= LEAST_RESENDS * load.longest or joins >= LEAST_JOINS * load.longest:
        top = sorted(system.participants, key=lambda participant: -participant.stats.builtin)[:3]
        message = f"Discovery sent {load.amount // load.longest:,} messages a second for {load.longest} s, with"
        message += f" {counted(joins, 'participant')} joining and {counted(resends, 'announcement')} resent."
        message += (
            f" The top senders are"
            f" {listed(f'{participant.label} on {system.place_of(participant)}' for participant in top)}."
        )
        fix = "Use fewer participants by composing nodes, split the system into domains, or use a Discovery Server."
        yield Problem("warning", top, [load.start_frame, load.end_frame], message, fix, is_risk=True)
