"""The stage at which a reader gets the samples. Past the capture point, only its acknowledgements show that."""

from functools import partial

from ... import scan
from ...common.units import duration
from ...common.wording import counted
from ...wire import entities
from ...wire.primitives import ip_text, socket_text
from ..basics.participants import SECOND, Evidence, Moment, Participant
from ..basics.spans import size_of, without
from ..breaks.base import Break, Harm
from ..breaks.pairs import pair_breaks
from ..breaks.sizes import ALWAYS_FITS
from ..breaks.writers import writer_breaks
from ..delivery.deliveries import Delivery
from ..delivery.losses import is_selective, is_state, loss_of, with_transit
from ..delivery.stalls import Stall
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT, EVIDENCE_DELAY, LEAST_SAMPLES, REPAIRED_SHARE, STALL_TIMEOUT
from .path import TOO_SOON, Path


def judge(system: Observations, path: Path, delivery: Delivery) -> None:
    proxy, first, last = delivery.proxy, delivery.first_data, delivery.last_data
    if "send" in path.proofs and (confirmation := delivery.confirmation):
        path.prove("receive", confirmation.frame)
    path.stall = _stall(system, path, delivery)
    link_loses = partial(system.once, _asks_again, path.reader.participant, path.writer.participant)
    path.loss = loss_of(delivery, system.coverage, link_loses)
    path.transit = system.transits.of_samples(delivery, path.stall is not None)
    if path.transit and not (path.stall or (proxy and (path.loss or is_state(path.writer)))):
        path.loss = with_transit(path.loss, path.transit, proxy is not None)
    _unacknowledged(system, path, delivery)
    _lost(path)
    if proxy:
        _misled(path, proxy)
        if not delivery.is_sampled:  # a reader there asks only for what is still on its way
            _repaired(path, proxy)
    if first:
        for at in system.once(writer_breaks, path.writer):
            if at.stage == "receive" and (not at.receivers or path.reader in at.receivers):
                path.breaks.append(at.inherited())
    if last and not proxy:
        _too_large(system, path, last)
    if last and system.once(_refusals):
        _refused(system, path, delivery, last)


def _size_breaks(system: Observations) -> list[Break]:
    return [at for at in system.once(pair_breaks).all if at.kind == "datagrams-lost"]


def _too_large(system: Observations, path: Path, last: Moment) -> None:
    """A best-effort flow ended just as datagrams of its size ceased to get through."""
    cadence, state = system.timing.cadences.get(path.writer), path.writer.writer_state
    for at in system.once(_size_breaks):
        is_theirs = path.writer.participant in at.senders and path.reader.participant in at.receivers
        is_too_large = state and state.size > state.samples * max(at.detail.largest_passed, ALWAYS_FITS)
        if is_theirs and is_too_large and cadence and cadence.ran_until(at.start, last.time):
            path.breaks.append(at.inherited())


def _asks_again(system: Observations, receiver: Participant, sender: Participant) -> bool:
    flows = system.named[receiver].get(sender, ())
    return any(isinstance(flow, scan.ReaderProxy) and flow.requests and entities.is_user(flow.entity) for flow in flows)


def _stall(system: Observations, path: Path, delivery: Delivery) -> Stall | None:
    writer, reader = delivery.writer, delivery.reader
    if (writer.qos and writer.qos.disable_positive_acks) or (reader.qos and reader.qos.disable_positive_acks):
        return None
    if delivery.proxy:
        return system.stalls.of_proxy(delivery.proxy, STALL_TIMEOUT)
    if (since := _owes_answers(system, path, delivery)) is None:
        return None
    return system.stalls.unanswered(delivery.destinations, reader.participant, since, reader.last.time, STALL_TIMEOUT)


def _acknowledges(path: Path, delivery: Delivery) -> bool:
    """Whether the reader is one that acknowledges samples, by a way that a capture can see."""
    qos = path.reader.qos
    is_reliable = path.reader.is_reliable and not (qos and qos.disable_positive_acks)
    return path.is_match and is_reliable and not delivery.may_use_shared_memory


def _owes_answers(system: Observations, path: Path, delivery: Delivery) -> int | None:
    """Return since when a reliable reader should have answered, if the capture saw it learn of the writer."""
    learnt = system.contacts.learnt(path.reader.participant, path.writer) if _acknowledges(path, delivery) else None
    return learnt and max(learnt, path.reader.seen.time)


def _is_overdue(system: Observations, path: Path, delivery: Delivery, first: Moment) -> bool:
    """Whether a reader that has never answered has had enough time to answer.

    If so, nothing shows that it gets the samples.
    """
    waited = path.reader.last.time - max(first, path.reader.seen).time
    if _owes_answers(system, path, delivery):
        return waited > ANSWER_TIMEOUT
    # A group's samples may be for other readers, whose way back to the writer passes the capture point.
    return (
        waited > STALL_TIMEOUT
        and _acknowledges(path, delivery)
        and not all(to.multicast for to in delivery.destinations)
    )


def _unacknowledged(system: Observations, path: Path, delivery: Delivery) -> None:
    proxy, first = delivery.proxy, delivery.first_data
    if stall := path.stall:
        text = f"The reader acknowledged no sample for {duration(stall.length)}: it {stall.behaviour}."
        harm: Harm = "failed" if stall.to_the_end else "degraded"
        path.add_break("stalled", harm, text, stall.start, stall.end, stall.frames, stall.doubt)
    elif proxy and proxy.confirmations is None and proxy.unserved is not None and proxy.unserved.count > 1:
        text = "The reader asks for samples, and has acknowledged none."
        evidence = [Evidence(proxy.unserved.last_frame, "the reader asks again", "rtps.missing ACKNACK/bitmapBase")]
        path.add_break("stalled", "failed", text, proxy.unserved.first, None, evidence, TOO_SOON)
    elif first and not delivery.is_answered and _is_overdue(system, path, delivery, first):
        text, doubt = "The reader is reliable, and has not answered.", "too few HEARTBEATs want an answer to tell"
        path.add_break("stalled", "failed", text, first.time, None, [Evidence(first.frame, "a sample")], doubt)


def _lost(path: Path) -> None:
    if (transit := path.transit) and transit.end is None:
        text = f"The samples pass {transit.upstream}, and never reach {transit.downstream}."
        path.add_break("lost-in-transit", "failed", text, transit.start, None, transit.evidence, transit.doubt)
    if loss := path.loss:
        text = f"At least {loss.lost:,} of {counted(loss.total, 'sample')} never reached the reader."
        path.add_break(
            "lost", None if loss.is_few else "degraded", text, loss.start, loss.end, loss.evidence, loss.doubt
        )


def _misled(path: Path, proxy: scan.ReaderProxy) -> None:
    """The writer has restarted under its old GUID, and the reader has not noticed."""
    writer, state = path.writer.participant, proxy.writer_state
    if proxy.ahead_frame and writer.restart and path.reader.seen < writer.seen:
        text = "The reader acknowledges numbers that this writer had not reached, and so drops its samples."
        evidence = [Evidence(proxy.ahead_frame, "an ACKNACK for more than was written", "ACKNACK/bitmapBase")]
        if proxy.progress > proxy.ahead and proxy.base <= max(state.offered + 1, state.seen.end):
            path.add_break("misled", "degraded", text, proxy.ahead, proxy.progress, evidence)
        else:
            path.add_break("misled", "failed", text, proxy.ahead, None, evidence)


def _repaired(path: Path, proxy: scan.ReaderProxy) -> None:
    state, asked = proxy.writer_state, 0 if proxy.asked is None else proxy.asked.count
    if asked and is_selective(path.reader):  # it asks for the numbers that its filter skips, and is sent GAPs
        asked = size_of(without(proxy.asked.spans(), state.skipped.spans()))
    total = max(state.seen.count, asked)
    if asked >= max(LEAST_SAMPLES, REPAIRED_SHARE * total) and not is_state(path.writer):
        text = f"The reader had to ask again for {asked:,} of {counted(total, 'sample')}."
        evidence = [
            Evidence(proxy.request_frame, "its first request", "rtps.missing ACKNACK/bitmapBase"),
            Evidence(state.resend_frame, "a resend", "DATA/writerSeqNumber"),
        ]
        path.add_break("repaired", "degraded", text, proxy.first_request, proxy.last_request, evidence)


def _refusals(system: Observations) -> dict[tuple[str, int], tuple[Moment, int]]:
    """For each address and port that drew ICMP errors more than once: the first error, and the time of the last."""
    return {
        (address, error.port): (error.first, error.last)
        for address, errors in system.links.icmp_errors.items()
        for error in errors
        if error.reason != "too big" and error.times > 1
    }


def _refused(system: Observations, path: Path, delivery: Delivery, last: Moment) -> None:
    """Find ICMP errors for the samples that go to one of the reader's addresses.

    The samples are stopped if they go to no other address.
    """
    refusals, reader = system.once(_refusals), delivery.reader
    used = {(ip_text(to.address), to.port) for to in delivery.destinations if to.last_data > last.time - SECOND}
    # A copy for an address whose ARP fails never leaves its host, so only the ICMP error shows it.
    announced = {(locator.ip or "", locator.port) for locator in reader.participant.locators}
    errors = {
        place: refusals[place][0]
        for place in sorted(used | announced)
        if place in refusals and refusals[place][1] > last.time - EVIDENCE_DELAY
        if reader.seen.time < refusals[place][1] and refusals[place][0].time < reader.last.time - SECOND
    }
    if errors:
        place, first = min(errors.items(), key=lambda error: error[0] not in used)
        lasts = refusals[place][1] - first.time > ANSWER_TIMEOUT
        is_unanswered = delivery.proxy is None or (lasts and delivery.proxy.last < first.time)
        harm: Harm | None = "failed" if used <= errors.keys() and is_unanswered else None
        text, evidence = (
            f"The packets for {socket_text(*place)} draw ICMP errors.",
            [Evidence(first.frame, "the first such error", "icmp.type icmpv6.type type")],
        )
        path.add_break("refused", harm, text, first.time, None, evidence)


def judge_by_neighbours(paths: list[Path]) -> None:
    """Add a doubt to the unacknowledged paths between two participants, if they share a port at which nothing is
    answered.
    """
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
                source = next(at for at in dead.breaks if at.kind == "stalled")
                path.breaks.append(source.inherited(text=text, doubt=doubt))
        return
