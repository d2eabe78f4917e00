"""Groups participants into machines. The strongest evidence goes first, and weaker evidence never overrules it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import combinations

from ...wire.prefixes import OFFLINE_HOST_ID
from ..basics.addresses import is_container, is_link_local, is_stock, network_of
from ..basics.participants import Participant
from .host_evidence import HostEvidence, apart, differ, exclusive, explains, host_evidence_of, two_machines

#: Host names that images ship with.
STOCK_HOST_NAMES = {"localhost", "localhost.localdomain", "ubuntu", "debian", "raspberrypi", "jetson", "tegra-ubuntu"}
#: Past this many machines with one value, the value says nothing, and no more pairs are tried.
_MOST_RIVALS = 32
_COMPARED = 8


class Host:
    """One machine, with its participants and the evidence that puts them there."""

    def __init__(self, evidence: HostEvidence, participants: list[Participant]) -> None:
        self.host_evidence, self.participants = [evidence], list(participants)
        self.id = ""
        self.reasons: dict[str, None] = {}

    @property
    def names(self) -> list[str]:
        return sorted({evidence.host_name for evidence in self.host_evidence if evidence.host_name})

    @property
    def machine_ids(self) -> list[str]:
        return sorted({evidence.machine_id for evidence in self.host_evidence if evidence.machine_id})

    @property
    def host_ids(self) -> list[str]:
        return sorted({evidence.host_id.hex() for evidence in self.host_evidence if evidence.host_id})

    @property
    def addresses(self) -> list[str]:
        """The host's addresses, the surest first."""
        own = {ip for evidence in self.host_evidence for ip in evidence.own}
        every = own.union(*(evidence.listed for evidence in self.host_evidence))
        return sorted(every, key=lambda ip: (is_stock(ip) or is_link_local(ip), ip not in own, ":" in ip, ip))

    @property
    def label(self) -> str:
        name, address = next(iter(self.names), None), next(iter(self.addresses), None)
        return f"{name} ({address})" if name and address else name or address or "the capturing host"

    @property
    def evidence(self) -> list[str]:
        sources = sorted({ip for evidence in self.host_evidence for ip in evidence.sources})
        if any(evidence.loopbacks for evidence in self.host_evidence):
            sources.append("loopback")
        facts = {
            "announces machine id": self.machine_ids,
            "announces host name": self.names,
            "announces address": sorted({ip for evidence in self.host_evidence for ip in evidence.listed}),
            "sends from": sources,
            "Fast DDS host id": self.host_ids,
        }
        return [*self.reasons, *(f"{what} {', '.join(values)}" for what, values in facts.items() if values)]


def _ends(evidence: list[HostEvidence]) -> list[HostEvidence]:
    """Return the first few and the last few pieces of a host's evidence.

    If there are many, these stand for all of them.
    """
    return evidence if len(evidence) <= 2 * _COMPARED else evidence[:_COMPARED] + evidence[-_COMPARED:]


class _Grouping:
    """Starts with a host for each distinct piece of evidence, and merges hosts by one kind of evidence at a time."""

    def __init__(self, participants: Iterable[Participant]) -> None:
        self.participants: dict[HostEvidence, list[Participant]] = defaultdict(list)
        for participant in participants:
            evidence = host_evidence_of(participant)
            if evidence.machine_id or evidence.host_key or evidence.listed or evidence.sources or evidence.loopbacks:
                self.participants[evidence].append(participant)
        self.host = {evidence: Host(evidence, participants) for evidence, participants in self.participants.items()}

    def groups(self, keys: Callable[[HostEvidence], Iterable[Hashable]]) -> list[tuple[Hashable, list[HostEvidence]]]:
        index: dict[Hashable, list[HostEvidence]] = defaultdict(list)
        for evidence in self.participants:
            for key in sorted(filter(None, keys(evidence)), key=str):  # a set's order differs from run to run
                index[key].append(evidence)
        return [(key, sharing) for key, sharing in index.items() if len(sharing) > 1]

    def join(
        self, sharing: list[HostEvidence], reason: str, allowed: Callable[[HostEvidence, HostEvidence], bool]
    ) -> None:
        """Merge the hosts that have this evidence, unless two pieces of their evidence contradict each other."""

        def may_merge(one: Host, other: Host) -> bool:
            return all(allowed(a, b) for a in _ends(one.host_evidence) for b in _ends(other.host_evidence))

        formed: list[Host] = []
        for evidence in sharing:
            host = self.host[evidence]
            if host in formed:
                continue
            into = next((earlier for earlier in formed if may_merge(earlier, host)), None)
            if into is None:
                formed = [*formed[1 - _MOST_RIVALS :], host]
                continue
            into.host_evidence += host.host_evidence
            into.participants += host.participants
            into.reasons |= {**host.reasons, reason: None}
            self.host.update(dict.fromkeys(host.host_evidence, into))

    def together(self, a: HostEvidence, b: HostEvidence) -> bool:
        return any(
            x.together(y) for x in self.participants[a][-_MOST_RIVALS:] for y in self.participants[b][-_MOST_RIVALS:]
        )

    def one_stack(self, a: HostEvidence, b: HostEvidence) -> bool:
        """Whether participants that share an address are on one machine, even if they announce different host names.

        Containers on the host's network are on one machine. Machines that take the address in turn, or that each use
        it privately, are not.
        """
        if exclusive(a, b) and a.own & b.own:
            return False
        if not (a.listed and b.listed) and not a.loopbacks & b.loopbacks and differ(a.host_id, b.host_id):
            return a.machine_id is not None and a.machine_id == b.machine_id  # else it may be a NAT's address
        if not differ(a.machine_id, b.machine_id) and not differ(a.host_name, b.host_name):
            return True
        mine, theirs = (
            {at for participant in self.participants[side] for at in participant.locators if at.ip} for side in (a, b)
        )
        return bool(a.sources & b.sources or a.loopbacks & b.loopbacks) and self.together(a, b) and not mine & theirs

    def clones(self, a: HostEvidence, b: HostEvidence) -> bool:
        """Whether participants with one machine id are on two machines. Containers are often given their host's id."""
        if self.host[a] is self.host[b] or (a.host_id == b.host_id != OFFLINE_HOST_ID and not two_machines(a, b)):
            return False
        contained = any(
            side.listed and all(map(is_container, side.listed)) and side.sources <= side.listed for side in (a, b)
        )
        return (apart(a, b) or exclusive(a, b)) and self.together(a, b) and not contained

    def by_address(self) -> None:
        for address, sharing in self.groups(lambda evidence: evidence.own):
            self.join(sharing, f"its participants share the address {address}", self.one_stack)
        for _, sharing in self.groups(lambda evidence: [(lane,) for lane in evidence.loopbacks]):
            self.join(sharing, "its participants were captured on one loopback interface", self.one_stack)
        for _, sharing in self.groups(
            lambda evidence: [(evidence.sources, evidence.listed)] if evidence.is_translated else []
        ):
            self.join(sharing, "its participants announce one address, from behind one other", self.one_stack)

    def by_machine_id(self) -> None:
        for machine_id, sharing in self.groups(lambda evidence: [evidence.machine_id]):
            if not any(self.clones(a, b) for a, b in combinations(sharing[:_MOST_RIVALS], 2)):
                self.join(sharing, f"its participants share the machine id {machine_id}", lambda a, b: True)

    def by_announced_address(self) -> None:
        """Merge a host with several addresses: one process sends from an address that another process only
        announces.
        """
        for address, sharing in self.groups(
            lambda evidence: [ip for ip in evidence.listed | evidence.own if not is_stock(ip)]
        ):
            if len({self.host[each] for each in sharing}) == 2 and len({address in each.own for each in sharing}) == 2:
                reason = f"one of its participants sends from {address}, which another announces"
                self.join(sharing, reason, lambda a, b: self.compatible(a, b) and not exclusive(a, b))

    def by_host_key(self) -> None:
        for _, sharing in self.groups(lambda evidence: [evidence.host_key]):
            self.join(
                sharing,
                "its participants' prefixes hold the same host bytes",
                lambda a, b: self.compatible(a, b) and not (a.host_key == b.host_key and two_machines(a, b)),
            )

    def by_name(self) -> None:
        """Merge hosts by name.

        One name at two addresses of one network means two cloned machines. One name on two networks means one
        machine with two interfaces.
        """

        def allowed(a: HostEvidence, b: HostEvidence) -> bool:
            if not self.compatible(a, b) or not apart(a, b):
                return self.compatible(a, b)
            all_known = explains(a.host_id, a.listed) or explains(b.host_id, b.listed)
            return self.together(a, b) and not all_known and not (a.host_id and b.host_id)

        for name, sharing in self.groups(
            lambda evidence: [evidence.host_name] if evidence.host_name not in STOCK_HOST_NAMES else []
        ):
            if not any(
                self.host[a] is not self.host[b]
                and apart(a, b)
                and {*map(network_of, a.listed | a.sources)} & {*map(network_of, b.listed | b.sources)}
                for a, b in combinations(sharing[:_MOST_RIVALS], 2)
            ):
                self.join(sharing, f"its participants share the host name {name}", allowed)

    @staticmethod
    def compatible(a: HostEvidence, b: HostEvidence) -> bool:
        return not differ(a.machine_id, b.machine_id) and not differ(a.host_name, b.host_name)


def group_hosts(participants: list[Participant]) -> list[Host]:
    """Return the hosts in order of first sight. A participant with no evidence at all is on none of them."""
    grouping = _Grouping(participants)
    grouping.by_address()
    grouping.by_machine_id()
    grouping.by_announced_address()
    grouping.by_host_key()
    grouping.by_name()
    hosts = list(dict.fromkeys(grouping.host.values()))
    for number, host in enumerate(hosts, 1):
        host.id = f"h{number}"
        host.participants.sort(key=lambda participant: participant.seen)
    return hosts
