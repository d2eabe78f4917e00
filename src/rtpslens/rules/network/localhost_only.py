"""Participants keep to loopback, while others of their domain are heard on the network.

**On the wire.** All their announcements go over loopback. Participants of the same domain
announce themselves from another host, and there is no contact with those.

**Why it matters.** It is often meant. If it is not, these nodes are invisible from every other machine.

**Not reported.** A capture with no other host in it; a participant that also announces itself to a static peer.

**Severity.** Warning. Info if the two ran together too briefly to show that they never meet.

**Fix.** If they should meet, unset `ROS_LOCALHOST_ONLY` and `ROS_AUTOMATIC_DISCOVERY_RANGE`, or name a real interface.
A process that started before the network was up needs a restart.
"""

from collections.abc import Iterator

from ...model import Participant, System
from ...model.basics.addresses import is_loopback
from ...model.breaks.announcements import probes, stays_on_its_host
from ...model.breaks.base import announcements
from ...model.breaks.strangers import by_domain, have_talked, strangers
from ...model.contrasts.locators import announced_addresses
from ...wire.prefixes import OFFLINE_HOST_ID
from ..advice import setting
from ..base import Cause, Problem, labels_of


def _is_confined(system: System, participant: Participant) -> bool:
    """A firewall keeps announcements in too, so the participant's own choice of addresses must show it."""
    probes_itself = any(not to.multicast for to in probes(system, participant))
    has_only_loopback = all(map(is_loopback, announced_addresses(participant)))
    return stays_on_its_host(system, participant) and (
        probes_itself or has_only_loopback or participant.decoded.host_id == OFFLINE_HOST_ID
    )


def check(system: System) -> Iterator[Problem]:
    for domain in by_domain(system.participants):
        confined = [each for each in domain if not each.uses_server and _is_confined(system, each)]
        others = [each for each in domain if confined and each.heard_directly and system.remote(confined[0], each)]
        if not others or have_talked(system, pair := strangers(confined, others)) or not pair.a.together(pair.b):
            continue
        message = (
            f"{labels_of(confined)} on {system.place_of(pair.a)} announces itself only to its own host, so it never"
            f" meets {labels_of(others)} on {system.place_of(pair.b)}, in the same domain."
        )
        fix = (
            f"If they should meet, let it use a network interface{setting('interface', confined)} with multicast, or"
            f" list its peers{setting('peers', confined)}."
        )
        if pair.a.is_ros:
            fix = "If they should meet, unset ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE on that host."
        fix += " If it started before the network was up, restart it."
        frames = announcements([pair.a, pair.b])
        yield Problem("warning", confined, frames, message, fix, start=pair.since, culprits=confined, peers=others)


RULE = Cause("localhost-only", __doc__, check, ("never-met", "unanswered"))
