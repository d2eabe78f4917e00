"""The report for a terminal: the verdict first, and as much of the rest as fits one screen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from ..rules import SEVERITIES
from ..rules.base import counted, duration, grouped, listed
from .records import Endpoint, Finding, Host, Participant, Process, Report
from .terminal import SEVERITY_STYLES, printable

#: The lines that the tree of participants may take before it is summed up, and those that findings may take.
TREE_LINES = 20
FINDING_LINES = 14
_BAR = 16
_ENDINGS = {"disposed": "╸", "expired": "x"}


def _text(*parts: str | tuple[str, str]) -> Text:
    return Text.assemble(*((printable(p), "") if isinstance(p, str) else (printable(p[0]), p[1]) for p in parts))


def _wrapped(console: Console, text: Text, indent: int) -> list[Text]:
    lines = text.wrap(console, max(console.width - indent, 20))
    for line in lines:
        line.rstrip()
    return [Text(" " * indent) + line for line in lines]


def frames_text(finding: Finding) -> str:
    cited = zip(finding.frames, finding.files or [""] * len(finding.frames), strict=True)
    parts = [
        ", ".join(str(n) for n, _ in group) + (f" of {group[0][1]}" if group[0][1] else "")
        for group in grouped(cited, lambda c: c[1])
    ]
    return f"frame{'s' * (len(finding.frames) > 1)} {'; '.join(parts)}" if parts else ""


def finding_lines(console: Console, finding: Finding, most_details: int | None = 0) -> list[Text]:
    title = _text(
        (finding.severity, SEVERITY_STYLES[finding.severity]),
        "  ",
        (finding.rule, "bold"),
        "  ",
        (frames_text(finding), "dim"),
    )
    lines = [title, *_wrapped(console, _text(finding.message), 2)]
    for detail in finding.details[:most_details]:
        lines += _wrapped(console, _text(detail), 4)
    return lines + _wrapped(console, _text(("Fix: ", "green"), finding.fix), 2)


class _Page:
    def __init__(self, console: Console, report: Report, detail: bool) -> None:
        self.console, self.report, self.detail = console, report, detail
        self.summed_up = False
        self.members: dict[str | None, dict[str | None, list[Participant]]] = defaultdict(lambda: defaultdict(list))
        for row in report.participants:
            self.members[row.host][row.process].append(row)
        self.processes = {process.id: process for process in report.processes}
        self.endpoints: dict[tuple[str, int], list[Endpoint]] = defaultdict(list)
        for endpoint in report.endpoints:
            self.endpoints[endpoint.guid[:24], endpoint.life].append(endpoint)
        self.name_width = min(max((len(_name(row)) for row in report.participants), default=0), 60 if detail else 22)
        self.id_width = max((len(_id(row)) for row in report.participants), default=0)
        self.domains = sorted({row.domain for row in report.participants if row.domain is not None})

    def lines(self) -> Iterator[Text]:
        yield from self.verdict()
        for part in (self.tree(), self.fast_dds(), self.findings()):
            if lines := list(part):
                yield from [Text(), *lines]
        if self.summed_up:
            yield from [Text(), _text(("-v shows everything, with endpoints and evidence.", "dim"))]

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
        yield from _wrapped(self.console, _text((size, "bold")), 0)
        if report.participants:
            counts = Counter(finding.severity for finding in report.findings)
            parts = [
                (f"{counts[s]} {s}{'s' * (counts[s] > 1 and s != 'info')}", SEVERITY_STYLES[s])
                for s in SEVERITIES
                if counts[s]
            ]
            yield Text(", ").join(map(_text, parts)) if parts else _text(("No findings.", "green"))
        for note in capture.notes:
            yield from _wrapped(self.console, _text((note, "yellow")), 0)

    def tree(self) -> Iterable[Text]:
        """Down to participants, else to processes, else hosts alone: whichever fits."""
        hosts: list[Host | None] = [*self.report.hosts, *[None] * (None in self.members)]
        processes = sum(map(len, self.members.values()))
        depth = 3 if self.detail or len(hosts) + processes + len(self.report.participants) <= TREE_LINES else 2
        depth = 1 if depth == 2 and len(hosts) + processes > TREE_LINES else depth
        self.summed_up |= depth < 3
        shown = hosts if self.detail else hosts[: TREE_LINES // 2] if len(hosts) > TREE_LINES else hosts
        lines = [line for host in shown for line in self.host(host, depth)]
        if len(shown) < len(hosts):
            lines.append(_text(f"and {counted(len(hosts) - len(shown), 'more host')}"))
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
        yield _text((host.label if host else "host unknown", "bold cyan"), "  ", (", ".join(facts), "dim"))
        if self.detail and host:
            yield from (_text(("│  ", ""), (line, "dim")) for line in host.evidence)
        for number, (process_id, rows) in enumerate(members.items() if depth > 1 else (), 1):
            stem, trunk = ("└─ ", "   ") if number == len(members) else ("├─ ", "│  ")
            yield from self.process(self.processes.get(process_id or ""), rows, depth, stem, trunk)

    def process(
        self, process: Process | None, rows: list[Participant], depth: int, stem: str, trunk: str
    ) -> Iterator[Text]:
        label = f"{process.label} {process.program or ''}".strip() if process else "process unknown"
        names = [name for row in rows if (name := _name(row))]
        summary = f"  {counted(len(rows), 'participant')}{': ' + listed(names) if names else ''}" if depth == 2 else ""
        yield _text(stem, (label, "bold"), "  ", (_stacks(rows), "dim"), summary)
        if self.detail and process:
            yield from (_text(trunk, "│  ", (line, "dim")) for line in process.evidence)
        for number, row in enumerate(rows if depth > 2 else (), 1):
            last = number == len(rows)
            yield _text(trunk, "└─ " if last else "├─ ") + self.participant(row)
            if self.detail:
                yield from (_text(trunk, "     " if last else "│    ") + line for line in self.details(row))

    def participant(self, row: Participant) -> Text:
        name, prefix = _name(row), row.guid_prefix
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
        return _text("  ".join(filter(None, cells)), "  ", (bar, style))

    def details(self, row: Participant) -> Iterator[Text]:
        facts = {
            "name": row.name,
            "nodes": ", ".join(row.ros_nodes or ()) or None,
            "domain": row.domain,
            "port index": row.port_index,
            "lease": row.lease and f"{row.lease:g} s",
        }
        life = f"{row.state or 'silent'}, seen from {row.first_seen:.2f} s to {row.last_seen:.2f} s"
        yield _text(", ".join([*(f"{key} {value}" for key, value in facts.items() if value is not None), life]))
        for kind, locators in (row.locators or {}).items():
            if locators:
                yield _text((f"{kind.replace('_', ' ')} {' '.join(locators)}", "dim"))
        for endpoint in self.endpoints[row.guid_prefix, row.life]:
            topic = endpoint.ros_topic or endpoint.topic or f"entity {endpoint.guid[24:]}, not announced"
            qos = [endpoint.qos.reliability, endpoint.qos.durability] if endpoint.qos else []
            samples = "" if endpoint.samples is None else f"  {counted(endpoint.samples, 'sample')}"
            about = ", ".join(filter(None, [endpoint.ros_type or endpoint.type, *qos]))
            yield _text(f"{endpoint.kind} ", (topic, "magenta"), "  ", (about, "dim"), samples)

    def fast_dds(self) -> Iterator[Text]:
        verdicts = self.report.fast_dds_verdicts
        shown = verdicts if self.detail else verdicts[:2]
        self.summed_up |= len(shown) < len(verdicts)
        for verdict in shown:
            yield from _wrapped(self.console, _text(verdict.message), 0)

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
            yield _text(
                (severity, SEVERITY_STYLES[severity]), "  ", (group[0].rule, "bold"), f"  {len(group)} not shown"
            )


def _name(row: Participant) -> str:
    nodes = row.ros_nodes or []
    return printable(nodes[0] + (f" +{len(nodes) - 1}" if len(nodes) > 1 else "") if nodes else row.name or "")


def _id(row: Participant) -> str:
    if row.participant_id is None:
        return row.layout if row.layout in ("configured", "secured") else ""
    return f"id {row.participant_id}" + (f", reuse {row.reuse_counter}" if row.reuse_counter else "")


def _stacks(rows: list[Participant]) -> str:
    return listed(f"{row.vendor} {row.version or ''}".strip() for row in rows)


def print_report(console: Console, report: Report, detail: bool = False) -> None:
    console.print(Text("\n").join(_Page(console, report, detail).lines()), soft_wrap=True)
