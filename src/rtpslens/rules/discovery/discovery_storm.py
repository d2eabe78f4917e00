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
from ...model import Evidence, System
from ...model.contrasts.discovery_load import heaviest_discovery
from ...model.thresholds import DISCOVERY_STORM_JOINS, DISCOVERY_STORM_RESENDS, DISCOVERY_STORM_SECONDS, HEAVY_DISCOVERY
from ..base import Check, Problem

FIX = "Use fewer participants by composing nodes, split the system into domains, or use a Discovery Server."


def check(system: System) -> Iterator[Problem]:
    if (load := heaviest_discovery(system, HEAVY_DISCOVERY)) is None or (
        period := load.period
    ).seconds < DISCOVERY_STORM_SECONDS:
        return
    if load.resends >= DISCOVERY_STORM_RESENDS * period.seconds or load.joins >= DISCOVERY_STORM_JOINS * period.seconds:
        senders = listed(f"{participant.label} on {system.place_of(participant)}" for participant in load.top_senders)
        message = (
            f"Discovery sent {period.amount // period.seconds:,} messages a second for {period.seconds} s, with"
            f" {counted(load.joins, 'participant')} joining and {counted(load.resends, 'announcement')} resent."
            f" The top senders are {senders}."
        )
        frames = [Evidence(period.start.frame, "the heavy load begins"), Evidence(period.end.frame, "its last frame")]
        end = period.end.time if period.end.time < system.window.ended else None
        yield Problem("warning", load.top_senders, frames, message, FIX, start=period.start.time, end=end)


RULE = Check("discovery-storm", __doc__, check)
