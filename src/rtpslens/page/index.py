"""Finds a report's records by their ids, and says what the page calls each."""

from collections import defaultdict

from ..report.records import Report, Topic


class Index:
    """A participant is known by its place in the report, since a prefix can live more than once."""

    def __init__(self, report: Report) -> None:
        self.report, self.rows = report, report.participants
        self.hosts = {host.id: host for host in report.hosts}
        self.processes = {process.id: process for process in report.processes}
        self.members: dict[str | None, dict[str | None, list[int]]] = defaultdict(lambda: defaultdict(list))
        self.participants: dict[str, list[int]] = defaultdict(list)
        for number, row in enumerate(self.rows):
            self.members[row.host][row.process].append(number)
            self.participants[row.guid_prefix].append(number)
        numbers = {(row.guid_prefix, row.life): number for number, row in enumerate(self.rows)}
        self.owners = [numbers[endpoint.guid[:24], endpoint.life] for endpoint in report.endpoints]
        self._holders: dict[tuple[str, str | None], list[int]] = defaultdict(list)
        for endpoint, owner in zip(report.endpoints, self.owners, strict=True):
            self._holders[endpoint.guid, endpoint.topic].append(owner)
        self.topics = {topic.name: number for number, topic in enumerate(report.topics)}
        self.names = [row.title or row.guid_prefix for row in self.rows]
        self._topic_of = {endpoint.guid: endpoint.topic or "" for endpoint in report.endpoints}
        #: For each finding: the participants and the topics that it is about.
        self.subjects = [self._subjects(finding.subjects) for finding in report.findings]
        self.findings_of: dict[str, list[int]] = defaultdict(list)
        self.severities: dict[str, str] = {}
        for number, (finding, links) in enumerate(zip(report.findings, self.subjects, strict=True)):
            for link in links:
                self.findings_of[link].append(number)
                self.severities.setdefault(link, finding.severity)  # the gravest come first

    def _subjects(self, subjects: list[str]) -> dict[str, str]:
        topics = [self.topics.get(self._topic_of.get(subject, "")) for subject in subjects]
        links = {f"topic-{n}": self.report.topics[n].title for n in topics if n is not None}
        return links | {f"participant-{n}": self.names[n] for s in subjects for n in self.participants.get(s[:24], ())}

    def holding(self, guids: list[str], topic: Topic) -> list[int]:
        """The participants that had these endpoints."""
        return [owner for guid in guids for owner in self._holders[guid, topic.name]]

    def host_name(self, host: str | None) -> str:
        return self.hosts[host].label if host else "host unknown"

    def process_name(self, process: str | None) -> str:
        if not process:
            return "process unknown"
        return f"{self.processes[process].label} {self.processes[process].program or ''}".strip()
