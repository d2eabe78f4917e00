"""Two nodes publish the same sensor topic at once, so its subscribers get the samples of both in turn.

**On the wire.** Two publishers of different nodes each send a steady flow on one topic, for 5 s or more at the same
time. Its type is an image, a scan, odometry or a velocity command, or another that normally has one source.

**Why it matters.** A subscriber cannot tell the two apart. An image flickers, a pose jumps, or the robot jerks.

**Not reported.** Joint states, which several nodes often publish in parts. `/clock`, which is `clock-conflict`. Two
nodes of one name, which is `duplicate-node-name`. A publisher that takes over from another.

**Severity.** Info, since a subscriber may sort the samples by their `frame_id`.

**Fix.** Give each publisher a namespace or a topic of its own, or stop one. For commands, put a multiplexer in front.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Endpoint, Evidence, System
from ...model.breaks.mute_nodes import is_stream
from ...model.thresholds import STALL_TIMEOUT
from ...wire import ros
from ..base import Check, Problem

FIX = "Give each publisher a namespace or a topic of its own, or stop the one that is not meant to run."
FIX_COMMANDS = "Stop the one that is not meant to run, or let a multiplexer such as twist_mux choose between them."


def check(system: System) -> Iterator[Problem]:
    shared = (_rivals(system, topic.writers) for topic in system.paths.topics if len(topic.writers) > 1)
    for same in grouped(filter(None, shared), lambda pair: frozenset(each.owner for each in pair)):
        yield _problem(system, same)


def _has_one_source(writer: Endpoint) -> bool:
    is_in_parts = writer.topic == ros.CLOCK_TOPIC or (writer.type or "").endswith("::JointState_")
    return writer.type in ros.VELOCITY_TYPES or (is_stream(writer) and not is_in_parts)


def _rivals(system: System, writers: list[Endpoint]) -> tuple[Endpoint, Endpoint] | None:
    """Return the first two writers of different nodes that flowed at the same time."""
    cadences = system.timing.cadences
    steady = (each for each in writers if _has_one_source(each) and system.timing.is_steady(each, on_demand=True))
    longest: Endpoint | None = None
    for writer in sorted(steady, key=lambda each: cadences[each].first):
        if longest and longest.owner != writer.owner and longest.together(writer):
            end = min(cadences[longest].last, cadences[writer].last)
            if end.time - cadences[writer].first.time >= STALL_TIMEOUT:
                return longest, writer
        longest = max(longest or writer, writer, key=lambda each: cadences[each].last)
    return None


def _problem(system: System, pairs: list[tuple[Endpoint, Endpoint]]) -> Problem:
    one, other = pairs[0]
    message = f"{one.owner} and {other.owner} both publish {listed(writer.topic_name or '' for writer, _ in pairs)}"
    message += " at the same time, so a subscriber gets the samples of both in turn."
    names = {each.writer: each.name for each in system.ros.header_frames if each.writer in pairs[0] and each.name}
    if len(set(names.values())) > 1:
        message += f" They name different frames: `{names[one]}` and `{names[other]}`."
    lasts = [system.timing.cadences[each].last.frame for each in pairs[0]]
    frames = [Evidence(frame, f"a sample from {each.owner}") for frame, each in zip(lasts, pairs[0], strict=True)]
    fix = FIX_COMMANDS if one.type in ros.VELOCITY_TYPES else FIX
    writers = [writer for pair in pairs for writer in pair]
    return Problem("info", writers, frames, message, fix, start=system.timing.cadences[other].first.time)


RULE = Check("topic-shared", __doc__, check)
