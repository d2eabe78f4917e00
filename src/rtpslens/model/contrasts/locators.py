"""Participants that announce an address at which their peers do not reach them."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ... import scan
from ...wire import entities
from ...wire.primitives import ip_text
from ..basics.addresses import is_container, is_loopback, names_a_machine, network_of
from ..basics.participants import SECOND, Moment, Participant
from ..breaks.announcements import Probe
from ..breaks.base import Break, participant_of
from ..breaks.numbering import translations
from ..breaks.unanswered_discovery import doubt_of, unanswered_discoveries
from ..coverage.links import sources_of
from ..system import System
from ..thresholds import ANSWER_TIMEOUT, LEAST_REPEATS


class WrongAddress(Record, frozen=True):
    participant: Participant
    peer: Participant
    reason: str
    """What is wrong with the announced addresses, as the rest of a sentence that starts with the participant."""
    since: Moment
    unanswered: Moment
    """The last packet that one of the two participants sent without getting an answer."""
    doubt: str | None
    moved: int | None = None
    """If the participant at first sent from an announced address: the last time that it did."""


class DoubledSamples(Record, frozen=True):
    participant: Participant
    first_copies: dict[str, Moment]
    """The first sample that went to each of the participant's addresses."""


def announced_addresses(participant: Participant) -> list[str]:
    return sorted({ip for locator in participant.locators if (ip := locator.ip)})


def address_fault(system: System, participant: Participant, peer: Participant) -> str | None:
    """Say what is wrong with a participant's announced addresses, as seen from a peer on another host."""
    announced = announced_addresses(participant)
    listed, sources = set(filter(names_a_machine, announced)), sources_of(participant)
    if announced and all(map(is_loopback, announced)):
        return "announces only a loopback address"
    if listed and sources and listed.isdisjoint(sources):
        return f"announces {', '.join(sorted(listed))}, but its packets come from {', '.join(sorted(sources))}"
    outermost = system.links.outermost_source(sources, sources_of(peer))
    if listed and outermost and outermost not in listed:
        return f"announces {', '.join(sorted(listed))}, but its packets arrive from {outermost}"
    peer_networks = set(map(network_of, sources_of(peer)))
    if listed and all(map(is_container, listed)) and peer_networks.isdisjoint(map(network_of, listed)):
        return f"announces only {', '.join(sorted(listed))}, an address on a container bridge that the peer is not on"
    return None


def wrong_addresses(system: System) -> list[WrongAddress]:
    """Return each participant with each peer that cannot reach it because of the address that it announces."""
    found = {(each.participant, each.peer): each for each in _unanswered_heartbeats(system)}
    behind_nat = {translation.receiver: translation for translation in translations(system)}
    for call in unanswered_discoveries(system):
        for participant, peer in ((call.caller, call.silent), (call.silent, call.caller)):
            reason = address_fault(system, participant, peer)
            nat = behind_nat.get(participant)
            if not reason and nat and nat.intended not in announced_addresses(participant):
                reason = f"is reached through a NAT at {nat.intended}, but announces only its inside address"
            if reason and (call.lives_on or participant is call.caller):
                wrong = WrongAddress(participant, peer, reason, call.first, call.last, doubt_of(system, call))
                found.setdefault((participant, peer), wrong)
    for wrong in (*_sent_to_loopback(system), *clients_out_of_reach(system)):
        found.setdefault((wrong.participant, wrong.peer), wrong)
    return list(found.values())


def running_servers(system: System, at: Break) -> Iterator[tuple[Participant, Probe]]:
    """Yield the Discovery Servers that ran where a client called in vain, each with those calls."""
    for probe in at.detail:
        for server in system.contacts.listeners.get((probe.address, probe.port), ()):
            shared = min(server.last.time, probe.last.time) - max(server.seen.time, probe.first.time)
            if server.is_server and shared >= ANSWER_TIMEOUT:
                yield server, probe


def clients_out_of_reach(system: System) -> list[WrongAddress]:
    """Find the clients whose calls come to a running Discovery Server from an address that they do not announce."""
    return system.once(_clients_out_of_reach)


def _clients_out_of_reach(system: System) -> list[WrongAddress]:
    found = []
    for at in (at for at in system.breaks if at.kind == "no-server"):
        client = participant_of(at.senders[0])
        announced = sorted(filter(names_a_machine, announced_addresses(client)))
        for server, probe in running_servers(system, at):
            source = system.links.outermost_source(sources_of(client), [probe.address])
            if announced and source and source not in announced:
                reason = f"announces {', '.join(announced)}, but its packets arrive from {source}"
                found.append(WrongAddress(client, server, reason, probe.first, probe.last, None))
    return found


def _sent_to_loopback(system: System) -> Iterator[WrongAddress]:
    """Find those that announce only loopback, and to which a remote peer sends no answer or no sample that is due.

    Discovery can work all the same, since OpenDDS has it sent to a multicast group.
    """
    unmet = (at for at in system.breaks if at.kind in ("stalled", "not-sent") and at.is_fatal and at.receivers)
    for at in sorted(unmet, key=lambda at: at.start):
        writer, reader = participant_of(at.senders[0]), participant_of(at.receivers[0])
        participant, peer = (writer, reader) if at.kind == "stalled" else (reader, writer)
        addresses, flows = announced_addresses(participant), system.named[peer].get(participant, ())
        has_sent = any(entities.is_user(flow.writer_state.entity) for flow in flows)
        if addresses and all(map(is_loopback, addresses)) and system.remote(participant, peer) and not has_sent:
            first, last = (Moment(at.start, evidence.frame) for evidence in (at.evidence[0], at.evidence[-1]))
            yield WrongAddress(participant, peer, address_fault(system, participant, peer) or "", first, last, None)


def _unanswered_heartbeats(system: System) -> Iterator[WrongAddress]:
    """Find the participants that send from an address which they do not announce, and answer nothing from then on."""
    strays = {participant: stray for participant in system.participants if (stray := _stray_source(participant))}
    if not strays:
        return
    for peer, named in list(system.contacts.named.items()):
        for participant in list(named):
            if participant in strays and system.remote(participant, peer):
                yield from filter(None, [_unreached(system, participant, peer, strays[participant])])


def _stray_source(participant: Participant) -> scan.SourceAddress | None:
    """Return the first source address that is in none of the locators, if the announced addresses were no longer
    used by then.
    """
    listed = set(filter(names_a_machine, announced_addresses(participant)))
    sources = [
        (source, address in listed)
        for source in participant.source_addresses
        if not source.relayed and names_a_machine(address := ip_text(source.address))
    ]
    last_listed = max((source.last for source, is_listed in sources if is_listed), default=0)
    strays = [source for source, is_listed in sources if not is_listed and source.last > last_listed + ANSWER_TIMEOUT]
    return min(strays, key=lambda source: source.first) if listed and strays else None


def _unreached(
    system: System, participant: Participant, peer: Participant, stray: scan.SourceAddress
) -> WrongAddress | None:
    named, since = system.contacts.named, stray.first
    answers = (flow for flow in named[participant].get(peer, ()) if isinstance(flow, scan.ReaderProxy))
    if any(proxy.answered and proxy.last >= since for proxy in answers):
        return None
    address, announced = ip_text(stray.address), announced_addresses(participant)
    sent = [flow for flow in named[peer][participant] if isinstance(flow, scan.WriterDestination)]
    late = [
        destination
        for destination in sent
        if min(destination.last, participant.last.time) >= max(since, destination.first) + ANSWER_TIMEOUT
    ]
    if not late or any(destination.address == stray.address for destination in sent):
        return None
    unmet = any(
        destination.heartbeats >= LEAST_REPEATS
        and destination.heartbeat_time > since + SECOND
        and (not system.contacts.has_answered(participant, peer) or _demanded_since(destination, since))
        for destination in late
    )
    if not unmet and not any(ip in system.links.unanswered_arp for ip in announced):
        return None
    reason = address_fault(system, participant, peer) or ""
    moved = max(
        (
            each.last
            for each in participant.source_addresses
            if ip_text(each.address) in announced and names_a_machine(ip_text(each.address))
        ),
        default=None,
    )
    if moved:
        reason = f"sends from {address} since {system.seconds(since):.1f} s, and still announces {', '.join(announced)}"
    last = max(Moment(destination.last, destination.last_frame) for destination in late)
    doubt = None if system.coverage.path(participant, peer) else "the capture shows no unicast from it to that peer"
    return WrongAddress(participant, peer, reason, Moment(since, stray.first_frame), last, doubt, moved)


def _demanded_since(destination: scan.WriterDestination, since: int) -> bool:
    """Whether the writer has sent a HEARTBEAT that wants an answer since then."""
    return any(time > since for time, *_ in destination.writer_state.demands)


def doubled_samples(system: System) -> Iterator[DoubledSamples]:
    """Yield the participants to which a writer sends every sample at more than one address."""
    for writer, deliveries in system.deliveries.items():
        count = writer.writer_state.seen.count if writer.writer_state else 0
        for delivery in deliveries.values():
            if count > 1 and len(delivery.destinations) > 1:
                copies = {
                    ip_text(destination.address): Moment(destination.first_data, destination.first_data_frame)
                    for destination in delivery.destinations
                    if destination.sent and not destination.multicast and destination.sent.count == count
                }
                # A capture on a NAT holds one copy before and after its destination changes.
                if len(copies.keys() & announced_addresses(delivery.reader.participant)) > 1:
                    yield DoubledSamples(delivery.reader.participant, copies)
