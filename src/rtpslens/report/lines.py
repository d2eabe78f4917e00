"""Pieces of terminal output that several commands show: findings, and the table of topics."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from ..common.terminal import SEVERITY_STYLES, printable
from ..common.units import size
from ..rules.base import grouped
from ..wire import ros
from .records import Finding, Topic

STATUS_STYLES = {"ok": "green", "failed": "bold red", "unknown": "yellow"}


def styled(*parts: str | tuple[str, str]) -> Text:
    return Text.assemble(*((printable(p), "") if isinstance(p, str) else (printable(p[0]), p[1]) for p in parts))


def wrapped(console: Console, text: Text, indent: int) -> list[Text]:
    lines = text.wrap(console, max(console.width - indent, 20))
    for line in lines:
        line.rstrip()
    return [Text(" " * indent) + line for line in lines]


def frames_text(finding: Finding) -> str:
    cited = zip(finding.frames, finding.files or [""] * len(finding.frames), strict=True)
    parts = [
        ", ".join(str(n) for n, _ in group) + (f" of {group[0][1]}" if group[0][1] else "")
        for group in grouped(cited, lambda c: c[1])
    ]
    return f"frame{'s' * (len(finding.frames) > 1)} {'; '.join(parts)}" if parts else ""


def finding_lines(console: Console, finding: Finding, most_details: int | None = 0) -> list[Text]:
    title = styled(
        (finding.severity, SEVERITY_STYLES[finding.severity]),
        "  ",
        (finding.rule, "bold"),
        "  ",
        (frames_text(finding), "dim"),
    )
    lines = [title, *wrapped(console, styled(finding.message), 2)]
    details = [*finding.details, *(f"Effect, {effect}" for effect in finding.effects)]
    for detail in details[:most_details]:
        lines += wrapped(console, styled(detail), 4)
    if most_details and len(details) > most_details:
        lines += wrapped(console, styled(f"and {len(details) - most_details} more"), 4)
    return lines + wrapped(console, styled(("Fix: ", "green"), finding.fix), 2)


def topic_table(topics: list[Topic], width: int | None) -> Iterator[Text]:
    """Within `width`, the type gives way first."""
    rows = [("topic", "type", "w/r", "status", "samples", "rate", "bandwidth", "size", "lost", "resent")]
    rows += [
        (
            printable(topic.title),
            printable(", ".join(ros.ros_type(name) or name for name in topic.types)),
            f"{len(topic.writers)}/{len(topic.readers)}",
            topic.status,
            f"{topic.samples:,}",
            f"{topic.rate:,.1f} Hz" if topic.rate else "",
            f"{size(topic.bandwidth)}/s" if topic.bandwidth else "",
            size(topic.sample_size) if topic.sample_size else "",
            f"{topic.lost:,}" if topic.lost else "",
            f"{topic.resends:,}" if topic.resends else "",
        )
        for topic in topics
    ]
    widths = [max(map(len, column)) if any(column[1:]) else 0 for column in zip(*rows, strict=True)]
    for column in (1, 7, 6):
        if width and sum(w + 2 for w in widths if w) > width + 2:
            widths[column] = 0
    for number, row in enumerate(rows if topics else ()):
        styles = ["magenta", "dim", "", STATUS_STYLES.get(row[3], ""), *[""] * 6] if number else ["bold"] * len(row)
        cells = [cell.ljust(w) if n < 4 else cell.rjust(w) for n, (cell, w) in enumerate(zip(row, widths, strict=True))]
        yield Text("  ").join(Text(cell, style) for cell, style, w in zip(cells, styles, widths, strict=True) if w)
