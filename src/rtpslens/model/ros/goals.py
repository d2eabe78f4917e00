"""Follows each goal of an action through its feedback to its result.

An action's messages wrap the user's own. They start alike for every action, and only that start is read here.
A goal, a request for a result and a feedback start with the goal's UUID, the answer to a goal with `accepted`, and a
result with `status`.
"""

from collections.abc import Callable
from operator import attrgetter

from msgspec.structs import replace

from ... import scan
from ...wire import ros
from ..basics.participants import Moment
from ..basics.retention import most_telling, with_room
from .calls import MAX_OPEN_CALLS, Call, Message, put_bounded
from .origins import Origin

GOAL_ID_SIZE = 16
TIME_SIZE = 8
#: The statuses in which a goal ends.
OUTCOMES = {b"\4": "succeeded", b"\5": "canceled", b"\6": "aborted"}
#: So many ended goals are remembered, so that feedback which trails a result does not pass for another goal's.
REMEMBERED_GOALS = 1024


def _status(payload: bytes, goal_id: bytes) -> bytes:
    """A goal's status in a `GoalStatusArray`: after its id and an aligned time.

    The array keeps ended goals for minutes, so it is searched rather than decoded.
    """
    found = payload.find(goal_id)
    id_end = found + GOAL_ID_SIZE
    at = id_end + -id_end % 4 + TIME_SIZE
    return payload[at : at + 1] if found >= 0 else b""


class GoalTracker:
    """Follows the goals of actions.

    `on_end` is called with each goal that has its result, was rejected, or is no longer followed.
    """

    def __init__(self, on_end: Callable[[Call], None]) -> None:
        self.open: dict[bytes, Call] = {}
        """The goals by their id.

        A goal that the status topic has ended stays here, since its result may still be fetched.
        """
        self._on_end = on_end
        self._ended: dict[bytes, bool] = {}
        self._running: dict[str, dict[bytes, bool]] = {}
        """For each action, the ids of the goals that have no outcome yet."""

    def request(self, call: Call) -> None:
        """Take a request to one of an action's services."""
        request = call.request
        if request is None or call.name.endswith("/cancel_goal"):
            return
        goal = self._goal(request.writer, request.body, request.at)
        if goal and call.name.endswith("/send_goal"):
            self._keep(replace(goal, start=request.at, request=request, client=request.writer, has_start=True))
        elif goal:
            self._keep(replace(goal, client=goal.client or request.writer))

    def answer(self, call: Call) -> None:
        """Take a call to one of an action's services that has ended."""
        reply = call.reply
        goal = self.open.get(call.request.body[:GOAL_ID_SIZE]) if call.request else None
        if reply is None or goal is None:
            return
        if call.asks_for_result and (outcome := OUTCOMES.get(reply.body[:1])):
            self._end(goal, reply, outcome)
        elif call.name.endswith("/send_goal") and reply.body[:1] == b"\0":
            self._end(goal, reply, "rejected")
        else:
            self._keep(replace(goal, server=reply.writer))

    def feedback(self, writer: Origin, sample: scan.Sample) -> None:
        at = Moment(sample.time, sample.frame)
        if sample.is_plain_cdr() and (goal := self._goal(writer, sample.payload[4:], at)):
            self._keep(replace(goal, server=writer, feedback=(goal.feedback or 0) + 1))

    def status(self, writer: Origin, sample: scan.Sample) -> None:
        """Take a list of the statuses of a server's goals. It ends the goals whose result nobody fetches."""
        payload, running = sample.payload, self._running.get(ros.action_name(writer.topic) or "", {})
        for goal_id in list(running):
            if outcome := OUTCOMES.get(_status(payload, goal_id)):
                end = Moment(sample.time, sample.frame)
                self._keep(replace(self.open[goal_id], server=writer, outcome=outcome, end=end))
                del running[goal_id]

    def _goal(self, writer: Origin, body: bytes, at: Moment) -> Call | None:
        """The goal whose id a message starts with, or None if that goal has ended."""
        goal_id = body[:GOAL_ID_SIZE]
        if len(goal_id) < GOAL_ID_SIZE or goal_id in self._ended:
            return None
        if goal_id in self.open:
            return self.open[goal_id]
        name = ros.action_name(writer.topic) or writer.name
        self._running.setdefault(name, {})[goal_id] = True
        return Call("action", name, writer.domain, at, None, None, goal_id=goal_id, feedback=0, has_start=False)

    def _keep(self, goal: Call) -> None:
        self.open[goal.goal_id or b""] = goal
        if len(self.open) > MAX_OPEN_CALLS:
            self._make_room()

    def _make_room(self) -> None:
        """Keep only a count of some goals.

        Goals that have ended, and whose result nobody has fetched, are chosen first.
        """
        goals = list(self.open.values())
        kept = most_telling(goals, with_room(MAX_OPEN_CALLS), attrgetter("service_key"), lambda goal: not goal.end)
        self.open = {goal.goal_id or b"": goal for goal in kept}
        for goal in goals:
            if goal.goal_id not in self.open:
                self._close(goal)

    def _end(self, goal: Call, reply: Message, outcome: str) -> None:
        del self.open[goal.goal_id or b""]
        self._close(replace(goal, server=reply.writer, reply=reply, end=reply.at, outcome=outcome))

    def _close(self, goal: Call) -> None:
        goal_id = goal.goal_id or b""
        self._running[goal.name].pop(goal_id, None)
        put_bounded(self._ended, goal_id, True, REMEMBERED_GOALS)
        self._on_end(goal)
