"""Participants keep to loopback, while others of their domain are heard on the network.

**On the wire.** All their announcements go over loopback. Participants of the same domain
announce themselves from another host, and there is no contact with those.

**Why it matters.** That is often intended. If it is not, these nodes are invisible from every other machine.

**Not reported.** A capture with no other host in it; a participant that also announces itself to a static peer.

**Severity.** Warning. Info if the two ran together too briefly to show that they never meet.

**Fix.** If multicast is off, turn it on or list the peers. Otherwise, if they should meet, unset `ROS_LOCALHOST_ONLY`
and `ROS_AUTOMATIC_DISCOVERY_RANGE`, or name a real interface. A process that started before the network was up needs a
restart. Where the capture shows that, it is `started-offline`.
"""

from collections.abc import Iterator

from ...model import System
from ...model.basics.host_state import HostProcess
from ...model.breaks.base import LOCATORS, announcements
from ...model.contrasts.confinement import confined_to_loopback, lacks_multicast
from ..advice import multicast_or_peers, setting
from ..base import Cause, Problem, labels_of
from ..settings import settings_of


def check(system: System) -> Iterator[Problem]:
    for pair in confined_to_loopback(system, offline=False):
        confined, others = pair.here, pair.there
        message = (
            f"{labels_of(confined)} on {system.place_of(pair.a)} announces itself only to its own host, so it never"
            f" meets {labels_of(others)} on {system.place_of(pair.b)}, in the same domain."
        )
        fix = (
            f"If they should meet, let it use a network interface{setting('interface', confined)} with multicast, or"
            f" list its peers{setting('peers', confined)}."
        )
        if reason := lacks_multicast(system, pair.a):
            message, fix = f"{message} {reason}", f"If they should meet, {multicast_or_peers(confined)}."
        elif pair.a.is_ros and _is_confined_by_xml(system.host_process(pair.a)):
            there = system.place_of(pair.b)
            fix = f"If they should meet, change its XML: let it reach the network, and list {there} among its peers."
        elif pair.a.is_ros:
            fix = "If they should meet, unset ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE on that host."
        fix += "" if reason else " If it started before the network was up, restart it."
        frames = announcements([pair.a, pair.b], LOCATORS)
        details = settings_of(system, confined, "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY")
        yield Problem("warning", confined, frames, message, fix, details, pair.since, culprits=confined, peers=others)


def _is_confined_by_xml(process: HostProcess | None) -> bool:
    """Whether a process has XML settings, and none of the variables with which ROS 2 keeps it on its host."""
    if not (process and process.xml_file) or (known := process.variables) is None:
        return False
    is_ranged = known.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    return not (is_ranged or known.get("ROS_LOCALHOST_ONLY") == "1")


RULE = Cause("localhost-only", __doc__, check, ("never-met", "unanswered"))
