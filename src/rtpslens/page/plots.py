"""The timeline's plots, as SVG polygons in a box of 100 by 100 that the page stretches over the capture's length."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from ..common.units import size
from ..common.wording import counted
from ..report.view import phrases
from ..report.view.index import Ref, ReportIndex

MOST_SERIES = 8


class Series(NamedTuple):
    name: str
    ref: Ref | None
    total: str
    polygon: str
    """The outline of this series, stacked on top of the series before it."""


class Traffic(NamedTuple):
    series: list[Series]
    peak: str


def percent(time: float, length: float) -> float:
    """A time's place on the axis."""
    return round(min(max(time / (length or 1), 0), 1) * 100, 2)


def polygon(values: Sequence[float], interval: float, length: float, top: float = 0) -> str:
    """Return the points of a step plot with one value for each `interval` seconds."""
    top, points = top or max(values) or 1, ["0,100"]
    for number, value in enumerate(values):
        height = round(100 - value / top * 100)
        points += [f"{percent(edge * interval, length):g},{height}" for edge in (number, number + 1)]
    return " ".join([*points, f"{percent(len(values) * interval, length):g},100"])


def traffic(index: ReportIndex) -> Traffic | None:
    """Stack the bytes of samples of the busiest topics, and of the others together."""
    topics, length = index.report.topics, index.report.capture.duration
    ranked = sorted((n for n, topic in enumerate(topics) if any(topic.traffic)), key=lambda n: -topics[n].bytes)
    if not ranked:
        return None
    interval = topics[ranked[0]].traffic_interval or 1
    own = len(ranked) if len(ranked) <= MOST_SERIES else MOST_SERIES - 1
    groups = [[number] for number in ranked[:own]] + ([ranked[own:]] if ranked[own:] else [])
    stacks: list[list[int]] = [[]]
    for group in groups:
        stacks.append(list(map(sum, zip_longest(stacks[-1], *(topics[n].traffic for n in group), fillvalue=0))))
    top, series = max(stacks[-1]), []
    for group, stack in zip(groups, stacks[1:], strict=True):
        ref = None if group[1:] else Ref("topic", group[0])
        name = index.distinct_name(ref) if ref else counted(len(group), "other topic")
        series.append(
            Series(name, ref, size(sum(topics[n].bytes for n in group)), polygon(stack, interval, length, top))
        )
    return Traffic(series, phrases.bandwidth(top / interval))
