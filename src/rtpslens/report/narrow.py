"""Narrows a report to some topics or nodes."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from .. import rules
from ..common.selection import is_named as is_named
from ..common.selection import nearest as nearest
from .records import Report


def unknown_names(report: Report, topics: Sequence[str], nodes: Sequence[str]) -> Iterator[str]:
    rows = report.participants
    known = {
        "topic": (topics, [[topic.ros_name or topic.name, topic.name] for topic in report.topics]),
        "node": (nodes, [[name, row.guid_prefix] for row in rows for name in (*(row.ros_nodes or ()), row.name or "")]),
    }
    for kind, (wanted, names) in known.items():
        for name in wanted:
            if not any(is_named(name, *aliases) for aliases in names):
                yield f"The capture shows no {kind} {name}.{nearest(name, [aliases[0] for aliases in names])}"


def narrowed(report: Report, topics: Sequence[str] = (), nodes: Sequence[str] = ()) -> Report:
    """What concerns these topics, among those that these nodes use. A node is a ROS 2 node, a name or a prefix."""
    rows, notes = report.participants, [*report.capture.notes, *unknown_names(report, topics, nodes)]
    chosen = {
        r.guid_prefix for r in rows for node in nodes if is_named(node, r.name, r.guid_prefix, *r.ros_nodes or ())
    }
    own = [endpoint for endpoint in report.endpoints if endpoint.guid[:24] in chosen]
    of_nodes = [endpoint for endpoint in own if any(is_named(node, endpoint.ros_node) for node in nodes)]
    theirs = {endpoint.topic for endpoint in of_nodes or own}  # one participant can carry many nodes
    kept = [
        topic
        for topic in report.topics
        if (not topics or any(is_named(name, topic.name, topic.ros_name) for name in topics))
        and (not nodes or topic.name in theirs)
    ]
    for topic in kept if topics else ():
        if not topic.writers and (
            hint := nearest(topic.ros_name or topic.name, [t.ros_name or t.name for t in report.topics if t.writers])
        ):
            notes.append(f"{topic.ros_name or topic.name} has no writer.{hint}")
    guids = {guid for topic in kept for guid in (*topic.writers, *topic.readers)}
    prefixes = chosen | {guid[:24] for guid in guids}
    # Where a topic or one side of it is missing, any failure of discovery may be the reason.
    lacking = not kept or (bool(topics) and not all(topic.writers and topic.readers for topic in kept))
    findings = [
        finding
        for finding in report.findings
        if not finding.subjects
        or not (guids | prefixes).isdisjoint(finding.subjects)
        or (lacking and finding.rule in (*rules.STAGES["discovery"], "domain-mismatch", "shm-unverified"))
    ]
    prefixes |= {subject[:24] for finding in findings for subject in finding.subjects}
    participants = [row for row in rows if row.guid_prefix in prefixes]
    hosts, processes = {row.host for row in participants}, {row.process for row in participants}
    return replace(
        report,
        capture=replace(report.capture, notes=notes),
        hosts=[host for host in report.hosts if host.id in hosts],
        processes=[process for process in report.processes if process.id in processes],
        participants=participants,
        endpoints=[endpoint for endpoint in report.endpoints if endpoint.guid in guids],
        topics=kept,
        fast_dds_verdicts=[verdict for verdict in report.fast_dds_verdicts if prefixes.issuperset(verdict.subjects)],
        findings=findings,
    )
