"""A writer and a reader of one topic are in different domains.

**On the wire.** Their participants' domain ids or domain tags differ. If the capture shows no endpoints, a participant
that is alone in its domain while others run is noted. All the topics that the same domains divide make one finding.

**Why it matters.** For each side, the other node does not exist.

**Not reported.** Domains that each have their own writer; the topics that every ROS 2 node has; Discovery Server
clients, for which the domain id does not count; a process that is in both domains, as a bridge is.

**Severity.** Info. Warning if the reader's only writer is in the other domain, or if a `ros2` command finds no node
in its own.

**Fix.** Use one `ROS_DOMAIN_ID` and one domain tag, then `ros2 daemon stop`.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Participant, System
from ...model.basics.participants import concurrent
from ...model.breaks.base import announcements, participant_of
from ...model.breaks.domains import is_divided
from ..base import Cause, Problem, labels_of
from ..settings import settings_of
from .mismatches import Mismatch, mismatches, starved

FIX = "If they should talk, give both the same domain id (ROS_DOMAIN_ID) and tag, then run `ros2 daemon stop`."
#: An endpoint's announcement does not name its domain, but the port that it goes to depends on it.
_FIELD = "PID_DOMAIN_TAG PID_DOMAIN_ID udp.dstport"


def _domain(participant: Participant) -> str:
    tag = participant.data.domain_tag if participant.data else ""
    return f"domain {participant.domain}" + (f' with tag "{tag}"' if tag else "")


def _participants(mismatch: Mismatch) -> list[Participant]:
    return [endpoint.participant for endpoint in (*mismatch.writers, *mismatch.readers)]


def _sides(mismatch: Mismatch) -> str:
    written, read = (
        listed(_domain(each.participant) for each in side) for side in (mismatch.writers, mismatch.readers)
    )
    return f"cannot meet: it is written in {written}, and read in {read}."


def _divide(system: System, group: list[Mismatch]) -> Problem:
    """Return one problem for all the topics that the same domains divide."""
    starving = [each for each in group if starved(system, each)]
    first, *others = starving or group
    if starving:
        problem = first.problem("warning", f"{_sides(first)} The reader has no other writer.", FIX, field=_FIELD)
    else:
        problem = first.problem("info", _sides(first), FIX, field=_FIELD)
    writers, readers = (
        [each for mismatch in (first, *others) for each in getattr(mismatch, side)] for side in ("writers", "readers")
    )
    problem.subjects = [*writers, *readers]
    if problem.culprits:
        problem.culprits, problem.peers = writers, readers
    topics = list(dict.fromkeys(str(each.writers[0].topic_name) for each in (first, *group)))
    if topics[1:]:
        problem.message += f" The same divide cuts {listed(topics[1:], 6)}."
        problem.details = [f"{each.who} {_sides(each)}" for each in group if each is not first]
    sides = first.writers[0].participant, first.readers[0].participant
    problem.details = [*settings_of(system, sides, "ROS_DOMAIN_ID"), *problem.details]
    return problem


def check(system: System) -> Iterator[Problem]:
    named: set[Participant] = set()
    divided = mismatches(system, lambda pairing: is_divided(system, pairing), lambda each: starved(system, each))
    for group in grouped(divided, lambda each: (each.talking, frozenset(map(_domain, _participants(each))))):
        named.update(participant for each in group for participant in _participants(each))
        yield _divide(system, group)
    for at in (at for at in system.breaks if at.kind == "alone" and named.isdisjoint(at.senders)):
        tools, nodes = ([*map(participant_of, side)] for side in (at.senders, at.receivers))
        named.update(tools, nodes)
        message = f"{at.text} There are nodes in {listed(map(_domain, nodes))}: {labels_of(nodes)}."
        details = settings_of(system, [tools[0], nodes[0]], "ROS_DOMAIN_ID")
        yield Problem("warning", tools, at.evidence, message, FIX, details, at.start, breaks=[at])
    known = [
        participant
        for participant in system.participants
        if participant.data and participant.domain is not None and not participant.uses_server
    ]
    domains = grouped(concurrent(known, _domain), _domain)
    if loners := [
        participants[0]
        for participants in domains
        if (len(participants) == 1 or all(each.is_tool for each in participants)) and named.isdisjoint(participants)
    ]:
        message = f"{listed(f'{participant.label} is alone in {_domain(participant)}' for participant in loners)}."
        if shared := [_domain(participants[0]) for participants in domains if len(participants) > 1]:
            message += f" Others share {listed(shared)}."
        details = settings_of(system, loners, "ROS_DOMAIN_ID")
        yield Problem("info", loners, announcements(loners, _FIELD), message, FIX, details)


RULE = Cause("domain-mismatch", __doc__, check, ("mismatch", "alone"))
