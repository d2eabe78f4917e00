"""Finds a host whose unicast to another host stops, although it has more to send and its multicast goes on."""

from collections import defaultdict
from collections.abc import Hashable

from ...common.grouping import grouped
from ...common.units import duration
from ...wire import vendors
from ..basics.participants import SECOND, Endpoint, Evidence, Participant
from ..coverage.bystander import doubt_of_bystander
from ..coverage.links import sources_of
from ..observations import Observations
from ..thresholds import LEAST_REPEATS, ONSET, STALL_TIMEOUT
from .announcements import probes
from .base import Break
from .unanswered_discovery import doubt_of, unheard_answers


def lasting_stalls(system: Observations) -> dict[frozenset[object], list[tuple[Endpoint, int]]]:
    """For each pair of hosts, return the writers whose readers have fallen silent and stayed silent, and since when."""
    found: dict[frozenset[object], list[tuple[Endpoint, int]]] = defaultdict(list)
    for writer, deliveries in list(system.deliveries.items()):
        for delivery in deliveries.values():
            stall = delivery.proxy and not delivery.is_local and system.stalls.of_proxy(delivery.proxy, STALL_TIMEOUT)
            if stall and stall.to_the_end and stall.behaviour == "fell silent" and not stall.doubt:
                hosts = frozenset(system.host_of.get(side.participant) for side in (writer, delivery.reader))
                found[hosts].append((writer, stall.start))
    return found


def unicast_stops(system: Observations) -> dict[tuple[Hashable, Hashable], Break]:
    """Return the breaks by the sending host and the receiving host."""
    flows = defaultdict(list)
    for writer, deliveries in list(system.deliveries.items()):
        if writer.samples and (gap := system.timing.ceased(writer)):
            for reader in deliveries:
                if system.remote(writer.participant, reader.participant):
                    flows[system.host_of[writer.participant], system.host_of[reader.participant]].append(gap.start)
    found = _from_the_start(system)
    for (here, there), last_samples in flows.items():
        sources, targets = (set().union(*map(sources_of, host.participants)) for host in (here, there))
        start, last = system.links.last_unicast(sources, targets), max(last_samples)
        senders = [each for each in here.participants if each.stats.last_multicast > start + STALL_TIMEOUT]
        receivers = [each for each in there.participants if each.last.time > start + STALL_TIMEOUT]
        if not (senders and receivers and abs(start - last.time) < ONSET):
            continue
        if sign := _sign_of_more_to_send(system, senders[0], receivers[0], targets, start):
            silence = duration(senders[0].stats.last_multicast - start)
            text = f"No unicast came from {here.label} to {there.label} for {silence}, while its multicast went on."
            evidence = [Evidence(last.frame, "the last sample"), Evidence(senders[0].last.frame, "it still multicasts")]
            doubt = system.coverage.doubt_of_answers(senders[0], start, system.window.ended, LEAST_REPEATS)
            doubt = doubt or doubt_of_bystander(system.links, senders[0], receivers[0])
            found[here, there] = Break(
                "unicast-stopped", "stopped", senders, receivers, f"{text} {sign}", last.time, None, evidence, doubt
            )
    return found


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


def _sign_of_more_to_send(
    system: Observations, sender: Participant, receiver: Participant, targets: set[str], since: int
) -> str | None:
    """Return a sign that the DDS library still had packets for that host. Its program may just have finished."""
    for target in sorted(targets & system.links.vain_arp):
        if abs(system.links.unanswered_arp[target].time - since) < ONSET:
            return f"From then on, nobody answered ARP for {target}."
    hosts = system.host_of[sender], system.host_of[receiver]
    stalls = system.once(lasting_stalls).get(frozenset(hosts), [])
    for writer, start in stalls:
        if system.host_of[writer.participant] is hosts[1] and -SECOND <= start - since <= STALL_TIMEOUT:
            return "Its samples and its acknowledgements stopped together."
    # Fast DDS repeats its announcement to each peer by unicast, for as long as it knows that peer.
    repeats = (to for to in probes(system, sender) if to.address in targets and not to.multicast)
    if (
        sender.vendor_id == vendors.FAST_DDS
        and not stalls
        and any(
            to.last.time - to.first.time > SECOND and to.last.time > since - sender.period - SECOND for to in repeats
        )
    ):
        return "The announcements that it repeated by unicast stopped together with its samples."
    return None


def unicast_stop(system: Observations, writer: Endpoint, reader: Endpoint, last_sample: int | None) -> Break | None:
    """Return the break that cut a flow off: at about the time of its last sample, or before it had any."""
    hosts = system.host_of.get(writer.participant), system.host_of.get(reader.participant)
    at = system.once(unicast_stops).get(hosts)
    if at is None or writer.participant not in at.senders:
        return None
    if at.harm == "failed":
        return at if last_sample is None else None
    return at if last_sample is not None and abs(at.start - last_sample) < ONSET else None
