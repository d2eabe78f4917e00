"""Multicast that does not pass between two hosts, though their unicast does."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct as Record

from ...wire import vendors
from ...wire.primitives import ip_text
from ..basics.participants import Endpoint, Moment, Participant
from ..breaks.announcements import multicast_ceased
from ..breaks.strangers import uses_multicast
from ..coverage.links import CapturePoint, sources_of
from ..delivery.deliveries import Delivery
from ..identity.hosts import Host
from ..system import System
from ..thresholds import ANSWER_TIMEOUT, LEAST_SAMPLES


class LostMulticast(Record, frozen=True):
    """A writer that sends its samples to a multicast group, and the readers on a host that its multicast does not
    reach.
    """

    writer: Endpoint
    readers: list[Endpoint]
    group: str
    since: Moment
    proof: str | None
    """The proof that the samples do not arrive. Without a proof, only the opposite direction is known to be blocked."""


def points_of(system: System, participant: Participant) -> frozenset[CapturePoint]:
    """Return where the multicast of a participant's addresses was seen."""
    return system.links.multicast_points(sources_of(participant))


def _listens_to_multicast(system: System, participant: Participant) -> bool:
    """Whether a participant listens to a group, and was watched for long enough to have announced itself there."""
    watched = system.window.between(participant.seen.time, participant.last.time) > participant.period
    has_group = participant.data and (participant.data.discovery_multicast or participant.data.user_multicast)
    # Fast DDS keeps its discovery group to itself, and uses it unless it is told otherwise.
    by_default = participant.vendor_id == vendors.FAST_DDS and participant.heard_directly
    return bool(has_group or by_default) and watched and not participant.uses_server


def _lasting_points(system: System, host: Host) -> frozenset[CapturePoint]:
    """Return where a host's multicast is seen, or nothing if it ceased while the host's unicast went on."""
    latest = max(host.participants, key=lambda participant: participant.stats.last_multicast)
    if multicast_ceased(system, latest):
        return frozenset()
    return system.links.multicast_points({address for each in host.participants for address in sources_of(each)})


def lost_multicast(system: System) -> Iterator[LostMulticast]:
    points = {
        host: _lasting_points(system, host)
        for host in system.hosts
        if any(_listens_to_multicast(system, participant) for participant in host.participants)
    }
    if len(set(points.values())) < 2:
        return
    points_at = {participant: seen for host, seen in points.items() for participant in host.participants}
    matches = (pairing for pairings in system.pairings.values() for pairing in pairings if pairing.obstacles == ())
    for pairing in matches:
        readers: dict[frozenset[CapturePoint], list[Endpoint]] = defaultdict(list)
        for reader in pairing.readers:
            if reader.participant in points_at and _group_of(reader):
                readers[points_at[reader.participant]].append(reader)
        for writer in pairing.writers:
            here = points_at.get(writer.participant)
            for there, apart in readers.items():
                if here is not None and here != there and here.isdisjoint(there):
                    met = [each for each in apart if system.contacts.has_answered(each.participant, writer.participant)]
                    lost = (
                        _sent_in_vain(system, writer, met, bool(there)) if here else _never_arrives(system, writer, met)
                    )
                    yield from filter(None, [lost])


def unheard_groups(system: System) -> Iterator[tuple[Participant, list[Participant]]]:
    """Yield each Cyclone participant whose multicast never shows, with two or more peers whose multicast does.

    Cyclone sends to a group, discovery included, whatever is for two peers that listen to it.
    """
    for host in system.hosts:
        if any(participant.stats.last_multicast for participant in host.participants):
            continue
        for sender in host.participants:
            if sender.vendor_id == vendors.CYCLONE and _listens_to_multicast(system, sender):
                named = system.contacts.named[sender]
                peers = [peer for peer in named if uses_multicast(peer) and peer.data and peer.data.discovery_multicast]
                if len(peers) > 1:
                    yield sender, peers
                    break


def _sent_in_vain(
    system: System, writer: Endpoint, cut_off: list[Endpoint], sees_readers: bool
) -> LostMulticast | None:
    """Judge from the writer's side, where the samples are seen going to a group.

    `sees_readers` says that the readers' side was captured too.
    """
    deliveries = [delivery for reader in cut_off if (delivery := system.deliveries[writer].get(reader))]
    for delivery in deliveries:
        for destination in delivery.destinations:
            is_steady = destination.last_data - destination.first_data >= ANSWER_TIMEOUT
            if not (destination.multicast and destination.sent and is_steady):
                continue
            proxy, proof = delivery.proxy, None
            if _asks_for_most(delivery, destination.sent.count):
                proof = "the reader has to ask for the samples again, and gets them by unicast"
            elif sees_readers:
                proof = "the capture on the reader's side holds none of that multicast"
            elif proxy and proxy.progress > destination.first_data + ANSWER_TIMEOUT:
                continue  # the reader acknowledges them, so this direction works
            since = Moment(destination.first_data, destination.first_data_frame)
            return LostMulticast(
                writer, [each.reader for each in deliveries], ip_text(destination.address), since, proof
            )
    return None


def _never_arrives(system: System, writer: Endpoint, readers: list[Endpoint]) -> LostMulticast | None:
    """Judge from the readers' side, where the writer's multicast is missing, and so are its samples."""
    # A writer uses the group for a reader that names it, and Cyclone uses it once two participants read.
    has_own_group = any(reader.data and reader.data.multicast for reader in readers)
    if len({reader.participant for reader in readers}) < 2 and not has_own_group:
        return None
    since, first = max(reader.announced or reader.seen for reader in readers[:2]), readers[0]
    if system.window.between(since.time, min(writer.last, first.last).time) < ANSWER_TIMEOUT:
        return None
    deliveries = [delivery for reader in readers if (delivery := system.deliveries[writer].get(reader))]
    sent = (destination for delivery in deliveries for destination in delivery.destinations if destination.data)
    latest = max(sent, key=lambda destination: destination.last_data, default=None)
    if latest is None:
        if first.qos and first.qos.reliability == "reliable":
            return None  # it would ask for any sample, so there was none
        proof = None
    elif latest.multicast:
        since = Moment(latest.last_data, latest.last_data_frame)
        if since.time < writer.participant.stats.last_multicast - ANSWER_TIMEOUT:
            return None
        proof = f"its samples and its announcements both ceased at {system.seconds(since.time):.1f} s"
    elif any(_asks_for_most(delivery, latest.writer_state.seen.count) for delivery in deliveries):
        proof = "the readers get the samples only by asking for them again"
    elif abs(latest.last_data - since.time) < ANSWER_TIMEOUT // 2:
        proof = "its unicast samples ceased just when a second reader appeared"
    else:
        return None
    return LostMulticast(writer, readers, _group_of(first) or "", since, proof)


def _asks_for_most(delivery: Delivery, samples: int) -> bool:
    """Whether a reliable reader had to ask for half of the samples, and so is not getting them from the group."""
    asked = delivery.proxy.asked if delivery.proxy else None
    return asked is not None and 2 * asked.count >= samples >= LEAST_SAMPLES


def _group_of(reader: Endpoint) -> str | None:
    own = reader.data.multicast if reader.data else ()
    default = reader.participant.data.user_multicast if reader.participant.data else ()
    return next((locator.ip for locator in own or default), None)
