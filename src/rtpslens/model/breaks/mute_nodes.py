"""Finds the ROS 2 nodes that send nothing to the readers that wait for them."""

from collections.abc import Iterable, Iterator, Sequence

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed
from ...wire import ros
from ..basics.participants import Endpoint
from ..delivery.losses import is_latched
from ..thresholds import LEAST_SAMPLES, STALL_TIMEOUT
from .base import Break, Party, announcements


def _sensor_types(names: str) -> frozenset[str]:
    return frozenset(f"sensor_msgs::msg::dds_::{name}_" for name in names.split())


#: What a camera or a lidar sees. Only a device makes these, or a node that gets them in another form.
_VIEW_TYPES = _sensor_types("CameraInfo CompressedImage Image LaserScan MultiEchoLaserScan PointCloud PointCloud2")
_BULKY_TYPES = _sensor_types("CompressedImage Image PointCloud PointCloud2")
_MOTION_TYPES = _sensor_types("Imu JointState NavSatFix") | {"nav_msgs::msg::dds_::Odometry_"}
#: The types that are nearly always published at a steady rate, and not upon an event.
_STREAM_TYPES = frozenset(
    (
        *_VIEW_TYPES,
        *_MOTION_TYPES,
        *_sensor_types("BatteryState FluidPressure MagneticField Range Temperature"),
        "rosgraph_msgs::msg::dds_::Clock_",
    )
)
_COMMAND_TYPES = ros.VELOCITY_TYPES | _sensor_types("Joy JoyFeedback")
#: The topics of RViz's buttons.
_CLICKS = ("/initialpose", "/goal_pose", "/clicked_point")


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


def is_view(endpoint: Endpoint) -> bool:
    return endpoint.type in _VIEW_TYPES


def is_bulky(endpoint: Endpoint) -> bool:
    return endpoint.type in _BULKY_TYPES


def is_command(endpoint: Endpoint) -> bool:
    """Whether a topic carries samples only while somebody steers."""
    return endpoint.type in _COMMAND_TYPES or (endpoint.topic or "").endswith(_CLICKS)


def is_tf(endpoint: Endpoint) -> bool:
    return (endpoint.topic or "").endswith(("/tf", "/tf_static"))


def is_needed(reader: Endpoint) -> bool:
    """Whether a subscription shows that it counts on samples. Only one that expects many can afford best effort."""
    if is_stream(reader) or reader.participant.is_tool:
        return True
    return (is_latched(reader) or not reader.is_reliable) and not (is_command(reader) or is_tf(reader))


def inputs_of(endpoint: Endpoint) -> list[Endpoint]:
    """Return the subscriptions of an endpoint's node, except to what it publishes itself, as a two-way bridge does."""
    own = [each for each in endpoints_beside(endpoint) if is_own(each)]
    published = {each.topic for each in own if each.kind == "writer"}
    return [each for each in own if each.kind == "reader" and each.topic not in published]


def may_feed(reader: Endpoint, writers: Sequence[Endpoint]) -> bool:
    """Whether a node could make these outputs from this input.

    Drivers take commands, and some take odometry, but no image or scan is made from those.
    """
    if is_command(reader):
        return all(map(is_command, writers))
    is_motion = reader.type in _MOTION_TYPES or (reader.type or "").startswith("geometry_msgs")
    return not is_tf(reader) and not (is_motion and any(map(is_view, writers)))


def endpoints(parties: Iterable[Party]) -> list[Endpoint]:
    return [each for each in parties if isinstance(each, Endpoint)]


def endpoints_beside(endpoint: Endpoint) -> Iterator[Endpoint]:
    """Yield all the endpoints of an endpoint's node."""
    return (each for each in endpoint.participant.endpoints.values() if each.node == endpoint.node)


def _has_written(writer: Endpoint) -> bool:
    return bool(writer.samples or (writer.writer_state and writer.writer_state.offered))


def has_busy_node(endpoint: Endpoint) -> bool:
    """Whether an endpoint's node has published anything, apart from what it latches once."""
    return any(
        _has_written(each) if is_output(each) else is_own(each) and is_stream(each) and each.samples > 1
        for each in endpoints_beside(endpoint)
    )


def is_awaited(at: Break) -> bool:
    """Whether a node that sends nothing withholds a topic on which a subscription counts."""
    return any(map(is_needed, endpoints(at.receivers)))


def awaits_new_samples(writer: Endpoint, reader: Endpoint) -> bool:
    """Whether a volatile reader takes a sensor's topic from a reliable, latched writer, which is Fast DDS's default."""
    return is_stream(writer) and writer.is_reliable and is_latched(writer) and not is_latched(reader)


def _owes_samples(writer: Endpoint, reader: Endpoint) -> bool:
    """A latched writer may have written before the capture began. Only its HEARTBEAT shows that it holds nothing.

    A volatile reader of a sensor's topic counts on new samples, whatever the writer holds.
    """
    if is_output(writer):
        return True
    is_greeted = is_latched(reader) and writer.writer_state is not None and writer.writer_state.available > 0
    is_owed = is_greeted or not writer.is_reliable or awaits_new_samples(writer, reader)
    return is_owed and is_own(writer) and not is_tf(writer) and not _has_written(writer)


def written_earlier(writer: Endpoint) -> int:
    """Return how many samples a writer's HEARTBEATs count, if the capture holds none of them."""
    return writer.writer_state.offered if writer.writer_state and not writer.samples else 0


def _had_flowed(writer: Endpoint) -> bool:
    """Whether a flow had ceased before its reader or the capture came. A few samples can be events, and no flow."""
    return written_earlier(writer) >= (1 if is_stream(writer) else LEAST_SAMPLES)


def _lives_on(reader: Endpoint, idle: set[Endpoint]) -> bool:
    """Whether a reader's node has nothing to do but wait for it, and for other readers that get nothing."""
    if reader.node is None or is_command(reader) or is_tf(reader) or has_busy_node(reader):
        return False
    return all(each in idle or is_tf(each) for each in inputs_of(reader))


def mute_nodes(idle: Iterable[tuple[Endpoint, Endpoint]]) -> Iterator[Break]:
    """`idle` has the writer and the reader of each idle path. Healthy nodes idle too, so these breaks do no harm.

    The `detail` of each break is the longest time for which a reader waited.
    """
    waits = [
        (writer, reader, waited)
        for writer, reader in idle
        if _owes_samples(writer, reader)
        if (waited := min(writer.last, reader.last).time - max(writer.seen, reader.seen).time) >= STALL_TIMEOUT
    ]
    waiting = {reader for _, reader, _ in waits}
    for group in grouped(waits, lambda wait: (wait[0].participant, wait[0].node)):
        is_mute = not has_busy_node(group[0][0])
        unmet = [
            (writer, reader, waited)
            for writer, reader, waited in group
            if is_mute or not _has_written(writer) or _had_flowed(writer)
            if is_mute or is_needed(reader) or _lives_on(reader, waiting)
        ]
        if unmet:
            writers = list(dict.fromkeys(writer for writer, _, _ in unmet))
            readers = list(dict.fromkeys(reader for _, reader, _ in unmet))
            first, reader, waited = max(unmet, key=lambda wait: (not is_tf(wait[0]), wait[2]))
            text = f"It sent nothing on {listed(each.topic_name or '' for each in writers)},"
            text += f" while {reader.owner} waited for {duration(waited)}."
            since, evidence = max(first.seen, reader.seen).time, announcements([first, reader])
            yield Break(
                "mute" if is_mute else "idle", None, writers, readers, text, since, None, evidence, None, waited
            )
