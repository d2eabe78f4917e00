"""A node runs no callbacks: it is not spun, or one of its callbacks does not return.

**On the wire.** `--ask-nodes` calls a service that the client library gives each node. The node's DDS library
acknowledges the request, and for 5 s or more the node answers neither that call nor any other. Samples, requests or
replies have been sent to it, or may have been sent through shared memory.

**Why it matters.** DDS delivers the samples, so their topic is `ok`, and yet no callback gets them.

**Not reported.** A capture without `--ask-nodes`. A node to which nothing is sent, since one that only publishes needs
no executor. A node that starts to publish after rtpslens has stopped waiting, since it was still starting.

**Severity.** Warning if the node also leaves a call unanswered, or publishes nothing although it gets samples.
Otherwise info: the call tests only the node's default callback group, and a program can spin another group by itself,
or take its samples without an executor.

**Fix.** Spin the node, and add each node of the process to an executor. If it is spun, find the callback that blocks.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed
from ...model import Endpoint, Evidence, System
from ...model.breaks.base import Break, Kind
from ...model.breaks.mute_nodes import endpoints_beside, inputs_of, is_output, is_tf
from ...model.contrasts.executors import Unanswered, answers_of, is_read_apart, unanswered_calls
from ...model.contrasts.stops import is_fed
from ...model.thresholds import NODE_START, STALL_TIMEOUT
from ...wire import ros
from ..base import Cause, Problem

KINDS: tuple[Kind, ...] = ("mute", "no-reply")
FIX = (
    "Make sure that {node} is spun: `spin()` must be reached, and each node of a process must be added to an executor."
    " If it is spun, one of its callbacks does not return, as when it loops, sleeps or waits for a reply. Move that"
    " work to a thread, or to a callback group of its own under a `MultiThreadedExecutor`."
)


def check(system: System) -> Iterator[Problem]:
    for wait in system.once(unanswered_calls).values():
        server = wait.server
        cadences = system.timing.cadences_of(filter(is_output, endpoints_beside(server)))
        if any(cadence.first.time > wait.until for cadence in cadences):
            continue
        readers = (each for each in endpoints_beside(server) if each.kind == "reader")
        own = [each for each in readers if not each.removed or each.removed.time >= wait.request.time + STALL_TIMEOUT]
        called = [at for at in system.breaks if at.kind == "no-reply" and at.detail.server in own]
        # `service-unanswered` tells more of a server that stopped during the capture.
        if any(at.detail.service.has_replied(at.detail.server) or at.detail.race for at in called):
            continue
        inputs = [each for each in inputs_of(server) if each in own and not is_read_apart(each)]
        services = [each for each in own if ros.is_service(each.topic) and not ros.is_stock(each.topic)]
        fed = [each for each in (*inputs, *services) if is_fed(system, each)]
        fed = list(dict.fromkeys((*fed, *(at.detail.server for at in called))))
        # Shared memory can hide what is sent. A client that made no call awaits nothing.
        hidden = [each for each in (*inputs, *services) if not ros.is_reply(each.topic) and _is_hidden(system, each)]
        if fed or hidden:
            yield _problem(system, wait, fed, hidden, called)


def _is_hidden(system: System, reader: Endpoint) -> bool:
    return any(path.status == "unknown" for path in system.paths.of(reader))


def _what_comes(readers: list[Endpoint]) -> str:
    def kind(reader: Endpoint) -> str:
        return "requests" if ros.is_request(reader.topic) else "replies" if ros.is_reply(reader.topic) else "samples"

    groups = grouped(readers, kind)
    return " and ".join(f"{kind(each[0])} of {listed(reader.topic_name or '' for reader in each)}" for each in groups)


def _what_is_wrong(system: System, server: Endpoint) -> str:
    if answers := answers_of(system, server):
        last = system.seconds(answers[-1].at.time)
        return f"ran callbacks until {last:.1f} s. Since then one of them blocks, or the node is no longer spun."
    beside = (each for each in server.participant.endpoints.values() if each.node != server.node)
    if other := next((each.node for each in beside if answers_of(system, each)), None):
        return f"runs no callbacks, though {other} in the same process does. So it is probably in no executor."
    return "runs no callbacks: it is not spun, or one of its callbacks blocks."


def _problem(
    system: System, wait: Unanswered, fed: list[Endpoint], hidden: list[Endpoint], called: list[Break]
) -> Problem:
    server = wait.server
    message = f"{server.node} {_what_is_wrong(system, server)} It acknowledged a call of {server.topic_name}, and did"
    message += f" not answer it in {duration(wait.until - wait.request.time)}."
    message += f" It has been sent {_what_comes(fed)}." if fed else f" It waits for {_what_comes(hidden)}."
    frames = [
        Evidence(wait.request.frame, "the call that rtpslens made", "silence"),
        Evidence(wait.acknowledgement_frame, "the node's DDS library acknowledges it", "ACKNACK/bitmapBase"),
    ]
    beside = set(endpoints_beside(server))
    gets_samples = not all(ros.is_service(each.topic) or is_tf(each) for each in fed)
    mute = [at for at in system.breaks if gets_samples and at.kind == "mute" and at.senders[0] in beside]
    breaks, subjects, fix = [*called, *mute], fed or hidden, FIX.format(node=server.node)
    problem = Problem("warning", subjects, frames, message, fix, [at.text for at in breaks], wait.request.time)
    if not breaks:
        return problem.unless("the node may spin another callback group, or take these without an executor")
    problem.breaks = breaks
    is_starting = server.participant.is_new and wait.until - server.participant.seen.time < NODE_START
    return problem.unless("the node may still have been starting" if is_starting else None)


RULE = Cause("node-not-spinning", __doc__, check, KINDS)
