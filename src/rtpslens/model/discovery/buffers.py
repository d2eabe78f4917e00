"""Makes one topic of the channels on which rmw_fastrtps carries a type with a `uint8[]`, from ROS 2 Lyrical on.

Each publisher and subscription has its plain endpoint, and more on `TOPIC/_buf_cpu` or `TOPIC/_buf/GID`. A publisher
writes each sample to all its buffer channels, or only to the plain topic while an older subscription is matched.
"""

from collections.abc import Iterable

from ...common.grouping import grouped
from ..basics.participants import Endpoint, Participant


def keep_channels_in_use(participants: Iterable[Participant]) -> None:
    """Move the endpoints that carry nothing to `stock_endpoints`, and give the others their `channels`."""
    endpoints = [endpoint for participant in participants for endpoint in participant.endpoints.values()]
    if not (topics := {endpoint.topic for endpoint in endpoints if endpoint.is_buffer_channel}):
        return
    for same in grouped(endpoints, lambda e: (e.topic, e.participant.domain) if e.topic in topics else None):
        # Each group is one publisher or subscription, with its plain endpoint first.
        groups = grouped(
            sorted(same, key=lambda e: e.entity), lambda e: (e.participant, e.participant.ros.plain_entity(e.entity))
        )
        publishers = [group for group in groups if group[0].kind == "writer"]
        kept = {writer for group in publishers for writer in _writing(group)}
        written = {writer.wire_topic for writer in kept}
        for group in groups:
            if group[0].kind == "reader":
                fed = [reader for reader in group if reader.wire_topic in written]
                # Without those, the plain endpoints still show whether the two sides match.
                kept.update(fed or [group[0], *(publisher[0] for publisher in publishers)])
        for group in groups:
            _set_aside_idle(group, kept)


def _writing(publisher: list[Endpoint]) -> list[Endpoint]:
    """Return the writers that sent data, else those that only offered some, else the plain one."""
    states = {writer: writer.writer_state for writer in publisher if writer.writer_state}
    sending = [writer for writer, state in states.items() if state.seen.count]
    return sending or [writer for writer, state in states.items() if state.offered] or publisher[:1]


def _set_aside_idle(group: list[Endpoint], kept: set[Endpoint]) -> None:
    channels = sorted((endpoint for endpoint in group if endpoint in kept), key=lambda endpoint: -endpoint.samples)
    participant = group[0].participant
    for endpoint in group:
        if endpoint not in kept:
            idle = participant.endpoints.pop(endpoint.entity)
            participant.stock_endpoints = {**participant.stock_endpoints, idle.entity: idle}
        elif len(channels) > 1:
            endpoint.channels = channels
