"""A writer spends much of its bandwidth on sending the same samples again.

**On the wire.** Readers keep asking for the same samples, and for 5 s or more resends are over a fifth
of the writer's bytes.

**Why it matters.** The link is full though little is published, which causes more loss.

**Not reported.** One copy for each reader or locator, history for a late joiner, repeated announcements, copies in the
capture.

**Severity.** Warning.

**Fix.** Cure the loss. If the samples pass the capture point and are still asked for, raise the receiver's socket
buffer. Otherwise keep messages within the MTU, and limit the rate. Best effort is no cure: it loses those samples.
"""

from collections.abc import Iterator

from ...common.units import size
from ...common.wording import listed, sentence
from ...model import Evidence, System
from ...model.basics.participants import SECOND
from ...model.delivery.load import resend_storm
from ..advice import larger_receive_buffer, setting
from ..base import Problem

#: Seconds. A burst of loss is repaired sooner.
LEAST_SECONDS = 5
#: Above this share of a writer's bytes, the link carries resends instead of new data.
LEAST_SHARE = 0.2
#: Repeated requests. Fewer are ordinary repair on a lossy link.
LEAST_REPEATS = 5


def check(system: System) -> Iterator[Problem]:
    for writer, deliveries in list(system.deliveries.items()):
        storm = resend_storm(writer, deliveries.values(), LEAST_SHARE, LEAST_REPEATS)
        if storm is None or (period := storm.period).seconds < LEAST_SECONDS:
            continue
        message = f"{sentence(writer.label)} resent {size(period.amount / period.seconds)} a second for"
        message += f" {period.seconds} s, because {listed(reader.owner for reader in storm.readers)} keeps asking"
        message += " for the same samples."
        sender = [writer.participant]
        smaller = f"keep messages within the MTU{setting('message size', sender)}"
        smaller += f" and limit the rate{setting('flow control', sender)}."
        if storm.is_lost_beyond:
            buffer = larger_receive_buffer(reader.participant for reader in storm.readers)
            fix = "The samples are lost beyond the capture point. If `nstat -az UdpRcvbufErrors` grows on the reader's"
            fix += f" host, {buffer}. If not, the link loses them: {smaller}"
        else:
            fix = f"Packets are lost before the capture point. Check the link, {smaller}"
        frames = [Evidence(period.start.frame, "the storm begins"), Evidence(period.end.frame, "its last second")]
        lasts = writer.last.time - period.end.time < LEAST_SECONDS * SECOND // 2
        end = None if lasts else period.end.time
        subjects = [writer, *storm.readers]
        yield Problem("warning", subjects, frames, message, fix, (), period.start.time, end, is_symptom=True)
