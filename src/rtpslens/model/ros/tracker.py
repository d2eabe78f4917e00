"""Reads the ROS 2 topics that the model needs, as their samples pass."""

from collections import deque
from collections.abc import Callable, Mapping
from functools import partial

from ... import scan
from ...wire import ros
from ..basics.node_table import GraphSample
from ..basics.participants import Endpoint, Participant
from .calls import Call, CallSummary, CallTracker
from .changes import ChangeTracker, asks_for_change
from .goals import GoalTracker
from .logs import LogTracker
from .origins import Origin

#: How many lists of nodes may wait for the participant that they are about.
MAX_WAITING_GRAPHS = 256
#: The bytes that are read of a request or a reply: enough for a service header and a goal's id.
MESSAGE_START = 64
#: The same of one that asks for a change, and of any whose values are to be shown.
CHANGE_SIZE = 64 << 10
VALUES_SIZE = 16 << 20


class RosTracker:
    """`participants_of` gives the participants that have had a GUID prefix."""

    def __init__(self, participants_of: Callable[[bytes], list[Participant]]) -> None:
        self._participants_of = participants_of
        self._waiting_graphs: deque[GraphSample] = deque(maxlen=MAX_WAITING_GRAPHS)
        self.on_graph: Callable[[Participant, scan.Sample], None] = lambda sender, sample: None
        """Is called with each sample of `ros_discovery_info`."""
        self.keeps_values = False
        """Whether requests and replies are kept whole, so that they can be decoded."""
        self.summary, self.logs, self.changes = CallSummary(), LogTracker(), ChangeTracker()
        self.goals = GoalTracker(self.summary.add)
        self.calls = CallTracker(self._requested, self._call_ended)
        self.trees: dict[tuple[str, int | None], scan.TransformTree] = {}
        """The TF trees, by topic and announced domain."""
        self.stamps: dict[Origin, scan.HeaderStamps] = {}

    def retain(self, kept: Mapping[scan.ParticipantStats, Participant]) -> None:
        """Drop what is held for writers that have been evicted."""

        def is_kept(writer: Origin) -> bool:
            return writer.stats in kept and writer.entity in kept[writer.stats].endpoints

        self.stamps = {writer: stamps for writer, stamps in self.stamps.items() if is_kept(writer)}
        self.calls.retain(is_kept)

    def announced(self, endpoint: Endpoint) -> None:
        endpoint.participant.ros.note_endpoint(endpoint.entity, endpoint.kind, endpoint.topic)
        if endpoint.is_buffer_channel:  # it is made after its plain endpoint, so its entity id is higher
            plain = [
                other.entity
                for other in endpoint.participant.endpoints.values()
                if (other.kind, other.wire_topic) == (endpoint.kind, endpoint.topic) and other.entity < endpoint.entity
            ]
            endpoint.participant.ros.note_buffer_channel(endpoint.entity, max(plain, default=endpoint.entity))
        for _ in range(len(self._waiting_graphs)):
            self._learn_others_graph(self._waiting_graphs.popleft())

    def consumer(self, writer: Endpoint) -> scan.SampleConsumer | None:
        if writer.topic == ros.GRAPH_TOPIC:
            return self.graph_consumer(writer.participant)
        if ros.ros_topic(writer.topic or "") is None:
            return None
        origin = Origin.of(writer)
        if ros.is_service(origin.topic):
            return self._service_consumer(origin)
        if reader := self._message_reader(origin):
            return scan.SampleCallback(partial(reader, origin))
        if ros.ros_type(origin.type or "") == ros.TF_TYPE:
            tree = self.trees.setdefault((origin.topic, origin.domain), scan.TransformTree())
            transforms = scan.TransformReader(tree, origin)
            self.stamps[origin] = transforms.stamps
            return transforms
        return self.stamps.setdefault(origin, scan.HeaderStamps(origin.topic == ros.CLOCK_TOPIC))

    def _message_reader(self, writer: Origin) -> Callable[[Origin, scan.Sample], None] | None:
        if writer.topic == ros.LOG_TOPIC:
            return self.logs.take
        if writer.topic == ros.PARAMETER_TOPIC:
            return self.changes.parameter_event
        if ros.lifecycle_node(writer.topic):
            return self.changes.transition_event
        if ros.action_name(writer.topic):
            return self.goals.feedback if writer.topic.endswith("/feedback") else self.goals.status
        return None

    def _service_consumer(self, writer: Origin) -> scan.SampleConsumer:
        kept = CHANGE_SIZE if asks_for_change(writer) else MESSAGE_START
        if self.keeps_values:
            kept = VALUES_SIZE
        take = self.calls.request if ros.is_request(writer.topic) else self.calls.reply
        return scan.SampleCallback(partial(take, writer, kept), kept)

    def _requested(self, call: Call) -> None:
        if call.client and ros.action_name(call.client.topic):
            self.goals.request(call)

    def _call_ended(self, call: Call) -> None:
        if call.client and ros.action_name(call.client.topic):
            self.goals.answer(call)
            return
        self.summary.add(call)
        self.changes.call(call)

    def graph_consumer(self, sender: Participant) -> scan.SampleConsumer:
        return scan.SampleCallback(partial(self._graph, sender))

    def _graph(self, sender: Participant, sample: scan.Sample) -> None:
        self.on_graph(sender, sample)
        graph = GraphSample(sample.payload, sample.sn, sample.time, sample.frame)
        if ros.graph_prefix(graph.payload) == sender.prefix:
            sender.ros.learn(graph)
        elif sample.has_data:
            self._learn_others_graph(graph)

    def _learn_others_graph(self, graph: GraphSample) -> None:
        """One participant of a micro-ROS agent lists the nodes of all the others."""
        if participants := self._participants_of(ros.graph_prefix(graph.payload)):
            participants[-1].ros.learn(graph)
        else:
            self._waiting_graphs.append(graph)
