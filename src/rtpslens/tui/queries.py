"""The display filters that stand for hosts, topics, findings and the like. Users see them, and can edit them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ..packets import Node
from ..packets.batch import Batch
from ..packets.fields import field_types, labels
from ..packets.fields.lookup import find_field
from ..packets.fields.names import conversations
from ..packets.fields.registry import FIELDS, Field
from ..report.records import Finding, Participant, Report
from ..rules.base import grouped

_LONGEST_BYTES = 64


def literal(text: str) -> str:
    """What a terminal would obey is written as escapes."""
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
    """What they send and are sent. A prefix that others have had too is narrowed to the time and the host."""
    participants, hosts = Counter(row.guid_prefix for row in report.participants), {h.id: h.label for h in report.hosts}
    participants.subtract(row.guid_prefix for row in rows)
    shared = []
    for row in (row for row in rows if participants[row.guid_prefix]):
        span = f"{max(row.first_seen - 1e-6, 0):.6f}..{row.last_seen + 1e-6:.6f}"
        host = literal(hosts[row.host]) if row.host else ""
        where = f" && (rtps.host == {host} || rtps.dst.host == {host})" if host else ""
        shared.append(f"(rtps.guidPrefix == {row.guid_prefix} && frame.time_relative in {{{span}}}{where})")
    return _either(_among("rtps.guidPrefix", (r.guid_prefix for r in rows if not participants[r.guid_prefix])), *shared)


def of_endpoint(kind: str, guid: str) -> str:
    """Its announcement too. A writer's takes in what its readers answer."""
    return f"rtps.{kind}_guid == {guid} || rtps.param.endpoint_guid == {guid}"


def of_topic(name: str) -> str:
    return f"rtps.topic == {literal(name)} || rtps.param.topicName == {literal(name)}"


def of_subjects(finding: Finding) -> str:
    guids = [subject for subject in finding.subjects if len(subject) == 32]
    return _either(
        _among("rtps.guidPrefix", (subject for subject in finding.subjects if subject not in guids)),
        *(_among(f"rtps.{name}_guid", guids) for name in ("writer", "reader", "param.endpoint")),
    )


def cited(finding: Finding) -> list[tuple[str, int]]:
    """Each frame with its file, which is empty if there is only one."""
    return list(zip(finding.files or [""] * len(finding.frames), finding.frames, strict=True))


def of_finding(finding: Finding) -> str:
    filters = []
    for group in grouped(cited(finding), lambda place: place[0]):
        numbers = _among("frame.number", (number for _, number in group))
        filters.append(f"(frame.file == {literal(group[0][0])} && {numbers})" if finding.files else numbers)
    return _either(*filters) or of_subjects(finding)


def to_follow(batch: Batch, row: int) -> dict[str, str]:
    """For each thing that a frame is part of: what to call it, and its filter."""
    batch, found = batch.only(batch.mask([row])), {}
    for title, name in (("Sender", "rtps.guidPrefix.src"), ("Receiver", "rtps.guidPrefix.dst")):
        for prefix in filter(any, FIELDS[name].column(batch).values):
            label = next((participant.label for participant in batch.context.participants(prefix)), prefix.hex())
            found[f"{title} {label}"] = f"rtps.guidPrefix == {prefix.hex()}"
    for talk in conversations(batch)[1]:
        if talk.topic:
            found[f"Topic {talk.topic}"] = of_topic(talk.topic)
        if guid := talk.writer_guid and talk.writer_guid.hex():
            query = f"rtps.writer_guid == {guid}" if talk.writer_id in labels.BUILT_IN else of_endpoint("writer", guid)
            found[f"Writer {guid[24:]} of {talk.topic or 'an unknown topic'}, and its readers"] = query
    return found


def _value(field: Field, value: Any) -> str | None:
    if field.form is field_types.PROTOCOL or (isinstance(value, bytes) and not 0 < len(value) <= _LONGEST_BYTES):
        return None
    if isinstance(value, str):
        return literal(value)
    return literal(field.text(value)) if field.form.name == "date" else field.text(value)


def of_node(batch: Batch, row: int, node: Node) -> str:
    """Frames in which a field of the tree has the same value; or, if that is too long, which have the field."""
    if not (field := find_field(node.name)):
        return ""
    column = field.column(batch.only(batch.mask([row])))
    here = column.values[column.at == batch.sources(row)[node.source][0] + node.start].tolist()
    values = [value for value in column.values.tolist() if field.shown(value) == node.text] or here
    text = _value(field, values[0]) if values else None
    return f"{field.name} == {text}" if text else field.name
