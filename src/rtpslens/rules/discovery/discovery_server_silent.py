"""A Discovery Server client calls a server that never answers, or only one side uses the server.

**On the wire.** A participant whose `PARTICIPANT_TYPE` is a client repeats its announcement by unicast, and nothing
is ever sent to it. Clients and plain participants in one capture are noted too.

**Why it matters.** The client finds nobody, and `ros2 topic list` is empty.

**Not reported.** A server that starts late, a dead backup beside a live server, a server on the client's own host,
which may answer through shared memory. A client behind a NAT whose server runs, which is `unreachable-locator`.
A capture inside a container or WSL 2, which gives `virtual-network`.

**Severity.** Error if ICMP says that the port is closed. Otherwise a warning, or info if the capture sees nothing
from that address. A plain participant beside clients is a warning if they have the two ends of a topic, and else info.

**Fix.** Start the server (`fastdds discovery -i 0`), and check `ROS_DISCOVERY_SERVER` on every host. Before Fast DDS 3,
`-i` is required, and must be the server's place in that list, counted from 0.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Evidence, System
from ...model.basics.participants import concurrent, is_client
from ...model.breaks.base import announcements, participant_of
from ...model.contrasts.enclosures import calls_from_enclosure
from ...model.contrasts.locators import announced_addresses, clients_out_of_reach, running_servers
from ..base import Cause, Problem, cite, labels_of
from ..settings import settings_of

FIX = "Start the server (`fastdds discovery -i 0`), or correct ROS_DISCOVERY_SERVER."
SETTING = "ROS_DISCOVERY_SERVER"
FIX_PLAIN = (
    f"If they should meet, give both sides the same {SETTING}, or unset it on both. Then run `ros2 daemon stop`."
)


def check(system: System) -> Iterator[Problem]:
    yield from _unanswered(system)
    if at := next((at for at in system.breaks if at.kind == "other-discovery"), None):
        message = (
            f"{labels_of(at.senders)} uses plain discovery, and {labels_of(at.receivers)} uses a Discovery Server,"
        )
        message += f" so they never meet. {at.text}"
        details = settings_of(system, [participant_of(at.senders[0]), participant_of(at.receivers[0])], SETTING)
        yield Problem("warning", at.senders, at.evidence, message, FIX_PLAIN, details, at.start, breaks=[at])
    elif any(is_client(each) and each.heard_directly for each in system.participants):
        yield from _plain_beside_clients(system)


def _unanswered(system: System) -> Iterator[Problem]:
    links, out_of_reach = system.links, {wrong.participant for wrong in clients_out_of_reach(system)}
    breaks = (at for at in system.breaks if at.kind == "no-server" and at.senders[0] not in out_of_reach)
    breaks = (at for at in breaks if not calls_from_enclosure(system, at))
    for group in grouped(breaks, lambda at: frozenset((to.address, to.port) for to in at.detail)):
        at, probes, clients = group[0], group[0].detail, [each.senders[0] for each in group]
        message = f"{labels_of(clients)} {at.text.removeprefix('It ')}"
        errors = [error for to in probes for error in links.icmp_errors.get(to.address, ()) if error.port == to.port]
        arp = [links.unanswered_arp[to.address].frame for to in probes if to.address in links.unanswered_arp]
        if errors:
            closed = errors[0].reason == "port closed"
            message += " ICMP says that nothing listens there." if closed else f" ICMP says: {errors[0].reason}."
        frames = [
            *at.evidence,
            *(Evidence(error.first.frame, f"ICMP: {error.reason}", "icmp.type icmpv6.type type") for error in errors),
            *cite(arp, "ARP asks for the server in vain", "arp.dst.proto_ipv4 pdst"),
        ]
        fix = FIX
        if not errors:
            own = listed(ip for each in clients for ip in announced_addresses(participant_of(each))) or "its clients"
            way_back = f"check that UDP passes both ways between it and {own}, with no NAT on the way."
            fix = f"{FIX} If the server runs, {way_back}"
            if servers := [server for server, _ in running_servers(system, at)]:
                message += " A server runs there."
                frames += announcements(servers[:1])
                fix = f"Keep the server, and {way_back}"
        problem = Problem("error" if errors else "warning", clients, frames, message, fix, start=at.start, breaks=group)
        yield problem.unless(at.doubt)


def _plain_beside_clients(system: System) -> Iterator[Problem]:
    announced = (participant for participant in system.participants if participant.data and not participant.is_server)
    mixed = concurrent(announced, lambda participant: participant.uses_server)
    if plain := [participant for participant in mixed if not participant.uses_server]:
        message = f"{labels_of(plain)} uses plain discovery, and cannot see a server's clients."
        yield Problem("info", plain, announcements(plain), message, FIX_PLAIN)


RULE = Cause("discovery-server-silent", __doc__, check, ("no-server", "other-discovery"))
