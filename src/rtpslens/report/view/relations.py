"""How a report's records are related: who owns which endpoint, and what each topic and service is made of."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar, get_args

from ...wire import ros
from ..records import Participant, Report, Topic
from ..ros_records import Log, NodeEvent
from ..timing import Bandwidth, Event

Kind = Literal["host", "process", "participant", "node", "endpoint", "topic", "service", "finding"]
KINDS: tuple[Kind, ...] = get_args(Kind)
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


def records_of(report: Report, kind: Kind) -> list[object]:
    return getattr(report, "processes" if kind == "process" else f"{kind}s")  # type: ignore[no-any-return]


def _by_node(rows: Iterable[_OfNode]) -> dict[str, list[_OfNode]]:
    found = defaultdict(list)
    for row in rows:
        found[row.node].append(row)
    return found


class Relations:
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
        return [Ref(kind, number) for number in range(len(records_of(self.report, kind)))]

    def participant_of(self, owner: Ref) -> int:
        """Return the number of the participant that carries a node or an endpoint.

        For a participant, return its own number.
        """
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
        """For each prefix of a participant that was restarted: the participant that replaced it."""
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
        """The nodes or participants that had these endpoints of a topic.

        A reused GUID can be an endpoint of several topics. A reader may answer a writer of another topic.
        """
        numbers: list[int] = []
        for holders in (self._by_guid[guid] for guid in guids):
            numbers += [number for number in holders if self.report.endpoints[number].topic == topic.name] or holders
        return list(dict.fromkeys(self.owners[number] for number in numbers))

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
        return {heading: sorted(refs) for heading, refs in found.items()}

    @cached_property
    def events_of(self) -> dict[Ref, list[Event]]:
        """The events of each participant, and those of each topic's writers."""
        found = defaultdict(list)
        for event in self.report.events:
            if bearers := self.by_prefix.get(event.subject):
                begun = [number for number in bearers if self.report.participants[number].first_seen <= event.start]
                found[Ref("participant", (begun or bearers)[-1])].append(event)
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
        """The logged warnings and errors, by the node's name."""
        return _by_node(self.report.logs)

    @cached_property
    def node_events(self) -> dict[str, list[NodeEvent]]:
        """The changes of parameters and of lifecycle states, by the node's name."""
        return _by_node(self.report.node_events)
