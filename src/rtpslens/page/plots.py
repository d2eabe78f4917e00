"""Traffic over time, drawn by pygal. It is given numbers alone; the page has the legend."""

from itertools import zip_longest
from xml.etree import ElementTree

import pygal
from markupsafe import Markup
from msgspec import Struct as Record
from pygal.util import compute_scale

from ..common.units import duration, size
from ..common.wording import counted
from ..report.records import Report

MOST_SERIES = 8


class Series(Record):
    name: str
    link: str | None
    total: str


class Plot(Record):
    svg: Markup
    series: list[Series]
    interval: str


def ticks(length: float) -> list[tuple[float, str]]:
    """Round times within a capture: each one's place in per cent, and its text."""
    scale = compute_scale(0, length, False, None, 4, 12) if length else ()
    return [(round(time / length * 100, 2), f"{time:,g} s") for time in scale if time < length * 0.97]


def traffic(report: Report) -> Plot | None:
    ranked = sorted(((n, t) for n, t in enumerate(report.topics) if any(t.traffic)), key=lambda item: -item[1].bytes)
    if not ranked:
        return None
    interval = ranked[0][1].traffic_interval or 1
    own = len(ranked) if len(ranked) <= MOST_SERIES else MOST_SERIES - 1
    series = [Series(topic.title, f"topic-{n}", size(topic.bytes)) for n, topic in ranked[:own]]
    columns = [topic.traffic for _, topic in ranked[:own]]
    if others := [topic for _, topic in ranked[own:]]:
        series.append(Series(counted(len(others), "other topic"), None, size(sum(topic.bytes for topic in others))))
        columns.append([sum(counts) for counts in zip_longest(*(topic.traffic for topic in others), fillvalue=0)])
    chart = pygal.StackedBar(
        width=1100,
        height=260,
        margin=8,
        margin_left=24,
        show_legend=False,
        show_minor_x_labels=False,
        truncate_label=-1,
        max_scale=7,
        value_formatter=lambda value: f"{size(value)}/s",
        js=[],
        css=[],
    )
    chart.x_labels = [
        f"{n * interval:,.{max(0, 3 - len(str(int(interval * 100))))}f} s" for n in range(len(columns[0]))
    ]
    chart.x_labels_major_every = len(columns[0]) // 10 + 1
    for counts in columns:
        chart.add("", [count / interval or None for count in counts])
    return Plot(_inline(chart.render()), series, duration(interval * 1e9))


def _inline(document: bytes) -> Markup:
    """Only the plot itself, without pygal's own script, styles and tooltips."""
    root = ElementTree.fromstring(document)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for element in list(root.iter()):
        element.attrib.pop("id", None)
        element[:] = [
            child
            for child in element
            if child.tag not in ("defs", "title", "desc") and "overlay" not in child.get("class", "")
        ]
    return Markup(ElementTree.tostring(root, "unicode"))
