"""Places nested boxes and arrows with Graphviz. It is given sizes alone, so no captured text ever reaches it."""

from collections.abc import Iterator
from itertools import count
from math import sqrt
from typing import Any

import msgspec
from msgspec import Struct as Record

from ..report.terminal import printable

#: Of a character in the map's monospaced font, and of a line, in pixels.
CHARACTER, LINE = 7.3, 16
MOST_CHARACTERS = 32
#: What the page can show of a map without scrolling.
WIDTH, HEIGHT = 1120, 680
_POINTS = 72


class Box(Record):
    """One that holds others is drawn around them. `x` and `y` are its top left corner."""

    lines: list[str]
    style: str
    link: str | None = None
    boxes: list["Box"] = []
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0


class Arrow(Record):
    """`x` and `y` are the middle of its label. `lines` has a text and a link for each line of that."""

    tail: Box
    head: Box
    lines: list[tuple[str, str | None]]
    style: str
    hint: str
    path: str = ""
    x: float = 0
    y: float = 0


def clipped(text: str) -> str:
    """Names that are alike mostly differ at their ends."""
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


def _statements(boxes: list[Box], names: dict[int, str], numbers: Iterator[int]) -> Iterator[str]:
    for box in boxes:
        name = names[id(box)] = f"{'cluster' if box.boxes else 'box'}{next(numbers)}"
        if box.boxes:
            yield f"subgraph {name} {{ label={_room(box.lines)}"
            yield from _statements(box.boxes, names, numbers)
            yield "}"
        else:
            width, height = _size(box.lines)
            yield f"{name} [width={(width + 16) / _POINTS:.3f} height={(height + 12) / _POINTS:.3f}]"


def flattened(boxes: list[Box]) -> Iterator[Box]:
    """Each before those inside it."""
    for box in boxes:
        yield box
        yield from flattened(box.boxes)


def _placed(statements: str, direction: str) -> Any:
    import pygraphviz

    graph = pygraphviz.AGraph(string=f"digraph {{ rankdir={direction} {statements} }}")
    return msgspec.json.decode(graph.draw(format="json0", prog="dot"))


def _overflow(placed: Any) -> float:
    """Scrolling down is easier than scrolling sideways."""
    _, _, width, height = _numbers(placed["bb"])
    return max(width / WIDTH, 1) * sqrt(max(height / HEIGHT, 1))


def arrange(boxes: list[Box], arrows: list[Arrow]) -> tuple[float, float]:
    """Fills in their places, and returns the size of the whole."""
    names: dict[int, str] = {}
    statements = [
        "newrank=true nodesep=0.14 ranksep=0.3 nslimit=4 mclimit=0.5",
        'node [shape=box fixedsize=true label=""]',
        *_statements(boxes, names, count()),
        *(
            f"{names[id(arrow.tail)]} -> {names[id(arrow.head)]} [id={n} label={_room([t for t, _ in arrow.lines])}]"
            for n, arrow in enumerate(arrows)
        ),
    ]
    placed = _placed("\n".join(statements), "LR" if arrows else "TB")
    if _overflow(placed) > 1:
        placed = min(placed, _placed("\n".join(statements), "TB" if arrows else "LR"), key=_overflow)
    _, _, width, height = _numbers(placed["bb"])
    objects = {found["name"]: found for found in placed["objects"]}
    for box in flattened(boxes):
        found = objects[names[id(box)]]
        if box.boxes:
            left, bottom, right, top = _numbers(found["bb"])
            box.x, box.y, box.width, box.height = left, height - top, right - left, top - bottom
        else:
            box.width, box.height = float(found["width"]) * _POINTS, float(found["height"]) * _POINTS
            x, y = _numbers(found["pos"])
            box.x, box.y = x - box.width / 2, height - y - box.height / 2
    for edge in placed.get("edges", ()):
        arrow = arrows[int(edge["id"])]
        tip, start, *curve = (
            f"{x:.1f},{height - y:.1f}" for x, y in map(_numbers, edge["pos"].removeprefix("e,").split())
        )
        arrow.path = f"M{start} C{' '.join(curve)} L{tip}"
        arrow.x, y = _numbers(edge["lp"])
        arrow.y = height - y
    return width, height
