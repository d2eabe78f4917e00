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
from ...model import Life, System
from ...model.participants import SECOND
from ...wire.primitives import ip_text, socket_text
from ..advice import setting
from ..base import Problem, first_frames, grouped
from .unanswered import calls, doubt, wrong_address


def check(system: System) -> Iterator[Problem]:
    yield from _no_way_back(system)
    yield from _refused(system)
    yield from _doubled(system)


def _no_way_back(system: System) -> Iterator[Problem]:
    sought = {ip_text(address): frame for address, (_, frame) in system.ledger.neighbours.sought.items()}
    blamed = [(life, call) for call in calls(system) for life in (call.caller, call.silent) if wrong_address(life)]
    for group in grouped(blamed, lambda item: system.host_of[item[0]]):
        lives = list(dict.fromkeys(life for life, _ in group))
        peers = [call.silent if life is call.caller else call.caller for life, call in group]
        message = f"{listed(life.label for life in lives)} {wrong_address(lives[0])}."
        message += f" Its discovery with {listed(peer.label for peer in peers)}"
        message += f" on {listed(map(system.place_of, peers))} gets no answer."
        asked = [sought[locator.ip] for locator in lives[0].locators if locator.ip in sought]
        message += " ARP for the announced address goes unanswered too." if asked else ""
        fix = f"Make it announce an address that its peers can reach{setting('interface', lives)}."
        fix += " In a container, use the host's network. After a change of address, restart it."
        problem = Problem(
            "error", lives, [*first_frames(lives[:1]), *asked[:1], *group[0][1].frames], message, fix, culprits=lives
        )
        doubts = [doubt(system, call) for _, call in group]
        yield problem.unless(doubts[0] if all(doubts) and not asked else None)


def _refused(system: System) -> Iterator[Problem]:
    refusals: list[tuple[Life, str, int, int]] = []
    for (packed, port), (count, first, frame, last) in system.ledger.neighbours.refused.items():
        for life in system.contacts.listeners.get((ip_text(packed), port), ()):
            # A port is closed before its owner starts and after it ends, so one of the errors must lie well between.
            if count > 1 and any(life.seen.time + SECOND < time < life.last.time - SECOND for time in (first, last)):
                refusals.append((life, socket_text(ip_text(packed), port), count, frame))
    for group in grouped(refusals, lambda refusal: system.host_of.get(refusal[0])):
        lives = list(dict.fromkeys(life for life, *_ in group))
        message = (
            f"{listed(life.label for life in lives)} announces {listed(place for _, place, *_ in group)}, which drew"
        )
        message += f" {counted(sum(count for _, _, count, _ in group), 'ICMP error')} while it was alive."
        fix = "If a firewall rejects the port, open it. Otherwise keep it to the interface that peers use"
        fix += f"{setting('interface', lives)}."
        yield Problem("warning", lives, [frame for *_, frame in group], message, fix)


def _doubled(system: System) -> Iterator[Problem]:
    doubled = []
    for delivery in (delivery for by_reader in system.deliveries.values() for delivery in by_reader.values()):
        stream = delivery.writer.stream
        full = [
            r
            for r in delivery.routes
            if stream and r.sent and not r.multicast and 1 < stream.seen.count == r.sent.count
        ]
        if len({route.address for route in full}) > 1:
            doubled.append((delivery.reader.life, full))
    for group in grouped(doubled, lambda item: system.host_of.get(item[0])):
        lives, routes = [life for life, _ in group], group[0][1]
        message = f"Each sample for {listed(life.label for life in lives)} is sent to"
        message += f" {listed(ip_text(route.address) for route in routes)}, which multiplies the traffic."
        fix = f"Keep both sides to one interface{setting('interface', lives)}."
        yield Problem("info", lives, [route.first_frame for route in routes], message, fix)
