"""Evidence against the usual causes of a break. Each function returns a frame that refutes its cause, or None.

A frame of 0 means that the evidence is an absence, or is in the frames that the break already cites.
"""

from collections.abc import Iterator

from ... import scan
from ...wire import entities
from ..basics.participants import SECOND, Evidence, Moment, Participant
from ..breaks.announcements import hears_no_group, probes
from ..breaks.base import Break, participant_of, silent_party
from ..breaks.calls import stray_reply
from ..breaks.sizes import ALWAYS_FITS
from ..breaks.strangers import uses_multicast
from ..coverage.links import sources_of
from ..delivery.deliveries import Delivery
from ..delivery.stalls import Stall
from ..identity.hosts import Host
from ..paths.path import Path
from ..system import System
from .routes import failed_route


def _sides(at: Break) -> tuple[Participant, Participant]:
    """Return the sender's participant and the receiver's. A break of one side has the same for both."""
    return participant_of(at.senders[0]), participant_of(silent_party(at))


def _stall(at: Break) -> Stall | None:
    stall: Stall | None = getattr(at.detail, "stall", None)
    return stall


def _delivery(at: Break) -> Delivery | None:
    return at.detail.delivery if isinstance(at.detail, Path) else None


def _still_answers(at: Break) -> Evidence | None:
    stall = _stall(at)
    if stall and stall.behaviour in ("repeats itself", "asks in vain"):
        return Evidence(0, "the reader still answers the HEARTBEATs")
    return None


def _other_answers(system: System, at: Break) -> Iterator[scan.ReaderProxy]:
    """Yield the receiver's readers that have answered a HEARTBEAT of the sender's since the break began."""
    sender, receiver = _sides(at)
    for flow in system.named[receiver].get(sender, ()):
        if isinstance(flow, scan.ReaderProxy) and flow.answered and flow.progress > at.start + SECOND:
            yield flow


def on_one_host(system: System, at: Break) -> Evidence | None:
    sender, receiver = _sides(at)
    is_local = at.receivers and sender in system.host_of and system.host_of[sender] is system.host_of.get(receiver)
    return Evidence(0, "both are on one host") if is_local else None


def needs_own_multicast(system: System, at: Break) -> bool:
    """Whether two participants of one host that never met look for each other by multicast alone."""
    if at.kind != "never-met" or not on_one_host(system, at):
        return False
    a, b = _sides(at)
    return uses_multicast(a) and uses_multicast(b) and not blocked_multicast(system, at)


def _sends_on(at: Break, participant: Participant) -> Moment | None:
    return participant.last if participant.last.time > at.start + SECOND and at.end is None else None


def frozen_process(system: System, at: Break) -> Evidence | None:
    last = _sends_on(at, _sides(at)[1])
    return (
        Evidence(last.frame, f"it still sends at {system.seconds(last.time):.1f} s", "rtps.guidPrefix.src")
        if last
        else None
    )


def _last_sender(_: System, host: Host) -> Participant:
    return max(host.participants, key=lambda participant: participant.last)


def link_down(system: System, at: Break) -> Evidence | None:
    _, receiver = _sides(at)
    host = system.host_of.get(receiver)
    last = _sends_on(at, system.once(_last_sender, host) if host else receiver)
    return (
        Evidence(last.frame, f"that host still sends at {system.seconds(last.time):.1f} s", "ip.src ipv6.src")
        if last
        else None
    )


def firewall(system: System, at: Break) -> Evidence | None:
    sender, receiver = _sides(at)
    if at.kind == "unanswered" and (route := failed_route(system, receiver, sender)):
        return Evidence(route.at.frame, "its host tries to send back, so it has heard the other")
    delivery = _delivery(at)
    for path in system.paths.between.get((sender, receiver), ()) if delivery else ():
        confirmation = path.delivery and path.delivery.confirmation
        is_same_port = delivery and path.delivery and path.delivery.places & delivery.places
        if is_same_port and confirmation and confirmation.time > at.start + SECOND:
            return Evidence(confirmation.frame, f"{path.writer.topic_name or 'a topic'} gets through to the same port")
    return _still_answers(at) if not _uses_multicast(system, at) else None


def _uses_multicast(system: System, at: Break) -> bool:
    if delivery := _delivery(at):
        return any(to.multicast and to.last >= at.start for to in delivery.destinations)
    return at.kind != "discovery-stalled" or getattr(at.detail, "fate", None) in ("multicast", "unseen")


def _unicast_call(system: System, a: Participant, b: Participant) -> Moment | None:
    """Return an announcement that one of the two sent to the other's own port, as it does to a listed peer."""
    for caller, peer in ((a, b), (b, a)):
        ports = {(at.ip, at.socket_port) for at in peer.locators}
        for probe in probes(system, caller):
            if (probe.address, probe.port) in ports and probe.last > peer.seen:
                return probe.last
    return None


def blocked_multicast(system: System, at: Break) -> Evidence | None:
    sender, receiver = _sides(at)
    if at.kind in ("unanswered", "never-met"):
        if hears_no_group(system, sender) and hears_no_group(system, receiver):
            return Evidence(0, "neither listens to a multicast group")
        if at.kind == "never-met" and (call := _unicast_call(system, sender, receiver)):
            return Evidence(call.frame, "one also announces itself to the other by unicast", "ip.dst ipv6.dst")
        is_used = sender.stats.last_multicast or receiver.stats.last_multicast
        return None if is_used and not sender.uses_server else Evidence(0, "they announce themselves by unicast")
    if (at.kind == "stalled" and not _delivery(at)) or not _uses_multicast(system, at):
        return Evidence(0, "these packets go by unicast")
    return None


def is_on_capturing_host(system: System, participant: Participant) -> bool:
    if system.window.hides_nothing or system.host_process(participant):
        return True
    return not sources_of(participant).isdisjoint(system.links.local_addresses)


def lost_answers(system: System, at: Break) -> Evidence | None:
    sender, receiver = _sides(at)
    # On the receiver's own host, the capture shows that its answers leave, and not that they arrive.
    if is_on_capturing_host(system, receiver) and not system.contacts.has_answered(sender, receiver):
        return None
    for proxy in _other_answers(system, at):
        if entities.is_user(proxy.entity) == (at.stage == "receive"):
            return Evidence(proxy.last_frame, "its answers for another writer pass")
    return _still_answers(at)


def size_limit(system: System, at: Break) -> Evidence | None:
    if at.kind == "datagrams-lost":
        return None
    stall, delivery = _stall(at), _delivery(at)
    if stall and stall.behaviour in ("never answered", "fell silent"):
        return Evidence(0, "small HEARTBEATs get no answer either")
    state = delivery and delivery.writer.writer_state
    if state and 0 < state.largest < ALWAYS_FITS // 2 and not (state.ip_fragmented or state.incomplete_datagrams):
        return Evidence(0, f"no sample is larger than {state.largest} bytes")
    return on_one_host(system, at)


def refusal(system: System, at: Break) -> Evidence | None:
    delivery = _delivery(at)
    if delivery and (confirmation := delivery.confirmation):
        return Evidence(confirmation.frame, "the reader has acknowledged samples before", "ACKNACK/bitmapBase")
    sender, receiver = _sides(at)
    if at.kind == "unanswered" and (route := failed_route(system, receiver, sender)):
        return Evidence(route.at.frame, "its host tries to send back, so it has heard the other")
    return None


def full_history(system: System, at: Break) -> Evidence | None:
    delivery = _delivery(at)
    if delivery and not delivery.confirmation:
        return Evidence(0, "it has never acknowledged a sample")
    qos = delivery and delivery.reader.qos
    if delivery and qos and qos.history == "keep_last" and not entities.is_keyed(delivery.reader.entity):
        return Evidence(0, "it keeps only its last samples, so a new one always has room")
    _, receiver = _sides(at)
    return None if _sends_on(at, receiver) or at.end else Evidence(0, "its whole participant is silent")


def loss_before_capture(system: System, at: Break) -> Evidence | None:
    sender, _ = _sides(at)
    if at.kind == "ceased" and not at.detail.missing:
        state = getattr(at.senders[0], "writer_state", None)
        for to in system.destinations[state] if state else ():
            if to.heartbeat_time > at.start + SECOND:
                return Evidence(to.heartbeat_frame, "a later HEARTBEAT offers no newer sample")
    return Evidence(0, "the capture was made on the writer's host") if is_on_capturing_host(system, sender) else None


def idle_writer(system: System, at: Break) -> Evidence | None:
    return Evidence(0, "its HEARTBEATs offer newer samples") if at.detail.missing else None


def blocked_server(system: System, at: Break) -> Evidence | None:
    return stray_reply(system, at.detail)


def unmatched_reply(system: System, at: Break) -> Evidence | None:
    return None if stray_reply(system, at.detail) else Evidence(0, "no reply is on the wire")


def loss_beyond_capture(system: System, at: Break) -> Evidence | None:
    stall = _stall(at)
    return None if stall and stall.behaviour == "asks in vain" else Evidence(0, "the reader asks for none again")
