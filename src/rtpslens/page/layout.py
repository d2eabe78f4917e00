"""Places nested boxes and arrows with Graphviz. It is given sizes alone, so no captured text ever reaches it."""

from collections.abc import Iterator
from math import sqrt
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct as Record

from ..common.terminal import printable

#: Of a character in the map's monospaced font, and of a line, in pixels.
CHARACTER, LINE = 7.3, 16
MOST_CHARACTERS = 32
#: What the page can show of a map without scrolling.
WIDTH, HEIGHT = 1120, 680
_POINTS = 72
_PADDING = 7
_SETTINGS = 'nslimit=4 labeljust=l nodesep=0.14 ranksep=0.35 node [shape=box fixedsize=true label=""]'


class Box(Record):
    """A box that holds others is drawn around them. `x` and `y` are its top left corner."""

    lines: list[str]
    style: str
    link: str = ""
    boxes: list["Box"] = []
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    indent: float = _PADDING
    """How far the name of a box that holds others is from its left edge."""

    @property
    def name_width(self) -> int:
        width, _ = _size(self.lines)
        return width


class Label(NamedTuple):
    text: str
    link: str


class Arrow(Record):
    """`x` and `y` are the middle of its labels."""

    tail: Box
    head: Box
    labels: list[Label]
    style: str
    hint: str = ""
    path: str = ""
    x: float = 0
    y: float = 0


def clipped(text: str) -> str:
    """Shorten a name in its middle, since names that are alike mostly differ at their ends."""
    text = printable(text)
    return text if len(text) <= MOST_CHARACTERS else f"{text[:9]}…{text[10 - MOST_CHARACTERS :]}"


def _size(lines: list[str]) -> tuple[int, int]:
    return round(max(len(clipped(line)) for line in lines) * CHARACTER) + 4, len(lines) * LINE


def _room(lines: list[str]) -> str:
    """An empty label of the size that the text will take."""
    width, height = _size(lines)
    return f'<<table border="0" fixedsize="true" width="{width}" height="{height}"><tr><td></td></tr></table>>'


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def _node(name: str, lines: list[str], margin: tuple[int, int]) -> str:
    width, height = _size(lines)
    return f"{name} [width={(width + margin[0]) / _POINTS:.3f} height={(height + margin[1]) / _POINTS:.3f}]"


def flattened(boxes: list[Box]) -> Iterator[Box]:
    """Yield each box before those inside it."""
    for box in boxes:
        yield box
        yield from flattened(box.boxes)


def _name(part: Box | Arrow, numbers: dict[int, int]) -> str:
    return f"{'cluster' if isinstance(part, Box) and part.boxes else 'node'}{numbers[id(part)]}"


def _statements(boxes: list[Box], arrows: list[Arrow], numbers: dict[int, int]) -> Iterator[str]:
    """An arrow's label is a node, in the innermost box that holds both its ends. Graphviz can abort on edge labels."""
    for box in boxes:
        if box.boxes:
            inside = set(map(id, flattened(box.boxes)))
            own = [arrow for arrow in arrows if {id(arrow.tail), id(arrow.head)} <= inside]
            arrows = [arrow for arrow in arrows if not {id(arrow.tail), id(arrow.head)} <= inside]
            yield f"subgraph {_name(box, numbers)} {{ label={_room(box.lines)}"
            yield from _statements(box.boxes, own, numbers)
            yield "}"
        else:
            yield _node(_name(box, numbers), box.lines, (16, 12))
    for arrow in arrows:
        tail, label, head = (_name(part, numbers) for part in (arrow.tail, arrow, arrow.head))
        yield _node(label, [each.text for each in arrow.labels], (2, 0))
        yield f"{tail} -> {label} [id=to_{label} arrowhead=none] {label} -> {head} [id=from_{label}]"


def _placed(statements: str, direction: str) -> Any:
    import pygraphviz

    graph = pygraphviz.AGraph(string=f"digraph {{ rankdir={direction} {statements} }}")
    return msgspec.json.decode(graph.draw(format="json0", prog="dot"))


def _overflow(placed: Any) -> float:
    """How much a layout must be scrolled. Scrolling down is easier than scrolling sideways."""
    _, _, width, height = _numbers(placed["bb"])
    return max(width / WIDTH, 1) * sqrt(max(height / HEIGHT, 1))


def _path(edge: Any, height: float) -> str:
    """Where an edge has a head, the point of that comes first."""
    points = [f"{x:.1f},{height - y:.1f}" for x, y in map(_numbers, edge["pos"].removeprefix("e,").split())]
    tip = f" L{points.pop(0)}" if edge["pos"].startswith("e,") else ""
    return f"M{points[0]} C{' '.join(points[1:])}{tip}"


def _points_along(edge: Any, height: float) -> Iterator[complex]:
    """Yield points along an edge's Bézier curves, a few pixels apart."""
    points = [complex(x, height - y) for x, y in map(_numbers, edge["pos"].removeprefix("e,").split())]
    points = points[1:] if edge["pos"].startswith("e,") else points
    for a, b, c, d in (points[start : start + 4] for start in range(0, len(points) - 1, 3)):
        steps = int(abs(d - a) / 4) + 2
        for t in (step / steps for step in range(steps + 1)):
            yield (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d


def _clear_name(box: Box, arrow_points: list[complex]) -> None:
    """Slide a box's name along its top edge to where no arrow passes, if there is such a place."""
    crossings = [point.real - box.x for point in arrow_points if box.y <= point.imag <= box.y + LINE + _PADDING]
    for indent in range(_PADDING, int(box.width) - box.name_width, 4):
        if not any(indent - 4 <= x <= indent + box.name_width + 4 for x in crossings):
            box.indent = indent
            return


def arrange(boxes: list[Box], arrows: list[Arrow]) -> tuple[float, float]:
    """Fill in the places of boxes and arrows, and return the size of the whole."""
    numbers = {id(part): number for number, part in enumerate([*flattened(boxes), *arrows])}
    statements = "\n".join([_SETTINGS, *_statements(boxes, arrows, numbers)])
    placed = _placed(statements, "LR" if arrows else "TB")
    if _overflow(placed) > 1:
        placed = min(placed, _placed(statements, "TB" if arrows else "LR"), key=_overflow)
    _, _, width, height = _numbers(placed["bb"])
    objects = {found["name"]: found for found in placed["objects"]}
    arrow_points = [point for edge in placed.get("edges", ()) for point in _points_along(edge, height)]
    for box in flattened(boxes):
        found = objects[_name(box, numbers)]
        if box.boxes:
            left, bottom, right, top = _numbers(found["bb"])
            box.x, box.y, box.width, box.height = left, height - top, right - left, top - bottom
            _clear_name(box, arrow_points)
        else:
            box.width, box.height = float(found["width"]) * _POINTS, float(found["height"]) * _POINTS
            x, y = _numbers(found["pos"])
            box.x, box.y = x - box.width / 2, height - y - box.height / 2
    paths = {edge["id"]: _path(edge, height) for edge in placed.get("edges", ())}
    for arrow in arrows:
        label = _name(arrow, numbers)
        arrow.path = f"{paths[f'to_{label}']} {paths[f'from_{label}']}"
        x, y = _numbers(objects[label]["pos"])
        arrow.x, arrow.y = x, height - y
    return width, height
