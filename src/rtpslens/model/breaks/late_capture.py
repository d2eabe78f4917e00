"""HEARTBEATs that go unanswered, in a capture that began after their receivers were announced."""

from typing import NamedTuple

from msgspec.structs import replace

from ... import scan
from ...wire import entities, vendors
from ..basics.participants import SECOND, Endpoint, Participant
from ..delivery.stalls import Stall
from ..observations import Observations
from ..thresholds import DISCOVERY_TIMEOUT, LEAST_BACKLOG, STALL_TIMEOUT


class Unanswered(NamedTuple):
    writer: Endpoint
    receiver: Participant
    port: int
    stall: Stall


def unanswered_writer(system: Observations, writer: Endpoint) -> Unanswered | None:
    """Judge a writer whose HEARTBEATs all go to one participant, when the capture shows no reader there that answers
    them.
    """
    state = writer.writer_state
    if not (state and state.demands and entities.is_user(state.entity)):
        return None
    destinations = system.destinations[state]
    receivers = {receiver for to in destinations for receiver in system.contacts.receivers(to)}
    if len(receivers) != 1 or system.proxies[state] or any(to.multicast for to in destinations):
        return None
    receiver = receivers.pop()
    if not system.remote(writer.participant, receiver) or system.coverage.knows("reader", receiver):
        return None
    if writer.participant.restart or receiver.restart or not _waits_for_it(writer, state, destinations):
        return None
    stall = system.stalls.unanswered(destinations, receiver, 0, system.window.until(receiver), STALL_TIMEOUT)
    if stall is None:
        return None
    doubt = stall.doubt
    if not _repeats_heartbeats(destinations) or _has_unseen_peers(system, writer.participant):
        doubt = doubt or "the capture lacks the reader's announcement, and a best-effort reader owes no answer"
    if not system.coverage.path(receiver, writer.participant):
        doubt = doubt or "the capture shows no unicast of any kind from that host to the writer's"
    return Unanswered(writer, receiver, destinations[0].port, replace(stall, doubt=doubt))


def vanished_peers(system: Observations) -> dict[Participant, tuple[Participant, Stall]]:
    """Return each participant that fell silent before the capture saw its announcement, with a peer that still sends
    to it.
    """
    unknown = {each for each in system.participants if not (each.data or each.disposed or system.successor(each))}
    found: dict[Participant, tuple[Participant, Stall]] = {}
    for peer, named in list(system.named.items()):
        for silent in [each for each in named if each in unknown and each not in found and system.remote(each, peer)]:
            sent = (flow for flow in named[silent] if isinstance(flow, scan.WriterDestination))
            built_in = (flow for flow in sent if not entities.is_user(flow.writer_state.entity))
            since, until = silent.last.time + SECOND, system.window.until(silent)
            stalls = (system.stalls.unanswered([to], silent, since, until, DISCOVERY_TIMEOUT) for to in built_in)
            if system.coverage.path(silent, peer) and (stall := next(filter(None, stalls), None)):
                found[silent] = peer, stall
    return found


def _repeats_heartbeats(destinations: list[scan.WriterDestination]) -> bool:
    """Whether most HEARTBEATs come with no new sample. A writer repeats them only while a reliable reader is behind."""
    return any(to.heartbeats > 3 * to.data // 2 + LEAST_BACKLOG for to in destinations)


def _waits_for_it(writer: Endpoint, state: scan.WriterState, destinations: list[scan.WriterDestination]) -> bool:
    # Fast DDS sends HEARTBEATs to best-effort readers too, and names the receiver only if it serves no other.
    if writer.participant.vendor_id == vendors.FAST_DDS and not any(to.target and to.heartbeats for to in destinations):
        return False
    return state.offered - state.available >= LEAST_BACKLOG or not state.seen.count


def _has_unseen_peers(system: Observations, sender: Participant) -> bool:
    """Whether the writer may be waiting for a reliable reader on a host whose traffic with it the capture does not
    see.
    """
    return len({system.host_of[sender], *system.coverage.hosts_in_sight(sender)}) < len(system.hosts)
