"""A topic's `header.stamp` is far from the clock of the host that publishes it.

**On the wire.** In most samples, `header.stamp` is more than 1 s before or after the time that the writer put in
INFO_TS. Both come from one host, so neither the network nor the capture's clock plays a part. For a sensor's topic,
an age of 0.2 s is enough, if that is three periods or more. Stamps that count from near zero are simulated time, which
is reported only if other topics carry the time of day. A sensor's stamps that often step back or repeat are
reported too.

**Why it matters.** TF look-ups for such a stamp fail with extrapolation errors, and message filters drop the message.
A smaller age is a delay that no setting of DDS can shorten.

**Not reported.** A system that is wholly on simulated time. Latched topics. Stamps that do not advance. Transforms
that are dated ahead, as localizers do on purpose.

**Severity.** Info.

**Fix.** For a delay, look for a queue in the driver or a sensor with a clock of its own. For simulated time, set
`use_sim_time` alike on all nodes.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed
from ...model import Endpoint, Evidence, System
from ...model.basics.participants import SECOND
from ...model.breaks.mute_nodes import is_stream
from ...model.paths.repairs import requests
from ...model.ros.transforms import Stamps
from ...model.thresholds import FEW_SHARE, LEAST_SAMPLES, QUEUED_AGE, QUEUED_PERIODS
from ...wire import ros
from ..base import Check, Problem


def check(system: System) -> Iterator[Problem]:
    flowing = (each for each in system.ros.stamps if each.writer.qos and each.writer.qos.durability == "volatile")
    for domain in grouped(flowing, lambda each: (each.writer.participant.domain,)):
        simulated = [each for each in domain if each.clock == "simulated"]
        current = [each for each in domain if each.clock == "current"]
        if simulated and len(simulated) < len(domain):
            yield _mixed_clocks(simulated, current or [each for each in domain if each.clock != "simulated"])
        off = (each for each in domain if each.clock == "behind" or (each.clock == "ahead" and not _is_tf(each)))
        for same in grouped(off, lambda each: (each.writer.owner, each.clock)):
            yield _offset(same)
        unordered = (each for each in domain if _steps_back(system, each))
        yield from map(_unordered, grouped(unordered, lambda each: each.writer.owner))
    # Shared memory rarely yields a large sample whole, so these ages come from each sample's first fragment.
    queued = (writer for writer in system.timing.cadences if _has_queued(system, writer))
    for writers in grouped(queued, lambda each: each.owner):
        yield _queued(system, writers)


def _steps_back(system: System, stamps: Stamps) -> bool:
    """Whether a sensor's stamps are out of order, and not only the samples that were sent again.

    Simulated time stands still between two ticks of the clock.
    """
    if not is_stream(stamps.writer) or stamps.clock == "simulated":
        return False
    deliveries = system.deliveries.get(stamps.writer, {}).values()
    repairs = sum(requests(each)[0] for each in deliveries if not each.is_sampled)  # there it asks for pieces
    return stamps.setbacks - repairs >= max(LEAST_SAMPLES, FEW_SHARE * stamps.count)


def _unordered(same: list[Stamps]) -> Problem:
    first = same[0]
    message = f"The stamps of {_topics(same)} step back or repeat: {first.setbacks:,} of {first.count:,} are not later"
    message += " than the one before."
    fix = f"Look at how {first.writer.owner} makes its stamps, as from a device's clock. TF and message filters drop"
    fix += " samples that are out of order."
    return Problem("info", [each.writer for each in same], _evidence(same), message, fix, start=first.first.time)


def _has_queued(system: System, writer: Endpoint) -> bool:
    """Whether a sensor's samples are several periods old when they are published, though less than a second."""
    if not is_stream(writer) or not (age := system.timing.age(writer)) or not QUEUED_AGE <= age.median < SECOND:
        return False
    return system.timing.is_steady(writer) and age.median >= QUEUED_PERIODS * system.timing.cadences[writer].period


def _queued(system: System, writers: list[Endpoint]) -> Problem:
    first, age = writers[0], system.timing.age(writers[0])
    cadence = system.timing.cadences[first]
    assert age
    message = (
        f"The samples of {listed(each.topic_name or '' for each in writers)} are already {duration(age.median)} old"
    )
    message += (
        f" when {first.owner} publishes them, by their stamps. That is {age.median / cadence.period:.0f} periods,"
    )
    message += " and the delay arises before DDS."
    fix = f"Look in {first.owner} for a queue, as when a driver reads more slowly than its device delivers."
    fix += " If it passes on the stamps of an input, look at that input too."
    frames = [Evidence(cadence.last.frame, f"a sample of {first.topic_name}")]
    return Problem("info", writers, frames, message, fix, start=cadence.first.time)


def _is_tf(stamps: Stamps) -> bool:
    return ros.ros_type(stamps.writer.type or "") == ros.TF_TYPE


def _topics(stamps: list[Stamps]) -> str:
    return listed(f"{each.writer.topic_name} from {each.writer.owner}" for each in stamps)


def _evidence(stamps: list[Stamps]) -> list[Evidence]:
    return [Evidence(each.last.frame, f"a sample of {each.writer.topic_name}") for each in stamps]


def _mixed_clocks(simulated: list[Stamps], others: list[Stamps]) -> Problem:
    message = f"The stamps of {_topics(simulated)} count from near zero, as simulated time does, and reach"
    message += f" {duration(simulated[0].last_stamp)}. Those of {_topics(others[:1])} are the time of day."
    fix = "Set `use_sim_time` alike on all nodes. A sensor that stamps with its own uptime looks the same."
    writers, frames = [each.writer for each in simulated], _evidence([*simulated[:3], others[0]])
    return Problem("info", writers, frames, message, fix, start=min(each.first.time for each in simulated))


def _offset(same: list[Stamps]) -> Problem:
    stamps = same[0]
    first, last = abs(stamps.first_age), abs(stamps.last_age)
    amount = duration(last) if abs(last - first) < SECOND // 2 else f"first {duration(first)}, then {duration(last)}"
    side = "behind" if stamps.clock == "behind" else "ahead of"
    message = f"The stamps of {_topics(same)} are {amount} {side} the publisher's own clock when it sends them."
    fix = "Look in the publisher for a queue, a sensor with a clock of its own, or a bag that is being played."
    return Problem("info", [each.writer for each in same], _evidence(same), message, fix, start=stamps.first.time)


RULE = Check("stale-stamps", __doc__, check)
