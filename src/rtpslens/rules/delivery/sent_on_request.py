"""A writer sends a sample only when its reader asks for it, so each sample waits for a HEARTBEAT.

**On the wire.** A reliable reader has to ask for nine in ten of the samples, and the capture holds each of those only
once, after the request. The capture was made on the writer's host, so no earlier copy was lost before it.

**Why it matters.** Every sample arrives, but up to one period of HEARTBEATs late, and several at a time.

**Not reported.** A capture on another host, where a first copy that is always lost looks the same.

**Severity.** Warning.

**Fix.** Make the writer push its samples, or shorten its period of HEARTBEATs.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed, sentence
from ...model import System
from ...model.contrasts.refutations import loss_before_capture
from ...model.paths.repairs import heartbeat_period, is_pulled
from ..advice import setting
from ..base import Cause, Problem


def check(system: System) -> Iterator[Problem]:
    repaired = (at for at in system.breaks if at.kind == "repaired")
    pulled = (at for at in repaired if is_pulled(at.detail.delivery) and loss_before_capture(system, at))
    for group in grouped(pulled, lambda at: at.detail.writer.participant):
        first, writers = group[0], list(dict.fromkeys(at.detail.writer for at in group))
        message = (
            f"{sentence(writers[0].owner)} sends the samples of {listed(each.topic_name or '' for each in writers)}"
        )
        message += f" only when {first.detail.reader.owner} asks for them. No packet is lost."
        if period := heartbeat_period(first.detail.delivery):
            message += f" A reader asks only after a HEARTBEAT, which comes every {duration(period)} on average."
        fix = f"Make the writer push its samples{setting('push', [writers[0].participant])}, or shorten its"
        fix += " period of HEARTBEATs."
        yield Problem("warning", writers, first.evidence, message, fix, [first.text], first.start, breaks=group)


RULE = Cause("sent-on-request", __doc__, check, ("repaired",))
