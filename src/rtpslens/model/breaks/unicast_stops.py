"""Finds a host whose unicast to another host stops, although it has more to send and its other traffic goes on."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from operator import itemgetter
from typing import NamedTuple

from ... import scan
from ...common.grouping import grouped
from ...common.units import duration
from ...wire import entities, vendors
from ...wire.primitives import ip_text
from ..basics.participants import SECOND, Endpoint, Evidence, Moment, Participant
from ..coverage.bystander import doubt_of_bystander
from ..coverage.links import sources_of
from ..identity.hosts import Host
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT, LEAST_REPEATS, ONSET, STALL_TIMEOUT
from ..timing.cadence import Cadence
from .announcements import probes
from .base import Break
from .unanswered_discovery import doubt_of, unheard_answers


class LastingStall(NamedTuple):
    sender: Participant
    writer_state: scan.WriterState
    start: int


def _lasting_stalls(system: Observations) -> dict[frozenset[object], list[LastingStall]]:
    """For each pair of hosts, return the writers whose readers have fallen silent and stayed silent.

    The writers that renew leases count too, since a system whose topics are all best effort has no other.
    """
    found: dict[frozenset[object], list[LastingStall]] = defaultdict(list)
    for sender, receiver, proxy, is_renewal in _remote_proxies(system):
        stall = system.stalls.of_proxy(proxy, STALL_TIMEOUT)
        if not (stall and stall.to_the_end and stall.behaviour == "fell silent") or stall.doubt:
            continue
        if not is_renewal or receiver.last.time > stall.start + STALL_TIMEOUT:
            hosts = frozenset(map(system.host_of.get, (sender, receiver)))
            found[hosts].append(LastingStall(sender, proxy.writer_state, stall.start))
    return found


def stalls_near(
    system: Observations, here: Host | None, there: Host | None, time: int, lease: int = 0
) -> Iterator[LastingStall]:
    """Yield the lasting stalls between two hosts that began as a flow from the first to the second ceased.

    A stall of the other direction may be older by `lease`: a writer that hears nothing from a reader goes on until it
    drops that reader.
    """
    for stall in system.once(_lasting_stalls).get(frozenset((here, there)), ()):
        lead = ONSET if here and system.host_of.get(stall.sender) is here else ONSET + lease
        if -lead <= stall.start - time <= STALL_TIMEOUT:
            yield stall


def _remote_proxies(system: Observations) -> Iterator[tuple[Participant, Participant, scan.ReaderProxy, bool]]:
    for writer, deliveries in list(system.deliveries.items()):
        for delivery in deliveries.values():
            if delivery.proxy and not delivery.is_local:
                yield writer.participant, delivery.reader.participant, delivery.proxy, False
    for sender in system.participants:
        state = system.writer_states[sender].get(entities.LIVELINESS_WRITERS[0])
        for proxy in system.proxies[state] if state else ():
            if system.remote(sender, receiver := system.by_stats[proxy.reader]):
                yield sender, receiver, proxy, True


def unicast_stops(system: Observations) -> dict[tuple[Hashable, Hashable], Break]:
    """Return the breaks by the sending host and the receiving host."""
    found = _from_the_start(system)
    for (here, there), flows in _ended_flows(system).items():
        sources, targets = (set().union(*map(sources_of, host.participants)) for host in (here, there))
        start, (last, cadence) = system.links.last_unicast(sources, targets), max(flows, key=itemgetter(0))
        senders = [each for each in here.participants if each.last.time > start + STALL_TIMEOUT]
        receivers = [each for each in there.participants if each.last.time > start + STALL_TIMEOUT]
        if not (senders and receivers and cadence.ran_until(start, last.time)):
            continue
        if sign := _sign_of_more_to_send(system, here, there, targets, start):
            silence = duration(senders[0].last.time - start)
            other = "multicast" if senders[0].stats.last_multicast > start + STALL_TIMEOUT else "other traffic"
            text = f"No unicast came from {here.label} to {there.label} for {silence}, while its {other} went on."
            evidence = [Evidence(last.frame, "the last sample"), Evidence(senders[0].last.frame, "it still sends")]
            doubt = system.coverage.doubt_of_answers(senders[0], start, system.window.ended, LEAST_REPEATS)
            doubt = doubt or doubt_of_bystander(system.links, senders[0], receivers[0])
            found[here, there] = Break(
                "unicast-stopped", "stopped", senders, receivers, f"{text} {sign}", last.time, None, evidence, doubt
            )
    return found


def _ended_flows(system: Observations) -> dict[tuple[Host, Host], list[tuple[Moment, Cadence]]]:
    """For each two hosts, return the last sample of each flow that ended long before its writer's host fell silent.

    A flow counts even if the capture began too late to hold the announcements of its writer and its readers.
    """
    flows, host_of = defaultdict(list), system.host_of.get
    ends = {host: max(each.last.time for each in host.participants) for host in system.hosts}
    for writer, cadence in system.timing.cadences.items():
        if (here := host_of(writer.participant)) is None or writer.left or not writer.writer_state:
            continue
        for to in system.destinations[writer.writer_state]:
            if to.data and not to.multicast and to.last_data < ends[here] - STALL_TIMEOUT:
                for there in {host_of(each) for each in system.contacts.receivers(to)} - {here}:
                    if there:
                        flows[here, there].append((Moment(to.last_data, to.last_data_frame), cadence))
    return flows


def _from_the_start(system: Observations) -> dict[tuple[Hashable, Hashable], Break]:
    found: dict[tuple[Hashable, Hashable], Break] = {}
    calls = unheard_answers(system)
    for group in grouped(calls, lambda call: (system.host_of[call.silent], system.host_of[call.caller])):
        call, senders = group[0], list(dict.fromkeys(each.silent for each in group))
        receivers = list(dict.fromkeys(each.caller for each in group))
        here, there = system.host_of[call.silent], system.host_of[call.caller]
        text = f"No unicast ever came from {here.label} to {there.label}, although its multicast arrives, and"
        text += f" the peer asked it for an answer for {duration(call.last.time - call.first.time)}."
        evidence = [
            Evidence(call.first.frame, "the first call to it"),
            Evidence(call.last.frame, "the last call to it"),
        ]
        doubt = doubt_of(system, call)
        found[here, there] = Break(
            "unicast-stopped", "failed", senders, receivers, text, call.first.time, None, evidence, doubt
        )
    return found


def _sign_of_more_to_send(system: Observations, here: Host, there: Host, targets: set[str], since: int) -> str | None:
    """Return a sign that the DDS library still had packets for that host. Its program may just have finished."""
    for target in sorted(targets & system.links.vain_arp):
        if abs(system.links.unanswered_arp[target].time - since) < ONSET:
            return f"From then on, nobody answered ARP for {target}."
    stalls = system.once(_lasting_stalls).get(frozenset((here, there)), [])
    if any(system.host_of[each.sender] is there for each in stalls_near(system, here, there, since)):
        return "Its samples and its acknowledgements stopped together."
    for sender in (each for each in here.participants if each.last.time > since + STALL_TIMEOUT):
        if any(_asks_in_vain(system, peer, sender, since) for peer in there.participants):
            return "It no longer answers the HEARTBEATs of that host."
        if _owes_a_renewal(system, sender, targets, since):
            return "The renewals of its lease, which it sent by unicast, stopped together with its samples."
        # Fast DDS repeats its announcement to each peer by unicast, for as long as it knows that peer.
        repeats = [to for to in probes(system, sender) if not to.multicast and sender.vendor_id == vendors.FAST_DDS]
        if not stalls and any(
            to.address in targets and to.last.time > since - sender.period - SECOND for to in repeats
        ):
            return "The announcements that it repeated by unicast stopped together with its samples."
        others = {address for host in system.hosts if host not in (here, there) for address in host.addresses}
        if not stalls and any(to.address in others and to.last.time > since + sender.period for to in repeats):
            return "It goes on announcing itself by unicast to other hosts, and not to this one."
    return None


def _owes_a_renewal(system: Observations, sender: Participant, targets: set[str], since: int) -> bool:
    """Cyclone renews its lease with a message to each peer whenever it repeats its announcement."""
    renewals = [to for to in system.destinations_of(sender, entities.LIVELINESS_WRITERS[0]) if to.data]
    is_due = sender.vendor_id == vendors.CYCLONE and sender.stats.announced > since + sender.period
    was_sent = any(ip_text(to.address) in targets for to in renewals)
    return is_due and was_sent and not any(to.multicast and to.last_data > since for to in renewals)


def _asks_in_vain(system: Observations, peer: Participant, silent: Participant, since: int) -> bool:
    """Whether a built-in writer of the peer keeps asking a participant for an answer. Every participant owes those."""
    built_in = (state for state in system.writer_states[peer].values() if not entities.is_user(state.entity))
    return peer.domain == silent.domain and any(
        sum(time > since + SECOND for time, _, _ in state.demands) >= LEAST_REPEATS
        and any(
            to.heartbeat_time > since + ANSWER_TIMEOUT
            and ((to.multicast and to.target is None) or silent in system.contacts.receivers(to))
            for to in system.destinations[state]
        )
        for state in built_in
    )


def unicast_stop(system: Observations, writer: Endpoint, reader: Endpoint, last_sample: int | None) -> Break | None:
    """Return the break that cut a flow off: at about the time of its last sample, or before it had any."""
    hosts = system.host_of.get(writer.participant), system.host_of.get(reader.participant)
    at = system.once(unicast_stops).get(hosts)
    if at is None or writer.participant not in at.senders:
        return None
    if at.harm == "failed":
        return at if last_sample is None else None
    return at if last_sample is not None and abs(at.start - last_sample) < ONSET else None
