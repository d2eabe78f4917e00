"""Builds the roles of a baseline from a captured system."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import asdict, replace

from ..common.grouping import grouped
from ..model import Endpoint, Participant, System
from ..model.contrasts.restarts import has_ended
from ..wire import Qos, vendors
from .definitions import Definition, definitions_of
from .names import Mask, Masks, anonymous_names, masks
from .roles import DEFAULT_QOS, EndpointSpec, Role, Shape, Value, sorted_endpoints
from .settings import Settings


class Topology(NamedTuple):
    shape: Shape
    roles: dict[Participant, Role]
    definitions: list[Definition]
    mask_for: Masks


def shows_endpoints(system: System, settings: Settings) -> bool:
    """Whether the capture holds any endpoint's announcement, or else shows that there is none to announce."""
    members = [each for each in system.participants if not settings.ignores_participant(each)]
    if endpoints := [endpoint for each in members for endpoint in each.endpoints.values()]:
        return any(endpoint.topic for endpoint in endpoints)
    return any(system.coverage.knows("writer", each) and system.coverage.knows("reader", each) for each in members)


@lru_cache(maxsize=1024)
def _policies(qos: Qos) -> tuple[tuple[str, Value], ...]:
    return tuple((name, value) for name, value in asdict(qos).items() if value != DEFAULT_QOS[name])


def _spec(endpoint: Endpoint, mask: Mask) -> EndpointSpec:
    qos = endpoint.qos
    if qos and qos.partitions:
        qos = replace(qos, partitions=tuple(sorted(map(mask, qos.partitions))))
    node = endpoint.node and mask(endpoint.node)
    return EndpointSpec(
        endpoint.kind, mask(endpoint.topic or ""), endpoint.type or "", _policies(qos) if qos else (), node
    )


def _own_endpoints(participant: Participant, settings: Settings) -> Iterator[Endpoint]:
    for endpoint in participant.endpoints.values():
        is_kept = endpoint.topic and not settings.ignores_topic(endpoint.topic)
        if endpoint.channels and endpoint is not endpoint.channels[0]:  # a publisher or a subscription counts once
            continue
        if is_kept and not EndpointSpec(endpoint.kind, endpoint.topic or "", "", ()).is_stock:
            yield endpoint


def _role(participant: Participant, endpoints: list[Endpoint], mask: Mask) -> Role:
    specs = {endpoint: _spec(endpoint, mask) for endpoint in endpoints}
    # How often an endpoint was made and deleted again depends on timing. How many were there at once does not.
    kept = [
        specs[endpoint]
        for first, *others in grouped(specs, specs.get)
        for endpoint in (first, *filter(first.together, others))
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


def _merged(system: System, run: Sequence[Participant], roles: dict[Participant, Role]) -> Role:
    """Return one role for participants that replaced one another, since their number depends on timing."""
    if len(run) == 1:
        return roles[run[0]]
    endpoints: Counter[EndpointSpec] = Counter()
    for participant in run:
        endpoints |= Counter(roles[participant].endpoints)
    processes = len({system.process_of.get(participant, participant) for participant in run})
    reused = processes < len(run) or any(roles[participant].id_reused for participant in run)
    merged = sorted_endpoints(endpoints.elements())
    return replace(roles[run[0]], endpoints=merged, id_reused=reused, restarted=processes > 1)


def _runs(system: System, alike: list[Participant]) -> list[list[Participant]]:
    """Sort participants of one kind into chains. In each chain, every participant replaced the one before."""
    runs: list[list[Participant]] = []
    ended: list[list[Participant]] = []
    for participant in alike:
        run = next((run for run in ended if run[-1].precedes(participant)), None)
        if run is None:
            runs.append(run := [])
        else:
            ended.remove(run)
        run.append(participant)
        if has_ended(system, participant):
            ended.append(run)
    return runs


def build_topology(system: System, settings: Settings, mask_for: Masks | None = None) -> Topology:
    """Leave out tools, stock endpoints, what the settings ignore, and whatever came and went without a name."""
    mask_for = mask_for or masks(system.by_prefix, settings.variable_parts, anonymous_names(system.participants))
    roles: dict[Participant, Role] = {}
    endpoints: list[Endpoint] = []
    for participant in system.participants:
        if not settings.ignores_participant(participant):
            own = list(_own_endpoints(participant, settings))
            role = _role(participant, own, mask_for(participant))
            if (
                role.kind
                or not participant.disposed
                or participant.last.time > system.window.ended - participant.period
            ):
                roles[participant] = role
                endpoints += own

    def host_of(participant: Participant) -> Hashable:
        return system.host_of.get(participant, participant)

    hosts: dict[Hashable, dict[Hashable, list[Role]]] = defaultdict(lambda: defaultdict(list))
    for alike in grouped(
        roles, lambda participant: (host_of(participant), participant.domain, roles[participant].kind)
    ):
        for run in _runs(system, alike):
            role = _merged(system, run, roles)
            hosts[host_of(run[0])][system.process_of.get(run[0], run[0])].append(role)
            roles.update(dict.fromkeys(run, role))
    shape = [list(processes.values()) for processes in hosts.values()]
    return Topology(shape, roles, definitions_of(endpoints), mask_for)
