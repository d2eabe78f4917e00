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
from ...model import Participant, System
from ...model.participants import OVERLAP
from ...wire import vendors
from ..base import Problem, concurrent, first_frames, grouped

_ELSEWHERE = "Capture on one of the hosts that talk, or on a mirror port that copies both directions."


def check(system: System) -> Iterator[Problem]:
    if spots := list(_blind_spots(system)):
        fix = " ".join(dict.fromkeys(advice for _, advice, _ in spots))
        yield Problem("warning", [], [f for _, _, frames in spots for f in frames], " ".join(s[0] for s in spots), fix)
    elif system.flow_tracker.protected:
        message = "DDS Security encrypts part of this traffic, so endpoints and samples may be missing from the report."
        frames = list(first_frames(participant for participant in system.participants if participant.is_secured))
        yield Problem("info", [], frames, message, "To see them, record a run with protection set to SIGN or NONE.")
    elif unnamed := [endpoint for endpoint in system.endpoints if not endpoint.data and not endpoint.removed]:
        message = f"The capture lacks the announcement, and so the topic, of {counted(len(unnamed), 'endpoint')}."
        yield Problem("info", [], list(first_frames(unnamed)), message, "Start the capture before the nodes.")


def _blind_spots(system: System) -> Iterator[tuple[str, str, list[int]]]:
    flow_tracker, coverage = system.flow_tracker, system.coverage
    larger = "Give the capture a larger buffer (tcpdump -B 65536), and write to a fast disk."
    if flow_tracker.cut:
        yield (
            f"The snap length cut {counted(flow_tracker.cut, 'message')} short.",
            "Capture whole frames: -s 0.",
            [flow_tracker.cut_frame],
        )
    if coverage.filters_fragments:
        advice = "Capture with no port filter: only the first fragment of a datagram has ports."
        yield (
            "Every datagram that IP split has only its first fragment here.",
            advice,
            [coverage.filters_fragments.at.frame],
        )
    if system.window.dropped:
        yield f"The kernel dropped {counted(system.window.dropped, 'frame')} before they were captured.", larger, []
    if system.window.tcp_holes:
        yield f"The capture lacks {counted(system.window.tcp_holes, 'piece')} of TCP streams.", larger, []
    if coverage.unseen and not flow_tracker.cut and not coverage.filters_fragments:
        missing = sum(
            max(u.samples for u in alike) for alike in grouped(coverage.unseen, lambda u: u.proxy.writer_state)
        )
        frames = [unseen.proxy.last_frame for unseen in coverage.unseen]
        yield f"Readers acknowledge {counted(missing, 'sample')} that the capture lacks.", larger, frames
    if strangers := _multicast_only(system):
        message = "The capture holds only multicast, so it was made where a switch keeps the hosts' unicast away."
        yield message, _ELSEWHERE, list(first_frames(strangers))
    for reader, named in list(system.contacts.named.items()):
        hidden = (w for w in named if system.remote(reader, w) and w.heard_directly and not coverage.path(w, reader))
        if writer := next((w for w in hidden if _answers_unicast(system, reader, w)), None):
            message = (
                f"{system.place_of(reader)} answers unicast from {system.place_of(writer)} that the capture lacks."
            )
            yield message, _ELSEWHERE, [named[writer][0].first_frame]
            break


def _answers_unicast(system: System, reader: Participant, writer: Participant) -> bool:
    """An answer to a stream of which the capture shows no HEARTBEAT, though it saw the two meet."""
    flows = system.contacts.named[reader][writer]
    met = reader.stats.sent_initial_announcements or writer.stats.sent_initial_announcements
    blind = sum(getattr(flow, "answered", False) and not system.destinations.get(flow.writer_state) for flow in flows)
    return met and blind > 1 and writer.last.time - min(flow.first for flow in flows) > OVERLAP


def _multicast_only(system: System) -> list[Participant]:
    """Participants on different hosts that must have sent each other unicast, in a capture that holds none."""
    if system.coverage.sees_unicast or any(
        not destination.multicast for destination in system.flow_tracker.registry.destinations
    ):
        return []
    for participants in grouped(
        (participant for participant in system.participants if participant.data),
        lambda participant: (participant.domain, participant.data and participant.data.domain_tag),
    ):
        met = concurrent(participants, system.host_of.get)
        # One that has just started is greeted at once, and Fast DDS repeats its announcement to each peer.
        due = any(
            participant.stats.sent_initial_announcements or participant.vendor_id == vendors.FAST_DDS
            for participant in met
        )
        overlaps = (min(a.last, b.last).time - b.seen.time for a, b in pairwise(met) if system.remote(a, b))
        if due and max(overlaps, default=0) > OVERLAP:
            return met
    return []
