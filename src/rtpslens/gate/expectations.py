"""Judges what a team wrote by hand: first who must be there and where, then flows and services."""

from collections.abc import Iterator, Mapping
from itertools import combinations

from ..common.grouping import grouped
from ..common.selection import is_named, nearest
from ..common.units import size
from ..common.wording import counted, listed
from ..model import Participant
from .flow_expectations import FlowJudge
from .outcomes import MET, WHOLE_CAPTURE, Judgement, Outcome, failed, failed_if, gravest, unseen
from .run import Run, names_of
from .service_expectations import ServiceJudge
from .settings import Expectations, vendor_named


def outcomes(run: Run) -> Iterator[Outcome]:
    """Yield the outcome of each expectation in the run's settings."""
    for expectation, verdict in _verdicts(run):
        yield Outcome(expectation, verdict.status, verdict.explained(run.system))


def _verdicts(run: Run) -> Iterator[tuple[str, Judgement]]:
    expect, flows = run.settings.expect or Expectations(), FlowJudge(run)
    services = ServiceJudge(run, flows)
    yield from _ParticipantJudge(run).verdicts(expect)
    for name in expect.topics:
        yield f"topic {name} exists", flows.exists(name)
    for name in expect.delivered:
        yield f"{name} is delivered", flows.delivered(name)
    for name, rate in expect.min_rate.items():
        yield f"{name} has at least {rate:g} samples a second", flows.min_rate(name, rate)
    for name, seconds in expect.max_gap.items():
        yield f"{name} has no gap over {seconds:g} s", flows.max_gap(name, seconds)
    for name, seconds in expect.max_delay.items():
        yield f"{name} is never later than {seconds:g} s", flows.max_delay(name, seconds)
    for name, amount in expect.max_bandwidth.items():
        yield f"{name} sends at most {size(amount)} a second", flows.max_bandwidth(name, amount)
    for name in expect.served:
        yield f"{name} is served", services.served(name)
    for name in expect.answered:
        yield f"{name} is answered", services.answered(name)
    for name, seconds in expect.max_response_time.items():
        yield f"{name} is answered within {seconds:g} s", services.answered(name, seconds)


class _ParticipantJudge:
    def __init__(self, run: Run) -> None:
        self._run, self._system, self._participants = run, run.system, run.participants

    def verdicts(self, expect: Expectations) -> Iterator[tuple[str, Judgement]]:
        system = self._system
        yield from ((f"node {name} exists", self._stays(name)) for name in expect.nodes)
        relations: list[tuple[list[list[str]], str, Mapping[Participant, object], bool]] = [
            (expect.same_process, "process", system.process_of, True),
            (expect.separate_processes, "process", system.process_of, False),
            (expect.same_host, "host", system.host_of, True),
            (expect.separate_hosts, "host", system.host_of, False),
        ]
        for groups, noun, places, same in relations:
            for names in groups:
                text = f"{listed(names, 9)} share {'a' if same else 'no'} {noun}"
                yield text, self._sharing(names, noun, places, same)
        if expect.domains is not None:
            yield f"only domains {expect.domains}", self._domains(expect.domains)
        if expect.vendors is not None:
            allowed = set(map(vendor_named, expect.vendors))
            others = [f"{p.label} is {p.stack}" for p in self._participants if p.vendor_id not in allowed]
            yield f"only vendors {', '.join(expect.vendors)}", failed_if(others)
        if (most := expect.max_id_reuse) is not None:
            yield f"no id is reused more than {counted(most, 'time')}", self._reuse(most)

    def _named(self, name: str) -> list[Participant]:
        return [p for p in self._participants if is_named(name, *p.nodes, p.own_name)]

    def _node(self, name: str) -> Judgement:
        if self._named(name):
            return MET
        if unread := [p for p in self._participants if not self._shows_names(p)]:
            return unseen(f"The capture does not show the names of {counted(len(unread), 'participant')}.")
        known = [name for p in self._participants for name in (*p.nodes, p.own_name) if name]
        return failed(f"There is no node {name}.{nearest(name, known)}")

    def _stays(self, pattern: str) -> Judgement:
        """Judge whether there is such a node, and whether each name that fits is still there at the end."""
        nodes = [(p, name) for p in self._named(pattern) for name in names_of(p) if is_named(pattern, name)]
        for alike in grouped(nodes, lambda node: node[1]):
            departures = [departure for node in alike if (departure := self._run.departure(*node))]
            if len(departures) == len(alike):
                return failed(f"{alike[0][1]} {max(departures).text}.")
        return self._node(pattern)

    @staticmethod
    def _shows_names(participant: Participant) -> bool:
        return participant.has_whole_announcement and (participant.ros.has_graph or not participant.is_ros)

    def _sharing(self, names: list[str], noun: str, places: Mapping[Participant, object], same: bool) -> Judgement:
        if (present := gravest(map(self._node, names))) != MET:
            return present
        # Nodes of one participant share its process, even where that process is unknown.
        found = {name: {places.get(participant, participant) for participant in self._named(name)} for name in names}
        for a, b in combinations(names, 2):
            if found[a].isdisjoint(found[b]) and any(isinstance(place, Participant) for place in found[a] | found[b]):
                reason = f"Their vendor does not say which {noun} a participant is in. Give it a pid property."
                return Judgement("undecided", reason)
            if found[a].isdisjoint(found[b]) == same:
                return failed(f"{a} and {b} {'do not share' if same else 'share'} a {noun}.")
        return MET

    def _domains(self, allowed: list[int]) -> Judgement:
        others = [f"{p.label} is in domain {p.domain}" for p in self._participants if p.domain not in (*allowed, None)]
        unknown = [p.label for p in self._participants if p.domain is None]
        if unknown and not others:
            cure = f"To decide it, give the port mapping, and {WHOLE_CAPTURE}."
            return Judgement("undecided", f"The domain of {listed(unknown)} is unknown. {cure}")
        return failed_if(others)

    def _reuse(self, most: int) -> Judgement:
        """Count the reuses of participant ids by Fast DDS's counter, which also covers the time before the capture.

        Without a counter, count how often a prefix came back.
        """

        def identity(participant: Participant) -> bytes:
            return participant.prefix if participant.decoded.reuse_counter is None else participant.prefix[:10]

        over = []
        for users in grouped(self._participants, identity):
            times = max(len(users) - 1, *(participant.decoded.reuse_counter or 0 for participant in users))
            if times > most:
                over.append(f"{users[-1].label} has reused its id {counted(times, 'time')}")
        return failed_if(over)
