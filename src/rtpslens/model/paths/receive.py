"""The stage at which a reader gets the samples. Past the capture point, only its acknowledgements show that."""

from collections.abc import Iterator
from functools import partial

from ... import scan
from ...common.units import duration
from ...common.wording import counted
from ...wire import entities
from ...wire.primitives import ip_text, socket_text
from ..basics.participants import SECOND, Endpoint, Evidence, Moment, Participant
from ..delivery.deliveries import Delivery
from ..delivery.fragmentation import Fragmentation, fragmentation_of
from ..delivery.losses import is_state, loss_of, with_transit
from ..delivery.stalls import STALL_TIMEOUT, Stall
from ..matching.types import misread
from .facts import GREETING_TIMEOUT, TOO_SOON, Facts
from .path import Break, Harm, Path

#: A flow is degraded when its reader had to ask again for this share of the samples, and for at least this many.
REPAIRED_SHARE = 0.05
LEAST_REPAIRED = 5


def judge(facts: Facts, path: Path, delivery: Delivery) -> None:
    proxy, first, last = delivery.proxy, delivery.first_data, delivery.last_data
    if "send" in path.proofs and (confirmation := delivery.confirmation):
        path.prove("receive", confirmation.frame)
    path.stall = _stall(facts, path, delivery)
    link_loses = partial(facts.once, _asks_again, path.reader.participant, path.writer.participant)
    path.loss = loss_of(delivery, facts.coverage, link_loses)
    path.transit = facts.transits.of_samples(delivery, path.stall is not None)
    if path.transit and not (path.stall or (proxy and (path.loss or is_state(path.writer)))):
        path.loss = with_transit(path.loss, path.transit, proxy is not None)
    path.breaks += _unacknowledged(facts, path, delivery)
    path.breaks += _lost(path)
    if proxy:
        path.breaks += _misled(path, proxy)
        path.breaks += _repaired(path.writer, proxy)
    if first and last:
        path.breaks += _unusable(facts, path, first, last)
    if last and not proxy:
        path.breaks += _refused(facts, delivery, last)


def _asks_again(facts: Facts, receiver: Participant, sender: Participant) -> bool:
    flows = facts.topology.named[receiver].get(sender, ())
    return any(isinstance(flow, scan.ReaderProxy) and flow.requests and entities.is_user(flow.entity) for flow in flows)


def _stall(facts: Facts, path: Path, delivery: Delivery) -> Stall | None:
    writer, reader = delivery.writer, delivery.reader
    if (writer.qos and writer.qos.disable_positive_acks) or (reader.qos and reader.qos.disable_positive_acks):
        return None
    if delivery.proxy:
        return facts.stalls.of_proxy(delivery.proxy, STALL_TIMEOUT)
    if (since := _owes_answers(facts, path, delivery)) is None:
        return None
    return facts.stalls.unanswered(delivery.destinations, reader.participant, since, reader.last.time, STALL_TIMEOUT)


def _owes_answers(facts: Facts, path: Path, delivery: Delivery) -> int | None:
    """Since when a reliable reader should have answered. The capture saw it learn of the writer, so it would show."""
    reader = delivery.reader
    if (
        not path.is_match
        or delivery.is_local
        or not reader.is_reliable
        or (reader.qos and reader.qos.disable_positive_acks)
    ):
        return None
    learnt = facts.contacts.learnt(reader.participant, delivery.writer)
    return learnt and max(learnt, reader.seen.time)


def _unacknowledged(facts: Facts, path: Path, delivery: Delivery) -> Iterator[Break]:
    proxy, first = delivery.proxy, delivery.first_data
    if stall := path.stall:
        text = f"The reader acknowledged no sample for {duration(stall.length)}: it {stall.behaviour}."
        harm: Harm = "failed" if stall.to_the_end else "degraded"
        yield Break("receive", harm, text, stall.start, stall.end, stall.frames, stall.doubt)
    elif proxy and proxy.confirmations is None and proxy.unserved is not None and proxy.unserved.count > 1:
        text = "The reader asks for samples, and has acknowledged none."
        evidence = [Evidence(proxy.unserved.last_frame, "the reader asks again")]
        yield Break("receive", "failed", text, proxy.unserved.first, None, evidence, TOO_SOON)
    elif (
        first
        and not delivery.is_answered
        and _owes_answers(facts, path, delivery)
        and path.reader.last.time - first.time > GREETING_TIMEOUT
    ):
        text, doubt = "The reader is reliable, and has not answered.", "too few HEARTBEATs want an answer to tell"
        yield Break("receive", "failed", text, first.time, None, [Evidence(first.frame, "a sample")], doubt)


def _lost(path: Path) -> Iterator[Break]:
    if (transit := path.transit) and transit.end is None:
        text = f"The samples pass {transit.upstream}, and never reach {transit.downstream}."
        yield Break("receive", "failed", text, transit.start, None, transit.evidence, transit.doubt)
    if (loss := path.loss) and not loss.is_few:
        text = f"At least {loss.lost:,} of {counted(loss.total, 'sample')} never reached the reader."
        yield Break("receive", "degraded", text, loss.start, loss.end, loss.evidence, loss.doubt)


def _misled(path: Path, proxy: scan.ReaderProxy) -> Iterator[Break]:
    """The writer has restarted under its old GUID, and the reader has not noticed."""
    writer, state = path.writer.participant, proxy.writer_state
    if proxy.ahead_frame and writer.restart and path.reader.seen < writer.seen:
        text = "The reader acknowledges numbers that this writer had not reached, and so drops its samples."
        evidence = [Evidence(proxy.ahead_frame, "an ACKNACK for more than was written")]
        if proxy.progress > proxy.ahead and proxy.base <= max(state.offered + 1, state.seen.end):
            yield Break("receive", "degraded", text, proxy.ahead, proxy.progress, evidence)
        else:
            yield Break("receive", "failed", text, proxy.ahead, None, evidence)


def _repaired(writer: Endpoint, proxy: scan.ReaderProxy) -> Iterator[Break]:
    state, asked = proxy.writer_state, 0 if proxy.asked is None else proxy.asked.count
    total = max(state.seen.count, asked)
    if asked >= max(LEAST_REPAIRED, REPAIRED_SHARE * total) and not is_state(writer):
        text = f"The reader had to ask again for {asked:,} of {counted(total, 'sample')}."
        evidence = [Evidence(proxy.request_frame, "its first request"), Evidence(state.resend_frame, "a resend")]
        yield Break("receive", "degraded", text, proxy.first_request, proxy.last_request, evidence)


def _fragmentation(facts: Facts, writer: Endpoint) -> Fragmentation:
    return fragmentation_of(facts.topology, facts.coverage, writer)


def _unusable(facts: Facts, path: Path, first: Moment, last: Moment) -> Iterator[Break]:
    """Samples go the reader's way, but in pieces that do not add up, or in an encoding that it misreads."""
    if (pieces := facts.once(_fragmentation, path.writer)).incomplete_samples:
        text = f"{pieces.incomplete_samples:,} of {counted(pieces.samples, 'sample')} never came whole."
        end = last.time if "send" in path.proofs else None
        yield Break("receive", "degraded" if end else "failed", text, first.time, end, pieces.evidence, pieces.doubt)
    if path.is_match and (dispute := misread(path.writer, path.reader)) and dispute.drops:
        text = f"The two vendors disagree on {dispute.subject}, so the reader cannot decode the samples."
        yield Break("receive", "failed", text, first.time, None, [Evidence(first.frame, "a sample")])


def _refusals(facts: Facts) -> dict[tuple[bytes, int], tuple[Moment, int]]:
    """For each address and port that drew ICMP errors more than once: the first error, and the time of the last."""
    return {
        (target, port): (Moment(repeats.first, repeats.first_frame), repeats.last)
        for (reason, _, _, target, port, _), repeats in facts.topology.flow_tracker.neighbours.icmp_errors.items()
        if reason != "too big" and repeats.count > 1
    }


def _refused(facts: Facts, delivery: Delivery, last: Moment) -> Iterator[Break]:
    """ICMP turns back the samples at every address to which they still go, while the reader lives."""
    refusals = facts.once(_refusals)
    places = [(to.address, to.port) for to in delivery.destinations if to.last_data > last.time - SECOND]
    errors = [refusals[place] for place in places if place in refusals]
    if len(errors) == len(places) and all(latest > last.time - 2 * SECOND for _, latest in errors):
        (first, _), (address, port) = errors[0], places[0]
        if first.time < delivery.reader.last.time - SECOND:
            text = f"The samples for {socket_text(ip_text(address), port)} draw ICMP errors."
            yield Break("receive", "failed", text, first.time, None, [Evidence(first.frame, "the first such error")])


def judge_by_neighbours(paths: list[Path]) -> None:
    """Doubt the unacknowledged paths between two participants that share a port at which nothing is answered."""
    for dead in paths:
        stall = dead.stall
        if not (stall and dead.delivery and stall.to_the_end and stall.behaviour in ("never answered", "fell silent")):
            continue
        sharing = [path for path in paths if path.delivery and path.delivery.places & dead.delivery.places]
        answers = (path.delivery.proxy.last for path in sharing if path.delivery and path.delivery.proxy)
        if stall.doubt or max(answers, default=0) > stall.start + SECOND:
            continue
        text = f"The reader of {dead.writer.topic_name} at the same port answers nothing."
        doubt = "a best-effort reader does not show what it gets"
        for path in sharing:
            if path.delivery and not path.reader.is_reliable and path.delivery.has_data:
                path.breaks.append(Break("receive", "failed", text, stall.start, None, stall.frames, doubt))
        return
