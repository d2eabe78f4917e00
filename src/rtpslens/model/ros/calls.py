"""Pairs the requests of ROS 2's services with their replies, and sums the calls up."""

import itertools
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from operator import attrgetter
from typing import Literal, TypeAlias, TypeVar

from msgspec import Struct as Record
from msgspec.structs import replace

from ... import scan
from ...wire import ros
from ..basics.participants import OVERLAP, Moment
from ..basics.retention import most_telling, with_room
from .origins import Origin

#: Calls, or goals, that are followed one by one. Past it, the older calls of the busiest services are kept as a count.
MAX_OPEN_CALLS = 20_000
#: The ids of those calls are kept for a late reply, in this many groups of up to some thousands.
MAX_ID_GROUPS = 256
#: Replies that wait for their request, whose writer may be announced later than theirs.
MAX_EARLY_REPLIES = 1024
RECENT_CALLS = 5
#: The failed goals that are kept of each action.
RECENT_FAILURES = 20

#: A client's GUID and its request's sequence number, or the bytes of a service header and 0.
RequestId: TypeAlias = tuple[bytes, int]
#: A service's or an action's kind, name and announced domain.
ServiceKey: TypeAlias = tuple[str, str, int | None]
_K = TypeVar("_K")
_V = TypeVar("_V")


def put_bounded(held: dict[_K, _V], key: _K, value: _V, most: int) -> None:
    """Add an entry. If there are then more than `most`, remove the oldest."""
    held[key] = value
    if len(held) > most:
        del held[next(iter(held))]


class Message(Record, frozen=True, gc=False):
    """A request or a reply. Only the start of its payload is kept, unless values were asked for."""

    writer: Origin
    sn: int
    at: Moment
    payload: bytes
    header_size: int
    related_guid: bytes | None
    """In a request of rmw_fastrtps, the client's reader of replies."""
    is_plain_cdr: bool

    @property
    def body(self) -> bytes:
        """The message's own members, or nothing if they cannot be read."""
        return self.payload[4 + self.header_size :] if self.is_plain_cdr else b""


class Call(Record, frozen=True, gc=False):
    """A call of a service, or a goal of an action."""

    kind: Literal["service", "action"]
    name: str
    domain: int | None
    start: Moment
    request: Message | None
    client: Origin | None
    server: Origin | None = None
    reply: Message | None = None
    """The reply, or a goal's result."""
    end: Moment | None = None
    outcome: str = "pending"
    goal_id: bytes | None = None
    feedback: int | None = None
    has_start: bool = True
    """False for a goal that was sent before the capture began. Its `start` is then its first sight."""
    count: int = 1
    """If this is more than 1, the record stands for that many unanswered calls of one client, and describes the last
    of them.
    """

    @property
    def duration(self) -> int | None:
        return self.end.time - self.start.time if self.end and self.has_start else None

    @property
    def asks_for_result(self) -> bool:
        return self.name.endswith("/_action/get_result")

    @property
    def service_key(self) -> ServiceKey:
        return self.kind, self.name, self.domain


class Sums(Record, frozen=True):
    """The calls of one service, or the goals of one action, that are no longer followed."""

    outcomes: Counter[str]
    durations: scan.Distribution
    recent: deque[Call]
    aborted: deque[Call]


class CallSummary:
    """Sums up each call that has ended, in flat memory."""

    def __init__(self) -> None:
        self.sums: dict[ServiceKey, Sums] = {}
        self.on_call: Callable[[Call], None] = lambda call: None
        """Is called with each call that has ended."""

    def add(self, call: Call) -> None:
        if (sums := self.sums.get(call.service_key)) is None:
            recent, aborted = deque[Call](maxlen=RECENT_CALLS), deque[Call](maxlen=RECENT_FAILURES)
            sums = self.sums[call.service_key] = Sums(Counter(), scan.Distribution(), recent, aborted)
        sums.outcomes[call.outcome] += 1
        sums.recent.append(call)
        if call.duration is not None:
            sums.durations.add(call.duration)
        if call.outcome == "aborted":
            sums.aborted.append(call)
        self.on_call(call)


class CallTracker:
    """Matches requests with replies.

    `on_request` is called with each request, and `on_end` with each call that is answered.
    """

    def __init__(self, on_request: Callable[[Call], None], on_end: Callable[[Call], None]) -> None:
        self.open: dict[RequestId, Call] = {}
        self.asked: dict[RequestId, Call] = {}
        """The calls that rtpslens itself made, answered or not. They are in no sum and no listing."""
        self.keeps_each_call = False
        """Whether every call is kept. If so, `open` has no limit."""
        self._counted: dict[Origin | None, Call] = {}
        """For each client, the calls that were taken out of `open` to keep it small."""
        self._counted_ids: deque[tuple[Origin | None, array[int]]] = deque(maxlen=MAX_ID_GROUPS)
        """The sorted hashes of the ids of the calls in `_counted`."""
        self._unused_numbers = itertools.count(-1, -1)
        self._on_request, self._on_end = on_request, on_end
        self._early_replies: dict[RequestId, Message] = {}
        self._request_writers: dict[bytes, bytes] = {}
        """The GUID of each client's writer, by that of its reader. A reply of rmw_fastrtps names the reader."""

    def request(self, writer: Origin, kept: int, sample: scan.Sample) -> None:
        """Take a sample of a client's writer, and keep the first `kept` bytes of its payload."""
        if not sample.has_data:
            return
        request, guid = _message(writer, kept, sample), sample.guid
        identity = (ros.request_identity(request.payload, request.header_size), 0)
        if not request.header_size:
            identity = (guid, request.sn)
        if request.related_guid:
            put_bounded(self._request_writers, request.related_guid, guid, MAX_OPEN_CALLS)
        call = Call("service", writer.name, writer.domain, request.at, request, writer)
        if writer.is_asker:
            put_bounded(self.asked, identity, call, MAX_OPEN_CALLS)
            return
        self._on_request(call)
        replies = self._early_replies
        reply = replies.pop(identity, None) or replies.pop((request.related_guid or guid, request.sn), None)
        if reply and reply.at.time >= request.at.time - OVERLAP:  # a poll of shared memory can find it first
            self._answer(call, replace(reply, at=Moment(max(reply.at.time, request.at.time), reply.at.frame)))
            return
        if earlier := self.open.pop(identity, None):  # of a client that has restarted under the same GUID
            self.open[guid, next(self._unused_numbers)] = earlier
        self.open[identity] = call
        if len(self.open) > MAX_OPEN_CALLS and not self.keeps_each_call:
            self._make_room()

    def _make_room(self) -> None:
        """Keep only a count of the older calls of the busiest services, so that they are still judged at the end."""
        entries, ids = list(self.open.items()), defaultdict(list)
        self.open = dict(most_telling(entries, with_room(MAX_OPEN_CALLS), lambda entry: entry[1].service_key))
        for identity, call in entries:
            if identity not in self.open:
                earlier = self._counted.get(call.client)
                self._counted[call.client] = replace(call, count=earlier.count + 1) if earlier else call
                ids[call.client].append(hash(identity))
        self._counted_ids.extend((client, array("q", sorted(hashes))) for client, hashes in ids.items())

    def _take_counted(self, identity: RequestId, name: str) -> Call | None:
        """Take the call that a late reply answers out of its client's count.

        The start of that call is no longer known.
        """
        digest = hash(identity)
        for client, hashes in self._counted_ids:
            at, counted = bisect_left(hashes, digest), self._counted.get(client)
            if counted and counted.name == name and digest in hashes[at : at + 1]:
                del hashes[at]
                self._counted[client] = replace(counted, count=counted.count - 1)
                return replace(counted, count=1, request=None, has_start=False)
        return None

    def without_reply(self) -> list[Call]:
        """Return the calls that have had no reply, in order of time."""
        counted = (call for call in self._counted.values() if call.count)
        return sorted([*self.open.values(), *counted], key=attrgetter("start"))

    def retain(self, is_kept: Callable[[Origin], bool]) -> None:
        self._counted = {client: call for client, call in self._counted.items() if client and is_kept(client)}

    def reply(self, writer: Origin, kept: int, sample: scan.Sample) -> None:
        if not sample.has_data:
            return
        reply = _message(writer, kept, sample)
        if reply.header_size:
            identity = (ros.request_identity(reply.payload, reply.header_size), 0)
        elif related := sample.qos.related:
            guid, sn = related
            identity = (self._request_writers.get(guid, guid), sn)
        else:
            return
        call = self.open.get(identity)
        if call and call.name == writer.name:
            self._answer(self.open.pop(identity), reply)
        elif asked := self.asked.get(identity):
            self.asked[identity] = _answered(asked, reply)
        elif counted := self._take_counted(identity, writer.name):
            self._answer(counted, reply)
        else:
            put_bounded(self._early_replies, identity, reply, MAX_EARLY_REPLIES)

    def _answer(self, call: Call, reply: Message) -> None:
        self._on_end(_answered(call, reply))


def _answered(call: Call, reply: Message) -> Call:
    return replace(call, server=reply.writer, reply=reply, end=reply.at, outcome="answered")


def _message(writer: Origin, kept: int, sample: scan.Sample) -> Message:
    payload, related_guid = sample.payload[:kept], None
    if related := sample.qos.related:
        related_guid, _ = related
    vendor_id = sample.vendor.to_bytes(2, "big")
    header_size = ros.service_header_size(writer.topic, vendor_id, sample.guid, sample.sn, payload, bool(related))
    at = Moment(sample.time, sample.frame)
    return Message(writer, sample.sn, at, payload, header_size, related_guid, sample.is_plain_cdr())
