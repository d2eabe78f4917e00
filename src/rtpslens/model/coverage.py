"""What the capture could have shown. A finding that rests on a missing packet asks here first."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from .. import scan
from ..wire import entities
from ..wire.primitives import ip_text
from .hosts import Host
from .participants import Participant

if TYPE_CHECKING:
    from .system import System

Span = tuple[int, int]


def without(spans: list[Span], *others: list[Span]) -> list[Span]:
    """The numbers in `spans` that are in none of the others. Each list is sorted."""
    for other in others:
        rest, at = [], 0
        for start, end in spans:
            while at < len(other) and other[at][1] <= start:
                at += 1
            for index in range(at, len(other)):
                if other[index][0] >= end:
                    break
                rest.append((start, other[index][0]))
                start = other[index][1]
            rest.append((start, end))
        spans = [(start, end) for start, end in rest if start < end]
    return spans


def size_of(spans: list[Span]) -> int:
    return sum(end - start for start, end in spans)


class Unseen(NamedTuple):
    """Samples that a reader acknowledged, and the capture does not hold."""

    proxy: scan.ReaderProxy
    samples: int


class CaptureCoverage:
    def __init__(self, system: "System") -> None:
        self._system = system

    @cached_property
    def _paths(self) -> dict[Host, dict[Host, int]]:
        owners: dict[str, list[Host]] = defaultdict(list)
        for host in self._system.hosts:
            for address in {ip for evidence in host.host_evidence for ip in evidence.sources | evidence.own}:
                owners[address].append(host)
        paths: dict[Host, dict[Host, int]] = defaultdict(dict)
        for (source, target), frame in self._system.flow_tracker.neighbours.paths.items():
            for sender in owners.get(ip_text(source), ()):
                for receiver in owners.get(ip_text(target), ()):
                    paths[sender].setdefault(receiver, frame)
        return paths

    def path(self, sender: Participant, receiver: Participant) -> int | None:
        """A frame that shows that the capture sees unicast from the one's host to the other's."""
        a, b = self._system.host_of.get(sender), self._system.host_of.get(receiver)
        return self._paths[a].get(b) if a and b else None

    def host_pairs(self) -> Iterator[tuple[Host, Host]]:
        """Each two hosts whose unicast the capture sees in both directions."""
        for a, receivers in list(self._paths.items()):
            yield from ((a, b) for b in receivers if a.id < b.id and a in self._paths[b])

    @cached_property
    def sees_unicast(self) -> bool:
        return any(a is not b for a, receivers in self._paths.items() for b in receivers)

    @cached_property
    def unseen(self) -> list[Unseen]:
        """On one host the samples may have gone through shared memory, and with security they cannot be read."""
        system, found = self._system, []
        for proxy in system.flow_tracker.registry.proxies:
            writer_state = proxy.writer_state
            if (
                proxy.received is None
                or not writer_state.seen.count
                or writer_state.seen.count == writer_state.seen.end - 1 >= proxy.base - 1
            ):
                continue
            writer, reader = system.by_stats[writer_state.stats], system.by_stats[proxy.reader]
            if system.remote(writer, reader) and not writer.restart and not system.flow_tracker.protected:
                held = (
                    writer_state.complete
                    if writer_state.incomplete_datagrams and not self.filters_fragments
                    else writer_state.seen
                )
                since = [(0, max(writer_state.seen.spans()[0][0], proxy.received.blurred))]
                if missing := size_of(
                    without(proxy.received.spans(), held.spans(), writer_state.skipped.spans(), since)
                ):
                    found.append(Unseen(proxy, missing))
        return found

    @cached_property
    def filters_fragments(self) -> int | None:
        """A frame that shows it, if every split datagram has only its first IP fragment and nobody complains."""
        writer_states = self._system.flow_tracker.registry.writer_states
        incomplete_datagrams = [writer_state for writer_state in writer_states if writer_state.incomplete_datagrams]
        if sum(writer_state.first_fragments_only for writer_state in incomplete_datagrams) < 2 or any(
            writer_state.ip_fragmented or writer_state.first_fragments_only < writer_state.incomplete_datagrams
            for writer_state in writer_states
        ):
            return None
        asked_again = any(
            proxy.repeats for writer_state in incomplete_datagrams for proxy in self._system.proxies[writer_state]
        )
        return None if asked_again else int(incomplete_datagrams[0].incomplete_datagram_frame)

    @cached_property
    def flaw(self) -> str | None:
        """Why a packet that the capture lacks may have been sent all the same."""
        if self._system.flow_tracker.cut:
            return "the snap length cut messages short"
        if self.filters_fragments:
            return "the capture's filter drops IP fragments"
        if self._system.window.dropped or self._system.window.tcp_holes or self.unseen:
            return "the capture itself lost frames"
        return None

    def doubt(
        self, sender: Participant, receiver: Participant | None = None, start: int | None = None, end: int | None = None
    ) -> str | None:
        """Why the capture may lack a packet that `sender` sent to `receiver`, or to anyone, in this span of time."""
        return self.flaw

    def knows(self, kind: str, participant: Participant) -> bool:
        """Whether the capture holds every announcement of a writer, or of a reader, that this participant has made."""
        return self._holds_all(
            participant, entities.PUBLICATIONS_WRITER if kind == "writer" else entities.SUBSCRIPTIONS_WRITER
        )

    @cached_property
    def _half_known(self) -> set[tuple[str, int | None]]:
        participants = self._system.participants
        return {
            (kind, participant.domain)
            for participant in participants
            for kind in ("writer", "reader")
            if not self.knows(kind, participant)
        }

    def knows_all(self, kind: str, domain: int | None) -> bool:
        return not self.flaw and self._half_known.isdisjoint({(kind, domain), (kind, None)})

    def _holds_all(self, participant: Participant, entity: int) -> bool:
        writer_state = self._system.writer_states[participant].get(entity)
        if (
            writer_state is None
            or not self._system.destinations.get(writer_state)
            or participant.is_secured
            or participant.uses_server
        ):
            return False
        offered = [(max(writer_state.available, 1), writer_state.offered + 1)]
        return not without(offered, writer_state.complete.spans(), writer_state.skipped.spans())
