"""One participant hears another, which never hears it.

**On the wire.** B keeps sending discovery HEARTBEATs to A by name. A goes on announcing itself for 2.5 s or more, and
never names B, although the capture sees unicast from A's host to B's. If neither names the other, over UDP or over
the TCP that they announce, it is "no contact".

**Why it matters.** No endpoint of the two can match. It is nearly always a firewall on A's host, or multicast that
passes in one direction only.

**Not reported.** Another domain or tag, Discovery Server clients, a short-lived participant, a pair on one host. In a
capture that sees only one direction it is info.

**Severity.** Error. Warning for no contact.

**Fix.** Let UDP into A's host (`rtpslens ports --domain N --firewall nftables` prints the rules). Check IGMP
snooping and Wi-Fi client isolation, or list the peers.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import System
from ...model.contrasts.calls import LEAST_CALLS, doubt_of, rejection_of, unanswered_calls
from ...model.contrasts.interfaces import heard_together_in_vain, never_connected
from ...model.contrasts.locators import address_fault
from ..advice import firewall_command, setting
from ..base import Evidence, Problem, announcements, grouped, labels_of


def check(system: System) -> Iterator[Problem]:
    yield from _one_way(system)
    yield from _no_contact(system)
    yield from _no_connection(system)


def _one_way(system: System) -> Iterator[Problem]:
    calls = [
        call
        for call in unanswered_calls(system)
        if call.lives_on
        and not address_fault(system, call.caller, call.silent)
        and not address_fault(system, call.silent, call.caller)
    ]
    for group in grouped(calls, lambda call: (system.host_of[call.silent], doubt_of(system, call) is None)):
        deaf, callers, first = [call.silent for call in group], [call.caller for call in group], group[0]
        place = system.place_of(first.silent)
        message = (
            f"{labels_of(deaf)} on {place} is heard by {labels_of(callers)} on {listed(map(system.place_of, callers))}"
        )
        if all(call.selective for call in group):
            message += ", and never answers, though it hears others there."
        else:
            message += ", and never answers: nothing reaches it."
        fix = f"Let UDP into {place}: {firewall_command(deaf)} prints the rules."
        if rejection := rejection_of(system, first.silent):
            message += f" A firewall at {rejection.reporter} rejects the packets to its port {rejection.port}."
        frames = [
            Evidence(first.first.frame, "the first call to it"),
            Evidence(first.last.frame, "the last call to it"),
            Evidence(rejection.first.frame if rejection else 0, "ICMP refuses a call"),
            Evidence(first.silent.last.frame, "it still runs"),
            Evidence(system.coverage.path(first.silent, first.caller) or 0, "the capture sees unicast from its host"),
        ]
        start = min(call.first.time for call in group)
        problem = Problem("error", [*deaf, *callers], frames, message, fix, start=start, culprits=deaf, is_symptom=True)
        yield problem.unless(
            doubt_of(system, first) or system.coverage.doubt_of_announcements((first.caller, first.silent))
        )


def _no_contact(system: System) -> Iterator[Problem]:
    for pair in heard_together_in_vain(system):
        a, b, subjects = pair.a, pair.b, [*pair.here, *pair.there]
        message = (
            f"{a.label} on {system.place_of(a)} and {b.label} on {system.place_of(b)} both announce themselves in"
            f" domain {a.domain}, and neither ever addresses the other, though other unicast passes between their"
            " hosts."
        )
        fix = (
            f"Check that multicast passes between the hosts, or list the peers{setting('peers', subjects)}. Check both"
            f" firewalls: {firewall_command(subjects)} prints the rules."
        )
        problem = Problem("warning", subjects, announcements((a, b)), message, fix, start=pair.since, is_symptom=True)
        end = pair.since + pair.overlap
        doubts = (system.coverage.doubt_of_answers(each, pair.since, end, LEAST_CALLS) for each in (a, b))
        yield problem.unless(next(filter(None, doubts), None))


def _no_connection(system: System) -> Iterator[Problem]:
    for pair in never_connected(system):
        a, b = pair.a, pair.b
        ports = listed(str(locator) for each in (a, b) if each.data for locator in each.data.discovery_unicast)
        message = (
            f"{a.label} on {system.place_of(a)} and {b.label} on {system.place_of(b)} hear each other's multicast, and"
            f" then talk only over TCP ({ports}). No connection between them carries anything."
        )
        fix = (
            "Let TCP pass between the hosts. LARGE_DATA takes any free port, so rules for fixed ports do not cover it."
        )
        problem = Problem("warning", [*pair.here, *pair.there], announcements((a, b)), message, fix, start=pair.since)
        yield problem.unless(system.coverage.doubt_of_answers(a, pair.since, pair.since + pair.overlap, LEAST_CALLS))
