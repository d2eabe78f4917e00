"""A process started before its host's network was up, and still uses only loopback.

**On the wire.** A Fast DDS participant has the host id `7f01`, which it gets only if its host has no address but
loopback. All its announcements go over loopback. Participants of its domain are heard from another host, and there is
no contact with those.

**Why it matters.** Fast DDS looks at the interfaces once. A node that starts at boot, before Wi-Fi is up, stays
invisible from every other machine.

**Not reported.** A capture with no other host in it. A participant that keeps to loopback although its host had an
address, which is `localhost-only`.

**Severity.** Warning. Info if the two ran together too briefly to show that they never meet.

**Fix.** Restart the process. Start it after the network from then on. If the host's own state shows that the network
was up already, the process cannot list the interfaces, and the finding says so.
"""

from collections.abc import Iterator

from ...model import System
from ...model.breaks.base import announcements
from ...model.contrasts.confinement import confined_to_loopback
from ..base import Cause, Problem, labels_of

FIX = (
    "Restart it now that the network is up. To start it after the network, give its systemd unit"
    " `Wants=network-online.target` and `After=network-online.target`."
)
FIX_BLIND = (
    "Its call to list the interfaces fails, so a restart does not help. Let it open netlink sockets, which a sandbox,"
    " systemd's `RestrictAddressFamilies` or Android from version 11 can forbid."
)


def check(system: System) -> Iterator[Problem]:
    for pair in confined_to_loopback(system, offline=True):
        is_blind = system.window.host_state(pair.a).was_online_before(pair.a)
        why = "found no interface but loopback, though one was up" if is_blind else "started when only loopback was up"
        message = (
            f"{labels_of(pair.here)} on {system.place_of(pair.a)} {why}, as its host id"
            f" 7f01 shows, and uses nothing else. So it never meets {labels_of(pair.there)} on"
            f" {system.place_of(pair.b)}, in the same domain."
        )
        frames, fix = announcements([pair.a, pair.b]), FIX_BLIND if is_blind else FIX
        yield Problem(
            "warning", pair.here, frames, message, fix, start=pair.since, culprits=pair.here, peers=pair.there
        )


RULE = Cause("started-offline", __doc__, check, ("never-met", "unanswered"))
