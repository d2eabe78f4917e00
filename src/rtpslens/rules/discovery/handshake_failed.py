"""Two secured participants never finish their authentication.

**On the wire.** One repeats its handshake request, or its reply, for 5 s or more, and the other never sends the next
message. The handshake is in clear text, so the finding compares their CAs, and the dates of the certificate and the
permissions with the clock of the one that refuses.

**Why it matters.** They hear each other, and no endpoint ever matches. The reason is only in the refuser's log.

**Not reported.** A handshake that finishes after repeats; a peer that has left.

**Severity.** Error.

**Fix.** Make all identities from one keystore, renew what has expired, and set the clocks.
"""

from collections.abc import Hashable, Iterator

from ...common.grouping import grouped
from ...common.wording import counted
from ...model import System
from ...model.breaks.base import Break
from ...model.breaks.handshakes import reasons
from ..base import Problem, Symptom, labels_of

_UNKNOWN = "Its documents show no reason. Two CAs can have one name, as those of two sros2 keystores do."


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    def hosts(at: Break) -> Hashable:
        return at.detail and frozenset(map(system.host_of.get, (at.detail.sender, at.detail.refuser)))

    for same in grouped(breaks, hosts):
        at, failure, group = same[0], same[0].detail, [each.detail for each in same]
        found = list(reasons(system, failure))
        message = (
            f"{labels_of(each.sender for each in group)} on {system.place_of(failure.sender)} sent its handshake"
            f" {failure.message.kind} {counted(failure.times, 'time')}, and"
            f" {labels_of(each.refuser for each in group)} on {system.place_of(failure.refuser)} never went on."
            f" {' '.join(reason.text for reason in found) or _UNKNOWN}"
        )
        fix = " ".join(dict.fromkeys(reason.fix for reason in found)) or (
            f"Check that both have the very same CA certificates, and read the log of {failure.refuser.label}."
        )
        if failure.is_fragmented and not found:
            fix += " If that log says nothing, check the MTU: IP splits the message, and it may not arrive."
        subjects = list(dict.fromkeys(side for each in group for side in (each.sender, each.refuser)))
        yield Problem("error", subjects, at.evidence, message, fix, start=at.start, breaks=same).unless(at.doubt)


RULE = Symptom("handshake-failed", __doc__, describe, ("handshake",))
