"""A participant has missed several announcements, though its lease has not run out.

**On the wire.** Nothing at all comes from it for three of its own announcement periods, up to the end of the capture,
while others are heard. It sent no disposal. If the capture began too late to hold its announcement: a peer's built-in
writer asks it in vain for an answer for 10 s.

**Why it matters.** It has probably crashed, frozen or lost its link. Its peers do not know yet, so its nodes and topics
are still listed.

**Not reported.** An expired lease (that is `lease-expired`), a shutdown, a process that has been restarted, a
mere subscriber that `reader-stalled` reports, and
announcements that would not pass the capture point.

**Severity.** Warning.

**Fix.** See whether its process runs and its host answers.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import listed
from ...model import Participant, System
from ...model.contrasts.announcements import MISSED_PERIODS, is_overdue
from ...model.contrasts.restarts import predecessors
from ...model.contrasts.unanswered import vanished_peers
from ...wire import ros
from ..base import Evidence, Problem, grouped, labels_of

_FIX = "See whether its process has crashed or frozen, and whether its host still has its link."


def _only_stalled_readers(system: System) -> set[Participant]:
    """Return the participants that send no samples of their own, and whose silence `reader-stalled` reports."""
    paths = system.paths.all
    stalled = {
        path.reader.participant for path in paths if path.stall and path.stall.to_the_end and not path.stall.doubt
    }
    return stalled - {path.writer.participant for path in paths if path.writer.topic not in ros.COMMON_TOPICS}


def check(system: System) -> Iterator[Problem]:
    yield from _announced(system)
    for silent, peer, stall in vanished_peers(system):
        message = (
            f"{silent.label} on {system.place_of(silent)} has sent nothing since {system.seconds(silent.last.time):.1f}"
            f" s, and no disposal, though {peer.label} has asked it for an answer for {duration(stall.length)}."
        )
        frames = [Evidence(silent.last.frame, "its last packet"), *stall.frames]
        problem = Problem("warning", [silent], frames, message, _FIX, start=silent.last.time, is_symptom=True)
        yield problem.unless(stall.doubt)


def _announced(system: System) -> Iterator[Problem]:
    overdue = [participant for participant in system.participants if is_overdue(system, participant)]
    if not overdue:
        return
    explained = set(predecessors(system).values()) | _only_stalled_readers(system)
    unexplained = (each for each in overdue if each not in explained and len(system.by_prefix[each.prefix]) == 1)
    for silent in grouped(unexplained, lambda participant: system.host_of.get(participant, participant)):
        first, host = min(silent, key=lambda participant: participant.last), system.host_of.get(silent[0])
        message = (
            f"{labels_of(silent)} on {system.place_of(first)} has sent nothing since"
            f" {system.seconds(first.last.time):.1f} s, for {duration(system.window.silence(first))}, though it"
            f" announced itself every {duration(first.period)}. It sent no disposal, and its lease still runs."
        )
        fix = _FIX
        if host and any(other.last.time > silent[-1].last.time + first.period for other in host.participants):
            message += " Others on its host go on."
            fix = "See whether its process has crashed or frozen."
        if nodes := [node for participant in silent for node in participant.nodes]:
            message += f" Its nodes are {listed(nodes, 8)}."
        writers = [end for participant in silent for end in participant.endpoints.values() if end.kind == "writer"]
        frames = [Evidence(participant.last.frame, f"the last packet of {participant.label}") for participant in silent]
        problem = Problem("warning", silent, frames, message, fix, start=first.last.time, culprits=writers)
        unheard = first.last.time + first.period, system.window.until(first)
        yield problem.unless(system.coverage.doubt_of_answers(first, *unheard, MISSED_PERIODS))
