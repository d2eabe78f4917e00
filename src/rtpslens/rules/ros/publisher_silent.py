"""A publisher matches its subscribers, and its node never publishes.

**On the wire.** A writer and a reader match, and for 5 s or more the writer sends no sample. Something shows that the
reader counts on it: the topic is a sensor's, such as an image, a scan or odometry; the subscription is latched or best
effort; a `ros2` command has made it; or its node has nothing else to do. Or the writer's node sends nothing at all, and
gets no input. The writer may have written before the capture began, as its HEARTBEATs then show.

**Why it matters.** The topic is listed and nothing comes, which looks like a fault of DDS or of the network. It is
neither: a driver gets no data from its device, an option turns that output off, or the node is not being spun.
With `--ask-nodes`, the finding says whether the node is being spun.

**Not reported.** Other idle topics, such as commands and events. A lifecycle node that is not active. A node whose own
input gets nothing is listed under the finding for that input, so a chain of silent nodes has one finding, at its start.
Packets cannot show whether a node needs an input. If it has one that nobody publishes, the finding says so.

**Severity.** Warning if a sensor's driver has sent nothing on any topic for 10 s. A node counts as a driver if it
subscribes to nothing but commands, such as velocities. Otherwise info, since some nodes publish only on demand. It is
also info if the publishers are latched and the subscriptions are not, since the one sample may have been written
before the capture began.

**Fix.** Read the node's log, and check its device and its parameters.
"""

from collections.abc import Iterator
from shlex import quote

from ...common.wording import counted, listed
from ...model import Endpoint, Evidence, System
from ...model.breaks.base import Break
from ...model.breaks.mute_nodes import (
    awaits_new_samples,
    endpoints,
    endpoints_beside,
    has_busy_node,
    inputs_of,
    is_awaited,
    is_command,
    is_output,
    is_stream,
    is_tf,
    written_earlier,
)
from ...model.contrasts.executors import answers_of, unanswered_call
from ...model.contrasts.lifecycles import managed_nodes
from ...model.contrasts.refutations import loss_before_capture
from ...model.contrasts.stops import is_fed, missing_inputs
from ...model.thresholds import ANSWER_TIMEOUT, NODE_START
from ...wire import ros
from ..base import Problem, Severity, Symptom
from .logged import complaints_of, log_evidence, quoted


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    inactive = {
        (node.server.participant, node.name)
        for node in managed_nodes(system)
        if node.has_failed or (node.state.name != "active" if node.state else node.is_unmanaged)
    }
    for at in breaks:
        writers = endpoints(at.senders)
        first = writers[0]
        if (first.participant, first.node) in inactive or not _is_unusual(system, at, writers):
            continue
        if all(each.topic == ros.CLOCK_TOPIC for each in writers):  # that is `no-clock`
            continue
        yield _problem(system, at, writers, endpoints(at.receivers))


def _is_unusual(system: System, at: Break, writers: list[Endpoint]) -> bool:
    """A node that reacts to commands or events is often silent. So is /tf, if a robot has only fixed joints."""
    first = writers[0]
    if at.kind == "idle" or is_awaited(at):
        return True
    if first.node is None or (all(map(is_tf, writers)) and any(each.samples for each in _static_writers(first))):
        return False
    if not inputs_of(first):
        return True
    data = [each for each in endpoints(at.receivers) if not (is_command(each) or is_tf(each))]
    return bool(data and missing_inputs(system, at)) or any(_has_nothing_to_do(system, each) for each in data)


def _has_nothing_to_do(system: System, reader: Endpoint) -> bool:
    return not has_busy_node(reader) and not any(is_fed(system, each) for each in inputs_of(reader))


def _static_writers(writer: Endpoint) -> Iterator[Endpoint]:
    return (each for each in endpoints_beside(writer) if each.kind == "writer" and is_tf(each))


def _own_checks(system: System, at: Break, inputs: list[Endpoint]) -> str:
    if any(is_stream(each) and is_fed(system, each) for each in inputs):
        return "its parameters, and what else it waits for, such as a transform or inputs with equal stamps"
    if written_earlier(endpoints(at.senders)[0]):
        return "what has stopped its timer, its input or its device, and that the node is still being spun"
    if at.kind == "idle":
        return "that its parameters turn that output on, and that its device delivers it"
    if answers_of(system, endpoints(at.senders)[0]):
        return "that its device or simulator delivers data"
    return "that its device or simulator delivers data, and that the node is being spun"


def _executor(system: System, writer: Endpoint) -> tuple[str, list[Evidence]]:
    """Return what the node's answer to `--ask-nodes` shows."""
    if wait := unanswered_call(system, writer):
        shown = " It runs no callbacks, since it left a call of rtpslens unanswered: it is not spun, or it is blocked,"
        shown += " as while it waits for its device."
        return shown, [Evidence(wait.request.frame, "the call that rtpslens made", "silence")]
    if answers := answers_of(system, writer):
        return " It is being spun.", [Evidence(answers[-1].at.frame, "the node answers a call of rtpslens")]
    return "", []


def _other_topics(system: System, writer: Endpoint) -> str:
    """Samples that have no reader are never sent, so the capture cannot show whether they are written."""
    if any(is_output(each) and not system.paths.topic_of(each).readers for each in endpoints_beside(writer)):
        return " sent no other topic that has a subscriber either, latched ones apart."
    return " sent no other topic either, latched ones apart."


def _problem(system: System, at: Break, writers: list[Endpoint], readers: list[Endpoint]) -> Problem:
    first, is_mute = writers[0], at.kind == "mute"
    inputs, missing = inputs_of(first), missing_inputs(system, at)
    message = f"{first.owner} {at.text.removeprefix('It ')} They match, and the node"
    if is_mute or not (earlier := written_earlier(first)):
        message += _other_topics(system, first) if is_mute else " publishes other topics."
    else:
        message += (
            f" lives on. It had written {counted(earlier, 'sample')} of {first.topic_name} before, and has stopped."
        )
    checks = _own_checks(system, at, inputs)
    fix = f"Look at {first.owner}, and not at DDS or the network. Read its log, and check {checks}."
    feeds = {each: system.paths.topic_of(each).writers for each in missing}
    if sources := [writer for each in feeds.values() for writer in each[:1]]:
        names = listed(f"{each.topic_name} from {each.owner}" for each in sources)
        is_hidden = any(path.status == "unknown" for each in missing for path in system.paths.of(each))
        message += " The capture cannot show whether it gets" if is_hidden else " It gets no sample of"
        message += f" its input: {names}."
        fix = f"Read the logs of {first.owner} and of {sources[0].owner}, and run"
        fix += f" `ros2 topic hz {quote(sources[0].topic_name or '')}`. If that topic flows, or {first.owner} does not"
        fix += f" need it, the fault is in {first.owner}."
    elif missing:
        names = listed(each.topic_name or "" for each in missing)
        message += f" It subscribes to {names}, of which the capture shows no publisher."
        message += " Packets cannot tell whether it needs that."
        fix = f"If {first.owner} needs {names}, start that publisher. If not, read its log, and check {checks}."
    others = [each.topic_name or "" for each in inputs if each not in missing and not is_fed(system, each)]
    shown, answer = _executor(system, first)
    message += shown
    details = [f"The capture holds no sample of its inputs {listed(others, 6)}."] if others else []
    logs = complaints_of(system, first)
    details += [quoted(system, log) for log in logs]
    latched = {each for each in writers for path in system.paths.of(each) if awaits_new_samples(each, path.reader)}
    if latched:
        names = listed(each.topic_name or "" for each in writers if each in latched)
        fix += f" If {first.owner} is meant to write {names} only once, make the subscription transient local too."
    is_driver = any(is_stream(each) and each not in latched for each in writers) and all(map(is_command, inputs))
    severity: Severity = "warning" if is_mute and is_driver and at.detail >= NODE_START else "info"
    problem = Problem(severity, writers, [*at.evidence, *answer, *log_evidence(logs)], message, fix, details, at.start)
    problem.breaks = [at]
    if system.coverage.samples_between(first, readers[0]) and not system.coverage.would_sample(first, readers[0]):
        return problem.unless("the sample of shared memory has missed some of that process's messages")
    would_show = (each.is_reliable or not system.remote(first.participant, each.participant) for each in readers)
    if any(would_show) or loss_before_capture(system, at):
        return problem.unless(system.coverage.doubt(first.participant, None, at.start + ANSWER_TIMEOUT))
    problem.fix = f"Capture on {system.place_of(first.participant)}. If nothing leaves it either: {fix}"
    return problem.unless("best-effort samples that are all lost on the way would look the same")


RULE = Symptom("publisher-silent", __doc__, describe, ("mute", "idle"))
