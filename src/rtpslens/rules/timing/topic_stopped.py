"""A steady flow ceased, while its writer lives on and a reader waits.

**On the wire.** A writer sent samples at an even pace, and then none for more than five of its periods and more than
1 s, up to the end. Its participant goes on sending other messages, and its HEARTBEATs offer nothing newer.

**Why it matters.** DDS reports nothing, since the endpoints still match. Readers go on with their last sample.

**Not reported.** Flows that come in bursts, such as `/cmd_vel` or an action's feedback; the last 3 s before a clean
shutdown; a writer whose readers have left or have a filter; a participant that died.

**Severity.** Info, since a program may have sent all that it has. Warning if the writer announces a deadline.

**Fix.** Look at the publishing program: its timer, its input or its driver stopped.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import listed
from ...model import Endpoint, System
from ...model.basics.participants import SECOND
from ...model.timing.cadence import Gap
from ..base import Evidence, Problem, Severity, grouped
from .doubt import doubt_of_silence

FIX = "If it should go on, look at the publishing program: its timer, its input or its driver stopped."


def _stops(system: System) -> Iterator[tuple[Endpoint, Gap]]:
    for writer in system.timing.cadences:
        gap = system.timing.ceased(writer)
        if gap and not gap.missing and writer.participant.last.time > gap.start.time + SECOND:
            yield writer, gap


def _together(system: System, stops: list[tuple[Endpoint, Gap]]) -> Problem:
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
    frames = [Evidence(first.participant.last.frame, "its participant still sends")]
    frames += [Evidence(silence.start.frame, f"the last sample of {writer.topic_name}") for writer, silence in stops]
    has_deadline = bool(first.qos and first.qos.deadline)
    severity: Severity = "warning" if has_deadline else "info"
    problem = Problem(severity, writers, frames, message, FIX, details, start=gap.start.time, is_symptom=has_deadline)
    return problem.unless(doubt_of_silence(system, first, gap))


def check(system: System) -> Iterator[Problem]:
    def cause(stop: tuple[Endpoint, Gap]) -> tuple[object, ...]:
        writer, gap = stop
        return writer.participant, writer.node, writer.qos and writer.qos.deadline, round(gap.start.time / SECOND)

    for stops in grouped(_stops(system), cause):
        yield _together(system, stops)
