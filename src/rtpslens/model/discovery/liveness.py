"""The times in which a participant failed to renew its lease."""

from msgspec import Struct as Record
from msgspec.structs import replace

from ...wire import vendors
from ..basics.participants import Moment, Participant
from ..thresholds import ONSET
from .topology import Topology


class Lapse(Record, frozen=True):
    """A time in which a lease was not renewed.

    `start` is the last renewal before it, and `end` is the next one, if there was any.
    """

    start: Moment
    end: Moment | None
    length: int
    announcements_only: bool = False
    """Whether only the announcements stopped.

    The participant still sent other messages, but some peers do not renew a lease for those.
    """


def lapses(topology: Topology, participant: Participant) -> list[Lapse]:
    lease, window, last = participant.lease, topology.window, participant.last
    if lease is None or not participant.heard_directly:
        return []

    # Where the whole capture was quiet for a small part of a silence, the missed announcements still prove it.
    least_watched = min(lease, max(3 * lease // 4, 4 * participant.default_period))

    def ended(gaps: list[tuple[int, int, int, int]]) -> list[Lapse]:
        found = [
            Lapse(Moment(start, start_frame), Moment(end, end_frame), end - start)
            for start, start_frame, end, end_frame in gaps
            if end <= last.time and window.between(start, end) > least_watched
            if not _had_no_peer(topology, participant, start)
        ]
        # With unicast discovery, it may only have had nobody here to talk to.
        return (
            found
            if found
            and (participant.stats.last_multicast or topology.would_be_heard(participant, found[0].start.time + lease))
            else []
        )

    # A silence that came before the capture's first announcement of the lease is only among the longest ones.
    announced_at = participant.announced.time if participant.announced else 0
    early = (gap for gap in participant.stats.longest_silences if gap.start < announced_at)
    too_long = {(gap.start, gap.start_frame, gap.end, gap.end_frame) for gap in early if gap.end - gap.start > lease}
    found = ended(sorted(too_long.union(participant.stats.silences)))
    if participant.state == "expired":
        following = topology.successor(participant)
        until = following.seen.time if following else window.until(participant)
        if topology.flow_tracker.last_message > last.time + lease and window.between(last.time, until) > lease:
            found.append(Lapse(last, None, until - last.time))
    if not found and any(renews_only_on_announcements(peer) for peer in topology.named[participant]):
        found = ended(participant.stats.announcement_gaps)
        announced = Moment(participant.stats.announced, participant.stats.announced_frame)
        if participant.stats.last_multicast and announced.frame and window.between(announced.time, last.time) > lease:
            found.append(Lapse(announced, None, last.time - announced.time))
        return [replace(lapse, announcements_only=True) for lapse in found]
    return found


def _had_no_peer(topology: Topology, participant: Participant, since: int) -> bool:
    """Whether Cyclone without multicast fell silent because it had met nobody, or its peers had fallen silent first."""
    if participant.vendor_id != vendors.CYCLONE or participant.stats.last_multicast:
        return False
    return all(
        any(start < since - ONSET and since < end for start, _, end, _ in peer.stats.silences)
        for peer in topology.named[participant]
    )


def renews_only_on_announcements(peer: Participant) -> bool:
    return vendors.of(peer.vendor_id).only_announcements_renew_lease
