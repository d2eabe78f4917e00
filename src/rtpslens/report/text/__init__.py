"""The report for a terminal: the verdict first, and as much of the rest as fits one screen."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from ...common.selection import Selection
from ..lines import STATUS_STYLES, severity_counts, styled
from ..records import Report
from ..view import phrases
from ..view.index import ReportIndex
from . import findings, hosts, nodes, topics
from .layout import Layout, Section
from .timeline import timeline

#: The whole report aims at this many lines.
SCREEN_LINES = 40
#: The lines that these sections may always take, however much else there is.
_HOST_LINES = 14
_NODE_LINES = 10
_TOPIC_LINES = 8


def print_report(console: Console, report: Report, verbose: bool = False, selection: Selection | None = None) -> None:
    """Print a report, or with `verbose` all of it. If a selection narrowed the report, follow its topics' paths."""
    layout = Layout(console, ReportIndex(report), verbose, selection or Selection())
    lines = list(_verdict(layout))
    sections = _ros_sections(layout) if layout.index.is_ros else _dds_sections(layout)
    for section in filter(None, [topics.topic_info(layout), *sections]):
        lines += [Text(), *section]
    if layout.has_left_out:
        lines += [Text(), styled(("-v shows everything, with endpoints and evidence.", "dim"))]
    for line in lines:
        line.rstrip()
    console.print(Text("\n").join(lines), soft_wrap=True)


def _verdict(layout: Layout) -> Iterator[Text]:
    report = layout.index.report
    headline = phrases.extent(report.capture, layout.index.domains)
    if report.participants:
        headline += f": {phrases.population(report)}"
    yield from layout.wrapped(styled((headline, "bold")))
    if report.participants:
        troubles = [styled((text, STATUS_STYLES[status])) for status, text in layout.index.troubled_counts().items()]
        counts = filter(None, (Text(", ").join(parts) for parts in (severity_counts(report), troubles)))
        yield Text("; ").join(counts) or styled(("No findings.", "green"))
    for note in report.capture.notes:
        yield from layout.wrapped(styled((note, "yellow")))


def _room(*sections: Section) -> int:
    """The lines that these sections leave of the screen, beside the verdict and the last line."""
    return SCREEN_LINES - 6 - sum(len(section) + 1 for section in sections if section)


def _dds_sections(layout: Layout) -> list[Section]:
    below = [hosts.bandwidth(layout), timeline(layout), hosts.fast_dds_verdicts(layout), topics.walks(layout)]
    below.append(findings.findings(layout))
    tree = hosts.tree(layout, max(_room(*below) - 4, _HOST_LINES))
    return [tree, topics.dds_table(layout, _room(tree, *below) - 2), *below]


def _ros_sections(layout: Layout) -> list[Section]:
    above = [nodes.node_info(layout), findings.findings(layout), topics.walks(layout), timeline(layout)]
    services, logs = nodes.services(layout), nodes.logs(layout)
    placement = nodes.placement(layout, max(_room(*above, services, logs) // 2, _NODE_LINES))
    table = topics.ros_table(layout, max(_room(*above, services, logs, placement) - 1, _TOPIC_LINES))
    details = [nodes.transforms(layout), hosts.bandwidth(layout), hosts.fast_dds_verdicts(layout)]
    return [*above, table, services, logs, placement, *details, hosts.tree(layout, 0) if layout.verbose else []]
