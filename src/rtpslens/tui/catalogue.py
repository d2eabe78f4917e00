"""The report as three trees: the network, the topics and the findings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from msgspec import structs
from rich.text import Text

from ..common.terminal import SEVERITY_STYLES
from ..common.units import size
from ..common.wording import counted
from ..report.lines import STATUS_STYLES, frames_text, styled
from ..report.records import Endpoint, Finding, Host, Participant, Process, Report, Topic
from . import queries
from .lines import Item

#: With more participants than this, hosts start closed.
_FEW = 24
_FAINT = "bright_black"


class Subject(NamedTuple):
    about: Callable[[], Text]
    query: Callable[[], str]
    finding: Finding | None = None


def _page(title: str, facts: Mapping[str, object], paragraphs: Iterable[Text] = ()) -> Text:
    known = {name: ", ".join(map(str, v)) if isinstance(v, (list, tuple)) else v for name, v in facts.items()}
    lines = [styled((f"{name} ", _FAINT), str(value)) for name, value in known.items() if value not in (None, "")]
    return Text("\n").join([styled((title, "bold")), *lines, *paragraphs])


def _evidence(lines: list[str]) -> list[Text]:
    return [styled(("Evidence: ", "green"), line) for line in lines]


def _name(row: Participant) -> str:
    return ", ".join(row.ros_nodes or ()) or row.name or row.guid_prefix


def _topic_name(topic: Topic) -> str:
    return topic.name if topic.name.startswith(("rq/", "rr/")) else topic.ros_name or topic.name


def _about_host(host: Host) -> Text:
    facts = {"names": host.names, "addresses": host.addresses, "host id": host.host_ids, "machine id": host.machine_ids}
    return _page(f"Host {host.label}", facts, _evidence(host.evidence))


def _about_process(process: Process) -> Text:
    return _page(f"Process {process.label}", {"program": process.program}, _evidence(process.evidence))


def _about_participant(row: Participant) -> Text:
    facts = {
        "prefix": row.guid_prefix,
        "stack": f"{row.vendor} {row.version or ''}",
        "state": f"{row.state or 'silent'}, seen from {row.first_seen:.2f} s to {row.last_seen:.2f} s",
        "domain": row.domain,
        "participant id": row.participant_id,
        "reuse counter": row.reuse_counter,
        "port index": row.port_index,
        "lease": row.lease and f"{row.lease:g} s",
        **{kind.replace("_", " "): locators for kind, locators in (row.locators or {}).items()},
    }
    return _page(f"Participant {_name(row)}", facts)


def _about_endpoint(row: Endpoint) -> Text:
    facts = {
        "GUID": row.guid,
        "type": row.ros_type or row.type,
        "node": row.ros_node,
        "samples": row.samples,
        "rate": row.rate and f"{row.rate:,.1f} Hz",
        **{name.replace("_", " "): value for name, value in (structs.asdict(row.qos) if row.qos else {}).items()},
    }
    return _page(f"{row.kind.title()} of {row.topic or 'an unknown topic'}{', removed' * row.removed}", facts)


def _about_topic(topic: Topic) -> Text:
    facts = {
        "type": topic.types,
        "samples": f"{topic.samples:,}" + (f", {size(topic.bandwidth)}/s" if topic.bandwidth else ""),
        "lost": topic.lost or None,
        "resent": topic.resends or None,
    }
    steps = (styled(f"{s.stage}: ", (s.status, STATUS_STYLES.get(s.status, "")), f". {s.text}") for s in topic.steps)
    return _page(f"Topic {topic.name}", facts, steps)


def _about_finding(finding: Finding) -> Text:
    details = [*finding.details, *(f"Effect, {effect}" for effect in finding.effects)]
    paragraphs = [styled(finding.message), styled(("Fix: ", "green"), finding.fix), *(styled("· ", d) for d in details)]
    return _page(f"{finding.rule}  {frames_text(finding)}", {}, paragraphs)


class Catalogue:
    def __init__(self, report: Report) -> None:
        self.report = report
        self._owners = {(row.guid_prefix, row.life): row for row in report.participants}
        self._endpoints: dict[object, list[Endpoint]] = defaultdict(list)
        for row in report.endpoints:
            self._endpoints[row.guid[:24], row.life].append(row)
            self._endpoints[row.topic].append(row)

    def _group(self, about: Callable[[], Text], rows: list[Participant]) -> Subject:
        return Subject(about, partial(queries.of_participants, self.report, rows))

    def network(self) -> list[Item]:
        members: dict[str | None, list[Participant]] = defaultdict(list)
        for row in self.report.participants:
            members[row.host].append(row)
        hosts, items = {host.id: host for host in self.report.hosts}, []
        for key, rows in members.items():
            host = hosts.get(key or "")
            about = partial(_about_host, host) if host else partial(styled, "The capture does not show their host.")
            count = f"  {counted(len(rows), 'participant')}"
            label = styled((host.label if host else "host unknown", "bold cyan"), (count, _FAINT))
            is_open = len(self.report.participants) <= _FEW or len(members) == 1
            key = f"host {rows[0].guid_prefix} {rows[0].life}"
            items.append(Item(key, label, self._group(about, rows), partial(self._processes, rows), is_open))
        return items

    def _processes(self, participants: list[Participant]) -> list[Item]:
        members: dict[str | None, list[Participant]] = defaultdict(list)
        for row in participants:
            members[row.process].append(row)
        processes, items = {process.id: process for process in self.report.processes}, []
        for key, rows in members.items():
            known = processes.get(key or "")
            about = partial(_about_process, known) if known else partial(styled, "The capture shows no process.")
            title = f"{known.label} {known.program or ''}".strip() if known else "process unknown"
            label = styled((title, "bold"), (f"  {rows[0].vendor} {rows[0].version or ''}", _FAINT))
            key = f"process {rows[0].guid_prefix} {rows[0].life}"
            items.append(Item(key, label, self._group(about, rows), partial(self._participants, rows), True))
        return items

    def _participants(self, rows: list[Participant]) -> list[Item]:
        items = []
        for row in rows:
            key = row.guid_prefix, row.life
            identity = "" if row.participant_id is None else f"  id {row.participant_id}"
            identity += f", reuse {row.reuse_counter}" if row.reuse_counter else ""
            state = f"  {row.state}" if row.state in ("disposed", "expired") else ""
            label = styled(_name(row), (identity, _FAINT), (state, "red" if row.state == "expired" else _FAINT))
            children = partial(self._ends, key) if self._endpoints[key] else None
            items.append(Item(key, label, self._group(partial(_about_participant, row), [row]), children))
        return items

    def _ends(self, parent: object) -> list[Item]:
        """Under a topic they are named by their participants, and under a participant by their topics."""
        items = []
        for row in sorted(self._endpoints[parent], key=lambda row: row.kind != "writer"):
            topic = row.ros_topic or row.topic or row.guid[24:]
            owner = row.ros_node or _name(self._owners[row.guid[:24], row.life])
            name = (owner, "") if isinstance(parent, str) else (topic, "magenta")
            label = styled((f"{row.kind} ", _FAINT), name, (f"  {row.samples:,}" if row.samples else "", _FAINT))
            subject = Subject(partial(_about_endpoint, row), partial(queries.of_endpoint, row.kind, row.guid))
            items.append(Item((row.guid, row.life), label, subject))
        return items

    def topics(self) -> list[Item]:
        """Those in trouble first, then those with data. Within each, the order does not move as traffic comes."""
        return [
            Item(
                (topic.name, *topic.domains),
                styled(
                    (_topic_name(topic), "magenta"),
                    (f"  {topic.status}", STATUS_STYLES.get(topic.status, _FAINT)),
                    (f"  {topic.rate:,.1f} Hz" if topic.rate else "", _FAINT),
                ),
                Subject(partial(_about_topic, topic), partial(queries.of_topic, topic.name)),
                partial(self._ends, topic.name),
            )
            for topic in sorted(self.report.topics, key=lambda t: (t.status != "failed", not t.samples, t.name))
        ]

    def findings(self) -> list[Item]:
        return [
            Item(
                (finding.rule, *finding.subjects[:2], *finding.frames[:1]),
                styled(
                    (f"{finding.severity:8}", SEVERITY_STYLES[finding.severity]),
                    finding.rule,
                    (f"  {finding.message[:160]}", _FAINT),
                ),
                Subject(partial(_about_finding, finding), partial(queries.of_finding, finding), finding),
            )
            for finding in self.report.findings
        ]
