"""What a capturing host said of itself during the capture, and which participants run on it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from ipaddress import IPv4Address, IPv4Interface, IPv6Interface, ip_address, ip_interface
from itertools import combinations

from msgspec import Struct as Record
from msgspec.structs import replace

from ...capture import host_facts
from ...capture.host_facts import InterfaceFact, ProcessFact, Route, SocketFact
from ...wire import prefixes
from ...wire.primitives import ip_text
from .addresses import is_loopback
from .participants import SECOND, Participant

#: The host is read about once a second, so it tells of a process or a port up to this much later than the packets.
READING_DELAY = 3 * SECOND


class Count:
    """A counter of the kernel. Only its growth during the capture matters."""

    def __init__(self, since: int, value: int) -> None:
        self.growth = 0
        self.since = self.until = since
        """The count grew between these two times."""
        self._value = value

    def note(self, time: int, value: int) -> None:
        if value > self._value and time > self.since:
            if not self.growth:
                self.since = max(self.since, time - SECOND)
            self.growth, self.until = self.growth + value - self._value, time
        self._value = value

    def add(self, time: int, more: int) -> None:
        self.note(time, self._value + more)


class HostSocket(Record, frozen=True):
    port: int
    drops: Count


class HostProcess:
    def __init__(self, fact: ProcessFact) -> None:
        self.pid, self.name, self.variables, self.xml_file = fact.pid, fact.name, fact.variables, fact.xml_file
        self.seen = fact.time
        self.ended: int | None = None
        self.ran_until = fact.time
        """For one that has ended: the last time at which it is known to have run."""
        self.sockets: dict[int, HostSocket] = {}
        self.shm: host_facts.ShmFilesFact | None = None
        self.segment_size: int | None = None

    @property
    def overflowing_sockets(self) -> list[HostSocket]:
        return [socket for socket in self.sockets.values() if socket.drops.growth]

    def was_running(self, time: int) -> bool:
        return self.seen - READING_DELAY <= time and (self.ended is None or time <= self.ended)


class UnreadPort(Record, frozen=True):
    """A time in which nothing read a port of Fast DDS's shared memory, so that its senders dropped their messages."""

    start: int
    end: int | None


class SharedSubnet(Record, frozen=True):
    """Two interfaces of the host whose subnets overlap, each with its address there."""

    interfaces: tuple[str, str]
    addresses: tuple[IPv4Interface, IPv4Interface]

    def holds(self, address: str) -> bool:
        return all(ip_address(address) in own.network for own in self.addresses)


class AddressLoss(Record, frozen=True):
    """A time in which an address of the host was gone, or its interface was down."""

    address: str
    before: InterfaceFact
    after: InterfaceFact
    back: InterfaceFact | None = None


class HostState:
    """Everything is empty for a capture that rtpslens did not make. Counts begin at the time `since`."""

    def __init__(self, since: int) -> None:
        self._since = since
        self.interfaces: dict[str, InterfaceFact] = {}
        self.address_losses: list[AddressLoss] = []
        self.routes: tuple[Route, ...] = ()
        self.sysctls: dict[str, int] = {}
        self.reassembly_failures: Count | None = None
        self.arrivals: list[host_facts.ArrivalsFact] = []
        """The kernel's counts, from the last reading before `since` on."""
        self.kernel: str | None = None
        self._online_since: int | None = None
        self.joined: dict[tuple[str, str], tuple[int, int | None]] = {}
        """By interface and multicast group: the latest time in which it is known to have been a member."""
        self.fullest_shm: host_facts.ShmUseFact | None = None
        self.sampled_folders: set[tuple[int, int] | None] = set()
        """The /dev/shm that was sampled. None is among them if some of it could not be read."""
        self.unread_ports: dict[int, list[UnreadPort]] = defaultdict(list)
        self.overwritten: dict[tuple[int, int | None, int], Count] = {}
        """The messages that were lost in shared memory, by their port, and their writer's short pid and entity id."""
        self.processes: list[HostProcess] = []
        self.addresses: set[str] = set()
        """Every address that one of its interfaces has had."""
        self._running: dict[int, HostProcess] = {}
        self._began: int | None = None

    def add(self, fact: host_facts.Fact) -> None:
        """Take in the next fact. All must be added before anything is asked."""
        match fact:
            case InterfaceFact():
                self._began = self._began or fact.time
                self._note_losses(fact)
                self._note_groups(fact)
                if self._online_since is None and not all(map(is_loopback, _usable_addresses(fact))):
                    self._online_since = fact.time
                self.interfaces[fact.name] = fact
                self.addresses.update(address.partition("/")[0] for address in fact.addresses)
            case host_facts.ArrivalsFact():
                has_rebooted = self.arrivals and fact.multicast < self.arrivals[-1].multicast
                if fact.time <= self._since or has_rebooted:
                    self.arrivals.clear()
                self.arrivals.append(fact)
            case host_facts.KernelFact():
                self.kernel = fact.maker
            case host_facts.RoutesFact():
                self.routes = fact.routes
            case host_facts.LimitsFact():
                self.sysctls = fact.sysctls
            case host_facts.ReassemblyFact():
                self.reassembly_failures = self.reassembly_failures or Count(self._since, fact.failures)
                self.reassembly_failures.note(fact.time, fact.failures)
            case host_facts.ShmUseFact():
                if not self.fullest_shm or fact.percent_used > self.fullest_shm.percent_used:
                    self.fullest_shm = fact
            case host_facts.ShmSamplerFact():
                self.sampled_folders.add(fact.folder)
            case host_facts.ShmPortFact():
                spans = self.unread_ports[fact.port]
                is_unread = bool(spans) and spans[-1].end is None
                if is_unread and fact.is_read:
                    spans[-1] = UnreadPort(spans[-1].start, fact.time)
                elif not (is_unread or fact.is_read):
                    spans.append(UnreadPort(fact.time, None))
            case host_facts.ShmLossFact():
                key = fact.port, fact.pid_low16, fact.entity
                self.overwritten.setdefault(key, Count(self._since, 0)).add(fact.time, fact.count)
            case ProcessFact():
                if fact.pid not in self._running:
                    self._running[fact.pid] = HostProcess(fact)
                    self.processes.append(self._running[fact.pid])
                if fact.has_ended:
                    gone = self._running.pop(fact.pid)
                    gone.ended = fact.time
                    gone.ran_until = gone.seen if fact.unwatched is None else fact.time - fact.unwatched
            case host_facts.ShmFilesFact() if process := self._running.get(fact.pid):
                process.shm = fact
                process.segment_size = fact.segment_size or process.segment_size
            case SocketFact() if process := self._running.get(fact.pid):
                drops = Count(self._since, fact.drops if fact.time == self._began else 0)  # else it has just opened
                socket = process.sockets.setdefault(fact.inode, HostSocket(fact.port, drops))
                socket.drops.note(fact.time, fact.drops)

    def _note_groups(self, fact: InterfaceFact) -> None:
        before = set(self.interfaces[fact.name].groups) if fact.name in self.interfaces else set()
        for group in set(fact.groups) - before:
            self.joined[fact.name, group] = fact.time, None
        for group in before - set(fact.groups):
            self.joined[fact.name, group] = self.joined[fact.name, group][0], fact.time - SECOND

    def _note_losses(self, fact: InterfaceFact) -> None:
        usable, before = _usable_addresses(fact), self.interfaces.get(fact.name)
        self.address_losses = [
            replace(loss, back=fact) if loss.address in usable and not loss.back else loss
            for loss in self.address_losses
        ]
        if before and fact.time > self._since:
            self.address_losses += [
                AddressLoss(lost, before, fact) for lost in sorted(_usable_addresses(before) - usable)
            ]

    def was_online_before(self, participant: Participant) -> bool:
        """Whether an earlier reading than the first that shows a participant's process has an address on a network."""
        process, since = self.process_of(participant), self._online_since
        return bool(process and since and since < min(process.seen, participant.seen.time) and not self.address_losses)

    def losses_of(self, participant: Participant) -> list[AddressLoss]:
        """The losses of addresses that a participant of this host had announced or sent from, while its process ran."""
        if not self.address_losses or not (process := self.process_of(participant)):
            return []
        sources = {ip_text(source.address) for source in participant.source_addresses if not source.relayed}
        used = {locator.ip for locator in participant.locators} or sources  # a late capture may lack its announcement
        return [
            loss
            for loss in self.address_losses
            if loss.address in used and participant.seen.time < loss.after.time
            if process.was_running(loss.after.time)
            and not (participant.disposed and participant.last.time < loss.after.time)
        ]

    @cached_property
    def _by_port(self) -> dict[int, list[HostProcess]]:
        found = defaultdict(list)
        for process in self.processes:
            for port in {socket.port for socket in process.sockets.values()}:
                found[port].append(process)
        return found

    def process_of(self, participant: Participant) -> HostProcess | None:
        """The process that owns a socket from which the participant sends. In shared memory, the one with its pid."""
        if not self.processes:
            return None
        for source in participant.source_addresses:
            address = ip_text(source.address)
            if source.relayed or source.over_tcp or not (address in self.addresses or is_loopback(address)):
                continue
            owners = self._by_port.get(source.port, [])
            if not source.port:
                owners = [process for process in self.processes if process.pid & 0xFFFF == participant.pid_low16]
            if len(running := [process for process in owners if process.was_running(source.last)]) == 1:
                return running[0]
        return None

    def unread_times(self, participant: Participant) -> list[UnreadPort]:
        """The times in which a participant, while it was there, did not read its port for samples in shared memory."""
        if not self.unread_ports or not participant.data:
            return []
        ports = {locator.port for locator in participant.data.user_unicast if prefixes.shared_memory_host_id(locator)}
        # Other hosts' participants have the same ports, and a participant that ends passes its port on.
        is_here = participant.stats.sampled or self.process_of(participant)
        return [
            span
            for port in sorted(ports)
            for span in self.unread_ports.get(port, ())
            if is_here and not (participant.disposed and participant.disposed.time < span.start + READING_DELAY)
            if (span.end is None or participant.seen.time < span.end - SECOND)
            and span.start < participant.last.time + participant.period + READING_DELAY
        ]

    def _subnets(self) -> Iterator[tuple[str, IPv4Interface]]:
        for interface in self.interfaces.values():
            for address in map(_parsed_interface, interface.addresses):
                if interface.is_up and isinstance(address, IPv4Interface) and not address.is_loopback:
                    yield interface.name, address

    @cached_property
    def shared_subnets(self) -> list[SharedSubnet]:
        return [
            SharedSubnet((a_name, b_name), (a, b))
            for (a_name, a), (b_name, b) in combinations(self._subnets(), 2)
            if a_name != b_name and a.network.overlaps(b.network)
        ]

    def route_to(self, address: str) -> Route | None:
        """The route of the main table that the kernel takes to an IPv4 address. Of equal ones, it takes the first."""
        target = ip_address(address)
        if not isinstance(target, IPv4Address):
            return None
        fitting = []
        for route in self.routes:
            if (subnet := _parsed_interface(route.destination)) and target in subnet.network:
                fitting.append(((-subnet.network.prefixlen, route.metric), route))
        return min(fitting, key=lambda ranked: ranked[0])[1] if fitting else None


def _usable_addresses(interface: InterfaceFact) -> set[str]:
    return {address.partition("/")[0] for address in interface.addresses if interface.is_up}


def _parsed_interface(text: str) -> IPv4Interface | IPv6Interface | None:
    try:
        return ip_interface(text)
    except ValueError:  # the file may have been edited
        return None
