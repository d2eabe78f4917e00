"""The mapping from domains and participant indices to ports (RTPS 2.5, section 9.6.2.3)."""

from typing import Any, Literal, TypeVar

from msgspec import Struct as Record

from ..errors import InputError

MAX_PORT = 65535
#: The ports that systems hand, by default, to any program that asks for one.
EPHEMERAL_RANGES = {"Linux": range(32768, 61000), "Windows and macOS": range(49152, MAX_PORT + 1)}

Numbers = TypeVar("Numbers", int, Any)

PortKind = Literal["discovery_multicast", "user_multicast", "discovery_unicast", "user_unicast"]
PORT_KINDS: tuple[PortKind, ...] = ("discovery_multicast", "user_multicast", "discovery_unicast", "user_unicast")


class PortMapping(Record, frozen=True):
    base: int = 7400
    domain_gain: int = 250
    participant_gain: int = 2
    d0: int = 0
    """Discovery multicast."""
    d1: int = 10
    """Discovery unicast."""
    d2: int = 1
    """User multicast."""
    d3: int = 11
    """User unicast."""

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            least = 0 if len(name) == 2 else 1
            if not least <= getattr(self, name) <= MAX_PORT:
                raise InputError(f"port mapping: {name} is {getattr(self, name)}, but must be {least} to {MAX_PORT}")

    @classmethod
    def parse(cls, text: str, onto: "PortMapping | None" = None) -> "PortMapping":
        """Read `base=9000,domain_gain=100`. Constants that are not named stay as in `onto`, or as the spec has them."""
        values = {name: getattr(onto, name) for name in cls.__struct_fields__} if onto else {}
        for item in filter(str.strip, text.split(",")):
            key, _, value = (part.strip() for part in item.partition("="))
            name = key.lower().replace("-", "_")
            if name not in cls.__struct_fields__:
                raise InputError(f"port mapping: {key!r} is not one of {', '.join(cls.__struct_fields__)}")
            try:
                values[name] = int(value)
            except ValueError:
                raise InputError(f"port mapping: {key} needs a whole number, as in {name}=100") from None
        return cls(**values)

    def first_port(self, domain: int) -> int:
        return self.base + self.domain_gain * domain

    def port(self, kind: PortKind, domain: int, index: int = 0) -> int:
        """Apply the formula, with no check: `last_domain` and `last_index` give its limits."""
        offsets = {
            "discovery_multicast": self.d0,
            "user_multicast": self.d2,
            "discovery_unicast": self.d1 + self.participant_gain * index,
            "user_unicast": self.d3 + self.participant_gain * index,
        }
        return self.first_port(domain) + offsets[kind]

    def highest_unicast_port(self, domain: int, index: int) -> int:
        return max(self.port("discovery_unicast", domain, index), self.port("user_unicast", domain, index))

    def split(self, port: Numbers) -> tuple[Numbers, Numbers]:
        """Return the domain in whose block a port lies, and its offset there. A NumPy array gives two arrays."""
        return (port - self.base) // self.domain_gain, (port - self.base) % self.domain_gain

    @property
    def is_interleaved(self) -> bool:
        """Whether the ports are grouped by participant index. Usually they are grouped by domain."""
        return self.domain_gain < self.participant_gain

    @property
    def last_domain(self) -> int:
        last, _ = self.split(MAX_PORT - max(self.d0, self.d1, self.d2, self.d3))
        return min(last, self.participant_gain // self.domain_gain - 1) if self.is_interleaved else last

    def last_index(self, domain: int) -> int:
        """Return the highest index whose ports exist and are below the next domain's. Negative if there is none."""
        ceiling = MAX_PORT if self.is_interleaved else min(MAX_PORT, self.first_port(domain + 1) - 1)
        return (ceiling - self.highest_unicast_port(domain, 0)) // self.participant_gain

    def multicast_domain(self, port: int) -> int | None:
        """Return the domain whose discovery or user multicast port this is."""
        domain, offset = self.split(port)
        return domain if domain >= 0 and offset in (self.d0, self.d2) else None

    def index(self, port: int, domain: int, user: bool = False) -> int | None:
        """Return the participant index whose discovery (or user) unicast port this is, within the domain's ports."""
        index, rest = divmod(
            port - self.port("user_unicast" if user else "discovery_unicast", domain), self.participant_gain
        )
        in_domain = port < self.first_port(domain + 1) or self.is_interleaved
        return index if index >= 0 and not rest and in_domain else None

    def unicast_domain(self, port: int, user: bool = False) -> int | None:
        """Return the domain whose discovery (or user) unicast port this is."""
        domain, _ = self.split(port)
        return domain if domain >= 0 and self.index(port, domain, user) is not None else None
