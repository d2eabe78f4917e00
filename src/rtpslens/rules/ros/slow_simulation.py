"""Simulated time runs slower than real time.

**On the wire.** The only publisher of `/clock` sends for 5 s or more with no pause. Each of its times is later than the
one before, and they advance by less than 0.9 s in a second of the capture.

**Why it matters.** Simulated sensors, and the timers of nodes with `use_sim_time`, slow down by the same factor. Their
topics then seem to lose samples, since `ros2 topic hz` and rtpslens give rates in real time.

**Not reported.** A clock that stands still for a while, or that jumps back, as when a bag loops.

**Severity.** Info.

**Fix.** Measure with `ros2 topic hz --use-sim-time`. For real time, lighten the simulation or raise its real-time
factor, or play the bag with `--rate 1`.
"""

from collections.abc import Iterator

from ...model import Evidence, System
from ...model.thresholds import SLOW_SIMULATION, STALL_TIMEOUT
from ...wire import ros
from ..base import Check, Problem

FIX = (
    "Measure with `ros2 topic hz --use-sim-time`. If you need real time, lighten the simulation or raise its real-time"
    " factor, or play the bag with `--rate 1`."
)


def check(system: System) -> Iterator[Problem]:
    for topic in system.paths.topics:
        if topic.name != ros.CLOCK_TOPIC:
            continue
        clocks = [clock for clock in system.ros.clocks if clock.writer in topic.writers]
        if len(clocks) != 1 or not (clock := clocks[0]).always_advances:
            continue
        elapsed = clock.last.time - clock.first.time
        if elapsed < STALL_TIMEOUT or (speed := (clock.last_stamp - clock.first_stamp) / elapsed) >= SLOW_SIMULATION:
            continue
        if any(at.kind == "paused" and clock.writer in at.senders for at in system.breaks):
            continue
        message = (
            f"The simulated time of {clock.writer.owner} runs at {speed:.2g} times real time. A topic with 10 Hz in"
            f" simulated time therefore comes at {10 * speed:.2g} Hz, even if no sample is lost."
        )
        frames = [Evidence(clock.first.frame, "the first time on /clock"), Evidence(clock.last.frame, "the last one")]
        yield Problem("info", [clock.writer], frames, message, FIX, start=clock.first.time)


RULE = Check("slow-simulation", __doc__, check)
