"""A writer's samples do not fit its reader's definition of the type, though the two match by name.

**On the wire.** A ROS 2 reader announces the hash of its type, and the writer announces none, as a micro-ROS or PX4
bridge or a Humble node does. The writer's first sample is too short or too long for the definition with that hash.

**Why it matters.** The reader acknowledges each sample, and then drops it or reads wrong values.

**Not reported.** A reader's type that is neither standard, nor described in the capture, nor in a sourced workspace; a
first sample of more than 16 kB; two definitions whose samples happen to have one size.

**Severity.** Error. Warning if the samples are only longer, and the reader may read their start.

**Fix.** Build both sides from one version of the message definitions.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed, sentence
from ...model import System
from ...model.breaks.base import Break, name_of
from ...model.matching.payloads import PayloadMisfit
from ..base import Problem, Severity, Symptom

FIX = (
    "Build both sides from one version of the message definitions. For PX4, use the px4_msgs of the firmware's release."
)


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for group in grouped(breaks, lambda at: at.senders[0] if isinstance(at.detail, PayloadMisfit) else None):
        at = min(group, key=lambda each: not each.is_fatal)
        writer, readers = at.senders[0], [each.receivers[0] for each in group]
        message = f"{sentence(writer.label)} sends samples that do not fit {at.detail.type} as"
        message += f" {listed(map(name_of, readers))} defines it: {at.detail.reason}."
        message += " The reader drops them." if at.is_fatal else " The reader may get wrong values."
        severity: Severity = "error" if at.is_fatal else "warning"
        yield Problem(severity, [writer, *readers], at.evidence, message, FIX, start=at.start, breaks=group)


RULE = Symptom("payload-mismatch", __doc__, describe, ("undecodable",))
