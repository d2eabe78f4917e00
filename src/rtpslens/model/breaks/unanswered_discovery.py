"""Discovery that goes unanswered: one participant keeps addressing another, which never addresses it."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ... import scan
from ...wire import entities
from ..basics.participants import SECOND, Moment, Participant, is_client
from ..coverage.links import IcmpError, sources_of
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT, DISCOVERY_TIMEOUT, LEAST_REPEATS, STALL_TIMEOUT
from .strangers import cannot_talk, has_addressed, may_share_memory


class UnansweredDiscovery(Record, frozen=True):
    """`caller` has heard `silent` and keeps addressing it, and `silent` never names `caller`."""

    caller: Participant
    silent: Participant
    first: Moment
    last: Moment
    selective: bool
    """Whether the silent participant does hear others on the caller's host.

    If so, no firewall blocks that whole host.
    """
    lives_on: bool
    """Whether the capture shows the silent participant running for long enough to answer.

    If not, it may have ended without a disposal.
    """


def _addressed_peers(system: Observations) -> Iterator[tuple[Participant, Participant]]:
    """Yield each participant with each peer that it has addressed, and that announced itself."""
    for caller, named in list(system.named.items()):
        for peer in named if caller in system.host_of else ():
            if peer.heard_directly and (system.remote(caller, peer) or not _may_answer_unseen(system, caller, peer)):
                yield caller, peer


def _may_answer_unseen(system: Observations, caller: Participant, peer: Participant) -> bool:
    is_known = caller.has_whole_announcement and peer.has_whole_announcement and peer in system.host_of
    return not is_known or may_share_memory(caller, peer) or system.one_process(caller, peer)


def unanswered_discoveries(system: Observations) -> Iterator[UnansweredDiscovery]:
    for caller, silent in _addressed_peers(system):
        if _never_hears(system, silent, caller) and (call := _call(system, caller, silent)):
            yield call


def unheard_answers(system: Observations) -> Iterator[UnansweredDiscovery]:
    """Yield the calls to a participant that has heard the caller, but whose host sends the caller no unicast at all."""
    for caller, silent in _addressed_peers(system):
        if has_addressed(system, silent, caller) or not system.remote(caller, silent):
            continue
        has_heard = caller in system.named[silent] or system.contacts.has_answered(caller, silent)
        if has_heard and not system.links.last_unicast(sources_of(silent), sources_of(caller)):
            call = _call(system, caller, silent)
            if call and call.lives_on and call.last.time - call.first.time >= STALL_TIMEOUT:
                yield call


def _never_hears(system: Observations, silent: Participant, caller: Participant) -> bool:
    contacts = system.contacts
    if caller.uses_server or silent.uses_server:
        # A client takes its server's prefix from its settings, so only an answer shows that it hears the server.
        return caller.is_server and is_client(silent) and not contacts.has_answered(silent, caller)
    is_heard = caller in system.named[silent] or contacts.has_heard(silent, caller)
    # Between two hosts, `unheard_answers` judges a participant that is heard only by multicast.
    is_multicast_only = system.remote(caller, silent) and contacts.has_answered(caller, silent)
    return not (is_heard or is_multicast_only or cannot_talk(caller, silent))


def _call(system: Observations, caller: Participant, silent: Participant) -> UnansweredDiscovery | None:
    named = system.contacts.named
    asking = [flow for flow in named[caller][silent] if flow.writer_state.entity in entities.SEDP_WRITERS]
    if sum(flow.count if isinstance(flow, scan.ReaderProxy) else flow.heartbeats for flow in asking) < LEAST_REPEATS:
        return None
    first = min(Moment(flow.first, flow.first_frame) for flow in asking)
    last = max(Moment(flow.last, flow.last_frame) for flow in asking)
    if last.time - first.time < SECOND:
        return None
    others = (other for other in named[silent] if other is not caller)
    selective = any(system.host_of.get(other) is system.host_of[caller] for other in others)
    timeout = DISCOVERY_TIMEOUT if selective else ANSWER_TIMEOUT
    lives_on = system.window.between(first.time, min(last.time + ANSWER_TIMEOUT, silent.last.time)) >= timeout
    # With unicast discovery alone, all that it sends after its first announcements may go where the capture is not.
    out_of_sight = not silent.disposed and not silent.stats.last_multicast and last.time - first.time >= timeout
    # If it had ended instead, that would be a fault too: its lease has run out, and it said no goodbye.
    lives_on = lives_on or (out_of_sight and last.time - first.time >= DISCOVERY_TIMEOUT - SECOND)
    return UnansweredDiscovery(caller, silent, first, last, selective, lives_on) if lives_on or out_of_sight else None


def rejection_of(system: Observations, participant: Participant) -> IcmpError | None:
    """Return an ICMP error by which a firewall refuses the packets to a participant's discovery port."""
    errors = system.links.icmp_errors
    locators = participant.data.discovery_unicast if participant.data else ()
    drawn = (error for at in locators for error in errors.get(at.ip or "", ()) if error.port == at.port)
    return next((error for error in drawn if error.reason in ("prohibited", "port closed") and error.times > 1), None)


def doubt_of(system: Observations, call: UnansweredDiscovery) -> str | None:
    """Return why the answer may have been sent, although the capture does not hold it."""
    if call.silent.is_secured or call.caller.is_secured:
        return "the capture cannot read all that they sent"
    # A caller that had got an answer by an unseen way would not go on calling for so long.
    has_given_up_soon = call.last.time - call.first.time < DISCOVERY_TIMEOUT or call.caller.uses_server
    if has_given_up_soon and not system.coverage.path(call.silent, call.caller):
        return f"the capture shows no unicast of any kind from {system.place_of(call.silent)} to the caller"
    return system.coverage.doubt_of_answers(call.silent, call.first.time, call.last.time, LEAST_REPEATS)
