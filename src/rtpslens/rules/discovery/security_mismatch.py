"""Participants of one domain differ on DDS Security.

**On the wire.** Some announce an identity token and some do not, or secured ones announce different attributes from
their governance documents or different permissions CAs. Neither kind answers the other.

**Why it matters.** A secured participant ignores a plain one. The `ros2` command, started without the security
variables, then lists nothing.

**Not reported.** Governance that allows unauthenticated participants, where the two do talk.

**Severity.** Warning.

**Fix.** Give the plain participant an identity, or use one governance document and one CA everywhere.
"""

from collections.abc import Iterator
from operator import ne

from ...model import Participant, System
from ...model.breaks.base import announcements
from ...model.breaks.handshakes import failed_handshakes
from ...model.breaks.strangers import Strangers, have_talked, unlike_groups
from ...model.thresholds import ANSWER_TIMEOUT
from ...wire import security
from ..base import Cause, Problem, labels_of


def _protection(participant: Participant) -> tuple[bool, bytes | None] | None:
    data = participant.data
    return (data.secured, security.protection(data) if data.secured else None) if data and data.whole else None


def _permissions_authority(participant: Participant) -> str | None:
    return security.authorities(participant.data).get("permissions") if participant.data else None


def check(system: System) -> Iterator[Problem]:
    if not any(participant.is_secured for participant in system.participants):
        return
    yield from _two_authorities(system)
    for pair in unlike_groups(system.participants, _protection, ne):
        pair = pair if pair.a.is_secured else pair.swapped()
        if pair.overlap < ANSWER_TIMEOUT or not pair.a.together(pair.b) or have_talked(system, pair):
            continue
        if not pair.b.is_secured:
            yield _plain(system, pair)
        elif not _shake_hands(pair):
            message = (
                f"{labels_of(pair.here)} and {labels_of(pair.there)} announce different protection settings, so they"
                " never start a handshake."
            )
            yield _problem(pair, message, "Give all of them the same governance document.")


def _two_authorities(system: System) -> Iterator[Problem]:
    """Report participants that authenticate each other, and then refuse each other's permissions."""
    unfinished = {failure.sender for failure in failed_handshakes(system)}
    for pair in unlike_groups(system.participants, _permissions_authority, ne):
        if _shake_hands(pair) and unfinished.isdisjoint([*pair.here, *pair.there]) and not have_talked(system, pair):
            message = (
                f"{labels_of(pair.here)} and {labels_of(pair.there)} trust different permissions CAs,"
                f" {_permissions_authority(pair.a)} and {_permissions_authority(pair.b)}, so each refuses the other."
            )
            yield _problem(pair, message, "Sign all permissions and governance documents with one CA.")


def _shake_hands(pair: Strangers) -> bool:
    sides = ((pair.here, pair.there), (pair.there, pair.here))
    return any(
        not {other.prefix for other in others}.isdisjoint(prefix for each in side for prefix, _ in each.handshakes)
        for side, others in sides
    )


def _plain(system: System, pair: Strangers) -> Problem:
    message = (
        f"{labels_of(pair.there)} on {system.place_of(pair.b)} does not use DDS Security, and is shut out by"
        f" {labels_of(pair.here)}, which does."
    )
    fix = "Give it an identity from the same CA, or set allow_unauthenticated_participants in the governance document."
    if pair.b.is_ros:
        fix = (
            "Start it with ROS_SECURITY_ENABLE=true, the same ROS_SECURITY_KEYSTORE and an enclave of that keystore"
            " (for the ros2 command: ROS_SECURITY_ENCLAVE_OVERRIDE, then `ros2 daemon stop`)."
        )
    return _problem(pair, message, fix)


def _problem(pair: Strangers, message: str, fix: str) -> Problem:
    frames = announcements([pair.b, pair.a])
    return Problem(
        "warning",
        [*pair.there, *pair.here],
        frames,
        message,
        fix,
        start=pair.since,
        culprits=pair.there,
        peers=pair.here,
    )


RULE = Cause("security-mismatch", __doc__, check, ("never-met", "unanswered", "handshake"))
