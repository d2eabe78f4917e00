"""The stage at which a writer sends samples a reader's way, and goes on sending them."""

from ...common.units import duration
from ..basics.participants import SECOND, Endpoint, Evidence, Moment
from ..delivery.losses import is_selective
from ..delivery.stalls import STALL_TIMEOUT
from .facts import GREETING_TIMEOUT, Facts
from .path import SAME_HOST, UNSEEN, Break, Harm, Path

#: A program often ends its timers a moment before it exits, or before a recording does.
LEAST_STOP = 2 * SECOND
#: A writer of fewer samples says too little of whom it sends to.
LEAST_SAMPLES = 5


def judge(facts: Facts, path: Path) -> None:
    writer, reader, delivery, state = path.writer, path.reader, path.delivery, path.writer.writer_state
    first = delivery and delivery.first_data
    if first and state and state.complete.count:
        path.proofs["send"] = first.frame
    else:
        path.hidden = _why_hidden(facts, path)
    if delivery and first and (gaps := facts.once(_gaps, writer)) and not delivery.may_use_shared_memory:
        since, until = max(first.time, reader.seen.time), reader.last.time + reader.participant.period
        path.breaks += [gap for gap in gaps if since <= gap.start < until]
    if path.is_match and not path.breaks and facts.topology.remote(writer.participant, reader.participant):
        is_greeted = delivery and (delivery.destinations or delivery.is_answered)
        if found := (None if is_greeted else _no_greeting(facts, path)) or _passed_over(facts, path):
            path.breaks.append(found)


def _gaps(facts: Facts, writer: Endpoint) -> list[Break]:
    """Where a steady flow paused or ceased."""
    timing, coverage, found = facts.timing, facts.coverage, []
    for gap in timing.pauses(writer):
        text = f"No sample passed for {duration(gap.length)}."
        evidence = [Evidence(gap.start.frame, "the sample before"), Evidence(gap.end.frame, "the sample after")]
        doubt = coverage.doubt(writer.participant, None, gap.start.time, gap.end.time) if gap.missing else None
        found.append(Break("send", "degraded", text, gap.start.time, gap.end.time, evidence, doubt))
    if (last := timing.ceased(writer)) and last.length >= LEAST_STOP:
        harm: Harm = "stopped" if timing.stopped(writer) else "degraded"
        text = f"A steady flow ceased, and no sample followed for {duration(last.length)}."
        if harm == "degraded":
            text += " Its program may have had no more to send."
        expected = int(last.length * (timing.rate([writer]) or 1) / SECOND)
        doubt = coverage.doubt_of_answers(writer.participant, last.start.time, last.end.time, expected)
        evidence = [Evidence(last.start.frame, "the last sample")]
        if harm == "stopped" or last.length > STALL_TIMEOUT:
            found.append(Break("send", harm, text, last.start.time, None, evidence, doubt))
    return found


def _met(facts: Facts, path: Path) -> int | None:
    """When each participant had acknowledged the other's endpoint."""
    theirs = facts.contacts.learnt(path.reader.participant, path.writer)
    ours = facts.contacts.learnt(path.writer.participant, path.reader)
    return None if theirs is None or ours is None else max(theirs, ours)


def _no_greeting(facts: Facts, path: Path) -> Break | None:
    """A writer has sent nothing at all to a reliable reader, although each knows of the other."""
    writer, reader = path.writer, path.reader
    if not reader.is_reliable or (met := _met(facts, path)) is None:
        return None
    if min(writer.last, reader.last).time - met < GREETING_TIMEOUT:
        return None
    is_calling = path.delivery and path.delivery.proxy
    if not is_calling and any(side.announced and side.announced.time > met for side in (writer, reader)):
        return None  # they met before the capture began, and a writer with nothing new has no more to say
    doubt = facts.coverage.doubt(writer.participant, reader.participant, met, met + GREETING_TIMEOUT)
    # With one host id, Fast DDS sends all user traffic into shared memory, and that explains its absence.
    is_same_host_id = writer.participant.decoded.host_id == reader.participant.decoded.host_id is not None
    if not is_same_host_id and not facts.coverage.sees_user_traffic(writer.participant, reader.participant):
        doubt = doubt or "the capture holds no user traffic between their hosts, as with a filter on ports"
    text = "Each knows of the other, and their announcements match, yet they exchange nothing."
    evidence = [
        Evidence((side.announced or side.seen).frame, f"announces the {side.kind}") for side in (writer, reader)
    ]
    if path.delivery and path.delivery.proxy:
        text = "The reader calls for a HEARTBEAT, and the writer, which knows of it, sends it nothing."
        evidence.append(Evidence(path.delivery.proxy.last_frame, "the reader's last call"))
    return Break("send", "failed", text, met, None, evidence, doubt)


def _passed_over(facts: Facts, path: Path) -> Break | None:
    """The writer goes on sending to others, and not to this reader, which is still there."""
    writer, reader, state = path.writer, path.reader, path.writer.writer_state
    last = path.delivery and path.delivery.last_data
    if state is None or state.samples < LEAST_SAMPLES or (last and state.last - last.time < STALL_TIMEOUT):
        return None
    since, until = last.time if last else _met(facts, path), reader.last.time - SECOND
    is_ignored = not path.delivery and facts.contacts.ignores(writer.participant, reader.participant)
    if is_ignored:
        since = max(writer.seen, reader.seen).time
    if since is None or state.timing is None or is_selective(reader):
        return None
    skipped = [
        Moment(time, frame) for time, frame, _, _ in state.timing.points() if since + SECOND // 10 < time < until
    ]
    if len(skipped) < LEAST_SAMPLES or facts.topology.window.between(skipped[0].time, skipped[-1].time) < STALL_TIMEOUT:
        return None
    proxy = path.delivery and path.delivery.proxy
    if proxy and proxy.last > since + SECOND:  # its answers tell more
        return None
    if any(to.multicast and to.last_data > since + SECOND for to in facts.topology.destinations[state]):
        return None
    text = f"The writer sends to others, and has sent this reader nothing for {duration(skipped[-1].time - since)}."
    evidence = [Evidence(last.frame, "the last sample for this reader")] if last else []
    evidence.append(Evidence(skipped[-1].frame, "a later sample for another"))
    doubt = facts.coverage.doubt_of_answers(writer.participant, since, until, len(skipped))
    if is_ignored:
        text += " Its participant never addresses the reader's."
    return Break("reach" if is_ignored else "send", "failed", text, since, None, evidence, doubt)


def _why_hidden(facts: Facts, path: Path) -> str | None:
    """Why a path on which the capture holds no whole sample may have carried some."""
    writer, reader, delivery = path.writer.participant, path.reader.participant, path.delivery
    is_in_sight = facts.coverage.sees_all_samples(path.writer, path.reader)
    is_local = delivery.may_use_shared_memory if delivery else not facts.topology.remote(writer, reader)
    if is_local and not is_in_sight:
        return SAME_HOST
    if delivery and (delivery.has_data or (delivery.confirmation and not is_selective(path.reader))):
        return "The capture holds no whole sample, although some were sent."
    if doubt := facts.coverage.doubt(writer, reader):
        return f"The capture holds no sample, but {doubt}."
    if facts.coverage.lacks_datagrams(writer):
        return "The capture holds no sample, but datagrams from the writer's host never came whole."
    return None if delivery or is_in_sight or facts.coverage.path(writer, reader) else UNSEEN
