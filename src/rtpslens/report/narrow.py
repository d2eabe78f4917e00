"""Narrows a report to some topics or nodes."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from .. import rules
from ..common.selection import Owner, Selection, is_named, nearest
from ..wire import ros
from .records import Finding, Report, Topic

#: Where a topic or one side of it is missing, any failure of discovery may be the reason, and so may these.
_HIDING_RULES = ("domain-mismatch", "shm-unverified")
#: A topic's stamps are looked up in the transforms of other hosts, so a wrong clock anywhere can spoil it.
_FAR_REACHING_RULES = ("clock-skew",)


def unknown_names(report: Report, topics: Sequence[str], nodes: Sequence[str]) -> Iterator[str]:
    """A sentence for each pattern that fits nothing in the report."""
    topic_names = {ros.action_name(row.name) or row.ros_name or row.name: None for row in report.topics}
    for pattern in topics:
        if not any(is_named(pattern, *ros.topic_names(row.name)) for row in report.topics):
            yield f"The capture shows no topic {pattern}.{nearest(pattern, list(topic_names))}"
    owners = _owners(report).values()
    node_names = {name: None for owner in owners for name in (*owner.nodes, owner.name) if name}
    for pattern in nodes:
        if not any(map(Selection(nodes=[pattern]).has_participant, owners)):
            yield f"The capture shows no node {pattern}.{nearest(pattern, list(node_names))}"


def _owners(report: Report) -> dict[tuple[str, int], Owner]:
    return {
        (row.guid_prefix, row.life): Owner(row.guid_prefix, row.name, row.ros_nodes or ())
        for row in report.participants
    }


def _guids(topics: Iterable[Topic]) -> set[str]:
    return {guid for topic in topics for guid in (*topic.writers, *topic.readers)}


def _hints(report: Report, kept: list[Topic]) -> Iterator[str]:
    written = [topic.ros_name or topic.name for topic in report.topics if topic.writers]
    for topic in kept:
        name = topic.ros_name or topic.name
        is_plain = not ros.is_service(topic.name) and not ros.action_name(topic.name)
        if is_plain and not topic.writers and (hint := nearest(name, written)):
            yield f"{name} has no writer.{hint}"


def _is_in_sight(topic: Topic) -> bool:
    return bool(topic.writers and topic.readers) and topic.status != "unknown"


def _findings(report: Report, selection: Selection, kept: list[Topic], own: set[str]) -> list[Finding]:
    """The findings on the `own` endpoints and participants, and on the other ends of their topics."""
    # Every node is on the common topics, so those make no one its peer.
    guids = _guids(topic for topic in kept if selection.topics or topic.name not in ros.COMMON_TOPICS)
    concerned = own | guids | {guid[:24] for guid in guids}
    is_lacking = not kept or (bool(selection.topics) and not all(map(_is_in_sight, kept)))
    hiding = (*rules.STAGES["network"], *rules.STAGES["discovery"], *_HIDING_RULES) if is_lacking else ()
    anywhere = (*hiding, *_FAR_REACHING_RULES)
    return [
        finding
        for finding in report.findings
        if not finding.subjects or not concerned.isdisjoint(finding.subjects) or finding.rule in anywhere
    ]


def narrowed(report: Report, topics: Sequence[str] = (), nodes: Sequence[str] = ()) -> Report:
    """What concerns these topics, services or actions, among those that these nodes use."""
    selection, owners = Selection(topics, nodes), _owners(report)
    own_prefixes, own_guids = set(), set()
    if nodes:
        own_prefixes = {owner.prefix for owner in owners.values() if selection.has_participant(owner)}
        own_guids = {
            row.guid
            for row in report.endpoints
            if row.guid[:24] in own_prefixes and selection.has_endpoint(owners[row.guid[:24], row.life], row.ros_node)
        }
    kept = [
        topic
        for topic in report.topics
        if selection.has_topic(ros.topic_names(topic.name)) and not (nodes and own_guids.isdisjoint(_guids([topic])))
    ]
    guids = _guids(kept)
    findings = _findings(report, selection, kept, own_prefixes | (own_guids & guids))
    prefixes = own_prefixes | {name[:24] for name in (*guids, *(s for finding in findings for s in finding.subjects))}
    participants = [row for row in report.participants if row.guid_prefix in prefixes]
    endpoints = [row for row in report.endpoints if row.guid in guids]
    hosts, processes = {row.host for row in participants}, {row.process for row in participants}
    if nodes:
        kept_nodes = [
            row for row in report.nodes if selection.has_endpoint(owners[row.participant, row.life], row.name)
        ]
    else:
        users = {(row.guid[:24], row.ros_node) for row in endpoints}
        kept_nodes = [row for row in report.nodes if (row.participant, row.name) in users]
    node_names, places = {row.name for row in kept_nodes}, {(t.name, d) for t in kept for d in (*t.domains, None)}
    tf_topics = {topic.ros_name for topic in kept}
    notes = [*report.capture.notes, *unknown_names(report, topics, nodes), *_hints(report, kept if topics else [])]
    return replace(
        report,
        capture=replace(report.capture, notes=list(dict.fromkeys(notes))),
        hosts=[host for host in report.hosts if host.id in hosts],
        processes=[process for process in report.processes if process.id in processes],
        participants=participants,
        endpoints=endpoints,
        topics=kept,
        fast_dds_verdicts=[verdict for verdict in report.fast_dds_verdicts if prefixes.issuperset(verdict.subjects)],
        findings=findings,
        nodes=kept_nodes,
        services=[row for row in report.services if any((name, row.domain) in places for name in row.topics)],
        transforms=[row for row in report.transforms if row.topic in tf_topics],
        logs=[row for row in report.logs if row.node in node_names],
        node_events=[row for row in report.node_events if row.node in node_names or row.by in node_names],
    )
