"""A node has a client for a service or an action that nobody serves.

**On the wire.** A writer of requests exists for 2 s or more, and no reader of them exists in its domain at any time,
or the last one left before the writer came. The capture holds every reader's announcement. Calls themselves do not
show: with no server, DDS sends nothing.

**Why it matters.** A call goes nowhere, and `wait_for_service` never returns. A client that is never used does no harm.

**Not reported.** A server that starts late, or that leaves while its client is there. A client that
`service-name-mismatch` explains.

**Severity.** Warning if the client has waited for 10 s, and its node has no topic and no other service, as with
`ros2 service call`. Otherwise info.

**Fix.** Start the server, or correct the name or the namespace.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.selection import nearest
from ...common.wording import listed
from ...model import Endpoint, Evidence, System
from ...model.breaks.base import announcements
from ...model.breaks.mute_nodes import endpoints_beside
from ...model.breaks.names import is_unserved
from ...model.paths.services import has_waited, stranded_clients
from ...model.ros.services import Service
from ...model.thresholds import NODE_START
from ...wire import ros
from ..base import Check, Problem, Severity

#: A similar name is looked for, for this many findings. The search is slow.
MOST_SUGGESTIONS = 20


def check(system: System) -> Iterator[Problem]:
    services = system.ros.services
    misnamed = {at.detail[0] for at in system.breaks if at.kind == "misnamed-service"}
    awaited = (each for each in services if any(map(has_waited, each.clients)))
    unserved = [each for each in awaited if is_unserved(system, each) and each not in misnamed]
    groups = grouped(unserved, lambda service: (service.domain, frozenset(client.owner for client in service.clients)))
    for number, same in enumerate(groups):
        clients = [client for service in same for client in service.clients]
        callers, names = listed(client.owner for client in clients), listed(service.name for service in same)
        message = f"Nobody serves {names}, which {callers} can call."
        if number < MOST_SUGGESTIONS:
            message += next(filter(None, (_suggestion(service, services) for service in same[:3])), "")
        details = [f"{service.kind} {service.name} ({service.type})" for service in same] if len(same) > 3 else []
        fix = "Start the server, or correct the name or the namespace. Until then, calls hang and send no packet."
        severity: Severity = "warning" if _only_waits(clients[0], same[0]) else "info"
        yield Problem(severity, clients, announcements(clients), message, fix, details)
    yield from _after_the_server(system)


def _after_the_server(system: System) -> Iterator[Problem]:
    """Find the clients that came when every server of their service had left."""
    late: list[tuple[Service, Endpoint, Endpoint]] = []
    for service in system.ros.services:
        if clients := stranded_clients(system, service):
            server = max(service.servers, key=lambda each: each.left or each.last)
            late += [(service, server, each) for each in clients]
    for group in grouped(late, lambda each: each[1].participant):
        service, server, client = group[0]
        clients, left = [each for *_, each in group], server.left or server.last
        message = (
            f"Nobody serves {listed(each.name for each, *_ in group)} any more, which"
            f" {listed(each.owner for each in clients)} can call. The server {server.owner} left at"
            f" {system.seconds(left.time):.1f} s, before the client came."
        )
        fix = f"Start {server.owner} again. If it should have stayed, read its log, and check that it keeps spinning."
        frames = [Evidence(left.frame, "the server says goodbye", "PID_STATUS_INFO"), *announcements(clients)]
        yield Problem("warning" if _only_waits(client, service) else "info", clients, frames, message, fix)


def _only_waits(client: Endpoint, service: Service) -> bool:
    """Whether a client's node has waited for long, and has no endpoint but those of this service."""
    if not client.node or client.last.time - client.seen.time < NODE_START:
        return False
    return all(each in service.endpoints or ros.is_stock(each.topic) for each in endpoints_beside(client))


def _suggestion(service: Service, services: list[Service]) -> str:
    """Every node has the stock services, so a similar name among those means nothing."""
    if service.is_stock:
        return ""
    alike = (other for other in services if other.servers and other.domain == service.domain)
    return nearest(service.name, [other.name for other in alike if other.type == service.type])


RULE = Check("service-no-server", __doc__, check, can_follow=True)
