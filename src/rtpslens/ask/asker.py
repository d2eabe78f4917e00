"""Decides from the captured announcements which domains to visit, and says who could not be reached."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue

from .. import scan
from ..capture import Timeline
from ..capture.live_events import Event, Remark
from ..capture.sources import Chunks
from ..common.wording import counted, listed
from ..errors import InputError
from ..model import Participant, Tracker
from ..model.basics.asker import is_asker
from ..model.basics.participants import is_client
from ..model.identity.domains import domain_of
from ..wire import PortMapping
from .addresses import Destination, HostNetwork, discovery_destination
from .visit import Place, Visit
from .wanted_types import WantedTypes, undescribed_types

#: Every vendor announces itself within this time. What starts later shows its own discovery.
LISTENING_SECONDS = 35.0
#: The pause between two rounds of reading the capture and answering the peers.
STEP_SECONDS = 0.02
#: RTPS's default multicast group for discovery (version 2.5, section 9.6.2.4.1).
_DISCOVERY_GROUP = "239.255.0.1"


class Asker:
    """A task of a live capture. Its thread follows the captured discovery, and visits one domain at a time."""

    ends_capture = False

    def __init__(
        self, mapping: PortMapping, network: HostNetwork, say: Callable[[str], None], calls_nodes: bool = False
    ) -> None:
        self._mapping, self._network, self._say, self._calls_nodes = mapping, network, say, calls_nodes
        self.has_ended = False
        self._tracker, self._wanted_types = Tracker(), WantedTypes()
        self._visit: Visit | None = None
        """The visit that is under way."""
        self._asked: set[bytes] = set()
        self._local_addresses: dict[str, str | None] = {}
        """By the address of a peer."""
        self._problems: list[str] = []
        self._blocks: SimpleQueue[bytes] = SimpleQueue()
        self._is_stopping, self._began = False, 0.0
        self._thread = ThreadPoolExecutor(1, "rtpslens-ask")
        self._asking: Future[None] | None = None

    def advance(self, blocks: bytes, stopping: bool) -> Iterator[Event]:
        if self.has_ended:
            return
        self._blocks.put(blocks)
        self._is_stopping |= stopping
        self._asking = self._asking or self._thread.submit(self._ask)
        if self._asking.done():
            self.has_ended = True
            if error := self._asking.exception():  # a peer's answer must not cost the capture
                self._problems.append(f"it stopped at {error!r}, which is a fault of rtpslens")
            yield from map(Remark, self._remarks())

    def close(self) -> None:
        self._is_stopping = True
        self._thread.shutdown()

    def _ask(self) -> None:
        try:
            with suppress(InputError):  # the capture's own reader reports it
                timeline = Timeline([Chunks("the sniffed traffic", self._blocks_between_steps())])
                timeline.run(scan.Scanner(self._tracker.flow_tracker, timeline.unwrap))
        finally:
            self._leave()

    def _blocks_between_steps(self) -> Iterator[bytes]:
        """Yield what has been captured. The scanner waits here for more, so this is when its tracker can be read."""
        self._began = time.monotonic()
        while True:
            is_last = self._is_stopping or (time.monotonic() > self._began + LISTENING_SECONDS and not self._visit)
            yield b"".join(self._blocks.get() for _ in range(self._blocks.qsize()))
            if is_last:
                return
            if not self._is_stopping:
                self._step()
                time.sleep(STEP_SECONDS)

    def _step(self) -> None:
        for participant in filter(self._is_due, self._heard()):
            self._greet(participant)
        if self._visit:
            self._visit.is_hurried = self._calls_nodes and any(map(self._is_due, self._heard()))
            if self._visit.place.server:
                self._add_clients(self._visit)
            self._visit.step(time.monotonic())
            if self._visit.is_over:
                self._leave()

    def _is_due(self, participant: Participant) -> bool:
        return participant.prefix not in self._asked and not self._obstacle(participant)

    def _greet(self, participant: Participant) -> None:
        """Add a participant to the visit, or begin one for it. If the visit is to another place, it has to wait."""
        destination, domain = discovery_destination(participant), self._domain_of(participant)
        assert participant.data and destination and domain is not None
        address = self._local_address(destination)
        assert address
        server = participant.prefix if participant.is_server else None
        place = Place(domain, participant.data.domain_tag, address, server)
        try:
            visit = self._visit = self._visit or self._join(place, participant)
        except OSError as error:
            self._asked.add(participant.prefix)
            self._problems.append(f"no socket for {address} could be opened: {error.strerror}")
            return
        if visit.place == place:
            self._asked.add(participant.prefix)
            visit.greet(participant, destination)

    def _add_clients(self, visit: Visit) -> None:
        for client in filter(is_client, self._heard()):
            destination = discovery_destination(client)
            if destination and self._local_address(destination) and not client.is_secured:
                visit.add_client(client, destination)

    def _join(self, place: Place, first_asked: Participant) -> Visit:
        uses_multicast = first_asked.data and first_asked.data.discovery_multicast
        udp = self._network.open_socket(place.local_address, place.domain, self._mapping, not uses_multicast)
        self._say(f"Joining domain {place.domain} for a moment, to ask for its endpoints, nodes and types.")
        visit = Visit(place, udp, self._wanted_types, time.monotonic(), self._calls_nodes)
        # A secured participant would log that it has refused ours.
        is_secured = any(each.is_secured and self._domain_of(each) == place.domain for each in self._heard())
        if place.local_address in self._network.sniffed_addresses and not is_secured and not place.server:
            visit.greet_group(Destination(_DISCOVERY_GROUP, self._mapping.port("discovery_multicast", place.domain)))
        return visit

    def _leave(self) -> None:
        if visit := self._visit:
            self._visit = None
            visit.close()
            self._say(f"Left domain {visit.place.domain}.")

    def _heard(self) -> list[Participant]:
        return [each for each in self._tracker.participants if not each.disposed and not is_asker(each)]

    def _local_address(self, peer: Destination) -> str | None:
        if peer.address not in self._local_addresses:
            self._local_addresses[peer.address] = self._network.local_address(peer)
        return self._local_addresses[peer.address]

    def _domain_of(self, participant: Participant) -> int | None:
        return domain_of(participant, (), self._mapping)

    def _obstacle(self, participant: Participant) -> str | None:
        """Why a participant cannot be asked, if it cannot."""
        if not participant.data:
            return "no announcement of theirs was heard; listen for longer"
        if participant.is_secured:
            return "they use DDS Security, and answer only those who have a certificate"
        if is_client(participant):
            return "they use a Discovery Server, which was not heard, or did not tell of them"
        if not (destination := discovery_destination(participant)):
            return "they announce no UDP port for discovery"
        if not self._local_address(destination):
            return f"no sniffed interface has an address with a route to {destination.address}"
        domain = self._domain_of(participant)
        if domain is None or not 0 <= domain <= self._mapping.last_domain:
            return "their ports fit no domain; give --port-mapping"
        return None

    def _remarks(self) -> Iterator[str]:
        if not self._tracker.participants:
            yield "--ask heard no participant, and so sent nothing"
        by_cause = defaultdict(list)
        for participant in self._heard():
            is_asked_server = participant.is_server and participant.prefix in self._asked  # it has no endpoints itself
            if is_asked_server or any(endpoint.data for endpoint in participant.endpoints.values()):
                continue
            if participant.prefix in self._asked:
                cause = "they have no endpoints, or their answer was blocked or passed an interface that is not sniffed"
            else:
                cause = self._obstacle(participant) or "the capture ended before their turn"
            by_cause[cause].append(participant.prefix.hex())
        for cause, prefixes in by_cause.items():
            yield f"--ask learnt nothing of {counted(len(prefixes), 'participant')} ({listed(prefixes)}): {cause}"
        if missing := undescribed_types(self._heard(), self._tracker.types):
            yield f"--ask got no description of {counted(len(missing), 'type')} ({listed(missing)})"
        if self._problems:
            yield f"--ask could not join everywhere: {listed(self._problems)}"
