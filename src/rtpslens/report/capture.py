"""The part of the report that is about the capture itself."""

from collections import Counter
from collections.abc import Iterable, Iterator

from .. import scan
from ..capture import Timeline
from ..capture.live_events import LinkDown, Stopped
from ..common.wording import counted, listed, sentence
from ..model import System
from ..model.identity.domains import ports_outside_mapping
from ..model.matching.pairings import MOST_TYPES, has_too_many_types
from . import records
from .sampling import missed_messages_note

MOST_FRAMES = 8
#: Traffic that people mistake for DDS, or that may carry it unreadably.
_PORTS = {
    ("TCP", 7447): "Zenoh, as rmw_zenoh uses; it is not RTPS",
    ("UDP", 7446): "Zenoh, as rmw_zenoh uses; it is not RTPS",
    ("TCP", 11311): "ROS 1, which is not RTPS",
    ("UDP", 51820): "WireGuard; capture on its own interface",
    ("UDP", 41641): "Tailscale; capture on its own interface",
    ("UDP", 9993): "ZeroTier; capture on its own interface",
    ("UDP", 1194): "OpenVPN; capture on its own interface",
}


def cited(references: Iterable[int], timeline: Timeline) -> tuple[list[int], list[str] | None]:
    """Return the first few frames' numbers, and with several files, the file of each."""
    places = sorted(map(scan.split_frame, list(dict.fromkeys(filter(None, references)))[:MOST_FRAMES]))
    files = [timeline.sources[file].name for file, _ in places] if len(timeline.sources) > 1 else None
    return [number for _, number in places], files


def capture_record(timeline: Timeline, scanner: scan.Scanner, system: System) -> records.Capture:
    flow_tracker = system.flow_tracker
    contents = scanner.contents()
    capture = records.Capture(
        frames=scanner.frames,
        rtps_messages=scanner.network.messages.count,
        submessages=scanner.network.messages.submessage_counts(),
        start=scanner.began / 1e9 if scanner.frames else None,
        duration=round((scanner.now - scanner.began) / 1e9, 6),
        contents=contents,
        copies=contents.get("copies", 0),
        truncated=timeline.truncated(),
        dropped=timeline.dropped(),
        malformed=sum(count for count, _ in flow_tracker.faults.values()),
        malformed_packets=[
            records.Malformed(reason, count, *cited(frames, timeline))
            for reason, (count, frames) in flow_tracker.faults.items()
        ],
        files=[
            records.File(source.name, file.packets, placement.offset / 1e9, timeline.problem(file.file))
            for source, file, placement in zip(timeline.sources, timeline.records, timeline.placements, strict=True)
        ],
        notes=[],
        clock_speed=system.ros.clock_speed and round(system.ros.clock_speed, 6),
    )
    if (recording := system.window.recording) and scanner.frames:
        stopped = None if recording.stopped is None else timeline.seconds(recording.stopped)
        began, ended = timeline.seconds(recording.began), timeline.seconds(recording.ended)
        capture.recording = records.Recording(began, ended, stopped, recording.ended_itself)
    capture.notes = list(_notes(capture, timeline, scanner, flow_tracker))
    if sampling := missed_messages_note(system):
        capture.notes.append(sampling)
    if system.forgotten:
        capture.notes.append(
            f"To keep memory flat, {counted(system.forgotten, 'participant')} that ended long ago are left out."
        )
    for count, what in ((system.ros.logs_left_out, "log message"), (system.ros.changes_left_out, "node event")):
        if count:
            capture.notes.append(f"To keep memory flat, the report leaves out {counted(count, what)}, the least grave.")
    if count := system.ros.transforms_left_out:
        capture.notes.append(f"A TF topic has too many edges, so the report leaves out {counted(count, 'transform')}.")
    if ports := ports_outside_mapping(system.participants):
        capture.notes.append(
            "Some participants have no domain number, as the port formula does not give their discovery port"
            f" ({listed(map(str, ports))}). Give their configuration with --dds-config, or else use --port-mapping."
        )
    if crowded := [name for name, (writers, readers) in system.topics.items() if has_too_many_types(writers + readers)]:
        capture.notes.append(
            f"There are more than {MOST_TYPES} types on {listed(crowded)}. Of the writers and readers whose types"
            " differ, only some are compared."
        )
    return capture


def _notes(
    capture: records.Capture, timeline: Timeline, scanner: scan.Scanner, flow_tracker: scan.FlowTracker
) -> Iterator[str]:
    for file, read in zip(capture.files, timeline.records, strict=True):
        if file.problem:
            yield f"{file.name} {file.problem}. The {counted(file.frames, 'frame')} before that are kept."
        if read.steps:
            yield f"The clock of {file.name} was set back {counted(read.steps, 'time')}. Its frames keep their order."
    for event in timeline.events():
        if isinstance(event, LinkDown):
            yield f"From {max(timeline.seconds(event.start), 0):.1f} s, {event.text}."
        elif not isinstance(event, Stopped):
            yield f"{sentence(event.text)}."
    if len(set(timeline.lane_clocks().values())) > 1:
        yield "Some of the files share no packet, so their order is a guess, and no finding rests on it."
    if not capture.rtps_messages:
        yield _no_rtps(capture, timeline, scanner)
    if capture.truncated and not flow_tracker.cut:  # else it is a finding
        yield f"The snap length cut {counted(capture.truncated, 'frame')} short. Capture whole frames with -s 0."
    if capture.malformed:
        first = capture.malformed_packets[0]
        where = f"frame {first.frames[0]}" + (f" of {first.files[0]}" if first.files else "")
        yield f"{counted(capture.malformed, 'malformed packet')}, such as {where}: {first.reason}."
    for limit, count in flow_tracker.overflows.items():
        yield f"The capture passes a limit, {limit}. What is beyond it was left out, {counted(count, 'time')}."
    if scanner.network.tcp.evicted:
        yield "The capture passes the limit on TCP streams. Messages that were in progress then were left out."


def _no_rtps(capture: records.Capture, timeline: Timeline, scanner: scan.Scanner) -> str:
    if not capture.frames:
        return "The capture holds no frames, and so no RTPS."
    held = listed((f"{name} ({count:,})" for name, count in Counter(capture.contents).most_common()), 6)
    note = f"The capture holds no RTPS messages. Its frames are: {held}."
    if ports := [port for port, _ in Counter(scanner.foreign_ports()).most_common(3)]:
        named = (
            f"{kind} {port}" + (f" ({_PORTS[kind, port]})" if (kind, port) in _PORTS else "") for kind, port in ports
        )
        note += f" The busiest ports are {listed(named)}."
    if "unknown link type" in capture.contents:
        note += f" The link type is {listed(str(face.link) for file in timeline.records for face in file.interfaces)}."
    if "encrypted Wi-Fi" in capture.contents:
        note += " Capture on a host of the Wi-Fi network rather than in monitor mode."
    return note
