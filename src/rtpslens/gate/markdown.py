"""Markdown for a pull request or a job's step summary. All text from a capture stands in code spans."""

import re
from collections.abc import Iterable, Iterator

from ..common.terminal import printable
from ..common.wording import counted
from .cases import Case
from .change import Change

#: GitHub takes a comment of 65,536 characters.
MOST_CHARACTERS = 60_000
LONGEST_LINE = 1_000
_STATUSES = ("unreadable", "failed", "passed")


def _code(text: str) -> str:
    """Return a code span, in which no link, mention, emoji or HTML is made of the text."""
    text = printable(text)
    text = text if len(text) <= LONGEST_LINE else text[:LONGEST_LINE] + "…"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def _document(lines: Iterable[str]) -> str:
    kept, size = [], 0
    for line in lines:
        if (size := size + len(line) + 1) > MOST_CHARACTERS:
            kept.append("\nThe rest is left out. `--format text` shows all of it.")
            break
        kept.append(line)
    return "\n".join(kept) + "\n"


def _case_lines(case: Case) -> Iterator[str]:
    yield f"\n### {case.heading.capitalize()}: {_code(case.name)}\n"
    fixes = {found.text: found.fix for found in case.findings}
    for failure in case.failures:
        yield f"- {_code(failure)}"
        if fix := fixes.get(failure):
            yield f"  - Fix: {_code(fix)}"
    if case.updated:
        yield from (f"- Recorded: {_code(change.message)}" for change in case.changes)
    others = [change.text for change in case.changes if not case.updated]
    others += [outcome.text for outcome in case.expectations if outcome.status != "met"]
    others += [found.text for found in case.findings if not found.accepted and found.severity != "info"]
    failures = set(case.failures)
    yield from (f"- Not a failure: {_code(text)}" for text in others if text not in failures)
    yield from (f"- Note: {_code(note)}" for note in case.notes)


def check_summary(cases: list[Case]) -> str:
    """Return the summary in Markdown.

    The cases that did not pass come first, each with its most severe failure first.
    """
    counts = {status: sum(case.status == status for case in cases) for status in _STATUSES}
    totals = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
    ordered = sorted(cases, key=lambda case: _STATUSES.index(case.status))
    return _document([f"## rtpslens check: {totals}", *(line for case in ordered for line in _case_lines(case))])


def diff_summary(before: str, after: str, changes: list[Change], notes: list[str]) -> str:
    return _document(
        [
            f"## rtpslens diff: {counted(len(changes), 'change') if changes else 'no change'}\n",
            f"From {_code(before)} to {_code(after)}\n",
            *(f"- **{change.kind}** {_code(change.text)}" for change in changes),
            *(f"- Note: {_code(note)}" for note in notes),
        ]
    )
