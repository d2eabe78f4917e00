"""Fills in the report's records of ROS 2 from the model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from .. import scan
from ..model import Endpoint, Participant, System
from ..model.ros.calls import RECENT_CALLS, Call
from ..model.ros.changes import Change
from ..model.ros.nodes import Node
from ..model.ros.services import Service
from ..model.ros.transforms import Transform
from ..wire import ros
from . import ros_records as records
from .records import Finding, Report

#: A log line stands beside a finding from this many seconds before its start to as many after its end.
LOG_MARGIN = 2.0


def _frame_number(reference: int) -> int:
    _, number = scan.split_frame(reference)
    return number


def _seconds(nanoseconds: int | None) -> float | None:
    return None if nanoseconds is None else round(nanoseconds / 1e9, 6)


def _owners(endpoints: Iterable[Endpoint]) -> list[str]:
    return sorted({endpoint.owner for endpoint in endpoints})


def node_records(system: System, life: Mapping[Participant, int]) -> list[records.Node]:
    return [_node(system, node, life[node.participant]) for node in system.ros.nodes]


def _node(system: System, node: Node, life: int) -> records.Node:
    names: dict[tuple[str, str], set[str]] = defaultdict(set)
    for endpoint in node.endpoints:
        if action := ros.action_name(endpoint.topic):
            if ros.is_request(endpoint.topic):
                names["action", endpoint.kind].add(action)
        elif not ros.is_reply(endpoint.topic) and (name := ros.ros_topic(endpoint.topic or "")):
            names["service" if ros.is_request(endpoint.topic) else "topic", endpoint.kind].add(name)
    return records.Node(
        name=node.name,
        participant=node.participant.prefix.hex(),
        life=life,
        domain=node.participant.domain,
        publishes=sorted(names["topic", "writer"]),
        subscribes=sorted(names["topic", "reader"]),
        serves=sorted(names["service", "reader"]),
        calls=sorted(names["service", "writer"]),
        action_servers=sorted(names["action", "reader"]),
        action_clients=sorted(names["action", "writer"]),
        is_complete=node.participant.ros.knows_owners,
        is_tool=node.is_tool,
        first_seen=system.seconds(node.seen.time),
        ended=None if node.ended is None else system.seconds(node.ended),
    )


def call_record(system: System, call: Call, servers: Sequence[Endpoint] = ()) -> records.Call:
    """Return the record of a call. For a call with no reply, `servers` are the servers that may have received it."""
    server = system.ros.owner(call.server)
    if server is None and len(owners := _owners(servers)) == 1:
        (server,) = owners
    return records.Call(
        kind=call.kind,
        name=call.name,
        client=system.ros.owner(call.client),
        server=server,
        start=system.seconds(call.start.time),
        duration=_seconds(call.duration),
        outcome=call.outcome,
        goal_id=call.goal_id.hex() if call.goal_id else None,
        feedback=call.feedback,
        frames=[_frame_number(moment.frame) for moment in (call.start, call.end) if moment],
        began_earlier=not call.has_start,
    )


def service_records(system: System) -> list[records.Service]:
    return [_service(system, service) for service in system.ros.services]


def _service(system: System, service: Service) -> records.Service:
    outcomes, durations = service.outcomes, service.totals.durations
    recent = sorted([*service.totals.recent, *service.unfinished[-RECENT_CALLS:]], key=lambda call: call.start)
    return records.Service(
        kind=service.kind,
        name=service.name,
        type=service.type,
        domain=service.domain,
        servers=_owners(service.servers),
        clients=_owners(service.clients),
        topics=sorted({endpoint.topic for endpoint in service.endpoints if endpoint.topic}),
        is_stock=service.is_stock,
        status=system.service_statuses[service],
        calls=sum(outcomes.values()),
        outcomes=dict(outcomes),
        median=_seconds(durations.median if durations else None),
        slowest=_seconds(service.slowest),
        recent=[call_record(system, call, service.servers) for call in recent[-RECENT_CALLS:]],
    )


def transform_records(system: System) -> list[records.Transform]:
    edges: dict[tuple[str, str, str | None, int | None], list[Transform]] = defaultdict(list)
    for edge in system.ros.transforms:
        edges[edge.parent, edge.child, edge.writer.topic_name, edge.writer.participant.domain].append(edge)
    found = []
    for (parent, child, topic, domain), same in edges.items():
        latest = max(edge.last for edge in same)
        # The rates of publishers that ran at once add up. Of one that was restarted, the last run counts.
        last_start = max(edge.first for edge in same)
        rates = [edge.rate for edge in same if edge.rate and edge.last >= last_start]
        found.append(
            records.Transform(
                parent=parent,
                child=child,
                topic=topic or "",
                domain=domain,
                nodes=_owners(edge.writer for edge in same),
                is_static=all(edge.is_static for edge in same),
                count=sum(edge.samples for edge in same),
                rate=round(sum(rates), 3) if rates else None,
                first_seen=system.seconds(min(edge.first.time for edge in same)),
                last_seen=system.seconds(latest.time),
            )
        )
    return sorted(found, key=lambda edge: (edge.parent, edge.child, edge.topic))


def log_records(system: System) -> list[records.Log]:
    found = []
    for log in system.ros.logs:
        writer = system.ros.endpoint(log.writer)
        found.append(
            records.Log(
                time=system.seconds(log.first.time),
                last_time=system.seconds(log.last.time),
                level=log.level_name,
                node=(writer.node if writer else None) or "/" + log.logger.replace(".", "/"),
                text=log.text,
                count=log.count,
                participant=log.writer.stats.prefix.hex(),
                frame=_frame_number(log.first.frame),
            )
        )
    return found


def node_event_records(system: System) -> list[records.NodeEvent]:
    return [_node_event(system, change) for change in system.ros.changes]


def _node_event(system: System, change: Change) -> records.NodeEvent:
    caller = system.ros.owner(change.request.writer) if change.request else None
    if change.kind == "lifecycle":
        text = f"transition {change.name} {'succeeded' if change.succeeded else 'failed'}"
    elif change.succeeded:
        text = f"parameter {change.name} was {'deleted' if change.is_deletion else 'set'}"
    else:
        text = f"parameter {change.name} was refused"
    return records.NodeEvent(
        time=system.seconds(change.at.time),
        kind=change.kind,
        node=change.node,
        name=change.name,
        succeeded=change.succeeded,
        by=caller,
        text=f"{text}, asked by {caller}" if caller else text,
        frame=_frame_number(change.at.frame),
    )


def logs_beside(report: Report, finding: Finding) -> list[records.Log]:
    """Return the warnings and errors that a finding's nodes logged during the finding, unless it already quotes
    them.

    For a finding that lasts to the end, only its start counts.
    """
    if finding.start is None:
        return []
    start, end = finding.start - LOG_MARGIN, (finding.end or finding.start) + LOG_MARGIN
    subjects = set(finding.subjects)
    prefixes = {subject[:24] for subject in subjects}
    logs = [log for log in report.logs if log.participant in prefixes and log.time <= end and log.last_time >= start]
    owners = {(row.guid[:24], row.ros_node) for row in report.endpoints if row.guid in subjects} if logs else set()
    return [
        log
        for log in logs
        if log.participant in subjects or not owners.isdisjoint({(log.participant, log.node), (log.participant, None)})
        if not any(log.text in detail for detail in finding.details)
    ]
