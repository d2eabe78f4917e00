"""Finds the topics, nodes and hosts that an expectation of a flow names. It must hold for each, in each domain."""

from collections import Counter
from collections.abc import Callable, Iterator

from ..common.selection import is_named, nearest
from ..common.units import size
from ..model import Participant
from ..report.records import Topic
from ..report.timing import Bandwidth
from ..wire import ros
from .flows import Flow
from .outcomes import MET, Judgement, failed, gravest, unseen
from .run import Run


class FlowJudge:
    def __init__(self, run: Run) -> None:
        self._run, self._system, self._report, self._participants = run, run.system, run.report, run.participants

    def absent(self, noun: str, name: str, known: list[str]) -> Judgement:
        """Return the verdict on a name that the capture does not hold."""
        domains = {participant.domain for participant in self._participants}
        if not all(
            self._system.coverage.knows_all(kind, domain) for domain in domains for kind in ("writer", "reader")
        ):
            return unseen("The capture does not show every participant's endpoints.")
        return failed(f"There is no {noun} {name}.{nearest(name, known)}")

    def _topics(self, name: str) -> list[Topic]:
        return [topic for topic in self._report.topics if is_named(name, topic.name, ros.ros_topic(topic.name))]

    def _each(self, name: str, judge: Callable[[Flow], Judgement]) -> Judgement:
        if not (topics := self._topics(name)):
            return self.absent("topic", name, [topic.ros_name or topic.name for topic in self._report.topics])
        domains = Counter(topic.name for topic in topics)
        return gravest(judge(self._flow(topic, domains[topic.name] > 1)) for topic in topics)

    def _flow(self, topic: Topic, names_domain: bool) -> Flow:
        domain = next(iter(topic.domains), None)
        name = f"{topic.title} in domain {domain}" if names_domain and domain is not None else topic.title
        return Flow(self._run, topic, name, self._run.endpoints(topic.writers, topic.name))

    def exists(self, name: str) -> Judgement:
        return self._each(name, lambda flow: MET)

    def delivered(self, name: str) -> Judgement:
        return self._each(name, Flow.delivered)

    def min_rate(self, name: str, least: float) -> Judgement:
        return self._each(name, lambda flow: flow.min_rate(least))

    def max_gap(self, name: str, longest: float) -> Judgement:
        return self._each(name, lambda flow: flow.max_gap(longest))

    def max_delay(self, name: str, longest: float) -> Judgement:
        return self._each(name, lambda flow: flow.max_delay(longest))

    def max_bandwidth(self, name: str, most: float) -> Judgement:
        """Judge the topics with this name, or if there is none, the nodes and hosts."""
        if self._topics(name) or not (senders := list(self._senders(name))):
            return self._each(name, lambda flow: flow.max_bandwidth(most))
        for label, row, _ in senders:
            if (amount := row.data + row.repairs + row.discovery + row.other) > most:
                return failed(f"{label} sends {size(amount)} a second.")
        doubts = (self._system.coverage.doubt(p) for _, _, participants in senders for p in participants)
        return (
            unseen(f"Messages of {name} may be missing: {doubt}.")
            if (doubt := next(filter(None, doubts), None))
            else MET
        )

    def _senders(self, name: str) -> Iterator[tuple[str, Bandwidth, list[Participant]]]:
        """Yield the label, the bandwidth and the participants of each node and host with this name or address."""
        hosts = {host.id: host for host in self._system.hosts}
        for row in self._report.bandwidth:
            if row.kind == "node" and is_named(name, row.name):
                yield row.name, row, [p for p in self._participants if row.name in p.nodes]
            elif row.kind == "host" and is_named(name, *(host := hosts[row.name]).names, *host.addresses):
                yield host.label, row, list(host.participants)
