"""A system without what changes from run to run: its participants by role, within processes, within hosts."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache

from msgspec import Struct as Record
from msgspec.structs import asdict, replace

from ..common.selection import is_named
from ..model import Participant, System
from ..model.processes import CONTAINER_PIDS
from ..rules.base import grouped
from ..wire import Qos, ros, vendors
from .settings import Settings

Value = str | bool | int | float | tuple[str, ...] | None

#: The wire's defaults, which a baseline leaves out. Reliability and durability are always written.
DEFAULT_QOS: dict[str, Value] = dict.fromkeys(Qos.__struct_fields__) | {
    "latency_budget": 0.0,
    "liveliness": "automatic",
    "ownership": "shared",
    "destination_order": "by_reception_timestamp",
    "access_scope": "instance",
    "coherent_access": False,
    "ordered_access": False,
    "representations": ("xcdr1",),
    "partitions": (),
    "disable_positive_acks": False,
}
#: Programs put addresses, GUIDs and random numbers into names: `transform_listener_impl_55d3a1b2c3d4`.
_GENERATED = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![0-9A-Za-z])[0-9a-fA-F]{8,}(?![0-9a-z])")
_NUMBER = re.compile(r"\d{3,7}")


class EndpointSpec(Record, frozen=True):
    """An endpoint. `qos` holds the policies that are not the default, in the order of `Qos`."""

    kind: str
    topic: str
    type: str
    qos: tuple[tuple[str, Value], ...]

    @property
    def label(self) -> str:
        half = {"rq/": "the requests of ", "rr/": "the replies of "}.get(self.topic[:3], "")
        return f"{self.kind} of {half}{ros.ros_topic(self.topic) or self.topic}"


class Role(Record, frozen=True, cache_hash=True):
    nodes: tuple[str, ...]
    name: str | None
    vendor: str
    domain: int | None
    domain_tag: str
    id_reused: bool
    restarted: bool
    anonymous: bool
    """A ROS 2 participant whose nodes and endpoints the capture does not show, so it may be a tool."""
    endpoints: tuple[EndpointSpec, ...]

    @property
    def topics(self) -> frozenset[tuple[str, str]]:
        return frozenset((port.kind, port.topic) for port in self.endpoints if port.topic not in ros.COMMON_TOPICS)

    @property
    def kind(self) -> Hashable:
        """What it is known by: its ROS 2 nodes, else its name, else its endpoints."""
        return self.nodes or self.name or self.topics


#: Hosts, their processes, and the roles in those.
Shape = list[list[list[Role]]]


def labels(roles: Iterable[Role]) -> Callable[[Role], str]:
    """One with no name goes by an endpoint that no other kind of participant has, if it has one."""
    users = Counter(topic for kind in {role.kind: role.topics for role in roles}.values() for topic in kind)

    def label(role: Role) -> str:
        if role.nodes or role.name:
            return role.name or min(role.nodes, key=lambda node: ("*" in node, node))
        ports = [port for port in role.endpoints if port.topic not in ros.COMMON_TOPICS]
        port = min(ports, key=lambda p: (users[p.kind, p.topic] > 1, p.kind != "writer", p.topic), default=None)
        return f"the {port.label}" if port else f"a {role.vendor} participant with no known endpoints"

    return label


def steady(participant: Participant) -> Callable[[str], str]:
    """Puts `*` for the parts of a name that its process made up: long hexadecimal numbers, its pid, a host's hash."""
    pid = participant.pid or participant.pid_low16 or 0
    host = participant.data.host_name if participant.data else None
    host = host if host and re.search(r"[0-9a-f]{6}", host) else None

    def is_pid(digits: str) -> bool:
        return int(digits) >= CONTAINER_PIDS and (int(digits) if participant.pid else int(digits) & 0xFFFF) == pid

    def mask(name: str) -> str:
        for spelling in (host, host.replace("-", "_")) if host else ():
            name = name.replace(spelling, "*")
        return _NUMBER.sub(lambda match: "*" if is_pid(match[0]) else match[0], _GENERATED.sub("*", name))

    return mask


@lru_cache(maxsize=1024)
def _policies(qos: Qos | None) -> tuple[tuple[str, Value], ...]:
    return tuple((name, value) for name, value in asdict(qos).items() if value != DEFAULT_QOS[name]) if qos else ()


def is_ignored(participant: Participant, settings: Settings) -> bool:
    names = (participant.name, *participant.nodes, participant.data.program if participant.data else None)
    return participant.is_tool or any(is_named(pattern, *names) for pattern in settings.ignore_participants)


def is_ignored_topic(topic: str, settings: Settings) -> bool:
    return any(is_named(pattern, topic, ros.ros_topic(topic)) for pattern in settings.ignore_topics)


def _role(participant: Participant, settings: Settings) -> Role:
    mask, ports = steady(participant), []
    for endpoint in participant.endpoints.values():
        if endpoint.topic and not is_ignored_topic(endpoint.topic, settings):
            qos = _policies(endpoint.qos)
            if endpoint.qos and endpoint.qos.partitions:
                masked = tuple(sorted(map(mask, endpoint.qos.partitions)))
                qos = tuple((name, masked if name == "partitions" else value) for name, value in qos)
            port = EndpointSpec(endpoint.kind, mask(endpoint.topic), endpoint.type or "", qos)
            ports.append((port, endpoint))
    # How often an endpoint was made and deleted again depends on timing. How many were there at once does not.
    kept = [
        port
        for alike in grouped(ports, lambda item: item[0])
        for port, e in alike
        if e.together(alike[0][1]) or e is alike[0][1]
    ]
    role = Role(
        nodes=tuple(sorted(set(map(mask, participant.nodes)))),
        name=mask(participant.own_name) if participant.own_name and not participant.nodes else None,
        vendor=vendors.name(participant.vendor_id),
        domain=participant.domain,
        domain_tag=participant.data.domain_tag if participant.data else "",
        id_reused=bool(participant.decoded.reuse_counter),
        restarted=False,
        anonymous=False,
        endpoints=sorted_endpoints(kept),
    )
    return replace(role, anonymous=True) if participant.is_ros and not role.kind else role


def sorted_endpoints(ports: Iterable[EndpointSpec]) -> tuple[EndpointSpec, ...]:
    return tuple(sorted(ports, key=lambda port: (port.topic, port.kind, port.type, str(port.qos))))


def _succession(system: System, participants: Sequence[Participant], roles: dict[Participant, Role]) -> Role:
    """One role for participants that followed one another, since how many did depends on timing."""
    if len(participants) == 1:
        return roles[participants[0]]
    ports: Counter[EndpointSpec] = Counter()
    for participant in participants:
        ports |= Counter(roles[participant].endpoints)
    processes = len({system.process_of.get(participant, participant) for participant in participants})
    reused = processes < len(participants) or any(roles[participant].id_reused for participant in participants)
    return replace(
        roles[participants[0]], endpoints=sorted_endpoints(ports.elements()), id_reused=reused, restarted=processes > 1
    )


def build_topology(system: System, settings: Settings) -> tuple[Shape, dict[Participant, Role]]:
    """The shape, and the role of each participant in it. Tools are left out, as is whatever came and went unnamed."""
    roles = {
        participant: _role(participant, settings)
        for participant in system.participants
        if not is_ignored(participant, settings)
    }
    roles = {
        participant: role
        for participant, role in roles.items()
        if role.kind or not participant.disposed or participant.last.time > system.window.ended - participant.period
    }
    hosts: dict[Hashable, dict[Hashable, list[Role]]] = defaultdict(lambda: defaultdict(list))
    for alike in grouped(
        roles,
        lambda participant: (system.host_of.get(participant, participant), participant.domain, roles[participant].kind),
    ):
        runs: list[list[Participant]] = []
        ended: list[list[Participant]] = []
        for participant in alike:
            run = next((run for run in ended if run[-1].precedes(participant)), None)
            if run is None:
                runs.append(run := [])
            else:
                ended.remove(run)
            run.append(participant)
            if (
                participant.state != "alive"
                or system.window.silence(participant) > 2 * participant.period
                or _is_replaced(system, participant)
            ):
                ended.append(run)
        for run in runs:
            role = _succession(system, run, roles)
            hosts[system.host_of.get(run[0], run[0])][system.process_of.get(run[0], run[0])].append(role)
            roles.update(dict.fromkeys(run, role))
    return [list(processes.values()) for processes in hosts.values()], roles


def _is_replaced(system: System, participant: Participant) -> bool:
    """A later process holds its port."""
    holders = (
        other for at in participant.locators if at.ip for other in system.contacts.listeners[at.ip, at.socket_port][-2:]
    )
    process = system.process_of.get(participant)
    return any(
        participant.precedes(o) and system.process_of.get(o) is not process and not system.remote(participant, o)
        for o in holders
    )
