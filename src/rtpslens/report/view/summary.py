"""A report in a few lines, for a Python prompt, and as tables for a notebook."""

from collections.abc import Sequence
from html import escape

from ...common.terminal import printable
from . import phrases
from .index import ReportIndex

_MOST_FINDINGS, _MOST_TOPICS = 10, 20


def _headline(index: ReportIndex) -> str:
    return f"{phrases.extent(index.report.capture, index.domains)}: {phrases.population(index.report)}"


def _left_out(count: int, shown: int, attribute: str) -> list[str]:
    return [f"{count - shown:,} more are in report.{attribute}"] if count > shown else []


def as_text(index: ReportIndex) -> str:
    report = index.report
    lines = [_headline(index), *index.troubled_counts().values(), *report.capture.notes]
    lines += [f"{row.severity} {row.rule}: {row.message}" for row in report.findings[:_MOST_FINDINGS]] or [
        "No findings."
    ]
    return "\n".join(map(printable, lines + _left_out(len(report.findings), _MOST_FINDINGS, "findings")))


def _tag(name: str, text: str) -> str:
    """The classes tell a notebook not to read the text between two dollar signs as a formula."""
    return f'<{name} class="tex2jax_ignore mathjax_ignore" style="text-align:left">{escape(printable(text))}</{name}>'


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], most: int, attribute: str) -> str:
    if not rows:
        return _tag("p", f"No {attribute}.")
    lines = [[_tag("th", text) for text in headings], *([_tag("td", text) for text in row] for row in rows[:most])]
    table = "".join(f"<tr>{''.join(line)}</tr>" for line in lines)
    return f"<table>{table}</table>" + "".join(_tag("p", text) for text in _left_out(len(rows), most, attribute))


def as_html(index: ReportIndex) -> str:
    report = index.report
    findings = [(row.severity, row.rule, row.message, row.fix) for row in report.findings]
    topics = [
        (row.title, row.status, str(len(row.writers)), str(len(row.readers)), f"{row.samples:,}")
        for row in (report.topics[ref.number] for ref in index.topics if not index.is_stock(ref))
    ]
    return "".join(
        (
            *(_tag("p", text) for text in (_headline(index), *report.capture.notes)),
            _table(("Severity", "Rule", "Finding", "Fix"), findings, _MOST_FINDINGS, "findings"),
            _table(("Topic", "Status", "Writers", "Readers", "Samples"), topics, _MOST_TOPICS, "topics"),
        )
    )
