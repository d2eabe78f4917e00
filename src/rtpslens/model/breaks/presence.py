"""Breaks of one participant: it lets its lease run out, falls silent before that, or stops reading shared memory."""

from ...common.units import duration
from ..basics.host_state import READING_DELAY, HostProcess
from ..basics.participants import SECOND, Evidence, Participant
from ..coverage.links import IcmpError
from ..discovery.liveness import Lapse, lapses
from ..observations import Observations
from ..thresholds import DISCOVERY_TIMEOUT, MISSED_ANNOUNCEMENTS, MISSED_ANNOUNCEMENTS_IN_USE, STALL_TIMEOUT
from .base import Break, Harm
from .late_capture import vanished_peers


def presence_breaks(system: Observations, participant: Participant) -> list[Break]:
    if found := lapses(system, participant):
        return [_lapsed(participant, lapse) for lapse in found]
    if participant.disposed or system.window.silence(participant) < STALL_TIMEOUT:
        return []
    silent = _lost_its_address(system, participant) or (_silent if participant.data else _vanished)(system, participant)
    return [silent] if silent else []


def _lost_its_address(system: Observations, participant: Participant) -> Break | None:
    """Find a participant of the capturing host that has sent nothing since its address went away."""
    last = participant.last
    for loss in system.window.host_state(participant).losses_of(participant):
        if last.time <= loss.after.time and not loss.back:
            text = f"{participant.label} has sent nothing since its host lost the address {loss.address}."
            evidence = [Evidence(last.frame, f"the last packet of {participant.label}", "silence")]
            return Break("offline", "stopped", [participant], [], text, last.time, None, evidence)
    return None


def unread_port_breaks(system: Observations, participant: Participant) -> list[Break]:
    breaks = []
    for unread in system.window.host_state(participant).unread_times(participant):
        start = max(unread.start, participant.seen.time)
        if unread.end is None and participant.last.time < start and not system.once(presence_breaks, participant):
            continue  # it has died or is frozen, and its silence will show that
        length = duration(max((unread.end or system.window.ended) - start, 0))
        text = f"{participant.label} did not read its shared memory for {length}, so what was sent to it was dropped."
        harm: Harm = "degraded" if unread.end else "failed"
        evidence = [Evidence(participant.last.frame, f"the last packet of {participant.label}")]
        breaks.append(Break("port-unread", harm, [participant], [], text, start, unread.end, evidence))
    return breaks


def _lapsed(participant: Participant, lapse: Lapse) -> Break:
    text = f"{participant.label} did not renew its lease for {duration(lapse.length)}."
    evidence = [Evidence(lapse.start.frame, "the last renewal of its lease", "silence")]
    if lapse.end:
        evidence.append(Evidence(lapse.end.frame, "the first packet after the silence", "frame.time_relative"))
    harm: Harm = "degraded" if lapse.end else "failed" if lapse.announcements_only else "stopped"
    return Break(
        "lapsed", harm, [participant], [], text, lapse.start.time, lapse.end and lapse.end.time, evidence, detail=lapse
    )


def _silent(system: Observations, participant: Participant) -> Break | None:
    """Find a participant that has gone silent.

    For an idle one, only missed announcements show that. For a busy one, its traffic shows it sooner.
    """
    window, last = system.window, participant.last
    if participant.state is None or system.successor(participant):
        return None
    # Until the capture has shown its period, a long lease suggests that it announces itself seldom.
    period = participant.period
    if participant.stats.period <= SECOND:
        period = max(period, (participant.lease or 0) // 6)
    silence = window.silence(participant)

    def has_missed(announcements: int, margin: int = 0) -> bool:
        due = announcements * period + margin
        others_go_on = window.recording or system.flow_tracker.last_message > last.time + due - period
        return silence > due and bool(others_go_on) and system.would_be_heard(participant, last.time + due)

    was_sending, is_addressed, is_asked = _signs_of_use(system, participant)
    closed = _closed_port(system, participant)
    # Its peers may fall silent too when they drop it, so the last message can come just before its lease ends.
    lease_ends = last.time + (participant.lease or 0)
    if not (
        closed
        or (participant.state == "expired" and system.flow_tracker.last_message > lease_ends - SECOND)
        or has_exited(system, participant)
        or has_missed(MISSED_ANNOUNCEMENTS)
        or (is_addressed and has_missed(MISSED_ANNOUNCEMENTS_IN_USE, SECOND))
        or (was_sending and (is_asked or has_missed(1, participant.stats.announced - last.time + SECOND)))
    ):
        return None
    text = f"{participant.label} fell silent with no goodbye, and sent nothing for {duration(silence)}."
    missed = max(silence // period, MISSED_ANNOUNCEMENTS)
    doubt = system.coverage.doubt_of_answers(participant, last.time + SECOND, window.until(participant), missed)
    evidence = [Evidence(last.frame, f"the last packet of {participant.label}", "silence")]
    if closed:
        evidence.append(
            Evidence(
                closed.first.frame, f"its host says that its port {closed.port} is closed", "icmp.type icmpv6.type type"
            )
        )
    return Break("silent", "stopped", [participant], [], text, last.time, None, evidence, doubt)


def has_exited(system: Observations, participant: Participant) -> bool:
    """Whether a participant fell silent because its process ended, and a goodbye would have passed the capture point.

    An end in the capture's last moments does not count, since programs and captures are often stopped together.
    """
    process = system.host_process(participant)
    if not (process and process.ended and participant.stats.last_multicast) or has_outlived(process, participant):
        return False
    return system.window.until(participant) - process.ran_until >= READING_DELAY


def has_outlived(process: HostProcess, participant: Participant) -> bool:
    """Whether a process still ran when its participant's next announcement was overdue."""
    return process.ended is None or process.ran_until > participant.last.time + participant.period + SECOND


def _closed_port(system: Observations, participant: Participant) -> IcmpError | None:
    """Return the ICMP errors that say a participant's port has closed, if its peers went on sending to that port for
    a long time.
    """
    until = system.window.until(participant)
    for locator in participant.locators:
        for error in system.links.icmp_errors.get(locator.ip or "", ()):
            is_its_own = error.reason == "port closed" and error.port == locator.socket_port
            if is_its_own and participant.last.time < error.first.time < min(error.last, until) - STALL_TIMEOUT:
                return error
    return None


def _was_sending(system: Observations, participant: Participant) -> bool:
    """Whether a regular flow ended with the participant's last packet."""
    flows = system.timing.cadences_of(each for each in participant.endpoints.values() if not each.removed)
    return any(flow.ran_until(participant.last.time, flow.last.time) for flow in flows)


def _signs_of_use(system: Observations, participant: Participant) -> tuple[bool, bool, bool]:
    """Return three signs that a silent participant was in use: one of its regular flows ended with it, samples are
    still sent to it, and HEARTBEATs to it get no answer.
    """
    last = participant.last.time
    deliveries = [
        delivery
        for reader in participant.endpoints.values()
        if reader.kind == "reader" and reader.topic and not reader.removed
        for writer in system.topics[reader.topic][0]
        if (delivery := system.deliveries.get(writer, {}).get(reader))
    ]
    is_addressed = any(each.last_data and each.last_data.time > last + SECOND for each in deliveries)
    stalls = (system.stalls.of_proxy(each.proxy, STALL_TIMEOUT) for each in deliveries if each.proxy)
    return _was_sending(system, participant), is_addressed, any(stall and stall.to_the_end for stall in stalls)


def _vanished(system: Observations, participant: Participant) -> Break | None:
    """In a capture that began late, a participant may fall silent before its next announcement.

    A peer then sends to it and gets no answer.
    """
    if (found := system.once(vanished_peers).get(participant)) is None:
        return _cut_short(system, participant)
    peer, stall = found
    text = f"{participant.label} fell silent, though {peer.label} asked it for an answer for {duration(stall.length)}."
    evidence = [Evidence(participant.last.frame, "its last packet", "silence"), *stall.frames]
    return Break(
        "silent", "stopped", [participant], [], text, participant.last.time, None, evidence, stall.doubt, found
    )


def _cut_short(system: Observations, participant: Participant) -> Break | None:
    """A regular flow ended with the participant's last packet, and its vendor's announcement is overdue."""
    last, silence = participant.last, system.window.silence(participant)
    # Its lease is not known. The shortest usual one is Cyclone's, which is renewed after four fifths of it.
    if silence < min(MISSED_ANNOUNCEMENTS_IN_USE * participant.default_period + SECOND, DISCOVERY_TIMEOUT - SECOND):
        return None
    if system.successor(participant) or not _was_sending(system, participant):
        return None
    text = f"{participant.label} fell silent in the middle of a flow, and sent nothing for {duration(silence)}."
    evidence = [Evidence(last.frame, "its last packet", "silence")]
    until = system.window.until(participant)
    doubt = system.coverage.doubt_of_answers(participant, last.time + SECOND, until, MISSED_ANNOUNCEMENTS)
    return Break("silent", "stopped", [participant], [], text, last.time, None, evidence, doubt)
