"""A new participant came back with the prefix of an old one.

**On the wire.** A prefix is announced again after its disposal; or its announcement names another process; or its
sequence numbers and HEARTBEAT counts start again.

**Why it matters.** Peers that have not yet dropped the old participant believe that the new one is the old one. They
discard its samples as already seen, until its sequence numbers pass the old ones.

**Not reported.** Resends, reordering, SPDP's fixed sequence number, a change of locators, a Discovery Server's fixed
prefix.

**Severity.** Error if a peer goes on acknowledging the old numbers. Warning if the prefix returns within the lease
with no disposal. Info after a disposal or the lease's end.

**Fix.** Let the library generate the prefix (Fast DDS 2.10.2 or later, or 2.6.8). Otherwise shorten the lease, and
wait it out before a restart.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Evidence, Participant, System
from ...model.delivery.misled import misled_peers
from ..base import SEVERITIES, UNDELIVERED, Cause, Problem


def check(system: System) -> Iterator[Problem]:
    for participants in system.by_prefix.values():
        returns = [
            _judge(system, old, new)
            for old in participants[:-1]
            if (new := system.successor(old)) and old.clock == new.clock and not new.is_server
            if new.restart and new.restart.cause != "locators"
        ]
        if returns:
            worst = min(returns, key=lambda problem: SEVERITIES.index(problem.severity))
            if len(returns) > 1:
                worst.message += f" The prefix came back {counted(len(returns), 'time')} in all."
            worst.culprits = participants if worst.severity != "info" else ()
            yield worst


def _judge(system: System, old: Participant, new: Participant) -> Problem:
    assert new.restart
    before, after = new.restart.frames
    frames = [
        Evidence(before, "the old participant", "rtps.guidPrefix.src"),
        Evidence(after, "a new participant with the same prefix", "rtps.guidPrefix.src"),
    ]
    gap = max(new.seen.time - old.last.time, 0)
    fix = (
        "Remove the configured prefix, so that each start gets a new one; or restart only once the lease has run out."
        if new.decoded.layout == "configured"
        else "Use a version that never repeats a prefix (Fast DDS 2.10.2 or later, or 2.6.8); or shorten the lease."
    )
    back = f"{new.label} on {system.place_of(new)} came back as a new participant, {duration(gap)} after"
    if old.disposed:
        return Problem(
            "info", [new], frames, f"{back} its disposal. A peer that missed that takes it for the old one.", fix
        )
    if old.lease is not None and gap > old.lease:
        return Problem("info", [new], frames, f"{back} its last packet, when its lease had run out.", fix)
    message = f"{back} its last packet, with no disposal"
    message += f" and within its lease of {duration(old.lease)}." if old.lease else "."
    misled = misled_peers(system, system.coverage, old, new)
    if not misled:
        message += " Peers that knew the old one may drop its samples."
        return Problem("warning", [new], frames, message, fix)
    peers = listed(peer.label for peer in misled)
    message += (
        f" Its sequence numbers start again, but {peers} still acknowledges the old ones, and so drops its samples."
    )
    return Problem("error", [new], [*frames, *misled.values()], message, fix)


RULE = Cause(
    "guid-reused", __doc__, check, ("misled", "unanswered", "discovery-stalled", *UNDELIVERED), stands_alone=True
)
