"""What each writer sent towards each reader, and what that reader said back."""

from collections import defaultdict

from ... import scan
from ...wire import Locator
from ...wire.primitives import ip_text
from ..basics.participants import SECOND, Endpoint, Moment, Participant
from ..basics.spans import extent, size_of
from ..discovery.contacts import Contacts
from ..discovery.topology import Topology
from ..thresholds import UNANSWERED_HEARTBEATS
from ..timing.measures import RepairWait, longest_wait

_Place = tuple[str | None, int]


class Delivery:
    """The traffic between a writer and a reader.

    It exists whenever packets were sent towards the reader, whether or not the two match.
    """

    def __init__(self, writer: Endpoint, reader: Endpoint, is_local: bool) -> None:
        self.writer, self.reader, self.is_local = writer, reader, is_local
        self.destinations: list[scan.WriterDestination] = []
        self.proxy: scan.ReaderProxy | None = None
        self.first_data: Moment | None = None
        self.last_data: Moment | None = None

    def add(self, destination: scan.WriterDestination) -> None:
        self.destinations.append(destination)
        if destination.data:
            first = Moment(destination.first_data, destination.first_data_frame)
            last = Moment(destination.last_data, destination.last_data_frame)
            self.first_data, self.last_data = min(self.first_data or first, first), max(self.last_data or last, last)

    @property
    def has_data(self) -> bool:
        return self.first_data is not None

    @property
    def places(self) -> set[tuple[bytes, int]]:
        """The addresses and ports that the writer's packets went to."""
        return {(destination.address, destination.port) for destination in self.destinations}

    @property
    def is_answered(self) -> bool:
        """Whether the reader has answered a HEARTBEAT, which proves that both sides have matched."""
        return self.proxy is not None and self.proxy.answered

    @property
    def confirmation(self) -> Moment | None:
        """The reader's last ACKNACK that shows a sample to have arrived."""
        confirmations = self.proxy and self.proxy.confirmations
        return Moment(confirmations.last, confirmations.last_frame) if confirmations else None

    @property
    def is_proved(self) -> bool:
        """Whether the two are proved to match.

        Either the reader answered, or data was addressed to a participant that has no other reader for it.
        """
        if self.is_answered:
            return True
        if self.reader.is_reliable and sum(to.heartbeats for to in self.destinations) > UNANSWERED_HEARTBEATS:
            return False
        alone = len(self.reader.participant.readers(self.reader.topic)) == 1
        return alone and any(destination.data and not destination.multicast for destination in self.destinations)

    @property
    def lost(self) -> int:
        """How many numbers the writer skipped on the way to this reader, for whatever reason."""
        sent = [to.sent for to in self.destinations if to.sent is not None]
        return min((size_of([extent(numbers.spans())]) - numbers.count for numbers in sent), default=0)

    @property
    def longest_wait(self) -> RepairWait | None:
        return longest_wait(self.proxy)

    @property
    def may_use_shared_memory(self) -> bool:
        """Whether both sides can use Fast DDS's shared memory. Another vendor's writer always sends packets."""
        sender, receiver = self.writer.participant, self.reader.participant
        return self.is_local and self._is_open_to_shared_memory and sender.vendor_id == receiver.vendor_id

    @property
    def _is_open_to_shared_memory(self) -> bool:
        """A reader's own locators replace those of its participant. Data sharing needs no locator."""
        writer, reader = self.writer.data, self.reader.data
        if writer and reader and reader.unicast and not writer.data_sharing & reader.data_sharing:
            return self.reader.participant.offers_shared_memory and not all(at.ip for at in reader.unicast)
        return self.reader.participant.offers_shared_memory

    def hides_start(self, frame: int) -> bool:
        """Whether shared memory may have carried a message of the writer's that the capture lacks, up to this frame."""
        if not self.is_sampled:
            return self.may_use_shared_memory
        missed = self.writer.participant.stats.missed
        return missed is not None and missed.first_frame <= frame

    def has_data_for(self, port: int) -> bool:
        """Whether samples went to a socket with this port."""
        return not self.is_sampled and any(to.data and to.port == port for to in self.destinations)

    @property
    def is_sampled(self) -> bool:
        """Whether it goes through shared memory, of which the capture holds a sample."""
        reader = self.reader.participant
        may_share = self.is_local and (self._is_open_to_shared_memory or not reader.data)
        return may_share and bool(self.writer.participant.stats.sampled)


def _places(locators: tuple[Locator, ...]) -> set[_Place]:
    return {(locator.ip, locator.socket_port) for locator in locators if locator.ip}


def _by_group(readers: list[Endpoint]) -> dict[_Place, list[Endpoint]]:
    """The readers that listen to each multicast group."""
    groups = defaultdict(list)
    for reader in readers:
        own = reader.data.multicast if reader.data else ()
        for place in _places(own or (reader.participant.data.user_multicast if reader.participant.data else ())):
            groups[place].append(reader)
    return groups


def _addressed(readers: list[Endpoint], destination: scan.WriterDestination) -> list[Endpoint]:
    """Of one participant's readers of a topic, return those that existed when these packets were sent, and that
    listen at their port.
    """
    readers = [r for r in readers if not r.removed or destination.first <= r.removed.time]
    if len(readers) > 1:
        readers = [r for r in readers if r.seen.time <= destination.last + SECOND] or readers
        at_port = [r for r in readers if r.data and destination.port in {at.socket_port for at in r.data.unicast}]
        return at_port or readers
    return readers


def deliveries(topology: Topology, contacts: Contacts) -> dict[Endpoint, dict[Endpoint, Delivery]]:
    """Return the deliveries by writer, then by reader."""
    found: dict[Endpoint, dict[Endpoint, Delivery]] = defaultdict(dict)
    groups: dict[str, dict[_Place, list[Endpoint]]] = {}

    def delivery(writer: Endpoint, reader: Endpoint) -> Delivery:
        if reader not in found[writer]:
            is_local = not topology.remote(writer.participant, reader.participant)
            found[writer][reader] = Delivery(writer, reader, is_local)
        return found[writer][reader]

    def readers_at(topic: str, destination: scan.WriterDestination) -> list[Endpoint]:
        if destination.multicast and destination.data and destination.target is None:
            if topic not in groups:
                _, readers = topology.topics[topic]
                groups[topic] = _by_group(readers)
            return groups[topic].get((ip_text(destination.address), destination.port), [])
        return [r for to in contacts.receivers(destination) for r in _addressed(to.readers(topic), destination)]

    for writer in topology.endpoints:
        if writer.writer_state is None:
            continue
        answering: dict[Participant, list[Endpoint]] = defaultdict(list)
        for proxy in topology.proxies[writer.writer_state]:
            if reader := topology.by_stats[proxy.reader].endpoints.get(proxy.entity):
                delivery(writer, reader).proxy = proxy
                if not (reader.topic and writer.topic):
                    answering[reader.participant].append(reader)
        for destination in topology.destinations[writer.writer_state]:
            readers = readers_at(writer.topic, destination) if writer.topic else []
            readers = [reader for reader in readers if reader.wire_topic == writer.wire_topic]
            if answering and not readers:  # without their announcements, only answers pair them
                readers = [reader for to in contacts.receivers(destination) for reader in answering.get(to, ())]
            for reader in readers:
                delivery(writer, reader).add(destination)
    return found
