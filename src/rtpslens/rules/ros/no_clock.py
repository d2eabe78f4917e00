"""A node uses simulated time, and nobody publishes `/clock`.

**On the wire.** The node subscribes to `/clock`, as it does only with `use_sim_time`, for 5 s or more. Its domain has
no publisher of `/clock`, and the capture holds every writer's announcement. Or the publishers match and send nothing.

**Why it matters.** The node's time stays at zero. Its timers never fire, and its messages have the stamp 0.

**Not reported.** A `/clock` that starts late, or that may pass through shared memory. The `ros2` command.

**Severity.** Warning if the node sends nothing to the readers that wait for it. Otherwise info.

**Fix.** On a real robot, set `use_sim_time` to false. In a simulation, bridge the simulator's clock. With a bag, use
`ros2 bag play --clock`.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import System
from ...model.breaks.base import announcements, name_of, participant_of
from ...model.contrasts.servers import knows_writers_for
from ...model.thresholds import STALL_TIMEOUT
from ...wire import ros
from ..base import Cause, Problem

NO_WRITER_FIX = (
    "On a real robot, start it with `--ros-args -p use_sim_time:=false`. In a simulation, bridge the simulator's clock"
    " to /clock. With a bag, use `ros2 bag play --clock`."
)
SILENT_WRITER_FIX = "Start or unpause the simulation, and check that the bridge has the name of the simulator's clock."


def check(system: System) -> Iterator[Problem]:
    for topic in system.paths.topics:
        if topic.name != ros.CLOCK_TOPIC or any(path.status != "idle" for path in topic.paths):
            continue
        readers = [r for r in topic.readers if not r.participant.is_tool and r.last.time - r.seen.time >= STALL_TIMEOUT]
        if not readers or (topic.writers and not topic.paths):
            continue
        if not knows_writers_for(system, readers[0]):
            continue
        verb, its = ("uses", "its") if len({reader.owner for reader in readers}) == 1 else ("use", "their")
        message = f"{listed(reader.owner for reader in readers)} {verb} simulated time, and "
        owners = listed(writer.owner for writer in topic.writers) if topic.writers else None
        message += f"{owners} sends nothing on /clock." if owners else "nobody publishes /clock."
        message += f" {its.capitalize()} time stays at zero, so {its} timers never fire."
        nodes = {(reader.participant, reader.owner) for reader in readers}
        mute = [
            at
            for at in system.breaks
            if at.kind == "mute" and (participant_of(at.senders[0]), name_of(at.senders[0])) in nodes
        ]
        details = [f"{name_of(at.senders[0])}: {at.text}" for at in mute]
        frames = [
            *announcements([*readers[:3], *topic.writers[:1]]),
            *(each for at in mute[:1] for each in at.evidence),
        ]
        fix = SILENT_WRITER_FIX if owners else NO_WRITER_FIX
        yield Problem("warning", readers, frames, message, fix, details, readers[0].seen.time, breaks=mute)


RULE = Cause("no-clock", __doc__, check, ("mute",))
