"""A steady flow stopped, while its writer still runs and a reader waits.

**On the wire.** A writer sent samples at an even pace, and then none for more than five of its periods and more than 1
s, up to the end. Its participant goes on sending other messages, and its HEARTBEATs offer nothing newer. A ROS 2 topic
with an uneven rate has stopped after 20 samples or more, once it is silent for three times its longest gap, and for 5
s.

**Why it matters.** DDS reports nothing, since the endpoints still match. Readers go on with their last sample.

**Not reported.** Flows that come in bursts, such as `/cmd_vel` or an action's feedback, unless their node also stopped
answering calls; the last 3 s before a clean shutdown; a writer whose readers have left or have a filter; a participant
that died.

**Severity.** Warning if the flow was meant to go on: its writer is a ROS 2 node's or has a deadline, other flows of
that program go on, or it has been silent for far longer than it ran. Otherwise info, since a program may have sent all
that it has. An uneven flow is a warning only if it is a sensor's.

**Fix.** Look at the publishing program: its timer, its input or its driver stopped. The finding names an input that
stopped just before. If all of a node's outputs stop together, look for a callback that blocks its executor.
"""

from collections.abc import Hashable, Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed
from ...model import Endpoint, Evidence, System
from ...model.basics.participants import SECOND
from ...model.breaks.base import Break
from ...model.contrasts.stops import any_output_goes_on, stopped_input
from ...model.thresholds import ONSET
from ...model.timing.cadence import Gap
from ..base import Problem, Severity, Symptom

FIX = "If it should go on, look at the publishing program: its timer, its input or its driver stopped."


def _together(system: System, breaks: list[Break]) -> Problem:
    stops: list[tuple[Endpoint, Gap]] = [(writer, at.detail) for at in breaks for writer in _writers(at)]
    writers = [writer for writer, _ in stops]
    first, gap = min(stops, key=lambda stop: stop[1])
    message = (
        f"{first.owner} stopped sending {listed(writer.topic_name or '' for writer in writers)}"
        f" at {system.seconds(gap.start.time):.1f} s, and lived on."
    )
    details = [
        f"{writer.topic_name} ran at {system.timing.rate([writer]) or 0:,.1f} Hz, and then a reader waited"
        f" for {duration(silence.length)}."
        for writer, silence in stops
    ]
    frames = [Evidence(first.participant.last.frame, "its participant still sends", "rtps.guidPrefix.src")]
    frames += [
        Evidence(silence.start.frame, f"the last sample of {writer.topic_name}", "silence") for writer, silence in stops
    ]
    fix = ""
    if feed := stopped_input(system, first, gap):
        message += f" Its input {feed.topic_name} from {feed.owner} stopped just before."
        fix = f"Look at {feed.owner} first, since {first.owner} may only be waiting for {feed.topic_name}."
    elif len(writers) > 1 and first.node and not any_output_goes_on(system, first, breaks[-1].start):
        message += " All its outputs stopped together, while its DDS threads still run."
        fix = (
            f"Look for a callback that blocks the executor of {first.owner}, such as a service call that it waits for,"
            " a lock or a device. `py-spy dump` or `gdb -p` shows where its threads wait."
        )
    severity: Severity = "warning" if any(at.harm == "stopped" for at in breaks) else "info"
    problem = Problem(
        severity,
        writers,
        frames,
        message,
        fix if fix or severity == "warning" else FIX,
        details,
        start=gap.start.time,
        breaks=breaks,
    )
    return problem.unless(breaks[0].doubt)


def _writers(at: Break) -> list[Endpoint]:
    return [party for party in at.senders if isinstance(party, Endpoint)]


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    def node(at: Break) -> Hashable:
        """Count only the flows that stopped while their node kept running, and whose HEARTBEATs offered no newer
        sample.
        """
        (writer,) = _writers(at)
        if at.receivers or at.detail.missing or writer.participant.last.time <= at.start + SECOND:
            return None
        return writer.participant, writer.node

    for same in grouped(sorted(breaks, key=lambda at: at.start), node):
        together = [same[0]]
        for at in same[1:]:
            # A flow stopped at some time before its next sample was due.
            due = min(each.start + system.timing.cadences[_writers(each)[0]].period for each in together)
            if at.start > due + ONSET:
                yield _together(system, together)
                together = []
            together.append(at)
        yield _together(system, together)


RULE = Symptom("topic-stopped", __doc__, describe, ("ceased",))
