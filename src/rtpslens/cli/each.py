"""`analyze --each`."""

from functools import wraps
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from . import options
from .output import written
from .traffic import Traffic


def each_option(command: options.Command) -> options.Command:
    @click.option("--each", is_flag=True, help="Take each capture, also in folders and at URLs, as a case of its own.")
    @options.workers
    @wraps(command)
    def with_each(each: bool, jobs: int | None, scheduler: str | None, **given: Any) -> None:
        if not each:
            if jobs or scheduler:
                raise InputError("--jobs and --scheduler need --each: one timeline is read in order")
            return command(**given)
        if given["traffic"].interfaces or given["topics"] or given["nodes"] or given["form"] == "html":
            raise InputError("--each sums up captures as text or JSON, and takes no -i, --topic or --node")
        return _analyze_each(given["traffic"], given["form"], given["output"], jobs, scheduler)

    return with_each


def _analyze_each(traffic: Traffic, form: str, output: Path | None, jobs: int | None, scheduler: str | None) -> None:
    from ..fleet.members import members
    from ..gate.cases import Gate
    from ..gate.settings import Settings
    from .many import finish, inputs_of, outcome_of, print_outcome, run_each

    found, gate = members(traffic.captures), Gate(Settings(), strict=False)
    with written(output, inputs_of(traffic, found)) as file:
        outcome = outcome_of(run_each(traffic, found, [None] * len(found), lambda _: gate, jobs, scheduler))
        print_outcome(outcome, form, file, gating=False)
    finish(outcome, gating=False)
