"""ROS 2 distributions from before and after Iron share a domain.

**On the wire.** Some `ros_discovery_info` samples decode only with 24-byte Gids (Humble and older), and some only with
16-byte Gids (Iron and newer).

**Why it matters.** Each side misreads the other's samples as huge arrays. Nodes hit `bad_alloc` or run out of memory,
even if they share no topic of their own.

**Not reported.** Samples that fit both layouts; a missing type hash alone; different domains.

**Severity.** Error.

**Fix.** Use one distribution in each domain, or give each its own `ROS_DOMAIN_ID`.
"""

from collections.abc import Iterator

from ...model import System
from ..base import Problem, concurrent, grouped, labels_of


def check(system: System) -> Iterator[Problem]:
    known = [
        participant
        for participant in system.participants
        if participant.ros.gid_size and participant.domain is not None
    ]
    for domain in grouped(
        known, lambda participant: (participant.domain, participant.data and participant.data.domain_tag)
    ):
        if participants := concurrent(domain, lambda participant: participant.ros.gid_size):
            new, old = (
                [participant for participant in participants if participant.ros.gid_size == size] for size in (16, 24)
            )
            message = f"In domain {participants[0].domain}, Humble or older ({labels_of(old)}) meets"
            message += f" Iron or newer ({labels_of(new)}). They misread each other's node lists."
            fix = "Use one distribution in each domain, or give each its own ROS_DOMAIN_ID."
            yield Problem("error", participants, [old[0].ros.frame, new[0].ros.frame], message, fix, is_risk=True)
