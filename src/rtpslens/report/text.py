"""The report for a terminal: the verdict first, and as much of the rest as fits one screen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from ..common.terminal import SEVERITY_STYLES, printable
from ..common.units import duration
from ..common.wording import counted, listed
from ..rules import SEVERITIES
from ..rules.base import grouped
from .lines import STATUS_STYLES, finding_lines, styled, topic_table, wrapped
from .records import Endpoint, Host, Participant, Process, Report

#: The whole report aims at this many lines. Findings come first, and the tree has at least its share.
SCREEN_LINES = 40
TREE_LINES = 14
FINDING_LINES = 14
_BAR = 16
_ENDINGS = {"disposed": "╸", "expired": "x"}


class _Page:
    def __init__(self, console: Console, report: Report, detail: bool, walk: bool) -> None:
        self.console, self.report, self.detail, self.walk = console, report, detail, walk
        self.summed_up = False
        self.members: dict[str | None, dict[str | None, list[Participant]]] = defaultdict(lambda: defaultdict(list))
        for row in report.participants:
            self.members[row.host][row.process].append(row)
        self.processes = {process.id: process for process in report.processes}
        self.endpoints: dict[tuple[str, int], list[Endpoint]] = defaultdict(list)
        for endpoint in report.endpoints:
            self.endpoints[endpoint.guid[:24], endpoint.life].append(endpoint)
        self.name_width = min(
            max((len(printable(row.title)) for row in report.participants), default=0), 60 if detail else 22
        )
        self.id_width = max((len(_id(row)) for row in report.participants), default=0)
        self.domains = sorted({row.domain for row in report.participants if row.domain is not None})

    def lines(self) -> Iterator[Text]:
        yield from self.verdict()
        below = [list(part) for part in (self.fast_dds(), self.walks() if self.walk else (), self.findings())]
        tree = list(self.tree(max(SCREEN_LINES - sum(map(len, below)) - 12, TREE_LINES)))
        topics = list(self.topics(SCREEN_LINES - sum(map(len, [tree, *below])) - 10))
        for lines in filter(None, (tree, topics, *below)):
            for line in lines:
                line.rstrip()
            yield from [Text(), *lines]
        if self.summed_up:
            yield from [Text(), styled(("-v shows everything, with endpoints and evidence.", "dim"))]

    def verdict(self) -> Iterator[Text]:
        report, capture = self.report, self.report.capture
        size = f"{counted(capture.frames, 'frame')}, {duration(capture.duration * 1e9)}"
        size += f", {capture.copies:,} of them copies" if capture.copies else ""
        size += f", {capture.dropped:,} dropped by the kernel" if capture.dropped is not None else ""
        if report.participants:
            size += (
                f", domain{'s' * (len(self.domains) > 1)} {listed(map(str, self.domains), 5)}" if self.domains else ""
            )
            size += f": {counted(len(report.participants), 'participant')}"
            size += f" in {counted(len(report.processes), 'process')}" if report.processes else ""
            size += f" on {counted(len(report.hosts), 'host')}"
        yield from wrapped(self.console, styled((size, "bold")), 0)
        if report.participants:
            counts = Counter(finding.severity for finding in report.findings)
            parts = [
                (f"{counts[s]} {s}{'s' * (counts[s] > 1 and s != 'info')}", SEVERITY_STYLES[s])
                for s in SEVERITIES
                if counts[s]
            ]
            yield Text(", ").join(map(styled, parts)) if parts else styled(("No findings.", "green"))
        for note in capture.notes:
            yield from wrapped(self.console, styled((note, "yellow")), 0)

    def tree(self, room: int) -> Iterable[Text]:
        """Down to participants, else to processes, else hosts alone: whichever fits."""
        hosts: list[Host | None] = [*self.report.hosts, *[None] * (None in self.members)]
        processes = sum(map(len, self.members.values()))
        depth = 3 if self.detail or len(hosts) + processes + len(self.report.participants) <= room else 2
        depth = 1 if depth == 2 and len(hosts) + processes > room else depth
        self.summed_up |= depth < 3
        shown = hosts if self.detail else hosts[: room // 2] if len(hosts) > room else hosts
        lines = [line for host in shown for line in self.host(host, depth)]
        if len(shown) < len(hosts):
            lines.append(styled(f"and {counted(len(hosts) - len(shown), 'more host')}"))
        for line in lines if not self.detail else ():
            line.truncate(self.console.width, overflow="ellipsis")
        return lines

    def host(self, host: Host | None, depth: int) -> Iterator[Text]:
        members = self.members[host.id if host else None]
        facts = [f"host id {', '.join(host.host_ids)}"] * bool(host.host_ids) if host else []
        facts += [f"machine id {machine_id[:8]}…" for machine_id in host.machine_ids] if host else []
        if depth == 1:
            rows = [row for group in members.values() for row in group]
            facts = [f"{counted(len(rows), 'participant')} in {counted(len(members), 'process')}", _stacks(rows)]
        yield styled((host.label if host else "host unknown", "bold cyan"), "  ", (", ".join(facts), "dim"))
        if self.detail and host:
            yield from (styled(("│  ", ""), (line, "dim")) for line in host.evidence)
        for number, (process_id, rows) in enumerate(members.items() if depth > 1 else (), 1):
            stem, trunk = ("└─ ", "   ") if number == len(members) else ("├─ ", "│  ")
            yield from self.process(self.processes.get(process_id or ""), rows, depth, stem, trunk)

    def process(
        self, process: Process | None, rows: list[Participant], depth: int, stem: str, trunk: str
    ) -> Iterator[Text]:
        label = f"{process.label} {process.program or ''}".strip() if process else "process unknown"
        names = [name for row in rows if (name := printable(row.title))]
        summary = f"  {counted(len(rows), 'participant')}{': ' + listed(names) if names else ''}" if depth == 2 else ""
        yield styled(stem, (label, "bold"), "  ", (_stacks(rows), "dim"), summary)
        if self.detail and process:
            yield from (styled(trunk, "│  ", (line, "dim")) for line in process.evidence)
        for number, row in enumerate(rows if depth > 2 else (), 1):
            last = number == len(rows)
            yield styled(trunk, "└─ " if last else "├─ ") + self.participant(row)
            if self.detail:
                yield from (styled(trunk, "     " if last else "│    ") + line for line in self.details(row))

    def participant(self, row: Participant) -> Text:
        name, prefix = printable(row.title), row.guid_prefix
        name = name if len(name) <= self.name_width else "…" + name[1 - self.name_width :]
        cells = [
            name.ljust(self.name_width),
            _id(row).ljust(self.id_width),
            f"{prefix[:8]}.{prefix[8:16]}.{prefix[16:]}",
        ]
        cells += [f"d{'?' if row.domain is None else row.domain:<3}"] * (len(self.domains) > 1)
        length = self.report.capture.duration or 1
        start = min(int(row.first_seen / length * _BAR), _BAR - 1)
        end = _BAR - 1 if row.state == "alive" else max(min(int(row.last_seen / length * _BAR), _BAR - 1), start)
        bar = " " * start + "━" * (end - start) + _ENDINGS.get(row.state or "", "━")
        style = {"alive": "green", "expired": "red"}.get(row.state or "", "")
        return styled("  ".join(filter(None, cells)), "  ", (bar, style))

    def details(self, row: Participant) -> Iterator[Text]:
        facts = {
            "name": row.name,
            "nodes": ", ".join(row.ros_nodes or ()) or None,
            "domain": row.domain,
            "port index": row.port_index,
            "lease": row.lease and f"{row.lease:g} s",
        }
        participant = f"{row.state or 'silent'}, seen from {row.first_seen:.2f} s to {row.last_seen:.2f} s"
        yield styled(", ".join([*(f"{key} {value}" for key, value in facts.items() if value is not None), participant]))
        for kind, locators in (row.locators or {}).items():
            if locators:
                yield styled((f"{kind.replace('_', ' ')} {' '.join(locators)}", "dim"))
        for endpoint in self.endpoints[row.guid_prefix, row.life]:
            topic = endpoint.ros_topic or endpoint.topic or f"entity {endpoint.guid[24:]}, not announced"
            qos = [endpoint.qos.reliability, endpoint.qos.durability] if endpoint.qos else []
            samples = "" if endpoint.samples is None else f"  {counted(endpoint.samples, 'sample')}"
            about = ", ".join(filter(None, [endpoint.ros_type or endpoint.type, *qos]))
            yield styled(f"{endpoint.kind} ", (topic, "magenta"), "  ", (about, "dim"), samples)

    def topics(self, room: int) -> Iterator[Text]:
        """Those in trouble first, then the busiest."""
        topics = sorted(self.report.topics, key=lambda topic: (topic.status != "failed", -topic.bytes))
        used = [t for t in topics if not t.is_service or (t.writers and t.readers)]  # every node has a dozen services
        shown = topics if self.detail or self.walk else used[: max(room, 0)]
        self.summed_up |= len(shown) < len(topics)
        yield from topic_table(shown, self.console.width if not self.detail else None)
        if shown and len(shown) < len(topics):
            yield styled((f"and {counted(len(topics) - len(shown), 'more topic')}", "dim"))

    def walks(self) -> Iterator[Text]:
        for topic in self.report.topics:
            yield styled((topic.title, "bold magenta"))
            for step in topic.steps:
                status = (step.status, STATUS_STYLES.get(step.status, ""))
                yield from wrapped(self.console, styled(f"{step.stage}: ", status, f". {step.text}"), 2)

    def fast_dds(self) -> Iterator[Text]:
        verdicts = self.report.fast_dds_verdicts
        shown = verdicts if self.detail else verdicts[:2]
        self.summed_up |= len(shown) < len(verdicts)
        for verdict in shown:
            yield from wrapped(self.console, styled(verdict.message), 0)

    def findings(self) -> Iterator[Text]:
        """Each rule's gravest finding before any rule's second; what does not fit is only counted."""
        findings = self.report.findings
        firsts = {id(group[0]) for group in grouped(findings, lambda finding: finding.rule)}
        room, chosen = FINDING_LINES, {}
        for finding in sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), id(f) not in firsts)):
            if room <= 0 and not self.detail:
                break
            chosen[id(finding)] = finding_lines(self.console, finding, None if self.detail else 4)
            room -= len(chosen[id(finding)])
        for finding in findings:
            yield from chosen.get(id(finding), ())
        for group in grouped((f for f in findings if id(f) not in chosen), lambda f: (f.severity, f.rule)):
            self.summed_up = True
            severity = group[0].severity
            yield styled(
                (severity, SEVERITY_STYLES[severity]), "  ", (group[0].rule, "bold"), f"  {len(group)} not shown"
            )


def _id(row: Participant) -> str:
    return row.layout if row.layout in ("configured", "secured") else row.use


def _stacks(rows: list[Participant]) -> str:
    return listed(row.stack for row in rows)


def print_report(console: Console, report: Report, detail: bool = False, walk: bool = False) -> None:
    """`detail` shows everything. `walk` follows each topic from discovery to delivery."""
    console.print(Text("\n").join(_Page(console, report, detail, walk).lines()), soft_wrap=True)
