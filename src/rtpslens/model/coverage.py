"""What the capture could have shown. A finding that rests on a missing packet asks here first."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from .. import scan
from ..wire import entities
from ..wire.primitives import ip_text
from .hosts import Host
from .participants import Life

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

    link: scan.Link
    samples: int


class Sight:
    def __init__(self, system: "System") -> None:
        self._system = system

    @cached_property
    def _paths(self) -> dict[Host, dict[Host, int]]:
        owners: dict[str, list[Host]] = defaultdict(list)
        for host in self._system.hosts:
            for address in {ip for trace in host.traces for ip in trace.sources | trace.own}:
                owners[address].append(host)
        paths: dict[Host, dict[Host, int]] = defaultdict(dict)
        for (source, target), frame in self._system.ledger.neighbours.paths.items():
            for sender in owners.get(ip_text(source), ()):
                for receiver in owners.get(ip_text(target), ()):
                    paths[sender].setdefault(receiver, frame)
        return paths

    def path(self, sender: Life, receiver: Life) -> int | None:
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
        for link in system.ledger.registry.links:
            stream = link.stream
            if (
                link.received is None
                or not stream.seen.count
                or stream.seen.count == stream.seen.end - 1 >= link.base - 1
            ):
                continue
            writer, reader = system.by_presence[stream.presence], system.by_presence[link.reader]
            if system.remote(writer, reader) and not writer.rebirth and not system.ledger.protected:
                held = stream.complete if stream.torn and not self.filters_fragments else stream.seen
                since = [(0, max(stream.seen.spans()[0][0], link.received.blurred))]
                if missing := size_of(without(link.received.spans(), held.spans(), stream.skipped.spans(), since)):
                    found.append(Unseen(link, missing))
        return found

    @cached_property
    def filters_fragments(self) -> int | None:
        """A frame that shows it, if every split datagram has only its first IP fragment and nobody complains."""
        streams = self._system.ledger.registry.streams
        torn = [stream for stream in streams if stream.torn]
        if sum(stream.heads for stream in torn) < 2 or any(
            stream.split or stream.heads < stream.torn for stream in streams
        ):
            return None
        asked_again = any(link.repeats for stream in torn for link in self._system.links[stream])
        return None if asked_again else int(torn[0].torn_frame)

    @cached_property
    def flaw(self) -> str | None:
        """Why a packet that the capture lacks may have been sent all the same."""
        if self._system.ledger.cut:
            return "the snap length cut messages short"
        if self.filters_fragments:
            return "the capture's filter drops IP fragments"
        if self._system.watch.dropped or self._system.watch.tcp_holes or self.unseen:
            return "the capture itself lost frames"
        return None

    def knows(self, kind: str, life: Life) -> bool:
        """Whether the capture holds every announcement of a writer, or of a reader, that this participant has made."""
        return self._holds_all(
            life, entities.PUBLICATIONS_WRITER if kind == "writer" else entities.SUBSCRIPTIONS_WRITER
        )

    @cached_property
    def _half_known(self) -> set[tuple[str, int | None]]:
        lives = self._system.lives
        return {(kind, life.domain) for life in lives for kind in ("writer", "reader") if not self.knows(kind, life)}

    def knows_all(self, kind: str, domain: int | None) -> bool:
        return not self.flaw and self._half_known.isdisjoint({(kind, domain), (kind, None)})

    def _holds_all(self, life: Life, entity: int) -> bool:
        stream = self._system.streams[life].get(entity)
        if stream is None or not self._system.routes.get(stream) or life.is_secured or life.uses_server:
            return False
        offered = [(max(stream.available, 1), stream.offered + 1)]
        return not without(offered, stream.complete.spans(), stream.skipped.spans())
