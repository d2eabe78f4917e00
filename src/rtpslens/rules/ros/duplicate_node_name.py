"""Two nodes run at once under one full name.

**On the wire.** `ros_discovery_info`, or the stock services of each, give two nodes of one domain the same name and
namespace. Each is heard from after the other has started.

**Why it matters.** Both answer the parameter and lifecycle services of that name, so a caller gets whichever is first.
Usually both also publish the same topics.

**Not reported.** A node that was started again while its peers still remember the one before. Nodes that ROS 2 hides.

**Severity.** Warning.

**Fix.** Stop the one that is left over, or give each its own name or namespace. Two robots, or two people, that run
the same nodes on one network need different domains.
"""

from collections.abc import Hashable, Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Evidence, System
from ...model.basics.participants import OVERLAP
from ...model.ros.nodes import Node
from ..base import Check, Problem

FIX = "Stop the one that is left over, or start each with its own name: `--ros-args -r __node:=NAME`."
FIX_HOSTS = (
    "If these hosts belong to different robots or people, give each its own ROS_DOMAIN_ID, or a namespace if they must"
    " hear each other. If they are one system, run each node on one host only."
)


def check(system: System) -> Iterator[Problem]:
    nodes = [node for node in system.ros.nodes if not node.is_tool]
    for node in nodes:
        if twice := node.participant.ros.listed_twice.get(node.name):
            message = f"Two nodes in {_place(system, node)} are both named {node.name}."
            frames = [Evidence(twice.frame, "the list of nodes that has the name twice")]
            yield Problem("warning", [node.participant], frames, message, FIX, start=twice.time)
    namesakes = grouped(nodes, lambda node: (node.name, node.participant.domain, node.participant.clock))
    clashes = [clash for same in namesakes if len(clash := _running_together(same)) > 1]
    # A program that was started twice has all its nodes twice, and that is one finding.
    # So is a whole system on two hosts.
    for group in grouped(clashes, lambda clash: _hosts(system, clash) or tuple(node.participant for node in clash)):
        yield _problem(system, group)


def _hosts(system: System, clash: list[Node]) -> frozenset[Hashable]:
    """Return the hosts of nodes that share a name, if each runs on a host of its own."""
    hosts = frozenset(system.host_of.get(node.participant) for node in clash)
    return hosts if len(hosts) == len(clash) and None not in hosts else frozenset()


def _running_together(nodes: list[Node]) -> list[Node]:
    found: dict[Node, None] = {}
    longest: Node | None = None
    for node in sorted(nodes, key=lambda node: node.seen):
        if longest and min(longest.last, node.last) > node.seen.time + OVERLAP:
            found.update(dict.fromkeys((longest, node)))
        if longest is None or node.last > longest.last:
            longest = node
    return list(found)


def _place(system: System, node: Node) -> str:
    pid = node.participant.pid
    process = f"pid {pid}" if pid else f"participant {node.participant.prefix.hex()}"
    return f"{process} on {system.place_of(node.participant)}"


def _problem(system: System, clashes: list[list[Node]]) -> Problem:
    nodes = clashes[0]
    names = listed(clash[0].name for clash in clashes)
    subjects = list(dict.fromkeys(node.participant for clash in clashes for node in clash))
    is_one_program = len(subjects) == len(nodes)
    places = listed(
        _place(system, node) if is_one_program else f"on {system.place_of(node.participant)}" for node in nodes
    )
    verb = "is the name of" if len(clashes) == 1 else "are each the name of"
    message = f"{names} {verb} {len(nodes)} nodes that run at once: {places}."
    frames = [Evidence(node.seen.frame, f"{node.name} in {_place(system, node)}") for node in nodes]
    *_, second_last, _ = sorted(nodes, key=lambda node: (node.ended is None, node.last))
    fix = FIX
    if _hosts(system, nodes):
        message += " Each of those hosts runs its own, so their topics mix."
        fix = f"{FIX_HOSTS} {FIX}" if is_one_program else FIX_HOSTS
    return Problem("warning", subjects, frames, message, fix, start=nodes[1].seen.time, end=second_last.ended)


RULE = Check("duplicate-node-name", __doc__, check)
