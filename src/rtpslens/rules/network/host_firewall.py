"""The firewall of the capturing host drops DDS packets.

**On the wire.** The capture sees packets before the firewall does. The host's own state, which `-i` records, holds the
kernel's counts. More RTPS arrives for the host's DDS processes than the kernel delivers UDP of any kind, and as many
packets vanish with no count of an error or of forwarding.

**Why it matters.** By default, ufw and firewalld drop what a host has not asked for. That includes the host's own
multicast, which comes back in by the network interface, so even two nodes on one machine may not meet.

**Not reported.** Another tool's capture, which lacks the counts. A firewall that drops only other traffic, or only the
answers to `--ask`. Rules for outgoing packets, and IPv6. Drops that are fewer than the other UDP which the host
receives, such as a lidar's: the symptom then gives their number.

**Severity.** Error if discovery or delivery fails meanwhile. Otherwise info.

**Fix.** `rtpslens ports --domain N --firewall nftables` prints the rules that DDS needs. It also knows `ufw` and
`iptables`. Cyclone DDS needs a participant index for those rules to fit.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import counted, listed
from ...model import Evidence, Participant, System
from ...model.breaks.base import Break, Kind, participant_of
from ...model.contrasts import refutations
from ...model.contrasts.arrivals import Arrival, Balance, balances, hearers, unheard
from ...wire import vendors
from ..advice import firewall_command
from ..base import UNREACHED, Cause, Problem, labels_of

KINDS: tuple[Kind, ...] = ("never-met", "no-server", "dropped", "parted", "ceased", *UNREACHED)
FIX_CYCLONE = (
    " Cyclone DDS lets the kernel pick its ports here, so also set its Discovery/ParticipantIndex to auto, and restart"
    " it."
)


def check(system: System) -> Iterator[Problem]:
    for balance, own in balances(system):
        if balance.drops_dds():
            yield _problem(system, balance, own)


def _problem(system: System, balance: Balance, own: list[Participant]) -> Problem:
    ways = balance.fitting_ways() or {"unicast", "multicast", "own multicast"}
    blamed: list[Arrival] = []
    breaks: list[Break] = []
    deaf: list[Participant] = []
    # Lost multicast does not explain a break of what goes by unicast.
    candidates = (at for at in system.breaks if at.kind in KINDS)
    for at in (at for at in candidates if "unicast" in ways or not refutations.blocked_multicast(system, at)):
        for hearer, peers in (each for each in hearers(at) if each[0] in own):
            if hearer in map(participant_of, at.receivers) and refutations.firewall(system, at):
                continue
            if came := [each for each in unheard(system, at, hearer, peers) if each.way in ways]:
                breaks.append(at)
                deaf.append(hearer)
                blamed += came
    place, subjects = system.place_of(own[0]), list(dict.fromkeys(deaf or own))
    message = f"The firewall of {place} dropped at least {balance.dropped:,} of the"
    message += f" {counted(balance.arrived, 'RTPS datagram')} that reached that host."
    if "unicast" not in ways:
        message += f" That is about as many as were {'multicast' if 'multicast' in ways else 'its own multicast'}."
    if deaf:
        senders = ("the same host" if each.way == "own multicast" else each.source for each in blamed)
        message += f" So packets from {listed(senders)} do not get to {labels_of(subjects)}."
    details = [
        f"The kernel delivered {counted(balance.delivered, 'UDP datagram')} of any kind, and"
        f" {counted(balance.vanished, 'packet')} vanished between its counts InReceives and InDelivers."
    ]
    fix = f"Let DDS into {place}: {firewall_command(own)} prints the rules. For ufw or iptables, give that name."
    if any(each.vendor_id == vendors.CYCLONE and each.data and each.port_index is None for each in own):
        fix += FIX_CYCLONE
    cited = blamed or [each for each in balance.arrivals if each.is_awaited and each.way in ways]
    frames = [
        Evidence(same[0].flow.last_frame, f"{same[0].way} reaches the host's port {same[0].flow.port}", "ip.dst")
        for same in grouped(cited, lambda each: each.way)
    ]
    start = min((at.start for at in breaks), default=None)
    return Problem("error", subjects, frames, message, fix, details, start, breaks=list(dict.fromkeys(breaks)))


RULE = Cause("host-firewall", __doc__, check, KINDS)
