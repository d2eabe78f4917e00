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

from ...model import Evidence, System
from ...model.basics.participants import concurrent
from ...model.breaks.strangers import by_domain
from ...wire import ros
from ..base import Cause, Problem, labels_of

FIX = "Use one distribution in each domain, or give each its own ROS_DOMAIN_ID."


def check(system: System) -> Iterator[Problem]:
    for domain in by_domain(participant for participant in system.participants if participant.ros.gid_size):
        if participants := concurrent(domain, lambda participant: participant.ros.gid_size):
            new, old = ([each for each in participants if each.ros.gid_size == size] for size in (16, 24))
            message = (
                f"In domain {participants[0].domain}, Humble or older ({labels_of(old)}) meets Iron or newer"
                f" ({labels_of(new)}). They misread each other's node lists."
            )
            graph = [end for each in participants for end in each.endpoints.values() if end.topic == ros.GRAPH_TOPIC]
            frames = [
                Evidence(old[0].ros.frame, "a node list with 24-byte Gids"),
                Evidence(new[0].ros.frame, "a node list with 16-byte Gids"),
            ]
            yield Problem(
                "error",
                participants,
                frames,
                message,
                FIX,
                start=max(old[0].seen, new[0].seen).time,
                culprits=graph,
                peers=graph,
            )


RULE = Cause("ros-distro-mix", __doc__, check, ("mismatch", "undecodable"), stands_alone=True)
