"""A NAT changes the address or the port to which messages were sent.

**On the wire.** Fast DDS's statistics submessage names the locator that a message was sent to, and the packet arrives
with another destination.

**Why it matters.** This is not a fault. But peers can reach a participant behind the NAT only if it announces the
outside address, and only on the ports that are forwarded.

**Not reported.** Senders that add no statistics submessage; a NAT that changes only the source.

**Severity.** Info.

**Fix.** None is needed if data arrives. Otherwise announce the outside address, and forward every announced port.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...model import Evidence, System
from ...model.breaks.numbering import translations
from ..advice import setting
from ..base import Check, Problem, labels_of


def check(system: System) -> Iterator[Problem]:
    for group in grouped(translations(system), lambda translation: translation.intended):
        first, senders = group[0], list(dict.fromkeys(translation.sender for translation in group))
        receivers = list(dict.fromkeys(translation.receiver for translation in group if translation.receiver))
        message = (
            f"A NAT redirects the messages that {labels_of(senders)} sends to {first.intended_socket}: they arrive for"
            f" {first.actual_socket}."
        )
        fix = (
            "None is needed if data arrives. Otherwise forward every announced port, and announce the outside"
            f" address{setting('external address', receivers)}."
        )
        frames = [
            Evidence(
                first.first.frame,
                "its statistics submessage names another destination than its IP header",
                "ip.dst ipv6.dst",
            )
        ]
        yield Problem("info", receivers or senders, frames, message, fix, start=first.first.time)


RULE = Check("address-translated", __doc__, check)
