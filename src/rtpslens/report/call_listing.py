"""The list of service calls and action goals, as text or as JSON lines."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from ..common.selection import Owner, Selection
from ..common.terminal import printable
from ..model import Endpoint, System
from ..model.ros.calls import Call, Message
from ..payload import standard
from ..payload.types import UnusableType
from ..wire import ros
from . import ros_records
from .ros import call_record

_HEADINGS = ("start", "name", "client", "server", "duration", "outcome")


class ListedCall(NamedTuple):
    record: ros_records.Call
    call: Call


def listed_calls(system: System, ended: Iterable[Call], selection: Selection) -> list[ListedCall]:
    """The calls that have ended and those that are still open, in the order in which they started."""
    calls: list[tuple[Call, Sequence[Endpoint]]] = [(call, ()) for call in ended]
    calls += [(call, service.servers) for service in system.ros.services for call in service.unfinished]
    return [
        ListedCall(call_record(system, call, servers), call)
        for call, servers in sorted(calls, key=lambda pair: pair[0].start)
        if _is_selected(system, call, servers, selection)
    ]


def _is_selected(system: System, call: Call, servers: Sequence[Endpoint], selection: Selection) -> bool:
    if not selection:
        return True
    parts = [f"{call.name}/_action/{part}" for part in ros.ACTION_PARTS] if call.kind == "action" else [call.name]
    if not selection.has_topic(name for part in parts for t in ros.service_topics(part) for name in ros.topic_names(t)):
        return False
    ends = filter(None, (system.ros.endpoint(call.client), system.ros.endpoint(call.server), *servers))
    return not selection.nodes or any(
        selection.has_endpoint(
            Owner(end.participant.prefix.hex(), end.participant.name, end.participant.nodes), end.node
        )
        for end in ends
    )


def why_no_calls(system: System) -> str:
    if any(endpoint.topic is None for endpoint in system.endpoints):
        return "The capture shows no call. It lacks some announcements, so start it before the nodes, or add --ask."
    if any(participant.offers_shared_memory for participant in system.participants):
        return "The capture shows no call. Calls within one host go through shared memory, where no capture sees them."
    return "The capture shows no call."


def _value(message: Message | None) -> Any:
    if message is None:
        return None
    try:
        return standard.decode(ros.ros_type(message.writer.type or "") or "", message.payload, message.header_size)
    except UnusableType:
        return None


def json_line(listed: ListedCall, values: bool) -> str:
    row = msgspec.structs.asdict(listed.record)
    if values:
        row.update(request=_value(listed.call.request), reply=_value(listed.call.reply))
    return msgspec.json.encode(row).decode()


def _cells(record: ros_records.Call) -> tuple[str, ...]:
    took = "" if record.duration is None else f"{record.duration * 1000:,.1f} ms"
    outcome = record.outcome
    if record.goal_id:
        outcome += f", {record.feedback} feedback, goal {record.goal_id[:8]}"
    cells = f"{record.start:.3f}", record.name, record.client or "?", record.server or "?", took, outcome
    return tuple(map(printable, cells))


def text_lines(calls: list[ListedCall], values: bool) -> Iterator[str]:
    if not calls:
        return
    rows = [_cells(listed.record) for listed in calls]
    start, name, client, server, took, _ = (max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True))
    layout = f"{{:>{start}}}  {{:{name}}}  {{:{client}}}  {{:{server}}}  {{:>{took}}}  {{}}"
    yield layout.format(*_HEADINGS)
    for listed, row in zip(calls, rows, strict=True):
        yield layout.format(*row)
        labels = ("goal", "result") if listed.call.kind == "action" else ("request", "reply")
        for label, message in zip(labels, (listed.call.request, listed.call.reply), strict=True):
            if values and message:
                yield printable(f"{'':{start}}    {label}: {_value(message)}")
