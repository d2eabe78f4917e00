"""The causes that one capture can often rule out, and can seldom prove. A break with no proved cause lists them.

`against` returns a frame that refutes a suspect, or None if the capture cannot tell.
"""

from collections.abc import Callable

from msgspec import Struct as Record

from ..common.wording import sentence
from ..model import Evidence, System
from ..model.breaks.base import Break, Kind, name_of, participant_of, silent_party
from ..model.breaks.presence import has_outlived
from ..model.contrasts import refutations as against
from ..model.contrasts.arrivals import delivered_by_kernel
from ..model.contrasts.clues import clues
from ..model.coverage.links import sources_of
from .advice import firewall_command, setting
from .base import Problem
from .explanations import in_order

_BOTH_ENDS = "Capture on both hosts at once, and give both files to `rtpslens analyze`: it shows where packets vanish."
_READ_ITS_LOG = "Read that program's log to see why it ended."
_HELD_UP = (
    "Find what held up its DDS threads: a debugger or a stop signal, a deadlock (`gdb -p {pid}` shows it), or a clock"
    " that was set back, for which the timers of some DDS libraries wait."
)


class Suspect(Record, frozen=True):
    """In its texts, {sender} and {receiver} stand for the two sides, and {here} and {there} for their hosts."""

    phrase: str
    kinds: tuple[Kind, ...]
    against: Callable[[System, Break], Evidence | None]
    check: str
    """The check with which a user can tell whether this is the cause."""
    fits: Callable[[System, Break], object] = lambda system, at: True
    """Whether the cause makes any sense for this break. If not, it is not even listed as ruled out."""


def _is_between_hosts(system: System, at: Break) -> bool:
    return not against.on_one_host(system, at)


SUSPECTS = (
    Suspect(
        "the process of {receiver} {has_stopped}",
        ("lapsed", "silent", "stalled", "ceased"),
        against.frozen_process,
        "{look_at_process}",
    ),
    Suspect(
        "the link of {there} is down",
        ("lapsed", "silent", "stalled", "ceased"),
        against.link_down,
        "See whether {there} answers `ping`.",
    ),
    Suspect(
        "a firewall drops the packets to {there}",
        ("unanswered", "never-met", "discovery-stalled", "stalled", "refused"),
        lambda system, at: against.firewall(system, at) or delivered_by_kernel(system, at),
        "See whether a firewall on {there}{way} counts drops: {firewall} prints the rules that DDS needs.",
        lambda system, at: not against.needs_own_multicast(system, at),
    ),
    Suspect(
        "the firewall of {here} drops the multicast between its own programs",
        ("never-met",),
        delivered_by_kernel,
        "A host's own multicast comes back in by its network interface, so a rule that accepts only lo does not let"
        " it pass. See whether the firewall counts drops: {firewall} prints the rules that DDS needs.",
        against.needs_own_multicast,
    ),
    Suspect(
        "multicast does not pass between the hosts",
        ("unanswered", "never-met", "discovery-stalled", "stalled"),
        against.blocked_multicast,
        "To do without multicast, list the peers{peers}.",
        _is_between_hosts,
    ),
    Suspect(
        "the answers of {receiver} do not get back to {here}",
        ("unanswered", "never-met", "discovery-stalled", "stalled"),
        against.lost_answers,
        "On {there}, `ip route get` shows by which interface its answers leave.",
        _is_between_hosts,
    ),
    Suspect(
        "a new route, such as a VPN's, or a firewall takes the unicast of {here}",
        ("unicast-stopped",),
        lambda system, at: None,
        "On {here}, `ip route get` with the peer's address shows by which interface its unicast leaves. Also see"
        " whether a firewall's output rules count drops there.",
    ),
    Suspect(
        "large datagrams are dropped",
        ("handshake", "discovery-stalled", "stalled"),
        against.size_limit,
        "`ping -M do -s 1472` shows whether full-size packets pass.",
    ),
    Suspect(
        "the samples are lost beyond the capture point, on the link or in a full socket buffer",
        ("stalled",),
        against.loss_beyond_capture,
        "The reader gets the HEARTBEATs, but not the samples: capture on {there}, and see whether"
        " `nstat -az UdpRcvbufErrors` grows there.",
    ),
    Suspect(
        "a program refuses or ignores the other side",
        ("unanswered", "never-met", "discovery-stalled", "mismatch", "not-sent", "stalled"),
        against.refusal,
        "Read the logs of both programs, with the DDS library's warnings turned on.",
    ),
    Suspect(
        "{receiver} does not take its samples, so that its history is full",
        ("stalled",),
        against.full_history,
        "Check that the application takes its samples.",
    ),
    Suspect(
        "the packets are lost before the capture point",
        ("not-sent", "ceased", "incomplete-samples", "incomplete-datagrams"),
        against.loss_before_capture,
        "Capture on {here}, to see whether the packets leave it.",
    ),
    Suspect(
        "the program of {sender} has stopped writing",
        ("ceased",),
        against.idle_writer,
        "Look at the program of {sender}: its timer, its input or its driver.",
    ),
    Suspect(
        "{receiver} is not being spun, or one of its callbacks blocks",
        ("no-reply",),
        against.blocked_server,
        "See whether {receiver} is being spun, and whether one of its callbacks blocks.",
    ),
    Suspect(
        "{sender} cannot tell which request a reply answers",
        ("no-reply",),
        against.unmatched_reply,
        "Compare a request and a reply with `rtpslens packets -V`, and check that both sides use one RMW.",
    ),
)


def add_open_questions(system: System, problem: Problem) -> None:
    """For a break with no proved cause, add which causes are ruled out, which are still possible, and how to tell
    those apart.
    """
    at = next((at for at in problem.breaks if at.is_fatal), None) or problem.breaks[0]
    is_gone = at.kind in ("lapsed", "silent")
    process = system.host_process(participant_of(at.senders[0])) if is_gone else None
    if is_gone and at.end is None and (fate := _fate(system, at)):
        why, problem.fix = fate
        problem.details, problem.frames = [*problem.details, f"{sentence(why.proves)}."], [*problem.frames, why]
        return
    names = _names(system, at)
    if process and at.end is None:
        names |= {"has_stopped": "is frozen", "look_at_process": _HELD_UP.format(pid=process.pid)}
    fitting = (suspect for suspect in SUSPECTS if at.kind in suspect.kinds and suspect.fits(system, at))
    answers = [(suspect, suspect.against(system, at)) for suspect in fitting]
    refuted = [(suspect, evidence) for suspect, evidence in answers if evidence]
    left = [suspect for suspect, evidence in answers if not evidence]
    odd = list(clues(system, at))
    details = in_order(system, at)
    details += [f"Ruled out: {suspect.phrase.format(**names)}. {sentence(why.proves)}." for suspect, why in refuted]
    if left:
        details.append(f"Still possible: {'; '.join(suspect.phrase.format(**names) for suspect in left)}.")
    if process and has_outlived(process, participant_of(at.senders[0])):
        lasted = f"ran on until {system.seconds(process.ran_until):.1f} s" if process.ended else "has not ended"
        details.append(f"Its process, {process.name} with pid {process.pid}, {lasted}.")
    details += [f"Also seen: {clue.proves}." for clue in odd]
    problem.details = [*problem.details, *details]
    problem.frames = [*problem.frames, *odd, *(why for _, why in refuted)]
    checks = [suspect.check.format(**names) for suspect in left]
    is_remote = at.receivers and system.remote(participant_of(at.senders[0]), participant_of(at.receivers[0]))
    if is_remote and len(left) != 1 and not system.transits.points:
        checks.insert(0, _BOTH_ENDS)
    problem.fix = " ".join(checks) or "Read the logs of the programs for that time."


def _fate(system: System, at: Break) -> tuple[Evidence, str] | None:
    """Return what has become of a silent participant, and a fix, if its host's state, ICMP or ARP shows it."""
    participant, links = participant_of(at.senders[0]), system.links
    if (process := system.host_process(participant)) and process.ended and not has_outlived(process, participant):
        ended = (
            f"its process, {process.name} with pid {process.pid}, had ended by {system.seconds(process.ended):.1f} s"
        )
        return Evidence(0, ended), _READ_ITS_LOG
    if process:
        return None
    sockets = {(locator.ip, locator.socket_port) for locator in participant.locators}
    for address in sorted(sources_of(participant)):
        for error in links.icmp_errors.get(address, ()):
            is_its_port = error.reason == "port closed" and (address, error.port) in sockets
            if is_its_port and error.first.time > participant.last.time:
                closed = f"its process has ended, since its host says by ICMP that its port {error.port} is closed"
                return Evidence(error.first.frame, closed, "icmp.type icmpv6.type type"), _READ_ITS_LOG
        asked = links.unanswered_arp[address] if address in links.vain_arp else None
        if asked and asked.time > at.start and not against.link_down(system, at):
            gone = f"its host has left the network, since ARP asks for {address} in vain"
            fix = f"See whether {system.place_of(participant)} has power, a link and still that address."
            return Evidence(asked.frame, gone, "arp.dst.proto_ipv4 pdst"), fix
    return None


def _names(system: System, at: Break) -> dict[str, str]:
    sender, receiver = at.senders[0], silent_party(at)
    participants = [participant_of(sender), participant_of(receiver)]
    here, there = map(system.place_of, participants)
    return {
        "sender": name_of(sender),
        "receiver": name_of(receiver),
        "has_stopped": "has ended or is frozen",
        "look_at_process": f"See whether the process of {name_of(receiver)} runs.",
        "here": here,
        "there": there,
        "way": ", or on the way," if _is_between_hosts(system, at) else "",
        "firewall": firewall_command(participants),
        "peers": setting("peers", participants),
    }
