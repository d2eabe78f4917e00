"""A ROS 2 node left cleanly, long before the others.

**On the wire.** The node's endpoints or its participant are disposed. Nodes that ran beside it go on for 6 s or more,
and no node of that name comes back.

**Why it matters.** A node that dies of an exception often still says goodbye, so DDS sees nothing wrong. It may also
have finished its job.

**Not reported.** The `ros2` command and other hidden nodes; a node that is started again; the shutdown of the system.

**Severity.** Info. `check` fails if the baseline or `nodes` expects the node to stay.

**Fix.** If it should have stayed, read its log, and the output of `ros2 launch`, for that time.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed
from ...model import Evidence, System
from ...model.contrasts.exits import early_exits
from ..base import Check, Problem

FIX = "If it should have stayed, read its log, and the output of `ros2 launch`, for that time."


def check(system: System) -> Iterator[Problem]:
    for group in grouped(early_exits(system), lambda each: each.node.participant):
        first, participant = group[0], group[0].node.participant
        message = f"{listed((each.node.name for each in group), 8)} on {system.place_of(participant)} left at"
        message += f" {system.seconds(first.at.time):.1f} s, and other nodes ran on for {duration(first.outlived)}."
        frames = [
            Evidence(first.at.frame, "it says goodbye", "PID_STATUS_INFO"),
            Evidence(first.witness.frame, "another node still runs", "rtps.guidPrefix.src"),
        ]
        yield Problem("info", [participant], frames, message, FIX, start=first.at.time)


RULE = Check("node-exited", __doc__, check)
