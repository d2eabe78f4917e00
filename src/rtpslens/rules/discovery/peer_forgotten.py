"""After an outage, a Cyclone DDS participant without multicast and its peer meet again late or never.

**On the wire.** The two had met, and one was not heard for longer than a lease. Its packets then pass again, and for
10 s or more they do not meet. The Cyclone DDS participant listens to no multicast group.

**Why it matters.** The link works, and the topics stay dead. One side calls only by multicast, which the other does not
hear. Cyclone DDS calls a listed peer only every 30 s, and from version 11 on gives up on one that does not answer.

**Not reported.** An outage whose end the capture does not show, or a capture that does not show which host made it.
Those are `lease-expired`.

**Severity.** Warning.

**Fix.** List each host as a peer of the other, or turn multicast on.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...model import System
from ...model.breaks.base import Break, participant_of
from ..advice import setting
from ..base import Problem, Symptom, labels_of


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for same in grouped(breaks, lambda at: tuple(system.host_of.get(participant_of(each)) for each in at.parties)):
        deaf = list(dict.fromkeys(participant_of(at.senders[0]) for at in same))
        peers, at = list(dict.fromkeys(participant_of(at.receivers[0]) for at in same)), same[0]
        message = (
            f"{labels_of(deaf)} and {labels_of(peers)} lost each other at {system.seconds(at.start):.1f} s. {at.text}"
            f" Multicast cannot bring them together, since {deaf[0].label} listens to no group."
        )
        fix = (
            f"List each host as a peer of the other{setting('peers', [*peers, *deaf])}, or turn multicast on. For"
            ' Cyclone DDS, shorten Discovery/SPDPInterval, and from version 11 on give each peer PruneDelay="inf".'
        )
        problem = Problem(
            "warning", [*deaf, *peers], at.evidence, message, fix, start=at.start, end=at.end, breaks=same
        )
        yield problem.unless(at.doubt)


RULE = Symptom("peer-forgotten", __doc__, describe, ("parted",))
