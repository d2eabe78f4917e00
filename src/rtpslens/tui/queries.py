"""The display filters that stand for hosts, topics, findings and the like. Users see them, and can edit them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ..common.grouping import grouped
from ..packets import Node
from ..packets.batch import Batch
from ..packets.fields import field_types, labels
from ..packets.fields.lookup import find_field
from ..packets.fields.names import conversations
from ..packets.fields.registry import FIELDS, Field
from ..report.records import Finding, Participant, Report
from ..report.view.index import Ref, ReportIndex
from ..report.view.phrases import citations

_LONGEST_BYTES = 64


def literal(text: str) -> str:
    """Quote a text for a filter. What a terminal would obey is written as escapes."""
    from ..packets.filter.syntax import quoted

    escaped = (
        c if c.isprintable() else "".join(f"\\x{b:02x}" for b in c.encode(errors="replace")) for c in quoted(text)
    )
    return "".join(escaped)


def _among(field: str, values: Iterable[object]) -> str:
    texts = list(dict.fromkeys(map(str, values)))
    return f"{field} in {{{', '.join(texts)}}}" if len(texts) > 1 else f"{field} == {texts[0]}" if texts else ""


def _either(*filters: str) -> str:
    return " || ".join(filter(None, filters))


def of_participants(report: Report, rows: Sequence[Participant]) -> str:
    """Select what participants send and are sent. A prefix that others had too is narrowed to its time and host."""
    others = Counter(row.guid_prefix for row in report.participants) - Counter(row.guid_prefix for row in rows)
    hosts, shared = {host.id: literal(host.label) for host in report.hosts}, []
    for row in (row for row in rows if others[row.guid_prefix]):
        span = f"{max(row.first_seen - 1e-6, 0):.6f}..{row.last_seen + 1e-6:.6f}"
        where = f" && (rtps.host == {hosts[row.host]} || rtps.dst.host == {hosts[row.host]})" if row.host else ""
        shared.append(f"(rtps.guidPrefix == {row.guid_prefix} && frame.time_relative in {{{span}}}{where})")
    return _either(_among("rtps.guidPrefix", (row.guid_prefix for row in rows if not others[row.guid_prefix])), *shared)


def of_endpoint(kind: str, guid: str) -> str:
    """Select an endpoint's traffic and its announcement. A writer's traffic includes what its readers answer."""
    return f"rtps.{kind}_guid == {guid} || rtps.param.endpoint_guid == {guid}"


def of_topics(names: Iterable[str]) -> str:
    """Select the traffic of these topics, and the announcements of their endpoints."""
    literals = list(map(literal, names))
    return _either(_among("rtps.topic", literals), _among("rtps.param.topicName", literals))


def of_frames(numbers: Iterable[int]) -> str:
    return _among("frame.number", numbers)


def of_record(index: ReportIndex, ref: Ref) -> str:
    """Return the filter for the frames of any record of the report."""
    report = index.report
    match ref.kind:
        case "finding":
            return of_finding(report.findings[ref.number])
        case "topic":
            return of_topics([report.topics[ref.number].name])
        case "service":
            return of_topics(report.services[ref.number].topics)
        case "endpoint":
            return of_endpoint(report.endpoints[ref.number].kind, report.endpoints[ref.number].guid)
        case "node" if len(index.nodes_of[index.participant_of(ref)]) > 1 and index.endpoints_of[ref]:
            return _of_endpoints([report.endpoints[number].guid for number in index.endpoints_of[ref]])
    return of_participants(report, [report.participants[number] for number in index.participants_in(ref)])


def _of_endpoints(guids: list[str]) -> str:
    return _either(*(_among(f"rtps.{name}_guid", guids) for name in ("writer", "reader", "param.endpoint")))


def of_subjects(finding: Finding) -> str:
    guids = [subject for subject in finding.subjects if len(subject) == 32]
    prefixes = [subject for subject in finding.subjects if len(subject) != 32]
    return _either(_among("rtps.guidPrefix", prefixes), _of_endpoints(guids))


def of_finding(finding: Finding) -> str:
    filters = []
    for group in grouped(citations(finding), lambda cited: cited.file or ""):
        numbers, file = of_frames(cited.frame for cited in group), group[0].file
        filters.append(f"(frame.file == {literal(file)} && {numbers})" if file else numbers)
    return _either(*filters) or of_subjects(finding)


def to_follow(batch: Batch, row: int) -> dict[str, str]:
    """Return the name and the filter of each thing that a frame is part of."""
    batch, found = batch.only(batch.mask([row])), {}
    for title, name in (("Sender", "rtps.guidPrefix.src"), ("Receiver", "rtps.guidPrefix.dst")):
        for prefix in filter(any, FIELDS[name].column(batch).values):
            label = next((participant.label for participant in batch.context.participants(prefix)), prefix.hex())
            found[f"{title} {label}"] = f"rtps.guidPrefix == {prefix.hex()}"
    for conversation in conversations(batch).distinct:
        if conversation.topic:
            found[f"Topic {conversation.topic}"] = of_topics([conversation.topic])
        if guid := conversation.writer_guid and conversation.writer_guid.hex():
            query = (
                f"rtps.writer_guid == {guid}"
                if conversation.writer_id in labels.BUILT_IN
                else of_endpoint("writer", guid)
            )
            found[f"Writer {guid[24:]} of {conversation.topic or 'an unknown topic'}, and its readers"] = query
    return found


def _value(field: Field, value: Any) -> str | None:
    if field.type is field_types.PROTOCOL or (isinstance(value, bytes) and not 0 < len(value) <= _LONGEST_BYTES):
        return None
    if isinstance(value, str):
        return literal(value)
    return literal(field.text(value)) if field.type.name == "date" else field.text(value)


def of_node(batch: Batch, row: int, node: Node) -> str:
    """Select the frames with the value that a field of the tree has, or with the field if its value is too long."""
    if not (field := find_field(node.name)):
        return ""
    column = field.column(batch.only(batch.mask([row])))
    here = column.values[column.at == batch.sources(row)[node.source][0] + node.start].tolist()
    values = [value for value in column.values.tolist() if field.shown(value) == node.text] or here
    text = _value(field, values[0]) if values else None
    return f"{field.name} == {text}" if text else field.name
