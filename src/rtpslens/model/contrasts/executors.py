"""How each node answered the calls of `--ask-nodes`. DDS acknowledges a call, and only an executor answers it."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct as Record

from ...common.grouping import grouped
from ...wire import ros
from ..basics.participants import Endpoint, Moment, Participant
from ..ros.calls import Call, Message
from ..system import System
from ..thresholds import LEAST_CALLS, SLOW_EXECUTOR, STALL_TIMEOUT

_NodeKey = tuple[Participant, str | None]


class Unanswered(Record, frozen=True):
    server: Endpoint
    """The node's reader of the request."""
    request: Moment
    acknowledgement_frame: int
    until: int
    """When rtpslens stopped waiting, or the node ended."""


def is_read_apart(reader: Endpoint) -> bool:
    """rclcpp reads /clock in a thread of its own, and so does a TF listener that makes a node for itself."""
    return reader.topic == ros.CLOCK_TOPIC or "/transform_listener_impl" in (reader.node or "")


class Slow(Record, frozen=True):
    server: Endpoint
    wait: int
    """The median time from a request to its reply, less the time in which DDS acknowledges it."""
    calls: int
    since: int
    request: Moment
    reply: Moment
    """The request and the reply of the call that took the median time."""


def slow_nodes(system: System) -> Iterator[Slow]:
    """Yield the nodes whose executor, and not the network, is slow to answer."""
    for calls in grouped((call for call in system.ros.asked if call.reply), lambda call: call.server):
        median = sorted(calls, key=lambda call: call.duration or 0)[(len(calls) - 1) // 2]
        writer = system.ros.endpoint(median.server)
        if len(calls) < LEAST_CALLS or not (writer and writer.node and median.client and median.end):
            continue
        for proxy in system.proxies_of_asker[median.client.stats, median.client.entity]:
            server = writer.participant.endpoints.get(proxy.entity)
            if server and proxy.reader is writer.participant.stats and proxy.timing and proxy.timing.acknowledged.count:
                wait = (median.duration or 0) - proxy.timing.acknowledged.quantile(0.5)
                if wait >= SLOW_EXECUTOR:
                    yield Slow(server, wait, len(calls), calls[0].start.time, median.start, median.end)


def answers_of(system: System, endpoint: Endpoint) -> list[Message]:
    """Return the replies of an endpoint's node to the calls of rtpslens, in order."""
    return system.once(_answers).get((endpoint.participant, endpoint.node), [])


def _answers(system: System) -> dict[_NodeKey, list[Message]]:
    answers: dict[_NodeKey, list[Message]] = defaultdict(list)
    for call in system.ros.asked:
        if call.reply and (server := system.ros.endpoint(call.server)) and server.node:
            answers[server.participant, server.node].append(call.reply)
    return answers


def unanswered_call(system: System, endpoint: Endpoint) -> Unanswered | None:
    return system.once(unanswered_calls).get((endpoint.participant, endpoint.node))


def unanswered_calls(system: System) -> dict[_NodeKey, Unanswered]:
    """Return the nodes that acknowledged a call of rtpslens, and from then on answered no call at all."""
    waits = (each for call in system.ros.asked if not call.reply for each in _servers_that_took(system, call))
    return {
        (wait.server.participant, node): wait
        for wait in waits
        if (node := wait.server.node)
        if system.once(_last_replies, wait.server.participant).get(node, 0) < wait.request.time
    }


def _servers_that_took(system: System, call: Call) -> Iterator[Unanswered]:
    assert call.client and call.request
    for proxy in system.proxies_of_asker[call.client.stats, call.client.entity]:
        server = system.by_stats[proxy.reader].endpoints.get(proxy.entity)
        if server and proxy.base > call.request.sn:
            until = min(call.client.stats.last, server.last.time + server.participant.period)
            until = min(until, server.left.time) if server.left else until
            if until - call.start.time >= STALL_TIMEOUT:
                yield Unanswered(server, call.start, proxy.last_frame, until)


def _last_replies(system: System, participant: Participant) -> dict[str | None, int]:
    """For each node, when it last sent a reply, or when rtpslens last asked again for one that the capture lacks."""
    last: dict[str | None, int] = {}
    for entity, state in system.writer_states[participant].items():
        if (writer := participant.endpoints.get(entity)) and ros.is_reply(writer.topic):
            requests = (proxy.last_request for proxy in system.asker_proxies[state] if proxy.requests)
            last[writer.node] = max(last.get(writer.node, 0), state.last if state.samples else 0, *requests)
    return last
