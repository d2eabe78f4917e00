"""RTPS datagrams are larger than the link's MTU, so IP splits them.

**On the wire.** IP fragments. A datagram of 64 kB is about 45 packets at an MTU of 1,500.

**Why it matters.** One lost packet loses the whole datagram, and its other fragments fill the kernel's reassembly
buffer for 30 s. On Wi-Fi, large topics freeze for seconds.

**Not reported.** A capture filter that drops every later fragment (that is `capture-loss`); large datagrams on
loopback, which are not split.

**Severity.** Info. Warning if datagrams stay incomplete.

**Fix.** Set the largest message to about 1,400 bytes. Raise `net.ipv4.ipfrag_high_thresh`, and lower
`net.ipv4.ipfrag_time`.
"""

from collections.abc import Iterator

from ...common.wording import counted, listed
from ...model import Evidence, System
from ..advice import setting
from ..base import Problem

#: The capture's own end leaves one datagram incomplete.
LEAST_INCOMPLETE = 2


def check(system: System) -> Iterator[Problem]:
    if system.coverage.filters_fragments:
        return
    whole = {}
    for writer in system.endpoints:
        pieces = system.fragmentation(writer)
        if pieces.incomplete_datagrams >= LEAST_INCOMPLETE:
            message = f"IP splits the datagrams of {writer.topic_name or writer.label}."
            message += f" {counted(pieces.incomplete_datagrams, 'datagram')} never came whole."
            fix = f"Set the largest message to about 1,400 bytes{setting('message size', [writer.participant])}."
            fix += " On the receiver, raise net.ipv4.ipfrag_high_thresh and lower net.ipv4.ipfrag_time."
            yield Problem(
                "warning",
                [writer],
                pieces.evidence[:1],
                message,
                fix,
                (),
                pieces.start,
                pieces.end,
                [writer],
                is_symptom=True,
            ).unless(pieces.doubt)
        elif pieces.whole_datagram_frame:
            whole[writer] = Evidence(pieces.whole_datagram_frame, "the last IP fragment of a datagram")
    if whole:
        message = f"IP splits the datagrams of {listed(writer.topic_name or writer.label for writer in whole)}."
        message += " That works on a clean link; on a lossy one, each lost packet loses a whole datagram."
        fix = "If the link loses packets, set the largest message to about 1,400 bytes"
        fix += f"{setting('message size', (writer.participant for writer in whole))}."
        start = min(writer.seen.time for writer in whole)
        yield Problem("info", list(whole), list(whole.values()), message, fix, start=start)
