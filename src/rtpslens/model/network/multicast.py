"""Multicast that does not pass between two hosts, though their unicast does."""

from collections.abc import Iterator
from typing import NamedTuple

from ...wire import vendors
from ...wire.primitives import ip_text
from ..hosts import Host
from ..participants import Endpoint, Moment, Participant
from ..system import System
from .announcements import multicast_ceased
from .links import CapturePoint, links_of, sources_of
from .strangers import ANSWER_TIMEOUT

#: A reliable reader that must ask for this share of a group's samples is not getting them from the group.
_REPAIRED_SHARE = 0.5


class LostMulticast(NamedTuple):
    """A writer whose samples go to a group, and readers on a host that the writer's multicast does not share."""

    writer: Endpoint
    readers: list[Endpoint]
    group: str
    since: Moment
    proof: str | None
    """Why the samples surely do not arrive. Without one, only the other direction is known to be blocked."""


def points_of(system: System, participant: Participant) -> frozenset[CapturePoint]:
    """Return where the multicast of a participant's addresses was seen."""
    return links_of(system).multicast_points(sources_of(participant))


def _listens_to_multicast(system: System, participant: Participant) -> bool:
    """Such a participant also announces itself by multicast, at least once in each of its periods."""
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
    return links_of(system).multicast_points({address for each in host.participants for address in sources_of(each)})


def lost_multicast(system: System) -> Iterator[LostMulticast]:
    points = {
        host: _lasting_points(system, host)
        for host in system.hosts
        if any(_listens_to_multicast(system, participant) for participant in host.participants)
    }
    if len(set(points.values())) < 2:
        return
    for pairings in system.pairings.values():
        for pairing in pairings:
            if pairing.obstacles == ():
                for writer in pairing.writers:
                    yield from filter(None, [_lost(system, points, writer, pairing.readers)])


def _lost(
    system: System, points: dict[Host, frozenset[CapturePoint]], writer: Endpoint, readers: list[Endpoint]
) -> LostMulticast | None:
    def points_at(endpoint: Endpoint) -> frozenset[CapturePoint] | None:
        host = system.host_of.get(endpoint.participant)
        return points.get(host) if host else None

    if (here := points_at(writer)) is None:
        return None
    cut_off = [
        reader
        for reader in readers
        if (there := points_at(reader)) is not None and here != there and here.isdisjoint(there)
        if system.contacts.has_answered(reader.participant, writer.participant)
    ]
    if not cut_off:
        return None
    if not here:
        return _never_arrives(system, writer, cut_off)
    deliveries = [delivery for reader in cut_off if (delivery := system.deliveries[writer].get(reader))]
    for delivery in deliveries:
        for destination in delivery.destinations:
            if not destination.multicast or destination.last_data - destination.first_data < ANSWER_TIMEOUT:
                continue
            proxy, proof = delivery.proxy, None
            if proxy and proxy.asked and proxy.asked.count >= _REPAIRED_SHARE * destination.sent.count:
                proof = "the reader has to ask for the samples again, and gets them by unicast"
            elif points_at(delivery.reader):
                proof = "the capture on the reader's side holds none of that multicast"
            elif proxy and proxy.progress > destination.first_data + ANSWER_TIMEOUT:
                continue  # the reader acknowledges them, so this direction works
            since = Moment(destination.first_data, destination.first_data_frame)
            return LostMulticast(
                writer, [each.reader for each in deliveries], ip_text(destination.address), since, proof
            )
    return None


def _never_arrives(system: System, writer: Endpoint, readers: list[Endpoint]) -> LostMulticast | None:
    """Seen from the readers' side, the writer's multicast is missing and its samples with it."""
    listening = [reader for reader in readers if reader.announced and _group_of(reader)]
    if len({reader.participant for reader in listening}) < 2 and not any(
        r.data and r.data.multicast for r in listening
    ):
        return None
    since = max(reader.announced or reader.seen for reader in listening[:2])
    deliveries = [delivery for reader in listening if (delivery := system.deliveries[writer].get(reader))]
    last_data = max((each.last_data for delivery in deliveries for each in delivery.destinations), default=0)
    asks = any(
        delivery.proxy
        and delivery.proxy.asked
        and writer.writer_state
        and delivery.proxy.asked.count >= _REPAIRED_SHARE * writer.writer_state.seen.count > 2
        for delivery in deliveries
    )
    if system.window.between(since.time, min(writer.last, listening[0].last).time) < ANSWER_TIMEOUT:
        return None
    from_group = [each for delivery in deliveries for each in delivery.destinations if each.multicast and each.data]
    if from_group and last_data == from_group[0].last_data:
        since = Moment(last_data, from_group[0].last_data_frame)
        if last_data < writer.participant.stats.last_multicast - ANSWER_TIMEOUT:
            return None
        proof = f"its samples and its announcements both ceased at {system.seconds(last_data):.1f} s"
    elif asks:
        proof = "the readers get the samples only by asking for them again"
    elif abs(last_data - since.time) < ANSWER_TIMEOUT // 2:
        proof = "its unicast samples ceased just when a second reader appeared"
    elif not last_data and not (listening[0].qos and listening[0].qos.reliability == "reliable"):
        proof = None
    else:
        return None
    return LostMulticast(writer, listening, _group_of(listening[0]) or "", since, proof)


def _group_of(reader: Endpoint) -> str | None:
    own = reader.data.multicast if reader.data else ()
    default = reader.participant.data.user_multicast if reader.participant.data else ()
    return next((locator.ip for locator in own or default), None)
