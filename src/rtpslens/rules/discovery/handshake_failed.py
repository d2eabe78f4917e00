"""Two secured participants never finish their authentication.

**On the wire.** One repeats its handshake request, or its reply, for 5 s or more, and the other never sends the next
message. The handshake is in clear text, so the finding compares their CAs, and the dates of the certificate and the
permissions with the clock of the one that refuses.

**Why it matters.** They hear each other, and no endpoint ever matches. The reason is only in the refuser's log.

**Not reported.** A handshake that finishes after repeats; a peer that has left.

**Severity.** Error.

**Fix.** Make all identities from one keystore, renew what has expired, and set the clocks.
"""

from collections.abc import Iterator

from ...common.wording import counted
from ...model import System
from ...model.contrasts.handshakes import failed_handshakes, reasons
from ..base import Evidence, Problem, announcements, grouped, labels_of

_UNKNOWN = "Its documents show no reason. Two CAs can have one name, as those of two sros2 keystores do."


def check(system: System) -> Iterator[Problem]:
    host_of = system.host_of.get
    for group in grouped(failed_handshakes(system), lambda each: frozenset(map(host_of, (each.sender, each.refuser)))):
        failure = group[0]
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
        frames = [
            Evidence(failure.first.frame, f"the first handshake {failure.message.kind}"),
            Evidence(failure.last.frame, "its last repeat"),
            *announcements([failure.refuser]),
        ]
        problem = Problem(
            "error", subjects, frames, message, fix, start=failure.first.time, culprits=subjects, is_symptom=True
        )
        unseen = (
            None if system.coverage.path(failure.refuser, failure.sender) else "the capture shows only one direction"
        )
        yield problem.unless(
            unseen
            or system.coverage.doubt_of_answers(failure.refuser, failure.first.time, failure.last.time, failure.times)
        )
