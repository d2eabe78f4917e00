"""The passes of `anonymize`: learn who is who, write the copy, and compare the copy's diagnosis with the original's."""

import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from msgspec import Struct as Record

from .. import scan
from ..api import Analysis
from ..capture import Source, Timeline, pcapng, source_of
from ..capture.timeline import Progress
from ..errors import InputError
from ..report.narrow import unknown_names
from ..report.records import Finding, Report
from ..wire import PortMapping
from .key import Key
from .policy import Policy
from .writers import Writers


class Outcome(Record):
    frames: int
    foreign_frames: int
    kept_topics: list[str]
    partly_kept_topics: list[str]
    """The kept topics whose writer shared its GUID with another topic's writer."""
    problem: str | None
    """Why the original could not be read to its end."""
    lost_findings: list[Finding]
    """The original's findings that the copy does not give."""
    new_findings: list[Finding]


def _beyond(findings: list[Finding], others: list[Finding]) -> list[Finding]:
    """The findings that have no counterpart among the others."""
    left = Counter((finding.rule, finding.severity) for finding in others)
    beyond = []
    for finding in findings:
        left[finding.rule, finding.severity] -= 1
        if left[finding.rule, finding.severity] < 0:
            beyond.append(finding)
    return beyond


def _mistaken_names(report: Report) -> Iterator[tuple[str, str]]:
    """Yield each topic name that a finding takes for a typing mistake, after the name that was meant."""
    endpoints = {row.guid: row for row in report.endpoints}
    for finding in report.findings:
        if finding.rule == "topic-name-mismatch":
            names = {endpoints[guid].kind: endpoints[guid].ros_topic or "" for guid in finding.subjects}
            yield names["writer"], names["reader"]


def _write(source: Source, policy: Policy, has_fragments: bool, file: IO[bytes], progress: Progress | None) -> int:
    """Write the copy, and return how many frames were not DDS traffic."""
    fragmented = scan.FragmentedSamples(policy)
    if has_fragments:
        timeline = Timeline([source], progress)
        timeline.run(scan.Scanner(fragmented, timeline.unwrap))
    file.write(pcapng.section(command="anonymize"))
    timeline, rewriter = Timeline([source], progress), scan.FrameRewriter(policy, fragmented.rewritten, file.write)
    rewriter.run(scan.Scanner(rewriter, timeline.unwrap), timeline.records[0])
    if (original := timeline.records[0]).packets:  # else the copy has no interface for the blocks to name
        file.write(policy.host_facts([remark for interface in original.interfaces for remark in interface.remarks]))
    return rewriter.foreign


def write_copy(
    source: Source,
    path: Path,
    key: Key,
    *,
    keeps_topic_names: bool = False,
    kept_topics: Sequence[str] = (),
    mapping: PortMapping | None = None,
    progress: Progress | None = None,
) -> Outcome:
    source = source.keep()
    analysis = Analysis([source], mapping, progress, evicts=False).run()
    original = analysis.report()
    if unknown := list(unknown_names(original, kept_topics, ())):
        raise InputError(f"--keep: {unknown[0]}")
    system, distrusted = analysis.system(), set[bytes]()
    del analysis
    while True:  # twice, if the copying finds that a writer whose payloads it kept had another topic too
        writers = Writers(system, kept_topics, distrusted)
        policy = Policy(system, key, keeps_topic_names, writers)
        for one, other in _mistaken_names(original):
            policy.keep_slip(one, other)
        with path.open("wb") as file:
            foreign = _write(source, policy, "DATA_FRAG" in original.capture.submessages, file, progress)
        if not writers.misnamed:
            break
        distrusted |= writers.misnamed
    kept_topics, partly_kept = sorted({each.topic or "" for each in writers.kept}), sorted(writers.partly_kept)
    capture, findings = original.capture, original.findings
    del policy, writers, system, original
    gc.collect()  # the copy's analysis can use their memory
    copied = Analysis([source_of(path)], mapping, progress).run().findings()
    return Outcome(
        frames=capture.frames,
        foreign_frames=foreign,
        kept_topics=kept_topics,
        partly_kept_topics=partly_kept,
        problem=capture.files[0].problem,
        lost_findings=_beyond(findings, copied),
        new_findings=_beyond(copied, findings),
    )
