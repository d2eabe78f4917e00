"""What the page's script shows on demand: the tables, and a sheet for each participant and topic."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct as Record

from ..common.units import size
from ..common.wording import listed
from ..lookup.guids import Field, explain
from ..report.records import Endpoint, Participant, Topic
from ..wire import ros
from .index import Index


class Cell(Record, omit_defaults=True):
    text: str
    key: float | None = None
    """What it sorts by, if not by its text."""
    link: str | None = None
    style: str | None = None
    prefix: int | None = None
    """It is drawn as this participant's prefix."""
    spark: list[int] | None = None


Row = list[Cell | str]


class Table(Record):
    columns: list[str]
    rows: list[Row]


class FactSheet(Record, omit_defaults=True):
    title: str
    facts: list[tuple[str, str]]
    findings: list[int]
    endpoints: list[int]
    """Rows of the table of endpoints."""
    prefix: str | None = None
    fields: list[Field] | None = None
    place: str | None = None


def _number(value: float | None, text: str | None = None) -> Cell | str:
    return "" if value is None else Cell(text or f"{value:,}", value)


def _participant_link(index: Index, number: int) -> Cell:
    link = f"participant-{number}"
    return Cell(index.names[number], link=link, style=index.severities.get(link))


def _table(rows: list[dict[str, Cell | str]]) -> Table:
    """Without the columns that are empty."""
    columns = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    return Table(columns, [[row[name] for name in columns] for row in rows])


def _participant_row(index: Index, number: int, row: Participant) -> dict[str, Cell | str]:
    return {
        "Participant": _participant_link(index, number),
        "Prefix": Cell(row.guid_prefix, prefix=number),
        "Host": index.host_name(row.host),
        "Process": index.process_name(row.process),
        "Id": row.use,
        "Stack": row.stack,
        "Domain": _number(row.domain),
        "State": Cell(row.state, style=row.state) if row.state else "",
        "From": _number(row.first_seen, f"{row.first_seen:,.2f} s"),
        "To": _number(row.last_seen, f"{row.last_seen:,.2f} s"),
    }


def _topic_row(number: int, topic: Topic) -> dict[str, Cell | str]:
    return {
        "Topic": Cell(topic.title, link=f"topic-{number}"),
        "Type": _types(topic),
        "Status": Cell(topic.status, style=topic.status),
        "Writers": _number(len(topic.writers)),
        "Readers": _number(len(topic.readers)),
        "Samples": _number(topic.samples),
        "Rate": _number(topic.rate, f"{topic.rate or 0:,.1f} Hz"),
        "Bandwidth": _number(topic.bandwidth, f"{size(topic.bandwidth or 0)}/s"),
        "Lost": _number(topic.lost or None),
        "Resent": _number(topic.resends or None),
        "Traffic": Cell("", topic.bytes, spark=topic.traffic) if any(topic.traffic) else "",
    }


def _types(topic: Topic) -> str:
    return ", ".join(ros.ros_type(name) or name for name in topic.types)


def _endpoint_row(index: Index, endpoint: Endpoint, owner: int) -> dict[str, Cell | str]:
    number, qos = index.topics.get(endpoint.topic or ""), endpoint.qos
    topic = None if number is None else Cell(index.report.topics[number].title, link=f"topic-{number}")
    return {
        "Topic": topic or endpoint.topic or "not announced",
        "Kind": endpoint.kind + ", removed" * endpoint.removed,
        "Participant": _participant_link(index, owner),
        "Node": endpoint.ros_node or "",
        "Type": endpoint.ros_type or endpoint.type or "",
        "QoS": f"{qos.reliability}, {qos.durability}".replace("_", " ") if qos else "",
        "Partitions": ", ".join(qos.partitions) if qos else "",
        "Samples": _number(endpoint.samples),
        "GUID": Cell(endpoint.guid, style="hex"),
    }


def tables(index: Index) -> dict[str, Table]:
    report = index.report
    topics = sorted(enumerate(report.topics), key=lambda item: (item[1].status != "failed", -item[1].bytes))
    endpoints = zip(report.endpoints, index.owners, strict=True)
    return {
        "topics": _table([_topic_row(number, topic) for number, topic in topics]),
        "participants": _table([_participant_row(index, number, row) for number, row in enumerate(index.rows)]),
        "endpoints": _table([_endpoint_row(index, endpoint, owner) for endpoint, owner in endpoints]),
    }


def _participant_facts(index: Index, row: Participant) -> Iterator[tuple[str, object]]:
    host, process = index.hosts.get(row.host or ""), index.processes.get(row.process or "")
    yield "Host", host and f"{host.label}: {'; '.join(host.evidence)}"
    yield "Process", process and f"{index.process_name(process.id)}: {'; '.join(process.evidence)}"
    yield "Stack", row.stack
    yield "Name", row.name
    yield "ROS 2 nodes", ", ".join(row.ros_nodes or ())
    yield "Domain", row.domain
    yield "Domain tag", row.domain_tag
    yield "Port index", row.port_index
    yield "Lease", row.lease and f"{row.lease:g} s"
    yield "Participant", f"{row.state or 'silent'}, seen from {row.first_seen:.2f} s to {row.last_seen:.2f} s"
    for kind, locators in (row.locators or {}).items():
        yield kind.replace("_", " ").capitalize(), ", ".join(locators)


def _topic_facts(index: Index, topic: Topic) -> Iterator[tuple[str, object]]:
    yield "On the wire", topic.name
    yield "Type", _types(topic)
    yield "Domain", ", ".join(map(str, topic.domains))
    for step in topic.steps:
        yield step.stage.capitalize(), f"{step.status}. {step.text}"
    for pair in topic.pairs:
        if pair.match is False:
            writers, readers = (
                listed(index.names[owner] for owner in index.holding(side, topic))
                for side in (pair.writers, pair.readers)
            )
            yield "No match", f"From {writers} to {readers}: they differ in {listed(pair.obstacles, 6)}."


def sheets(index: Index) -> dict[str, FactSheet]:
    """By the link that opens each."""
    endpoints: dict[str, list[int]] = defaultdict(list)
    for number, (endpoint, owner) in enumerate(zip(index.report.endpoints, index.owners, strict=True)):
        endpoints[f"participant-{owner}"].append(number)
        endpoints[f"topic-{index.topics.get(endpoint.topic or '')}"].append(number)
    found: dict[str, FactSheet] = {}

    def add(link: str, title: str, facts: Iterator[tuple[str, object]]) -> FactSheet:
        known = [(name, str(value)) for name, value in facts if value not in (None, "")]
        return found.setdefault(link, FactSheet(title, known, index.findings_of.get(link, []), endpoints[link]))

    for number, row in enumerate(index.rows):
        sheet = add(f"participant-{number}", index.names[number], _participant_facts(index, row))
        sheet.prefix, sheet.place = row.guid_prefix, f"{index.host_name(row.host)}, {index.process_name(row.process)}"
        sheet.fields = explain(bytes.fromhex(row.guid_prefix), bytes.fromhex(row.vendor_id), row.layout).fields
    for number, topic in enumerate(index.report.topics):
        add(f"topic-{number}", topic.title, _topic_facts(index, topic))
    return found
