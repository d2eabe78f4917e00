"""A node publishes again what it has just published, as a bridge does that hears itself.

**On the wire.** A node both publishes and subscribes to one topic. It sends 1,000 samples a second or more, and over a
hundred for each sample of the publishers that do not also subscribe. It begins only after one of those has written.

**Why it matters.** Subscribers get one message again and again, and the loop takes a whole core or a whole link.

**Not reported.** A slower loop. A loop over several topics. `/tf` and the topics that every node has.

**Severity.** Warning.

**Fix.** Bridge the topic in one direction only, give its two sides different names or domains, or make the subscription
ignore the node's own samples.
"""

from collections.abc import Iterator

from ...common.wording import counted, listed
from ...model import Evidence, System
from ...model.breaks.mute_nodes import is_own, is_tf
from ...model.thresholds import LOOP_FACTOR, LOOP_RATE
from ..base import Check, Problem

FIX = (
    "If it is a bridge or a relay, let it pass the topic in one direction only, or give its two sides different names"
    " or domains. In rclcpp, `ignore_local_publications` keeps a subscription from hearing its own process."
)


def check(system: System) -> Iterator[Problem]:
    cadences = system.timing.cadences
    for topic in (each for each in system.paths.topics if len(each.writers) > 1):
        listeners = {(reader.participant, reader.node) for reader in topic.readers}
        sending = [each for each in topic.writers if each in cadences and is_own(each) and not is_tf(each)]
        sources = [each for each in sending if (each.participant, each.node) not in listeners]
        fast = [each for each in sending if each not in sources and cadences[each].rate >= LOOP_RATE]
        if not (sources and fast):
            continue
        source, echo = (min(side, key=lambda each: cadences[each].first) for side in (sources, fast))
        written, first = sum(each.samples for each in sources), cadences[echo].first
        if first < cadences[source].first or echo.samples < LOOP_FACTOR * written:
            continue
        message = f"{listed(each.owner for each in fast)} both subscribes to {echo.topic_name} and publishes it."
        message += f" It began only after {source.owner} had written, and has sent {echo.samples:,} samples for"
        message += f" {counted(written, 'sample')} of the others, {cadences[echo].rate:,.0f} a second. So it seems to"
        message += " publish its own samples again, in a loop."
        frames = [
            Evidence(cadences[source].first.frame, f"the first sample of {source.owner}"),
            Evidence(first.frame, f"the first sample of {echo.owner}"),
        ]
        yield Problem("warning", fast, frames, message, FIX, start=first.time)


RULE = Check("topic-loop", __doc__, check)
