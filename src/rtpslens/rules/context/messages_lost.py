"""Fast DDS's own count shows how many messages never reached the capture point.

**On the wire.** Most Fast DDS builds end each message with a statistics submessage, which numbers the messages and the
bytes sent to each locator. A gap in those numbers is an exact count of what was lost, for best-effort data and for
discovery too.

**Why it matters.** It measures the link, whatever the topics and their QoS. A message can also be lost in the sender,
whose socket was full, or by the capture.

**Not reported.** Multicast, TCP, a capture that cuts messages short, and a sender that uses several sockets, whose
numbers are not consecutive on any one.

**Severity.** Info.

**Fix.** Look at the link, and at `ip -s link` and `nstat UdpSndbufErrors` on the sender.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import size
from ...common.wording import counted
from ...model import Evidence, System
from ...model.breaks.numbering import message_losses, messages_sent
from ..base import Check, Problem

FIX = "Look at the link, and at `ip -s link` and `nstat UdpSndbufErrors` on the sender."


def check(system: System) -> Iterator[Problem]:
    losses = list(message_losses(system))
    totals = messages_sent(system) if losses else {}
    for group in grouped(losses, lambda loss: (loss.source, loss.target)):
        first, last = min(group, key=lambda loss: loss.start), max(loss.last_gap for loss in group)
        lost, sent = sum(loss.lost for loss in group), totals[first.source, first.target]
        senders = list(dict.fromkeys(loss.sender for loss in group))
        message = (
            f"By Fast DDS's own count, {lost:,} of {counted(sent, 'message')} ({lost / sent:.1%}) from {first.source}"
            f" to {first.target} never reached the capture point. They held {size(sum(loss.size for loss in group))}."
        )
        frames = [Evidence(first.first_gap_frame, "the first gap in the count"), Evidence(last.frame, "the last gap")]
        details = [
            f"{loss.sender.label} to port {loss.port}: {counted(loss.lost, 'message')}, {size(loss.size)}"
            for loss in group[:16]
        ]
        problem = Problem("info", senders, frames, message, FIX, details, first.start, last.time)
        yield problem.unless(system.coverage.doubt(first.sender, start=first.start, end=last.time))


RULE = Check("messages-lost", __doc__, check, can_follow=True)
