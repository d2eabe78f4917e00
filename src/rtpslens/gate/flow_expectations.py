"""Judges what is expected of a topic's flow. An expectation holds for each topic that it names, in each domain."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import attrgetter

from ..common.selection import is_named, nearest
from ..common.units import duration, size
from ..common.wording import counted
from ..model import Endpoint, Participant, System
from ..model.basics.participants import SECOND, Moment
from ..model.timing.cadence import Gap
from ..model.timing.measures import SHUTDOWN_TIME
from ..report.records import Report, Topic
from ..report.timing import Bandwidth
from ..rules.timing.doubt import doubt_of_silence
from ..wire import ros
from .outcomes import MET, Verdict, failed, gravest, unseen

#: A system shuts down one process after the other. `ros2 launch` waits this long for each before it insists.
STAGGER = 5 * SECOND
#: A flow has stopped once this many samples are overdue, and at least a second has passed.
OVERDUE_SAMPLES = 3


class _Flow:
    """One topic in one domain. `running_until` is the last time at which its system is known to have been running."""

    def __init__(self, system: System, topic: Topic, name: str, writers: list[Endpoint], running_until: int) -> None:
        self.system, self.topic, self.name, self.writers = system, topic, name, writers
        self.cadences, self._running_until = system.timing.cadences_of(writers), running_until

    def unless_doubted(self, verdict: Verdict, gap: Gap | None = None) -> Verdict:
        """Return the verdict, unless the capture may lack some of the topic's samples, at all or within a gap."""
        for writer in self.writers:
            doubt = (
                doubt_of_silence(self.system, writer, gap) if gap else self.system.coverage.doubt(writer.participant)
            )
            if doubt:
                return unseen(f"Samples of {self.name} may be missing: {doubt}.")
        return verdict

    def without_flow(self) -> Verdict:
        """Return why the capture holds too few samples to measure."""
        topic, step = self.topic, self.topic.steps[-1].text
        if topic.status == "no reader":
            return self._no_reader("has no reader")
        if topic.status == "unknown":
            return unseen(f"{self.name}: {step}")
        return self.unless_doubted(failed(f"{self.name} has {counted(topic.samples, 'sample')} in all. {step}"))

    def _no_reader(self, state: str) -> Verdict:
        return Verdict("undecided", f"{self.name} {state}, and a writer sends only to readers. To decide it, add one.")

    def goes_on(self, longest: float) -> Verdict:
        """Judge whether the flow lasts to within `longest` seconds of the capture's end or the system's shutdown."""
        system = self.system
        sending = [writer for writer in self.writers if writer in system.timing.cadences]
        writer = max(sending, key=lambda writer: system.timing.cadences[writer].last)
        last = system.timing.cadences[writer].last
        end = min(self._running_until, system.window.until(writer.participant))
        limit = round(longest * SECOND)
        if writer.left and writer.left.time - last.time <= limit + SHUTDOWN_TIME:
            end -= STAGGER
        if end <= last.time or (length := system.window.between(last.time, end)) <= limit:
            return MET
        overdue = Gap(last, Moment(last.time + limit, 0), limit)
        if writer.last.time > overdue.end.time + SHUTDOWN_TIME and not system.timing.is_awaited(writer, overdue):
            return self._no_reader(f"lost its readers at {system.seconds(last.time):.1f} s")
        message = (
            f"{self.name} stops at {system.seconds(last.time):.1f} s, and the system runs on for {duration(length)}."
        )
        return self.unless_doubted(failed(message), Gap(last, Moment(end, 0), length))

    def min_rate(self, least: float) -> Verdict:
        timing = self.system.timing
        if not self.topic.rate:
            return self.without_flow()
        first, last = min(cadence.first for cadence in self.cadences), max(cadence.last for cadence in self.cadences)
        # Unlike the topic's rate, this counts pauses and the time between writers, as long as a reader was waiting.
        unread = max(sum(gap.length for gap in timing.unread_gaps(writer)) for writer in self.writers)
        waited = max(timing.elapsed(first.time, last.time) - unread, 1)
        mean = min(sum(cadence.following for cadence in self.cadences) * SECOND / waited, self.topic.rate)
        verdicts = [self.goes_on(max(OVERDUE_SAMPLES / least, 1))]
        if round(mean, 2) < least:
            verdicts.append(self.unless_doubted(failed(f"{self.name} has {mean:,.2f} samples a second.")))
        if len(self.cadences) == 1 and (paces := self.cadences[0].paces):
            slowest = min(paces, key=attrgetter("rate"))
            if round(slowest.rate, 1) < least:
                since = self.system.seconds(slowest.start.time)
                verdicts.append(failed(f"{self.name} has {slowest.rate:,.2f} samples a second from {since:.1f} s."))
        return gravest(verdicts)

    def max_gap(self, longest: float) -> Verdict:
        if not self.topic.samples or not self.cadences:
            return self.without_flow()
        verdicts = [self.goes_on(longest)]
        if (gap := self.system.timing.longest_gap(self.writers)) and gap.length > longest * SECOND:
            since = self.system.seconds(gap.start.time)
            message = f"{self.name} has no sample for {duration(gap.length)} from {since:.1f} s."
            verdicts.append(self.unless_doubted(failed(message), gap))
        return gravest(verdicts)

    def delivered(self) -> Verdict:
        topic = self.topic
        if topic.status == "ok":
            return MET
        text = f"{self.name} is {topic.status}. {topic.steps[-1].text}"
        return unseen(text) if topic.status == "unknown" else failed(text)

    def max_delay(self, longest: float) -> Verdict:
        topic = self.topic
        if not topic.samples:
            return self.without_flow()
        if topic.held_up and topic.held_up.max > longest:
            return failed(f"Samples of {self.name} waited up to {duration(topic.held_up.max * SECOND)} for repairs.")
        if topic.delay and topic.delay.max > longest:
            late = duration(topic.delay.max * SECOND)
            return failed(f"Samples of {self.name} passed the capture point up to {late} after their writer's stamp.")
        if topic.status == "failed":  # what never arrives has no delay to measure
            return self.delivered()
        if any(
            self.system.timing.delay(writer) is None for writer in self.writers if writer in self.system.timing.cadences
        ):
            cure = "To decide it, synchronise the clocks, or capture on the writer's host."
            return Verdict("undecided", f"The stamps of {self.name} are missing, or not on the capture's clock. {cure}")
        return self.unless_doubted(MET)

    def max_bandwidth(self, most: float) -> Verdict:
        topic, window = self.topic, self.system.window
        amount = topic.bandwidth or topic.bytes * SECOND / max(window.ended - window.watched_from, 1)
        if amount > most:
            return failed(f"{self.name} has {size(amount)} a second.")
        return self.without_flow() if topic.status == "unknown" else self.unless_doubted(MET)


class FlowJudge:
    """`participants` are those that count as the system: neither tools nor ignored."""

    def __init__(self, system: System, report: Report, participants: list[Participant]) -> None:
        self._system, self._report, self._participants = system, report, participants

    @cached_property
    def _last_signs(self) -> dict[int | None, int]:
        """For each domain, the last time at which one of its participants was running and not about to leave."""
        signs: dict[int | None, int] = {}
        for participant in self._participants:
            time = participant.last.time - (SHUTDOWN_TIME if participant.disposed else 0)
            signs[participant.domain] = max(signs.get(participant.domain, 0), time)
        return signs

    def absent(self, noun: str, name: str, known: list[str]) -> Verdict:
        """Return the verdict on a name that the capture does not hold."""
        domains = {participant.domain for participant in self._participants}
        if not all(
            self._system.coverage.knows_all(kind, domain) for domain in domains for kind in ("writer", "reader")
        ):
            return unseen("The capture does not show every participant's endpoints.")
        return failed(f"There is no {noun} {name}.{nearest(name, known)}")

    def _topics(self, name: str) -> list[Topic]:
        return [topic for topic in self._report.topics if is_named(name, topic.name, ros.ros_topic(topic.name))]

    def _each(self, name: str, judge: Callable[[_Flow], Verdict]) -> Verdict:
        if not (topics := self._topics(name)):
            return self.absent("topic", name, [topic.ros_name or topic.name for topic in self._report.topics])
        domains = Counter(topic.name for topic in topics)
        return gravest(judge(self._flow(topic, domains[topic.name] > 1)) for topic in topics)

    @cached_property
    def _by_guid(self) -> dict[str, list[Endpoint]]:
        endpoints = defaultdict(list)
        for endpoint in self._system.endpoints:
            endpoints[endpoint.guid.hex()].append(endpoint)
        return endpoints

    def _flow(self, topic: Topic, names_domain: bool) -> _Flow:
        domain = next(iter(topic.domains), None)
        name = f"{topic.title} in domain {domain}" if names_domain and domain is not None else topic.title
        writers = [writer for guid in topic.writers for writer in self._by_guid[guid] if writer.topic == topic.name]
        return _Flow(self._system, topic, name, writers, self._last_signs.get(domain, self._system.window.ended))

    def exists(self, name: str) -> Verdict:
        return self._each(name, lambda flow: MET)

    def delivered(self, name: str) -> Verdict:
        return self._each(name, _Flow.delivered)

    def min_rate(self, name: str, least: float) -> Verdict:
        return self._each(name, lambda flow: flow.min_rate(least))

    def max_gap(self, name: str, longest: float) -> Verdict:
        return self._each(name, lambda flow: flow.max_gap(longest))

    def max_delay(self, name: str, longest: float) -> Verdict:
        return self._each(name, lambda flow: flow.max_delay(longest))

    def max_bandwidth(self, name: str, most: float) -> Verdict:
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
