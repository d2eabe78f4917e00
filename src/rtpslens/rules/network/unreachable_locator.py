"""A participant announces an address or a port at which its peers cannot reach it.

**On the wire.** One of these:

- Its packets come from an address that is in none of its locators, or it announces only loopback or a container's
  address, and from then on it answers nothing of a peer's, or a running Discovery Server does not answer it.
- One of its ports never answers, while another does.
- It announces itself on the same link as others, from another subnet, and neither side sends the other anything.
- One of its locators, or of its readers' own, draws ICMP errors while it runs.
- Its delivery stalls, or draws ICMP errors, once ARP gives its address to another device too.
- Each sample goes to two addresses of one reader.

**Why it matters.** Peers send to the announced address, never to the one that a packet came from. Behind NAT or after
a change of address, no data arrives, and a blocking send can stall `publish` for seconds.

**Not reported.** A spare locator that gets no traffic, loopback within one host, a relay, NAT whose outside address is
announced. ICMP errors that the capturing host makes while its own interface is down.

**Severity.** Error if a peer's packets go unanswered or to another device. Warning for another subnet or other ICMP.
Info for doubled samples.

**Fix.** In a container, use the host's network or announce an external address. Restart after the address changes.
Open the port. Keep both sides to one interface.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import counted, listed
from ...model import Endpoint, Evidence, Participant, System
from ...model.basics.addresses import is_container, is_loopback
from ...model.breaks.base import LOCATORS, Party, announcements, participant_of
from ...model.breaks.presence import presence_breaks
from ...model.breaks.strangers import uses_multicast
from ...model.contrasts.conflicts import address_conflicts
from ...model.contrasts.dead_neighbours import blocking_neighbours
from ...model.contrasts.interfaces import may_share_subnet, on_other_subnets
from ...model.contrasts.locators import WrongAddress, announced_addresses, doubled_samples, wrong_addresses
from ...model.contrasts.ports import blocked_ports, refusals
from ...model.contrasts.routes import is_behind_dead_gateway
from ...model.coverage.links import IcmpError, sources_of
from ...model.thresholds import ONSET, STALL_TIMEOUT
from ...wire import Locator, ros
from ..advice import firewall_command, setting
from ..base import UNREACHED, Cause, Problem, cite, labels_of

_ICMP = {
    "port closed": "the port is closed, or a firewall rejects it",
    "prohibited": "a firewall prohibits it",
    "no route": "there is no route to it",
    "TTL exceeded": "the TTL runs out on the way",
}


def check(system: System) -> Iterator[Problem]:
    # These are `dead-locator-blocks`.
    explained = {dead.participant for writer in system.timing.cadences for dead in blocking_neighbours(system, writer)}
    for problem in (*_wrong_addresses(system), *_conflicts(system), *_blocked_ports(system)):
        explained.update(subject for subject in problem.subjects if isinstance(subject, Participant))
        yield problem
    yield from _other_subnets(system)
    yield from _refused(system, explained)
    yield from _doubled(system)


def _wrong_addresses(system: System) -> Iterator[Problem]:
    links = system.links
    for group in grouped(wrong_addresses(system), lambda wrong: system.host_of[wrong.participant]):
        wrong = min(group, key=lambda each: (each.doubt is not None, each.since))
        participants, peers = list(dict.fromkeys(each.participant for each in group)), [each.peer for each in group]
        message = (
            f"{labels_of(participants)} {wrong.reason}. Nothing gets back to it from {labels_of(peers)} on"
            f" {listed(map(system.place_of, peers))}."
        )
        arp = [
            links.unanswered_arp[ip].frame
            for ip in announced_addresses(wrong.participant)
            if ip in links.unanswered_arp
        ]
        if arp:
            message += " ARP for the announced address goes unanswered too."
        frames = [
            *announcements([wrong.participant], LOCATORS),
            Evidence(wrong.since.frame, "the first packet that gets no answer", "ip.dst ipv6.dst"),
            Evidence(wrong.unanswered.frame, "the last packet that gets no answer", "silence"),
            *cite(arp[:1], "ARP asks for the announced address in vain", "arp.dst.proto_ipv4 pdst"),
        ]
        problem = Problem(
            "error",
            participants,
            frames,
            message,
            _address_fix(system, wrong),
            list(filter(None, map(links.describe, sorted(sources_of(wrong.participant))[:4]))),
            start=wrong.moved or wrong.since.time,
            culprits=participants,
            # A peer that uses no multicast may be sending all its packets to the wrong address, out of sight.
            breaks=[at for peer in peers if not uses_multicast(peer) for at in system.once(presence_breaks, peer)],
        )
        yield problem.unless(None if arp else wrong.doubt)


def _address_fix(system: System, wrong: WrongAddress) -> str:
    participant, announced = wrong.participant, announced_addresses(wrong.participant)
    if wrong.moved:
        return (
            "Restart it, so that it announces its new address. Give the machine a fixed address or a DHCP reservation."
        )
    if all(map(is_loopback, announced)):
        return f"Let it use a network interface{setting('interface', [participant])}, and start it once that is up."
    if not system.links.unanswered_arp.keys().isdisjoint(announced):
        configured = setting("external address", [participant])
        return f"No host there has that address. Correct it if it is configured{configured}, and restart the program."
    external = f"forward its ports and announce the outside address{setting('external address', [participant])}"
    if all(map(is_container, announced)):
        return f"Run the container on the host's network, or {external}."
    return (
        f"Behind a NAT, {external}, or use a VPN. Otherwise keep it to the interface that its peers"
        f" reach{setting('interface', [participant])}, and restart it after a change of address."
    )


def _conflicts(system: System) -> Iterator[Problem]:
    for group in grouped(address_conflicts(system), lambda conflict: conflict.address):
        first, participants = group[0], [conflict.participant for conflict in group]
        message = (
            f"{labels_of(participants)} has the address {first.address}. From {system.seconds(first.claimed.time):.1f}"
            f" s another device, with the MAC address {first.mac}, claims it too, and packets for it go astray."
        )
        fix = f"Find the device with {first.mac}, and give it another address."
        frames = [
            *announcements(participants[:1], LOCATORS),
            Evidence(first.claimed.frame, "ARP from the other device", "arp.src.hw_mac hwsrc"),
        ]
        yield Problem("error", participants, frames, message, fix, start=first.claimed.time, culprits=participants)


def _topics(readers: list[Endpoint]) -> str:
    """Name the readers' topics. `ros_discovery_info` is named only if it is the only one, and then by what it does."""
    names = [reader.topic_name or reader.label for reader in readers if reader.topic != ros.GRAPH_TOPIC]
    return listed(names) if names else "ROS 2's list of nodes"


def _blocked_ports(system: System) -> Iterator[Problem]:
    for group in grouped(blocked_ports(system), lambda blocked: system.host_of[blocked.participant]):
        participants, place = [each.participant for each in group], system.place_of(group[0].participant)
        readers = [reader for each in group for reader in each.readers]
        ports = listed((str(port) for port in sorted({each.port for each in group})), 6)
        senders = listed(system.place_of(sender) for each in group for sender in each.senders)
        first, last = min(each.first for each in group), max(each.last for each in group)
        seen = any(each.is_seen for each in group)
        message = (
            f"UDP port {ports} of {labels_of(participants)} on {place}"
            f" {'never answers' if seen else 'gets nothing from'} {senders}, while discovery works. That"
            f" stops {_topics(readers)}."
        )
        fix = f"Let UDP port {ports} into {place}"
        if return_ports := sorted({str(port) for each in group for port in each.return_ports}):
            message += (
                " Or its answers are dropped before the capture point: nothing comes back to port"
                f" {listed(return_ports)}."
            )
            fix += f", and port {listed(return_ports)} into {senders}"
        what = "HEARTBEAT to the port that gets no answer" if seen else "ACKNACK that calls for a HEARTBEAT in vain"
        unheard = [reader for each in group for reader in each.unheard]
        yield Problem(
            "error",
            [*participants, *readers],
            [
                Evidence(first.frame, f"the first {what}", "udp.dstport"),
                Evidence(last.frame, f"the last {what}", "silence"),
            ],
            message,
            f"{fix}. {firewall_command(participants)} prints all the rules.",
            start=first.time,
            culprits=[*readers, *unheard, *(reader.participant for reader in readers if not reader.data)],
        )


def _other_subnets(system: System) -> Iterator[Problem]:
    for pair in on_other_subnets(system):
        here, there = (listed(sorted(sources_of(participant))) for participant in (pair.a, pair.b))
        message = (
            f"{labels_of(pair.here)} announces {here} and {labels_of(pair.there)} announces {there}. They are on one"
            " link and seem to be on different subnets, and neither sends the other anything."
        )
        fix = "Give the hosts addresses in one subnet, or each a route to the other's."
        subjects = [*pair.here, *pair.there]
        frames = announcements([pair.a, pair.b], LOCATORS)
        problem = Problem(
            "warning", subjects, frames, message, fix, start=pair.since, culprits=pair.here, peers=pair.there
        )
        yield problem.unless("a mask shorter than /24 may put them in one subnet" if may_share_subnet(pair) else None)


def _refused(system: System, explained: set[Participant]) -> Iterator[Problem]:
    unexplained = [refusal for refusal in refusals(system) if refusal.participant not in explained]
    # An ICMP error that the sender's own host makes says nothing of the locator, and a participant that nothing reaches
    # at all has more wrong with it than one locator.
    deaf = {party for at in system.breaks if at.kind == "unanswered" and at.detail.lives_on for party in at.parties}
    unexplained = [refusal for refusal in unexplained if refusal.participant not in deaf]
    unexplained = [refusal for refusal in unexplained if not is_behind_dead_gateway(system, refusal.locator.ip or "")]
    unexplained = [refusal for refusal in unexplained if not _was_offline(system, refusal.error)]
    for group in grouped(unexplained, lambda refusal: (system.host_of.get(refusal.participant), refusal.error.reason)):
        participants, error = list(dict.fromkeys(refusal.participant for refusal in group)), group[0].error
        message = (
            f"{labels_of(participants)} announces {listed(str(refusal.locator) for refusal in group)}, which drew"
            f" {counted(sum(refusal.error.times for refusal in group), 'ICMP error')} while it ran:"
            f" {error.reporter} says that {_ICMP[error.reason]}."
        )
        fix = f"Keep it to the interface that its peers reach{setting('interface', participants)}, or mend the route."
        if error.reason in ("port closed", "prohibited"):
            fix = f"Open the port: {firewall_command(participants)} prints the rules."
        refused = {refusal.locator for refusal in group}
        unserved = [at for at in system.breaks if at.kind == "not-sent" and _listens_only_at(at.receivers[0], refused)]
        if unserved and refused.isdisjoint(locator for each in participants for locator in each.locators):
            readers = [reader for at in unserved for reader in at.receivers if isinstance(reader, Endpoint)]
            message += f" Its reader of {_topics(readers)} announces no other address."
            fix = "Correct the reader's own list of unicast locators, or remove that list. Then check the route to it."
        frames = cite(
            (refusal.error.first.frame for refusal in group), f"ICMP: {error.reason}", "icmp.type icmpv6.type type"
        )
        start = min(refusal.error.first.time for refusal in group)
        problem = Problem("warning", participants, frames, message, fix, start=start)
        problem.breaks = unserved + [
            at for at in system.breaks if at.kind == "refused" and participant_of(at.receivers[0]) in participants
        ]
        if error.reason != "no route":  # that is usual for a spare interface, and stops nothing
            problem.culprits = participants
        yield problem


def _was_offline(system: System, error: IcmpError) -> bool:
    """Whether the capturing host made these errors while its own interface was down, or before ARP had recovered."""
    return error.reason == "no route" and any(
        loss.address == error.reporter
        and loss.after.time - ONSET <= error.first.time
        and (not loss.back or error.last <= loss.back.time + STALL_TIMEOUT)
        for each in system.participants
        for loss in system.window.host_state(each).losses_of(each)
    )


def _listens_only_at(reader: Party, locators: set[Locator]) -> bool:
    """Whether a reader has unicast locators of its own, and all of them are among these."""
    own = reader.data.unicast if isinstance(reader, Endpoint) and reader.data else ()
    return bool(own) and locators.issuperset(own)


def _doubled(system: System) -> Iterator[Problem]:
    for group in grouped(doubled_samples(system), lambda doubled: system.host_of.get(doubled.participant)):
        participants, copies = [doubled.participant for doubled in group], group[0].first_copies
        message = (
            f"Each sample for {labels_of(participants)} is sent to {listed(copies)}, which multiplies the traffic."
        )
        fix = f"Keep both sides to one interface{setting('interface', participants)}."
        frames = [
            Evidence(moment.frame, f"the first sample to {address}", "ip.dst ipv6.dst")
            for address, moment in copies.items()
        ]
        yield Problem("info", participants, frames, message, fix, start=min(copies.values()).time)


RULE = Cause("unreachable-locator", __doc__, check, ("never-met", "no-server", *UNREACHED))
