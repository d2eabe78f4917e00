"""Judges what a team wrote by hand. What the capture cannot decide is neither met nor failed."""

from collections.abc import Iterator, Mapping
from itertools import combinations

from msgspec import Struct as Record

from ..common.selection import is_named, nearest
from ..common.wording import counted, listed
from ..model import Participant, System
from ..report.records import Topic
from ..rules.base import grouped
from ..wire import ros
from .settings import Expectations, vendor_named

_UDP = "run with FASTDDS_BUILTIN_TRANSPORTS=UDPv4, and capture on `any`"
_WHOLE = "start the capture before the nodes, on one of their hosts, with whole frames and no port filter"


class Outcome(Record):
    expectation: str
    status: str
    """`met`, `failed` or `undecided`."""
    message: str


class Judge:
    def __init__(self, system: System, topics: list[Topic], participants: list[Participant]) -> None:
        self.system, self.topics, self.participants = system, topics, participants

    def outcomes(self, expect: Expectations) -> Iterator[Outcome]:
        system = self.system
        yield from (Outcome(f"node {name} exists", *self._node(name)) for name in expect.nodes)
        yield from (Outcome(f"topic {name} exists", *self._topic(name)) for name in expect.topics)
        relations: list[tuple[list[list[str]], str, Mapping[Participant, object], bool]] = [
            (expect.same_process, "process", system.process_of, True),
            (expect.separate_processes, "process", system.process_of, False),
            (expect.same_host, "host", system.host_of, True),
            (expect.separate_hosts, "host", system.host_of, False),
        ]
        for groups, noun, places, same in relations:
            for names in groups:
                text = f"{listed(names, 9)} share {'a' if same else 'no'} {noun}"
                yield Outcome(text, *self._sharing(names, noun, places, same))
        for name, rate in expect.min_rate.items():
            yield Outcome(f"{name} has at least {rate:g} samples a second", *self._rate(name, rate))
        if expect.domains is not None:
            yield Outcome(f"only domains {expect.domains}", *self._domains(expect.domains))
        if expect.vendors is not None:
            allowed = set(map(vendor_named, expect.vendors))
            others = [
                f"{participant.label} is {participant.stack}"
                for participant in self.participants
                if participant.vendor_id not in allowed
            ]
            yield Outcome(f"only vendors {', '.join(expect.vendors)}", *_failed_if(others))
        if expect.max_id_reuse is not None:
            yield Outcome(
                f"no id is reused more than {counted(expect.max_id_reuse, 'time')}", *self._reuse(expect.max_id_reuse)
            )

    def _undecided(self, reason: str) -> tuple[str, str]:
        local = any(
            sum(participant.offers_shared_memory for participant in host.participants) > 1 for host in self.system.hosts
        )
        return "undecided", f"{reason} To decide it, {_UDP if local else _WHOLE}."

    def _named(self, name: str) -> list[Participant]:
        return [
            participant for participant in self.participants if is_named(name, *participant.nodes, participant.own_name)
        ]

    def _node(self, name: str) -> tuple[str, str]:
        if self._named(name):
            return "met", ""
        if unread := [
            participant
            for participant in self.participants
            if not (participant.data and participant.data.whole)
            or (participant.is_ros and not participant.ros.has_graph)
        ]:
            return self._undecided(f"The capture does not show the names of {counted(len(unread), 'participant')}.")
        known = [
            name for participant in self.participants for name in (*participant.nodes, participant.own_name) if name
        ]
        return "failed", f"There is no node {name}.{nearest(name, known)}"

    def _matching(self, name: str) -> list[Topic]:
        return [topic for topic in self.topics if is_named(name, topic.name, ros.ros_topic(topic.name))]

    def _topic(self, name: str) -> tuple[str, str]:
        if self._matching(name):
            return "met", ""
        coverage = self.system.coverage
        if not all(
            coverage.knows_all(kind, participant.domain)
            for participant in self.participants
            for kind in ("writer", "reader")
        ):
            return self._undecided("The capture does not show every participant's endpoints.")
        return "failed", f"There is no topic {name}.{nearest(name, [t.ros_name or t.name for t in self.topics])}"

    def _sharing(
        self, names: list[str], noun: str, places: Mapping[Participant, object], same: bool
    ) -> tuple[str, str]:
        if missing := next((outcome for outcome in map(self._node, names) if outcome[0] != "met"), None):
            return missing
        # Nodes of one participant share its process, even where that process is unknown.
        found = {name: {places.get(participant, participant) for participant in self._named(name)} for name in names}
        for a, b in combinations(names, 2):
            if found[a].isdisjoint(found[b]) and any(isinstance(place, Participant) for place in found[a] | found[b]):
                return (
                    "undecided",
                    f"Their vendor does not say which {noun} a participant is in. Give it a pid property.",
                )
            if found[a].isdisjoint(found[b]) == same:
                return "failed", f"{a} and {b} {'do not share' if same else 'share'} a {noun}."
        return "met", ""

    def _rate(self, name: str, least: float) -> tuple[str, str]:
        if not (topics := self._matching(name)):
            return self._topic(name)
        for topic in topics:
            shown = topic.ros_name or topic.name
            if (topic.rate or 0) >= least:
                continue
            if flaw := self.system.coverage.flaw:
                return self._undecided(f"Samples of {shown} may be missing: {flaw}.")
            if topic.status == "no reader":
                return "undecided", f"{shown} has no reader, and a writer sends only to readers. To decide it, add one."
            if topic.status == "unknown":
                return self._undecided(f"{shown}: {topic.steps[-1].text}")
            if topic.rate:
                return "failed", f"{shown} has {topic.rate:,.2f} samples a second."
            return "failed", f"{shown} has {counted(topic.samples, 'sample')} in all. {topic.steps[-1].text}"
        return "met", ""

    def _domains(self, allowed: list[int]) -> tuple[str, str]:
        others = [
            f"{participant.label} is in domain {participant.domain}"
            for participant in self.participants
            if participant.domain not in (*allowed, None)
        ]
        if not others and (
            unknown := [participant.label for participant in self.participants if participant.domain is None]
        ):
            return (
                "undecided",
                f"The domain of {listed(unknown)} is unknown. To decide it, give the port mapping, and {_WHOLE}.",
            )
        return _failed_if(others)

    def _reuse(self, most: int) -> tuple[str, str]:
        """By the counter, which also covers the time before the capture; without one, by the lives of a prefix."""
        over = []
        for participants in grouped(
            self.participants,
            lambda participant: (
                participant.prefix[:10] if participant.decoded.reuse_counter is not None else participant.prefix
            ),
        ):
            if (
                times := max(
                    len(participants) - 1, *(participant.decoded.reuse_counter or 0 for participant in participants)
                )
            ) > most:
                over.append(f"{participants[-1].label} has reused its id {counted(times, 'time')}")
        return _failed_if(over)


def _failed_if(reasons: list[str]) -> tuple[str, str]:
    return ("failed", f"{listed(reasons)}.") if reasons else ("met", "")
