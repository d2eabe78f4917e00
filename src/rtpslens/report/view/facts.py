"""The fact sheet of each host, process, participant, node, endpoint, topic and service."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ...common.grouping import grouped
from ...common.units import size
from ...common.wording import counted, listed
from ..timing import Measures
from . import phrases
from .index import LOST_STATES, TROUBLES, Ref, ReportIndex, gravity

#: The most paths that one topic's sheet spells out, and the most troubles of each.
_MOST_PATHS, _MOST_TROUBLES = 20, 5


class Fact(NamedTuple):
    name: str
    text: str
    refs: Sequence[Ref] = ()
    """If the text is a list of names, the records that they name."""
    status: str = ""
    """A status or a state that stands before the text."""


def fact_sheet(index: ReportIndex, ref: Ref) -> list[Fact]:
    """Return what is known of a record. Facts that the capture does not show are left out."""
    return [fact for fact in _SHEETS[ref.kind](index, ref) if fact.text or fact.status]


def _named(index: ReportIndex, name: str, refs: Iterable[Ref | None]) -> Fact:
    unique = list(dict.fromkeys(filter(None, refs)))
    return Fact(name, ", ".join(map(index.distinct_name, unique)), unique)


def _known(name: str, value: object) -> Fact:
    return Fact(name, "" if value is None else str(value))


def _sent(index: ReportIndex, sender: Ref) -> Fact:
    return Fact("sends", phrases.bandwidth_split(index.senders[sender]) if sender in index.senders else "")


def _losses(index: ReportIndex, place: Ref) -> Iterator[Fact]:
    """Yield a fact for each way in which participants of a host or a process went away with no goodbye."""
    for numbers in grouped(index.participants_in(place), index.state):
        if (state := index.state(numbers[0])) in LOST_STATES:
            last_seen = max(index.report.participants[number].last_seen for number in numbers)
            names = listed(map(index.name, index.actors(numbers)), 8)
            yield Fact("trouble", f"Nothing came from {names} after {phrases.moment(last_seen)}", status=state)


def _host(index: ReportIndex, ref: Ref) -> Iterator[Fact]:
    host = index.report.hosts[ref.number]
    yield from _losses(index, ref)
    yield Fact("names", ", ".join(host.names))
    yield Fact("addresses", ", ".join(host.addresses))
    yield Fact("host id", ", ".join(host.host_ids))
    yield Fact("machine id", ", ".join(host.machine_ids))
    yield _named(index, "processes", (index.processes.get(process or "") for process in index.members[host.id]))
    yield _sent(index, ref)
    yield from (Fact("evidence", line) for line in host.evidence)


def _process(index: ReportIndex, ref: Ref) -> Iterator[Fact]:
    process = index.report.processes[ref.number]
    yield from _losses(index, ref)
    yield _named(index, "host", [index.hosts.get(process.host)])
    yield _known("program", process.program)
    yield _named(index, "runs", index.actors(index.participants_in(ref)))
    yield from (Fact("evidence", line) for line in process.evidence)


def _place(index: ReportIndex, participant: int) -> Iterator[Fact]:
    row = index.report.participants[participant]
    yield _named(index, "host", [index.hosts.get(row.host or "")])
    yield _named(index, "process", [index.processes.get(row.process or "")])
    yield Fact("stack", phrases.stack(row))
    yield _known("domain", row.domain)


def _writing(index: ReportIndex, owner: Ref) -> Fact:
    writers = [row for number in index.endpoints_of[owner] if (row := index.report.endpoints[number]).samples]
    parts = counted(sum(row.samples or 0 for row in writers), "sample"), phrases.rate(sum(r.rate or 0 for r in writers))
    return Fact("writes", ", ".join(filter(None, parts)) if writers else "")


def _participant(index: ReportIndex, ref: Ref) -> Iterator[Fact]:
    row = index.report.participants[ref.number]
    yield from _place(index, ref.number)
    yield Fact("prefix", row.guid_prefix)
    yield _known("name", row.name)
    yield _named(index, "nodes", index.nodes_of[ref.number])
    yield _known("domain tag", row.domain_tag)
    yield _known("participant id", row.participant_id)
    yield _known("reuse counter", row.reuse_counter)
    yield _known("port index", row.port_index)
    yield Fact("lease", f"{row.lease:g} s" if row.lease else "")
    yield Fact("state", phrases.lifetime(row), status=index.state(ref.number))
    yield _named(index, "restart of", (Ref("participant", n) for n in index.by_prefix.get(row.replaces or "", ())))
    silences = (event for event in index.events_of[ref] if event.kind == "silent")
    yield Fact("silent", ", ".join(phrases.span(event.start, event.end) for event in silences))
    yield _writing(index, ref)
    for kind, locators in (row.locators or {}).items():
        yield Fact(kind.replace("_", " "), " ".join(locators))


def _node(index: ReportIndex, ref: Ref) -> Iterator[Fact]:
    node, participant = index.report.nodes[ref.number], index.participant_of(ref)
    yield from _place(index, participant)
    yield _named(index, "participant", [Ref("participant", participant)])
    state, last_seen = index.state(participant), index.report.participants[participant].last_seen
    if node.ended is not None and state not in LOST_STATES:
        state, last_seen = "ended", node.ended
    seen = phrases.span(node.first_seen, None if state == "alive" else last_seen)
    yield Fact("state", f"Seen {seen}", status=state)
    yield _writing(index, ref)
    yield _sent(index, ref)
    for role, refs in index.interfaces(ref).items():
        yield _named(index, role, (each for each in refs if not index.is_stock(each)))
    if not node.is_complete:
        yield Fact("note", "The capture does not show which of its process's other endpoints are this node's.")
    yield from (
        Fact(event.kind, f"{phrases.moment(event.time)}: {event.text}") for event in index.node_events[node.name]
    )
    yield from (Fact("log", phrases.log_line(log)) for log in index.logs[node.name])


def measures(row: Measures) -> Iterator[Fact]:
    """Yield the time measures of a writer or a topic."""
    yield Fact("rate", phrases.rate(row.rate))
    yield Fact("jitter", phrases.seconds(row.jitter) if row.rate else "")
    yield Fact("longest gap", phrases.longest_gap(row))
    yield Fact("last sample", "" if row.last_sample is None else f"at {phrases.moment(row.last_sample)}")
    yield Fact("held up by repairs", phrases.spread(row.held_up))
    yield Fact("time to acknowledge", phrases.spread(row.time_to_ack))
    yield Fact("delay from the writer's stamp", phrases.spread(row.delay))
    yield Fact("age of header.stamp", phrases.spread(row.age))


def _endpoint(index: ReportIndex, ref: Ref) -> Iterator[Fact]:
    row = index.report.endpoints[ref.number]
    yield Fact("kind", f"{row.kind}, removed" if row.removed else row.kind)
    yield _named(index, "owner", [index.owners[ref.number]])
    yield Fact("GUID", row.guid)
    yield _known("type", row.ros_type or row.type)
    yield Fact("QoS", ", ".join(phrases.policies(row)))
    yield _known("samples", row.samples)
    yield from measures(row)


def walk(index: ReportIndex, ref: Ref) -> Iterator[Fact]:
    """Yield a topic's stages from discovery to delivery, and then each of its paths that had trouble."""
    topic = index.report.topics[ref.number]
    for step in topic.steps:
        cited = phrases.frames(phrases.citations(step))
        yield Fact(step.stage, f"{step.text} ({cited})" if cited else step.text, status=step.status)
    paths = sorted((path for path in topic.paths if path.troubles), key=lambda path: gravity(path.status))
    if topic.status in TROUBLES and sum(len(path.troubles) for path in paths) == 1:
        return  # the last step has told of it
    for path in paths[:_MOST_PATHS]:
        writers, readers = (
            listed(map(index.distinct_name, index.owners_of(side, topic))) for side in (path.writers, path.readers)
        )
        troubles = " ".join(map(phrases.trouble, path.troubles[:_MOST_TROUBLES]))
        yield Fact("path", f"From {writers} to {readers}. {troubles}", status=path.status)
    if len(paths) > _MOST_PATHS:
        yield Fact("path", f"and {len(paths) - _MOST_PATHS:,} more in trouble")


def _topic(index: ReportIndex, ref: Ref) -> Iterator[Fact]:
    topic, (writers, readers) = index.report.topics[ref.number], index.ends(ref)
    yield from walk(index, ref)
    yield Fact("on the wire", topic.name)
    yield Fact("type", phrases.types(topic))
    yield Fact("domain", ", ".join(map(str, topic.domains)))
    yield _named(index, "part of", [index.service_of.get(ref)])
    yield _named(index, "from", writers)
    yield _named(index, "to", readers)
    yield Fact("samples", f"{topic.samples:,}" + (f", of {size(topic.sample_size)}" if topic.sample_size else ""))
    yield Fact("bandwidth", phrases.bandwidth(topic.bandwidth))
    yield Fact("lost", phrases.count(topic.lost))
    yield Fact("resent", phrases.count(topic.resends))
    yield from measures(topic)


def _service(index: ReportIndex, ref: Ref) -> Iterator[Fact]:
    service = index.report.services[ref.number]
    clients, servers = index.ends(ref)
    yield Fact("status", "", status=service.status)
    yield _known("type", service.type)
    yield _known("domain", service.domain)
    yield _named(index, "clients", clients)
    yield _named(index, "servers", servers)
    yield Fact("goals" if service.kind == "action" else "calls", phrases.outcomes(service))
    yield Fact("median", phrases.seconds(service.median))
    yield Fact("slowest", phrases.seconds(service.slowest))
    yield from (Fact(f"at {phrases.moment(call.start)}", phrases.call(call)) for call in service.recent)
    yield _named(index, "made of", (index.topic_of[number] for number in index.endpoints_of[ref]))


_SHEETS: dict[str, Callable[[ReportIndex, Ref], Iterator[Fact]]] = {
    "host": _host,
    "process": _process,
    "participant": _participant,
    "node": _node,
    "endpoint": _endpoint,
    "topic": _topic,
    "service": _service,
}
