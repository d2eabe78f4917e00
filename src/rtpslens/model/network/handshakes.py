"""DDS Security handshakes that never finish, and what the documents in them show."""

from collections.abc import Iterator
from datetime import datetime, timezone
from typing import NamedTuple

from ...wire import entities, security
from ..participants import SECOND, Moment, Participant
from ..system import System
from .calls import LEAST_CALLS
from .strangers import ANSWER_TIMEOUT


class FailedHandshake(NamedTuple):
    """`sender` repeats a message of the handshake, and `refuser` never sends the next."""

    sender: Participant
    refuser: Participant
    message: security.Handshake
    first: Moment
    last: Moment
    times: int


class Reason(NamedTuple):
    text: str
    fix: str


def failed_handshakes(system: System) -> Iterator[FailedHandshake]:
    for sender in system.participants:
        for (prefix, kind), (message, first) in sender.handshakes.items():
            if kind == "final" or not (refusers := system.by_prefix.get(prefix)):
                continue
            refuser = refusers[-1]
            following = "reply" if kind == "request" else "final"
            if (sender.prefix, following) in refuser.handshakes or system.contacts.has_answered(sender, refuser):
                continue
            sent = [
                destination
                for destination in system.destinations_of(sender, entities.HANDSHAKE_WRITER)
                if refuser in system.contacts.receivers(destination)
            ]
            last = max((Moment(each.last, each.last_frame) for each in sent), default=first)
            times = max((each.data for each in sent), default=0)
            waited = system.window.between(first.time, min(last.time + ANSWER_TIMEOUT, refuser.last.time))
            if times >= LEAST_CALLS and waited >= 2 * ANSWER_TIMEOUT:
                yield FailedHandshake(sender, refuser, message, first, last, times)


def reasons(failure: FailedHandshake) -> Iterator[Reason]:
    """Yield what the refuser can hold against the sender's documents."""
    sender, refuser = failure.sender, failure.refuser
    ours, theirs = (security.authorities(each.data) if each.data else {} for each in (sender, refuser))
    for purpose in ours:
        if ours[purpose] != theirs.get(purpose, ours[purpose]):
            text = f"Their {purpose} CAs differ: {ours[purpose]} and {theirs[purpose]}."
            yield Reason(text, "Make all identities and permissions in one keystore, and copy them to each host.")
    # The dates count by the refuser's own clock, which its announcement's time stamp shows.
    stamp = refuser.announcement_stamp if refuser.announcement_stamp >= 0 else failure.first.time
    now = datetime.fromtimestamp(stamp // SECOND, timezone.utc)
    for document, (start, end) in security.validities(failure.message).items():
        if not start <= now <= end:
            text = (
                f"The {document} is valid from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC, and the clock of"
                f" {refuser.label} reads {now:%Y-%m-%d %H:%M}."
            )
            yield Reason(text, "Set the clocks before the nodes start." if now < start else f"Renew the {document}.")
