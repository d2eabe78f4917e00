"""What the capturing host said of itself. Each fact is saved as a comment of a pcapng statistics block.

A fact is recorded at the start, and again when it changes. Times are nanoseconds since 1970.
"""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct as Record
from msgspec.structs import replace

#: Nothing else of a process's environment is recorded, but for the path of its XML file.
VARIABLES = (
    "ROS_DISTRO",
    "ROS_DOMAIN_ID",
    "RMW_IMPLEMENTATION",
    "ROS_AUTOMATIC_DISCOVERY_RANGE",
    "ROS_LOCALHOST_ONLY",
    "ROS_DISCOVERY_SERVER",
)
SYSCTLS = (
    "net.core.rmem_default",
    "net.core.rmem_max",
    "net.core.wmem_max",
    "net.ipv4.ipfrag_high_thresh",
    "net.ipv4.ipfrag_time",
)
_PREFIX = "rtpslens host: "


class _Fact(Record, frozen=True, kw_only=True, tag_field="fact", omit_defaults=True):
    time: int = 0

    @property
    def key(self) -> Hashable:
        """A later fact with the same key replaces this one."""
        return type(self)


class InterfaceFact(_Fact, frozen=True, tag="interface"):
    name: str
    is_up: bool = False
    """Whether the interface is up. An interface that has been removed is down, and has no other values."""
    mtu: int = 0
    has_multicast: bool = False
    addresses: tuple[str, ...] = ()
    """The interface's addresses, each with the length of its mask, as in `10.0.0.7/24`."""
    groups: tuple[str, ...] = ()
    """The IPv4 multicast groups that it has joined."""
    is_veth: bool = False
    """Whether it is one end of a virtual cable, such as joins a container to its machine."""
    rp_filter: int = 0
    """The mode of its reverse-path filter: 0 is off, 1 is strict and 2 is loose."""

    @property
    def key(self) -> Hashable:
        return InterfaceFact, self.name


class Route(Record, frozen=True, omit_defaults=True):
    destination: str
    interface: str
    gateway: str | None = None
    metric: int = 0


class RoutesFact(_Fact, frozen=True, tag="routes"):
    """The main table of IPv4 routes."""

    routes: tuple[Route, ...]


class LimitsFact(_Fact, frozen=True, tag="limits"):
    """The kernel's limits on buffers, by the names of their sysctls."""

    sysctls: dict[str, int]


class ReassemblyFact(_Fact, frozen=True, tag="reassembly"):
    failures: int
    """How often the kernel has given up putting IP fragments together, since it started."""


class ArrivalsFact(_Fact, frozen=True, tag="arrivals"):
    """What has become of the packets that came in, by the kernel's counts since it started."""

    delivered: int
    """The datagrams that IP handed to UDP, or to any other protocol but TCP and ICMP."""
    vanished: int
    """The IPv4 packets that were neither delivered, forwarded nor counted as faulty.

    The kernel has no count for what a firewall drops, so those packets are here. So is multicast to a group that the
    interface has not joined.
    """
    multicast: int
    """The IPv4 packets for a group that the interface has joined, before the firewall's input rules."""
    wrong_way: int
    """The packets that the reverse-path filter dropped."""


class KernelFact(_Fact, frozen=True, tag="kernel"):
    """The kernel is that of a virtual machine which Windows or Docker Desktop runs. No other kernel is recorded."""

    maker: Literal["WSL 2", "Docker Desktop"]


class ShmUseFact(_Fact, frozen=True, tag="shm-use"):
    """How full /dev/shm is."""

    size: int
    percent_used: int


class ShmPortFact(_Fact, frozen=True, tag="shm-port"):
    """Whether the owner of a Fast DDS shared-memory port reads that port. A port with no such fact is being read."""

    port: int
    is_read: bool

    @property
    def key(self) -> Hashable:
        return ShmPortFact, self.port


class ShmLossFact(_Fact, frozen=True, tag="shm-loss"):
    """A writer's messages were written over in Fast DDS's shared memory before the owner of a port took them.

    This is an event, and no state: `count` is the least number since the last such fact.
    """

    port: int
    pid_low16: int
    entity: int
    count: int


class ProcessFact(_Fact, frozen=True, tag="process"):
    """A process that uses DDS."""

    pid: int
    name: str
    variables: dict[str, str] | None = None
    """The few ROS 2 variables that decide which peers the process can discover.

    None if its environment could not be read.
    """
    xml_file: str | None = None
    """The path of its DDS configuration."""
    has_ended: bool = False
    unwatched: int | None = None
    """For one that has ended: the nanoseconds since the host's reading before, at which it still ran."""

    @property
    def key(self) -> Hashable:
        return ProcessFact, self.pid


class ShmFilesFact(_Fact, frozen=True, tag="shm-files"):
    """The files that such a process has made for Fast DDS's shared memory."""

    pid: int
    folder: tuple[int, int]
    """The device and the inode of its /dev/shm."""
    user: int | None = None
    """The id of their owner, unless other users may write to them too."""
    has_lost_segment: bool = False
    """Whether the file from which it sends has been removed, or the lock that shows that this file is in use."""
    segment_size: int | None = None
    """The size of the file from which it sends, or of the largest if it has several."""

    @property
    def key(self) -> Hashable:
        return ShmFilesFact, self.pid


class ShmSamplerFact(_Fact, frozen=True, tag="shm-sampler"):
    """rtpslens samples Fast DDS's shared memory."""

    folder: tuple[int, int] | None
    """The device and the inode of the /dev/shm that it watches. None if it could not read all of it."""

    @property
    def key(self) -> Hashable:
        return ShmSamplerFact


class SocketFact(_Fact, frozen=True, tag="socket"):
    """A UDP socket of such a process."""

    inode: int
    pid: int
    address: str
    port: int
    queued: int = 0
    """The bytes of its receive buffer that are in use."""
    drops: int = 0
    """The datagrams that the kernel has dropped for it, since it was opened."""

    @property
    def key(self) -> Hashable:
        return SocketFact, self.inode


_ShmFact = ShmUseFact | ShmPortFact | ShmLossFact | ShmFilesFact | ShmSamplerFact
_NetworkFact = InterfaceFact | RoutesFact | LimitsFact | ReassemblyFact | ArrivalsFact | KernelFact
Fact = _NetworkFact | ProcessFact | SocketFact | _ShmFact
_DECODER: "msgspec.json.Decoder[Fact]" = msgspec.json.Decoder(Fact)


class CurrentFacts:
    """The facts that still hold, with which a later part of a recording begins."""

    def __init__(self) -> None:
        self._facts: dict[Hashable, Fact] = {}

    def update(self, facts: Iterable[Fact]) -> None:
        for fact in facts:
            if not isinstance(fact, ShmLossFact):
                self._facts[fact.key] = fact
            if isinstance(fact, ProcessFact) and fact.has_ended:
                self._facts = {key: kept for key, kept in self._facts.items() if getattr(kept, "pid", 0) != fact.pid}

    def at(self, time: int) -> list[Fact]:
        return [replace(fact, time=time) for fact in self._facts.values()]


def comment_of(fact: Fact) -> str:
    return _PREFIX + msgspec.json.encode(fact).decode()


def facts_in(comments: Iterable[str]) -> Iterator[Fact]:
    for comment in comments:
        if comment.startswith(_PREFIX):
            with suppress(msgspec.DecodeError):  # a later release may know more kinds
                yield _DECODER.decode(comment.removeprefix(_PREFIX))
