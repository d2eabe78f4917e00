"""Finds the ROS 2 nodes that send nothing to the readers that wait for them."""

from collections.abc import Iterable, Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed
from ...wire import ros
from ..basics.participants import Endpoint
from ..thresholds import STALL_TIMEOUT
from .base import Break, announcements, participant_of

_SENSORS = ("CameraInfo", "CompressedImage", "Image", "Imu", "JointState", "LaserScan", "NavSatFix", "PointCloud2")
#: The types that are nearly always published at a steady rate, and not upon an event.
_STREAM_TYPES = frozenset(
    (
        *(f"sensor_msgs::msg::dds_::{name}_" for name in _SENSORS),
        *("nav_msgs::msg::dds_::Odometry_", "rosgraph_msgs::msg::dds_::Clock_"),
    )
)


def is_own(endpoint: Endpoint) -> bool:
    """Whether an endpoint is a publisher or a subscription that its node has asked for."""
    topic = endpoint.topic or ""
    return topic.startswith("rt/") and not ros.is_stock(topic) and not ros.action_name(topic)


def is_output(endpoint: Endpoint) -> bool:
    """Whether an endpoint is one of a node's own publishers, and not a latched one, which it may write as it starts."""
    is_volatile = endpoint.qos is not None and endpoint.qos.durability == "volatile"
    return endpoint.kind == "writer" and is_volatile and is_own(endpoint)


def is_stream(endpoint: Endpoint) -> bool:
    return endpoint.type in _STREAM_TYPES


def endpoints_beside(endpoint: Endpoint) -> Iterator[Endpoint]:
    """Yield all the endpoints of an endpoint's node."""
    return (each for each in endpoint.participant.endpoints.values() if each.node == endpoint.node)


def _has_written(writer: Endpoint) -> bool:
    return bool(writer.samples or (writer.writer_state and writer.writer_state.offered))


def has_busy_node(writer: Endpoint) -> bool:
    """Whether a writer's node has published anything."""
    return any(_has_written(each) and is_output(each) for each in endpoints_beside(writer))


def is_awaited(at: Break) -> bool:
    """Whether a node that sends nothing withholds a sensor's topic, or one for which a `ros2` command waits."""
    has_stream = any(isinstance(each, Endpoint) and is_stream(each) for each in at.senders)
    return has_stream or any(participant_of(each).is_tool for each in at.receivers)


def mute_nodes(idle: Iterable[tuple[Endpoint, Endpoint]]) -> Iterator[Break]:
    """`idle` has the writer and the reader of each idle path. Healthy nodes idle too, so these breaks do no harm.

    The `detail` of each break is the longest time for which a reader waited.
    """
    waits = [
        (writer, reader, waited)
        for writer, reader in idle
        if is_output(writer)
        if (waited := min(writer.last, reader.last).time - max(writer.seen, reader.seen).time) >= STALL_TIMEOUT
    ]
    for group in grouped(waits, lambda wait: (wait[0].participant, wait[0].node)):
        is_mute = not has_busy_node(group[0][0])
        unmet = [
            (writer, reader, waited)
            for writer, reader, waited in group
            if is_mute or ((is_stream(writer) or reader.participant.is_tool) and not _has_written(writer))
        ]
        if unmet:
            writers = list(dict.fromkeys(writer for writer, _, _ in unmet))
            readers = list(dict.fromkeys(reader for _, reader, _ in unmet))
            first, reader, waited = max(unmet, key=lambda wait: wait[2])
            text = f"It sent nothing on {listed(each.topic_name or '' for each in writers)},"
            text += f" while {reader.owner} waited for {duration(waited)}."
            since, evidence = max(first.seen, reader.seen).time, announcements([first, reader])
            yield Break(
                "mute" if is_mute else "idle", None, writers, readers, text, since, None, evidence, None, waited
            )
