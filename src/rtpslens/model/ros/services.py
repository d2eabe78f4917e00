"""The services and actions of a snapshot, with what became of their calls."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ... import scan
from ...wire import ros
from ..coverage import CaptureCoverage
from ..participants import SECOND, Endpoint, Participant
from ..spans import without
from ..timing_cadence import Spread, spread_of
from ..topology import Topology
from .calls import Call, Sums

#: A call is unanswered once it is this many times as old as its service's slowest answer, and at least this old.
SLOWEST_MULTIPLE = 3
LEAST_WAIT = 2 * SECOND
#: The same, for the first such call of a service that has answered nothing to show its usual delay.
FIRST_WAIT = 5 * SECOND
#: A reply leaves so many packets: itself, a HEARTBEAT and an ACKNACK.
REPLY_PACKETS = 3


class Totals(NamedTuple):
    """An unchanging copy of `Sums`."""

    outcomes: Mapping[str, int] = {}
    durations: Spread | None = None
    recent: tuple[Call, ...] = ()
    aborted: tuple[Call, ...] = ()

    @classmethod
    def of(cls, sums: Sums) -> "Totals":
        return cls(dict(sums.outcomes), spread_of(sums.durations), tuple(sums.recent), tuple(sums.aborted))


class OpenCall(NamedTuple):
    """A request to which the capture holds no reply."""

    call: Call
    """Its outcome is `unanswered` or `pending`."""
    client: Endpoint
    acknowledgements: dict[Endpoint, int]
    """The servers' readers that acknowledged the request, each with the frame of its latest ACKNACK."""
    waited: int
    """For how long the capture watched while the client could have had the reply."""
    is_watched: bool
    """Whether the replies of its servers were being read."""
    is_overdue: bool
    doubt: str | None
    """Why the capture may lack the reply all the same."""


class Service:
    """A service, or an action with its three services and two topics."""

    def __init__(self, kind: Literal["service", "action"], name: str, domain: int | None) -> None:
        self.kind, self.name, self.domain = kind, name, domain
        self.endpoints: list[Endpoint] = []
        self.totals = Totals()
        self.open_calls: list[OpenCall] = []
        """Of an action, the goals and the cancellations that were neither accepted nor rejected."""
        self.open_goals: list[Call] = []
        """Those without a result. The status topic may have given one its outcome."""

    def _of_requests(self, kind: str) -> list[Endpoint]:
        topic, _ = ros.service_topics(f"{self.name}/_action/send_goal" if self.kind == "action" else self.name)
        return [endpoint for endpoint in self.endpoints if endpoint.topic == topic and endpoint.kind == kind]

    @cached_property
    def servers(self) -> list[Endpoint]:
        """The readers of its requests or goals."""
        return self._of_requests("reader")

    @cached_property
    def clients(self) -> list[Endpoint]:
        """The writers of its requests or goals."""
        return self._of_requests("writer")

    @cached_property
    def _by_place(self) -> dict[tuple[Participant, str | None], list[Endpoint]]:
        found: dict[tuple[Participant, str | None], list[Endpoint]] = {}
        for endpoint in self.endpoints:
            found.setdefault((endpoint.participant, endpoint.topic), []).append(endpoint)
        return found

    def reply_ends(self, request_end: Endpoint) -> list[Endpoint]:
        """The reply writers beside a server's reader, or the reply readers beside a client's writer."""
        _, topic = ros.service_topics(request_end.topic_name or "")
        beside = self._by_place.get((request_end.participant, topic), [])
        return [endpoint for endpoint in beside if endpoint.kind != request_end.kind]

    @property
    def type(self) -> str | None:
        for endpoint in (*self.servers, *self.clients):
            if name := ros.ros_type(endpoint.type or ""):
                return name.removesuffix("_Request").removesuffix("_SendGoal")
        return None

    @property
    def is_stock(self) -> bool:
        return self.kind == "service" and ros.is_stock_name(self.name)

    @property
    def unfinished(self) -> list[Call]:
        """The calls or goals that are not in `totals`."""
        return self.open_goals if self.kind == "action" else [waiting.call for waiting in self.open_calls]

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(self.totals.outcomes) + Counter(call.outcome for call in self.unfinished)

    @property
    def slowest(self) -> int | None:
        return self.totals.durations.max if self.totals.durations else None

    @property
    def aborted(self) -> list[Call]:
        """The latest aborted goals."""
        return [*self.totals.aborted, *(goal for goal in self.open_goals if goal.outcome == "aborted")]


def services_of(endpoints: Iterable[Endpoint]) -> dict[Endpoint, Service]:
    """The service or the action of each endpoint that has one."""
    services: dict[tuple[bool, str, int | None], Service] = {}
    found = {}
    for endpoint in endpoints:
        action = ros.action_name(endpoint.topic)
        if action or ros.is_service(endpoint.topic):
            name, domain = action or endpoint.topic_name or "", endpoint.participant.domain
            key = (bool(action), name, domain)
            if key not in services:
                services[key] = Service("action" if action else "service", name, domain)
            services[key].endpoints.append(endpoint)
            found[endpoint] = services[key]
    return found


class CallJudge:
    """Decides whether a call without a reply is unanswered, or may still be answered or have been."""

    def __init__(self, topology: Topology, coverage: CaptureCoverage) -> None:
        self._by_stats, self._proxies, self._window = topology.by_stats, topology.proxies, topology.window
        self._coverage = coverage
        self._lacks_replies: dict[Endpoint, bool] = {}
        self._doubts: dict[tuple[Endpoint, Participant, int], str | None] = {}

    def open_call(self, service: Service, call: Call, client: Endpoint) -> OpenCall:
        acknowledgements = self._acknowledgements(client, call)
        participant = client.participant
        ends = [self._window.until(participant), participant.last.time + participant.period]
        ends += [moment.time for moment in (client.removed, participant.disposed) if moment]
        waited = self._window.between(call.start.time, max(min(ends), call.start.time))
        servers = list(acknowledgements) or [server for server in service.servers if server.together(client)]
        is_watched = bool(servers) and all(self._would_see_reply(service, call, server) for server in servers)
        slowest = service.slowest if service.kind == "service" else None
        is_failing = bool(service.open_calls) and service.open_calls[0].is_overdue
        patience = FIRST_WAIT if slowest is None and not is_failing else LEAST_WAIT
        patience = max(patience, SLOWEST_MULTIPLE * (slowest or 0))
        is_overdue = is_watched and waited >= patience
        writers = (writer for server in servers for writer in service.reply_ends(server))
        doubt = next(filter(None, (self._doubt(writer, participant, call.start.time) for writer in writers)), None)
        if is_overdue and not doubt:
            call = replace(call, outcome="unanswered")
        return OpenCall(call, client, acknowledgements, waited, is_watched, is_overdue, doubt)

    def _doubt(self, writer: Endpoint, client: Participant, time: int) -> str | None:
        """A hole in a writer's numbers may be the reply. Without one, every sign of the reply must have been lost."""
        start = time - time % SECOND
        if (writer, client, start) not in self._doubts:
            state, server = writer.writer_state, writer.participant
            highest = max([state.offered, *(proxy.base - 1 for proxy in self._proxies_of(writer))]) if state else 0
            if state and without(
                [(1, max(highest + 1, state.seen.end))], state.complete.spans(), state.skipped.spans()
            ):
                doubt = self._coverage.doubt(server, client, start)
            else:
                doubt = self._coverage.doubt_of_answers(server, start, self._window.ended, REPLY_PACKETS)
            self._doubts[writer, client, start] = doubt
        return self._doubts[writer, client, start]

    def _proxies_of(self, writer: Endpoint) -> list[scan.ReaderProxy]:
        return self._proxies.get(writer.writer_state, []) if writer.writer_state else []

    def _acknowledgements(self, client: Endpoint, call: Call) -> dict[Endpoint, int]:
        found, sn = {}, call.request.sn if call.request else 0
        for proxy in self._proxies_of(client):
            server = self._by_stats[proxy.reader].endpoints.get(proxy.entity)
            # A server that came later acknowledges the requests that it was told to skip.
            if server and sn < proxy.base and (proxy.floor <= sn or server.seen <= call.start):
                found[server] = proxy.last_frame
        return found

    def _would_see_reply(self, service: Service, call: Call, server: Endpoint) -> bool:
        """Whether the server's replies were being read, and the capture lacks none that a client acknowledged."""
        writers = service.reply_ends(server)
        for writer in writers:
            state = writer.writer_state
            if (
                state
                and state.samples
                and writer.announced
                and max(state.first, call.start.time) < writer.announced.time
            ):
                return False
            if state and writer not in self._lacks_replies:
                held = state.complete.spans(), state.skipped.spans()
                acknowledged = (
                    [(max(proxy.floor, 1), proxy.base)] for proxy in self._proxies_of(writer) if proxy.base > 1
                )
                self._lacks_replies[writer] = any(without(spans, *held) for spans in acknowledged)
        return bool(writers) and not any(self._lacks_replies.get(writer) for writer in writers)
