"""Multicast does not pass between two hosts.

**On the wire.** For discovery: each side's announcements are seen only in its own capture, or on its own interface or
VLAN, and the two never make contact. For data: a writer sends to a group, or its readers wait at one, and the capture
holds the unicast of both hosts but the multicast of only one. That can be so from the start, or begin later.

**Why it matters.** By default, participants find each other only by multicast. Wi-Fi access points, routers, VPNs and
Docker's bridge often do not pass it. Cyclone DDS also moves a topic to multicast once it has two readers, so the topic
stops when a second reader starts.

**Not reported.** One direction that is lost while discovery and data work, unless Cyclone will use it.

**Severity.** Warning. Info if the capture shows no unicast between the two sides either. Also info if it shows only
that multicast is blocked from the reader to the writer.

**Fix.** List the peers, and keep data off multicast. Or let the network pass it.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed, sentence
from ...model import Evidence, System
from ...model.basics.addresses import is_container
from ...model.breaks.base import announcements
from ...model.contrasts import refutations
from ...model.contrasts.interfaces import heard_apart
from ...model.contrasts.multicast import lost_multicast, points_of, unheard_groups
from ...model.coverage.links import sources_of
from ..advice import setting
from ..base import UNREACHED, Cause, Problem, labels_of


def check(system: System) -> Iterator[Problem]:
    yield from _discovery(system)
    data = list(_data(system))
    yield from data or _unheard(system)


def _discovery(system: System) -> Iterator[Problem]:
    for pair in heard_apart(system):
        a, b, subjects = pair.a, pair.b, [*pair.here, *pair.there]
        if any(system.window.host_state(each).losses_of(each) for each in (a, b)):
            continue  # an interface that is created anew looks like a second one
        lanes = [{point.lane for point in points_of(system, participant)} for participant in (a, b)]
        two_captures = set.isdisjoint(*lanes)
        message = (
            f"{labels_of(pair.here)} on {system.place_of(a)} and {labels_of(pair.there)} on {system.place_of(b)}"
            f" announce themselves in domain {a.domain} and never meet. Each side's multicast shows only"
            f" {'in its own capture' if two_captures else 'on its own interface or VLAN'}."
        )
        unicast = system.coverage.path(a, b), system.coverage.path(b, a)
        if all(unicast):
            message += " Unicast passes between them."
        sources = sorted(sources_of(a))[:2] + sorted(sources_of(b))[:2]
        fix = f"List the peers{setting('peers', subjects)}, or let the network pass multicast."
        if any(map(is_container, sources)):
            fix = "Run the container on the host's network: Docker's bridge passes no multicast to other machines."
        frames = [
            *announcements([a, b]),
            *(Evidence(frame or 0, "unicast between the hosts", "ip.dst ipv6.dst") for frame in unicast),
        ]
        yield Problem(
            "warning" if all(unicast) or two_captures else "info",
            subjects,
            frames,
            message,
            fix,
            list(filter(None, map(system.links.describe, sources))),
            start=pair.since,
            culprits=pair.here,
            peers=pair.there,
        )


def _data(system: System) -> Iterator[Problem]:
    for group in grouped(lost_multicast(system), lambda lost: (system.host_of[lost.writer.participant], lost.proof)):
        lost, writers = min(group, key=lambda each: each.since), [each.writer for each in group]
        readers = [reader for each in group for reader in each.readers]
        places = listed(system.place_of(reader.participant) for reader in readers)
        message = (
            f"{sentence(labels_of(writers))} reaches its readers on {places} through the group {lost.group}. Unicast"
            " passes between those hosts, and multicast"
            f" {'does not: ' + lost.proof if lost.proof else 'seems not to'}."
        )
        if not lost.proof:
            message += " The capture holds the multicast of only one of them."
        fix = (
            f"Keep data off multicast{setting('multicast', (reader.participant for reader in readers))}, or let the"
            " network pass it."
        )
        yield Problem(
            "warning" if lost.proof else "info",
            [*writers, *readers],
            [
                Evidence(
                    lost.since.frame,
                    "from here on, the samples depend on multicast that does not pass",
                    "ip.dst ipv6.dst",
                )
            ],
            message,
            fix,
            start=lost.since.time,
            culprits=[writer.participant for writer in writers] if lost.proof else (),
        )


def _unheard(system: System) -> Iterator[Problem]:
    for sender, peers in unheard_groups(system):
        message = (
            f"The capture holds unicast from {sender.label} on {system.place_of(sender)}, and none of its multicast. It"
            f" uses a group for what goes to both {labels_of(peers[:2])}, so endpoints and samples may be missing"
            " there."
        )
        fix = f"Keep data off multicast{setting('multicast', [sender])}, or let the network pass it."
        frames = announcements([sender])
        yield Problem("info", [sender, *peers], frames, message, fix, culprits=[sender], peers=peers)


RULE = Cause(
    "multicast-blocked", __doc__, check, ("never-met", "ceased", "paused", *UNREACHED), refutations.blocked_multicast
)
