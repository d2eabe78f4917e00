"""A writer spends much of its bandwidth on sending the same samples again.

**On the wire.** Readers keep asking for the same samples, and for 5 s or more resends are over a fifth
of the writer's bytes.

**Why it matters.** The link is full though little is published, which causes more loss.

**Not reported.** One copy for each reader or locator, history for a late joiner, repeated announcements, copies in the
capture.

**Severity.** Warning.

**Fix.** Remove the cause of the loss. If the samples pass the capture point and are still asked for, or the capture
was made on the writer's host, look at the receiver's socket buffer first. Otherwise keep messages within the MTU, and
limit the rate. Best effort does not help: it loses those samples.
"""

from collections.abc import Iterator

from ...common.units import duration, size
from ...common.wording import listed, sentence
from ...model import Endpoint, System
from ...model.breaks.base import Break, participant_of
from ...model.contrasts.delays import transfer_of
from ...model.contrasts.refutations import loss_before_capture
from ..advice import larger_receive_buffer, setting
from ..base import Problem, Symptom


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for at in breaks:
        writer, storm, period = at.senders[0], at.detail, at.detail.period
        message = f"{sentence(writer.label)} resent {size(period.amount / period.seconds)} a second for"
        message += f" {period.seconds} s, because {listed(reader.owner for reader in storm.readers)} keeps asking"
        message += " for the same samples."
        sender = [participant_of(writer)]
        smaller = f"keep messages within the MTU{setting('message size', sender)}"
        smaller += f" and limit the rate{setting('flow control', sender)}."
        buffer = larger_receive_buffer(reader.participant for reader in storm.readers)
        overflow = f"If `nstat -az UdpRcvbufErrors` grows on the reader's host, {buffer}."
        if isinstance(writer, Endpoint) and (transfer := transfer_of(system, writer)):
            message += (
                f" A sample takes at least {duration(transfer.time)} on the link, so the reader may be asking for"
            )
            message += " fragments that are still on their way."
            fix = f"Compress the samples or make them smaller, or use a faster link. {overflow}"
        elif storm.is_lost_beyond:
            fix = f"The samples are lost beyond the capture point. {overflow} If not, the link loses them: {smaller}"
        elif loss_before_capture(system, at):  # the capture was made on the writer's host, which refutes that
            fix = f"{overflow} If not, the writer's host or the link loses them: {smaller}"
        else:
            fix = f"Packets are lost before the capture point. Check the link, {smaller}"
        yield Problem("warning", at.parties, at.evidence, message, fix, (), at.start, at.end, breaks=[at])


RULE = Symptom("retransmission-storm", __doc__, describe, ("storm",))
