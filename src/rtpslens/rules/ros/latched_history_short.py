"""Static transforms replaced each other in their writer's history, so a late listener lacks some.

**On the wire.** A writer of `/tf_static` wrote several messages and keeps fewer, so a reader that joins later starts at
a higher number than 1. An earlier message held a transform that the kept one lacks.

**Why it matters.** Nodes that ran first have the whole tree. Those that start later, such as RViz, find it in pieces.

**Not reported.** A writer whose last message has all its transforms, as tf2's broadcaster has. Other latched topics,
whose last sample is meant to replace the earlier ones.

**Severity.** Warning. Info if the capture lacks the earlier messages, and shows only fewer transforms than messages.

**Fix.** Send all of a node's static transforms in one message.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed, sentence
from ...model import System
from ...model.breaks.base import Break, name_of
from ..base import Problem, Symptom

FIX = "Send all of the node's static transforms in one message, or repeat the earlier ones in each new message."


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for group in grouped(breaks, lambda at: at.senders[0]):
        at, readers = min(group, key=lambda each: bool(each.doubt)), [each.receivers[0] for each in group]
        message = f"{sentence(at.senders[0].label)} no longer had its first messages when"
        message += f" {listed(map(name_of, readers))} joined. {at.text}"
        problem = Problem("warning", [*at.senders, *readers], at.evidence, message, FIX, start=at.start, breaks=group)
        yield problem.unless(at.doubt)


RULE = Symptom("latched-history-short", __doc__, describe, ("replaced",))
