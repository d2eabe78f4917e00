"""Judges what a team wrote by hand. What the capture cannot decide is neither met nor failed."""

from collections.abc import Iterator, Mapping
from itertools import combinations

from msgspec import Struct as Record

from ..common.wording import counted, listed
from ..model import Life, System
from ..report.narrow import is_named, nearest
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
    def __init__(self, system: System, topics: list[Topic], lives: list[Life]) -> None:
        self.system, self.topics, self.lives = system, topics, lives

    def outcomes(self, expect: Expectations) -> Iterator[Outcome]:
        system = self.system
        yield from (Outcome(f"node {name} exists", *self._node(name)) for name in expect.nodes)
        yield from (Outcome(f"topic {name} exists", *self._topic(name)) for name in expect.topics)
        relations: list[tuple[list[list[str]], str, Mapping[Life, object], bool]] = [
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
            others = [f"{life.label} is {life.stack}" for life in self.lives if life.vendor_id not in allowed]
            yield Outcome(f"only vendors {', '.join(expect.vendors)}", *_failed_if(others))
        if expect.max_id_reuse is not None:
            yield Outcome(
                f"no id is reused more than {counted(expect.max_id_reuse, 'time')}", *self._reuse(expect.max_id_reuse)
            )

    def _undecided(self, reason: str) -> tuple[str, str]:
        local = any(sum(life.offers_shared_memory for life in host.lives) > 1 for host in self.system.hosts)
        return "undecided", f"{reason} To decide it, {_UDP if local else _WHOLE}."

    def _named(self, name: str) -> list[Life]:
        return [life for life in self.lives if is_named(name, *life.nodes, life.own_name)]

    def _node(self, name: str) -> tuple[str, str]:
        if self._named(name):
            return "met", ""
        if unread := [
            life for life in self.lives if not (life.data and life.data.whole) or (life.is_ros and not life.graph)
        ]:
            return self._undecided(f"The capture does not show the names of {counted(len(unread), 'participant')}.")
        known = [name for life in self.lives for name in (*life.nodes, life.own_name) if name]
        return "failed", f"There is no node {name}.{nearest(name, known)}"

    def _matching(self, name: str) -> list[Topic]:
        return [topic for topic in self.topics if is_named(name, topic.name, ros.ros_topic(topic.name))]

    def _topic(self, name: str) -> tuple[str, str]:
        if self._matching(name):
            return "met", ""
        sight = self.system.sight
        if not all(sight.knows_all(kind, life.domain) for life in self.lives for kind in ("writer", "reader")):
            return self._undecided("The capture does not show every participant's endpoints.")
        return "failed", f"There is no topic {name}.{nearest(name, [t.ros_name or t.name for t in self.topics])}"

    def _sharing(self, names: list[str], noun: str, places: Mapping[Life, object], same: bool) -> tuple[str, str]:
        if missing := next((outcome for outcome in map(self._node, names) if outcome[0] != "met"), None):
            return missing
        # Nodes of one participant share its process, even where that process is unknown.
        found = {name: {places.get(life, life) for life in self._named(name)} for name in names}
        for a, b in combinations(names, 2):
            if found[a].isdisjoint(found[b]) and any(isinstance(place, Life) for place in found[a] | found[b]):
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
            if flaw := self.system.sight.flaw:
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
            f"{life.label} is in domain {life.domain}" for life in self.lives if life.domain not in (*allowed, None)
        ]
        if not others and (unknown := [life.label for life in self.lives if life.domain is None]):
            return (
                "undecided",
                f"The domain of {listed(unknown)} is unknown. To decide it, give the port mapping, and {_WHOLE}.",
            )
        return _failed_if(others)

    def _reuse(self, most: int) -> tuple[str, str]:
        """By the counter, which also covers the time before the capture; without one, by the lives of a prefix."""
        over = []
        for lives in grouped(
            self.lives, lambda life: life.prefix[:10] if life.decoded.reuse_counter is not None else life.prefix
        ):
            if (times := max(len(lives) - 1, *(life.decoded.reuse_counter or 0 for life in lives))) > most:
                over.append(f"{lives[-1].label} has reused its id {counted(times, 'time')}")
        return _failed_if(over)


def _failed_if(reasons: list[str]) -> tuple[str, str]:
    return ("failed", f"{listed(reasons)}.") if reasons else ("met", "")
