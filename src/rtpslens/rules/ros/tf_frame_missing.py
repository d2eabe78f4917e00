"""A sensor's messages name a frame that the TF tree lacks, or that is not joined to `odom` or `map`.

**On the wire.** For 5 s or more, a sensor's topic flows to a node that needs TF. No transform has the
`header.frame_id` of its messages, or that frame is in one tree, and `odom` or `map` is in another. Or the node is AMCL,
SLAM Toolbox or a costmap, and no frame has `odom`, `map` or `world` in its name. The capture holds
the announcement of every writer, and the transforms of every TF publisher. A node needs TF if its process listens to
it, and the node is RViz, AMCL, a mapper or a costmap, or logs about a transform, or sends nothing though its
readers count on its topics.

**Why it matters.** The messages arrive, and a TF message filter drops them, as in RViz, a costmap or a SLAM node.

**Not reported.** Any other subscriber. A capture that lacks the static transforms, because it began after they had been
sent and was made without `--ask`. A frame that only a program's settings name, such as RViz's fixed frame.

**Severity.** Info, since a node may use the messages without transforming them.

**Fix.** Publish the missing transform, or give the driver a frame that the tree has.
"""

from collections import defaultdict
from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Endpoint, Evidence, Participant, System
from ...model.breaks.base import name_of, participant_of
from ...model.breaks.mute_nodes import endpoints, endpoints_beside, is_awaited, is_stream
from ...model.paths.static_transforms import holds_newest
from ...model.ros.transforms import HeaderFrame
from ...model.thresholds import STALL_TIMEOUT
from ..base import Check, Problem
from .logged import complaints_of

_TF_TYPE = "tf2_msgs::msg::dds_::TFMessage_"
#: REP 105's frames that are fixed in the world.
_WORLD_FRAMES = ("odom", "map")
#: Parts of the names of the nodes that cannot work without odometry.
_LOCALIZERS = ("amcl", "slam_toolbox")
_NAVIGATING_NODES = (*_LOCALIZERS, "local_costmap", "global_costmap")
#: Parts of the names of the nodes that put their sensors' messages through a TF filter.
_FILTERING_NODES = ("rviz", "slam", "cartographer", "rtabmap", "octomap", *_NAVIGATING_NODES)
#: What nodes log when they cannot transform a message.
_COMPLAINTS = ("transform", "message filter", "odom pose")
FIX_MISSING = (
    "If {listener} must transform them, add that frame to the robot's description, publish it with"
    " `ros2 run tf2_ros static_transform_publisher`, or give {owner} a frame that TF has."
)
FIX_APART = "Publish the missing transform. Odometry joins `odom` to the base, and a localizer `map` to `odom`."


def check(system: System) -> Iterator[Problem]:
    listeners: dict[Participant, set[str]] = defaultdict(set)
    for name, (_, readers) in system.topics.items():
        for reader in readers if name.endswith(("/tf", "/tf_static")) else ():
            if reader.type == _TF_TYPE:
                listeners[reader.participant].add(name)
    flows = [
        (header, reader)
        for header in (system.ros.header_frames if listeners else ())
        if is_stream(header.writer)
        for reader, delivery in system.deliveries.get(header.writer, {}).items()
        if reader.participant in listeners and delivery.first_data and delivery.last_data
        if delivery.last_data.time - delivery.first_data.time >= STALL_TIMEOUT
    ]
    mute = {name_of(at.senders[0]) for at in system.breaks if at.kind == "mute" and is_awaited(at)} if flows else set()
    flows = [flow for flow in flows if flow[1].owner in mute or _filters_by_tf(system, flow[1])]
    for same in grouped(flows, lambda flow: (flow[1].participant.domain, frozenset(listeners[flow[1].participant]))):
        listener = same[0][1].participant
        if (roots := _roots(system, listeners[listener], listener.domain)) is not None:
            for problem in _problems(same, roots):
                waiting = {
                    (each.participant, each.owner) for each in endpoints(problem.subjects) if each.kind == "reader"
                }
                problem.breaks = [
                    at
                    for at in system.breaks
                    if at.kind in ("mute", "idle")
                    and (participant_of(at.senders[0]), name_of(at.senders[0])) in waiting
                ]
                yield problem


def _is_one_of(reader: Endpoint, nodes: tuple[str, ...]) -> bool:
    return any(part in (reader.node or "").rpartition("/")[2] for part in nodes)


def _makes_a_map(endpoint: Endpoint) -> bool:
    """Whether a node makes TF and a map from scans, whatever its name is."""
    own = {(each.kind, (each.type or "").rpartition("::")[2]) for each in endpoints_beside(endpoint)}
    return {("reader", "LaserScan_"), ("writer", "TFMessage_"), ("writer", "OccupancyGrid_")} <= own


def _needs_odometry(reader: Endpoint) -> bool:
    """Cartographer and other mappers can do without. SLAM Toolbox is also known by its topics."""
    has_its_topics = any(
        "slam_toolbox/" in (each.topic or "") for each in endpoints_beside(reader) if each.kind == "writer"
    )
    return has_its_topics or _is_one_of(reader, _NAVIGATING_NODES)


def _filters_by_tf(system: System, reader: Endpoint) -> bool:
    if _is_one_of(reader, _FILTERING_NODES) or _makes_a_map(reader):
        return True
    return any(words in log.text.lower() for log in complaints_of(system, reader) for words in _COMPLAINTS)


def _roots(system: System, topics: set[str], domain: int | None) -> dict[str, str] | None:
    """Return the root of each frame's tree, or None if the capture may lack a transform."""
    writers = {each for name in topics for each in system.topics[name][0] if each.participant.domain == domain}
    if system.ros.transforms_left_out or not system.coverage.knows_all("writer", domain):
        return None
    edges = [edge for edge in system.ros.transforms if edge.writer in writers]
    heard = {edge.writer for edge in edges}
    if not all(_is_known(system, writer, writer in heard) for writer in writers):
        return None
    parents = {edge.child: edge.parent for edge in edges}
    roots = {}
    for frame in {*parents, *parents.values()}:
        root, passed = frame, {frame}
        while root in parents and parents[root] not in passed:  # a faulty tree can have a circle
            passed.add(root := parents[root])
        roots[frame] = root
    return roots


def _is_known(system: System, writer: Endpoint, is_heard: bool) -> bool:
    """Whether the capture holds all the transforms of a writer. A static one must be seen to have none."""
    if not (writer.topic or "").endswith("_static"):
        if _is_one_of(writer, _LOCALIZERS) or (_makes_a_map(writer) and _needs_odometry(writer)):
            # It only joins `map` to `odom`, and often has no reader but its own.
            return True
        # It would send to all its readers, so one that gets nothing is enough.
        statuses = {path.status for path in system.paths.of(writer)}
        return is_heard or statuses <= {"idle"} or (statuses == {"idle", "unknown"} and not writer.samples)
    return holds_newest(system, writer, is_heard)


def _problems(flows: list[tuple[HeaderFrame, Endpoint]], roots: dict[str, str]) -> Iterator[Problem]:
    worlds = [frame for frame in sorted(roots) if any(word in frame.lower() for word in (*_WORLD_FRAMES, "world"))]
    for same in grouped(flows, lambda flow: roots.get(flow[0].name, ("missing", flow[0].name))):
        header, reader = same[0]
        apart = [frame for frame in _WORLD_FRAMES if frame in roots and roots[frame] != roots.get(header.name)]
        if not apart and all(roots[frame] != roots.get(header.name) for frame in worlds):
            apart = [frame for frame in worlds if "odom" in frame.lower()]  # such as `robot1/odom`
        if header.name in roots and not apart:
            same = [flow for flow in same if not worlds and _needs_odometry(flow[1])]
            if not same:
                continue
            header, reader = same[0]
        names = listed(each.writer.topic_name or "" for each, _ in same)
        message = f"The messages of {names} have the frame `{header.name}`, and {reader.owner} listens to TF."
        if header.name in roots:
            message += f" That frame's tree starts at `{roots[header.name]}`, and "
            message += f"is not joined to `{apart[0]}`." if apart else "no odometry joins it to `odom`."
            fix = FIX_APART
        else:
            message += " No transform has that frame." if roots else " Nobody publishes any transform."
            fix = FIX_MISSING.format(listener=reader.owner, owner=header.writer.owner)
            fix += "" if roots else " In RViz, it is enough to make it the fixed frame."
        subjects = list(dict.fromkeys(side for each, listener in same for side in (each.writer, listener)))
        yield Problem("info", subjects, [Evidence(header.at.frame, "a message with that frame")], message, fix)


RULE = Check("tf-frame-missing", __doc__, check)
