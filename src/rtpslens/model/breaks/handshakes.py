"""DDS Security handshakes that never finish, and what the documents in them show."""

from collections.abc import Iterator
from datetime import datetime, timezone

from msgspec import Struct as Record

from ...wire import entities, security
from ...wire.primitives import ip_text
from ..basics.participants import SECOND, Moment, Participant
from ..coverage.links import sources_of
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT, LEAST_REPEATS, STALL_TIMEOUT
from .strangers import have_talked, strangers


class FailedHandshake(Record, frozen=True):
    """`sender` repeats a message of the handshake, and `refuser` never sends the next."""

    sender: Participant
    refuser: Participant
    message: security.Handshake
    first: Moment
    last: Moment
    times: int
    address: str
    """Where the message is sent."""
    is_fragmented: bool


class Reason(Record, frozen=True):
    text: str
    fix: str


def failed_handshakes(system: Observations) -> Iterator[FailedHandshake]:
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
            if times >= LEAST_REPEATS and waited >= STALL_TIMEOUT:
                address, is_fragmented = ip_text(sent[0].address), sent[0].writer_state.ip_fragmented > 0
                yield FailedHandshake(sender, refuser, message, first, last, times, address, is_fragmented)


def reasons(system: Observations, failure: FailedHandshake) -> Iterator[Reason]:
    """Yield the reasons for which the refuser may reject the sender's certificate or permissions, and whether the
    message fails to arrive.
    """
    sender, refuser = failure.sender, failure.refuser
    for source in sources_of(sender):
        counts = system.links.packets_by_capture(source, failure.address)
        if failure.is_fragmented and counts and counts[0] - counts[-1] >= failure.times:
            text = f"IP splits the message, and only {counts[-1]} of {counts[0]} packets show in the other capture."
            yield Reason(text, "Correct the path's MTU, and let IP fragments through.")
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
                f"The {document} is valid from {start:%Y-%m-%d %H:%M:%S} to {end:%Y-%m-%d %H:%M:%S} UTC, and the clock"
                f" of {refuser.label} reads {now:%Y-%m-%d %H:%M:%S}."
            )
            yield Reason(text, "Set the clocks before the nodes start." if now < start else f"Renew the {document}.")


def fruitless_handshakes(system: Observations) -> Iterator[tuple[Participant, Participant, Moment]]:
    """Yield two participants that finished their handshake and then exchanged nothing, with the handshake's last
    message.
    """
    for sender in system.participants:
        for (prefix, kind), (_, at) in sender.handshakes.items():
            if kind == "final" and (receivers := system.by_prefix.get(prefix)):
                pair = strangers([sender], receivers[-1:])
                waited = min(sender.last, pair.b.last).time - at.time
                is_hidden = sender.stats.encrypted or pair.b.stats.encrypted
                if waited >= ANSWER_TIMEOUT and not is_hidden and not have_talked(system, pair):
                    yield sender, pair.b, at
