"""Writes a program's settings and QoS in the form that its vendor reads."""

from collections.abc import Callable
from typing import Any

from .records import Endpoint, Program


def duration(seconds: float) -> str:
    return f"<sec>{int(seconds)}</sec><nanosec>{round(seconds % 1 * 1e9)}</nanosec>"


def locator(address: str, port: int = 0) -> str:
    return f"<locator><udpv4><address>{address}</address><port>{port}</port></udpv4></locator>"


def xml(settings: dict[str, str]) -> str:
    """Nest values by their paths, such as `A/B` or `A/B@attribute`. A value can be XML itself."""
    children: dict[str, dict[str, str]] = {}
    text = ""
    for path, value in settings.items():
        name, _, rest = path.partition("/")
        if not name:
            text += value
        elif "@" in name:
            text += '<{} {}="{}"/>'.format(*name.split("@"), value)
        else:
            children.setdefault(name, {})[rest] = value
    return text + "".join(f"<{name}>{xml(inner)}</{name}>" for name, inner in children.items())


_FASTDDS: dict[str, Callable[[Any], dict[str, str]]] = {
    "reliable": lambda on: {"qos/reliability/kind": "RELIABLE" if on else "BEST_EFFORT"},
    "durability": lambda kind: {"qos/durability/kind": kind},
    "depth": lambda n: {"topic/historyQos/depth": str(n)} if n else {"topic/historyQos/kind": "KEEP_ALL"},
    "max_samples": lambda n: {
        "topic/historyQos/kind": "KEEP_ALL",
        "topic/historyQos/depth": "1",
        "topic/resourceLimitsQos/max_instances": "1",
        **{f"topic/resourceLimitsQos/{limit}": str(n) for limit in ("max_samples", "max_samples_per_instance")},
        "topic/resourceLimitsQos/allocated_samples": str(n),
    },
    "deadline": lambda seconds: {"qos/deadline/period": duration(seconds)},
    "lifespan": lambda seconds: {"qos/lifespan/duration": duration(seconds)},
    "latency_budget": lambda seconds: {"qos/latencyBudget/duration": duration(seconds)},
    "liveliness": lambda value: {
        "qos/liveliness/kind": value[0],
        "qos/liveliness/lease_duration": duration(value[1]),
        "qos/liveliness/announcement_period": duration(value[1] / 3),
    },
    "ownership": lambda kind: {"qos/ownership/kind": kind},
    "strength": lambda n: {"qos/ownershipStrength/value": str(n)},
    "partition": lambda names: {"qos/partition/names": "".join(f"<name>{name}</name>" for name in names)},
    "user_data": lambda size: {"qos/userData/value": ".".join(["41"] * size)},
}


def fastdds_profiles(program: Program) -> str:
    settings = dict(program.settings)
    transport = {path.removeprefix("transport/"): settings.pop(path) for path in program.settings if "rtps" not in path}
    profiles = ""
    if transport:
        descriptor = xml({"transport_id": "own", "type": "UDPv4"} | transport)
        profiles += xml({"transport_descriptors/transport_descriptor": descriptor})
        settings |= {"rtps/userTransports/transport_id": "own", "rtps/useBuiltinTransports": "false"}
    settings.setdefault("rtps/name", program.name)
    profiles += f'<participant profile_name="own" is_default_profile="true">{xml(settings)}</participant>'
    for endpoint in (each for each in program.endpoints if not each.is_service):
        elements = {"qos/data_sharing/kind": "OFF", "historyMemoryPolicy": "PREALLOCATED_WITH_REALLOC"}
        for policy, value in endpoint.qos.items():
            elements |= _FASTDDS[policy](value)
        name = endpoint.topic.removeprefix("rt") if program.stack == "ros" else f"/{endpoint.label}"
        tag = f"data_{endpoint.role}"
        profiles += f'<{tag} profile_name="{name}">{xml(elements | endpoint.settings)}</{tag}>'
    return f'<profiles xmlns="http://www.eprosima.com">{profiles}</profiles>'


def _camel(name: str) -> str:
    return name.title().replace("_", "")


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


_CYCLONE: dict[str, Callable[[Any], list[Any]]] = {
    "reliable": lambda on: ["Reliability.Reliable", _nanoseconds(0.1)] if on else ["Reliability.BestEffort"],
    "durability": lambda kind: [f"Durability.{_camel(kind)}"],
    "depth": lambda n: ["History.KeepLast", n] if n else ["History.KeepAll"],
    "max_samples": lambda n: ["ResourceLimits", n, 1, n],
    "deadline": lambda seconds: ["Deadline", _nanoseconds(seconds)],
    "lifespan": lambda seconds: ["Lifespan", _nanoseconds(seconds)],
    "latency_budget": lambda seconds: ["LatencyBudget", _nanoseconds(seconds)],
    "time_filter": lambda seconds: ["TimeBasedFilter", _nanoseconds(seconds)],
    "liveliness": lambda value: [f"Liveliness.{_camel(value[0])}", _nanoseconds(value[1])],
    "ownership": lambda kind: [f"Ownership.{_camel(kind)}"],
    "strength": lambda n: ["OwnershipStrength", n],
    "partition": lambda names: ["Partition", names],
    "user_data": lambda size: ["Userdata", "A" * size],
    "destination_order": lambda kind: [f"DestinationOrder.{kind}"],
    "presentation": lambda scope: [f"PresentationAccessScope.{scope}", True, False],
    "representation": lambda version: ["DataRepresentation", version == 1, version == 2],
    "transport_priority": lambda n: ["TransportPriority", n],
}


def cyclone_policies(endpoint: Endpoint) -> list[list[Any]]:
    """Return each policy as its name in `cyclonedds.core.Policy`, and its arguments."""
    qos = {"representation": 1} | endpoint.qos
    if "max_samples" in qos:
        qos["depth"] = 0
    return [_CYCLONE[policy](value) for policy, value in qos.items()]
