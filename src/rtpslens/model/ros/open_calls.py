"""Decides whether a call without a reply is unanswered, or may still be answered, or may have been unseen."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Protocol

from msgspec.structs import replace

from ... import scan
from ..basics.participants import OVERLAP, SECOND, Endpoint, Participant
from ..basics.sampling import has_missed_since, missed_share, unseen_share
from ..basics.spans import without
from ..basics.window import CaptureWindow
from ..thresholds import ANSWER_TIMEOUT, MISSED_BY_CHANCE, SLOWEST_REPLY_MULTIPLE, STALL_TIMEOUT
from .calls import Call
from .services import OpenCall, Service

#: A reply leaves so many packets: itself, a HEARTBEAT and an ACKNACK.
REPLY_PACKETS = 3
#: With this many open calls for each reply that a sample of shared memory missed, those replies do not excuse them all.
OUTNUMBERED = 3


class Flows(Protocol):
    """The part of `Topology` that is read here. `Topology` itself rests on this package's tracker."""

    @property
    def by_stats(self) -> Mapping[scan.ParticipantStats, Participant]: ...
    @property
    def proxies(self) -> Mapping[scan.WriterState, list[scan.ReaderProxy]]: ...
    @property
    def destinations(self) -> Mapping[scan.WriterState, list[scan.WriterDestination]]: ...
    @property
    def participants(self) -> list[Participant]: ...
    @property
    def window(self) -> CaptureWindow: ...


class Doubts(Protocol):
    """The part of `CaptureCoverage` that is read here."""

    def doubt(self, sender: Participant, receiver: Participant, start: int) -> str | None: ...
    def doubt_of_answers(self, sender: Participant, start: int, end: int, missing: int) -> str | None: ...
    def may_have_missed(self, sender: Participant, receiver: Participant, start: int) -> bool: ...


def was_there(server: Endpoint, call: Call) -> bool:
    """Whether a server can have been sent a request. Its own announcement may reach the capture later."""
    has_left = server.left is not None and server.left < call.start
    return server.participant.seen <= call.start and not has_left


def _lacks_any(state: scan.WriterState, start: int, end: int) -> bool:
    """Whether the capture lacks a sample with a number from `start` up to `end`, that no GAP skipped."""
    return start < end and bool(without([(start, end)], state.complete.spans(), state.skipped.spans()))


def _has_missed_reply(writer: Endpoint, call: Call) -> bool:
    """A poll of shared memory can come to a reply before its request, so a slightly earlier one counts too."""
    missed = writer.writer_state and writer.writer_state.missed
    return bool(missed and missed.last >= call.start.time - OVERLAP)


class CallJudge:
    def __init__(self, topology: Flows, coverage: Doubts, open_calls: Iterable[Call]) -> None:
        self._by_stats, self._proxies, self._window = topology.by_stats, topology.proxies, topology.window
        self._coverage, self._destinations = coverage, topology.destinations
        self._open_calls = Counter(call.name for call in open_calls)
        self._excused: Counter[Endpoint] = Counter()
        self._lacks_replies: dict[Endpoint, bool] = {}
        self._sampled_calls: Counter[Endpoint] = Counter()
        self._doubts: dict[tuple[Endpoint, Participant, int], str | None] = {}

    def open_call(self, service: Service, call: Call, client: Endpoint) -> OpenCall:
        acknowledgements, waited = self._acknowledgements(client, call), self._waited(client, call)
        servers = list(acknowledgements) or [server for server in service.servers if was_there(server, call)]
        beside = [service.reply_ends(server) for server in servers]
        writers = [writer for ends in beside for writer in ends]
        is_watched = bool(beside) and all(beside)
        is_watched = is_watched and all(self._is_read(writer, call, client, waited) for writer in writers)
        is_overdue = is_watched and waited >= self._patience(service)
        doubts = (
            self._doubt(writer, client.participant, call.start.time)
            for writer in writers
            if not self._is_sampled(writer, client)
        )
        doubt = next(filter(None, doubts), None)
        if is_overdue and not doubt:
            call = replace(call, outcome="unanswered")
        has_missed_reply = any(_has_missed_reply(writer, call) for writer in writers)
        return OpenCall(call, client, acknowledgements, waited, is_watched, is_overdue, doubt, has_missed_reply)

    @staticmethod
    def _patience(service: Service) -> int:
        slowest = service.slowest if service.kind == "service" else None
        if slowest is not None:
            return max(ANSWER_TIMEOUT, SLOWEST_REPLY_MULTIPLE * slowest)
        return ANSWER_TIMEOUT if service.open_calls and service.open_calls[0].is_overdue else STALL_TIMEOUT

    def _waited(self, client: Endpoint, call: Call) -> int:
        participant = client.participant
        end = min(self._window.until(participant), participant.last.time + participant.period)
        if client.left:
            end = min(end, client.left.time)
        return self._window.between(call.start.time, max(end, call.start.time))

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

    def _is_read(self, writer: Endpoint, call: Call, client: Endpoint, waited: int) -> bool:
        """Whether a writer's replies were being read, and the capture lacks none that a client acknowledged."""
        state, announced = writer.writer_state, writer.announced
        if state and state.samples and announced and max(state.first, call.start.time) < announced.time:
            return False
        if self._is_sampled(writer, client):
            return not self._may_have_missed_reply(writer, call, client, waited)
        if state is None:
            return True
        if writer not in self._lacks_replies:
            proxies = self._proxies_of(writer)
            self._lacks_replies[writer] = any(_lacks_any(state, max(proxy.floor, 1), proxy.base) for proxy in proxies)
        return not self._lacks_replies[writer]

    def _is_sampled(self, writer: Endpoint, client: Endpoint) -> bool:
        return self._coverage.may_have_missed(writer.participant, client.participant, 0)

    def _may_have_missed_reply(self, writer: Endpoint, call: Call, client: Endpoint, waited: int) -> bool:
        """Whether a sample of shared memory may have missed the reply. A writer's calls must come in order of time."""
        server, state = writer.participant.stats, writer.writer_state
        if not has_missed_since(server, call.start.time - OVERLAP):
            return False
        if state and _has_missed_reply(writer, call):
            # Each missed reply answers one call. If far more calls are open, then most of them had none.
            self._excused[writer] += 1
            is_outnumbered = self._open_calls[call.name] >= OUTNUMBERED * (state.missed.count + 1)
            if not is_outnumbered or self._excused[writer] <= state.missed.count:
                return True
        if state and state.seen.count and call.start.time < state.first:  # misses are counted from the first reply on
            own = (proxy for proxy in self._proxies_of(writer) if proxy.reader is client.participant.stats)
            if any(_lacks_any(state, max(proxy.floor, 1), min(proxy.base, state.seen.end)) for proxy in own):
                return True
        if state and self._shows_no_other_reply(writer, state, call, client, waited):
            return False
        # HEARTBEATs and ACKNACKs may show replies after the last that was read. Each is taken to answer one call.
        self._sampled_calls[writer] += 1
        calls = self._sampled_calls[writer]
        if state:
            bases = (proxy.base for proxy in self._proxies_of(writer))
            calls -= max(state.offered + 1, state.seen.end, 1, *bases) - max(state.seen.end, 1)
        # A reply is followed by a HEARTBEAT and an ACKNACK, and all of those would have to be missed too.
        rounds = min(calls, waited // STALL_TIMEOUT)
        is_unnoticed = (missed_share(server) * missed_share(client.participant.stats)) ** max(rounds, 0)
        reply_share = unseen_share(state) if state else 1
        return rounds < 1 or reply_share**calls * is_unnoticed > MISSED_BY_CHANCE

    def _shows_no_other_reply(
        self, writer: Endpoint, state: scan.WriterState, call: Call, client: Endpoint, waited: int
    ) -> bool:
        """Whether the writer's HEARTBEATs show that its sampled messages hide no reply after the last that was read."""
        server, proxies = writer.participant.stats, self._proxies_of(writer)
        if max(state.offered + 1, 1, *(proxy.base for proxy in proxies)) > max(state.seen.end, 1):
            return False
        if state.seen.count and not state.seen.has(1) and call.start.time < state.first + OVERLAP:
            return False  # the replies before the first that was read are not counted as missed
        offered = max((to.heartbeat_time for to in self._destinations.get(state, ()) if to.heartbeats), default=0)
        if offered > min(server.missed.last, call.start.time + STALL_TIMEOUT):
            return True
        # Most misses are in the burst of greetings. The HEARTBEAT that follows a reply comes seconds after that.
        greeted = [proxy.first for proxy in proxies if proxy.answered and proxy.reader is client.participant.stats]
        is_awaited = min(waited, writer.last.time - call.start.time) >= STALL_TIMEOUT
        return is_awaited and any(not has_missed_since(server, time + ANSWER_TIMEOUT) for time in greeted)

    def _doubt(self, writer: Endpoint, client: Participant, time: int) -> str | None:
        """Return why the capture may lack the reply.

        A gap in the writer's sequence numbers may be that reply. With no gap, every sign of the reply must have been
        lost.
        """
        start = time - time % SECOND  # calls of the same second share the answer
        if (writer, client, start) not in self._doubts:
            state, server = writer.writer_state, writer.participant
            bases = (proxy.base for proxy in self._proxies_of(writer))
            if state and _lacks_any(state, 1, max(state.offered + 1, state.seen.end, *bases)):
                doubt = self._coverage.doubt(server, client, start)
            else:
                doubt = self._coverage.doubt_of_answers(server, start, self._window.ended, REPLY_PACKETS)
            self._doubts[writer, client, start] = doubt
        return self._doubts[writer, client, start]
