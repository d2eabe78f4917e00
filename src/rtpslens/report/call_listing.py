"""The list of service calls and action goals, as text or as JSON lines."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec

from ..common.selection import Selection
from ..common.terminal import printable
from ..model import Endpoint, System, Tracker
from ..model.basics.sampling import is_sampled
from ..model.matching.types import writer_type
from ..model.ros.calls import Call, Message
from ..model.ros.nodes import owner_names
from ..payload import text
from ..payload.cdr import Misfit
from ..payload.library import TypeLibrary
from ..payload.types import Type
from ..wire import ros
from . import ros_records
from .records import to_json
from .ros import call_record


@cache
def names_of(kind: str, name: str) -> frozenset[str | None]:
    """Every name by which `--topic` can ask for a service or an action."""
    services = [f"{name}/_action/{part}" for part in ros.ACTION_PARTS] if kind == "action" else [name]
    topics = (topic for service in services for topic in ros.service_topics(service))
    return frozenset(each for topic in topics for each in ros.topic_names(topic))


class CallWithValues(ros_records.Call):
    """A call of a service, or a goal of an action, with what it carried."""

    request: Any = None
    """The request or the goal. None unless values were asked for and could be decoded."""
    reply: Any = None
    """The reply or the result, likewise."""


class CallKeeper:
    """Keeps the selected calls during an analysis, which would otherwise keep only their sums."""

    def __init__(
        self, selection: Selection, library: TypeLibrary | None, on_call: Callable[[Call], None] = lambda call: None
    ) -> None:
        self._selection, self._library, self._on_call = selection, library, on_call
        self._ended: list[Call] = []

    def prepare(self, tracker: Tracker) -> None:
        self._ended.clear()
        tracker.ros.calls.keeps_each_call = True
        tracker.ros.keeps_values, tracker.ros.summary.on_call = self._library is not None, self._keep

    def _keep(self, call: Call) -> None:
        if self._selection.has_topic(names_of(call.kind, call.name)):
            self._ended.append(call if self._library else msgspec.structs.replace(call, request=None, reply=None))
            self._on_call(call)

    def listing(self, system: System) -> "CallListing":
        return CallListing(system, self._ended, self._selection, self._library)


class CallListing:
    """The calls that have ended and those that are still open, in the order in which they started.

    With a `library` of types, each is shown with its request and its reply.
    """

    def __init__(
        self, system: System, ended: Sequence[Call], selection: Selection, library: TypeLibrary | None
    ) -> None:
        self._system, self._selection, self._library = system, selection, library
        self._servers = {call: service.servers for service in system.ros.services for call in service.unfinished}
        self.calls = sorted(filter(self._is_selected, (*ended, *self._servers)), key=attrgetter("start"))
        self._problems: dict[str, str] = {}
        """Why a service's values could not be decoded."""

    def _possible_servers(self, call: Call) -> Sequence[Endpoint]:
        return self._servers.get(call, ()) if call.server is None else ()

    def _is_selected(self, call: Call) -> bool:
        selection, endpoint = self._selection, self._system.ros.endpoint
        if not selection.has_topic(names_of(call.kind, call.name)):
            return False
        return not selection.nodes or any(
            selection.has_endpoint(owner_names(end.participant), end.node)
            for end in (endpoint(call.client), endpoint(call.server), *self._possible_servers(call))
            if end
        )

    def _record(self, call: Call) -> ros_records.Call:
        return call_record(self._system, call, self._possible_servers(call))

    def _decoded(self, call: Call, message: Message | None, for_json: bool) -> tuple[Any, Type] | None:
        """Return a decoded request or reply, and its type. For an action, return only the user's own goal or result."""
        writer = self._system.ros.endpoint(message.writer) if message else None
        known = writer_type(writer, self._library) if writer and self._library else None
        if message is None or known is None:
            return None
        try:
            value = known.decode(message.payload, skip=message.header_size, for_json=for_json)
        except Misfit as misfit:
            self._problems.setdefault(call.name, str(misfit))
            return None
        assert known.definition
        kind = known.definition.type
        if call.kind == "service":
            return value, kind
        parts = (member for member in kind.members if member.name in ("goal", "result"))
        return next(((value[member.name], member.type) for member in parts), None)

    def _with_values(self, call: Call, for_json: bool) -> CallWithValues:
        decoded = (self._decoded(call, message, for_json) for message in (call.request, call.reply))
        return CallWithValues(*msgspec.structs.astuple(self._record(call)), *(each and each[0] for each in decoded))

    def records(self) -> Iterator[CallWithValues]:
        return (self._with_values(call, for_json=False) for call in self.calls)

    def notes(self) -> list[str]:
        """Why values could not be decoded, once the calls have been listed."""
        return [f"{name} is not decoded: {problem}" for name, problem in self._problems.items()]

    def json_lines(self) -> Iterator[str]:
        for call in self.calls:
            row = self._with_values(call, for_json=True) if self._library else self._record(call)
            yield msgspec.json.format(to_json(row), indent=-1)

    def text_lines(self) -> Iterator[str]:
        if not self.calls:
            return
        headings = ("start", "name", "client", "server", "duration", "outcome")
        samples = {(call.name, call.client, call.server): call for call in self.calls}.values()
        longest = max(self.calls, key=lambda call: call.duration or 0)
        rows = [_cells(self._record(call)) for call in (*samples, longest, self.calls[-1])]
        start, name, client, server, took, _ = (max(map(len, column)) for column in zip(headings, *rows, strict=True))
        layout = f"{{:>{start}}}  {{:{name}}}  {{:{client}}}  {{:{server}}}  {{:>{took}}}  {{}}"
        yield layout.format(*headings)
        for call in self.calls:
            yield layout.format(*_cells(self._record(call)))
            if self._library:
                yield from (" " * (start + 4) + line for line in self._value_lines(call))

    def _value_lines(self, call: Call) -> Iterator[str]:
        labels = ("goal", "result") if call.kind == "action" else ("request", "reply")
        for label, message in zip(labels, (call.request, call.reply), strict=True):
            if decoded := self._decoded(call, message, for_json=False):
                yield printable(f"{label}: {text.inline(*decoded)}")


def _cells(record: ros_records.Call) -> tuple[str, ...]:
    took = "" if record.duration is None else f"{record.duration * 1000:,.1f} ms"
    outcome = record.outcome
    if record.goal_id:
        outcome += f", {record.feedback} feedback, goal {record.goal_id[:8]}"
    if record.began_earlier:
        outcome += ", begun earlier"
    name, client, server = (printable(cell or "?") for cell in (record.name, record.client, record.server))
    return f"{record.start:.3f}", name, client, server, took, outcome


def why_no_calls(system: System) -> str:
    if any(endpoint.topic is None for endpoint in system.endpoints):
        return "The capture shows no call. It lacks some announcements, so start it before the nodes, or add --ask."
    if any(at.kind == "missed" and ros.is_request(getattr(at.senders[0], "topic", None)) for at in system.breaks):
        return "No request was sent: one was written before the client had found its server. `analyze` has the details."
    if any(map(is_sampled, system.participants)):
        return (
            "The capture shows no call. Shared memory is only sampled, and a call right after a client starts is often"
            " missed. To see every call, start the client with FASTDDS_BUILTIN_TRANSPORTS=UDPv4, or use --run."
        )
    if any(participant.offers_shared_memory for participant in system.participants):
        return "The capture shows no call. Calls within one host use shared memory: sniff on that host with -i any."
    return "The capture shows no call."
