from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import click
from msgspec.structs import replace

from ...common.files import replaced
from ...errors import InputError
from ...fleet.jobs import Result
from ...fleet.members import Member, baselines_in, is_folder, members
from ...gate.cases import Case, Gate
from ...gate.settings import find_settings, read_settings
from ...rules import SEVERITIES, Severity
from .. import options
from ..many import finish, inputs_of, outcome_of, print_outcome, run_each
from ..output import written
from ..traffic import Traffic, traffic_options


def _baselines(given: str | None, found: list[Member], traffic: Traffic, update: bool) -> list[Path | None]:
    if given is None:
        return [None] * len(found)
    path = Path(given)
    from_folder = len(found) != 1 or any(map(is_folder, traffic.captures))
    if path.is_dir() or given.endswith(("/", "\\")) or (from_folder and not path.exists() and not path.suffix):
        paths = [member.baseline_in(path) for member in found]
        if twice := [shared for shared, count in Counter(paths).items() if count > 1]:
            raise InputError(
                f"two captures would share the baseline {twice[0]}; rename one, or give their common folder"
            )
        return list(paths)
    if update and len(found) > 1:
        raise InputError(f"--update cannot write {len(found)} captures to one file; give a folder to --baseline")
    return [path] * len(found)


def _without_captures(given: str | None, paths: list[Path | None], traffic: Traffic) -> Iterator[Result]:
    """Yield a failed case for each baseline of a folder that no capture of the given folders maps to."""
    if given and Path(given).is_dir() and any(map(is_folder, traffic.captures)):
        for path in sorted(set(baselines_in(Path(given))).difference(paths)):
            reason = "this baseline has no capture; record it again, or delete the baseline"
            yield Result(Case(str(path), "failed", [reason], str(path)))


@click.command()
@click.option(
    "--baseline", metavar="FILE", type=click.Path(readable=False), help="Fail on any change from this; or a folder."
)
@click.option("--update", is_flag=True, help="Write the baseline from the capture, and accept its findings.")
@click.option("--fail-on", type=click.Choice(SEVERITIES), help="The mildest finding that fails.  [default: error]")
@click.option(
    "--config", metavar="FILE", type=options.PATH, help="Settings, instead of rtpslens.toml or pyproject.toml."
)
@click.option("--junit", metavar="FILE", type=options.PATH, help="Also write JUnit XML.")
@options.form("markdown")
@options.output
@options.workers
@traffic_options
def command(
    traffic: Traffic,
    baseline: str | None,
    update: bool,
    fail_on: Severity | None,
    config: Path | None,
    junit: Path | None,
    form: str,
    output: Path | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Fail a CI job when the DDS side changes or breaks.

    Each capture, and each one in a folder, is a case of its own. Exits 0 if all pass, 1 if one fails, and 2 if one
    cannot be read whole.

    \b
    Examples:
      rtpslens check run.pcap --baseline dds.baseline.toml --update
      rtpslens check run.pcap --baseline dds.baseline.toml --junit dds.xml
      rtpslens check captures/scenarios/ --baseline captures/scenarios/ --fail-on warning
      rtpslens check --run "ros2 launch my_robot bringup.launch.py" --duration 30 --baseline dds.baseline.toml
    """
    if update and not baseline:
        raise InputError("--update needs --baseline FILE")
    config = config or find_settings(Path.cwd())
    settings = read_settings(config)
    settings = replace(settings, fail_on=fail_on or settings.fail_on)
    found = members(traffic.captures)
    cases = found or [Member(traffic.live_name, "", traffic.live_name)]
    paths = _baselines(baseline, cases, traffic, update)
    inputs = inputs_of(traffic, found).plus(config)
    with ExitStack() as stack:  # outputs are opened first, so that a wrong path does not cost a live capture
        xml = junit and stack.enter_context(replaced(junit, inputs.plus(*set(paths), output), make_folder=True))
        file = stack.enter_context(written(output, inputs.plus(*set(paths), junit)))
        if found:
            results = run_each(traffic, found, paths, lambda path: Gate(settings, path, update), jobs, scheduler)
        else:
            gate = Gate(settings, paths[0], update)
            case, text = gate.judge(traffic.live_name, traffic.analyzed())
            if traffic.was_interrupted and (traffic.duration or traffic.count or traffic.run):
                case.status, case.updated, text = "unreadable", False, None
                case.failures.insert(0, f"{case.name} was interrupted before its end")
            results = [Result(case, [], text)]
        for member, path, result in zip(cases, paths, results, strict=True):
            if path and result.baseline:
                with replaced(path, inputs_of(traffic, [member] if found else []), make_folder=True) as saved:
                    saved.write(result.baseline)
        outcome = outcome_of([*results, *_without_captures(baseline, paths, traffic)])
        if xml:
            from ...gate.junit import junit as junit_text

            xml.write(junit_text(outcome.cases))
        print_outcome(outcome, form, file, gating=True)
    finish(outcome, gating=True)
