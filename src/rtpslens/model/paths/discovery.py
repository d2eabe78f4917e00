"""The stages before any data: the participants announce themselves, reach each other and learn the endpoints."""

from collections.abc import Iterator

from ..basics.participants import SECOND, Endpoint, Evidence, Moment
from ..breaks.base import Break, announcements
from ..breaks.pairs import pair_breaks
from ..breaks.presence import presence_breaks
from ..discovery.liveness import renews_only_on_announcements
from ..matching.types import type_verdict
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT
from .path import TOO_SOON, Path


def judge(system: Observations, path: Path) -> None:
    writer, reader, delivery = path.writer, path.reader, path.delivery
    _prove(system, path)
    # A participant that is gone for a time harms only a path that had something to carry.
    last = delivery and delivery.last_data
    if not (last or system.remote(writer.participant, reader.participant)) and path.is_match:
        last = cadence.last if (cadence := system.timing.cadences.get(writer)) else None  # seen on its way to others
    if last:
        path.breaks += [*_absences(system, writer, reader, last), *_absences(system, reader, writer, last)]
    if delivery and delivery.is_answered:
        path.prove("match", delivery.proxy.first_frame if delivery.proxy else 0)
        return
    if delivery and not path.is_match and writer.qos and reader.qos and type_verdict(writer, reader):
        text, doubt = "They announce different types.", "nothing shows whether the reader has matched the writer"
        since = max(writer.seen, reader.seen).time
        path.add_break("mismatch", "failed", text, since, None, announcements([writer, reader]), doubt)
    for at, others in system.once(pair_breaks).cut_off.get(writer.participant, ()):
        if reader.participant in others:
            path.breaks.append(at.inherited())
    _unacknowledged(system, path, writer, reader)
    if not (delivery and delivery.destinations):  # a writer that addresses a reader knows of it
        _unacknowledged(system, path, reader, writer)


def _prove(system: Observations, path: Path) -> None:
    writer, reader = path.writer, path.reader
    if writer.participant.uses_server:
        sides = writer.participant, reader.participant
        path.is_introduced = not all(system.contacts.has_answered(*pair) for pair in (sides, sides[::-1]))
    if writer.participant.announced and reader.participant.announced:
        path.prove("announce", max(writer.participant.announced, reader.participant.announced).frame)
    theirs = system.contacts.discovery_proxy(reader.participant, writer.participant, "writer")
    ours = system.contacts.discovery_proxy(writer.participant, reader.participant, "reader")
    if theirs and ours and theirs.answered and ours.answered:
        path.prove("reach", max(theirs.first_frame, ours.first_frame))
        if 0 < writer.first_sn < theirs.base and 0 < reader.first_sn < ours.base:
            path.prove("endpoints", theirs.last_frame)
    if path.is_match and writer.announced and reader.announced:
        path.proofs["match"] = max(writer.announced, reader.announced).frame


def _absences(system: Observations, side: Endpoint, peer: Endpoint, last_data: Moment) -> Iterator[Break]:
    for at in system.once(presence_breaks, side.participant):
        is_owed = peer.seen.time < at.start < last_data.time - SECOND and not (side.removed and at.kind == "silent")
        if at.kind == "offline":  # what was owed after that never left the host
            is_owed = last_data.time > at.start - ANSWER_TIMEOUT and not (side.left or peer.left)
        is_only_for_some = at.kind == "lapsed" and at.detail.announcements_only
        if is_owed and (not is_only_for_some or renews_only_on_announcements(peer.participant)):
            yield at.inherited()


def _unacknowledged(system: Observations, path: Path, endpoint: Endpoint, peer: Endpoint) -> None:
    """Add a break if the peer's participant has not taken in the endpoint's announcement."""
    proxy = system.contacts.discovery_proxy(peer.participant, endpoint.participant, endpoint.kind)
    if not endpoint.first_sn or (proxy and proxy.base > endpoint.first_sn):
        return
    if at := system.once(pair_breaks).stalled.get((endpoint.participant, peer.participant, endpoint.kind)):
        path.breaks.append(at.inherited(text=f"{peer.owner} never acknowledged the announcement of {endpoint.label}."))
    elif proxy and endpoint.kind == "writer" and proxy.unserved is not None and proxy.unserved.count > 1:
        text = f"{peer.owner} still asks for the announcement of {endpoint.label}."
        evidence = [Evidence(proxy.unserved.last_frame, "it asks again", "rtps.missing ACKNACK/bitmapBase")]
        path.add_break("discovery-stalled", "failed", text, proxy.unserved.first, None, evidence, TOO_SOON)
