"""The capture does not show everything, so other rules report less.

**On the wire.** Messages cut by the snap length; one IP fragment of each datagram and no other; multicast only, or one
direction only; frames that the kernel dropped; a reader that acknowledges samples which the capture lacks; a time with
no frames in which the traffic went on.

**Why it matters.** Nothing is wrong with the system. But a finding that rests on a missing packet is lowered to info,
if the capture may have missed that packet: one of that sender, at that time. `check` then calls it undecided.

**Not reported.** Shared memory, a resend that follows a request, copies of a packet, messages that are signed but not
encrypted. A late start and encryption are only info.

**Severity.** Warning.

**Fix.** Start before the nodes. Capture on one of their hosts or on a mirror port, with whole frames, a large buffer
and no port filter: `tcpdump -i any -s 0 -B 65536 -w run.pcap`.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct as Record

from ...common.units import duration
from ...common.wording import counted
from ...model import Evidence, System
from ...model.breaks.base import announcements
from ...model.coverage.vantage import hidden_direction, multicast_only
from ..base import Check, Problem

_ELSEWHERE = "Capture on one of the hosts that talk, or on a mirror port that copies both directions."
_LARGER_BUFFER = "Give the capture a larger buffer (tcpdump -B 65536), and write to a fast disk."
_WHOLE_FRAMES = "Capture whole frames: -s 0."


class _Spot(Record, frozen=True):
    message: str
    fix: str
    frames: Sequence[Evidence] = ()
    start: int | None = None
    end: int | None = None


def check(system: System) -> Iterator[Problem]:
    if spots := [*_cuts(system), *_filters(system), *_lost_frames(system), *_vantage(system)]:
        message = " ".join(spot.message for spot in spots)
        fix = " ".join(dict.fromkeys(spot.fix for spot in spots))
        start = min(spot.start or system.window.began for spot in spots)
        end = max(spot.end for spot in spots if spot.end) if all(spot.end for spot in spots) else None
        yield Problem("warning", [], [frame for spot in spots for frame in spot.frames], message, fix, (), start, end)
    elif encrypting := system.coverage.encrypting:
        message = "DDS Security encrypts part of this traffic, so endpoints and samples may be missing from the report."
        fix = "To see them, record a run with protection set to SIGN or NONE."
        yield Problem("info", [], announcements(encrypting), message, fix)
    elif unnamed := [endpoint for endpoint in system.endpoints if not endpoint.data and not endpoint.removed]:
        message = f"The capture lacks the announcement, and so the topic, of {counted(len(unnamed), 'endpoint')}."
        fix = "Start the capture before the nodes. On a running system, sniff with `rtpslens analyze -i any --ask`,"
        yield Problem("info", [], announcements(unnamed), message, f"{fix} or start any node while you record.")


def _cuts(system: System) -> Iterator[_Spot]:
    if cuts := system.coverage.cuts:
        message = f"The snap length cut {counted(cuts.messages, 'message')} short."
        frames = [Evidence(cuts.first.frame, "a message that is cut short", "frame.cap_len")]
        yield _Spot(message, _WHOLE_FRAMES, frames, cuts.first.time, cuts.last.time)
    elif system.window.truncated and not system.participants:
        message = f"The snap length cut {counted(system.window.truncated, 'frame')} short, and no RTPS can be read."
        yield _Spot(message, _WHOLE_FRAMES)


def _filters(system: System) -> Iterator[_Spot]:
    if not (filtered := system.coverage.filters_fragments):
        return
    message = f"Every datagram that IP split has only its {filtered.kept} fragment here"
    frames = [
        Evidence(
            filtered.at.frame,
            f"the {filtered.kept} IP fragment of a datagram whose others are missing",
            "ip.flags.mf ip.frag_offset",
        )
    ]
    if filtered.kept == "first":
        fix = "Capture with no port filter: only the first fragment of a datagram has ports."
        yield _Spot(f"{message}.", fix, frames, filtered.at.time)
        return
    message += ": a display filter such as `rtps` has filtered the other IP fragments out."
    if not filtered.is_certain:
        message += " If the file was not filtered, the network drops full-size packets."
    fix = "Analyse the unfiltered capture, or filter with `rtps || ip.flags.mf == 1 || ipv6.fragment`."
    yield _Spot(message, fix, frames, filtered.at.time)


def _lost_frames(system: System) -> Iterator[_Spot]:
    window, coverage = system.window, system.coverage
    if window.drops:
        message = f"The kernel dropped {counted(sum(drop.frames for drop in window.drops), 'frame')}"
        start, end = min(drop.start for drop in window.drops), max(drop.end for drop in window.drops)
        yield _Spot(f"{message} before they were captured.", _LARGER_BUFFER, (), start, end)
    if window.tcp_holes:
        yield _Spot(f"The capture lacks {counted(window.tcp_holes, 'piece')} of TCP streams.", _LARGER_BUFFER)
    if unseen := coverage.unseen:
        message = f"Readers acknowledge {counted(sum(u.samples for u in unseen), 'sample')} that the capture lacks."
        frames = [
            Evidence(u.frame, "an ACKNACK for samples that the capture lacks", "ACKNACK/bitmapBase") for u in unseen
        ]
        yield _Spot(message, _LARGER_BUFFER, frames, min(u.start for u in unseen), max(u.end for u in unseen))
    if holes := coverage.holes:
        message = f"The capture holds nothing for {duration(sum(hole.end - hole.start for hole in holes))}"
        message += f" from {system.seconds(holes[0].start):.1f} s, although the traffic went on."
        frames = [
            Evidence(next(iter(hole.jumps.values())).after.frame, "the numbers have moved on", "DATA/writerSeqNumber")
            for hole in holes
        ]
        fix = "Give every file of the recording, and keep the capture running."
        yield _Spot(message, fix, frames, holes[0].start, holes[-1].end)


def _vantage(system: System) -> Iterator[_Spot]:
    strangers = multicast_only(system, system.coverage, system.links)
    if strangers and not any(map(system.host_process, strangers)):
        message = (
            "The capture holds only multicast. Either it was made where a switch keeps the hosts' unicast away, or the"
            " hosts never hear each other."
        )
        fix = f"{_ELSEWHERE} If it was made on one of them, capture on the other too, and give both files."
        yield _Spot(message, fix, announcements(strangers))
    if hidden := hidden_direction(system, system.coverage):
        message = f"{system.place_of(hidden.reader)} answers unicast from {system.place_of(hidden.writer)}"
        yield _Spot(f"{message} that the capture lacks.", _ELSEWHERE, [Evidence(hidden.frame, "such an answer")])


RULE = Check("capture-loss", __doc__, check)
