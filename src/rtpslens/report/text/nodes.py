"""What the text report says of a ROS 2 system: its nodes, services, logs and TF tree."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from ...common.selection import Owner
from ...common.wording import counted, listed
from ..lines import fact_line, status_text, styled
from ..view import facts, phrases
from ..view.index import LOST_STATES, Ref
from ..view.transforms import frame_tree
from .layout import Column, Layout, Section
from .topics import names

_SERVICE_LINES = 7
_GRAVEST_FIRST = ("fatal", "error", "warning")
_LOG_LINES = 3
_SERVICE_COLUMNS = (
    Column("service or action", "magenta", least=32),
    Column("client", least=12),
    Column("server", least=16),
    Column("calls", least=24),
    Column("median", is_number=True, dropped=2),
    Column("slowest", is_number=True, dropped=1),
    Column("status"),
)


def placement(layout: Layout, room: int) -> Section:
    """Name each node beside its process, if that fits in `room` lines.

    Otherwise name it beside its host, or else only count the nodes.
    """
    index = layout.index
    by_process, by_host = [], []
    for host, processes in index.members.items():
        on_host: list[str] = []
        for process, numbers in processes.items():
            actors = layout.wanted(index.actors(numbers))
            if actors:
                is_restarted = index.report.participants[numbers[0]].guid_prefix in index.successors
                fate = "restarted" if is_restarted else index.state(numbers[0])
                remark = [f"({fate})"] if len(numbers) == 1 and fate in ("restarted", *LOST_STATES) else []
                by_process.append(
                    ([index.host_name(host), index.process_name(process)], [*sorted(map(index.name, actors)), *remark])
                )
                on_host += map(index.name, actors)
        if on_host:
            by_host.append(([index.host_name(host)], sorted(on_host)))
    for groups in (by_process, by_host):
        if layout.verbose or (len(groups) <= room and len(_listed_beside(layout, groups)) <= room):
            return _listed_beside(layout, groups)
        layout.has_left_out = True
    counts = [(place, [_counted_by_namespace(nodes)]) for place, nodes in by_host]
    shown = layout.first(counts, room)
    return _listed_beside(layout, shown) + layout.more(len(counts), len(shown), "host")


def _counted_by_namespace(nodes: list[str]) -> str:
    namespaces = Counter(name.rpartition("/")[0] + "/" for name in nodes)
    return f"{counted(len(nodes), 'node')}, in {listed((name for name, _ in namespaces.most_common()))}"


def _listed_beside(layout: Layout, groups: Sequence[tuple[list[str], list[str]]]) -> Section:
    """Put each group's names beside its host and process, and wrap them in their own column."""
    widths = [max(map(len, column)) for column in zip(*(place for place, _ in groups), strict=True)]
    lines: Section = []
    for place, members in groups:
        cells = zip(place, widths, ("bold cyan", "dim"), strict=False)
        start = styled(*((text.ljust(width + 2), style) for text, width, style in cells))
        lines += layout.beside(start, styled(" ".join(members)))
    return lines


def services(layout: Layout) -> Section:
    """Show the services and actions that are used or broken, and then those that a node offers of its own."""
    index, rows = layout.index, list[list[str | Text]]()
    refs = layout.wanted(index.services)
    for ref in layout.first(refs, _SERVICE_LINES):
        service = index.report.services[ref.number]
        sides = (names(layout, side) for side in index.ends(ref))
        times = phrases.seconds(service.median), phrases.seconds(service.slowest)
        rows.append([index.distinct_name(ref), *sides, phrases.outcomes(service), *times, status_text(service.status)])
    return layout.table(_SERVICE_COLUMNS, rows) + layout.more(len(refs), len(rows), "service")


def logs(layout: Layout) -> Section:
    """Show the logs that no error or warning shows. On request, show all of them, with the changes of state."""
    index, report = layout.index, layout.index.report
    if layout.verbose or layout.selection.nodes:
        timed = [(log.time, phrases.log_line(log)) for log in report.logs]
        timed += [(event.time, f"At {phrases.moment(event.time)}: {event.text}") for event in report.node_events]
        return [line for _, text in sorted(timed) for line in layout.wrapped(styled(text))]
    grave = (number for number, finding in enumerate(report.findings) if finding.severity != "info")
    beside = {id(log) for number in grave for log in index.logs_beside(number)}
    others = sorted(
        (log for log in report.logs if id(log) not in beside), key=lambda log: _GRAVEST_FIRST.index(log.level)
    )
    shown = layout.first(others, _LOG_LINES)
    lines = [line for log in shown for line in layout.hanging(styled(phrases.log_line(log)))]
    return lines + layout.more(len(others), len(shown), "log line")


def transforms(layout: Layout) -> Section:
    """Show the TF tree, on request."""
    if not (layout.verbose or layout.selection.topics):
        return []
    rows = [["  " * frame.depth + frame.name, frame.about] for frame in frame_tree(layout.index.report.transforms)]
    return layout.table([Column("TF frame"), Column("", "dim")], rows)


def node_info(layout: Layout) -> Section:
    """Show each node that was asked for, as `ros2 node info` would, with what passes each of its interfaces."""
    index, lines = layout.index, list[Text]()
    for number, node in enumerate(index.report.nodes):
        ref = Ref("node", number)
        participant = index.report.participants[index.participant_of(ref)]
        owner = Owner(participant.guid_prefix, participant.name, [node.name])
        if layout.selection.nodes and layout.selection.has_participant(owner):
            lines.append(styled((node.name, "bold"), f"  {index.place(participant)}, {phrases.stack(participant)}"))
            for fact in facts.fact_sheet(index, ref):
                if fact.name in ("state", "sends", "note"):
                    lines += layout.wrapped(fact_line(fact), 2)
            for heading, interfaces in index.interfaces(ref).items():
                lines += [styled(f"  {heading.title()}:"), *_interfaces(layout, interfaces)]
    return lines


def _interfaces(layout: Layout, refs: list[Ref]) -> Section:
    index, lines, stock = layout.index, [], []
    for ref in refs:
        if index.is_stock(ref) and not layout.verbose:
            stock.append(index.name(ref))
        elif ref.kind == "topic":
            lines.append(
                styled("    ", (index.name(ref), "magenta"), f": {phrases.types(index.report.topics[ref.number])}")
            )
        else:
            lines.append(styled("    ", (index.name(ref), "magenta"), f": {index.report.services[ref.number].type}"))
    if stock:
        lines += layout.wrapped(styled((f"stock: {' '.join(name.rpartition('/')[2] for name in stock)}", "dim")), 4)
    return lines
