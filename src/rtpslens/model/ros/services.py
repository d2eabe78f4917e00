"""The services and actions of a snapshot, with what became of their calls."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal

from msgspec import Struct as Record

from ...wire import ros
from ..basics.participants import Endpoint, Participant
from ..timing.cadence import Spread, spread_of
from .calls import Call, Sums


class Totals(Record, frozen=True):
    """An unchanging copy of `Sums`."""

    outcomes: Mapping[str, int] = {}
    durations: Spread | None = None
    recent: tuple[Call, ...] = ()
    aborted: tuple[Call, ...] = ()

    @classmethod
    def of(cls, sums: Sums) -> "Totals":
        return cls(dict(sums.outcomes), spread_of(sums.durations), tuple(sums.recent), tuple(sums.aborted))


class OpenCall(Record, frozen=True):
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
    """Why the capture may lack the reply, even if it was sent."""
    has_missed_reply: bool = False
    """Its server has since written a reply that a sample of shared memory missed."""


class Service:
    """A service, or an action with its three services and two topics."""

    def __init__(self, kind: Literal["service", "action"], name: str, domain: int | None) -> None:
        self.kind, self.name, self.domain = kind, name, domain
        self.endpoints: list[Endpoint] = []
        self.totals = Totals()
        self.open_calls: list[OpenCall] = []
        """For an action, these are the goals and the cancellations that were neither accepted nor rejected, and the
        requests for the results of goals that have ended.
        """
        self.open_goals: list[Call] = []
        """The goals without a result. The status topic may still have given such a goal its outcome."""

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
        """Return the reply writers that belong with a server's reader, or the reply readers that belong with a
        client's writer.
        """
        _, topic = ros.service_topics(request_end.topic_name or "")
        beside = self._by_place.get((request_end.participant, topic), [])
        return [endpoint for endpoint in beside if endpoint.kind != request_end.kind]

    def has_replied(self, server: Endpoint) -> bool:
        """Whether a server's HEARTBEATs show a reply, which may be older than the capture."""
        return any(writer.writer_state and writer.writer_state.offered for writer in self.reply_ends(server))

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
        outcomes = Counter(self.totals.outcomes)
        for call in self.unfinished:
            outcomes[call.outcome] += call.count
        return outcomes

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
