"""Holds a run to a learnt behaviour. `check` and `diff` both get their changes of behaviour from here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ..common.units import duration
from ..common.wording import counted, listed
from ..model import Participant
from ..model.basics.participants import SECOND
from ..report.ros_records import Service
from .behaviour import STATE_AFTER, Behaviour, NodeEntry, Observed, ServiceEntry, TopicEntry
from .change import Change, Weight
from .flows import Flow
from .outcomes import MET, Judgement, absent, failed, gravest, unseen
from .run import Departure
from .service_expectations import failures, noun_of, successes

#: A rate that is off by just the tolerance, as one that was halved is by default, is measured within this of it.
_RATE_ERROR = 0.97
#: With a tolerance of 1, a steady flow may be silent for this many periods, and at least for a second.
_SILENT_PERIODS = 2.5


class _Weighed(NamedTuple):
    """The verdict on a node, a topic or a service.

    For a bad verdict, it also has the kind and the weight of the change.
    """

    kind: str
    weight: Weight
    verdict: Judgement
    name: str


def longest_gap(rate: float, tolerance: float) -> float:
    """Return for how many seconds a steady flow may be silent."""
    return tolerance * max(_SILENT_PERIODS / rate, 1)


def with_behaviour_changes(structural: Sequence[Change], behaviour: Behaviour, observed: Observed) -> list[Change]:
    """Return a run's changes of structure, and how the run differs from the learnt behaviour.

    The most severe changes and the causes come first. A change that only follows from a change of structure, or from
    a node's end, is left out. Examples are a topic that is missing, or one that has lost its readers.
    """
    unmet = (each for each in BehaviourJudge(behaviour, observed).verdicts() if each.verdict != MET)
    found = list({each.verdict: each for each in unmet}.values())
    if structural or any(each.weight >= Weight.NODE_ENDED for each in found):
        found = [each for each in found if not each.verdict.is_of_absence]
    downstream = _downstream(observed, {each.name for each in found if each.weight == Weight.FLOW})
    found.sort(key=lambda each: (each.name in downstream, each.verdict.time))
    changes = [
        Change(kind, verdict.explained(observed.run.system), weight, verdict.status == "undecided", name)
        for kind, weight, verdict, name in found
    ]
    return sorted([*structural, *changes], key=lambda change: -change.weight)


def _downstream(observed: Observed, topics: set[str]) -> set[str]:
    """Return the topics whose writing node also reads another of these topics.

    Their trouble may come from that input.
    """
    flows = [(name, flow) for name in topics for flow in observed.flows.get(name, ())]
    inputs = defaultdict(set)
    for name, flow in flows:
        for reader in observed.run.endpoints(flow.topic.readers, flow.topic.name):
            inputs[reader.owner].add(name)
    return {name for name, flow in flows for writer in flow.writers if any(t != name for t in inputs[writer.owner])}


class BehaviourJudge:
    def __init__(self, behaviour: Behaviour, observed: Observed) -> None:
        self._behaviour, self._observed, self._run = behaviour, observed, observed.run
        then, now = behaviour.clock_speed, observed.run.report.capture.clock_speed
        # Under simulated time some timers follow `/clock`, and others the wall clock. A pace may have kept to either.
        self._slowest, self._fastest = sorted((1.0, now / then if then and now else 1.0))

    def verdicts(self) -> Iterator[_Weighed]:
        """Judge each thing that the behaviour holds."""
        behaviour = self._behaviour
        yield _Weighed("run", Weight.RUN_ENDED, self._lasts(), "")
        for node in behaviour.nodes:
            if (stays := self._stays(node)) != MET:
                yield _Weighed("node", Weight.NODE_ENDED, stays, node.name)
            else:
                yield _Weighed("state", Weight.STATE, self._state(node), node.name)
        for topic in behaviour.topics:
            if (flows := self._flows(topic)) != MET:
                yield _Weighed("flow", Weight.FLOW, flows, topic.name)
            else:
                yield _Weighed("rate", Weight.FLOW, self._rate(topic), topic.name)
        for service in behaviour.services:
            yield _Weighed("call", Weight.CALL, self._answers(service), service.name)

    def verdict(self, entry: NodeEntry | TopicEntry | ServiceEntry) -> Judgement:
        if isinstance(entry, NodeEntry):
            return gravest([self._stays(entry), self._state(entry)])
        if isinstance(entry, TopicEntry):
            return flows if (flows := self._flows(entry)) != MET else self._rate(entry)
        return self._answers(entry)

    def _lasts(self) -> Judgement:
        run, behaviour = self._run, self._behaviour
        recording, length = run.report.capture.recording, duration(run.length)
        if behaviour.runs_until_stopped and recording and recording.ended_itself:
            return failed(f"The command ended by itself after {length}. Before, it ran until it was stopped.")
        least = (behaviour.min_seconds or 0) / self._fastest
        if run.length >= least * SECOND or run.system.window.is_narrowed:
            return MET
        before = f"Before, it ran for more than {behaviour.min_seconds:g} s."
        if run.last_end.cause == "shutdown":
            return failed(f"The system ended after {length}. {before}")
        if recording is None:
            return Judgement("undecided", f"The capture ends after {length}, with no shutdown of the system. {before}")
        return MET  # the recording was asked to be this short

    def _nodes_of(self, entry: NodeEntry) -> list[tuple[Participant, str]]:
        return [node for node in self._observed.nodes.get(entry.name, ()) if entry.domain in (None, node[0].domain)]

    def _stays(self, entry: NodeEntry) -> Judgement:
        nodes = self._nodes_of(entry)
        departures = [departure for node in nodes if (departure := self._run.departure(*node))]
        if len(nodes) - len(departures) >= entry.count:
            return MET
        if not departures:
            return absent(f"The run has {counted(len(nodes), 'node')} named {entry.name}, and had {entry.count}.")
        last = max(departures)
        names = self._departures[last]
        message = f"{listed(names)} {last.text}. Before, {'they' if len(set(names)) > 1 else 'it'} stayed."
        return failed(message)._replace(time=last.time)

    @cached_property
    def _departures(self) -> dict[Departure | None, list[str]]:
        """Report the nodes that ended together, as the nodes of one process do. They share one message."""
        together = defaultdict(list)
        for name, nodes in sorted(self._observed.nodes.items()):
            for node in nodes:
                together[self._run.departure(*node)].append(name)
        return together

    def _state(self, entry: NodeEntry) -> Judgement:
        if entry.state is None:
            return MET
        before = f"Before, it ended {entry.state}."
        for participant, name in self._nodes_of(entry):
            if self._run.departure(participant, name):
                continue
            if not (events := self._observed.transitions(participant, name)):
                services = (each for each in self._run.report.services if each.name == f"{name}/change_state")
                if any(service.status == "unknown" for service in services):
                    return unseen(f"The capture shows no lifecycle transition of {entry.name}. {before}")
                return failed(f"{entry.name} makes no lifecycle transition. {before}")
            if (state := STATE_AFTER[events[-1].name]) != entry.state:
                since = f"{events[-1].time:.1f} s (frame {events[-1].frame})"
                return failed(f"{entry.name} ends {state}, as it is from {since}. {before}")
        return MET

    def _flows_of(self, entry: TopicEntry) -> list[Flow]:
        flows = [flow for flow in self._observed.flows.get(entry.name, ()) if entry.domain in (None, flow.domain)]
        if entry.writer is None:
            return flows
        return [part for flow in flows if (part := self._observed.by_writer(flow).get(entry.writer))]

    def _flows(self, entry: TopicEntry) -> Judgement:
        """Judge whether a topic carries samples, and whether a steady flow does so all the time."""
        if not (flows := self._flows_of(entry)):
            if any(map(self._run.settings.ignores_topic, (entry.name, f"rt{entry.name}"))):
                return MET
            return absent(
                f"The capture shows no writer of {entry.name}" + (f" in {entry.writer}." if entry.writer else ".")
            )
        verdict = gravest(self._carries(entry, flow) for flow in flows)
        before = f"Before, it ran at {entry.rate:g} Hz." if entry.rate else "Before, it had samples."
        return verdict if verdict == MET else verdict._replace(message=f"{verdict.message} {before}")

    def _carries(self, entry: TopicEntry, flow: Flow) -> Judgement:
        if not flow.samples or not flow.cadences:
            return flow.without_flow()
        verdicts = []
        if entry.rate and not entry.intermittent:
            gap = longest_gap(entry.rate, entry.tolerance or self._run.settings.tolerance) / self._slowest
            verdicts = [flow.goes_on(gap), flow.never_pauses(gap), MET if entry.starts_late else flow.starts(gap)]
        return gravest([*verdicts, flow.delivered() if flow.topic.status == "failed" else MET])

    def _rate(self, entry: TopicEntry) -> Judgement:
        if entry.rate is None:
            return MET
        factor = 1 + ((entry.tolerance or self._run.settings.tolerance) - 1) * _RATE_ERROR
        least, most = entry.rate * self._slowest / factor, entry.rate * self._fastest * factor
        for flow in self._flows_of(entry):
            if (rate := flow.running_rate()) is None:
                continue
            verdict = flow.keeps_pace(least)
            if not least <= rate <= most:
                verdict = failed(f"{flow.name} runs at {rate:.3g} Hz.")
                verdict = flow.unless_doubted(verdict) if rate < least else verdict
            if verdict != MET:
                return verdict._replace(message=f"{verdict.message} Before, it ran at {entry.rate:g} Hz.")
        return MET

    def _answers(self, entry: ServiceEntry) -> Judgement:
        services = self._observed.services.get(entry.name, ())
        if not (services := [service for service in services if entry.domain in (None, service.domain)]):
            if self._run.settings.ignores_topic(f"rt{entry.name}"):
                return MET
            return absent(f"The capture shows no server of {entry.name}.")
        return gravest(self._serves(entry, service) for service in services)

    def _serves(self, entry: ServiceEntry, service: Service) -> Judgement:
        noun = noun_of(service)
        before = "Before, its goals succeeded." if service.kind == "action" else "Before, it answered."
        if not entry.may_fail:
            within = entry.within and entry.within / self._slowest
            if (verdict := failures(self._run, service, within, self._observed.is_member)) != MET:
                return verdict._replace(message=f"{verdict.message} {before}")
        if successes(service):
            return MET
        if not service.clients:
            return absent(f"{service.name} has no client. {before}")
        if service.status == "unknown" and not service.calls:
            return unseen(f"The capture shows no {noun} of {service.name}. {before}")
        outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in service.outcomes.items() if count)
        return failed(f"{service.name} has {counted(service.calls, noun)}{outcomes and ': '}{outcomes}. {before}")
