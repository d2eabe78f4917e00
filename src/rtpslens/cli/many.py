"""What `check` and `analyze --each` share: the options for many captures, running them, and showing the outcome."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO

from msgspec import Struct as Record

from ..common.files import Inputs
from ..common.terminal import printable
from ..common.wording import counted, listed
from ..errors import InputError
from ..fleet import jobs
from ..fleet.members import Member
from ..fleet.spread import cores, spread
from ..fleet.summary import Summary, summarise
from ..gate.cases import Case, Gate
from ..gate.markdown import check_summary
from ..report.records import SCHEMA
from ..rules.registry import loaded_files
from .output import note, print_json
from .traffic import Traffic, progress_bar

#: With more captures than this, only those that did not pass get lines of their own.
FEW_CASES = 20


class Outcome(Record):
    """The result of a run over many captures, as `--format json` prints it."""

    schema: int
    passed: bool
    cases: list[Case]
    summary: Summary


def outcome_of(results: Sequence[jobs.Result]) -> Outcome:
    summary = summarise([(result.case.name, result.findings, result.seen) for result in results])
    return Outcome(SCHEMA, all(r.case.status == "passed" for r in results), [r.case for r in results], summary)


def inputs_of(traffic: Traffic, members: Sequence[Member]) -> Inputs:
    """Return the run's inputs, with the captures that its folders hold."""
    return Inputs(tuple(member.location for member in members), traffic.inputs.others)


def run_each(
    traffic: Traffic,
    members: Sequence[Member],
    baselines: Sequence[Path | None],
    gate_for: Callable[[Path | None], Gate],
    count: int | None,
    scheduler: str | None,
) -> list[jobs.Result]:
    """Return a result for each capture.

    A capture whose baseline cannot be read fails alone, unless all captures share that baseline.
    """
    results: dict[int, jobs.Result] = {}
    gates: dict[Path | None, Gate] = {}
    todo, shared = {}, len(set(baselines)) == 1
    for index, (member, path) in enumerate(zip(members, baselines, strict=True)):
        try:
            gates[path] = gates.get(path) or gate_for(path)
        except InputError as error:
            if shared:
                raise
            results[index] = jobs.unreadable(member.name, str(error))
        else:
            todo[index] = jobs.Job(
                member, gates[path], traffic.mapping, traffic.count, traffic.span, len(members) > 1, loaded_files
            )
    if "-" in traffic.captures:  # only this process has the pipe
        count, scheduler = 1, None
    indices = list(todo)
    running = spread(jobs.work, jobs.failed, list(todo.values()), count or cores(), scheduler)
    with progress_bar(in_bytes=False) as progress, closing(running):
        for number, result in running:
            results[indices[number]] = result
            if progress:
                progress(len(results), len(members))
    return [results[index] for index in range(len(members))]


def _case_lines(case: Case, gating: bool) -> Iterator[str]:
    yield f"{case.heading:8} {case.name}" if gating or case.status == "unreadable" else case.name
    yield from (f"  {failure}" for failure in case.own_failures)
    for change in case.changes:
        yield f"  {'recorded' if case.updated else 'undecided' if change.undecided else 'changed'}: {change.message}"
    yield from (f"  {outcome.text}" for outcome in case.expectations if outcome.status != "met")
    for finding in case.findings:
        if not finding.accepted:
            numbers = ", ".join(map(str, finding.frames))
            frames = f" ({'frames' if len(finding.frames) > 1 else 'frame'} {numbers})" if numbers else ""
            yield f"  {finding.heading}{frames}: {finding.message}"
            hides_data = finding.rule in ("shm-unverified", "capture-loss") and case.status == "failed"
            if hides_data or (finding.fails and not finding.undecided):
                yield f"    Fix: {finding.fix}"
    if accepted := [finding.rule for finding in case.findings if finding.accepted]:
        yield f"  accepted: {listed(accepted, 9)}"
    yield from (f"  note: {text}" for text in case.notes)


def _lines(outcome: Outcome, gating: bool) -> Iterator[str]:
    cases, summary = outcome.cases, outcome.summary
    lines: list[str] = []
    for case in cases:
        if len(cases) <= FEW_CASES or case.status != "passed":
            lines += _case_lines(case, gating)
    if len(cases) > 1:
        if summary.rules or summary.across:
            lines.append("")
        for total in summary.rules:
            where = f"{counted(len(total.captures), 'capture')}: {listed(total.captures)}"
            lines.append(f"{total.severity} {total.rule}: {total.findings:,} in {where}")
        for found in summary.across:
            lines += [f"{found.severity} {found.rule}, across captures: {found.message}", f"  Fix: {found.fix}"]
    failed = sum(case.status == "failed" for case in cases)
    totals = {"passed": len(cases) - failed - len(summary.unreadable), "failed": failed} if gating else {}
    totals["unreadable"] = len(summary.unreadable)
    counts = ", ".join(f"{count:,} {word}" for word, count in totals.items() if count)
    lines += ["", counted(len(cases), "capture") + (f": {counts}" if counts else "")]
    return map(printable, lines)


def print_outcome(outcome: Outcome, form: str, file: IO[str], gating: bool) -> None:
    if form == "json":
        print_json(outcome, file)
    elif form == "markdown":
        file.write(check_summary(outcome.cases))
    else:
        print("\n".join(_lines(outcome, gating)), file=file)


def finish(outcome: Outcome, gating: bool) -> None:
    """Exit with the code that the outcome calls for."""
    for reason in dict.fromkeys(case.failures[0] for case in outcome.cases if case.status == "unreadable"):
        note(f"rtpslens: {reason}")
    raise SystemExit(2 if outcome.summary.unreadable else int(gating and not outcome.passed))
