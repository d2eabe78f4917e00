"""The tree of hosts, processes and participants, and what else the text report says of hosts."""

from collections.abc import Iterator
from enum import IntEnum

from rich.text import Text

from ...common.terminal import printable
from ...common.wording import counted, listed
from ..lines import fact_line, plot, styled
from ..view import facts, phrases
from ..view.index import Ref
from ..view.timeline import participant_track
from .layout import Column, Layout, Section

_BAR_WIDTH = 16
#: The facts of a participant that its place in the tree already shows.
_SHOWN_ABOVE = ("host", "process", "stack", "prefix", "participant id", "reuse counter")


class _Depth(IntEnum):
    HOSTS = 1
    PROCESSES = 2
    PARTICIPANTS = 3


def tree(layout: Layout, room: int) -> Section:
    """Show hosts, processes and participants.

    If that needs more than `room` lines, leave out the participants, and then the processes.
    """
    index = layout.index
    hosts = [host for host in (*index.hosts, None) if host in index.members]
    lines = len(hosts) + sum(map(len, index.members.values()))
    if layout.verbose or lines + len(index.report.participants) <= room:
        depth = _Depth.PARTICIPANTS
    else:
        depth, layout.has_left_out = _Depth.PROCESSES if lines <= room else _Depth.HOSTS, True
    shown = hosts if layout.verbose or len(hosts) <= room else hosts[: room // 2]
    drawn = _Tree(layout, depth)
    drawing = [line for host in shown for line in drawn.host(host)]
    if not layout.verbose:
        drawing = [part for line in drawing for part in _within_width(layout, line)]
    return drawing + layout.more(len(hosts), len(shown), "host")


def _within_width(layout: Layout, line: Text) -> Section:
    """Wrap a line of the tree after its last wide gap, which stands before a list of names or before a bar."""
    line.rstrip()
    gap = line.plain.rfind("  ", 0, layout.console.width) + 2
    return layout.beside(line[:gap], line[gap:])


class _Tree:
    def __init__(self, layout: Layout, depth: _Depth) -> None:
        self.index, self.verbose, self.depth = layout.index, layout.verbose, depth
        self.rows = layout.index.report.participants
        longest = max((len(printable(row.title)) for row in self.rows), default=0)
        self.name_width = min(longest, 60 if self.verbose else 22)
        self.id_width = max((len(self._id(number)) for number in range(len(self.rows))), default=0)

    def _id(self, number: int) -> str:
        row = self.rows[number]
        return row.layout if row.layout in ("configured", "secured") else phrases.participant_id(row)

    def _stacks(self, numbers: list[int]) -> str:
        return listed(phrases.stack(self.rows[number]) for number in numbers)

    def host(self, host_id: str | None) -> Iterator[Text]:
        index, processes = self.index, self.index.members[host_id]
        host, about = index.report.hosts[index.hosts[host_id].number] if host_id else None, []
        if self.depth == _Depth.HOSTS:
            numbers = [number for group in processes.values() for number in group]
            about = [f"{counted(len(numbers), 'participant')} in {counted(len(processes), 'process')}"]
            about.append(self._stacks(numbers))
        elif host:
            about = [f"host id {', '.join(host.host_ids)}"] if host.host_ids else []
            about += [f"machine id {machine_id[:8]}…" for machine_id in host.machine_ids]
        yield styled((index.host_name(host_id), "bold cyan"), "  ", (", ".join(about), "dim"))
        if self.verbose and host:
            yield from (styled("│  ", (line, "dim")) for line in host.evidence)
        if self.depth > _Depth.HOSTS:
            for count, (process_id, numbers) in enumerate(processes.items(), 1):
                yield from _branch(self.process(process_id, numbers), is_last=count == len(processes))

    def process(self, process_id: str | None, numbers: list[int]) -> Iterator[Text]:
        index = self.index
        line = styled((index.process_name(process_id), "bold"), "  ", (self._stacks(numbers), "dim"))
        if self.depth == _Depth.PROCESSES:
            names = [self.rows[number].title for number in numbers if self.rows[number].title]
            yield line + styled(f"  {counted(len(numbers), 'participant')}", f": {listed(names)}" if names else "")
            return
        yield line
        if self.verbose and process_id:
            evidence = index.report.processes[index.processes[process_id].number].evidence
            yield from (styled("│  ", (text, "dim")) for text in evidence)
        for number in numbers:
            yield from _branch(self.participant(number), is_last=number == numbers[-1])

    def participant(self, number: int) -> Iterator[Text]:
        index, row = self.index, self.rows[number]
        name, prefix = printable(row.title), row.guid_prefix
        if len(name) > self.name_width:
            name = "…" + name[1 - self.name_width :]
        cells = [name.ljust(self.name_width), self._id(number).ljust(self.id_width)]
        cells.append(f"{prefix[:8]}.{prefix[8:16]}.{prefix[16:]}")
        if len(index.domains) > 1:
            cells.append(f"d{'?' if row.domain is None else row.domain:<3}")
        bar = plot(participant_track(index, number), index.report.capture.duration, _BAR_WIDTH)
        yield styled("  ".join(filter(None, cells)), "  ") + bar
        if self.verbose:
            ref = Ref("participant", number)
            yield from (Text("  ") + fact_line(f) for f in facts.fact_sheet(index, ref) if f.name not in _SHOWN_ABOVE)
            yield from (Text("  ") + self.endpoint(endpoint) for endpoint in index.endpoints_of[ref])

    def endpoint(self, number: int) -> Text:
        row = self.index.report.endpoints[number]
        about = ", ".join(filter(None, [row.ros_type or row.type, *phrases.policies(row)]))
        sent = [counted(row.samples, "sample"), phrases.rate(row.rate)] if row.samples is not None else []
        rest = "  ".join(filter(None, [*sent, f"in {row.ros_node}" if row.ros_node else ""]))
        name = self.index.name(Ref("endpoint", number))
        return styled(f"{row.kind} ", (name, "magenta"), "  ", (about, "dim"), f"  {rest}")


def _branch(lines: Iterator[Text], is_last: bool) -> Iterator[Text]:
    yield Text("└─ " if is_last else "├─ ") + next(lines)
    yield from (Text("   " if is_last else "│  ") + line for line in lines)


def fast_dds_verdicts(layout: Layout) -> Section:
    verdicts = layout.first(layout.index.report.fast_dds_verdicts, 3)
    return [line for verdict in verdicts for line in layout.wrapped(styled(verdict.message))]


def bandwidth(layout: Layout) -> Section:
    """Show what each host and node sends, on request."""
    index = layout.index
    if not layout.verbose:
        return []
    columns = [Column("sent by"), *(Column(kind, is_number=True) for kind in ("data", "repairs", "discovery", "other"))]
    rows = [
        [index.name(sender), *map(phrases.bandwidth, (row.data, row.repairs, row.discovery, row.other))]
        for sender, row in index.senders.items()
    ]
    return layout.table(columns, rows)
