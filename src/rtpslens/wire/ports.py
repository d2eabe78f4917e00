"""The mapping from domains and participant indices to ports (RTPS 2.5, section 9.6.2.3)."""

from typing import Literal

from msgspec import Struct as Record

from ..errors import InputError

MAX_PORT = 65535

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

    def port(self, kind: PortKind, domain: int, index: int = 0) -> int:
        """The formula alone. `last_domain` and `last_index` give its limits."""
        offsets = (self.d0, self.d2, self.d1 + self.participant_gain * index, self.d3 + self.participant_gain * index)
        return self.base + self.domain_gain * domain + offsets[PORT_KINDS.index(kind)]

    @property
    def is_interleaved(self) -> bool:
        """The domains share each index's block of ports, where usually the indices share each domain's."""
        return self.domain_gain < self.participant_gain

    @property
    def last_domain(self) -> int:
        last = (MAX_PORT - self.base - max(self.d0, self.d1, self.d2, self.d3)) // self.domain_gain
        return min(last, self.participant_gain // self.domain_gain - 1) if self.is_interleaved else last

    def last_index(self, domain: int) -> int:
        """The highest index whose ports exist and are below the next domain's. Negative if there is none."""
        ceiling = MAX_PORT if self.is_interleaved else min(MAX_PORT, self.base + self.domain_gain * (domain + 1) - 1)
        first = max(self.port("discovery_unicast", domain), self.port("user_unicast", domain))
        return (ceiling - first) // self.participant_gain

    def multicast_domain(self, port: int) -> int | None:
        """The domain whose discovery or user multicast port this is."""
        domain, offset = divmod(port - self.base, self.domain_gain)
        return domain if domain >= 0 and offset in (self.d0, self.d2) else None

    def index(self, port: int, domain: int, user: bool = False) -> int | None:
        """The participant index whose discovery (or user) unicast port this is, within the domain's own ports."""
        offset = port - self.base - self.domain_gain * domain
        index, rest = divmod(offset - (self.d3 if user else self.d1), self.participant_gain)
        in_domain = offset < self.domain_gain or self.is_interleaved
        return index if index >= 0 and not rest and in_domain else None

    def unicast_domain(self, port: int, user: bool = False) -> int | None:
        domain = (port - self.base) // self.domain_gain
        return domain if domain >= 0 and self.index(port, domain, user) is not None else None
