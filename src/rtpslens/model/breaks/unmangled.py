"""Finds a plain DDS endpoint that has a ROS 2 topic's name as ROS 2 shows it, and not as it is on the wire."""

import re
from collections.abc import Iterator

from msgspec import Struct as Record

from ...common.grouping import grouped
from ...wire import ros
from ..basics.participants import Endpoint
from ..observations import Observations
from .base import Break, announcements


class Unmangled(Record, frozen=True):
    plain: list[Endpoint]
    of_ros: list[Endpoint]


def unmangled_topics(system: Observations) -> Iterator[Break]:
    for name, (writers, readers) in system.topics.items():
        # Users also write `rt//scan` and `/rt/scan`.
        meant = "rt/" + re.sub(r"^/*(rt/+)?", "", name)
        if meant == name or meant not in system.topics:
            continue
        ros_writers, ros_readers = system.topics[meant]
        for plain in grouped((*writers, *readers), lambda endpoint: (endpoint.participant.domain,)):
            first, domain = plain[0], plain[0].participant.domain
            kind, others = ("reader", ros_readers) if first.kind == "writer" else ("writer", ros_writers)
            is_lone = all(each.kind == first.kind and not each.has_traffic for each in plain)
            of_ros = [
                other
                for other in others
                if other.participant.domain == domain and other.participant is not first.participant
                if other.together(first)
            ]
            alike, doubt = [other for other in of_ros if _is_like(other, first)], None
            if alike or (ros_writers and ros_readers):
                of_ros = alike
            else:
                doubt = "their types have different names, so they may be meant to be apart"
            if is_lone and of_ros and system.coverage.knows_all(kind, domain):
                senders, receivers = (plain, of_ros) if first.kind == "writer" else (of_ros, plain)
                text = f"The {first.kind} has the topic {name}, and ROS 2's {kind} has {meant}."
                since, evidence = max(first.seen, of_ros[0].seen).time, announcements([first, of_ros[0]])
                detail = Unmangled(plain, of_ros)
                yield Break("unmangled", "failed", senders, receivers, text, since, None, evidence, doubt, detail)


def _is_like(of_ros: Endpoint, plain: Endpoint) -> bool:
    """Whether the types have one name but for their scopes. Two systems may each have a topic such as `status`."""
    name = (ros.ros_type(of_ros.type or "") or "").rpartition("/")[2]
    return bool(name) and name == re.split(r"[:/.]", plain.type or "")[-1].rstrip("_")
