"""Which writers and readers of each topic match, and why the others do not.

Endpoints that are alike are compared once, so a topic that every node writes and reads costs no more than its size.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from ..wire import entities, ros, vendors
from .matching import same_domain, share_partition, unmet_policies
from .participants import Endpoint

#: Fast DDS does not test these, so two of its endpoints talk whatever they say.
UNTESTED_BY_FAST_DDS = {"latency_budget", "destination_order", "access_scope", "coherent_access", "ordered_access"}


class Pairing(NamedTuple):
    """Each of the writers stands to each of the readers in the same way."""

    writers: list[Endpoint]
    readers: list[Endpoint]
    obstacles: tuple[str, ...] | None
    """`domain`, `partition`, `type`, `type-id`, `key` or `qos`. Empty for a match; None if the capture cannot tell."""


def type_hash(endpoint: Endpoint) -> str | None:
    """ROS 2's hash of the message definition, if it is of the first version and is set."""
    value = ros.user_data_fields(endpoint.data.user_data).get("typehash", "") if endpoint.data else ""
    return value if value.startswith("RIHS01_") and value[7:].strip("0") else None


def broken_policies(writer: Endpoint, reader: Endpoint) -> tuple[str, ...]:
    assert writer.qos and reader.qos
    both_fast = writer.participant.vendor_id == reader.participant.vendor_id == vendors.FAST_DDS
    return tuple(
        name for name in unmet_policies(writer.qos, reader.qos) if both_fast or name != "disable_positive_acks"
    )


def is_tolerated(writer: Endpoint, reader: Endpoint) -> bool:
    both_fast = writer.participant.vendor_id == reader.participant.vendor_id == vendors.FAST_DDS
    return both_fast and UNTESTED_BY_FAST_DDS.issuperset(broken_policies(writer, reader))


def obstacles(writer: Endpoint, reader: Endpoint) -> tuple[str, ...] | None:
    """Another domain or partition is a deliberate separation, so nothing further is compared across one."""
    if not (writer.qos and reader.qos and writer.data and reader.data) or (same := same_domain(writer, reader)) is None:
        return None
    if not same:
        return ("domain",)
    if not share_partition(writer.qos, reader.qos):
        return ("partition",)
    ours, theirs = writer.data.type_ids, reader.data.type_ids
    plain = entities.is_user(writer.entity) and entities.is_user(reader.entity)
    other_key = plain and entities.is_keyed(writer.entity) != entities.is_keyed(reader.entity)
    comparable = (
        writer.type != reader.type or writer.participant.stack == reader.participant.stack
    )  # vendors hash in their own ways
    tests = {
        "type": writer.type != reader.type and not (ours and theirs),
        "type-id": ours and theirs and not ours & theirs and comparable and not other_key,
        "key": other_key,
        "qos": broken_policies(writer, reader) and not is_tolerated(writer, reader),
    }
    return tuple(name for name, fails in tests.items() if fails)


def _kinds(endpoints: list[Endpoint]) -> list[list[Endpoint]]:
    kinds: dict[Hashable, list[Endpoint]] = defaultdict(list)
    for endpoint in endpoints:
        participant, data = endpoint.participant, endpoint.data
        assert data
        about = (
            participant.domain,
            participant.data and participant.data.domain_tag,
            participant.uses_server,
            participant.stack,
        )
        kinds[about, data.type, data.type_ids, data.qos, endpoint.entity & 0xFF, type_hash(endpoint)].append(endpoint)
    return list(kinds.values())


def _by_partition(kinds: list[list[Endpoint]]) -> dict[Hashable, list[list[Endpoint]]]:
    """Those in one plain partition go by its name, and the rest under None."""
    groups: dict[Hashable, list[list[Endpoint]]] = defaultdict(list)
    for kind in kinds:
        names = kind[0].qos.partitions or ("",) if kind[0].qos else ()
        groups[names if len(names) == 1 and not set(names[0]) & set("*?[") else None].append(kind)
    return groups


def pairings(writers: list[Endpoint], readers: list[Endpoint]) -> list[Pairing]:
    """Where a fleet has a partition for each robot, readers that have writers in theirs are paired with those alone."""
    sending = _kinds(writers)
    partitions, found = _by_partition(sending), []
    for name, kinds in _by_partition(_kinds(readers)).items():
        candidates = partitions[name] + partitions.get(None, []) if name and name in partitions else sending
        found += [Pairing(ours, theirs, obstacles(ours[0], theirs[0])) for theirs in kinds for ours in candidates]
    return found
