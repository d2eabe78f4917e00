"""Lines for a terminal that the text report and the inspector share: styled text, facts, findings and plots."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from math import ceil
from operator import attrgetter, itemgetter

from rich.text import Text

from ..common.grouping import grouped
from ..common.terminal import SEVERITY_STYLES, printable
from .records import Report
from .view import phrases
from .view.facts import Fact
from .view.index import ReportIndex
from .view.timeline import Track

#: A colour rather than `dim`, which the inspector could not keep readable under its cursor.
FAINT = "bright_black"
STATUS_STYLES = {
    **dict.fromkeys(("ok", "alive"), "green"),
    **dict.fromkeys(("failed", "stopped", "expired", "silent", "replaced"), "bold red"),
    **dict.fromkeys(("degraded", "no server"), "bold yellow"),
    "unknown": "yellow",
}
_LEVELS = " ▁▂▃▄▅▆▇"
_BAR_ENDINGS = {"disposed": "╸", "expired": "x"}
_BAR_STYLES = {"alive": "green", **dict.fromkeys(("expired", "silent", "replaced"), "red")}
#: How each kind of mark is drawn: its first character, its others, and its style.
_MARKS = {
    "error": ("▲", "─", "bold red"),
    "warning": ("▲", "─", "bold yellow"),
    "silent": ("·", "·", "bold red"),
    "stopped": ("·", "·", "bold red"),
    "paused": ("·", "·", "bold yellow"),
}


def styled(*parts: str | tuple[str, str]) -> Text:
    """Join texts, each with or without a style. What a terminal would obey is shown as escapes."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(text), style) for text, style in pairs))


def status_text(status: str) -> Text:
    return styled((status, STATUS_STYLES.get(status, "")))


def severity_counts(report: Report) -> list[Text]:
    counts = phrases.severities(report.findings)
    return [styled((text, SEVERITY_STYLES[severity])) for severity, text in counts.items()]


def fact_line(fact: Fact, faint: str = "dim") -> Text:
    value = Text(". ").join(filter(None, (status_text(fact.status), styled(fact.text))))
    return styled((f"{fact.name}: ", faint)) + value


def finding_paragraphs(index: ReportIndex, number: int, most_details: int | None) -> Iterator[tuple[int, Text]]:
    """Yield what a finding says, each paragraph with its depth. Without `most_details`, also what each frame proves."""
    finding = index.report.findings[number]
    yield 1, styled(finding.message)
    for lines in (phrases.details(finding), [phrases.log_line(log) for log in index.logs_beside(number)]):
        if most_details and len(lines) > most_details + 1:
            lines = [*lines[:most_details], f"and {len(lines) - most_details:,} more"]
        yield from ((2, styled(line)) for line in lines)
    if most_details is None:
        yield from (
            (2, styled(f"{cited.place}: {cited.proves}")) for cited in phrases.citations(finding) if cited.proves
        )
    yield 1, styled(("Fix: ", "green"), finding.fix)


def _mean_rate(track: Track, start: float, end: float) -> float:
    """The mean of a track's rates between two times."""
    first, last = start / track.interval, end / track.interval
    bins = enumerate(track.rates[int(first) : ceil(last)], int(first))
    return sum(rate * (min(last, number + 1) - max(first, number)) for number, rate in bins) / (last - first)


def plot(track: Track, length: float, width: int) -> Text:
    """Draw a track in `width` characters, which stand for `length` seconds."""
    length = length or 1
    cells = [(" ", "")] * width

    def column(time: float) -> int:
        return max(min(int(time / length * width), width - 1), 0)

    if any(track.rates):
        rates = [_mean_rate(track, *edges) for edges in pairwise(n * length / width for n in range(width + 1))]
        top = max(rates) or 1
        cells = [(_LEVELS[max(round(rate / top * (len(_LEVELS) - 1)), rate > 0)], "cyan") for rate in rates]
    for bar in track.bars:
        first, style = column(bar.start), _BAR_STYLES.get(bar.state, "")
        last = max(column(bar.end), first)
        cells[first : last + 1] = [("━", style)] * (last - first) + [(_BAR_ENDINGS.get(bar.state, "━"), style)]
    for mark in track.marks:
        if mark.kind in _MARKS:
            head, tail, style = _MARKS[mark.kind]
            first = column(mark.start)
            last = max(column(mark.end), first)
            for at in range(first, last + 1):
                drawn, _ = cells[at]
                if drawn in " ━─":  # what another writer sent, and a bar's end, stay in sight
                    cells[at] = (head if at == first else tail, style)
    runs = groupby(cells, key=itemgetter(1))
    return Text.assemble(*(("".join(character for character, _ in run), style) for style, run in runs))


def axis(length: float, width: int) -> str:
    """Label the columns of `plot` with round times."""
    labels = ""
    for time in phrases.round_times(length, width // 10):
        label, at = f"|{time:,g} s", int(time / length * width)
        if len(labels) <= at <= width - len(label):
            labels = labels.ljust(at) + label
    return labels.ljust(width)


def track_note(track: Track) -> str:
    """What happened on a track, in words."""
    events = []
    for alike in grouped(track.marks if track.ref.kind != "finding" else [], attrgetter("kind")):
        words = [re.sub(r"^\S+ ", "", m.text) if m.kind == "pace" else f"{m.kind} {m.when}" for m in alike]
        events += _few(words)
    origins = [f"{bar.label} at {phrases.moment(bar.start)}" for bar in track.bars if bar.origin != "first"]
    return "; ".join([*events, *_few(origins)]) or track.note


def _few(events: list[str]) -> list[str]:
    """Of many events of one kind, keep the last, since it may still hold, and count the others."""
    return [f"{events[-1]}, and {len(events) - 1:,} times before"] if len(events) > 2 else events
