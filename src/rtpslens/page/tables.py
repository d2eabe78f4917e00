"""The page's tables. Its script sorts, searches and pages them."""

from collections.abc import Iterable
from typing import TypeAlias

from msgspec import Struct as Record

from ..report.view import phrases
from ..report.view.index import LOST_STATES, Ref, ReportIndex


class Cell(Record, omit_defaults=True):
    text: str
    key: float | None = None
    """What it sorts by, if not by its text."""
    link: str | None = None
    style: str | None = None
    prefix: int | None = None
    """It is drawn as this participant's prefix."""
    spark: list[float] | None = None


Content: TypeAlias = "str | Cell | list[Cell]"
_Cells: TypeAlias = "dict[str, Content]"


class Row(Record, omit_defaults=True):
    cells: list[Content]
    is_stock: bool = False
    also: str = ""
    """Names that a search finds the row by, though it does not show them."""


class Table(Record):
    title: str
    columns: list[str]
    rows: list[Row]


#: The columns of the table of topics that add up all the writers of a topic.
TOPIC_TOTALS = ["Samples", "Rate", "Longest gap", "Bandwidth", "Lost", "Resent", "Over time"]
#: The most nodes that one cell names. A row's sheet has them all.
_MOST_NAMES = 3


def link(index: ReportIndex, ref: Ref) -> Cell:
    return Cell(index.distinct_name(ref), link=str(ref), style=index.severity(ref))


def _links(index: ReportIndex, refs: list[Ref], holder: Ref) -> Content:
    cells = [link(index, ref) for ref in refs[:_MOST_NAMES]]
    if refs[_MOST_NAMES:]:
        cells.append(Cell(f"+{len(refs) - _MOST_NAMES}", link=str(holder)))
    return cells or ""


def _number(value: float | None, text: str | None = None) -> Content:
    return "" if value is None or text == "" else Cell(text or f"{value:,}", value)


def _time(time: float) -> Content:
    return Cell(f"{time:,.2f} s", time)


def _status(status: str | None) -> Content:
    return Cell(status, style=status.replace(" ", "-")) if status else ""


def _place(index: ReportIndex, owner: Ref) -> _Cells:
    row = index.report.participants[index.participant_of(owner)]
    places = {"Host": index.hosts.get(row.host or ""), "Process": index.processes.get(row.process or "")}
    return {name: Cell(index.name(ref), link=str(ref)) if ref else "" for name, ref in places.items()}


def _participant(index: ReportIndex, ref: Ref) -> _Cells:
    row = index.report.participants[ref.number]
    return {
        "Participant": Cell(index.name(ref), link=str(ref), style=index.severity(ref)),
        "Prefix": Cell(row.guid_prefix, prefix=ref.number),
        **_place(index, ref),
        "Id": phrases.participant_id(row),
        "Stack": phrases.stack(row),
        "Domain": _number(row.domain),
        "State": _status(index.state(ref.number)),
        "From": _time(row.first_seen),
        "To": _time(row.last_seen),
    }


def _node(index: ReportIndex, ref: Ref) -> _Cells:
    interfaces = {
        heading.capitalize(): _number(sum(not index.is_stock(each) for each in refs) or None)
        for heading, refs in index.interfaces(ref).items()
    }
    state = index.state(index.participant_of(ref))
    lost = _status(state if state in LOST_STATES else None)
    return {"Node": link(index, ref), "State": lost, **_place(index, ref), **interfaces}


def _topic(index: ReportIndex, ref: Ref) -> _Cells:
    topic, (writers, readers) = index.report.topics[ref.number], index.ends(ref)
    return {
        "Topic": link(index, ref),
        "Type": phrases.types(topic),
        "Status": _status(topic.status),
        "From": _links(index, writers, ref),
        "To": _links(index, readers, ref),
        "Samples": _number(topic.samples),
        "Rate": _number(topic.rate, phrases.rate(topic.rate)),
        "Longest gap": _number(topic.longest_gap, phrases.longest_gap(topic)),
        "Bandwidth": _number(topic.bandwidth, phrases.bandwidth(topic.bandwidth)),
        "Lost": _number(topic.lost or None),
        "Resent": _number(topic.resends or None),
        "Over time": Cell("", topic.samples, spark=topic.rates) if any(topic.rates) else "",
    }


def _service(index: ReportIndex, ref: Ref) -> _Cells:
    service = index.report.services[ref.number]
    clients, servers = index.ends(ref)
    return {
        "Service or action": link(index, ref),
        "Type": service.type or "",
        "Status": _status(service.status),
        "Clients": _links(index, clients, ref),
        "Servers": _links(index, servers, ref),
        "Outcomes": phrases.outcomes(service),
        "Median": _number(service.median, phrases.seconds(service.median)),
        "Slowest": _number(service.slowest, phrases.seconds(service.slowest)),
    }


def _endpoint(index: ReportIndex, ref: Ref) -> _Cells:
    endpoint, topic = index.report.endpoints[ref.number], index.topic_of[ref.number]
    return {
        "Topic": Cell(index.name(ref), link=str(topic) if topic else None),
        "Kind": f"{endpoint.kind}, removed" if endpoint.removed else endpoint.kind,
        "Owner": link(index, index.owners[ref.number]),
        "Type": endpoint.ros_type or endpoint.type or "",
        "QoS": ", ".join(phrases.policies(endpoint)),
        "Samples": _number(endpoint.samples),
        "Rate": _number(endpoint.rate, phrases.rate(endpoint.rate)),
        "GUID": Cell(endpoint.guid, style="hex"),
    }


def _sender(index: ReportIndex, ref: Ref) -> _Cells:
    row = index.senders[ref]
    parts = {"Data": row.data, "Repairs": row.repairs, "Discovery": row.discovery, "Other RTPS": row.other}
    rates = {name: _number(value, phrases.bandwidth(value)) for name, value in parts.items()}
    return {"Sent by": link(index, ref), "Kind": row.kind, **rates}


def _calls(index: ReportIndex) -> Iterable[_Cells]:
    calls = [(call, ref) for ref in index.services for call in index.report.services[ref.number].recent]
    for call, ref in sorted(calls, key=lambda item: item[0].start):
        yield {
            "Time": _time(call.start),
            "Service or action": link(index, ref),
            "Client": call.client or "",
            "Server": call.server or "",
            "Outcome": _status(call.outcome),
            "Took": _number(call.duration, phrases.seconds(call.duration)),
            "Feedback": _number(call.feedback),
        }


def _logs(index: ReportIndex) -> Iterable[_Cells]:
    lines = [(log.time, log.node, log.level, log.text, log.count) for log in index.report.logs]
    lines += [(event.time, event.node, event.kind, event.text, 1) for event in index.report.node_events]
    for time, node, kind, text, count in sorted(lines):
        yield {"Time": _time(time), "Node": node, "Kind": _status(kind), "Text": text, "Count": _number(count)}


def _hidden_names(index: ReportIndex, ref: Ref) -> str:
    """The nodes that a row only counts."""
    owners = index.nodes_of[ref.number] if ref.kind == "participant" else []
    if ref.kind in ("topic", "service"):
        owners = [index.owners[number] for number in index.endpoints_of[ref]]
    return " ".join(dict.fromkeys(map(index.name, owners)))


class Tables:
    def __init__(self, index: ReportIndex) -> None:
        report = index.report
        self.by_name: dict[str, Table] = {}
        #: For each record that has a row: the name of its table, and its place in that.
        self.places: dict[Ref, tuple[str, int]] = {}
        for name, title, cells_of, refs in (
            ("nodes", "Nodes", _node, sorted(index.every("node"), key=index.name)),
            ("topics", "Topics", _topic, index.topics),
            ("services", "Services and actions", _service, index.services),
            ("participants", "Participants", _participant, index.every("participant")),
            ("endpoints", "Endpoints", _endpoint, index.every("endpoint")),
        ):
            table = self._add(name, title, [cells_of(index, ref) for ref in refs])
            for number, (ref, row) in enumerate(zip(refs, table.rows, strict=True)):
                self.places[ref] = name, number
                row.is_stock, row.also = bool(report.nodes) and index.is_stock(ref), _hidden_names(index, ref)
        self._add("calls", "Latest calls and goals", list(_calls(index)))
        self._add("logs", "Logs and changes of state", list(_logs(index)))
        self._add("bandwidth", "Bandwidth", [_sender(index, ref) for ref in index.senders])

    def _add(self, name: str, title: str, rows: list[_Cells]) -> Table:
        self.by_name[name] = Table(title, list(rows[0]) if rows else [], [Row(list(row.values())) for row in rows])
        return self.by_name[name]

    def rows_of(self, refs: Iterable[Ref]) -> dict[str, list[int]]:
        """The rows of these records, by the name of their table."""
        found: dict[str, list[int]] = {name: [] for name in self.by_name}
        for name, number in sorted({self.places[ref] for ref in refs}):
            found[name].append(number)
        return {name: numbers for name, numbers in found.items() if numbers}
