"""The table of topics, and for each the walk from discovery to match to delivery."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from .. import rules
from ..common.wording import counted, listed
from ..model import Endpoint, Participant, System
from ..model.deliveries import incomplete
from ..wire import ros
from .records import Pair, Step, Topic
from .timing import measures, rates_over_time

_Judged = list[tuple[str, rules.Problem]]


def topic_records(system: System, judged: _Judged) -> list[Topic]:
    blamed: dict[Participant | Endpoint, _Judged] = defaultdict(list)
    for rule, problem in judged:
        harmed = problem.affected if problem.is_risk else (*problem.subjects, *problem.affected)
        for subject in harmed if problem.severity != "info" else ():
            blamed[subject].append((rule, problem))
    partial = any(rule == "capture-loss" for rule, _ in judged)
    return [_Walk(system, name, blamed, partial).record() for name in sorted(system.topics)]


def bins(system: System, writer: Endpoint) -> tuple[int, list[int]]:
    """The width of a bin in nanoseconds, and the writer's bytes in each."""
    traffic = writer.writer_state.traffic if writer.writer_state else None
    return traffic.until(system.window.ended - system.window.began) if traffic else (0, [])


class _Walk:
    def __init__(self, system: System, name: str, blamed: dict[Participant | Endpoint, _Judged], partial: bool) -> None:
        self.system, self.name, self.partial = system, name, partial
        self.writers, self.readers = system.topics[name]
        self.pairings = system.pairings[name]
        self.deliveries = [delivery for writer in self.writers for delivery in system.deliveries[writer].values()]
        self.writer_states = [writer.writer_state for writer in self.writers if writer.writer_state]
        self.samples = sum(writer_state.samples for writer_state in self.writer_states)
        self.matched = list({reader: None for p in self.pairings if p.obstacles == () for reader in p.readers})
        fed = {delivery.reader for delivery in self.deliveries if delivery.has_data}
        self.unfed = [reader for reader in self.matched if reader not in fed]
        # What is wrong with a participant counts here only if this topic shows it too.
        suspects = [*self.writers, *(self.unfed or self.readers)] if self.unfed or not self.matched else []
        involved: list[Participant | Endpoint] = [
            *self.writers,
            *self.readers,
            *(endpoint.participant for endpoint in suspects),
        ]
        self.faults = list({id(item[1]): item for who in involved for item in blamed.get(who, ())}.values())

    def record(self) -> Topic:
        steps = list(self.steps())
        sending = [writer_state for writer_state in self.writer_states if writer_state.samples]
        size = sum(writer_state.size for writer_state in sending)
        timed = measures(self.system, self.writers)
        rate = timed.get("rate")
        endpoints = [*self.writers, *self.readers]
        binned = [bins(self.system, writer) for writer in self.writers]
        width, counts = max(binned, default=(0, []))
        return Topic(
            name=self.name,
            ros_name=ros.ros_topic(self.name),
            types=sorted({endpoint.type for endpoint in endpoints if endpoint.type}),
            domains=sorted({e.participant.domain for e in endpoints if e.participant.domain is not None}),
            writers=_guids(self.writers),
            readers=_guids(self.readers),
            pairs=[
                Pair(
                    _guids(p.writers),
                    _guids(p.readers),
                    None if p.obstacles is None else not p.obstacles,
                    list(p.obstacles or ()),
                )
                for p in self.pairings
            ],
            samples=self.samples,
            bytes=size,
            bandwidth=rate and round(rate * size / self.samples),
            sample_size=size // self.samples if self.samples else None,
            lost=self.lost() if sending and not self.system.coverage.flaw else None,
            resends=sum(writer_state.resends for writer_state in self.writer_states),
            traffic=[sum(column) for column in zip_longest(*(counts for _, counts in binned), fillvalue=0)],
            traffic_interval=width / 1e9 or None,
            rates=rates_over_time(self.system, self.writers, width, len(counts)),
            status=steps[-1].status,
            steps=steps,
            **timed,
        )

    def lost(self) -> int:
        """For each writer, by the reader that lost most."""
        total = 0
        for writer in self.writers:
            total += max((delivery.lost for delivery in self.system.deliveries[writer].values()), default=0)
            if writer.writer_state and not writer.writer_state.reliable:
                total += incomplete(self.system, writer)
        return total

    def steps(self) -> Iterator[Step]:
        """Up to the first that is not ok."""
        for stage, otherwise in (("discovery", self.discovery), ("match", self.match), ("delivery", self.delivery)):
            status, text = otherwise()
            if faults := [(rule, problem) for rule, problem in self.faults if rule in rules.STAGES[stage]]:
                status, text = "failed", f"See {listed(rule for rule, _ in faults)}."
            yield Step(stage, status, text)
            if status != "ok":
                break

    def discovery(self) -> tuple[str, str]:
        if self.writers and self.readers:
            return "ok", f"{_who(self.writers)} writes it, and {_who(self.readers)} reads it."
        known, missing = (self.writers, "reader") if self.writers else (self.readers, "writer")
        text = f"{_who(known)} {'writes' if self.writers else 'reads'} it"
        if self.system.coverage.knows_all(missing, known[0].participant.domain):
            return f"no {missing}", f"{text}, and it has no {missing}."
        return "unknown", f"{text}. The capture shows no {missing}, but does not hold every participant's endpoints."

    def match(self) -> tuple[str, str]:
        if self.matched:
            return "ok", f"A writer matches {len(self.matched)} of {counted(len(self.readers), 'reader')}."
        if any(pairing.obstacles is None for pairing in self.pairings):
            return "unknown", "The capture does not hold the whole of their announcements."
        reasons = listed(obstacle for pairing in self.pairings for obstacle in pairing.obstacles or ())
        return "no match", f"No pair matches: they differ in {reasons}."

    def delivery(self) -> tuple[str, str]:
        system = self.system
        if self.samples:
            text = f"{counted(self.samples, 'sample')} passed the capture point."
            proxies = [delivery.proxy for delivery in self.deliveries if delivery.proxy]
            done = {
                (proxy.reader, proxy.entity) for proxy in proxies if proxy.base >= max(proxy.writer_state.seen.end, 2)
            }
            text += f" {counted(len(done), 'reader')} acknowledged the last." if done else ""
            text += " Whether a best-effort reader got them cannot be seen." * (not proxies)
            return "ok", text + (f" None was seen going to {_who(self.unfed)}." if self.unfed else "")
        hosts = {system.host_of.get(writer.participant) for writer in self.writers}
        if any(system.host_of.get(reader.participant) in hosts for reader in self.matched) and not self.deliveries:
            return (
                "unknown",
                "A writer and a reader share a host, and the capture does not show what passes between them.",
            )
        if self.partial or any(writer_state.seen.count for writer_state in self.writer_states):
            return "unknown", "The capture holds no whole sample, but it does not show everything."
        return "idle", "They match, and no sample was sent while the capture ran."


def _guids(endpoints: list[Endpoint]) -> list[str]:
    return list(dict.fromkeys(endpoint.guid.hex() for endpoint in endpoints))


def _who(endpoints: list[Endpoint]) -> str:
    shown = [endpoint.owner for endpoint in endpoints[:3]]
    return listed([*shown, *(endpoint.guid.hex() for endpoint in endpoints[3:])])
