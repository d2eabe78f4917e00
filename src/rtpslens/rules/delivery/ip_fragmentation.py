"""IP splits RTPS datagrams that are larger than the link's MTU, and some never come whole.

**On the wire.** IP fragments, of which some are missing. A datagram of 64 kB is about 45 packets at an MTU of 1,500.

**Why it matters.** One lost packet loses the whole datagram, and its other fragments fill the kernel's reassembly
buffer for 30 s. On Wi-Fi, large topics freeze for seconds.

**Not reported.** Split datagrams that all come whole; a capture filter that drops every later fragment (that is
`capture-loss`); large datagrams on loopback, which are not split.

**Severity.** Warning.

**Fix.** Set the largest message to about 1,400 bytes. Raise `net.ipv4.ipfrag_high_thresh`, and lower
`net.ipv4.ipfrag_time`.
"""

from collections.abc import Iterator

from ...common.wording import counted
from ...model import Endpoint, System
from ...model.breaks.base import Break
from ...model.thresholds import LEAST_INCOMPLETE
from ..advice import setting
from ..base import Problem, Symptom


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for at in breaks:
        writer, lost = at.senders[0], at.detail.incomplete_datagrams
        if isinstance(writer, Endpoint) and lost >= LEAST_INCOMPLETE and not system.coverage.filters_fragments:
            message = f"IP splits the datagrams of {writer.topic_name or writer.label}."
            message += f" {counted(lost, 'datagram')} never came whole."
            fix = f"Set the largest message to about 1,400 bytes{setting('message size', [writer.participant])}."
            fix += " On the receiver, raise net.ipv4.ipfrag_high_thresh and lower net.ipv4.ipfrag_time."
            details = []
            if (failures := system.window.host_state(writer.participant).reassembly_failures) and failures.growth:
                details = [f"IP reassembly failed {counted(failures.growth, 'time')} on the capturing host."]
            problem = Problem(
                "warning", [writer], at.evidence[:1], message, fix, details, at.start, at.end, breaks=[at]
            )
            yield problem.unless(at.doubt)


RULE = Symptom("ip-fragmentation", __doc__, describe, ("incomplete-datagrams",))
