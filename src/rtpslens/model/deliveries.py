"""What each writer sent towards each reader, and what that reader said back."""

from collections import defaultdict

from .. import scan
from ..wire.primitives import ip_text
from .contacts import Contacts
from .participants import SECOND, Endpoint, Participant
from .spans import Span, size_of, without
from .topology import Topology


class Delivery:
    """It exists wherever traffic went a reader's way, whether or not the two match."""

    def __init__(self, writer: Endpoint, reader: Endpoint, is_local: bool) -> None:
        self.writer, self.reader, self.is_local = writer, reader, is_local
        self.destinations: list[scan.WriterDestination] = []
        self.proxy: scan.ReaderProxy | None = None

    @property
    def has_data(self) -> bool:
        return any(destination.data for destination in self.destinations)

    @property
    def is_proved(self) -> bool:
        """Whether the two matched: the reader answered, or data went by name to a participant with no other reader."""
        if self.proxy and self.proxy.answered:
            return True
        alone = len(self.reader.participant.readers(self.reader.topic)) == 1
        return alone and any(destination.data and not destination.multicast for destination in self.destinations)

    def holes(self) -> list[Span]:
        """The numbers that never went this reader's way, between the first and the last that did."""
        reader, writer_state = self.reader, self.writer.writer_state
        sent = [destination.sent.spans() for destination in self.destinations if destination.sent is not None]
        if not sent or writer_state is None or all(len(spans) == 1 for spans in sent):
            return []
        # Routes outlive readers. Outside this one's life, nothing was owed to it.
        starts, ends = (
            min(destination.first for destination in self.destinations),
            max(destination.last_data for destination in self.destinations),
        )
        if starts < reader.seen.time - SECOND or (reader.removed and reader.removed.time < ends - SECOND):
            return []
        whole = [(min(spans[0][0] for spans in sent), max(spans[-1][1] for spans in sent))]
        return without(whole, *sent, writer_state.skipped.spans())

    @property
    def lost(self) -> int:
        """Samples that the reader never got, as far as the capture point shows."""
        reader, writer_state, proxy = self.reader, self.writer.writer_state, self.proxy
        spared = not reader.data or reader.data.filtered or (reader.topic or "").startswith("rr/")  # not sent all
        if self.is_local and reader.participant.offers_shared_memory:  # what the capture lacks may have gone that way
            return proxy.lost if proxy else 0
        if proxy is None or writer_state is None:
            if spared or not reader.qos or reader.qos.reliability != "best_effort" or not (holes := self.holes()):
                return 0
            forgotten = (
                size_of(destination.sent.spans()) - destination.sent.count
                for destination in self.destinations
                if destination.sent
            )
            return size_of(holes) + min(forgotten)
        if spared or (self.writer.qos and self.writer.qos.history == "keep_all") or not (holes := self.holes()):
            return proxy.lost
        # A shallow history can give a sample up before the reader has even missed it.
        kept = [
            (0, proxy.floor),
            (max(min(writer_state.available, proxy.base), proxy.floor), holes[-1][1] + proxy.floor),
        ]
        return max(proxy.lost, size_of(without(holes, kept, proxy.received.spans() if proxy.received else [])))


def _by_group(readers: list[Endpoint]) -> dict[tuple[str | None, int], list[Endpoint]]:
    groups = defaultdict(list)
    for reader in readers:
        own = reader.data.multicast if reader.data else ()
        for locator in own or (reader.participant.data.user_multicast if reader.participant.data else ()):
            groups[locator.ip, locator.port].append(reader)
    return groups


def deliveries(system: Topology, contacts: Contacts) -> dict[Endpoint, dict[Endpoint, Delivery]]:
    """By writer, then by reader."""
    found: dict[Endpoint, dict[Endpoint, Delivery]] = defaultdict(dict)
    groups: dict[str, dict[tuple[str | None, int], list[Endpoint]]] = {}

    def delivery(writer: Endpoint, reader: Endpoint) -> Delivery:
        if reader not in found[writer]:
            found[writer][reader] = Delivery(writer, reader, not system.remote(writer.participant, reader.participant))
        return found[writer][reader]

    for writer in system.endpoints:
        if writer.writer_state is None:
            continue
        for proxy in system.proxies[writer.writer_state]:
            if reader := system.by_stats[proxy.reader].endpoints.get(proxy.entity):
                delivery(writer, reader).proxy = proxy
        for destination in system.destinations[writer.writer_state] if writer.topic else ():
            assert writer.topic
            participants: list[Participant] = contacts.receivers(destination)
            readers = [reader for participant in participants for reader in participant.readers(writer.topic)]
            if destination.multicast and destination.data and destination.target is None:
                if writer.topic not in groups:
                    groups[writer.topic] = _by_group(system.topics[writer.topic][1])
                readers = groups[writer.topic].get((ip_text(destination.address), destination.port), [])
            for reader in readers:
                delivery(writer, reader).destinations.append(destination)
    return found


def incomplete(system: Topology, writer: Endpoint) -> int:
    """Its samples of which the capture holds only a part, and which no reader acknowledged."""
    writer_state = writer.writer_state
    if writer_state is None or writer_state.seen.count == writer_state.complete.count:
        return 0
    seen = writer_state.seen.spans()
    edges = [(0, seen[0][0] + 1), (max(seen[-1][1] - 1, seen[0][0] + 1), seen[-1][1])]
    acknowledged = [(0, min((proxy.base for proxy in system.proxies[writer_state] if not proxy.lost), default=0))]
    return size_of(without(seen, writer_state.complete.spans(), writer_state.skipped.spans(), edges, acknowledged))
