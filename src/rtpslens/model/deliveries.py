"""What each writer sent towards each reader, and what that reader said back."""

from collections import defaultdict
from typing import TYPE_CHECKING

from .. import scan
from ..wire.primitives import ip_text
from .coverage import Span, size_of, without
from .participants import SECOND, Endpoint, Life

if TYPE_CHECKING:
    from .system import System


class Delivery:
    """It exists wherever traffic went a reader's way, whether or not the two match."""

    def __init__(self, writer: Endpoint, reader: Endpoint, is_local: bool) -> None:
        self.writer, self.reader, self.is_local = writer, reader, is_local
        self.routes: list[scan.Route] = []
        self.link: scan.Link | None = None

    @property
    def has_data(self) -> bool:
        return any(route.data for route in self.routes)

    @property
    def is_proved(self) -> bool:
        """Whether the two matched: the reader answered, or data went by name to a participant with no other reader."""
        if self.link and self.link.answered:
            return True
        alone = len(self.reader.life.readers(self.reader.topic)) == 1
        return alone and any(route.data and not route.multicast for route in self.routes)

    def holes(self) -> list[Span]:
        """The numbers that never went this reader's way, between the first and the last that did."""
        reader, stream = self.reader, self.writer.stream
        sent = [route.sent.spans() for route in self.routes if route.sent is not None]
        if not sent or stream is None or all(len(spans) == 1 for spans in sent):
            return []
        # Routes outlive readers. Outside this one's life, nothing was owed to it.
        starts, ends = min(route.first for route in self.routes), max(route.last_data for route in self.routes)
        if starts < reader.seen.time - SECOND or (reader.removed and reader.removed.time < ends - SECOND):
            return []
        whole = [(min(spans[0][0] for spans in sent), max(spans[-1][1] for spans in sent))]
        return without(whole, *sent, stream.skipped.spans())

    @property
    def lost(self) -> int:
        """Samples that the reader never got, as far as the capture point shows."""
        reader, stream, link = self.reader, self.writer.stream, self.link
        spared = not reader.data or reader.data.filtered or (reader.topic or "").startswith("rr/")  # not sent all
        if self.is_local and reader.life.offers_shared_memory:  # what the capture lacks may have gone that way
            return link.lost if link else 0
        if link is None or stream is None:
            if spared or not reader.qos or reader.qos.reliability != "best_effort" or not (holes := self.holes()):
                return 0
            forgotten = (size_of(route.sent.spans()) - route.sent.count for route in self.routes if route.sent)
            return size_of(holes) + min(forgotten)
        if spared or (self.writer.qos and self.writer.qos.history == "keep_all") or not (holes := self.holes()):
            return link.lost
        # A shallow history can give a sample up before the reader has even missed it.
        kept = [(0, link.floor), (max(min(stream.available, link.base), link.floor), holes[-1][1] + link.floor)]
        return max(link.lost, size_of(without(holes, kept, link.received.spans() if link.received else [])))


def _by_group(readers: list[Endpoint]) -> dict[tuple[str | None, int], list[Endpoint]]:
    groups = defaultdict(list)
    for reader in readers:
        own = reader.data.multicast if reader.data else ()
        for locator in own or (reader.life.data.user_multicast if reader.life.data else ()):
            groups[locator.ip, locator.port].append(reader)
    return groups


def deliveries(system: "System") -> dict[Endpoint, dict[Endpoint, Delivery]]:
    """By writer, then by reader."""
    found: dict[Endpoint, dict[Endpoint, Delivery]] = defaultdict(dict)
    groups: dict[str, dict[tuple[str | None, int], list[Endpoint]]] = {}

    def delivery(writer: Endpoint, reader: Endpoint) -> Delivery:
        if reader not in found[writer]:
            found[writer][reader] = Delivery(writer, reader, not system.remote(writer.life, reader.life))
        return found[writer][reader]

    for writer in system.endpoints:
        if writer.stream is None:
            continue
        for link in system.links[writer.stream]:
            if reader := system.by_presence[link.reader].endpoints.get(link.entity):
                delivery(writer, reader).link = link
        for route in system.routes[writer.stream] if writer.topic else ():
            assert writer.topic
            lives: list[Life] = system.contacts.receivers(route)
            readers = [reader for life in lives for reader in life.readers(writer.topic)]
            if route.multicast and route.data and route.target is None:
                if writer.topic not in groups:
                    groups[writer.topic] = _by_group(system.topics[writer.topic][1])
                readers = groups[writer.topic].get((ip_text(route.address), route.port), [])
            for reader in readers:
                delivery(writer, reader).routes.append(route)
    return found


def incomplete(system: "System", writer: Endpoint) -> int:
    """Its samples of which the capture holds only a part, and which no reader acknowledged."""
    stream = writer.stream
    if stream is None or stream.seen.count == stream.complete.count:
        return 0
    seen = stream.seen.spans()
    edges = [(0, seen[0][0] + 1), (max(seen[-1][1] - 1, seen[0][0] + 1), seen[-1][1])]
    acknowledged = [(0, min((link.base for link in system.links[stream] if not link.lost), default=0))]
    return size_of(without(seen, stream.complete.spans(), stream.skipped.spans(), edges, acknowledged))
