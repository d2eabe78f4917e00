"""From one host to another, small datagrams get through and large ones never do.

**On the wire.** For 2 s or more, every datagram above some size is lost while smaller ones arrive. Only the last or the
first of their IP fragments comes, or Fast DDS's message counts skip them, or a reader asks for their samples again each
time that they are sent. The finding gives the largest size that passed and the smallest that did not.

**Why it matters.** Small topics work and large ones never do. If the announcements of endpoints are among the large
datagrams, nothing matches. The usual causes are a VPN or a tunnel with a smaller MTU than it claims, a firewall that
drops IP fragments, and a reader with a lower message size limit than its writer.

**Not reported.** Loss that lets some large datagrams through; random loss, or a full queue, that explains it as well;
a link that passes no data of any size; a capture filter that drops IP fragments; a keep-all reader that has stopped
taking its samples.

**Severity.** Error. Warning if the samples do arrive when they are sent again in smaller datagrams.

**Fix.** Make the sender's messages small enough to need no IP fragments, or correct the MTU or the reader's limit.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import Endpoint, Evidence, Participant, System
from ...model.breaks.sizes import SizeLimit, size_limits, unheard_writers, victims
from ...model.contrasts import refutations
from ...model.thresholds import LEAST_REPEATS
from ..advice import setting
from ..base import UNREACHED, Cause, Problem, labels_of

#: Fits the smallest MTU that IPv6 allows, 1,280 bytes, which is also below that of the usual VPNs.
SAFE_SIZE = 1200
#: An IPv6 header and a UDP header.
HEADERS = 48

_SIGNS = {
    "last fragment": "only the last IP fragment of a datagram arrives",
    "first fragment": "only the first IP fragment of a datagram arrives",
    "numbered": "Fast DDS's own count skips large messages",
    "asked for again": "a datagram passes whole, and the reader asks for its sample again",
}


def check(system: System) -> Iterator[Problem]:
    for limit in system.once(size_limits):
        endpoints, participants = victims(system, limit)
        passed = f"those of up to {limit.largest_passed:,} bytes" if limit.largest_passed else "HEARTBEATs"
        cause, fix = _cause(limit)
        message = (
            f"From {limit.source} to {limit.target}, datagrams of {limit.smallest_lost:,} bytes or more never get"
            f" through, while {passed} do. {cause}"
        )
        if participants:
            message += f" That stalls the discovery of {labels_of(participants)}."
        if endpoints:
            topics = listed(endpoint.topic_name or endpoint.label for endpoint in endpoints)
            message += f" That {'delays' if limit.is_repaired else 'stops'} {topics}."
        if unheard := unheard_writers(system, limit):
            message += f" No sample of {listed(writer.topic_name or '' for writer in unheard)} arrives."
        frames = [
            *(Evidence(frame, _SIGNS[sign], "udp.length ip.len ipv6.plen") for sign, frame in limit.signs.items()),
            Evidence(limit.passed_frame, "the largest datagram that gets through", "udp.length ip.len ipv6.plen"),
            Evidence(
                limit.too_big.first.frame if limit.too_big else 0,
                "ICMP names the path's MTU",
                "icmp.mtu icmpv6.mtu nexthopmtu mtu",
            ),
        ]
        subjects: list[Endpoint | Participant] = [*endpoints, *participants, *unheard]
        problem = Problem(
            "warning" if limit.is_repaired or not subjects else "error",
            subjects or limit.senders,
            frames,
            message,
            fix,
            list(filter(None, [system.links.describe(limit.source)])),
            start=limit.first,
            culprits=limit.senders,
            peers=limit.receivers,
            breaks=[at for at in system.breaks if at.kind.startswith("incomplete") and at.senders[0] in subjects],
        )
        # A reader that asks again proves the loss, whatever the capture itself has dropped.
        doubt = system.coverage.doubt_of_answers(limit.senders[0], limit.first, system.window.ended, LEAST_REPEATS)
        yield problem.unless(None if limit.is_asked_for_again else doubt)


def _cause(limit: SizeLimit) -> tuple[str, str]:
    """Return what the signs say of the cause, and the fix for that."""
    size = min(limit.too_big.mtu - HEADERS, 1400) if limit.too_big else SAFE_SIZE
    if limit.smallest_lost <= size:
        size = max(limit.largest_passed, 512)
    smaller = f"keep the sender's messages to {size:,} bytes{setting('message size', limit.senders)}"
    if limit.too_big:
        return (
            f"{limit.too_big.reporter} says by ICMP that the path's MTU is {limit.too_big.mtu:,}.",
            f"Set that MTU on the sender's route and let ICMP and IP fragments through, or {smaller}.",
        )
    if "last fragment" in limit.signs:
        return (
            "Only their last IP fragments arrive, so the path drops full-size packets: its MTU is smaller than the"
            " sender's.",
            f"Lower the MTU of the sender's interface until `ping -M do` passes at full size, or {smaller}.",
        )
    if "first fragment" in limit.signs:
        return (
            "Only their first IP fragments arrive, so a firewall or a NAT drops the fragments that have no ports.",
            f"Let IP fragments through, or {smaller}.",
        )
    if "numbered" in limit.signs:
        return (
            "No part of them reaches the capture point: the path's MTU is too small, or it drops IP fragments.",
            f"Find the path's MTU with `ping -M do -s SIZE` and set it on the sender, or {smaller}.",
        )
    return (
        "They pass the capture point and the reader asks for them again, so the path beyond it or the reader drops"
        " them.",
        f"If they reach the reader's host, raise its size limit{setting('receive limit', limit.receivers)}. Otherwise"
        f" correct the MTU. It also helps in both cases to {smaller}.",
    )


RULE = Cause(
    "large-datagrams-lost", __doc__, check, ("datagrams-lost", "never-met", *UNREACHED), refutations.size_limit
)
