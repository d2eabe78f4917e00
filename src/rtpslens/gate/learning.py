"""Learns a system's behaviour from one run. It keeps what another healthy run can be expected to do too."""

from collections.abc import Callable, Iterable, Iterator
from math import floor, log10
from typing import TypeVar

from msgspec.structs import replace

from ..common.grouping import grouped
from ..model import Endpoint, Participant
from ..model.basics.participants import SECOND
from ..report.ros_records import Service
from .behaviour import STATE_AFTER, Behaviour, NodeEntry, Observed, ServiceEntry, TopicEntry
from .behaviour_changes import BehaviourJudge, longest_gap
from .flows import Flow
from .outcomes import MET
from .run import SETTLING_TIME, STAGGER
from .service_expectations import successes

#: Fewer samples than this may have come by chance, unless the writer keeps them for later readers.
LEAST_SAMPLES = 3
#: A flow has a rate if timers send this share of its samples.
STEADY_SHARE = 0.8
#: A call or a goal may take this many times as long as the slowest did, and at least this many seconds.
RESPONSE_FACTOR, LEAST_RESPONSE_TIME = 3, 5
#: The length of a shorter run is mostly its start-up, which varies too much.
LEAST_RUN = 10 * SECOND
#: `--update` keeps a number that a new measurement is within this factor of, so that the file changes seldom.
SAME_NUMBER = 1.2

_Entry = TypeVar("_Entry", NodeEntry, TopicEntry, ServiceEntry)
_MayEnd = Callable[[Participant | Endpoint], bool]


def learnt(observed: Observed, earlier: Behaviour | None = None, may_end: _MayEnd = lambda subject: False) -> Behaviour:
    """Return the behaviour of a run. Each entry is the strictest of its candidates that this very run meets.

    `may_end` tells which participants and writers need not last, though they did in this run.
    """
    run, earlier = observed.run, earlier or Behaviour()
    speed, end = run.report.capture.clock_speed, run.last_end
    has_own_end = end.cause == "shutdown" and run.length >= LEAST_RUN
    behaviour = Behaviour(
        runs_until_stopped=end.cause == "stopped",
        min_seconds=_round_numbers(run.length / SECOND / run.settings.tolerance)[0] if has_own_end else None,
        clock_speed=_kept(earlier.clock_speed, speed),
    )
    judge = BehaviourJudge(behaviour, observed)

    def met(candidates: Iterable[Iterable[_Entry]]) -> tuple[_Entry, ...]:
        chosen = (next((entry for entry in each if judge.verdict(entry) == MET), None) for each in candidates)
        return tuple(sorted(filter(None, chosen), key=lambda entry: (entry.name, repr(entry))))

    return replace(
        behaviour,
        nodes=met(_node_candidates(observed, may_end)),
        topics=met(_topic_candidates(observed, earlier, may_end)),
        services=met(_service_candidates(observed)),
    )


def _kept(earlier: float | None, measured: float | None) -> float | None:
    """Round a measurement to two digits. If the earlier value is nearly the same, keep that one."""
    if earlier and measured and max(earlier, measured) < SAME_NUMBER * min(earlier, measured):
        return earlier
    return float(f"{measured:.2g}") if measured else None


def _round_numbers(value: float) -> tuple[float, float]:
    """Return the numbers of the series 1, 2, 5, 10 and so on that lie just below a value and just above it."""
    series = [digit * 10.0 ** floor(log10(value)) for digit in (0.5, 1, 2, 5, 10)]
    return max(each for each in series if each <= value), min(each for each in series if each >= value)


def _domain(observed: Observed, domain: int | None) -> int | None:
    return domain if observed.has_domains else None


def _node_candidates(observed: Observed, may_end: _MayEnd) -> Iterator[list[NodeEntry]]:
    def domain_of(node: tuple[Participant, str]) -> tuple[int | None]:
        return (_domain(observed, node[0].domain),)

    for name, nodes in observed.nodes.items():
        for alike in grouped(nodes, domain_of):
            if staying := [node for node in alike if not observed.run.departure(*node) and not may_end(node[0])]:
                # Participants that followed one another near the end all count as staying, but are one node.
                count = len({each for each, _ in staying if each is staying[-1][0] or each.together(staying[-1][0])})
                entry = NodeEntry(name, *domain_of(staying[0]), count=count)
                # A node's own events are lost if they come before a reader has matched. The reply to a call is not.
                events = observed.transitions(*staying[-1])
                yield (
                    [replace(entry, state=STATE_AFTER[events[-1].name]), entry] if events and events[-1].by else [entry]
                )


def _topic_candidates(observed: Observed, earlier: Behaviour, may_end: _MayEnd) -> Iterator[list[TopicEntry]]:
    known = {(entry.name, entry.domain, entry.writer): entry for entry in earlier.topics}
    for name, flows in observed.flows.items():
        for flow, *_ in grouped(flows, lambda flow: (_domain(observed, flow.domain),)):
            readers = observed.run.endpoints(flow.topic.readers, flow.topic.name)
            if not any(reader.participant in observed.members for reader in readers):
                continue  # it flowed only because a tool was listening
            parts = observed.by_writer(flow)
            for writer, part in (parts if len(parts) > 1 and None not in parts else {None: flow}).items():
                key = name, _domain(observed, flow.domain), writer
                lasts = not any(may_end(each) or may_end(each.participant) for each in part.writers)
                yield _flow_candidates(part, known.get(key, TopicEntry(*key)), lasts)


def _flow_candidates(flow: Flow, earlier: TopicEntry, lasts: bool) -> list[TopicEntry]:
    entry = TopicEntry(earlier.name, earlier.domain, earlier.writer, tolerance=earlier.tolerance)
    is_latched = any(writer.qos and writer.qos.durability != "volatile" for writer in flow.sending)
    if flow.samples < LEAST_SAMPLES and not is_latched:
        return []
    steady = sum(cadence.samples for cadence in flow.cadences if cadence.is_steady and not cadence.paces)
    if steady < STEADY_SHARE * max(flow.samples, 1) or not (rate := _kept(earlier.rate, flow.running_rate())):
        return [entry]
    intermittent = replace(entry, rate=rate, intermittent=True)
    # Another run gets twice the room that this one needed.
    gap = longest_gap(rate, entry.tolerance or flow.run.settings.tolerance) / 2
    starts_late = flow.first.time > flow.run.started(flow.domain) - SETTLING_TIME // 2
    is_commanded = not any(map(flow.system.timing.is_steady, flow.sending))  # such as /cmd_vel, while a goal lasts
    has_breaks = not lasts or flow.goes_on(gap) != MET or flow.never_pauses(gap) != MET
    if has_breaks or (is_commanded and starts_late):
        return [intermittent, entry]
    return [replace(entry, rate=rate, starts_late=starts_late), intermittent, entry]


def _service_candidates(observed: Observed) -> Iterator[list[ServiceEntry]]:
    for name, services in observed.services.items():
        for service, *_ in grouped(services, lambda service: (_domain(observed, service.domain),)):
            if _is_in_use(observed, service):
                _, within = _round_numbers(max(RESPONSE_FACTOR * (service.slowest or 0), LEAST_RESPONSE_TIME))
                entry = ServiceEntry(name, _domain(observed, service.domain))
                yield [replace(entry, within=within), entry, replace(entry, may_fail=True)]


def _is_in_use(observed: Observed, service: Service) -> bool:
    """Whether the system itself called a service successfully, early enough that a run with a slower start would
    too.
    """
    calls = [call for call in service.recent if observed.is_member(call.client)]
    if not calls or not successes(service):
        return False
    first_end = calls[0].start + (calls[0].duration or 0)
    return successes(service) > 1 or observed.seconds_left(first_end, service.domain) * SECOND > STAGGER
