"""How a report's values are put into words. Each function gives an empty text for a value that is not known."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from math import ceil, floor, log10
from typing import NamedTuple

from ...common.units import duration, size
from ...common.wording import counted, listed
from ...rules import SEVERITIES
from ...wire import ros
from ..records import Capture, Endpoint, Finding, Participant, Report, Topic
from ..ros_records import Call, Log, Service
from ..timing import Bandwidth, Measures, Spread
from ..topic_records import Step, Trouble


class Citation(NamedTuple):
    """A frame that a finding cites."""

    file: str | None
    """None if there is only one."""
    frame: int
    proves: str
    field: str

    @property
    def place(self) -> str:
        return f"frame {self.frame} of {self.file}" if self.file else f"frame {self.frame}"


def moment(time: float) -> str:
    return f"{time:,.1f} s"


def span(start: float | None, end: float | None) -> str:
    """Say when something held. If `end` is None, it still holds at the end of the capture."""
    if start is None:
        return ""
    if end is None:
        return f"since {moment(start)}"
    return f"at {moment(start)}" if moment(start) == moment(end) else f"from {moment(start)} to {moment(end)}"


def round_times(length: float, most: int) -> list[float]:
    """Times from 0 for an axis of this length, in steps of 1, 2 or 5 times a power of ten."""
    if length <= 0:
        return []
    unit = 10.0 ** floor(log10(length / most))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * most >= length)
    return [step * number for number in range(ceil(length / step))]


def seconds(value: float | None) -> str:
    """A short duration, to about three digits."""
    if value is None:
        return ""
    if abs(value) >= 0.9995:
        return f"{value:,.2f} s" if value < 100 else f"{value:,.0f} s"
    return f"{value * 1000:.1f} ms" if abs(value) < 0.01 else f"{value * 1000:.0f} ms"


def rate(hertz: float | None) -> str:
    if not hertz:
        return ""
    return f"{hertz:,.1f} Hz" if hertz >= 0.1 else f"{hertz:.2g} Hz"


def longest_gap(row: Measures) -> str:
    """Say how long the longest gap was. For samples with no steady rate, a gap means nothing."""
    return seconds(row.longest_gap) if row.rate else ""


def bandwidth(bytes_a_second: float | None) -> str:
    return f"{size(bytes_a_second)}/s" if bytes_a_second else ""


def bandwidth_split(row: Bandwidth) -> str:
    parts = {"data": row.data, "repairs": row.repairs, "discovery": row.discovery, "other RTPS": row.other}
    return ", ".join(f"{bandwidth(value)} of {name}" for name, value in parts.items() if value)


def count(number: int | None) -> str:
    return f"{number:,}" if number else ""


def spread(value: Spread | None) -> str:
    if not value or not value.max:
        return ""
    return f"median {seconds(value.median)}, p99 {seconds(value.p99)}, at most {seconds(value.max)}"


def stack(participant: Participant) -> str:
    return f"{participant.vendor} {participant.version or ''}".strip()


def participant_id(participant: Participant) -> str:
    """The participant's id in its process, and how often the process had used that id before."""
    if participant.participant_id is None:
        return ""
    reuse = f", reuse {participant.reuse_counter}" if participant.reuse_counter else ""
    return f"id {participant.participant_id}{reuse}"


def lifetime(participant: Participant) -> str:
    return f"Seen from {participant.first_seen:.2f} s to {participant.last_seen:.2f} s"


def types(topic: Topic) -> str:
    return ", ".join(ros.ros_type(name) or name for name in topic.types)


def policies(endpoint: Endpoint) -> list[str]:
    """An endpoint's reliability and durability, each other policy that is not the default, and its content filter."""
    if not (qos := endpoint.qos):
        return []
    found = [qos.reliability, qos.durability]
    if qos.history:
        found.append(f"{qos.history} {qos.depth or ''}".strip())
    if qos.deadline is not None:
        found.append(f"deadline {qos.deadline:g} s")
    if qos.liveliness_lease is not None:
        found.append(f"liveliness {qos.liveliness} {qos.liveliness_lease:g} s")
    elif qos.liveliness != "automatic":
        found.append(f"liveliness {qos.liveliness}")
    if qos.ownership != "shared":
        strength = "" if endpoint.ownership_strength is None else f" of strength {endpoint.ownership_strength}"
        found.append(f"{qos.ownership} ownership{strength}")
    if qos.lifespan is not None:
        found.append(f"lifespan {qos.lifespan:g} s")
    if qos.partitions:
        found.append(f"partition {' '.join(qos.partitions)}")
    if endpoint.content_filter:
        found.append(f"filter {endpoint.content_filter}")
    return found


def outcomes(service: Service) -> str:
    return ", ".join(f"{number:,} {outcome}" for outcome, number in service.outcomes.items() if number)


def call(row: Call) -> str:
    text = f"{row.client or 'an unknown node'} → {row.server or 'no known server'}: {row.outcome}"
    if row.duration is not None:
        text += f" after {seconds(row.duration)}"
    return f"{text}, with {counted(row.feedback, 'feedback message')}" if row.feedback else text


def log_line(log: Log) -> str:
    repeats = f" ({log.count:,} times, until {moment(log.last_time)})" if log.count > 1 else ""
    return f"{log.node} logged at {moment(log.time)}: {log.level}: {log.text}{repeats}"


def trouble(row: Trouble) -> str:
    doubt = f" This is not certain: {row.doubt}." if row.doubt else ""
    return f"At the stage {row.stage}, {span(row.start, row.end)}: {row.text.rstrip('.')}.{doubt}"


def citations(claim: Finding | Step) -> list[Citation]:
    proofs, fields = (claim.proofs, claim.fields) if isinstance(claim, Finding) else ([], [])
    cited = zip_longest(claim.files or (), claim.frames, proofs, fields)
    return [Citation(file, frame, proves or "", field or "") for file, frame, proves, field in cited]


def frames(cited: Sequence[Citation]) -> str:
    """Such as `frames 3, 5 of a.pcap; 7 of b.pcap`."""
    numbers = defaultdict(list)
    for citation in cited:
        numbers[citation.file].append(str(citation.frame))
    parts = [", ".join(group) + (f" of {file}" if file else "") for file, group in numbers.items()]
    return f"{'frames' if len(cited) > 1 else 'frame'} {'; '.join(parts)}" if cited else ""


def details(finding: Finding) -> list[str]:
    return [*finding.details, *(f"Effect, {effect}" for effect in finding.effects)]


def severities(findings: Sequence[Finding]) -> dict[str, str]:
    """For each severity that occurs, how many findings have it, in words. The most severe comes first."""
    counts = Counter(finding.severity for finding in findings)
    return {s: f"{counts[s]} info" if s == "info" else counted(counts[s], s) for s in SEVERITIES if counts[s]}


def population(report: Report) -> str:
    """Such as `13 nodes in 6 processes on 3 hosts`. A node that was restarted counts once."""
    replaced = {row.replaces for row in report.participants}
    nodes = sum(not node.is_tool and node.participant not in replaced for node in report.nodes)
    text = counted(nodes, "node") if nodes else counted(len(report.participants), "participant")
    if report.processes:
        text += f" in {counted(len(report.processes), 'process')}"
    return f"{text} on {counted(len(report.hosts), 'host')}"


def extent(capture: Capture, domains: Sequence[int]) -> str:
    """Such as `268 frames, 5.2 s, domain 0`."""
    parts = [counted(capture.frames, "frame"), duration(capture.duration * 1e9)]
    if capture.copies:
        parts.append(f"{capture.copies:,} of them copies")
    if capture.dropped is not None:
        parts.append(f"{capture.dropped:,} dropped by the kernel")
    if domains:
        parts.append(f"{'domains' if len(domains) > 1 else 'domain'} {listed(map(str, domains), 5)}")
    return ", ".join(parts)
