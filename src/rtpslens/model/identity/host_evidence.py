"""The evidence of where a participant runs, and what the evidence of two participants proves about them."""

from functools import lru_cache
from itertools import permutations

from msgspec import Struct as Record

from ...wire.prefixes import OFFLINE_HOST_ID, host_id_of
from ...wire.primitives import ip_text
from ..basics.addresses import is_loopback, is_stock, names_a_machine
from ..basics.participants import Participant

#: Each order of an address list is tried against a host id. More orders would match by chance too often.
MOST_ORDERED = 4


class HostEvidence(Record, frozen=True):
    machine_id: str | None
    host_name: str | None
    host_id: bytes | None
    """Fast DDS's hash of the machine's addresses."""
    host_key: tuple[bytes, bytes] | None
    """A vendor, and the bytes of the prefix that this vendor makes equal for all participants on one host."""
    listed: frozenset[str]
    """The addresses that the participant announces."""
    sources: frozenset[str]
    """The addresses that the participant's own packets came from."""
    loopbacks: frozenset[int]
    """The capture points that saw the participant send on loopback. Those were on its machine."""

    @property
    def is_translated(self) -> bool:
        """Whether the participant sends from no address that it announces: NAT, a relay, or a changed address."""
        return bool(self.listed and self.sources and not self.listed & self.sources)

    @property
    def own(self) -> frozenset[str]:
        """The addresses that surely belong to the participant's machine.

        An address that is only announced is not enough: every robot has the same address on docker0.
        """
        if self.listed and self.sources:
            return self.listed & self.sources
        return self.sources or frozenset(ip for ip in self.listed if not is_stock(ip) or self.loopbacks)


def host_evidence_of(participant: Participant) -> HostEvidence:
    direct = [(ip_text(source.address), source.lane) for source in participant.source_addresses if not source.relayed]
    listed = {ip for locator in participant.locators if (ip := locator.ip) and names_a_machine(ip)}
    key = participant.decoded.host_key
    return HostEvidence(
        machine_id=participant.machine_id,
        host_name=participant.data.host_name if participant.data else None,
        host_id=participant.decoded.host_id,
        host_key=(participant.vendor_id, key)
        if key and key != OFFLINE_HOST_ID and any(key) and not participant.decoded.address
        else None,
        listed=frozenset(listed),
        sources=frozenset(ip for ip, _ in direct if names_a_machine(ip)),
        loopbacks=frozenset(lane for ip, lane in direct if is_loopback(ip)),
    )


def differ(a: object, b: object) -> bool:
    return a is not None and b is not None and a != b


def apart(a: HostEvidence, b: HostEvidence) -> bool:
    """Whether both participants have addresses, and no address links them."""
    if a.loopbacks & b.loopbacks:
        return False
    if a.is_translated and b.is_translated:  # hosts behind one NAT, or one private address behind two
        return not (a.sources & b.sources and a.listed & b.listed)
    here, there = a.sources or a.own, b.sources or b.own
    linking = (here & b.listed) | (there & a.listed)
    return bool(here and there) and not here & there and all(map(is_stock, linking))


def exclusive(a: HostEvidence, b: HostEvidence) -> bool:
    """Whether each of two participants has an address that the other lacks.

    If so, an address that they share is a private one that two machines both have.
    """
    return bool(a.listed and b.listed and a.own - b.listed and b.own - a.listed)


@lru_cache(maxsize=1024)
def explains(host_id: bytes | None, addresses: frozenset[str]) -> bool:
    """Whether Fast DDS computes this host id from exactly these addresses. If so, the machine had no other address."""
    four = [ip for ip in addresses if ":" not in ip]
    return 0 < len(four) <= MOST_ORDERED and any(host_id_of(order) == host_id for order in permutations(four))


def two_machines(a: HostEvidence, b: HostEvidence) -> bool:
    """Whether two participants with one host id are proved to be on two machines."""
    if differ(a.machine_id, b.machine_id):
        return True
    if not apart(a, b):
        return False
    if differ(a.host_name, b.host_name) or a.host_id == OFFLINE_HOST_ID:
        return True
    # Otherwise it may be one machine, whose processes each keep to another of its interfaces.
    return explains(a.host_id, a.listed or a.sources) or explains(b.host_id, b.listed or b.sources)
