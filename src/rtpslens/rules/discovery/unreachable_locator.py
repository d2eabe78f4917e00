"""A participant announces an address at which its peers cannot reach it.

**On the wire.** Its packets come from an address that is in none of its locators, or it announces only loopback, and
discovery with another host goes unanswered. Or one of its locators draws ICMP "unreachable" while it is alive. Or
each sample goes to two addresses of one reader.

**Why it matters.** Peers send to the announced address, never to the one that a packet came from. Behind NAT or after
a change of address, no data arrives, and a blocking send can stall `publish` for seconds.

**Not reported.** A spare locator that gets no traffic, loopback within one host, a relay, NAT that forwards the
announced address.

**Severity.** Error if no locator works. Warning if one draws ICMP. Info for doubled samples.

**Fix.** Keep both sides to one interface. In a container, use the host's network or announce an external address.
Restart after the address changes.
"""

from collections.abc import Iterator

from ...common.wording import counted, listed
from ...model import Participant, System
from ...model.participants import SECOND
from ...wire.primitives import ip_text, socket_text
from ..advice import setting
from ..base import Problem, first_frames, grouped, labels_of
from .unanswered import calls, doubt, wrong_address


def check(system: System) -> Iterator[Problem]:
    yield from _no_way_back(system)
    yield from _refused(system)
    yield from _doubled(system)


def _no_way_back(system: System) -> Iterator[Problem]:
    sought = {ip_text(at): asked.first_frame for at, asked in system.flow_tracker.neighbours.arp_requests.items()}
    blamed = [
        (participant, call)
        for call in calls(system)
        for participant in (call.caller, call.silent)
        if wrong_address(participant)
    ]
    for group in grouped(blamed, lambda item: system.host_of[item[0]]):
        participants = list(dict.fromkeys(participant for participant, _ in group))
        peers = [call.silent if participant is call.caller else call.caller for participant, call in group]
        message = f"{labels_of(participants)} {wrong_address(participants[0])}."
        message += f" Its discovery with {listed(peer.label for peer in peers)}"
        message += f" on {listed(map(system.place_of, peers))} gets no answer."
        asked = [sought[locator.ip] for locator in participants[0].locators if locator.ip in sought]
        message += " ARP for the announced address goes unanswered too." if asked else ""
        fix = f"Make it announce an address that its peers can reach{setting('interface', participants)}."
        fix += " In a container, use the host's network. After a change of address, restart it."
        problem = Problem(
            "error",
            participants,
            [*first_frames(participants[:1]), *asked[:1], *group[0][1].frames],
            message,
            fix,
            culprits=participants,
        )
        doubts = [doubt(system, call) for _, call in group]
        yield problem.unless(doubts[0] if all(doubts) and not asked else None)


def _refused(system: System) -> Iterator[Problem]:
    refusals: list[tuple[Participant, str, int, int]] = []
    for (reason, _, _, packed, port, _), repeats in system.flow_tracker.neighbours.icmp_errors.items():
        if reason == "too big":
            continue
        count, first, frame, last = repeats.count, repeats.first, repeats.first_frame, repeats.last
        for participant in system.contacts.listeners.get((ip_text(packed), port), ()):
            # A port is closed before its owner starts and after it ends, so one of the errors must lie well between.
            if count > 1 and any(
                participant.seen.time + SECOND < time < participant.last.time - SECOND for time in (first, last)
            ):
                refusals.append((participant, socket_text(ip_text(packed), port), count, frame))
    for group in grouped(refusals, lambda refusal: system.host_of.get(refusal[0])):
        participants = list(dict.fromkeys(participant for participant, *_ in group))
        message = f"{labels_of(participants)} announces {listed(place for _, place, *_ in group)}, which drew"
        message += f" {counted(sum(count for _, _, count, _ in group), 'ICMP error')} while it was alive."
        fix = "If a firewall rejects the port, open it. Otherwise keep it to the interface that peers use"
        fix += f"{setting('interface', participants)}."
        yield Problem("warning", participants, [frame for *_, frame in group], message, fix)


def _doubled(system: System) -> Iterator[Problem]:
    doubled = []
    for delivery in (delivery for by_reader in system.deliveries.values() for delivery in by_reader.values()):
        writer_state = delivery.writer.writer_state
        full = [
            r
            for r in delivery.destinations
            if writer_state and r.sent and not r.multicast and 1 < writer_state.seen.count == r.sent.count
        ]
        if len({destination.address for destination in full}) > 1:
            doubled.append((delivery.reader.participant, full))
    for group in grouped(doubled, lambda item: system.host_of.get(item[0])):
        participants, destinations = [participant for participant, _ in group], group[0][1]
        message = f"Each sample for {labels_of(participants)} is sent to"
        message += (
            f" {listed(ip_text(destination.address) for destination in destinations)}, which multiplies the traffic."
        )
        fix = f"Keep both sides to one interface{setting('interface', participants)}."
        yield Problem("info", participants, [destination.first_frame for destination in destinations], message, fix)
