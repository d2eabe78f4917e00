"""Takes the GUID prefix off a participant's name in a report's sentences, where the name alone is unique."""

import re
from collections import Counter

from msgspec.structs import replace

from ..records import Finding, Report, Topic

#: Messages name a participant as `title (prefix)`.
_PREFIX_AFTER_NAME = re.compile(r" \(([0-9a-f]{24})\)")


def with_short_names(report: Report) -> Report:
    """Return the report for a person to read. Call this before narrowing, which could hide a namesake."""
    names = [{row.title, *(row.ros_nodes or ())} for row in report.participants]
    bearers = Counter(name for own in names for name in own)
    titles = {
        row.guid_prefix: row.title
        for row, own in zip(report.participants, names, strict=True)
        if row.title and all(bearers[name] == 1 for name in own)
    }

    def short(text: str) -> str:
        def without_prefix(match: re.Match[str]) -> str:
            title = titles.get(match[1])
            return "" if title and text.endswith(title, 0, match.start()) else match[0]

        return _PREFIX_AFTER_NAME.sub(without_prefix, text)

    def finding(row: Finding) -> Finding:
        lists = {name: list(map(short, getattr(row, name))) for name in ("details", "effects", "proofs")}
        return replace(row, message=short(row.message), fix=short(row.fix), **lists)

    def topic(row: Topic) -> Topic:
        paths = [
            replace(path, troubles=[replace(each, text=short(each.text)) for each in path.troubles])
            for path in row.paths
        ]
        return replace(row, steps=[replace(step, text=short(step.text)) for step in row.steps], paths=paths)

    return replace(
        report,
        findings=list(map(finding, report.findings)),
        topics=list(map(topic, report.topics)),
        events=[replace(row, text=short(row.text)) for row in report.events],
        fast_dds_verdicts=[replace(row, message=short(row.message)) for row in report.fast_dds_verdicts],
    )
