"""What a snapshot knows of ROS 2."""

from functools import cached_property
from typing import cast

from msgspec.structs import replace

from ...wire import ros
from ..basics.participants import Endpoint, Moment
from .calls import Call
from .goals import GOAL_ID_SIZE
from .nodes import Node, nodes_of
from .open_calls import CallJudge, Doubts, Flows
from .origins import Origin, announced_domain
from .services import Service, Totals, services_of
from .tracker import RosTracker
from .transforms import Clock, HeaderFrame, Stamps, Transform, clock_speed, stamps_of


class RosSystem:
    """The ROS 2 view of a snapshot. It copies what the tracker holds, so that later samples do not change it."""

    def __init__(self, tracker: RosTracker, topology: Flows, coverage: Doubts) -> None:
        self._participants, self._by_stats = topology.participants, topology.by_stats
        self._owners: dict[Origin | None, str | None] = {}
        self._totals = {key: Totals.of(sums) for key, sums in tracker.summary.sums.items()}
        self._open_calls, self._open_goals = tracker.calls.without_reply(), dict(tracker.goals.open)
        self._judge = CallJudge(topology, coverage, self._open_calls)
        self.asked = list(tracker.calls.asked.values())
        """The calls that rtpslens itself made."""
        self.logs = sorted(tracker.logs.by_source.values(), key=lambda log: log.first)
        self.errors = list(tracker.logs.errors)
        """Errors on `/rosout`, one by one."""
        self.logs_left_out, self.changes_left_out = tracker.logs.left_out, tracker.changes.left_out
        self.transforms_left_out = sum(tree.left_out for tree in tracker.trees.values())
        self.changes = sorted([*tracker.changes.parameters, *tracker.changes.transitions], key=lambda change: change.at)
        self.transforms = [
            Transform.of(edge, writer)
            for tree in tracker.trees.values()
            for edge in tree.edges
            if (writer := self.endpoint(cast(Origin, edge.writer)))
        ]
        self.stamps: list[Stamps] = [
            stamps
            for origin, seen in tracker.stamps.items()
            if origin.topic != ros.CLOCK_TOPIC
            if (writer := self.endpoint(origin)) and (stamps := stamps_of(writer, seen))
        ]
        self.header_frames = [
            HeaderFrame(writer, str(seen.frame_id), Moment(seen.first, seen.first_frame))
            for origin, seen in tracker.stamps.items()
            if seen.has_headers and seen.count and seen.frame_id is not None and (writer := self.endpoint(origin))
        ]
        self.clocks = [
            Clock.of(writer, seen)
            for origin, seen in tracker.stamps.items()
            if origin.topic == ros.CLOCK_TOPIC and seen.count and (writer := self.endpoint(origin))
        ]
        self.clock_speed = clock_speed(
            seen for origin, seen in tracker.stamps.items() if origin.topic == ros.CLOCK_TOPIC
        )
        """The simulated seconds that `/clock` advances in a real second, or None if it does not advance."""

    def endpoint(self, origin: Origin | None) -> Endpoint | None:
        """The writer in this snapshot, or None if it has been evicted."""
        participant = self._by_stats.get(origin.stats) if origin else None
        return participant.endpoints.get(origin.entity) if participant and origin else None

    def owner(self, origin: Origin | None) -> str | None:
        """The writer's node, or else its participant's label."""
        if origin not in self._owners:
            endpoint = self.endpoint(origin)
            self._owners[origin] = endpoint.owner if endpoint else None
        return self._owners[origin]

    def _due(self, call: Call) -> Call | None:
        """Return a call, starting when its reply became due. A goal's result is due only once the goal has ended."""
        if not call.asks_for_result:
            return call
        goal = self._open_goals.get(call.request.body[:GOAL_ID_SIZE]) if call.request and call.count == 1 else None
        if goal is None or goal.end is None:
            return None
        return replace(call, start=Moment(max(call.start.time, goal.end.time), call.start.frame))

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for participant in self._participants for node in nodes_of(participant)]

    @cached_property
    def services(self) -> list[Service]:
        """Services and actions, in the order of their names."""
        service_of = services_of(
            endpoint for participant in self._participants for endpoint in participant.endpoints.values()
        )
        services = sorted(dict.fromkeys(service_of.values()), key=lambda service: service.name)
        called = {name for _, name, _ in self._totals}
        for service in services:
            if service.name in called:
                domains = dict.fromkeys(announced_domain(endpoint.participant) for endpoint in service.endpoints)
                totals = (self._totals.get((service.kind, service.name, domain)) for domain in domains)
                service.totals = next(filter(None, totals), Totals())
        for call in self._open_calls:
            client = self.endpoint(call.client)
            if client and client in service_of and (due := self._due(call)):
                waiting = self._judge.open_call(service_of[client], due, client)
                if waiting.acknowledgements or not call.asks_for_result:
                    service_of[client].open_calls.append(waiting)
        for goal in self._open_goals.values():
            end = self.endpoint(goal.client) or self.endpoint(goal.server)
            if end and end in service_of:
                service_of[end].open_goals.append(goal)
        return services
