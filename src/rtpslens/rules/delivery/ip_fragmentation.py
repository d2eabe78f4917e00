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
from ...model import Endpoint, System
from ..advice import setting
from ..base import Problem, grouped

#: The capture's own end tears one.
LEAST_TORN = 2


def _is_torn(writer: Endpoint) -> bool:
    return writer.writer_state is not None and writer.writer_state.incomplete_datagrams >= LEAST_TORN


def check(system: System) -> Iterator[Problem]:
    if system.coverage.filters_fragments:
        return
    writers = [
        e for e in system.endpoints if e.writer_state is not None and (e.writer_state.ip_fragmented or _is_torn(e))
    ]
    for group in grouped(writers, lambda writer: writer if _is_torn(writer) else "whole"):
        writer_states = [writer.writer_state for writer in group if writer.writer_state]
        message = f"IP splits the datagrams of {listed(writer.topic_name or writer.label for writer in group)}."
        fix = f"Set the largest message to about 1,400 bytes{setting('message size', (w.participant for w in group))}."
        if _is_torn(group[0]):
            message += f" {counted(writer_states[0].incomplete_datagrams, 'datagram')} never came whole."
            fix += " On the receiver, raise net.ipv4.ipfrag_high_thresh and lower net.ipv4.ipfrag_time."
            problem = Problem(
                "warning",
                group,
                [writer_states[0].incomplete_datagram_frame],
                message,
                fix,
                culprits=group,
                is_symptom=True,
            )
            yield problem.unless(system.coverage.flaw)
        else:
            message += " That works on a clean link; on a lossy one, each lost packet loses a whole datagram."
            yield Problem(
                "info", group, [writer_state.ip_fragmented_frame for writer_state in writer_states], message, fix
            )
