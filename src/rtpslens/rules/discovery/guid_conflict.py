"""Two participants use one prefix at the same time.

**On the wire.** Announcements of one prefix alternate between two processes, machines or sets of locators; or one
prefix carries two independent runs of sequence numbers.

**Why it matters.** The two ignore each other, and every peer takes them for one participant that keeps changing.

**Not reported.** The same announcement on several interfaces, a relay, a single change of locators.

**Severity.** Error.

**Fix.** Remove the configured prefix, or give each participant its own. With a Fast DDS before 2.0.3 or 2.1.1,
upgrade, or give containers distinct pids.
"""

from collections.abc import Iterator
from itertools import pairwise

from ...common.wording import counted, listed
from ...model import Participant, System
from ..base import Problem, first_frames

FIX = "Give each participant a prefix of its own: remove the configured one, or upgrade a library that repeats them."
#: Going back to old locators once may be an address that came back.
LEAST_REVERSALS = 2


def check(system: System) -> Iterator[Problem]:
    for prefix, participants in system.by_prefix.items():
        pairs = [(a, b) for a, b in pairwise(participants) if system.side_by_side(a, b)]
        if rivals := list(dict.fromkeys(participant for pair in pairs for participant in pair)):
            users = listed(_described(system, participant) for participant in rivals)
            message = f"{counted(len(rivals), 'participant')} use the prefix {prefix.hex()} at the same time: {users}."
            frames = [*first_frames(rivals), *(a.last.frame for a, _ in pairs)]
            yield Problem(
                "error",
                rivals,
                frames,
                f"{message} They ignore each other, and peers take them for one.",
                FIX,
                culprits=rivals,
            )
        for participant in participants:
            if len(participant.reverted) >= LEAST_REVERSALS and not rivals:
                message = f"The announcements of {participant.label} alternate between two sets of locators"
                frames = [*first_frames([participant]), *(moment.frame for moment in participant.reverted)]
                yield Problem(
                    "error",
                    [participant],
                    frames,
                    f"{message}, so two participants are using its prefix.",
                    FIX,
                    culprits=[participant],
                )


def _described(system: System, participant: Participant) -> str:
    process = system.process_of.get(participant)
    return (
        f"{participant.own_name or 'one'}{f' with {process.label}' if process else ''}"
        f" on {system.place_of(participant)}"
    )
