"""Two participants use one prefix at the same time.

**On the wire.** Announcements of one prefix alternate between two processes, machines or sets of locators; or one
prefix carries two independent runs of sequence numbers.

**Why it matters.** The two ignore each other, and every peer sees them as one participant that keeps changing.

**Not reported.** The same announcement on several interfaces, a relay, a single change of locators.

**Severity.** Error.

**Fix.** Remove the configured prefix, or give each participant its own. With a Fast DDS before 2.0.3 or 2.1.1,
upgrade, or give containers distinct pids.
"""

from collections.abc import Iterator
from itertools import pairwise

from ...common.wording import counted, listed
from ...model import Evidence, Participant, System
from ...model.breaks.base import announcements
from ...model.thresholds import LEAST_REVERSALS
from ..base import UNREACHED, Cause, Problem, cite

FIX = "Give each participant a prefix of its own: remove the configured one, or upgrade a library that repeats them."


def check(system: System) -> Iterator[Problem]:
    for prefix, participants in system.by_prefix.items():
        pairs = [(earlier, later) for earlier, later in pairwise(participants) if system.side_by_side(earlier, later)]
        if rivals := list(dict.fromkeys(participant for pair in pairs for participant in pair)):
            message = (
                f"{counted(len(rivals), 'participant')} use the prefix {prefix.hex()} at the same time:"
                f" {listed(_described(system, participant) for participant in rivals)}. They ignore each other, and"
                " peers take them for one."
            )
            going_on = (
                Evidence(earlier.last.frame, "the earlier one still sends", "rtps.guidPrefix.src")
                for earlier, _ in pairs
            )
            frames = [*announcements(rivals), *going_on]
            yield Problem("error", rivals, frames, message, FIX, start=rivals[1].seen.time, culprits=rivals)
        else:
            yield from (_alternating(each) for each in participants if len(each.reverted) >= LEAST_REVERSALS)


def _alternating(participant: Participant) -> Problem:
    message = (
        f"The announcements of {participant.label} alternate between two sets of locators, so two participants are"
        " using its prefix."
    )
    returns = cite(
        (moment.frame for moment in participant.reverted),
        "announces the earlier locators again",
        "PID_METATRAFFIC_UNICAST_LOCATOR PID_DEFAULT_UNICAST_LOCATOR",
    )
    frames, start = [*announcements([participant]), *returns], participant.reverted[0].time
    return Problem("error", [participant], frames, message, FIX, start=start, culprits=[participant])


def _described(system: System, participant: Participant) -> str:
    process = system.process_of.get(participant)
    with_pid = f" with {process.label}" if process else ""
    return f"{participant.own_name or 'one'}{with_pid} on {system.place_of(participant)}"


RULE = Cause("guid-conflict", __doc__, check, ("dropped", "never-met", "misled", *UNREACHED), stands_alone=True)
