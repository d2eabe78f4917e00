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
from ...model import Life, System
from ..advice import setting
from ..base import Problem, first_frames, grouped
from .unanswered import PATIENCE, calls, doubt, wrong_address


def check(system: System) -> Iterator[Problem]:
    unanswered = [call for call in calls(system) if not wrong_address(call.caller) and not wrong_address(call.silent)]
    for group in grouped(unanswered, lambda call: (system.host_of[call.silent], doubt(system, call) is None)):
        deaf, callers = [call.silent for call in group], [call.caller for call in group]
        place = system.place_of(deaf[0])
        message = (
            f"{listed(life.label for life in deaf)} on {place} is heard by {listed(life.label for life in callers)}"
        )
        message += f" on {listed(map(system.place_of, callers))}, and never answers"
        message += (
            ", though it hears others there." if all(call.selective for call in group) else ": nothing reaches it."
        )
        fix = f"Let UDP into {place}: `rtpslens ports --firewall nftables` prints the rules. If only multicast is lost,"
        fix += f" list the peers{setting('peers', deaf)}."
        frames = [*group[0].frames, system.sight.path(deaf[0], callers[0]) or 0]
        problem = Problem("error", [*deaf, *callers], frames, message, fix, culprits=deaf, is_symptom=True)
        yield problem.unless(doubt(system, group[0]))
    yield from _no_contact(system)


def _is_calling(life: Life) -> bool:
    return bool(life.data and life.presence.last_multicast and not life.uses_server and life.domain is not None)


def _no_contact(system: System) -> Iterator[Problem]:
    for a, b in system.sight.host_pairs():
        for lives in grouped(
            filter(_is_calling, [*a.lives, *b.lives]), lambda x: (x.domain, x.data and x.data.domain_tag)
        ):
            here, there = ([life for life in lives if system.host_of[life] is host] for host in (a, b))
            if not here or not there or any(map(wrong_address, lives)):
                continue
            sides = ((here, set(there)), (there, set(here)))
            if any(not others.isdisjoint(system.contacts.reached[life]) for side, others in sides for life in side):
                continue
            x, y = (max(side, key=lambda life: life.last.time - life.seen.time) for side in (here, there))
            shared = min(x.last, y.last).time - max(x.seen, y.seen).time
            if x.together(y) and shared >= PATIENCE and (x.presence.greeted or y.presence.greeted):
                message = f"{x.label} on {a.label} and {y.label} on {b.label} both announce themselves in domain"
                message += f" {x.domain}, and neither ever addresses the other."
                fix = "Check both firewalls, and that multicast passes between the hosts; or list the peers"
                fix += f"{setting('peers', lives)}."
                yield Problem("warning", lives, list(first_frames((x, y))), message, fix, is_symptom=True).unless(
                    system.sight.flaw
                )
