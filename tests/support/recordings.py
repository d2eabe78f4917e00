"""The recorded captures, and ways to save them differently."""

import io
import json
import struct
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import rtpslens

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CAPTURES = Path(__file__).parents[2] / "captures"


class Frame(NamedTuple):
    time: float
    data: bytes
    length: int = 0


def path_of(name):
    return next(CAPTURES.glob(f"{name}.pcap*"))


def truth_of(name):
    return json.loads((CAPTURES / f"{name}.truth.json").read_text())


@cache
def report_of(name):
    return rtpslens.analyze(path_of(name))


@cache
def frames_of(name):
    content = path_of(name).read_bytes()
    return read_frames(zstd.decompress(content) if path_of(name).suffix == ".zst" else content)


def read_frames(content):
    """Of a little-endian pcap file."""
    frames, at = [], 24
    while at < len(content):
        seconds, micros, size, length = struct.unpack_from("<4I", content, at)
        frames.append(Frame(seconds + micros / 1e6, content[at + 16 : at + 16 + size], length))
        at += 16 + size
    return frames


def pcap(frames, link=1, order="<", ticks=10**6):
    parts = [struct.pack(f"{order}IHHiIII", 0xA1B2C3D4 if ticks == 10**6 else 0xA1B23C4D, 2, 4, 0, 0, 262144, link)]
    for frame in frames:
        seconds, fraction = divmod(round(frame.time * 10**6) * (ticks // 10**6), ticks)
        parts += [
            struct.pack(f"{order}4I", seconds, fraction, len(frame.data), frame.length or len(frame.data)),
            frame.data,
        ]
    return b"".join(parts)


def shifted(frames, seconds):
    return [frame._replace(time=frame.time + seconds) for frame in frames]


def analyzed(*captures, **options):
    """Each is a list of Ethernet frames, or a file's bytes."""
    files = (io.BytesIO(capture if isinstance(capture, bytes) else pcap(capture)) for capture in captures)
    return rtpslens.analyze(*files, **options)


def found(report, rule):
    return [finding for finding in report.findings if finding.rule == rule]


def alarms(report):
    """The errors and warnings that blame the system rather than the capture."""
    return sorted(f.rule for f in report.findings if f.severity != "info" and f.rule != "capture-loss")


def about_the_system(report):
    return [finding for finding in report.findings if finding.rule != "capture-loss"]


def groups(report, key):
    """The prefixes that share a `host` or a `process`."""
    rows = report.participants
    values = {getattr(row, key) for row in rows}
    return sorted(sorted(row.guid_prefix for row in rows if getattr(row, key) == value) for value in values)


def answer(report):
    """What must not depend on how a capture was saved."""
    return {
        "hosts": groups(report, "host"),
        "processes": groups(report, "process"),
        "states": sorted((row.guid_prefix, str(row.state)) for row in report.participants),
        "submessages": report.capture.submessages,
        "endpoints": sorted((e.guid, str(e.topic), e.samples or 0) for e in report.endpoints),
        "findings": sorted(
            (f.rule, f.severity, sorted(f.subjects)) for f in report.findings if f.rule != "capture-loss"
        ),
    }
