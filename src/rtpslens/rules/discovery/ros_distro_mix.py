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

from ...common.wording import listed
from ...model import System
from ..base import Problem, concurrent, grouped


def check(system: System) -> Iterator[Problem]:
    known = [life for life in system.lives if life.graph and life.graph.gid_size and life.domain is not None]
    for domain in grouped(known, lambda life: (life.domain, life.data and life.data.domain_tag)):
        if lives := concurrent(domain, lambda life: life.graph and life.graph.gid_size):
            new, old = ([life for life in lives if life.graph and life.graph.gid_size == size] for size in (16, 24))
            message = f"In domain {lives[0].domain}, Humble or older ({listed(life.label for life in old)}) meets"
            message += f" Iron or newer ({listed(life.label for life in new)}). They misread each other's node lists."
            fix = "Use one distribution in each domain, or give each its own ROS_DOMAIN_ID."
            yield Problem("error", lives, [old[0].graph_frame, new[0].graph_frame], message, fix, is_risk=True)
