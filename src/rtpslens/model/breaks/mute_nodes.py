"""Finds the ROS 2 nodes that send nothing at all to the readers that wait for them."""

from collections.abc import Iterable, Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed
from ...wire import ros
from ..basics.participants import Endpoint
from ..thresholds import STALL_TIMEOUT
from .base import Break, announcements


def is_output(endpoint: Endpoint) -> bool:
    """Whether an endpoint is one of a node's own publishers, and not a latched one, which it may write as it starts."""
    topic = endpoint.topic or ""
    is_own = endpoint.kind == "writer" and topic.startswith("rt/") and not ros.is_stock(topic)
    return is_own and not ros.action_name(topic) and endpoint.qos is not None and endpoint.qos.durability == "volatile"


def mute_nodes(idle: Iterable[tuple[Endpoint, Endpoint]]) -> Iterator[Break]:
    """`idle` has the writer and the reader of each idle path. Healthy nodes idle too, so these breaks do no harm."""
    waits = [
        (writer, reader, waited)
        for writer, reader in idle
        if writer.node and is_output(writer)
        if (waited := min(writer.last, reader.last).time - max(writer.seen, reader.seen).time) >= STALL_TIMEOUT
    ]
    for group in grouped(waits, lambda wait: (wait[0].participant, wait[0].node)):
        writers = list(dict.fromkeys(writer for writer, _, _ in group))
        readers = list(dict.fromkeys(reader for _, reader, _ in group))
        first, reader, waited = max(group, key=lambda wait: wait[2])
        outputs = (each for each in first.participant.endpoints.values() if each.node == first.node and is_output(each))
        if not any(each.samples or (each.writer_state and each.writer_state.offered) for each in outputs):
            text = f"It sent nothing on {listed(each.topic_name or '' for each in writers)},"
            text += f" while {reader.owner} waited for {duration(waited)}."
            since = max(first.seen, reader.seen).time
            yield Break("mute", None, writers, readers, text, since, None, announcements([first, reader]))
