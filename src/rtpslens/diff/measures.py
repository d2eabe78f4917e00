"""What changed in the flow of one topic. Each threshold lies above what two runs of a healthy system differ by."""

from collections.abc import Iterator
from math import inf, log2, log10

from ..common.units import duration, size
from ..gate.change import Change
from ..gate.flows import Flow
from ..model.basics.participants import SECOND
from ..report.records import Topic
from ..report.timing import Spread

#: Rates and sample sizes have changed if the one is this many times the other.
RATE_FACTOR = 1.25
SIZE_FACTOR = 1.5
#: A gap or a delay has changed if the one is this many times the other, and longer by the least amount for its kind.
TIME_FACTOR = 3
LEAST_GAP, LEAST_MEDIAN_DELAY, LEAST_WORST_DELAY = 0.5, 0.02, 0.25
#: A share of lost samples has changed if it differs by this much.
LEAST_LOSS = 0.02
#: The weights of the statuses that mean trouble. The others follow from changes of structure, or from the capture.
TROUBLE = {"failed": 90, "no match": 90, "stopped": 88, "degraded": 55}
#: A measure weighs this much when it has just passed its threshold, and more the further it is past.
LEAST_WEIGHT, MOST_WEIGHT = 50, 84


def _is_steady(flow: Flow) -> bool:
    """Whether one of the topic's writers sent by a timer.

    The rates and gaps of other topics depend on what the system was doing.
    """
    return bool(flow.topic.rate) and any(map(flow.system.timing.is_steady, flow.writers))


def _weight(excess: float) -> int:
    return min(LEAST_WEIGHT + round(excess), MOST_WEIGHT)


def _ratio(a: float, b: float) -> float:
    return max(a, b) / min(a, b)


def _seconds(value: float) -> str:
    return duration(value * SECOND)


def _verb(before: float, after: float) -> str:
    return "rose" if after > before else "fell"


def _time_changed(before: float, after: float, least: float) -> bool:
    return abs(after - before) > least and max(before, after) > TIME_FACTOR * min(before, after)


def _delay(name: str, cause: str, before: Spread | None, after: Spread | None, in_trouble: bool) -> Iterator[Change]:
    """Compare the medians. One lost packet raises a 99th percentile, so that counts only for a topic in trouble."""
    if before is None or after is None:
        return
    if _time_changed(before.median, after.median, LEAST_MEDIAN_DELAY):
        was, now, which = before.median, after.median, "median"
    elif in_trouble and _time_changed(before.p99, after.p99, LEAST_WORST_DELAY):
        was, now, which = before.p99, after.p99, "99th percentile"
    else:
        return
    message = (
        f"the delay of {name} {_verb(was, now)} from {_seconds(was)} to {_seconds(now)} ({which};"
        f" at worst from {_seconds(before.max)} to {_seconds(after.max)}), {cause}"
    )
    yield Change("delay", message, _weight(12 * log10(_ratio(max(was, 0.001), max(now, 0.001)))))


def _loss(topic: Topic) -> float | None:
    return None if topic.lost is None or not topic.samples else topic.lost / max(topic.samples, topic.lost)


def _steady_changes(name: str, old: Topic, new: Topic) -> Iterator[Change]:
    if old.rate and new.rate and (ratio := _ratio(old.rate, new.rate)) > RATE_FACTOR:
        message = f"the rate of {name} {_verb(old.rate, new.rate)} from {old.rate:,.1f} Hz to {new.rate:,.1f} Hz"
        yield Change("rate", message, _weight(15 * log2(ratio)))
    was, now = old.longest_gap, new.longest_gap
    slowest = min(old.rate or inf, new.rate or inf)  # a lower rate has longer gaps, which needs no line of its own
    if was and now and _time_changed(was, now, max(LEAST_GAP, TIME_FACTOR / slowest)):
        message = f"the longest gap of {name} {_verb(was, now)} from {_seconds(was)} to {_seconds(now)}"
        yield Change("gap", message, _weight(12 * log10(_ratio(was, now))))
    if (was := old.sample_size) and (now := new.sample_size) and _ratio(was, now) > SIZE_FACTOR:
        message = f"the samples of {name} {'grew' if now > was else 'shrank'} from {size(was)} to {size(now)}"
        yield Change("size", message, _weight(5 * log2(_ratio(was, now))))


def _measure_changes(name: str, old: Topic, new: Topic, in_trouble: bool) -> Iterator[Change]:
    yield from _steady_changes(name, old, new)
    for cause, before_delay, after_delay in (
        ("while samples waited for repairs", old.held_up, new.held_up),
        ("from the writer's stamp to the capture point, if their clocks agree", old.delay, new.delay),
        ("from header.stamp to the writer's stamp", old.age, new.age),
    ):
        yield from _delay(name, cause, before_delay, after_delay, in_trouble)
    was, now = _loss(old), _loss(new)
    if was is not None and now is not None and abs(now - was) > LEAST_LOSS:
        message = f"the loss of {name} {_verb(was, now)} from {was:.0%} to {now:.0%} of its samples"
        yield Change("loss", message, _weight(100 * abs(now - was)))


def flow_changes(before: Flow, after: Flow) -> list[Change]:
    name, old, new = after.name, before.topic, after.topic
    in_trouble = old.status in TROUBLE or new.status in TROUBLE
    found = list(_measure_changes(name, old, new, in_trouble)) if _is_steady(before) or _is_steady(after) else []
    if found and {old.status, new.status} == {"ok", "degraded"}:  # the measures say how
        return found
    if in_trouble and old.status != new.status:
        weight = TROUBLE.get(new.status, LEAST_WEIGHT)
        found.append(Change("status", f"{name} was {old.status}, and is {new.status}. {new.steps[-1].text}", weight))
    elif _is_steady(before) and new.status == "idle":
        found.append(Change("rate", f"{name} had {old.rate:,.1f} Hz, and has no sample", TROUBLE["stopped"]))
    elif _is_steady(after) and old.status == "idle":
        found.append(Change("rate", f"{name} had no sample, and has {new.rate:,.1f} Hz", LEAST_WEIGHT))
    return found
