"""Finds a report's records, says how they are related, and gives each its name."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from msgspec.structs import replace

from ...common.wording import counted
from ...wire import ros
from ..records import Participant, Report, Topic
from ..ros import logs_beside
from ..ros_records import Log, NodeEvent
from ..timing import Bandwidth, Event
from . import phrases

Kind = Literal["host", "process", "participant", "node", "endpoint", "topic", "service", "finding"]
#: The statuses of a topic, a path or a service that mean trouble, the gravest first.
TROUBLES = ("failed", "stopped", "degraded", "no server")
#: What it means to have a reader or a writer of a topic, or of a service's or an action's requests.
_HEADINGS = {
    ("topic", "reader"): "subscribers",
    ("topic", "writer"): "publishers",
    ("service", "reader"): "service servers",
    ("service", "writer"): "service clients",
    ("action", "reader"): "action servers",
    ("action", "writer"): "action clients",
}
_OfNode = TypeVar("_OfNode", Log, NodeEvent)


class Ref(NamedTuple):
    """A record, by its place in one of the report's lists. A GUID would not do, since a prefix can be used twice."""

    kind: Kind
    number: int

    def __str__(self) -> str:
        return f"{self.kind}-{self.number}"


def gravity(status: str) -> int:
    """A key that sorts troubled statuses first."""
    return TROUBLES.index(status) if status in TROUBLES else len(TROUBLES)


def with_peers(narrowed: Report, whole: Report) -> Report:
    """Return a narrowed report with all the nodes of its participants, so that both ends of a topic can be named."""
    kept = {(row.guid_prefix, row.life) for row in narrowed.participants}
    return replace(narrowed, nodes=[node for node in whole.nodes if (node.participant, node.life) in kept])


def _by_node(rows: Iterable[_OfNode]) -> dict[str, list[_OfNode]]:
    found = defaultdict(list)
    for row in rows:
        found[row.node].append(row)
    return found


class ReportIndex:
    """Each relation is worked out when it is first asked for."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.is_ros = bool(report.nodes)
        self.domains = sorted({row.domain for row in report.participants if row.domain is not None})
        self.hosts = {host.id: Ref("host", number) for number, host in enumerate(report.hosts)}
        self.processes = {process.id: Ref("process", number) for number, process in enumerate(report.processes)}
        self._participants = {(row.guid_prefix, row.life): number for number, row in enumerate(report.participants)}
        #: The participants' numbers by the ids of their host and process, which are None where they are not known.
        self.members: dict[str | None, dict[str | None, list[int]]] = defaultdict(lambda: defaultdict(list))
        self.by_prefix: dict[str, list[int]] = defaultdict(list)
        for number, row in enumerate(report.participants):
            self.members[row.host][row.process].append(number)
            self.by_prefix[row.guid_prefix].append(number)

    def every(self, kind: Kind) -> list[Ref]:
        records = getattr(self.report, "processes" if kind == "process" else f"{kind}s")
        return [Ref(kind, number) for number in range(len(records))]

    # Who owns what

    def participant_of(self, owner: Ref) -> int:
        """The number of the participant that carries a node or an endpoint, or that `owner` itself is."""
        if owner.kind == "node":
            node = self.report.nodes[owner.number]
            return self._participants[node.participant, node.life]
        if owner.kind == "endpoint":
            endpoint = self.report.endpoints[owner.number]
            return self._participants[endpoint.guid[:24], endpoint.life]
        return owner.number

    def participants_in(self, ref: Ref) -> list[int]:
        """The numbers of the participants of a host or a process, or of the one that carries another record."""
        if ref.kind == "host":
            return [n for numbers in self.members[self.report.hosts[ref.number].id].values() for n in numbers]
        if ref.kind == "process":
            process = self.report.processes[ref.number]
            return self.members[process.host][process.id]
        return [self.participant_of(ref)]

    @cached_property
    def successors(self) -> dict[str, Participant]:
        """The participant that a restart put in the place of each prefix."""
        return {row.replaces: row for row in self.report.participants if row.replaces}

    @cached_property
    def nodes_of(self) -> dict[int, list[Ref]]:
        """The nodes of each participant."""
        found = defaultdict(list)
        for node in self.every("node"):
            found[self.participant_of(node)].append(node)
        return found

    def actors(self, participants: Iterable[int]) -> list[Ref]:
        """The nodes of these participants. One with no node stands for itself."""
        return [actor for number in participants for actor in self.nodes_of[number] or [Ref("participant", number)]]

    @cached_property
    def owners(self) -> list[Ref]:
        """For each endpoint, its node or, where that is not known, its participant."""
        nodes = {(n.participant, n.life, n.name): Ref("node", number) for number, n in enumerate(self.report.nodes)}
        return [
            nodes.get((row.guid[:24], row.life, row.ros_node or ""))
            or Ref("participant", self._participants[row.guid[:24], row.life])
            for row in self.report.endpoints
        ]

    @cached_property
    def _by_guid(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for number, endpoint in enumerate(self.report.endpoints):
            found[endpoint.guid].append(number)
        return found

    def owners_of(self, guids: Iterable[str], topic: Topic) -> list[Ref]:
        """The nodes or participants that had these endpoints of a topic."""
        endpoints = (n for guid in guids for n in self._by_guid[guid] if self.report.endpoints[n].topic == topic.name)
        return list(dict.fromkeys(self.owners[number] for number in endpoints))

    @cached_property
    def topic_of(self) -> list[Ref | None]:
        """The topic of each endpoint."""
        topics = {
            (guid, topic.name): Ref("topic", number)
            for number, topic in enumerate(self.report.topics)
            for guid in (*topic.writers, *topic.readers)
        }
        return [topics.get((endpoint.guid, endpoint.topic or "")) for endpoint in self.report.endpoints]

    @cached_property
    def service_of(self) -> dict[Ref, Ref]:
        """For each topic that is part of a service or an action, that service or action."""
        services = {
            (name, service.domain): Ref("service", number)
            for number, service in enumerate(self.report.services)
            for name in service.topics
        }
        return {
            Ref("topic", number): services[topic.name, domain]
            for number, topic in enumerate(self.report.topics)
            for domain in (None, *topic.domains)
            if (topic.name, domain) in services
        }

    @cached_property
    def endpoints_of(self) -> dict[Ref, list[int]]:
        """The endpoints of each participant, node, topic and service."""
        found = defaultdict(list)
        for number, (owner, topic) in enumerate(zip(self.owners, self.topic_of, strict=True)):
            holders = {
                owner,
                Ref("participant", self.participant_of(owner)),
                topic,
                topic and self.service_of.get(topic),
            }
            for holder in filter(None, holders):
                found[holder].append(number)
        return found

    def ends(self, ref: Ref) -> tuple[list[Ref], list[Ref]]:
        """Who writes a topic and who reads it, or the clients of a service or an action and its servers."""
        sides: dict[str, dict[Ref, None]] = {"writer": {}, "reader": {}}
        for number in self.endpoints_of[ref]:
            endpoint = self.report.endpoints[number]
            if ref.kind == "topic" or ros.is_request(endpoint.topic):
                sides[endpoint.kind][self.owners[number]] = None
        return list(sides["writer"]), list(sides["reader"])

    def interfaces(self, node: Ref) -> dict[str, list[Ref]]:
        """A node's topics, services and actions, under the headings of `ros2 node info`."""
        found: dict[str, dict[Ref, None]] = {heading: {} for heading in _HEADINGS.values()}
        for number in self.endpoints_of[node]:
            endpoint, topic = self.report.endpoints[number], self.topic_of[number]
            if topic in self.service_of and ros.is_request(endpoint.topic):
                service = self.service_of[topic]
                found[_HEADINGS[self.report.services[service.number].kind, endpoint.kind]][service] = None
            elif topic and topic not in self.service_of:
                found[_HEADINGS["topic", endpoint.kind]][topic] = None
        return {heading: sorted(refs, key=self.name) for heading, refs in found.items()}

    @cached_property
    def events_of(self) -> dict[Ref, list[Event]]:
        """The events of each participant, and those of each topic's writers."""
        found = defaultdict(list)
        for event in self.report.events:
            if lives := self.by_prefix.get(event.subject):
                begun = [number for number in lives if self.report.participants[number].first_seen <= event.start]
                found[Ref("participant", (begun or lives)[-1])].append(event)
            writers = (n for n in self._by_guid.get(event.subject, ()) if self.report.endpoints[n].topic == event.topic)
            for topic in filter(None, {self.topic_of[number] for number in writers}):
                found[topic].append(event)
        return found

    @cached_property
    def senders(self) -> dict[Ref, Bandwidth]:
        """What each host and each node sends. Nodes of one name are counted together, under the first."""
        nodes = {node.name: Ref("node", number) for number, node in reversed(list(enumerate(self.report.nodes)))}
        refs = {"host": self.hosts, "node": nodes}
        return {refs[row.kind][row.name]: row for row in self.report.bandwidth if row.name in refs[row.kind]}

    @cached_property
    def logs(self) -> dict[str, list[Log]]:
        """By the node's name."""
        return _by_node(self.report.logs)

    @cached_property
    def node_events(self) -> dict[str, list[NodeEvent]]:
        """By the node's name."""
        return _by_node(self.report.node_events)

    # What is worth showing

    @cached_property
    def topics(self) -> list[Ref]:
        """The topics that are no part of a service or an action: those in trouble first, and then the busiest."""
        topics = self.report.topics
        order = sorted(range(len(topics)), key=lambda number: (gravity(topics[number].status), -topics[number].bytes))
        return [ref for number in order if (ref := Ref("topic", number)) not in self.service_of]

    @cached_property
    def services(self) -> list[Ref]:
        """The services and actions: those in trouble first, and then the most called."""
        services = self.report.services
        order = sorted(
            range(len(services)), key=lambda n: (not self.is_troubled(Ref("service", n)), -services[n].calls)
        )
        return [Ref("service", number) for number in order]

    def status(self, ref: Ref) -> str:
        """The status of a topic or a service."""
        return (self.report.topics[ref.number] if ref.kind == "topic" else self.report.services[ref.number]).status

    def is_troubled(self, ref: Ref) -> bool:
        """Whether a topic or a service is broken. A client with no server is that only if a finding says so."""
        status = self.status(ref)
        return self.severity(ref) in ("error", "warning") if status == "no server" else status in TROUBLES

    def troubled_counts(self) -> dict[str, str]:
        """For each status of trouble that topics have, how many have it, in words. No finding need explain that."""
        counts = Counter(map(self.status, self.topics))
        return {status: f"{counted(counts[status], 'topic')} {status}" for status in TROUBLES if counts[status]}

    def is_stock(self, ref: Ref) -> bool:
        """Whether ROS 2 made this by itself, and it is neither broken nor a service that was called."""
        if ref.kind in ("node", "participant"):
            row = self.report.nodes[ref.number] if ref.kind == "node" else self.report.participants[ref.number]
            return row.is_tool and self.severity(ref) in (None, "info")
        if ref.kind == "endpoint":
            topic = self.topic_of[ref.number]
            return topic is not None and self.is_stock(self.service_of.get(topic, topic))
        if ref.kind == "service":
            service = self.report.services[ref.number]
            return service.is_stock and not service.calls and not self.is_troubled(ref)
        return self.is_ros and ros.is_stock(self.report.topics[ref.number].name) and not self.is_troubled(ref)

    # Findings

    @cached_property
    def subjects(self) -> list[list[Ref]]:
        """For each finding, the topics and services that it is about, and then the nodes and participants."""
        found = []
        for finding in self.report.findings:
            endpoints = [number for subject in finding.subjects for number in self._by_guid.get(subject, ())]
            topics = [self.service_of.get(topic, topic) for number in endpoints if (topic := self.topic_of[number])]
            participants = [
                Ref("participant", n) for subject in finding.subjects for n in self.by_prefix.get(subject, ())
            ]
            found.append(list(dict.fromkeys([*topics, *(self.owners[number] for number in endpoints), *participants])))
        return found

    @cached_property
    def findings_of(self) -> dict[Ref, list[int]]:
        """The findings that concern each record, the gravest first.

        A finding about a participant also concerns its nodes and its troubled topics. One about a node also concerns
        its participant.
        """
        found = defaultdict(list)
        for number, (finding, subjects) in enumerate(zip(self.report.findings, self.subjects, strict=True)):
            concerned = set(subjects)
            for subject in subjects:
                if subject.kind == "node":
                    concerned.add(Ref("participant", self.participant_of(subject)))
                elif (
                    subject.kind == "participant"
                    and self.report.participants[subject.number].guid_prefix in finding.subjects
                ):
                    concerned.update(self.nodes_of[subject.number])
                    if finding.severity != "info":
                        concerned.update(self._troubled_topics(subject))
            for ref in concerned:
                found[ref].append(number)
        return found

    def _troubled_topics(self, participant: Ref) -> Iterable[Ref]:
        for number in self.endpoints_of[participant]:
            if (topic := self.topic_of[number]) and self.status(topic) in TROUBLES:
                yield self.service_of.get(topic, topic)

    def logs_beside(self, finding: int) -> list[Log]:
        """What the nodes that a finding is about logged at its time."""
        return logs_beside(self.report, self.report.findings[finding]) if self.report.logs else []

    def severity(self, ref: Ref) -> str | None:
        """The severity of the gravest finding that concerns a record."""
        return next((self.report.findings[number].severity for number in self.findings_of[ref]), None)

    # Names

    def name(self, ref: Ref) -> str:
        report, number = self.report, ref.number
        match ref.kind:
            case "host":
                return report.hosts[number].label
            case "process":
                return f"{report.processes[number].label} {report.processes[number].program or ''}".strip()
            case "participant":
                return report.participants[number].title or report.participants[number].guid_prefix
            case "node":
                return report.nodes[number].name
            case "endpoint":
                endpoint, topic = report.endpoints[number], self.topic_of[number]
                return self.name(topic) if topic else endpoint.topic or f"entity {endpoint.guid[24:]}, not announced"
            case "topic":
                return report.topics[number].title
            case "service":
                return report.services[number].name
        return report.findings[number].rule

    def owner_name(self, owner: Ref) -> str:
        """An endpoint that may be any of several nodes' goes by their process, rather than by the first of them."""
        process = self.report.participants[self.participant_of(owner)].process
        if owner.kind == "participant" and process and len(self.nodes_of[owner.number]) > 1:
            return f"a node of {self.process_name(process)}"
        return self.name(owner)

    def host_name(self, host: str | None) -> str:
        return self.name(self.hosts[host]) if host else "host unknown"

    def process_name(self, process: str | None) -> str:
        return self.name(self.processes[process]) if process else "process unknown"

    def place(self, participant: Participant) -> str:
        return f"{self.host_name(participant.host)}, {self.process_name(participant.process)}"

    def distinct_name(self, ref: Ref) -> str:
        """A record's name, with what tells it from others of that name."""
        return f"{self.name(ref)} ({self.qualifiers[ref]})" if ref in self.qualifiers else self.name(ref)

    @cached_property
    def qualifiers(self) -> dict[Ref, str]:
        """For each record that shares its name with another of its kind, the simplest fact that tells them apart."""
        found: dict[Ref, str] = {}
        for kind in ("participant", "node", "topic", "service"):
            namesakes = defaultdict(list)
            for ref in self.every(kind):
                namesakes[self.name(ref)].append(ref)
            for refs in (refs for refs in namesakes.values() if len(refs) > 1):
                choices = list(zip(*map(self._traits, refs), strict=True))
                best = max(choices, key=lambda traits: len({*traits} - {""}))
                found.update(zip(refs, best, strict=True))
        return found

    def _traits(self, ref: Ref) -> list[str]:
        if ref.kind == "topic":
            return [f"domain {', '.join(map(str, self.report.topics[ref.number].domains)) or 'unknown'}"]
        if ref.kind == "service":
            service = self.report.services[ref.number]
            return [f"domain {service.domain}", service.kind]
        row = self.report.participants[self.participant_of(ref)]
        since = f"from {phrases.moment(row.first_seen)}"
        process = self.name(self.processes[row.process]) if row.process else ""
        host_names = self.report.hosts[self.hosts[row.host].number].names if row.host else []
        return [
            ", ".join(host_names),
            self.host_name(row.host),
            process,
            phrases.participant_id(row),
            self.place(row),
            since,
            row.guid_prefix,
        ]
