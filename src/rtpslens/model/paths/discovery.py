"""The stages before any data: the participants announce themselves, reach each other and learn the endpoints."""

from collections.abc import Iterator

from ...common.units import duration
from ..basics.participants import SECOND, Endpoint, Evidence, Moment, Participant
from ..delivery.stalls import DISCOVERY_TIMEOUT, Stall
from ..discovery.contacts import announcer
from ..discovery.liveness import Lapse, lapses, renews_only_on_announcements
from .facts import TOO_SOON, Facts
from .path import Break, Harm, Path


def judge(facts: Facts, path: Path) -> None:
    writer, reader, delivery = path.writer, path.reader, path.delivery
    _prove(facts, path)
    # A participant that is gone for a time harms only a path that had something to carry.
    if delivery and (last := delivery.last_data):
        path.breaks += [*_lapsed(facts, writer, reader, last), *_lapsed(facts, reader, writer, last)]
        if not path.breaks and last.time > reader.participant.last.time and (gone := _reader_gone(facts, reader, last)):
            path.breaks.append(gone)
    if delivery and delivery.is_answered:
        path.prove("match", delivery.proxy.first_frame if delivery.proxy else 0)
        return
    path.breaks += _unacknowledged(facts, writer, reader)
    if not delivery:  # a writer that addresses a reader knows of it
        path.breaks += _unacknowledged(facts, reader, writer)


def _prove(facts: Facts, path: Path) -> None:
    writer, reader = path.writer, path.reader
    if writer.participant.announced and reader.participant.announced:
        path.prove("announce", max(writer.participant.announced, reader.participant.announced).frame)
    theirs = facts.contacts.discovery_proxy(reader.participant, writer.participant, "writer")
    ours = facts.contacts.discovery_proxy(writer.participant, reader.participant, "reader")
    if theirs and ours and theirs.answered and ours.answered:
        path.prove("reach", max(theirs.first_frame, ours.first_frame))
        if 0 < writer.first_sn < theirs.base and 0 < reader.first_sn < ours.base:
            path.prove("endpoints", theirs.last_frame)
    if path.is_match and writer.announced and reader.announced:
        path.proofs["match"] = max(writer.announced, reader.announced).frame


def _lapses(facts: Facts, participant: Participant) -> list[Lapse]:
    return lapses(facts.topology, participant)


def _lapsed(facts: Facts, side: Endpoint, peer: Endpoint, last_data: Moment) -> Iterator[Break]:
    for lapse in facts.once(_lapses, side.participant):
        is_owed = peer.seen.time < lapse.start.time < last_data.time - SECOND
        if is_owed and (not lapse.announcements_only or renews_only_on_announcements(peer.participant)):
            text = f"{side.owner} did not renew its lease for {duration(lapse.length)}."
            evidence = [Evidence(lapse.start.frame, "it last renews its lease")]
            harm: Harm = "degraded" if lapse.end else "failed" if lapse.announcements_only else "stopped"
            yield Break("announce", harm, text, lapse.start.time, lapse.end and lapse.end.time, evidence)


def _reader_gone(facts: Facts, reader: Endpoint, last_data: Moment) -> Break | None:
    """The reader's participant has missed two announcements, within its lease."""
    participant, topology = reader.participant, facts.topology
    last, period = participant.last, participant.period
    silence = topology.window.between(last.time, last_data.time)
    if reader.left or silence <= 2 * period + SECOND or not topology.would_be_heard(participant, last_data.time):
        return None
    text = f"{reader.owner} fell silent with no goodbye, while samples still went its way."
    doubt = facts.coverage.doubt_of_answers(participant, last.time, last_data.time, silence // period)
    evidence = [Evidence(last.frame, "its last packet"), Evidence(last_data.frame, "a later sample for it")]
    return Break("announce", "stopped", text, last.time, None, evidence, doubt)


def _stall(facts: Facts, sender: Participant, receiver: Participant, kind: str) -> Stall | None:
    """The receiver lives on, and does not take in the sender's announcements of writers, or of readers."""
    if any(side.is_secured or side.restart or side.uses_server for side in (sender, receiver)):
        return None
    if proxy := facts.contacts.discovery_proxy(receiver, sender, kind):
        stall = facts.stalls.of_proxy(proxy, DISCOVERY_TIMEOUT)
    elif facts.topology.remote(sender, receiver) and facts.coverage.path(receiver, sender):
        sent = [to for to in facts.topology.destinations_of(sender, announcer(kind)) if to.target is receiver.stats]
        stall = facts.stalls.unanswered(sent, receiver, 0, receiver.last.time, DISCOVERY_TIMEOUT)
    else:
        return None
    return stall if stall and stall.to_the_end and receiver.last.time > stall.start + DISCOVERY_TIMEOUT // 2 else None


def _unacknowledged(facts: Facts, endpoint: Endpoint, peer: Endpoint) -> Iterator[Break]:
    """The peer's participant has not taken in the endpoint's announcement."""
    proxy = facts.contacts.discovery_proxy(peer.participant, endpoint.participant, endpoint.kind)
    if not endpoint.first_sn or (proxy and proxy.base > endpoint.first_sn):
        return
    if stall := facts.once(_stall, endpoint.participant, peer.participant, endpoint.kind):
        if stall.behaviour == "never answered":
            text = f"{peer.owner} never answered {endpoint.owner}."
            yield Break("reach", "failed", text, stall.start, None, stall.frames, stall.doubt)
        else:
            text = f"{peer.owner} never acknowledged the announcement of {endpoint.label}."
            yield Break("endpoints", "failed", text, stall.start, None, stall.frames, stall.doubt)
    elif proxy and endpoint.kind == "writer" and proxy.unserved is not None and proxy.unserved.count > 1:
        text = f"{peer.owner} still asks for the announcement of {endpoint.label}."
        evidence = [Evidence(proxy.unserved.last_frame, "it asks again")]
        yield Break("endpoints", "failed", text, proxy.unserved.first, None, evidence, TOO_SOON)
