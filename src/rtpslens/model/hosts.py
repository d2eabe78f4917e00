"""Groups participants into machines. The strongest evidence goes first, and weaker evidence never overrules it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import combinations

from ..wire.prefixes import OFFLINE_HOST_ID
from .addresses import is_container, is_link_local, is_stock, network_of
from .host_evidence import Trace, apart, differ, exclusive, explains, trace_of, two_machines
from .participants import Life

#: Host names that images ship with.
_STOCK_NAMES = {"localhost", "localhost.localdomain", "ubuntu", "debian", "raspberrypi", "jetson", "tegra-ubuntu"}
#: Past this many machines with one value, the value says nothing, and no more pairs are tried.
_MOST_RIVALS = 32


class Host:
    def __init__(self, trace: Trace, lives: list[Life]) -> None:
        self.traces, self.lives = [trace], list(lives)
        self.id = ""
        self.reasons: dict[str, None] = {}

    @property
    def names(self) -> list[str]:
        return sorted({trace.host_name for trace in self.traces if trace.host_name})

    @property
    def machine_ids(self) -> list[str]:
        return sorted({trace.machine_id for trace in self.traces if trace.machine_id})

    @property
    def host_ids(self) -> list[str]:
        return sorted({trace.host_id.hex() for trace in self.traces if trace.host_id})

    @property
    def addresses(self) -> list[str]:
        """The surest first."""
        own = {ip for trace in self.traces for ip in trace.own}
        every = own.union(*(trace.listed for trace in self.traces))
        return sorted(every, key=lambda ip: (is_stock(ip) or is_link_local(ip), ip not in own, ":" in ip, ip))

    @property
    def label(self) -> str:
        name, address = next(iter(self.names), None), next(iter(self.addresses), None)
        return f"{name} ({address})" if name and address else name or address or "the capturing host"

    @property
    def evidence(self) -> list[str]:
        sources = sorted({ip for trace in self.traces for ip in trace.sources})
        facts = {
            "announces machine id": self.machine_ids,
            "announces host name": self.names,
            "announces address": sorted({ip for trace in self.traces for ip in trace.listed}),
            "sends from": sources + ["loopback"] * any(trace.loopbacks for trace in self.traces),
            "Fast DDS host id": self.host_ids,
        }
        return [*self.reasons, *(f"{what} {', '.join(values)}" for what, values in facts.items() if values)]


class _Grouping:
    def __init__(self, lives: Iterable[Life]) -> None:
        self.lives: dict[Trace, list[Life]] = defaultdict(list)
        for life in lives:
            trace = trace_of(life)
            if trace.machine_id or trace.host_key or trace.listed or trace.sources or trace.loopbacks:
                self.lives[trace].append(life)
        self.host = {trace: Host(trace, lives) for trace, lives in self.lives.items()}

    def sharing(self, keys: Callable[[Trace], Iterable[Hashable]]) -> list[tuple[Hashable, list[Trace]]]:
        index: dict[Hashable, list[Trace]] = defaultdict(list)
        for trace in self.lives:
            for key in sorted(filter(None, keys(trace)), key=str):  # a set's order differs from run to run
                index[key].append(trace)
        return [(key, traces) for key, traces in index.items() if len(traces) > 1]

    def join(self, traces: list[Trace], reason: str, allowed: Callable[[Trace, Trace], bool]) -> None:
        """Merge the hosts of these traces, where every two traces that would come together allow it."""
        formed: list[Host] = []
        for trace in traces:
            host = self.host[trace]
            if host in formed:
                continue
            into = next((h for h in formed if all(allowed(a, b) for a in h.traces for b in host.traces)), None)
            if into is None:
                formed = [*formed[1 - _MOST_RIVALS :], host]
                continue
            into.traces += host.traces
            into.lives += host.lives
            into.reasons |= {**host.reasons, reason: None}
            self.host.update(dict.fromkeys(host.traces, into))

    def together(self, a: Trace, b: Trace) -> bool:
        return any(x.together(y) for x in self.lives[a][-_MOST_RIVALS:] for y in self.lives[b][-_MOST_RIVALS:])

    def one_stack(self, a: Trace, b: Trace) -> bool:
        """Whether traces that share an address are one machine's, even if they name themselves differently.

        Containers on the host's network do. Two machines that have the address in turn, or each in private, do not.
        """
        if exclusive(a, b) and a.own & b.own:
            return False
        if not (a.listed and b.listed) and not a.loopbacks & b.loopbacks and differ(a.host_id, b.host_id):
            return a.machine_id is not None and a.machine_id == b.machine_id  # else it may be a NAT's address
        if not differ(a.machine_id, b.machine_id) and not differ(a.host_name, b.host_name):
            return True
        mine, theirs = ({at for life in self.lives[t] for at in life.locators if at.ip} for t in (a, b))
        return bool(a.sources & b.sources or a.loopbacks & b.loopbacks) and self.together(a, b) and not mine & theirs

    def clones(self, a: Trace, b: Trace) -> bool:
        """Whether traces with one machine id are two machines. Containers are often given their host's id."""
        if self.host[a] is self.host[b] or (a.host_id == b.host_id != OFFLINE_HOST_ID and not two_machines(a, b)):
            return False
        contained = any(t.listed and all(map(is_container, t.listed)) and t.sources <= t.listed for t in (a, b))
        return (apart(a, b) or exclusive(a, b)) and self.together(a, b) and not contained

    def by_address(self) -> None:
        for address, traces in self.sharing(lambda t: t.own):
            self.join(traces, f"its participants share the address {address}", self.one_stack)
        for _, traces in self.sharing(lambda t: [(lane,) for lane in t.loopbacks]):
            self.join(traces, "its participants were captured on one loopback interface", self.one_stack)
        for _, traces in self.sharing(lambda t: [(t.sources, t.listed)] if t.is_translated else []):
            self.join(traces, "its participants announce one address, from behind one other", self.one_stack)

    def by_machine_id(self) -> None:
        for machine_id, traces in self.sharing(lambda t: [t.machine_id]):
            if not any(self.clones(a, b) for a, b in combinations(traces[:_MOST_RIVALS], 2)):
                self.join(traces, f"its participants share the machine id {machine_id}", lambda a, b: True)

    def by_announced_address(self) -> None:
        """A multi-homed host: one process sends from an address that another only announces."""
        for address, traces in self.sharing(lambda t: [ip for ip in t.listed | t.own if not is_stock(ip)]):
            if len({self.host[t] for t in traces}) == 2 and len({address in t.own for t in traces}) == 2:
                reason = f"one of its participants sends from {address}, which another announces"
                self.join(traces, reason, lambda a, b: self.compatible(a, b) and not exclusive(a, b))

    def by_host_key(self) -> None:
        for _, traces in self.sharing(lambda t: [t.host_key]):
            self.join(
                traces,
                "its participants' prefixes hold the same host bytes",
                lambda a, b: self.compatible(a, b) and not (a.host_key == b.host_key and two_machines(a, b)),
            )

    def by_name(self) -> None:
        """Two machines on one network with one name are clones. On two networks, it is one machine's two interfaces."""

        def allowed(a: Trace, b: Trace) -> bool:
            if not self.compatible(a, b) or not apart(a, b):
                return self.compatible(a, b)
            all_known = explains(a.host_id, a.listed) or explains(b.host_id, b.listed)
            return self.together(a, b) and not all_known and not (a.host_id and b.host_id)

        for name, traces in self.sharing(lambda t: [t.host_name] if t.host_name not in _STOCK_NAMES else []):
            if not any(
                self.host[a] is not self.host[b]
                and apart(a, b)
                and {*map(network_of, a.listed | a.sources)} & {*map(network_of, b.listed | b.sources)}
                for a, b in combinations(traces[:_MOST_RIVALS], 2)
            ):
                self.join(traces, f"its participants share the host name {name}", allowed)

    @staticmethod
    def compatible(a: Trace, b: Trace) -> bool:
        return not differ(a.machine_id, b.machine_id) and not differ(a.host_name, b.host_name)


def group_hosts(lives: list[Life]) -> list[Host]:
    """In order of first sight. A life with no evidence at all is in none of them."""
    grouping = _Grouping(lives)
    grouping.by_address()
    grouping.by_machine_id()
    grouping.by_announced_address()
    grouping.by_host_key()
    grouping.by_name()
    hosts = list(dict.fromkeys(grouping.host.values()))
    for number, host in enumerate(hosts, 1):
        host.id = f"h{number}"
        host.lives.sort(key=lambda life: life.seen)
    return hosts
