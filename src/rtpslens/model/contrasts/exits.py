"""ROS 2 nodes that leave in good order while the rest of their system runs on."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ...common.grouping import grouped
from ..basics.participants import Moment
from ..ros.nodes import Node
from ..system import System
from ..thresholds import EARLY_EXIT


class EarlyExit(Record, frozen=True):
    node: Node
    at: Moment
    outlived: int
    witness: Moment
    """The last packet of the node that stayed longest."""


def early_exits(system: System) -> Iterator[EarlyExit]:
    nodes = (node for node in system.ros.nodes if not node.is_tool and not node.participant.is_tool)
    for domain in grouped(nodes, lambda node: (node.participant.domain, node.participant.clock)):
        longest = max(domain, key=lambda node: node.last)
        until = min(longest.last, system.window.until(longest.participant))
        last_of_name = {node.name: node for node in sorted(domain, key=lambda node: node.last)}
        for node in last_of_name.values():
            removals = [endpoint.removed for endpoint in node.endpoints if endpoint.removed]
            goodbye = node.participant.disposed or max(removals, default=node.participant.last)
            has_left = node.destroyed is not None or node.participant.disposed
            if has_left and (outlived := system.timing.elapsed(node.last, until)) >= EARLY_EXIT:
                yield EarlyExit(node, Moment(node.last, goodbye.frame), outlived, longest.participant.last)
