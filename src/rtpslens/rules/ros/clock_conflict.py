"""Two nodes publish `/clock` at once.

**On the wire.** Two writers of `/clock` in one domain both send samples for a second or more.

**Why it matters.** Each node with `use_sim_time` takes whichever sample came last, so its time jumps back and forth. TF
clears its buffer at each jump back, and timers misfire.

**Not reported.** A publisher that takes over from another, or that sends nothing.

**Severity.** Warning. Info if their samples may pass through shared memory, where the capture cannot see them.

**Fix.** Publish `/clock` once. With several robots, bridge it in only one of their launch files. Do not play a bag
with `--clock` beside a simulator.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import listed
from ...model import Evidence, System
from ...model.basics.participants import concurrent
from ...model.breaks.base import announcements
from ...model.paths.topics import Topic
from ...model.ros.transforms import Clock
from ...model.thresholds import LEAST_CONFLICT
from ...wire import ros
from ..base import Check, Problem

FIX = (
    "Publish /clock once. With several robots, bridge it in only one of their launch files. Do not play a bag with"
    " `--clock` beside a simulator."
)


def check(system: System) -> Iterator[Problem]:
    for topic in system.paths.topics:
        if topic.name == ros.CLOCK_TOPIC and len(topic.writers) > 1:
            clocks = [clock for clock in system.ros.clocks if clock.writer in topic.writers]
            yield from _running_together(clocks) if clocks else _out_of_sight(topic)


def _running_together(clocks: list[Clock]) -> Iterator[Problem]:
    rivals: dict[Clock, None] = {}
    longest: Clock | None = None
    for clock in sorted(clocks, key=lambda clock: clock.first):
        if longest and min(longest.last, clock.last).time - clock.first.time >= LEAST_CONFLICT:
            rivals.update(dict.fromkeys((longest, clock)))
        longest = max(longest or clock, clock, key=lambda each: each.last)
    if not rivals:
        return
    one, other, *_ = rivals
    until = min(one.last, other.last).time
    writers = [clock.writer for clock in rivals]
    message = f"{len(writers)} publishers send /clock at once: {listed(writer.owner for writer in writers)}."
    message += f" Their times differ by about {duration(abs(one.reading(until) - other.reading(until)))},"
    message += " and each node with simulated time jumps between them."
    frames = [Evidence(clock.last.frame, f"a time from {clock.writer.owner}") for clock in rivals]
    *_, second_last, last = sorted(clock.last.time for clock in rivals)
    end = second_last if last - second_last > LEAST_CONFLICT else None
    yield Problem("warning", writers, frames, message, FIX, start=other.first.time, end=end)


def _out_of_sight(topic: Topic) -> Iterator[Problem]:
    hidden = dict.fromkeys(writer for path in topic.paths if path.hidden for writer in path.writers)
    if writers := concurrent(hidden, lambda writer: writer):
        message = f"/clock has {len(writers)} publishers at once: {listed(writer.owner for writer in writers)}."
        problem = Problem("warning", writers, announcements(writers), message, FIX)
        yield problem.unless("the capture does not show whether both send samples")


RULE = Check("clock-conflict", __doc__, check)
