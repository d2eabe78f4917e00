"""A TF frame has two parents at once, or two nodes publish one edge.

**On the wire.** Transforms to one child frame keep alternating between two parents or two publishers. A static
transform holds for as long as its publisher lives, so it conflicts with any other to that child in that time.

**Why it matters.** A listener keeps one parent for each frame and takes the latest transform. The frame jumps between
the two, and look-ups across it fail at random.

**Not reported.** A frame that is handed from one parent to another. Two static transforms that are the same. Robots
that each have their own `/tf` topic.

**Severity.** Warning.

**Fix.** Let one node publish each frame. A localizer publishes `map` to `odom`, not `map` to `base_link`. Where a
filter publishes `odom` to `base_link`, turn that off in the driver. Give each robot's frames a prefix.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Evidence, System
from ...model.basics.participants import OVERLAP
from ...model.ros.transforms import Transform
from ...model.thresholds import LEAST_CONFLICT, LEAST_REPEATS
from ..base import Check, Problem

FIX = "Let one node publish the transform to {child}, from one parent. `ros2 run tf2_tools view_frames` draws the tree."


def check(system: System) -> Iterator[Problem]:
    frames = grouped(system.ros.transforms, lambda edge: (*_tree(edge), edge.child))
    conflicts = [rivals for edges in frames if len(edges) > 1 and len(rivals := _rivals(edges)) > 1]
    # Two publishers of one robot's description conflict on every frame, and that is one finding.
    for same in grouped(conflicts, lambda rivals: frozenset(edge.writer for edge in rivals)):
        yield _problem(same)


def _tree(edge: Transform) -> tuple[str, int | None]:
    return (edge.writer.topic or "").removesuffix("_static"), edge.writer.participant.domain


class _Span(NamedTuple):
    start: int
    end: int


def _span(edge: Transform) -> _Span:
    """When an edge held."""
    return _Span(edge.first.time, edge.writer.last.time if edge.is_static else edge.last.time)


def _rivals(edges: list[Transform]) -> list[Transform]:
    """Return the edges to one child frame that conflict with another edge to that frame."""
    found = {
        edge: None
        for edge in edges
        if not edge.is_static
        and edge.interruptions >= LEAST_REPEATS
        and edge.last_interruption - edge.first_interruption.time >= LEAST_CONFLICT
    }
    if len({(edge.parent, edge.writer.node or edge.writer) for edge in found}) < 2:
        found = {}
    # A publisher's later static transform replaces its earlier one.
    statics = {edge.writer: edge for edge in sorted(edges, key=lambda edge: edge.last) if edge.is_static}
    current = sorted((*statics.values(), *(edge for edge in edges if not edge.is_static)), key=_span) if statics else []
    # Each edge is held against the static and the moving one that last longest of those that began before it.
    longest: dict[bool, Transform] = {}
    for edge in current:
        for earlier in longest.values():
            if _contradicts_static(earlier, edge):
                found.update(dict.fromkeys((earlier, edge)))
        longest[edge.is_static] = max(longest.get(edge.is_static, edge), edge, key=lambda each: _span(each).end)
    return list(found)


def _contradicts_static(earlier: Transform, later: Transform) -> bool:
    if earlier.is_static and later.is_static:
        differs = (earlier.parent, earlier.digest) != (later.parent, later.digest)
    else:
        differs = earlier.is_static or later.is_static
    return differs and min(_span(earlier).end, _span(later).end) - _span(later).start > OVERLAP


def _problem(conflicts: list[list[Transform]]) -> Problem:
    rivals = conflicts[0]
    child, by_parent = rivals[0].child, grouped(rivals, lambda edge: edge.parent)
    if len(by_parent) > 1:
        sides = (f"{same[0].parent} (from {listed(edge.writer.owner for edge in same)})" for same in by_parent)
        message = f"The frame {child} has {len(by_parent)} parents at once: {listed(sides)}."
    else:
        owners = [edge.writer.owner for edge in rivals]
        who = listed(owners) if len(set(owners)) > 1 else f"{len(owners)} publishers in {owners[0]}"
        message = f"The transform from {rivals[0].parent} to {child} comes from {who} at once."
    if len(conflicts) > 1:
        message += f" The same publishers conflict on {listed(other[0].child for other in conflicts[1:])}."
    frames = [
        Evidence(edge.first_interruption.frame or edge.first.frame, f"{edge.writer.owner}: {edge.parent} to {child}")
        for edge in rivals
    ]
    starts, ends = (sorted(times) for times in zip(*map(_span, rivals), strict=True))
    lasts = (
        sum(edge.writer.last.time - _span(edge).end < LEAST_CONFLICT and not edge.writer.removed for edge in rivals) > 1
    )
    writers = list(dict.fromkeys(edge.writer for edge in rivals))
    fix, end = FIX.format(child=child), None if lasts else ends[-2]
    return Problem("warning", writers, frames, message, fix, start=starts[1], end=end)


RULE = Check("tf-conflict", __doc__, check)
