"""A reliable reader stops acknowledging what its writer offers.

**On the wire.** For 5 s of HEARTBEATs, the reader's ACKNACKs stay at or below the writer's last sample, or it sends
none. A matching reader that never answers at all counts too, and so does one that keeps asking for samples and moves on
only when the writer gives them up. In a capture that began too late to hold the reader's announcement, the
writer's repeated HEARTBEATs show that a reliable reader is there.

**Why it matters.** That subscriber gets nothing new, and a keep-all writer blocks once its history is full.

**Not reported.** Best-effort readers, idle writers, HEARTBEATs that want no answer, disabled positive ACKs, a reader
that has left. One that stays silent past its lease is `lease-expired`.

**Severity.** Error if it lasts to the end of the capture, else a warning.

**Fix.** It depends on what the reader does meanwhile. If its whole participant is silent, find why its process does not
run or its host is cut off. If it answers, it runs: it does not take its samples, or they do not reach it.
"""

from collections.abc import Hashable, Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed, sentence
from ...model import System
from ...model.basics.participants import SECOND
from ...model.breaks.base import Break, participant_of
from ...model.breaks.late_capture import Unanswered
from ...model.delivery.stalls import Stall
from ...model.paths.path import Path
from ...wire import ros
from ..base import Problem, Severity, Symptom, labels_of
from .fragment_loss import lacks_fragments


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    stalls = [at for at in breaks if at.kind == "stalled" and at.detail.stall and not lacks_fragments(at)]
    silences = {at.senders[0]: at for at in breaks if at.kind == "silent"}
    stalls += [stall for at in silences.values() for stall in stalls_of_subscriber(system, at)]
    yield from _unknown_readers(system, [at for at in stalls if isinstance(at.detail, Unanswered)])

    def reader_of(at: Break) -> Hashable:
        participant = participant_of(at.receivers[0])
        return (
            (system.process_of.get(participant, participant), bool(at.doubt)) if isinstance(at.detail, Path) else None
        )

    for group in grouped(stalls, reader_of):
        # The message leaves out `ros_discovery_info` if a topic of the user's has stalled too.
        of_user = [each for each in group if each.detail.reader.topic != ros.GRAPH_TOPIC]
        at = max(group, key=lambda each: (each.end is None, each in of_user, each.detail.stall.length))
        named = of_user if at in of_user else group
        path, readers = at.detail, list(dict.fromkeys(each.receivers[0] for each in group))
        participant = path.reader.participant
        message = f"{sentence(listed((each.receivers[0].label for each in named), 2))}"
        message += f" on {system.place_of(participant)} {_symptom(path, path.stall)}"
        if at.end is None and not participant.disposed and participant.last.time < at.start + SECOND:
            message += " Its whole participant is silent."
        severity: Severity = "warning" if at.end else "error"
        fix = "Find what held up that process, or its link, for that time." if at.end else ""
        silent = filter(None, (silences.get(participant_of(reader)) for reader in readers))
        problem = Problem(severity, readers, at.evidence, message, fix, (), at.start, at.end)
        problem.breaks = [at, *group, *silent]
        yield problem.unless(at.doubt)


def stalls_of_subscriber(system: System, silence: Break) -> list[Break]:
    """Return the stalls of a silent participant that only subscribes.

    They describe its silence fully, so no other finding is needed.
    """
    participant = silence.senders[0]
    paths = [path for path in system.paths.all if participant in (path.writer.participant, path.reader.participant)]
    if any(path.writer.participant is participant and not ros.is_stock(path.writer.topic or "") for path in paths):
        return []
    own = (path for path in paths if path.reader.participant is participant)
    return [at for path in own for at in path.breaks if at.kind == "stalled" and at.is_fatal and not at.source]


def _unknown_readers(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for group in grouped(breaks, lambda at: (at.receivers[0], at.doubt)):
        writers, (_, receiver, port, stall) = [at.senders[0] for at in group], group[0].detail
        message = (
            f"For {duration(stall.length)}, no reader in {receiver.label} on {system.place_of(receiver)} has answered"
            f" the HEARTBEATs that go to its port {port} from {labels_of(writers)}."
        )
        problem = Problem("warning", [receiver, *writers], stall.frames, message, "", start=stall.start, breaks=group)
        yield problem.unless(stall.doubt)


def _symptom(path: Path, stall: Stall) -> str:
    writer, length = path.writer.participant.label, duration(stall.length)
    if stall.behaviour == "never answered":
        return f"never answered the HEARTBEATs of {writer} in {length}."
    if not stall.to_the_end:
        return f"acknowledged nothing for {length}, and then went on."
    if stall.behaviour == "asks in vain":
        return f"has kept asking {writer} for samples for {length}, and has acknowledged none."
    return f"has acknowledged nothing past sample {stall.acknowledged:,} for {length}, while {writer} offers more."


RULE = Symptom("reader-stalled", __doc__, describe, ("stalled", "silent"))
