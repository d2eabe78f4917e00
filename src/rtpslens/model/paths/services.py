"""The status of each ROS 2 service and action, from the breaks and the paths of its endpoints."""

from collections.abc import Iterable

from ...wire import ros
from ..basics.participants import Endpoint
from ..basics.sampling import has_missed_since
from ..breaks.base import Break
from ..breaks.names import is_unserved
from ..breaks.presence import presence_breaks
from ..observations import Observations
from ..ros.calls import Call
from ..ros.services import Service
from ..thresholds import ANSWER_TIMEOUT
from .topics import Paths


def service_statuses(system: Observations, paths: Paths, breaks: Iterable[Break]) -> dict[Service, str]:
    # One lost request or reply is a call that failed.
    fatal = (at for at in breaks if at.is_fatal or (at.kind == "lost" and at.harm and not at.doubt))
    harmed = {party for at in fatal for party in at.parties}
    doubted = set()
    for topic in paths.topics:
        if ros.is_service(topic.name) and (path := topic.deciding):
            if topic.statuses[path] in ("failed", "stopped"):  # a path also inherits the breaks of its participants
                harmed.add(path.writer)
            elif topic.statuses[path] == "unknown" and path.worst:
                doubted.add(path.writer)

    def status(service: Service) -> str:
        if not harmed.isdisjoint(service.endpoints):
            return "failed"
        if is_unserved(system, service) or stranded_clients(system, service):
            return "no server"
        return (
            _by_calls(system, paths, service)
            if service.servers and doubted.isdisjoint(service.endpoints)
            else "unknown"
        )

    return {service: status(service) for service in system.ros.services}


def has_waited(client: Endpoint) -> bool:
    return client.last.time - client.seen.time >= ANSWER_TIMEOUT


def stranded_clients(system: Observations, service: Service) -> list[Endpoint]:
    """Return the clients that came when every server had left, and waited in vain."""
    departures = [server.left.time for server in service.servers if server.left]
    if not departures or len(departures) < len(service.servers):
        return []
    return [
        client
        for client in service.clients
        if client.seen.time > max(departures) and has_waited(client) and not client.has_traffic
        if system.coverage.knows_all_for("reader", client.participant)
    ]


def _by_calls(system: Observations, paths: Paths, service: Service) -> str:
    if any(each.is_overdue or not (each.is_watched or each.has_missed_reply) for each in service.open_calls):
        return "unknown"  # no rule could prove that the server is at fault
    if any(_was_answered_too_late(system, call) for call in service.totals.recent):
        return "unknown"
    if service.totals.outcomes or any(goal.server for goal in service.open_goals):
        return "ok"
    if not system.coverage.knows_all("writer", service.domain):
        return "unknown"
    return "idle" if not service.clients or _was_not_called(paths, service) else "unknown"


def _was_not_called(paths: Paths, service: Service) -> bool:
    if any(endpoint.samples for endpoint in service.endpoints):
        return False
    # A client often calls at once, and the sampler of shared memory misses the most just then.
    if any(has_missed_since(client.participant.stats, client.seen.time) for client in service.clients):
        return False
    return all(path.status == "idle" for topic in set(map(paths.topic_of, service.clients)) for path in topic.paths)


def _was_answered_too_late(system: Observations, call: Call) -> bool:
    """Whether a server's lease ran out during a call. The client had then dropped it, and may never get the reply."""
    server = system.ros.endpoint(call.server)
    lapses = system.once(presence_breaks, server.participant) if server and call.end else ()
    return any(
        at.kind == "lapsed" and at.end and call.end and call.start.time < at.end <= call.end.time for at in lapses
    )
