"""The TF tree, as an outline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...common.wording import listed
from ..ros_records import Transform
from . import phrases


class Frame(NamedTuple):
    """A coordinate frame, under one of its parents."""

    depth: int
    name: str
    edge: Transform | None
    """The transform from the parent frame. None for a root."""
    parents: int

    @property
    def about(self) -> str:
        if not self.edge:
            return ""
        pace = "static" if self.edge.is_static else phrases.rate(self.edge.rate) or "sent once"
        text = f"{pace}, from {listed(self.edge.nodes)}" if self.edge.nodes else pace
        return f"{text}; it has {self.parents} parents" if self.parents > 1 else text


def frame_tree(transforms: Sequence[Transform]) -> Iterator[Frame]:
    """Yield each frame after its parent. A frame with two parents, or in a circle, has its children listed once."""
    trees = defaultdict(list)
    for edge in transforms:
        trees[edge.domain, edge.topic.removesuffix("_static")].append(edge)
    for edges in trees.values():
        children, parents = defaultdict(list), defaultdict(set)
        for edge in sorted(edges, key=lambda edge: edge.child, reverse=True):
            children[edge.parent].append(edge)
            parents[edge.child].add(edge.parent)
        for root in sorted(children, key=lambda name: (name in parents, name)):
            pending = [Frame(0, root, None, 0)] if root in children else []
            while pending:
                frame = pending.pop()
                yield frame
                below = children.pop(frame.name, ())
                pending += [Frame(frame.depth + 1, edge.child, edge, len(parents[edge.child])) for edge in below]
