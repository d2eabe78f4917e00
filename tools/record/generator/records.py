"""What a seed draws, and what its run leaves in the truth file."""

from typing import Any, Literal

from msgspec import Struct

STRING = "std_msgs::msg::dds_::String_"
SERVICE = "test_msgs::srv::dds_::BasicTypes_"


class Endpoint(Struct):
    role: Literal["writer", "reader", "client", "server"]
    label: str
    """The topic or service that it is meant to be on. A mutation can change `topic`, and never this."""
    topic: str
    """A service's name is written as a topic's is, with `rt/`."""
    rate: int
    """Samples or calls a second. With 0 there is only one, as on a latched topic."""
    size: int
    qos: dict[str, Any]
    """By the names that `profiles` translates for each vendor."""
    type: str = STRING
    keyed: int = 0
    settings: dict[str, str] = {}
    """Elements of its Fast DDS profile, by their paths."""

    @property
    def is_service(self) -> bool:
        return self.role in ("client", "server")


class Program(Struct):
    name: str
    stack: str
    """`cyclone`, `fastdds` or `ros`."""
    host: str
    delay: float
    """How many seconds it starts after the first program."""
    endpoints: list[Endpoint] = []
    settings: dict[str, str] = {}
    """Elements of its vendor's XML, by their paths."""
    environment: dict[str, str] = {}
    wrapper: str = ""
    """The start of its command line, such as a command that changes the user."""


class Mutation(Struct):
    kind: str
    value: Any
    program: str
    """The program that it changes, or whose host or endpoint it changes."""
    peer: str
    """Another program, on another host if there is one."""
    label: str | None
    """The topic of the endpoint that it changes."""
    at: float | None
    """Seconds after all programs are ready. None is before they start."""

    def __str__(self) -> str:
        place = " ".join(filter(None, (self.program, self.label, f"at {self.at} s" if self.at else None)))
        return f"{self.kind}={self.value} ({place})"


class System(Struct):
    seed: int
    hosts: list[str]
    topology: str
    """`switch`; `router`, with the last host behind it; `spare`, with an unused interface on each host; or `dual`, with
    a second network between the first two hosts."""
    domain: int
    programs: list[Program]
    capture_host: str
    """A host, or `switch`."""
    capture_any: bool
    """Whether the capture is of all the host's interfaces, loopback among them."""
    late: bool
    """Whether the capture begins after discovery."""
    mutations: list[Mutation] = []
    sniffed: bool = False
    """Whether rtpslens makes the capture, which then also holds the host's state and a sample of its shared memory."""

    def program(self, name: str) -> Program:
        return next(program for program in self.programs if program.name == name)

    def __str__(self) -> str:
        programs = " ".join(f"{program.name}:{program.stack}@{program.host}" for program in self.programs)
        point = self.capture_host + " any" * self.capture_any + " by rtpslens" * self.sniffed
        return f"{self.topology}, {programs}, captured {'late' if self.late else 'early'} on {point}"


class Log(Struct):
    """A program's own account. Times are milliseconds after all programs were ready."""

    guids: dict[str, list[str]] = {}
    """For each label: the GUID of the endpoint, and another after each restart."""
    wrote: dict[str, list[int]] = {}
    """For each label: when each successful write or call began. For a server, the calls that it answered."""
    took: dict[str, list[tuple[int, int]]] = {}
    """For each label: when each sample was written, and when it was taken. A client takes the replies."""
    stalls: list[tuple[int, int]] = []
    left: int | None = None
    """When it shut down cleanly."""
    remarks: list[str] = []
    """The first lines that its libraries printed."""


class Truth(Struct):
    system: System
    failure: str | None = None
    """Why the run is void, such as a program that did not start."""
    origin: float = 0
    """When all programs were ready, on the capture's clock."""
    end: int = 0
    """Until when the capture is whole, in milliseconds after `origin`."""
    addresses: dict[str, str] = {}
    logs: dict[str, Log] = {}
    cpu_seconds: float = 0
