"""Judges each stage of the path between one writer and one reader."""

from functools import cache, partial

from .. import scan
from ..common.units import duration
from ..common.wording import counted
from ..wire.primitives import ip_text, socket_text
from .contacts import Contacts, announcer
from .coverage import CaptureCoverage
from .deliveries import Delivery
from .fragmentation import fragmentation_of
from .liveness import lapses, renews_only_on_announcements
from .losses import is_selective, is_state, loss_of, with_transit
from .participants import SECOND, Endpoint, Evidence, Participant
from .paths import Break, Harm, Path, Stage
from .stalls import DISCOVERY_TIMEOUT, STALL_TIMEOUT, Stall, Stalls
from .timing import Timing
from .topology import Topology
from .transit import Transits
from .types import misread

#: A reliable writer and reader greet each other at once, so this long with nothing is no accident.
GREETING_TIMEOUT = 2 * SECOND
#: A program often ends its timers a moment before it exits, or before a recording does.
LEAST_STOP = 2 * SECOND
#: A flow is degraded when its reader had to ask again for this share of the samples, and for at least this many.
REPAIRED_SHARE = 0.05
LEAST_REPAIRED = 5

SAME_HOST = "They share a host, and the capture does not show what passes between them."
UNSEEN = "The capture holds no traffic between them."


class StageJudge:
    def __init__(
        self,
        topology: Topology,
        contacts: Contacts,
        coverage: CaptureCoverage,
        stalls: Stalls,
        timing: Timing,
        transits: Transits,
    ) -> None:
        self._topology, self._contacts, self._coverage = topology, contacts, coverage
        self._stalls, self._timing, self._transits = stalls, timing, transits
        # Many paths share a participant, a pair of them, or a writer.
        self._lapses = cache(partial(lapses, topology))
        self._discovery_stall = cache(self._find_discovery_stall)
        self._writer_breaks = cache(self._find_writer_breaks)
        self._fragmentation = cache(partial(fragmentation_of, topology, coverage))
        self._refusals = {
            (target, port): repeats
            for (reason, _, _, target, port, _), repeats in topology.flow_tracker.neighbours.icmp_errors.items()
            if reason != "too big" and repeats.count > 1
        }

    def path(self, writer: Endpoint, reader: Endpoint, delivery: Delivery | None, is_match: bool) -> Path:
        """`is_match` is what their announcements say. Traffic can prove a match all the same."""
        path = Path([writer], [reader], delivery)
        self._prove(path, is_match)
        self._announce(path)
        if "receive" not in path.proofs:
            self._endpoints(path)
        self._send(path, is_match)
        if delivery:
            self._receive(path, delivery, is_match)
        if "send" not in path.proofs:
            path.hidden = self._why_hidden(path, is_match)
        return path

    def _prove(self, path: Path, is_match: bool) -> None:
        writer, reader, delivery = path.writer, path.reader, path.delivery
        if writer.participant.announced and reader.participant.announced:
            path.prove("announce", max(writer.participant.announced, reader.participant.announced).frame)
        theirs = self._contacts.discovery_proxy(reader.participant, writer)
        ours = self._contacts.discovery_proxy(writer.participant, reader)
        if theirs and ours and theirs.answered and ours.answered:
            path.prove("reach", max(theirs.first_frame, ours.first_frame))
            if 0 < writer.first_sn < theirs.base and 0 < reader.first_sn < ours.base:
                path.prove("match" if is_match else "endpoints", theirs.last_frame)
        if is_match and writer.announced and reader.announced:
            path.proofs["match"] = max(writer.announced, reader.announced).frame
        if delivery is None or writer.writer_state is None:
            return
        proxy, first = delivery.proxy, delivery.first_data
        if proxy and proxy.answered:
            path.prove("match", proxy.first_frame)
        if first and writer.writer_state.complete.count:
            path.proofs["send"] = first.frame
        if proxy and proxy.confirmations is not None and "send" in path.proofs:
            path.prove("receive", proxy.confirmations.last_frame)

    def _announce(self, path: Path) -> None:
        """A participant that is gone for a time harms only a path that had something to carry."""
        writer, reader = path.writer, path.reader
        last = path.delivery and path.delivery.last_data
        if not last:
            return
        for side, peer in ((writer, reader), (reader, writer)):
            for lapse in self._lapses(side.participant):
                is_owed = last.time > lapse.start.time + SECOND and lapse.start.time > peer.seen.time
                if is_owed and (not lapse.announcements_only or renews_only_on_announcements(peer.participant)):
                    text = f"{side.owner} did not renew its lease for {duration(lapse.length)}."
                    evidence = [Evidence(lapse.start.frame, "it last renews its lease")]
                    end = lapse.end.time if lapse.end else None
                    harm: Harm = "degraded" if lapse.end else "failed" if lapse.announcements_only else "stopped"
                    path.breaks.append(Break("announce", harm, text, lapse.start.time, end, evidence))
        gone = reader.participant
        silence = last.time - gone.last.time
        if not path.breaks and not reader.left and silence > 2 * gone.period + SECOND:
            start = gone.last.time
            if self._topology.window.between(start, last.time) > 2 * gone.period and self._topology.would_be_heard(
                gone, last.time
            ):
                text = f"{reader.owner} fell silent with no goodbye, while samples still went its way."
                doubt = self._coverage.doubt_of_answers(gone, start, last.time, silence // gone.period)
                evidence = [Evidence(gone.last.frame, "its last packet"), Evidence(last.frame, "a sample for it")]
                path.breaks.append(Break("announce", "stopped", text, start, None, evidence, doubt))

    def _find_discovery_stall(self, sender: Participant, receiver: Participant, kind: str) -> Stall | None:
        """The receiver lives on, and does not take in the sender's announcements of writers, or of readers."""
        if any(side.is_secured or side.restart or side.uses_server for side in (sender, receiver)):
            return None
        entity = announcer(kind)
        proxy = next(
            (
                flow
                for flow in self._topology.named[receiver].get(sender, ())
                if isinstance(flow, scan.ReaderProxy) and flow.writer_state.entity == entity
            ),
            None,
        )
        if proxy:
            stall = self._stalls.of_proxy(proxy, DISCOVERY_TIMEOUT)
        elif self._topology.remote(sender, receiver) and self._coverage.path(receiver, sender):
            sent = [to for to in self._topology.destinations_of(sender, entity) if to.target is receiver.stats]
            stall = self._stalls.unanswered(sent, receiver, 0, receiver.last.time, DISCOVERY_TIMEOUT)
        else:
            return None
        lives_on = stall and receiver.last.time > stall.start + DISCOVERY_TIMEOUT // 2
        return stall if stall and stall.to_the_end and lives_on else None

    def _endpoints(self, path: Path) -> None:
        for endpoint, peer in ((path.writer, path.reader), (path.reader, path.writer)):
            proxy = self._contacts.discovery_proxy(peer.participant, endpoint)
            if not endpoint.first_sn or (proxy and proxy.base > endpoint.first_sn):
                continue
            if path.delivery and path.delivery.proxy and path.delivery.proxy.answered:
                continue
            if endpoint is path.reader and path.delivery:  # the writer addresses the reader, so it knows of it
                continue
            if stall := self._discovery_stall(endpoint.participant, peer.participant, endpoint.kind):
                stage: Stage = "endpoints"
                text = f"{peer.owner} never acknowledged the announcement of {endpoint.label}."
                if stall.behaviour == "never answered":
                    stage, text = "reach", f"{peer.owner} never answered {endpoint.owner}."
                path.breaks.append(Break(stage, "failed", text, stall.start, None, stall.frames, stall.doubt))
            elif proxy and endpoint is path.writer and proxy.unserved is not None and proxy.unserved.count > 1:
                text = f"{peer.owner} still asks for the announcement of {endpoint.label}."
                evidence = [Evidence(proxy.unserved.last_frame, "it asks again")]
                doubt = "the capture ends too soon to tell"
                path.breaks.append(Break("endpoints", "failed", text, proxy.unserved.first, None, evidence, doubt))

    def _find_writer_breaks(self, writer: Endpoint) -> list[Break]:
        """Where a steady flow paused or ceased."""
        found = []
        for gap in self._timing.pauses(writer):
            text = f"No sample passed for {duration(gap.length)}."
            evidence = [Evidence(gap.start.frame, "the sample before"), Evidence(gap.end.frame, "the sample after")]
            doubt = (
                self._coverage.doubt(writer.participant, None, gap.start.time, gap.end.time) if gap.missing else None
            )
            found.append(Break("send", "degraded", text, gap.start.time, gap.end.time, evidence, doubt))
        if (last := self._timing.ceased(writer)) and last.length >= LEAST_STOP:
            harm: Harm = "stopped" if self._timing.stopped(writer) else "degraded"
            text = f"A steady flow ceased, and no sample followed for {duration(last.length)}."
            if harm == "degraded":
                text += " Its program may have had no more to send."
            expected = int(last.length * (self._timing.rate([writer]) or 1) / SECOND)
            doubt = self._coverage.doubt_of_answers(writer.participant, last.start.time, last.end.time, expected)
            evidence = [Evidence(last.start.frame, "the last sample")]
            if harm == "stopped" or last.length > STALL_TIMEOUT:
                found.append(Break("send", harm, text, last.start.time, None, evidence, doubt))
        return found

    def _send(self, path: Path, is_match: bool) -> None:
        writer, reader, delivery = path.writer, path.reader, path.delivery
        if delivery and (first := delivery.first_data) and not delivery.may_use_shared_memory:
            since, until = max(first.time, reader.seen.time), reader.last.time + reader.participant.period
            path.breaks += [found for found in self._writer_breaks(writer) if since <= found.start < until]
        if is_match and not path.breaks and self._topology.remote(writer.participant, reader.participant):
            found = None if delivery and delivery.destinations else self._no_greeting(path)
            if found := found or self._passed_over(path):
                path.breaks.append(found)

    def _met(self, path: Path) -> int | None:
        """When each participant had acknowledged the other's endpoint."""
        writer, reader = path.writer, path.reader
        theirs, ours = (
            self._contacts.learnt(reader.participant, writer),
            self._contacts.learnt(writer.participant, reader),
        )
        return None if theirs is None or ours is None else max(theirs, ours)

    def _no_greeting(self, path: Path) -> Break | None:
        """A writer has sent nothing at all to a reliable reader, although each knows of the other."""
        writer, reader = path.writer, path.reader
        if not (reader.qos and reader.qos.reliability == "reliable") or (met := self._met(path)) is None:
            return None
        until = min(writer.last, reader.last).time
        proxy = path.delivery and path.delivery.proxy
        if until - met < GREETING_TIMEOUT or (proxy and proxy.answered):
            return None
        doubt = self._coverage.doubt(writer.participant, reader.participant, met, met + GREETING_TIMEOUT)
        is_same_host_id = writer.participant.decoded.host_id == reader.participant.decoded.host_id is not None
        if not is_same_host_id and not self._coverage.sees_user_traffic(writer.participant, reader.participant):
            doubt = doubt or "the capture holds no user traffic between their hosts, as with a filter on ports"
        text = "Each knows of the other, and their announcements match, yet they exchange nothing."
        evidence = [
            Evidence(side.announced.frame, f"announces the {side.kind}") for side in (writer, reader) if side.announced
        ]
        if proxy:
            text = "The reader calls for a HEARTBEAT, and the writer, which knows of it, sends it nothing."
            evidence.append(Evidence(proxy.last_frame, "the reader's last call"))
        return Break("send", "failed", text, met, None, evidence, doubt)

    def _passed_over(self, path: Path) -> Break | None:
        """The writer goes on sending to others, and not to this reader, which is still there."""
        writer, reader, state = path.writer, path.reader, path.writer.writer_state
        if state is None or state.samples < LEAST_REPAIRED or is_selective(reader):
            return None
        last = path.delivery and path.delivery.last_data
        since = last.time if last else self._met(path)
        until = min(state.last, reader.last.time - SECOND)
        if since is None or self._topology.window.between(since, until) < STALL_TIMEOUT:
            return None
        proxy = path.delivery and path.delivery.proxy
        if proxy and proxy.last > since + SECOND:  # its answers tell more
            return None
        if reader.left and not self._timing.is_steady(writer):  # the later samples may all have come after it left
            return None
        if any(to.multicast and to.last_data > since + SECOND for to in self._topology.destinations[state]):
            return None
        text = f"The writer sends to others, and has sent this reader nothing for {duration(until - since)}."
        evidence = [Evidence(last.frame, "the last sample for this reader")] if last else []
        evidence.append(Evidence(state.last_frame, "a later sample for another"))
        doubt = self._coverage.doubt_of_answers(writer.participant, since, until, LEAST_REPAIRED)
        return Break("send", "failed", text, since, None, evidence, doubt)

    def _receive(self, path: Path, delivery: Delivery, is_match: bool) -> None:
        breaks, proxy, state = path.breaks, delivery.proxy, path.writer.writer_state
        assert state
        if stall := self._stall(delivery, is_match):
            path.stall = stall
            text = f"The reader acknowledged no sample for {duration(stall.length)}: it {stall.behaviour}."
            harm: Harm = "failed" if stall.to_the_end else "degraded"
            breaks.append(Break("receive", harm, text, stall.start, stall.end, stall.frames, stall.doubt))
        elif proxy and proxy.confirmations is None and proxy.unserved is not None and proxy.unserved.count > 1:
            evidence = [Evidence(proxy.unserved.last_frame, "the reader asks again")]
            text, doubt = "The reader asks for samples, and has acknowledged none.", "the capture ends too soon to tell"
            breaks.append(Break("receive", "failed", text, proxy.unserved.first, None, evidence, doubt))
        elif is_match and self._owes_answer(delivery) and (first := delivery.first_data):
            text, doubt = "The reader is reliable, and has not answered.", "too few HEARTBEATs want an answer to tell"
            breaks.append(
                Break("receive", "failed", text, first.time, None, [Evidence(first.frame, "a sample")], doubt)
            )
        if (
            proxy
            and proxy.ahead_frame
            and path.writer.participant.restart
            and path.reader.seen < path.writer.participant.seen
        ):
            text = "The reader acknowledges numbers that this writer had not reached, and so drops its samples."
            evidence = [Evidence(proxy.ahead_frame, "an ACKNACK for more than was written")]
            caught_up = proxy.progress > proxy.ahead and proxy.base <= max(state.offered + 1, state.seen.end)
            end = proxy.progress if caught_up else None
            breaks.append(Break("receive", "degraded" if end else "failed", text, proxy.ahead, end, evidence))
        if is_match and (sent := delivery.first_data) and (dispute := misread(path.writer, path.reader)):
            text = f"The two vendors disagree on {dispute.subject}, so the reader cannot decode the samples."
            doubt_of_values = None if dispute.drops else "only some values may be affected"
            evidence = [Evidence(sent.frame, "a sample")]
            harm = "failed" if dispute.drops else "degraded"
            breaks.append(Break("receive", harm, text, sent.time, None, evidence, doubt_of_values))
        path.loss = loss = loss_of(delivery, self._coverage)
        # A reliable reader says for itself what it has. If it lacks nothing, the samples took another way.
        if (not proxy or stall or loss) and (transit := self._transits.of_samples(delivery)):
            path.transit = transit
            if transit.end is None:
                text = f"The samples pass {transit.upstream}, and never reach {transit.downstream}."
                breaks.append(Break("receive", "failed", text, transit.start, None, transit.evidence, transit.doubt))
            if not proxy:
                path.loss = loss = with_transit(loss, transit)
        if loss and not loss.is_few:
            text = f"At least {loss.lost:,} of {counted(loss.total, 'sample')} never reached the reader."
            breaks.append(Break("receive", "degraded", text, loss.start, loss.end, loss.evidence, loss.doubt))
        first, last = delivery.first_data, delivery.last_data
        if first and last and (pieces := self._fragmentation(path.writer)).incomplete_samples:
            text = f"{pieces.incomplete_samples:,} of {counted(pieces.samples, 'sample')} never came whole."
            end = last.time if state.complete.count else None
            breaks.append(
                Break("receive", "degraded" if end else "failed", text, first.time, end, pieces.evidence, pieces.doubt)
            )
        if (
            proxy
            and proxy.asked is not None
            and proxy.asked.count >= max(LEAST_REPAIRED, REPAIRED_SHARE * state.seen.count)
        ):
            text = f"The reader had to ask again for {proxy.asked.count:,} of {counted(state.seen.count, 'sample')}."
            evidence = [Evidence(proxy.request_frame, "its first request"), Evidence(state.resend_frame, "a resend")]
            if not is_state(path.writer):
                breaks.append(Break("receive", "degraded", text, proxy.first_request, proxy.last_request, evidence))
        if not proxy and self._refusals and (refused := self._refused(delivery)):
            breaks.append(refused)

    def _owes_answer(self, delivery: Delivery) -> bool:
        """Whether a reliable reader has not answered data of a while ago, where the capture would see that."""
        writer, reader, first = delivery.writer, delivery.reader, delivery.first_data
        if (delivery.proxy and delivery.proxy.answered) or delivery.is_local or not _acknowledges(delivery):
            return False
        has_met = self._contacts.learnt(reader.participant, writer) is not None
        return has_met and first is not None and reader.last.time - first.time > GREETING_TIMEOUT

    def _stall(self, delivery: Delivery, is_match: bool) -> Stall | None:
        writer, reader = delivery.writer, delivery.reader
        if any(side.qos and side.qos.disable_positive_acks for side in (writer, reader)):
            return None
        if delivery.proxy:
            return self._stalls.of_proxy(delivery.proxy, STALL_TIMEOUT)
        if not is_match or delivery.is_local or not _acknowledges(delivery):
            return None
        # It has never answered. That shows only if the capture saw it learn of the writer, and so sees its answers.
        if (learnt := self._contacts.learnt(reader.participant, writer)) is None:
            return None
        since = max(learnt, reader.seen.time)
        return self._stalls.unanswered(
            delivery.destinations, reader.participant, since, reader.last.time, STALL_TIMEOUT
        )

    def _refused(self, delivery: Delivery) -> Break | None:
        """ICMP turns back the samples at every address to which they still go, while the reader lives."""
        last = delivery.last_data
        current = [to for to in delivery.destinations if last and to.data and to.last_data > last.time - SECOND]
        errors = [self._refusals.get((to.address, to.port)) for to in current]
        if not last or not errors or not all(error and error.last > last.time - 2 * SECOND for error in errors):
            return None
        error, to = errors[0], current[0]
        assert error
        if error.first > delivery.reader.last.time - SECOND:
            return None
        text = f"The samples for {socket_text(ip_text(to.address), to.port)} draw ICMP errors."
        return Break(
            "receive", "failed", text, error.first, None, [Evidence(error.first_frame, "the first such error")]
        )

    def _why_hidden(self, path: Path, is_match: bool) -> str | None:
        """Why a path on which the capture holds no whole sample may have carried some."""
        writer, reader, delivery = path.writer, path.reader, path.delivery
        proxy = delivery and delivery.proxy
        if not self._topology.remote(writer.participant, reader.participant) and (
            not delivery or delivery.may_use_shared_memory
        ):
            return SAME_HOST
        if delivery and (delivery.has_data or (proxy and proxy.confirmations is not None and not is_selective(reader))):
            return "The capture holds no whole sample, although some were sent."
        if doubt := self._coverage.doubt(writer.participant, reader.participant):
            return f"The capture holds no sample, but {doubt}."
        if self._coverage.lacks_datagrams(writer.participant):
            return "The capture holds no sample, but datagrams from the writer's host never came whole."
        if not delivery and not (is_match and self._coverage.path(writer.participant, reader.participant)):
            return UNSEEN
        return None


def _acknowledges(delivery: Delivery) -> bool:
    qos = delivery.reader.qos
    return qos is not None and qos.reliability == "reliable" and not qos.disable_positive_acks
