"""A publisher matches its subscribers, and its node never publishes.

**On the wire.** A writer and a reader match, and for 5 s or more the writer offers no sample. The topic is a sensor's,
such as an image, a scan or odometry, or a `ros2` command waits for it. Or the node sends nothing at all, and has no
subscription that it could be waiting for.

**Why it matters.** The topic is listed and nothing comes, which looks like a fault of DDS or of the network. It is
neither: a driver gets no data from its device, an option turns that output off, or the node is not being spun.

**Not reported.** Other idle topics, such as commands and events. A latched topic. A node that itself waits for a
sensor's topic or for `/clock`: the finding is about the start of such a chain. A lifecycle node that is not active.

**Severity.** Warning if a sensor's driver has sent nothing on any topic for 10 s. A node counts as a driver if it
subscribes to nothing but velocities and joysticks. Otherwise info, since some nodes publish only on demand.

**Fix.** Read the node's log, and check its device and its parameters.
"""

from collections.abc import Iterator
from shlex import quote

from ...common.wording import listed
from ...model import Endpoint, System
from ...model.breaks.base import Break
from ...model.breaks.mute_nodes import endpoints_beside, is_awaited, is_own, is_stream
from ...model.contrasts.lifecycles import managed_nodes
from ...model.contrasts.refutations import loss_before_capture
from ...model.thresholds import ANSWER_TIMEOUT, NODE_START
from ...wire import ros
from ..base import Problem, Severity, Symptom
from .logged import complaints_of, log_evidence, quoted

_COMMAND_TYPES = ros.VELOCITY_TYPES | {"sensor_msgs::msg::dds_::Joy_"}


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    inactive = {
        (node.server.participant, node.name)
        for node in managed_nodes(system)
        if node.has_failed or (node.state.name != "active" if node.state else node.is_unmanaged)
    }
    cut_off = {party for at in system.breaks if at.is_fatal for party in at.receivers}
    for at in breaks:
        writers, readers = ([end for end in side if isinstance(end, Endpoint)] for side in (at.senders, at.receivers))
        first = writers[0]
        inputs = _inputs(first)
        if not (is_awaited(at) or (first.node and not inputs)) or (first.participant, first.node) in inactive:
            continue
        if all(each.topic == ros.CLOCK_TOPIC for each in writers):  # that is `no-clock`
            continue
        if not any(each in cut_off or (is_stream(each) and not _is_fed(system, each)) for each in inputs):
            yield _problem(system, at, writers, readers, inputs)


def _inputs(writer: Endpoint) -> list[Endpoint]:
    """Return the subscriptions of a writer's node, except to what it publishes itself, as a two-way bridge does."""
    own = [each for each in endpoints_beside(writer) if is_own(each)]
    published = {each.topic for each in own if each.kind == "writer"}
    return [each for each in own if each.kind == "reader" and each.topic not in published]


def _sources(system: System, inputs: list[Endpoint]) -> list[Endpoint]:
    """Return the writers that a node depends on, if none of its inputs brings it anything."""
    if any(_is_fed(system, each) for each in inputs):
        return []
    data = (each for each in inputs if each.type not in _COMMAND_TYPES)
    return [writer for each in data for writer in system.topics[each.topic or ""][0][:1]]


def _is_fed(system: System, reader: Endpoint) -> bool:
    return any(writer.samples for writer in system.topics[reader.topic or ""][0])


def _problem(
    system: System, at: Break, writers: list[Endpoint], readers: list[Endpoint], inputs: list[Endpoint]
) -> Problem:
    first, is_mute = writers[0], at.kind == "mute"
    message = f"{first.owner} {at.text.removeprefix('It ')} They match, and the node"
    message += " sent no other topic either, latched ones apart." if is_mute else " publishes other topics."
    fix = f"Look at {first.owner}, and not at DDS or the network. Read its log, and check "
    if not is_mute:
        fix += "that its parameters turn that output on, and that its device delivers it."
    elif any(map(is_stream, inputs)):
        fix += "what else it waits for, such as a transform or inputs with equal stamps, and that it is being spun."
    else:
        fix += "that its device or simulator delivers data, and that the node is being spun."
    details = []
    if is_mute and (sources := _sources(system, inputs)):
        feeds = listed(f"{each.topic_name} from {each.owner}" for each in sources)
        message += f" Nor does the capture hold a sample of its input: {feeds}."
        fix = f"Check {sources[0].owner} first, with `ros2 topic hz {quote(sources[0].topic_name or '')}`."
        fix += f" If that topic flows, or {first.owner} does not need it, read the log of {first.owner}."
    elif unfed := [each.topic_name or "" for each in inputs if not _is_fed(system, each)]:
        details.append(f"The capture holds no sample of its inputs {listed(unfed, 6)}.")
        if is_mute:
            fix += " If it needs one of those inputs, look at that topic first."
    logs = complaints_of(system, first)
    details += [quoted(system, log) for log in logs]
    is_driver = any(map(is_stream, writers)) and all(each.type in _COMMAND_TYPES for each in inputs)
    severity: Severity = "warning" if is_mute and is_driver and at.detail >= NODE_START else "info"
    problem = Problem(severity, writers, [*at.evidence, *log_evidence(logs)], message, fix, details, at.start)
    problem.breaks = [at]
    if system.coverage.samples_between(first, readers[0]) and not system.coverage.would_sample(first, readers[0]):
        return problem.unless("the sample of shared memory has missed some of that process's messages")
    would_show = (each.is_reliable or not system.remote(first.participant, each.participant) for each in readers)
    if any(would_show) or loss_before_capture(system, at):
        return problem.unless(system.coverage.doubt(first.participant, None, at.start + ANSWER_TIMEOUT))
    problem.fix = f"Capture on {system.place_of(first.participant)}. If nothing leaves it either: {fix}"
    return problem.unless("best-effort samples that are all lost on the way would look the same")


RULE = Symptom("publisher-silent", __doc__, describe, ("mute", "idle"))
