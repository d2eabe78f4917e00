"""Reads the ROS 2 topics that the model needs, as their samples pass."""

from collections import deque
from collections.abc import Callable
from functools import partial

from ... import scan
from ...wire import ros
from ..participants import Endpoint, Participant
from .graph import GraphSample

#: How many lists of nodes may wait for the participant that they are about.
MAX_WAITING_GRAPHS = 256


class RosTracker:
    """`participants_of` gives the participants that have had a GUID prefix."""

    def __init__(self, participants_of: Callable[[bytes], list[Participant]]) -> None:
        self._participants_of = participants_of
        self._waiting_graphs: deque[GraphSample] = deque(maxlen=MAX_WAITING_GRAPHS)

    def announced(self, endpoint: Endpoint) -> None:
        endpoint.participant.ros.note_endpoint(endpoint.entity, endpoint.kind, endpoint.topic)
        for _ in range(len(self._waiting_graphs)):
            self._learn_others_graph(self._waiting_graphs.popleft())

    def consumer(self, writer: Endpoint) -> scan.SampleConsumer | None:
        if writer.topic == ros.GRAPH_TOPIC:
            return self.graph_consumer(writer.participant)
        return None

    def graph_consumer(self, sender: Participant) -> scan.SampleConsumer:
        return scan.SampleCallback(partial(self._graph, sender))

    def _graph(self, sender: Participant, sample: scan.Sample) -> None:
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
