"""A participant has missed several announcements, though its lease has not run out.

**On the wire.** Nothing at all comes from it for three of its own announcement periods, up to the end of the capture,
while others are heard. It sent no disposal. Two periods are enough if samples are still sent to it. 5 s are enough if
its host says by ICMP that its port is closed, or if rtpslens recorded on its host and saw its process end then, and
not in the capture's last 3 s. 5 s are also enough if a regular flow of its own ended at that moment, and it misses an
announcement or leaves HEARTBEATs unanswered.
If the capture began too late to hold its announcement: a peer's built-in writer asks it for an answer for 10 s, and
gets none; or a regular flow ended with its last packet, and it stays silent for 7 to 9 s.

**Why it matters.** It has probably crashed, frozen or lost its link. Its peers do not know yet, so its nodes and topics
are still listed. If it left a call or a goal unanswered, the finding names that.

**Not reported.** An expired lease (that is `lease-expired`), a shutdown, a process that has been restarted, a mere
subscriber that `reader-stalled` reports, and announcements that would not pass the capture point.

**Severity.** Warning.

**Fix.** See whether its process runs and its host answers.
"""

from collections.abc import Hashable, Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...model import System
from ...model.breaks.base import Break, participant_of
from ...model.breaks.presence import has_exited
from ..base import Problem, Symptom, is_singular, labels_of, nodes_sentence
from ..delivery.reader_stalled import stalls_of_subscriber
from ..ros.interrupted import with_interrupted_call


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    def place(at: Break) -> Hashable:
        participant = participant_of(at.senders[0])
        return None if stalls_of_subscriber(system, at) else (system.host_of.get(participant, participant), at.doubt)

    for group in grouped(sorted(breaks, key=lambda at: at.start), place):
        at, silent = group[0], [participant_of(each.senders[0]) for each in group]
        first = silent[0]
        is_one = is_singular(silent)
        has, it = ("has", "it") if is_one else ("have", first.label)
        message = f"{labels_of(silent)} on {system.place_of(first)} {has} sent nothing since"
        message += f" {system.seconds(at.start):.1f} s, for {duration(system.window.silence(first))}"
        if at.detail:
            peer, stall = at.detail
            message += f", though {peer.label} has asked {it} for an answer for {duration(stall.length)}."
            message += " It sent no disposal."
        elif has_exited(system, first):
            message += ". Its process" if is_one else f". The process of {it}"
            message += " has ended. It sent no disposal, and its lease still runs."
        else:
            message += f", though {it} announced itself every {duration(first.period)}."
            message += " It sent no disposal, and its lease still runs."
        message += nodes_sentence(silent)
        frames = [evidence for each in group for evidence in each.evidence]
        problem = Problem("warning", silent, frames, message, "", start=at.start, breaks=group)
        yield with_interrupted_call(system, first, problem).unless(at.doubt)


RULE = Symptom("participant-silent", __doc__, describe, ("silent",))
