"""Collects changes of nodes' parameters and lifecycle states.

A change shows in the call that asks for it, in the event that the node publishes, or in both. Either may be missing:
an event is sent only if someone subscribes, and a node can change itself.
"""

from itertools import islice
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct as Record
from msgspec.structs import replace

from ... import scan
from ...wire import ros
from ..basics.participants import SECOND, Moment
from ..basics.retention import most_telling, with_room
from .calls import Call, Message
from .messages import decoded
from .origins import Origin

#: So many changes of parameters are kept, and as many transitions. Failures are the last to be dropped.
MAX_CHANGES = 500
#: A call's reply and an event that come this close together tell of one change.
SAME_CHANGE = SECOND // 2
#: The types of the services that ask for a change.
CHANGING_SERVICES = (
    "rcl_interfaces/srv/SetParameters",
    "rcl_interfaces/srv/SetParametersAtomically",
    "lifecycle_msgs/srv/ChangeState",
)

#: By their ids in `lifecycle_msgs/Transition`.
TRANSITIONS = {
    1: "configure",
    2: "cleanup",
    3: "activate",
    4: "deactivate",
    5: "shutdown",
    6: "shutdown",
    7: "shutdown",
}
#: For each state that a node passes through: its transition, and the state in which that succeeds.
TRANSITION_STATES = {
    "configuring": ("configure", "inactive"),
    "cleaningup": ("cleanup", "unconfigured"),
    "activating": ("activate", "active"),
    "deactivating": ("deactivate", "inactive"),
    "shuttingdown": ("shutdown", "finalized"),
}


class Change(Record, frozen=True):
    kind: Literal["parameter", "lifecycle"]
    node: str
    name: str
    """The name of the parameter or of the transition."""
    succeeded: bool
    at: Moment
    witness: Origin
    """The node's writer of the reply or of the event."""
    request: Message | None = None
    has_event: bool = False
    is_deletion: bool = False


def asks_for_change(writer: Origin) -> bool:
    """Whether a writer sends the requests or the replies of a service that changes a parameter or a state."""
    service, _, half = (ros.ros_type(writer.type or "") or "").rpartition("_")
    return service in CHANGING_SERVICES and half in ("Request", "Response")


def _decoded(message: Message) -> dict[str, Any]:
    return decoded(ros.ros_type(message.writer.type or "") or "", message.payload, message.header_size) or {}


class ChangeTracker:
    def __init__(self) -> None:
        self.parameters: list[Change] = []
        self.transitions: list[Change] = []
        self.left_out = 0

    def call(self, call: Call) -> None:
        """Take a call that has ended, of any service."""
        if call.request is None or call.reply is None:
            return
        if not (asks_for_change(call.request.writer) and asks_for_change(call.reply.writer)):
            return
        node = call.name.rpartition("/")[0]
        request, reply = _decoded(call.request), _decoded(call.reply)
        at, witness = call.reply.at, call.reply.writer
        if "transition" in request and "success" in reply:
            transition = request["transition"]  # rcl_lifecycle goes by the label, if there is one
            name = transition["label"] or TRANSITIONS.get(transition["id"], f"transition {transition['id']}")
            self._add(self.transitions, Change("lifecycle", node, name, reply["success"], at, witness, call.request))
        parameters = request.get("parameters", [])
        results = [reply["result"]] * len(parameters) if "result" in reply else reply.get("results", [])
        for parameter, result in zip(parameters, results, strict=False):
            change = Change("parameter", node, parameter["name"], result["successful"], at, witness, call.request)
            self._add(self.parameters, change)

    def parameter_event(self, writer: Origin, sample: scan.Sample) -> None:
        """New parameters are left out: each node declares its own as it starts."""
        payload = sample.payload
        event = decoded("rcl_interfaces/msg/ParameterEvent", payload) or {}
        at = Moment(sample.time, sample.frame)
        for member, is_deletion in (("changed_parameters", False), ("deleted_parameters", True)):
            for parameter in event.get(member, ()):
                change = Change(
                    "parameter", event["node"], parameter["name"], True, at, writer, None, True, is_deletion
                )
                self._add(self.parameters, change)

    def transition_event(self, writer: Origin, sample: scan.Sample) -> None:
        event = decoded("lifecycle_msgs/msg/TransitionEvent", sample.payload)
        if event and (passing := TRANSITION_STATES.get(event["start_state"]["label"])):
            name, aim = passing
            node, at = ros.lifecycle_node(writer.topic) or writer.name, Moment(sample.time, sample.frame)
            succeeded = event["goal_state"]["label"] == aim
            self._add(self.transitions, Change("lifecycle", node, name, succeeded, at, writer, has_event=True))

    def _add(self, changes: list[Change], new: Change) -> None:
        """Add a change. If the same change is already known from the other kind of message, complete that one."""
        for back, old in enumerate(islice(reversed(changes), 64), 1):
            is_other_half = old.request is None if new.request else not old.has_event
            is_same = (old.node, old.name, old.succeeded) == (new.node, new.name, new.succeeded)
            if is_other_half and is_same and abs(new.at.time - old.at.time) < SAME_CHANGE:
                is_deletion = old.is_deletion or new.is_deletion
                changes[-back] = replace(
                    old, request=old.request or new.request, has_event=True, is_deletion=is_deletion
                )
                return
        changes.append(new)
        if len(changes) > MAX_CHANGES:
            kind = attrgetter("node", "name", "succeeded")
            kept = most_telling(changes, with_room(MAX_CHANGES), kind, gravity=lambda change: not change.succeeded)
            self.left_out += len(changes) - len(kept)
            changes[:] = kept
