"""The last state that the capture shows of each lifecycle node."""

from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct as Record

from ...wire import ros
from ..basics.participants import Endpoint, Moment
from ..breaks.mute_nodes import endpoints_beside, is_own
from ..ros.changes import TRANSITION_STATES
from ..system import System
from ..thresholds import STALL_TIMEOUT
from .executors import answers_of
from .servers import knows_writers_for

#: The primary states, by their ids in `lifecycle_msgs/State`.
STATES = {1: "unconfigured", 2: "inactive", 3: "active", 4: "finalized"}
_STATE_AFTER = dict(TRANSITION_STATES.values())


class State(Record, frozen=True):
    name: str
    at: Moment
    proof: str


class ManagedNode(Record, frozen=True):
    name: str
    server: Endpoint
    """Its reader of the requests of `change_state`."""
    state: State | None
    has_failed: bool
    """Its last transition failed."""
    is_unmanaged: bool
    """The capture has watched it from its start, and nobody has had a client of its `change_state`."""
    awaited_by: list[Endpoint]
    """If it looks unconfigured, the subscriptions to topics in its namespace that nobody publishes."""


def managed_nodes(system: System) -> list[ManagedNode]:
    return system.once(_managed_nodes)


def _managed_nodes(system: System) -> list[ManagedNode]:
    found = []
    services = {(service.name, service.domain): service for service in system.ros.services}
    for (service_name, domain), control in services.items():
        name, _, last = service_name.rpartition("/")
        if last != "change_state" or len(control.servers) != 1:
            continue
        server = control.servers[0]
        if ros.ros_type(server.type or "") != "lifecycle_msgs/srv/ChangeState_Request":
            continue
        changes = [
            change
            for change in system.ros.changes
            if change.kind == "lifecycle" and change.node == name and change.witness.stats is server.participant.stats
        ]
        states = [
            State(_STATE_AFTER[change.name], change.at, f"its transition `{change.name}` succeeds")
            for change in changes
            if change.succeeded and change.name in _STATE_AFTER
        ]
        if query := services.get((f"{name}/get_state", domain)):
            replies = (call.reply for call in query.totals.recent if call.reply and call.reply.body)
            states += [
                State(STATES[reply.body[0]], reply.at, "its answer to `get_state`")
                for reply in replies
                if reply.body[0] in STATES
            ]
        states += _asked_state(system, server)
        state = max(states, key=lambda state: state.at, default=None)
        has_failed = bool(changes) and not changes[-1].succeeded
        is_watched = server.participant.is_new and system.coverage.knows_all("writer", domain)
        is_left_alone = not (changes or control.clients) and (state is None or state.name == "unconfigured")
        awaited_by = _awaiting(system, name, server) if is_left_alone else []
        found.append(ManagedNode(name, server, state, has_failed, is_watched and not control.clients, awaited_by))
    return found


def _asked_state(system: System, server: Endpoint) -> Iterator[State]:
    """Yield the state that a node gave `--ask-nodes`, unless it may only have been on its way to `active`.

    A manager in the node's own process changes the state unseen. Endpoints that appear later are a sign of that.
    """
    replies = [each for each in answers_of(system, server) if each.writer.name.endswith("/get_state")]
    if not replies or not (name := STATES.get(int.from_bytes(replies[-1].body[:1], "big"))):
        return
    last, *_ = same = list(takewhile(lambda each: each.body[:1] == replies[-1].body[:1], reversed(replies)))
    has_changed = any(is_own(each) and each.seen > last.at for each in endpoints_beside(server))
    if name == "active" or (last.at.time - same[-1].at.time >= STALL_TIMEOUT and not has_changed):
        yield State(name, same[-1].at, "its answer to `get_state`")


def _awaiting(system: System, name: str, server: Endpoint) -> list[Endpoint]:
    """A lifecycle node usually makes its topics when it is configured, so one that has none was never configured."""
    namespace, participant = name.rpartition("/")[0], server.participant
    if not namespace or any(is_own(each) and each.node in (name, None) for each in participant.endpoints.values()):
        return []
    return [
        reader
        for topic, (writers, readers) in system.topics.items()
        if not writers and topic.startswith(f"rt{namespace}/")
        for reader in readers
        if is_own(reader) and reader.participant.domain == participant.domain and knows_writers_for(system, reader)
    ]
