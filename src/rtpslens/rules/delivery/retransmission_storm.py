"""A writer spends much of its bandwidth on sending the same samples again.

**On the wire.** Readers keep asking for the same samples, and for 5 s or more resends are over a fifth
of the writer's bytes.

**Why it matters.** The link is full though little is published, which causes more loss.

**Not reported.** One copy for each reader or locator, history for a late joiner, repeated announcements, copies in the
capture.

**Severity.** Warning.

**Fix.** Cure the loss, which is often IP fragments. Add flow control, and send sensor data best effort.
"""

from collections.abc import Iterator

from ...common.units import size
from ...common.wording import listed, sentence
from ...model import System
from ...model.load import longest_busy_period
from ..advice import setting
from ..base import Problem

#: Seconds. A burst of loss is repaired sooner.
LEAST_SECONDS = 5
#: Above this share of a writer's bytes, the link carries resends instead of new data.
LEAST_SHARE = 0.2
#: Repeated requests. Fewer are ordinary repair on a lossy link.
LEAST_REPEATS = 5


def check(system: System) -> Iterator[Problem]:
    for writer, deliveries in list(system.deliveries.items()):
        if writer.writer_state is None:
            continue
        storm = longest_busy_period(writer.writer_state.resent, lambda resent, total: resent > LEAST_SHARE * total)
        if storm is None or storm.seconds < LEAST_SECONDS:
            continue
        if asking := [d for d in deliveries.values() if d.proxy and d.proxy.repeats >= LEAST_REPEATS]:
            message = (
                f"{sentence(writer.label)} resent {size(storm.amount / storm.seconds)} a second for {storm.seconds} s,"
            )
            message += f" because {listed(d.reader.owner for d in asking)} keeps asking for the same samples."
            fix = (
                f"Cure the loss: keep messages within the"
                f" MTU{setting('message size', [writer.participant])}, and limit the"
            )
            fix += f" rate{setting('flow control', [writer.participant])}. Send sensor data best effort."
            frames = [writer.writer_state.resend_frame, storm.start.frame, storm.end.frame]
            yield Problem("warning", [writer, *(d.reader for d in asking)], frames, message, fix, is_symptom=True)
