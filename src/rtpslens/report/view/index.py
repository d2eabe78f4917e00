"""What the views say of each record of a report: its name, its findings, and whether it is worth showing."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from ...common.wording import counted
from ...wire import ros
from ..records import Participant, Report
from ..ros import logs_beside
from ..ros_records import Log
from . import phrases
from .relations import Kind as Kind
from .relations import Ref as Ref
from .relations import Relations

#: The statuses of a topic, a path or a service that mean trouble, the gravest first.
TROUBLES = ("failed", "stopped", "degraded", "no server")
#: The states of a participant that went away with no goodbye.
LOST_STATES = ("expired", "replaced", "silent")


def gravity(status: str) -> int:
    """A key that sorts troubled statuses first."""
    return TROUBLES.index(status) if status in TROUBLES else len(TROUBLES)


def with_peers(narrowed: Report, whole: Report) -> Report:
    """Return a narrowed report with all the nodes of its participants, so that both ends of a topic can be named."""
    kept = {(row.guid_prefix, row.life) for row in narrowed.participants}
    return replace(narrowed, nodes=[node for node in whole.nodes if (node.participant, node.life) in kept])


class ReportIndex(Relations):
    """The one object that a view needs of a report."""

    # What is worth showing

    @cached_property
    def topics(self) -> list[Ref]:
        """The topics that are no part of a service or an action: those in trouble first, and then the busiest."""
        topics = self.report.topics
        order = sorted(range(len(topics)), key=lambda number: (gravity(topics[number].status), -topics[number].bytes))
        return [ref for number in order if (ref := Ref("topic", number)) not in self.service_of]

    @cached_property
    def services(self) -> list[Ref]:
        """The services and actions: those in trouble first, and then the most called."""
        services = self.report.services
        order = sorted(
            range(len(services)), key=lambda n: (not self.is_troubled(Ref("service", n)), -services[n].calls)
        )
        return [Ref("service", number) for number in order]

    def status(self, ref: Ref) -> str:
        """The status of a topic or a service."""
        return (self.report.topics[ref.number] if ref.kind == "topic" else self.report.services[ref.number]).status

    def is_troubled(self, ref: Ref) -> bool:
        """Whether a topic or a service is broken. A client with no server is that only if a finding says so.

        `ros_discovery_info` never counts: no user reads it, and a finding names whatever stops it.
        """
        if ref.kind == "topic" and self.report.topics[ref.number].name == ros.GRAPH_TOPIC:
            return False
        status = self.status(ref)
        return self.severity(ref) in ("error", "warning") if status == "no server" else status in TROUBLES

    def troubled_counts(self) -> dict[str, str]:
        """For each bad status that topics have: how many topics have it, in words.

        A topic can have such a status without a finding.
        """
        counts = Counter(map(self.status, filter(self.is_troubled, self.topics)))
        return {status: f"{counted(counts[status], 'topic')} {status}" for status in TROUBLES if counts[status]}

    def is_stock(self, ref: Ref) -> bool:
        """Whether ROS 2 made this by itself, and it is neither broken nor a service that was called."""
        if ref.kind in ("node", "participant"):
            row = self.report.nodes[ref.number] if ref.kind == "node" else self.report.participants[ref.number]
            return row.is_tool and self.severity(ref) in (None, "info")
        if ref.kind == "endpoint":
            topic = self.topic_of[ref.number]
            return topic is not None and self.is_stock(self.service_of.get(topic, topic))
        if ref.kind == "service":
            service = self.report.services[ref.number]
            return service.is_stock and not service.calls and not self.is_troubled(ref)
        return self.is_ros and ros.is_stock(self.report.topics[ref.number].name) and not self.is_troubled(ref)

    def state(self, participant: int) -> str:
        """A participant's state at the end. One whose lease still runs is not called alive if it is seen to be gone."""
        row = self.report.participants[participant]
        if row.state not in ("alive", None):
            return row.state
        if row.guid_prefix in self.successors:
            return "replaced"
        return "silent" if participant in self._fell_silent else row.state or "unknown"

    @cached_property
    def _fell_silent(self) -> set[int]:
        """The participants that are silent until the end, by their own events or by a finding."""
        silent = {
            ref.number
            for ref in self.every("participant")
            if any(event.kind == "silent" and event.end is None for event in self.events_of[ref])
        }
        for finding in self.report.findings:
            if finding.rule == "participant-silent" and not finding.doubt:
                silent.update(self.by_prefix[prefix][-1] for prefix in finding.subjects if prefix in self.by_prefix)
        return silent

    # Findings

    @cached_property
    def subjects(self) -> list[list[Ref]]:
        """For each finding, the topics and services that it is about, and then the nodes and participants."""
        found = []
        for finding in self.report.findings:
            endpoints = [number for subject in finding.subjects for number in self._by_guid.get(subject, ())]
            topics = [self.service_of.get(topic, topic) for number in endpoints if (topic := self.topic_of[number])]
            participants = [
                Ref("participant", n) for subject in finding.subjects for n in self.by_prefix.get(subject, ())
            ]
            found.append(list(dict.fromkeys([*topics, *(self.owners[number] for number in endpoints), *participants])))
        return found

    @cached_property
    def findings_of(self) -> dict[Ref, list[int]]:
        """The findings that concern each record, the gravest first.

        A finding about a participant also concerns its nodes and its troubled topics. One about a node also concerns
        its participant. Either also concerns the participant's process and host.
        """
        found = defaultdict(list)
        for number, (finding, subjects) in enumerate(zip(self.report.findings, self.subjects, strict=True)):
            concerned = set(subjects)
            for subject in subjects:
                if subject.kind == "node":
                    concerned.add(Ref("participant", self.participant_of(subject)))
                elif (
                    subject.kind == "participant"
                    and self.report.participants[subject.number].guid_prefix in finding.subjects
                ):
                    concerned.update(self.nodes_of[subject.number])
                    if finding.severity != "info":
                        concerned.update(self._troubled_topics(subject))
            for row in [self.report.participants[ref.number] for ref in concerned if ref.kind == "participant"]:
                concerned.update(filter(None, (self.processes.get(row.process or ""), self.hosts.get(row.host or ""))))
            for ref in concerned:
                found[ref].append(number)
        return found

    def _troubled_topics(self, participant: Ref) -> Iterable[Ref]:
        for number in self.endpoints_of[participant]:
            if (topic := self.topic_of[number]) and self.status(topic) in TROUBLES:
                yield self.service_of.get(topic, topic)

    def logs_beside(self, finding: int) -> list[Log]:
        """What the nodes that a finding is about logged at its time."""
        return logs_beside(self.report, self.report.findings[finding]) if self.report.logs else []

    def severity(self, ref: Ref) -> str | None:
        """The severity of the gravest finding that concerns a record."""
        return next((self.report.findings[number].severity for number in self.findings_of[ref]), None)

    # Names

    def name(self, ref: Ref) -> str:
        report, number = self.report, ref.number
        match ref.kind:
            case "host":
                return report.hosts[number].label
            case "process":
                return f"{report.processes[number].label} {report.processes[number].program or ''}".strip()
            case "participant":
                return report.participants[number].title or report.participants[number].guid_prefix
            case "node":
                return report.nodes[number].name
            case "endpoint":
                endpoint, topic = report.endpoints[number], self.topic_of[number]
                return self.name(topic) if topic else endpoint.topic or f"entity {endpoint.guid[24:]}, not announced"
            case "topic":
                return report.topics[number].title
            case "service":
                return report.services[number].name
        return report.findings[number].rule

    def owner_name(self, owner: Ref) -> str:
        """Name the owner of an endpoint. If it may belong to any of several nodes, name their process instead."""
        process = self.report.participants[self.participant_of(owner)].process
        if owner.kind == "participant" and process and len(self.nodes_of[owner.number]) > 1:
            return f"a node of {self.process_name(process)}"
        return self.name(owner)

    def distinct_owner_name(self, owner: Ref) -> str:
        name = self.owner_name(owner)
        return self.distinct_name(owner) if name == self.name(owner) else name

    def host_name(self, host: str | None) -> str:
        return self.name(self.hosts[host]) if host else "host unknown"

    def process_name(self, process: str | None) -> str:
        return self.name(self.processes[process]) if process else "process unknown"

    def place(self, participant: Participant) -> str:
        return f"{self.host_name(participant.host)}, {self.process_name(participant.process)}"

    def distinct_name(self, ref: Ref) -> str:
        """A record's name, with what tells it from others of that name."""
        return f"{self.name(ref)} ({self.qualifiers[ref]})" if ref in self.qualifiers else self.name(ref)

    @cached_property
    def qualifiers(self) -> dict[Ref, str]:
        """For each record that shares its name with another of its kind, the simplest fact that tells them apart."""
        found: dict[Ref, str] = {}
        for kind in ("participant", "node", "topic", "service"):
            namesakes = defaultdict(list)
            for ref in self.every(kind):
                namesakes[self.name(ref)].append(ref)
            for refs in (refs for refs in namesakes.values() if len(refs) > 1):
                choices = list(zip(*map(self._traits, refs), strict=True))
                best = max(choices, key=lambda traits: len({*traits} - {""}))
                found.update(zip(refs, best, strict=True))
        return found

    def _traits(self, ref: Ref) -> list[str]:
        if ref.kind == "topic":
            return [f"domain {', '.join(map(str, self.report.topics[ref.number].domains)) or 'unknown'}"]
        if ref.kind == "service":
            service = self.report.services[ref.number]
            return [f"domain {service.domain}", service.kind]
        row = self.report.participants[self.participant_of(ref)]
        since = f"from {phrases.moment(row.first_seen)}"
        process = self.name(self.processes[row.process]) if row.process else ""
        host_names = self.report.hosts[self.hosts[row.host].number].names if row.host else []
        return [
            ", ".join(host_names),
            self.host_name(row.host),
            process,
            phrases.participant_id(row),
            self.place(row),
            since,
            row.guid_prefix,
        ]
