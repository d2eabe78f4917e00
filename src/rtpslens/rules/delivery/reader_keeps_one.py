"""A reader keeps only its last sample, and samples reach it almost at once.

**On the wire.** A plain Cyclone DDS reader announces no history, so it has the default: keep last 1. Its topic has no
key. Two writers send in step, or one sends in batches, so that samples are no more than 2 ms apart.

**Why it matters.** Each sample replaces the one before, unless the program has taken that one meanwhile. DDS reports no
loss, even if the reader is reliable.

**Not reported.** A topic with a key, whose samples may be of different instances. A ROS 2 subscription, whose depth is
always chosen. Other vendors' readers, most of which do not announce their history.

**Severity.** Info. No capture shows how soon a program takes a sample.

**Fix.** Give the reader a deeper history, or keep all. If each writer has a value of its own, give the type a key.
"""

from collections.abc import Iterator
from itertools import pairwise

from ...common.units import duration
from ...common.wording import listed, sentence
from ...model import Endpoint, Evidence, System
from ...model.breaks.base import announcements
from ...model.thresholds import BACK_TO_BACK
from ...wire import entities, vendors
from ..base import Check, Problem

FIX = (
    "If it needs every sample, give the reader a deeper history, or `KEEP_ALL`. If it needs the last sample of each"
    " source, give the type a key."
)


def _keeps_one(reader: Endpoint) -> bool:
    is_plain_cyclone = reader.participant.vendor_id == vendors.CYCLONE and not reader.participant.is_ros
    has_default = reader.qos is not None and reader.qos.history is None
    return is_plain_cyclone and has_default and not entities.is_keyed(reader.entity)


def check(system: System) -> Iterator[Problem]:
    for topic in system.paths.topics:
        fed = [path for path in topic.paths if _keeps_one(path.reader) and path.status in ("ok", "degraded")]
        writers = list(dict.fromkeys(path.writer for path in fed if system.timing.is_steady(path.writer)))
        if burst := _burst(system, writers):
            text, senders = burst
            readers = list(dict.fromkeys(path.reader for path in fed))
            message = f"The reader of {topic.name} in {listed(each.owner for each in readers)} keeps only the last"
            message += f" sample, by default. {text} Each replaces the one before, unless that has been taken."
            lasts = (system.timing.cadences[each].last for each in senders)
            frames = [*announcements(readers[:1]), *(Evidence(last.frame, "a sample") for last in lasts)]
            yield Problem("info", readers, frames, message, FIX).unless("the program may take each one in time")


def _burst(system: System, writers: list[Endpoint]) -> tuple[str, list[Endpoint]] | None:
    cadences = system.timing.cadences
    for writer in writers:
        if cadences[writer].short_interval <= BACK_TO_BACK < cadences[writer].period // 4:
            return f"{sentence(writer.owner)} sends batches of samples, back to back.", [writer]
    for pair in pairwise(sorted(writers, key=lambda each: cadences[each].last)):
        one, other = (cadences[each] for each in pair)
        apart = max(other.last.time - one.last.time, abs(other.first.time - one.first.time))
        if apart <= BACK_TO_BACK < one.period // 4:
            return f"Two writers send in step, within {duration(BACK_TO_BACK)} of each other.", list(pair)
    return None


RULE = Check("reader-keeps-one", __doc__, check)
