"""One participant hears another, which never hears it.

**On the wire.** B keeps sending discovery HEARTBEATs to A by name. A goes on announcing itself for 2.5 s or more, and
never names B, although the capture sees unicast from A's host to B's. If neither names the other, it is "no contact".

**Why it matters.** No endpoint of the two can match. It is nearly always a firewall on A's host, or multicast that
passes in one direction only.

**Not reported.** Another domain or tag, Discovery Server clients, a short-lived participant, a pair on one host. In a
capture that sees only one direction it is info.

**Severity.** Error. Warning for no contact.

**Fix.** Let UDP into A's host (`rtpslens ports --firewall` prints the rules). Check IGMP snooping and Wi-Fi client
isolation, or list the peers.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import Participant, System
from ..advice import setting
from ..base import Problem, first_frames, grouped, labels_of
from .unanswered import ANSWER_TIMEOUT, calls, doubt, wrong_address


def check(system: System) -> Iterator[Problem]:
    unanswered = [call for call in calls(system) if not wrong_address(call.caller) and not wrong_address(call.silent)]
    for group in grouped(unanswered, lambda call: (system.host_of[call.silent], doubt(system, call) is None)):
        deaf, callers = [call.silent for call in group], [call.caller for call in group]
        place = system.place_of(deaf[0])
        message = f"{labels_of(deaf)} on {place} is heard by {labels_of(callers)}"
        message += f" on {listed(map(system.place_of, callers))}, and never answers"
        message += (
            ", though it hears others there." if all(call.selective for call in group) else ": nothing reaches it."
        )
        fix = f"Let UDP into {place}: `rtpslens ports --firewall nftables` prints the rules. If only multicast is lost,"
        fix += f" list the peers{setting('peers', deaf)}."
        frames = [*group[0].frames, system.coverage.path(deaf[0], callers[0]) or 0]
        problem = Problem("error", [*deaf, *callers], frames, message, fix, culprits=deaf, is_symptom=True)
        yield problem.unless(doubt(system, group[0]))
    yield from _no_contact(system)


def _is_calling(participant: Participant) -> bool:
    return bool(
        participant.data
        and participant.stats.last_multicast
        and not participant.uses_server
        and participant.domain is not None
    )


def _no_contact(system: System) -> Iterator[Problem]:
    for a, b in system.coverage.host_pairs():
        for participants in grouped(
            filter(_is_calling, [*a.participants, *b.participants]), lambda x: (x.domain, x.data and x.data.domain_tag)
        ):
            here, there = (
                [participant for participant in participants if system.host_of[participant] is host] for host in (a, b)
            )
            if not here or not there or any(map(wrong_address, participants)):
                continue
            sides = ((here, set(there)), (there, set(here)))
            if any(
                not others.isdisjoint(system.contacts.reached[participant])
                for side, others in sides
                for participant in side
            ):
                continue
            x, y = (
                max(side, key=lambda participant: participant.last.time - participant.seen.time)
                for side in (here, there)
            )
            shared = min(x.last, y.last).time - max(x.seen, y.seen).time
            if (
                x.together(y)
                and shared >= ANSWER_TIMEOUT
                and (x.stats.sent_initial_announcements or y.stats.sent_initial_announcements)
            ):
                message = f"{x.label} on {a.label} and {y.label} on {b.label} both announce themselves in domain"
                message += f" {x.domain}, and neither ever addresses the other."
                fix = "Check both firewalls, and that multicast passes between the hosts; or list the peers"
                fix += f"{setting('peers', participants)}."
                yield Problem(
                    "warning", participants, list(first_frames((x, y))), message, fix, is_symptom=True
                ).unless(system.coverage.flaw)
