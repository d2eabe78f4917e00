"""The work for one capture. It may run in another process or on another machine, so all of it pickles."""

from pathlib import Path

from msgspec import Struct as Record

from .. import rules
from ..api import Analysis
from ..common.time_span import TimeSpan
from ..errors import InputError
from ..gate.cases import Case, Gate
from ..report.records import Finding
from ..wire import PortMapping
from .members import Member
from .summary import Sighting, sightings


class Job(Record):
    member: Member
    gate: Gate
    mapping: PortMapping
    count: int | None
    span: TimeSpan | None
    compared: bool
    """Whether there are other captures to compare this one with."""
    rule_files: list[Path]


class Result(Record):
    case: Case
    seen: list[Sighting] = []
    baseline: str | None = None
    """The text of the baseline to save. Only the caller writes it, since a worker may run on another machine."""

    @property
    def findings(self) -> list[Finding] | None:
        return None if self.case.status == "unreadable" else list(self.case.findings)


def unreadable(name: str, reason: str) -> Result:
    return Result(Case(name, "unreadable", [reason]))


def failed(job: Job, reason: str) -> Result:
    return unreadable(job.member.name, f"{job.member.name}: {reason}")


def work(job: Job) -> Result:
    try:
        for path in job.rule_files:
            rules.load(path)
        with job.member.opened() as source:
            analysis = Analysis([source], job.mapping, span=job.span).run(job.count)
        case, text = job.gate.judge(job.member.name, analysis)
        seen = sightings(job.member.name, analysis.system()) if job.compared else []
    except InputError as error:
        return unreadable(job.member.name, str(error))
    except Exception as error:  # a fault of ours must not cost the other thousands their results
        return failed(job, f"rtpslens failed on it, which is a bug: {error!r}")
    return Result(case, seen, text)
