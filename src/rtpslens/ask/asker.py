"""Decides from the captured announcements which domains to visit, and says who could not be reached."""

import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import ip_address
from queue import SimpleQueue

import msgspec

from .. import scan
from ..capture import Timeline
from ..capture.live_events import Event, Remark
from ..capture.sources import Chunks
from ..common.wording import counted, listed
from ..errors import InputError
from ..model import Participant, Tracker
from ..model.identity.domains import domain_of
from ..wire import PortMapping, tool
from ..wire.primitives import ip_text
from .messages import Outcome, Peer, Visit
from .wanted_types import WantedTypes, undescribed_types

#: Every vendor announces itself within this time. What starts later shows its own discovery.
LISTENING_SECONDS = 35.0
#: How long to wait for more announcements after the first, so that one visit serves them all.
GATHERING_SECONDS = 0.3
#: How long the visitor may take to leave.
LEAVING_SECONDS = 5.0
#: How many participants one visit greets by unicast. The others hear its multicast, or get the next visit.
MOST_PEERS = 100


class Asker:
    """A task of a live capture. The program `visitor` must be started, with `visitor_channel` as input and output."""

    ends_capture = False

    def __init__(self, mapping: PortMapping, sniffed_addresses: list[str], say: Callable[[str], None]) -> None:
        if sys.platform == "win32":
            raise InputError("--ask needs Linux or macOS")
        if not find_spec("cyclonedds"):
            raise InputError("--ask needs Cyclone DDS: pip install 'rtpslens[ask]'")
        # Unlike -m, this keeps the working folder out of the import path.
        start = f"import sys; sys.path[:] = {sys.path!r}; from {__package__}.visitor import main; main()"
        self.visitor = [sys.executable, "-I", "-c", start]
        self._channel, self.visitor_channel = socket.socketpair()
        self._process: subprocess.Popen[bytes] | None = None
        self._mapping, self._sniffed_addresses, self._say = mapping, sniffed_addresses, say
        self.has_ended = False
        self._received = b""
        self._visit: Visit | None = None
        """The visit that is under way."""
        self._wanted_types = WantedTypes()
        self._asked: set[bytes] = set()
        self._problems: list[str] = []
        self._visit_due: float | None = None
        self._leave_by: float | None = None
        self._began = time.monotonic()
        self._tracker, self._tracker_lock = Tracker(), threading.Lock()
        self._blocks: SimpleQueue[bytes | None] = SimpleQueue()
        self._reader = threading.Thread(target=self._read_announcements, name="rtpslens-ask", daemon=True)

    def start_visitor(self) -> None:
        """Start the visitor in this process's network."""
        channel = self.visitor_channel.fileno()
        self._process = subprocess.Popen(self.visitor, stdin=channel, stdout=channel, start_new_session=True)

    def _read_announcements(self) -> None:
        timeline = Timeline([Chunks("the sniffed traffic", iter(self._next_blocks, None))])
        with self._tracker_lock, suppress(InputError):  # the capture's own reader reports it
            timeline.run(scan.Scanner(self._tracker.flow_tracker, timeline.unwrap))

    def _next_blocks(self) -> bytes | None:
        """The tracker can be looked into only while its reader waits here."""
        self._tracker_lock.release()
        try:
            return self._blocks.get()
        finally:
            self._tracker_lock.acquire()

    def advance(self, blocks: bytes, stopping: bool) -> Iterator[Event]:
        if self.has_ended:
            return
        if self._reader.ident is None:
            self.visitor_channel.close()
            self._reader.start()
        self._blocks.put(blocks)
        now = time.monotonic()
        is_gone = not self._receive()
        if is_gone and not stopping and self._leave_by is None:
            self._problems.append("its Cyclone DDS process ended too early")
        if self._leave_by is None and (stopping or (now > self._began + LISTENING_SECONDS and not self._visit)):
            self._leave_by = now + LEAVING_SECONDS
            with suppress(OSError):
                self._channel.shutdown(socket.SHUT_WR)
        if is_gone or (self._leave_by is not None and (not self._visit or now > self._leave_by)):
            self._end_reading()
            self.has_ended = True
            yield from map(Remark, self._remarks())
        elif self._leave_by is None and not self._visit:
            self._visit_when_due(now)

    def _receive(self) -> bool:
        """Take in the visitor's outcome, if it has come. Return whether the visitor is still there."""
        try:
            received = self._channel.recv(1 << 20, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return True
        except ConnectionError:
            return False
        self._received += received
        if self._visit and self._received.endswith(b"\n"):
            outcome = msgspec.json.decode(self._received, type=Outcome)
            visit, self._received, self._visit = self._visit, b"", None
            self._asked.update(outcome.answered)
            self._problems += outcome.problems
            with self._tracker_lock:
                following = self._visit_for_types(visit)
            if following:
                self._begin_visit(following)
            else:
                self._say(f"Left domain {visit.domain}.")
        return bool(received)

    def _begin_visit(self, visit: Visit) -> None:
        self._visit, self._visit_due = visit, None
        with suppress(OSError):  # the visitor has gone, which the next `_receive` shows
            self._channel.sendall(msgspec.json.encode(visit) + b"\n")

    def _visit_for_types(self, earlier: Visit) -> Visit | None:
        """Return a visit to the same domain for the types that are still wanted, if any are."""
        visit = msgspec.structs.replace(earlier, peers=[], services=[], type_sources=[])
        for participant in self._heard():
            peer = _peer_of(participant)
            if peer and not self._obstacle(participant) and self._domain_of(participant) == visit.domain:
                if source := self._wanted_types.from_lookup(participant, peer):
                    visit.type_sources.append(source)
                if services := self._wanted_types.from_nodes(participant):
                    visit.services += services
                    visit.peers.append(peer)
        return visit if visit.type_sources or visit.services else None

    def _heard(self) -> list[Participant]:
        participants = list(self._tracker.participants)
        return [each for each in participants if not each.disposed and not (each.data and _is_ours(each))]

    def _visit_when_due(self, now: float) -> None:
        waiting = (each for each in self._heard() if each.prefix not in self._asked and not self._obstacle(each))
        by_domain = defaultdict(list)
        for participant in waiting:
            assert participant.data
            by_domain[self._domain_of(participant), participant.data.domain_tag].append(participant)
        if not by_domain:
            return
        self._visit_due = self._visit_due or now + GATHERING_SECONDS
        if now < self._visit_due:
            return
        (domain, tag), participants = next(iter(by_domain.items()))
        del participants[MOST_PEERS:]
        assert domain is not None
        self._asked.update(participant.prefix for participant in participants)
        peers = list(dict.fromkeys(filter(None, map(_peer_of, participants))))
        self._say(f"Joining domain {domain} for a moment, to ask for its endpoints, nodes and types.")
        self._begin_visit(Visit(domain, tag, self._mapping, self._sniffed_addresses, peers))

    def _domain_of(self, participant: Participant) -> int | None:
        return domain_of(participant, (), self._mapping)

    def _obstacle(self, participant: Participant) -> str | None:
        """Why a participant cannot be asked, if it cannot."""
        if not participant.data:
            return "no announcement of theirs was heard; listen for longer"
        if participant.is_secured:
            return "they use DDS Security, and answer only those who have a certificate"
        if participant.uses_server or participant.is_server:
            return "they use a Discovery Server, and talk only to it and its clients"
        if not _peer_of(participant):
            return "they announce no UDP port for discovery"
        domain = self._domain_of(participant)
        if domain is None or not 0 <= domain <= self._mapping.last_domain:
            return "their ports fit no domain; give --port-mapping"
        return None

    def _remarks(self) -> Iterator[str]:
        if not self._tracker.participants:
            yield "--ask heard no participant, and so sent nothing"
        by_cause = defaultdict(list)
        for participant in self._heard():
            if any(endpoint.data for endpoint in participant.endpoints.values()):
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

    def _end_reading(self) -> None:
        self._blocks.put(None)
        if self._reader.is_alive():
            self._reader.join()

    def close(self) -> None:
        self._channel.close()
        self.visitor_channel.close()
        self._end_reading()
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(LEAVING_SECONDS)
            self._process.kill()
            self._process.wait()


def _is_ours(participant: Participant) -> bool:
    return bool(participant.data and tool.is_tool(participant.data.user_data))


def _peer_of(participant: Participant) -> Peer | None:
    """Where to greet a participant. The address is one that it sent from, and not whatever it announces."""
    locators = participant.data.discovery_unicast if participant.data else ()
    port = next((locator.socket_port for locator in locators if locator.is_udp), None)
    addresses = [ip_text(source.address) for source in participant.source_addresses if not source.relayed]
    if not port or not addresses:
        return None
    return Peer(min(addresses, key=lambda address: (ip_address(address).is_loopback, ":" in address)), port)
