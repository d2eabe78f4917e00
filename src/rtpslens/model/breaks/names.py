"""Finds the two sides of a ROS 2 topic or service that were meant to meet, and whose names differ slightly."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ...common.grouping import grouped
from ...wire import ros
from ..basics.participants import Endpoint
from ..observations import Observations
from ..ros.services import Service
from .base import Break, announcements

#: In a shorter word, another letter makes another word, as in `imu` and `emu`, or `arm_l` and `arm_r`.
SHORTEST_SLIPPED_WORD = 4
#: ROS 2 allows no longer name.
LONGEST_NAME = 255


def misnamed_topics(system: Observations) -> Iterator[Break]:
    topics = grouped(filter(_is_topic, system.endpoints), lambda e: (e.topic, e.participant.domain))
    lone_readers = [same for same in topics if all(endpoint.kind == "reader" for endpoint in same)]
    # A writer that has sent anything has a reader, even if the capture lacks its announcement.
    lone_writers = [same for same in topics if all(end.kind == "writer" and not end.has_traffic for end in same)]
    for readers, writers in _near_names(lone_readers, lone_writers):
        reader = readers[0]
        if all(each.participant.is_tool for each in readers):
            continue
        if system.coverage.knows_all_for("writer", reader.participant):
            text = f"Nobody writes {reader.topic_name}, and nobody reads {writers[0].topic_name}."
            since, evidence = max(reader.seen, writers[0].seen).time, announcements([reader, *writers])
            yield Break("misnamed", "failed", writers, readers, text, since, None, evidence)


def misnamed_services(system: Observations) -> Iterator[Break]:
    """The `detail` of each break is the service that is wanted, and the one that is offered."""
    services = [service for service in system.ros.services if not service.is_stock]
    wanted = {service.clients[0]: service for service in services if service.clients and is_unserved(system, service)}
    offered = {service.servers[0]: service for service in services if service.servers and not service.clients}
    lone_clients, lone_servers = [each.clients for each in wanted.values()], [each.servers for each in offered.values()]
    for clients, servers in _near_names(lone_clients, lone_servers):
        pair = wanted[clients[0]], offered[servers[0]]
        text = f"Nobody serves {pair[0].name}, and nobody calls {pair[1].name}."
        since, evidence = max(clients[0].seen, servers[0].seen).time, announcements([clients[0], *servers])
        yield Break("misnamed-service", "failed", clients, servers, text, since, None, evidence, detail=pair)


def is_unserved(system: Observations, service: Service) -> bool:
    """Whether the capture proves that there is no server. A client sends nothing until it has found one."""
    if service.servers or any(client.has_traffic for client in service.clients):
        return False
    return all(system.coverage.knows_all_for("reader", client.participant) for client in service.clients)


def _near_names(
    wanting: list[list[Endpoint]], offering: list[list[Endpoint]]
) -> Iterator[tuple[list[Endpoint], list[Endpoint]]]:
    """Yield each group of `wanting`, with the endpoints of `offering` that have its type and nearly its name."""
    wanted_types, offers = {group[0].type for group in wanting}, defaultdict(list)
    for group in offering:
        if group[0].type in wanted_types:
            for key in _keys(group[0], own="full", shortened="short"):
                offers[key].append(group)
    for group in wanting:
        keys = _keys(group[0], own="short", shortened="full")
        candidates = {others[0]: others for key in keys for others in offers.get(key, ())}
        if near := [each for others in candidates.values() if _is_mistaken(group, others) for each in others]:
            yield group, near


def _is_topic(endpoint: Endpoint) -> bool:
    topic = endpoint.topic or ""
    is_plain = topic.startswith("rt/") and not ros.is_stock(topic) and not ros.action_name(topic)
    return is_plain and len(topic) <= LONGEST_NAME


def _folded(name: str) -> str:
    """Return a name without its capitals, its underscores, and the version that PX4 appends, such as `_v1`."""
    return re.sub(r"_v\d+$", "", name).lower().replace("_", "")


def _shortened(name: str) -> list[str]:
    """Return the shorter forms of a name, each with some consecutive namespaces left out."""
    parts = name.split("/")
    return ["/".join(parts[:start] + parts[end:]) for end in range(2, len(parts)) for start in range(1, end)]


def _keys(endpoint: Endpoint, own: str, shortened: str) -> list[tuple[str | None, int | None, str, str]]:
    """Return keys for finding similar names.

    Two names share a key if one lacks some namespaces of the other, or if they differ in one letter.
    """
    name = endpoint.topic_name or ""
    folded = _folded(name)
    texts = [(own, name), *((shortened, text) for text in _shortened(name))]
    texts += [("slip", folded[:at] + folded[at + 1 :]) for at in range(1, len(folded) + 1)]
    return [(endpoint.type, endpoint.participant.domain, *text) for text in texts]


def _is_mistaken(readers: list[Endpoint], writers: list[Endpoint]) -> bool:
    wanted, offered = readers[0].topic_name or "", writers[0].topic_name or ""
    if not (wanted in _shortened(offered) or offered in _shortened(wanted) or _is_slip(wanted, offered)):
        return False
    if {reader.owner for reader in readers} & {writer.owner for writer in writers}:
        return False
    return any(reader.together(writer) for reader in readers for writer in writers)


def _is_slip(one: str, other: str) -> bool:
    if _folded(one) == _folded(other):
        return True
    if re.sub(r"\d", "", one) == re.sub(r"\d", "", other):
        return False
    words, other_words = re.split("[/_]", one.lower()), re.split("[/_]", other.lower())
    differing = [pair for pair in zip(words, other_words, strict=False) if len(set(pair)) > 1]
    if len(words) != len(other_words) or len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if len(long) < SHORTEST_SLIPPED_WORD:
        return False
    if len(short) < len(long):
        return any(long[:at] + long[at + 1 :] == short for at in range(len(long)))
    places = [at for at in range(len(long)) if short[at] != long[at]]
    is_swap = len(places) == 2 and places[1] == places[0] + 1 and sorted(short) == sorted(long)
    return is_swap or (len(places) == 1 and places[0] < len(long) - 1)  # a last letter tells `robota` from `robotb`
