"""One participant hears another, which never hears it.

**On the wire.** B keeps sending discovery HEARTBEATs to A by name. A goes on announcing itself for 2 s or more, and
never names B, although the capture sees unicast from A's host to B's. If neither names the other, over UDP or over
the TCP that they announce, it is "no contact".

**Why it matters.** No endpoint of the two can match. The usual causes are a firewall on A's host, and multicast that
passes in one direction only. The details say which causes the capture rules out.

**Not reported.** Another domain or tag, Discovery Server clients, a short-lived participant, a pair that can share
memory. In a capture that sees only one direction it is info.

**Severity.** Error. Warning for no contact.

**Fix.** Let UDP into A's host (`rtpslens ports --domain N --firewall nftables` prints the rules). Check IGMP
snooping and Wi-Fi client isolation, or list the peers.
"""

from collections.abc import Hashable, Iterator

from ...common.grouping import grouped
from ...common.wording import counted, listed
from ...model import Evidence, System
from ...model.breaks.base import Break
from ...model.breaks.strangers import uses_only_tcp
from ...model.breaks.unanswered_discovery import rejection_of
from ...model.contrasts.routes import failed_route
from ..advice import firewall_command
from ..base import Problem, Symptom, labels_of
from ..delivery.lost_in_transit import unheard_announcements


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    yield from _one_way(system, [at for at in breaks if at.kind == "unanswered"])
    yield from _no_contact(system, [at for at in breaks if at.kind == "never-met"])


def _one_way(system: System, breaks: list[Break]) -> Iterator[Problem]:
    # One whose host tries to send back does hear the caller, so this is not the name for it.
    deaf_ones = (
        at for at in breaks if at.detail.lives_on and not failed_route(system, at.detail.silent, at.detail.caller)
    )
    for group in grouped(deaf_ones, lambda at: (system.host_of[at.detail.silent], bool(at.doubt))):
        at, first = group[0], group[0].detail
        deaf, callers = [each.detail.silent for each in group], [each.detail.caller for each in group]
        place, fix = system.place_of(first.silent), ""
        message = f"{labels_of(deaf)} on {place} is heard by {labels_of(callers)} on"
        message += f" {listed(map(system.place_of, callers))}, and never answers"
        message += ", though it hears others there." if all(each.detail.selective for each in group) else "."
        if rejection := rejection_of(system, first.silent):
            message += f" A firewall at {rejection.reporter} rejects the packets to its port {rejection.port}."
            fix = f"Let UDP into {place}: {firewall_command(deaf)} prints the rules."
        frames = [
            *at.evidence,
            Evidence(rejection.first.frame if rejection else 0, "ICMP refuses a call", "icmp.type icmpv6.type type"),
            Evidence(first.silent.last.frame, "it still runs", "rtps.guidPrefix.src"),
            Evidence(
                system.coverage.path(first.silent, first.caller) or 0,
                "the capture sees unicast from its host",
                "ip.src ipv6.src",
            ),
        ]
        yield Problem("error", [*deaf, *callers], frames, message, fix, start=at.start, breaks=group).unless(at.doubt)


def _no_contact(system: System, breaks: list[Break]) -> Iterator[Problem]:
    def hosts(at: Break) -> Hashable:
        """Only hosts between which other unicast passes: there, nothing but the DDS traffic is missing."""
        a, b = at.detail.a, at.detail.b
        is_in_sight = system.remote(a, b) and (system.coverage.path(a, b) or system.coverage.path(b, a))
        is_located = unheard_announcements(system, at)
        return (a.domain, uses_only_tcp(a), bool(at.doubt)) if is_in_sight and not is_located else None

    for group in grouped(breaks, hosts):
        at, a, b = group[0], group[0].detail.a, group[0].detail.b
        message = f"{a.label} on {system.place_of(a)} and {b.label} on {system.place_of(b)}"
        fix = ""
        if uses_only_tcp(a) and uses_only_tcp(b):
            ports = listed(str(locator) for each in (a, b) for locator in each.data.discovery_unicast)
            message += f" announce only TCP ({ports}), and no connection between them carries anything."
            fix = "Let TCP pass between the hosts. LARGE_DATA takes any free port, which rules for fixed ports miss."
        else:
            message += f" both announce themselves in domain {a.domain}, and neither ever addresses the other, though"
            message += " other unicast passes between their hosts."
        if others := len({frozenset(map(system.host_of.get, (e.detail.a, e.detail.b))) for e in group}) - 1:
            message += f" The same goes for {counted(others, 'other pair')} of hosts."
        subjects = [party for each in group for party in each.parties]
        yield Problem("warning", subjects, at.evidence, message, fix, start=at.start, breaks=group).unless(at.doubt)


RULE = Symptom("one-way-discovery", __doc__, describe, ("unanswered", "never-met"))
