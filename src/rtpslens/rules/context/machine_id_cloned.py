"""Two machines announce the same machine id.

**On the wire.** Fast DDS 3.2 or later sends the same PID_MACHINE_ID from machines that are alive together and have no
address in common. They were flashed from one image.

**Why it matters.** Fast DDS uses the machine id to decide who is local. Devices that share one can take each other's
loopback addresses for their own.

**Not reported.** Containers on a Docker bridge that share their host's id, one machine with several interfaces, an
absent id.

**Severity.** Warning.

**Fix.** On each device: `sudo rm -f /etc/machine-id /var/lib/dbus/machine-id && sudo systemd-machine-id-setup`, then
restart. The second file goes too, since the new id is otherwise copied from it.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import counted, listed
from ...model import System
from ...model.basics.participants import concurrent
from ...model.breaks.base import announcements
from ..base import Check, Problem

FIX = (
    "Give each its own id, then restart it:"
    " sudo rm -f /etc/machine-id /var/lib/dbus/machine-id && sudo systemd-machine-id-setup"
)


def check(system: System) -> Iterator[Problem]:
    for alike in grouped(system.host_of, lambda participant: participant.machine_id):
        if participants := concurrent(alike, system.host_of.get):
            firsts = [side[0] for side in grouped(participants, system.host_of.get)]
            message = (
                f"{counted(len(firsts), 'machine')}, {listed(map(system.place_of, firsts))}, announce the same machine"
                f" id {participants[0].machine_id}, so Fast DDS takes them for one."
            )
            yield Problem(
                "warning",
                participants,
                announcements(firsts[:8], "PID_MACHINE_ID"),
                message,
                FIX,
                start=firsts[1].seen.time,
            )


RULE = Check("machine-id-cloned", __doc__, check)
