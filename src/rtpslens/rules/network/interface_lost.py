"""An interface of the capturing host went down or lost its address, while participants used it.

**On the wire.** The host's own state, which `-i` records, shows the interface going down, going away or losing an
address. A participant of that host had announced that address, or sent from it. Its peers on other hosts fall silent
at that time.

**Why it matters.** The other hosts cannot be reached. Cyclone DDS also uses that address within the host, so even two
nodes on one machine stop talking. An interface that is created anew has not joined DDS's multicast group, so
participants that were running do not hear announcements on it.

**Not reported.** Another tool's capture, which lacks the host's state. An interface that no participant uses.

**Severity.** Warning if a flow or a participant stops at that time. Otherwise info.

**Fix.** Find why the interface went down. Keep nodes that need no network to loopback. Restart the programs after an
interface has been created anew.
"""

from collections import defaultdict
from collections.abc import Iterator

from ...model import Evidence, Participant, System
from ...model.basics.host_state import AddressLoss
from ...model.breaks.base import LOCATORS, announcements, participant_of
from ...model.thresholds import ONSET
from ...wire import vendors
from ..base import UNREACHED, Cause, Problem, labels_of

FIX = "Find why it went down: see the host's log for carrier loss, Wi-Fi roaming or a DHCP lease that ran out."
FIX_ANEW = "Restart these programs, so that they join the multicast group on the new interface."
FIX_CYCLONE = (
    ' If these nodes need no network, give Cyclone DDS `<NetworkInterface name="lo" multicast="true"/>` in'
    " General/Interfaces."
)


def check(system: System) -> Iterator[Problem]:
    users: dict[AddressLoss, list[Participant]] = defaultdict(list)
    for participant in system.participants:
        for loss in system.window.host_state(participant).losses_of(participant):
            users[loss].append(participant)
    return (_problem(system, loss, participants) for loss, participants in users.items())


def _problem(system: System, loss: AddressLoss, users: list[Participant]) -> Problem:
    after, start = loss.after, loss.after.time - ONSET
    what = "lost its address" if after.is_up else "went down" if after.mtu else "was removed"
    message = f"The interface {after.name} of {system.place_of(users[0])} {what} by {system.seconds(after.time):.1f} s,"
    message += f" while {labels_of(users)} used its address {loss.address}."
    fix, end = FIX, loss.back.time if loss.back else None
    if end:
        message += f" It was back at {system.seconds(end):.1f} s."
        groups = system.window.host_state(users[0]).interfaces[after.name].groups
        if left := sorted(set(loss.before.groups) - set(groups)):
            message += f" It is no longer in the multicast group {left[-1]}."
            fix, end = FIX_ANEW, None
    if len(users) > 1 and any(each.vendor_id == vendors.CYCLONE for each in users):
        message += " Cyclone DDS sends to that address within the host too."
        fix += FIX_CYCLONE
    # The peers that fell silent at that time did so only for this host.
    cut_off = [
        at
        for at in system.breaks
        if at.kind in ("lapsed", "silent", "offline") and at.start <= (loss.back or after).time
        if at.start >= start - participant_of(at.senders[0]).period and (at.end is None or at.end > after.time)
        if at.senders[0] in users or system.remote(participant_of(at.senders[0]), users[0])
    ]
    frames: list[Evidence] = [*announcements(users[:1], LOCATORS), *(at.evidence[0] for at in cut_off[:2])]
    return Problem("warning", users, frames, message, fix, (), start, end, culprits=users, breaks=cut_off)


RULE = Cause("interface-lost", __doc__, check, ("dropped", "never-met", "paused", "ceased", *UNREACHED))
