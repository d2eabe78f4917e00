"""The findings of the text report."""

from collections import Counter

from rich.text import Text

from ...common.terminal import SEVERITY_STYLES
from ...rules import SEVERITIES
from ..lines import finding_paragraphs, styled
from ..records import Finding
from ..view import phrases
from .layout import Layout, Section

_LINES = 14
_MOST_DETAILS = 4
#: Nearly every ROS 2 system gets these as info.
_ROUTINE = ("shm-unverified", "ip-fragmentation", "messages-lost")


def _title(finding: Finding) -> Text:
    return styled((finding.severity, SEVERITY_STYLES[finding.severity]), "  ", (finding.rule, "bold"), "  ")


def _in_full(layout: Layout, number: int) -> Section:
    finding = layout.index.report.findings[number]
    when = phrases.span(finding.start, finding.end) if finding.severity != "info" else ""
    lines = [_title(finding) + styled(f"{when}  " if when else "", (phrases.frames(phrases.citations(finding)), "dim"))]
    most_details = None if layout.verbose or layout.selection else _MOST_DETAILS
    for depth, paragraph in finding_paragraphs(layout.index, number, most_details):
        lines += layout.wrapped(paragraph, 2 * depth)
    return lines


def findings(layout: Layout) -> Section:
    """Show each rule's gravest finding before any rule's second. Of the others, each rule gets one message.

    A ROS 2 system has much else to show, so there a routine info is shown in full only on request.
    """
    found, seen = layout.index.report.findings, Counter[str]()
    ranks = []
    for finding in found:
        ranks.append((SEVERITIES.index(finding.severity), seen[finding.rule] > 0))
        seen[finding.rule] += 1
    room, shown = _LINES, dict[int, Section]()
    for number in sorted(range(len(found)), key=ranks.__getitem__):
        is_minor = layout.index.is_ros and found[number].severity == "info" and found[number].rule in _ROUTINE
        if layout.verbose or (room > 0 and not is_minor):
            shown[number] = _in_full(layout, number)
            room -= len(shown[number])
    others: dict[tuple[str, str], list[Finding]] = {}
    for number, finding in enumerate(found):
        if number not in shown:
            others.setdefault((finding.severity, finding.rule), []).append(finding)
    layout.has_left_out |= bool(others)
    summaries = [
        _title(first) + styled(f"{len(rest) + 1:,} like this: " if rest else "", (first.message, "dim"))
        for first, *rest in others.values()
    ]
    return [line for number in sorted(shown) for line in shown[number]] + [
        line for summary in summaries for line in layout.hanging(summary)
    ]
