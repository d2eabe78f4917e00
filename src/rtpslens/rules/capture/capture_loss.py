"""The capture does not show everything, so other rules hold back.

**On the wire.** Messages cut by the snap length; first IP fragments with no later ones; multicast only, or one
direction only; frames that the kernel dropped; a reader that acknowledges samples which the capture lacks.

**Why it matters.** Nothing is wrong with the system. But a finding that rests on a missing packet is lowered to info.

**Not reported.** Shared memory, a resend that follows a request, copies of a packet. A late start and encryption are
only info.

**Severity.** Warning.

**Fix.** Start before the nodes. Capture on one of their hosts or on a mirror port, with whole frames, a large buffer
and no port filter: `tcpdump -i any -s 0 -B 65536 -w run.pcap`.
"""

from collections.abc import Iterator
from itertools import pairwise

from ...common.wording import counted
from ...model import Life, System
from ...model.participants import OVERLAP
from ...wire import vendors
from ..base import Problem, concurrent, first_frames, grouped

_ELSEWHERE = "Capture on one of the hosts that talk, or on a mirror port that copies both directions."


def check(system: System) -> Iterator[Problem]:
    if spots := list(_blind_spots(system)):
        fix = " ".join(dict.fromkeys(advice for _, advice, _ in spots))
        yield Problem("warning", [], [f for _, _, frames in spots for f in frames], " ".join(s[0] for s in spots), fix)
    elif system.ledger.protected:
        message = "DDS Security encrypts part of this traffic, so endpoints and samples may be missing from the report."
        frames = list(first_frames(life for life in system.lives if life.is_secured))
        yield Problem("info", [], frames, message, "To see them, record a run with protection set to SIGN or NONE.")
    elif unnamed := [endpoint for endpoint in system.endpoints if not endpoint.data and not endpoint.removed]:
        message = f"The capture lacks the announcement, and so the topic, of {counted(len(unnamed), 'endpoint')}."
        yield Problem("info", [], list(first_frames(unnamed)), message, "Start the capture before the nodes.")


def _blind_spots(system: System) -> Iterator[tuple[str, str, list[int]]]:
    ledger, sight = system.ledger, system.sight
    larger = "Give the capture a larger buffer (tcpdump -B 65536), and write to a fast disk."
    if ledger.cut:
        yield (
            f"The snap length cut {counted(ledger.cut, 'message')} short.",
            "Capture whole frames: -s 0.",
            [ledger.cut_frame],
        )
    if sight.filters_fragments:
        advice = "Capture with no port filter: only the first fragment of a datagram has ports."
        yield "Every datagram that IP split has only its first fragment here.", advice, [sight.filters_fragments]
    if system.watch.dropped:
        yield f"The kernel dropped {counted(system.watch.dropped, 'frame')} before they were captured.", larger, []
    if system.watch.tcp_holes:
        yield f"The capture lacks {counted(system.watch.tcp_holes, 'piece')} of TCP streams.", larger, []
    if sight.unseen and not ledger.cut and not sight.filters_fragments:
        missing = sum(max(u.samples for u in alike) for alike in grouped(sight.unseen, lambda u: u.link.stream))
        frames = [unseen.link.last_frame for unseen in sight.unseen]
        yield f"Readers acknowledge {counted(missing, 'sample')} that the capture lacks.", larger, frames
    if strangers := _multicast_only(system):
        message = "The capture holds only multicast, so it was made where a switch keeps the hosts' unicast away."
        yield message, _ELSEWHERE, list(first_frames(strangers))
    for reader, named in list(system.contacts.named.items()):
        hidden = (w for w in named if system.remote(reader, w) and w.heard_directly and not sight.path(w, reader))
        if writer := next((w for w in hidden if _answers_unicast(system, reader, w)), None):
            message = (
                f"{system.place_of(reader)} answers unicast from {system.place_of(writer)} that the capture lacks."
            )
            yield message, _ELSEWHERE, [named[writer][0].first_frame]
            break


def _answers_unicast(system: System, reader: Life, writer: Life) -> bool:
    """An answer to a stream of which the capture shows no HEARTBEAT, though it saw the two meet."""
    flows = system.contacts.named[reader][writer]
    met = reader.presence.greeted or writer.presence.greeted
    blind = sum(getattr(flow, "answered", False) and not system.routes.get(flow.stream) for flow in flows)
    return met and blind > 1 and writer.last.time - min(flow.first for flow in flows) > OVERLAP


def _multicast_only(system: System) -> list[Life]:
    """Participants on different hosts that must have sent each other unicast, in a capture that holds none."""
    if system.sight.sees_unicast or any(not route.multicast for route in system.ledger.registry.routes):
        return []
    for lives in grouped(
        (life for life in system.lives if life.data), lambda life: (life.domain, life.data and life.data.domain_tag)
    ):
        met = concurrent(lives, system.host_of.get)
        # One that has just started is greeted at once, and Fast DDS repeats its announcement to each peer.
        due = any(life.presence.greeted or life.vendor_id == vendors.FAST_DDS for life in met)
        overlaps = (min(a.last, b.last).time - b.seen.time for a, b in pairwise(met) if system.remote(a, b))
        if due and max(overlaps, default=0) > OVERLAP:
            return met
    return []
