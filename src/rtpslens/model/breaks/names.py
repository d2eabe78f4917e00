"""Finds a ROS 2 subscription and a publisher that were meant to meet, and whose names differ slightly."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ...common.grouping import grouped
from ...wire import ros
from ..basics.participants import Endpoint
from ..observations import Observations
from .base import Break, announcements

#: In a shorter word, another letter makes another word, as in `imu` and `emu`, or `arm_l` and `arm_r`.
SHORTEST_SLIPPED_WORD = 4
#: ROS 2 allows no longer name.
LONGEST_NAME = 255


def misnamed_topics(system: Observations) -> Iterator[Break]:
    topics = grouped(filter(_is_topic, system.endpoints), lambda e: (e.topic, e.participant.domain))
    lone_readers = [same for same in topics if all(endpoint.kind == "reader" for endpoint in same)]
    wanted_types, lone_writers = {readers[0].type for readers in lone_readers}, defaultdict(list)
    for same in topics:
        # A writer that has sent anything has a reader, even if the capture lacks its announcement.
        if same[0].type in wanted_types and all(end.kind == "writer" and not end.has_traffic for end in same):
            for key in _keys(same[0], own="full", shortened="short"):
                lone_writers[key].append(same)
    for readers in lone_readers:
        reader = readers[0]
        keys = _keys(reader, own="short", shortened="full")
        candidates = {writers[0]: writers for key in keys for writers in lone_writers.get(key, ())}
        near = [writers for writers in candidates.values() if _is_mistaken(readers, writers)]
        if (
            near
            and not all(each.participant.is_tool for each in readers)
            and system.coverage.knows_all("writer", reader.participant.domain)
        ):
            writers = [writer for same in near for writer in same]
            text = f"Nobody writes {reader.topic_name}, and nobody reads {writers[0].topic_name}."
            since, evidence = max(reader.seen, writers[0].seen).time, announcements([reader, *writers])
            yield Break("misnamed", "failed", writers, readers, text, since, None, evidence)


def _is_topic(endpoint: Endpoint) -> bool:
    topic = endpoint.topic or ""
    is_plain = topic.startswith("rt/") and not ros.is_stock(topic) and not ros.action_name(topic)
    return is_plain and len(topic) <= LONGEST_NAME


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def _shortened(name: str) -> list[str]:
    """The name with each run of its namespaces left out."""
    parts = name.split("/")
    return ["/".join(parts[:start] + parts[end:]) for end in range(2, len(parts)) for start in range(1, end)]


def _keys(endpoint: Endpoint, own: str, shortened: str) -> list[tuple[str | None, int | None, str, str]]:
    """Keys that a reader and a writer share if one's name is the other's shortened, or if all but a letter agree."""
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
