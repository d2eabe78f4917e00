"""How a system behaves, as a baseline records it, and the parts of a run that each entry is about."""

from collections import Counter, defaultdict
from functools import cache, cached_property
from typing import Annotated, Literal

from msgspec import Meta
from msgspec import Struct as Record
from msgspec.structs import replace

from ..model import Endpoint, Participant
from ..model.basics.participants import SECOND
from ..report.ros_records import NodeEvent, Service
from ..wire import ros
from .flows import Flow
from .names import Masks
from .run import Run, names_of
from .settings import Positive, Tolerance

State = Literal["unconfigured", "inactive", "active", "finalized"]
#: The state in which each lifecycle transition leaves a node if it succeeds.
STATE_AFTER: dict[str, State] = {
    "configure": "inactive",
    "cleanup": "unconfigured",
    "activate": "active",
    "deactivate": "inactive",
    "shutdown": "finalized",
}


class _Entry(Record, frozen=True, forbid_unknown_fields=True):
    name: str
    domain: int | None = None
    """Given only if the system has several."""


class NodeEntry(_Entry, frozen=True):
    """A ROS 2 node, or a participant with a name, that lives to the end."""

    count: Annotated[int, Meta(ge=1)] = 1
    """How many nodes of this name live to the end."""
    state: State | None = None
    """The lifecycle state in which it ends."""


class TopicEntry(_Entry, frozen=True):
    """A topic that carries samples."""

    writer: str | None = None
    """If several nodes write the topic, the one that this entry is about."""
    rate: Positive | None = None
    """The samples a second of a steady flow, which lasts from start-up to the end unless a flag says otherwise."""
    starts_late: bool = False
    intermittent: bool = False
    """Whether the flow may start, pause and stop at any time. Its rate is checked only while it flows."""
    tolerance: Tolerance | None = None
    """The tolerance for this topic's rate. It overrides the one in the settings."""


class ServiceEntry(_Entry, frozen=True):
    """A service that answers a call, or an action of which a goal succeeds."""

    within: Positive | None = None
    """The most seconds that a call or a goal takes."""
    may_fail: bool = False
    """Whether other calls may go unanswered, and other goals may be aborted or rejected."""


class Behaviour(Record, frozen=True, forbid_unknown_fields=True):
    runs_until_stopped: bool = False
    """The command of `--run` does not end by itself."""
    min_seconds: Positive | None = None
    """A system that ends by itself runs for at least this long."""
    clock_speed: Positive | None = None
    """How fast simulated time ran when the rates were measured."""
    nodes: tuple[NodeEntry, ...] = ()
    topics: tuple[TopicEntry, ...] = ()
    services: tuple[ServiceEntry, ...] = ()

    def at_all_times(self) -> "Behaviour":
        """Return what any part of a run must show: the nodes that stay, and the flows that never pause."""
        nodes = tuple(replace(node, state=None) for node in self.nodes)
        topics = tuple(topic for topic in self.topics if topic.rate and not topic.intermittent)
        return Behaviour(clock_speed=self.clock_speed, nodes=nodes, topics=topics)


class Observed:
    """A run's nodes, flows and services, by the names that a baseline has for them. Stock ones are left out."""

    def __init__(self, run: Run, mask_for: Masks) -> None:
        self.run, self._mask_for = run, mask_for
        self.by_writer = cache(self._split)
        self.members = set(run.participants)
        self.has_domains = len({participant.domain for participant in run.participants} - {None}) > 1

    @cached_property
    def nodes(self) -> dict[str, list[tuple[Participant, str]]]:
        """Each node's participant, and its name as it is in this run."""
        found = defaultdict(list)
        for participant in self.run.participants:
            mask = self._mask_for(participant)
            for name in names_of(participant):
                if not ros.is_hidden_node(name):
                    found[mask(name)].append((participant, name))
        return dict(found)

    def transitions(self, participant: Participant, name: str) -> list[NodeEvent]:
        """Return a node's lifecycle transitions that succeeded, without those of the shutdown."""
        end = self.run.system.seconds(self.run.end(participant.domain).of_flows)
        return [event for event in self._transitions.get(name, ()) if event.time <= end]

    @cached_property
    def _transitions(self) -> dict[str, list[NodeEvent]]:
        found = defaultdict(list)
        for event in self.run.report.node_events:
            if event.kind == "lifecycle" and event.succeeded and event.name in STATE_AFTER:
                found[event.node].append(event)
        return found

    @cached_property
    def flows(self) -> dict[str, list[Flow]]:
        """The flow of each topic that the system writes, in each domain. What a tool publishes is left out."""
        found, run = defaultdict(list), self.run
        domains = Counter(topic.name for topic in run.report.topics)
        for topic in run.report.topics:
            is_own = not (topic.is_service or ros.action_name(topic.name) or ros.is_stock(topic.name))
            if not is_own or run.settings.ignores_topic(topic.name):
                continue
            if writers := [w for w in run.endpoints(topic.writers, topic.name) if w.participant in self.members]:
                name = self._mask_for(writers[0].participant)(topic.title)
                where = f" in domain {topic.domains[0]}" if domains[topic.name] > 1 and topic.domains else ""
                found[name].append(Flow(run, topic, name + where, writers))
        return dict(found)

    def _split(self, flow: Flow) -> dict[str | None, Flow]:
        """Split a flow by the nodes that write it. A participant with one name counts as a node."""
        writers: dict[str | None, list[Endpoint]] = defaultdict(list)
        for writer in flow.writers:
            name = writer.node or (None if writer.participant.nodes else writer.participant.own_name)
            writers[name and self._mask_for(writer.participant)(name)].append(writer)
        return {name: Flow(self.run, flow.topic, f"{flow.name} from {name}", own) for name, own in writers.items()}

    @cached_property
    def services(self) -> dict[str, list[Service]]:
        found, run = defaultdict(list), self.run
        for service in run.report.services:
            server = next(filter(None, map(self._owners.get, service.servers)), None)
            if server and not service.is_stock and not any(map(run.settings.ignores_topic, service.topics)):
                found[self._mask_for(server)(service.name)].append(service)
        return dict(found)

    @cached_property
    def _owners(self) -> dict[str, Participant]:
        """The system's participants, by the names under which the report lists servers and clients."""
        return {e.owner: each for each in self.run.participants for e in each.endpoints.values()}

    def is_member(self, owner: str | None) -> bool:
        """Whether a server or a client of the report belongs to the system, and is no tool."""
        return owner in self._owners

    def seconds_left(self, time: float, domain: int | None) -> float:
        """Return how long the run went on after one of the report's times."""
        return (self.run.end(domain).time - self.run.system.window.began) / SECOND - time
