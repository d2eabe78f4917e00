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

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import listed, sentence
from ...model import Endpoint, Participant, System
from ...model.basics.participants import SECOND
from ...model.contrasts.unanswered import unanswered_writers
from ...model.delivery.stalls import Stall
from ...model.paths.path import Path
from ..advice import setting
from ..base import Problem, grouped, labels_of
from ..explanations import ruled_out, working_topics

_TAKE = "Check that the application takes its samples: a reader whose history or queue is full accepts no more."


def check(system: System) -> Iterator[Problem]:
    yield from _known_readers(system)
    yield from _unknown_readers(system)


def _unknown_readers(system: System) -> Iterator[Problem]:
    for group in grouped(unanswered_writers(system), lambda each: (each.receiver, each.stall.doubt)):
        writers, (_, receiver, port, stall) = [each.writer for each in group], group[0]
        message = (
            f"For {duration(stall.length)}, no reader in {receiver.label} on {system.place_of(receiver)} has answered"
            f" the HEARTBEATs that go to its port {port} from {labels_of(writers)}."
        )
        fix = (
            f"Check that port {port} is open, and the ports for its answers, and that the process is not blocked. A"
            " capture on both hosts that starts before the programs tells which."
        )
        subjects: list[Participant | Endpoint] = [receiver, *writers]
        problem = Problem("warning", subjects, stall.frames, message, fix, start=stall.start, is_symptom=True)
        yield problem.unless(stall.doubt)


def _known_readers(system: System) -> Iterator[Problem]:
    stalled = [(path, path.stall) for path in system.paths.all if path.stall]

    def reader_of(item: tuple[Path, Stall]) -> object:
        path, stall = item
        return system.process_of.get(path.reader.participant, path.reader.participant), bool(stall.doubt)

    for group in grouped(stalled, reader_of):
        stall, path = max(((stall, path) for path, stall in group), key=_gravity)
        readers = list(dict.fromkeys(path.reader for path, _ in group))
        participant = path.reader.participant
        is_silent = stall.to_the_end and not participant.disposed and participant.last.time < stall.start + SECOND
        message = f"{sentence(listed((reader.label for reader in readers), 2))} on {system.place_of(participant)}"
        message += f" {_symptom(path, stall)}"
        if is_silent:
            message += " Its whole participant is silent."
        yield Problem(
            "error" if stall.to_the_end else "warning",
            readers,
            stall.frames,
            message,
            _fix(system, path, stall, is_silent),
            ruled_out(system, path, "receive", stall.start) if stall.to_the_end else (),
            stall.start,
            stall.end,
            culprits=[participant] if is_silent else readers,
            is_symptom=True,
            peers=[path.writer],
        ).unless(stall.doubt)


def _gravity(item: tuple[Stall, Path]) -> tuple[bool, int]:
    stall, _ = item
    return stall.to_the_end, stall.length


def _symptom(path: Path, stall: Stall) -> str:
    writer, length = path.writer.participant.label, duration(stall.length)
    if stall.behaviour == "never answered":
        return f"never answered the HEARTBEATs of {writer} in {length}."
    if not stall.to_the_end:
        return f"acknowledged nothing for {length}, and then went on."
    if stall.behaviour == "asks in vain":
        return f"has kept asking {writer} for samples for {length}, and has acknowledged none."
    return f"has acknowledged nothing past sample {stall.acknowledged:,} for {length}, while {writer} offers more."


def _fix(system: System, path: Path, stall: Stall, is_silent: bool) -> str:
    """Advice that names no cause which the reader's own traffic refutes."""
    if is_silent:
        return "Find whether that process is frozen or dead, or its host has lost the network."
    if stall.behaviour == "repeats itself":
        return f"The reader runs and gets the HEARTBEATs. {_TAKE}"
    if stall.behaviour == "asks in vain":
        buffer = setting("receive buffer", [path.reader.participant])
        return (
            "The reader runs and gets the HEARTBEATs, but not the samples. Capture on its host to see whether they"
            f" arrive there. If they do, check its receive buffer{buffer} and its largest message size. {_TAKE}"
        )
    if working_topics(system, path, stall.start):
        return "Other topics of that participant work, so look at this reader: its own ports, its callback and its log."
    if not stall.to_the_end:
        return "Find what held up that process, or its link, for that time."
    if stall.behaviour == "never answered":
        return (
            "Its participant runs, so check that the user ports, which are not those of discovery, are open both ways,"
            " and look in its log for a refused match."
        )
    return (
        "Its participant still sends, and the ports were open until then. Either its receive thread is blocked, by a"
        " callback or by a reader that is full, or packets no longer reach it. A capture on its host tells which."
    )
