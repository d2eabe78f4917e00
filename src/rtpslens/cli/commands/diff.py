from functools import wraps
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from ...common.terminal import printable
from ...common.wording import counted
from ...diff.comparison import compare
from ...errors import InputError
from ...gate.markdown import diff_summary
from ...gate.settings import find_settings, read_settings
from .. import options
from ..output import note, print_json, written
from ..traffic import Traffic, traffic_options


def _needs_after(command: options.Command) -> options.Command:
    @wraps(command)
    def checked(**given: Any) -> None:
        if not (given["captures"] or given["named_interfaces"] or given["run"]):
            raise InputError("diff needs a second capture after BEFORE, or -i INTERFACE or --run COMMAND")
        command(**given)

    return checked


@click.command()
@click.argument("before", metavar="BEFORE", type=click.Path(readable=False, allow_dash=True))
@click.option(
    "--config", metavar="FILE", type=options.PATH, help="Settings, instead of rtpslens.toml or pyproject.toml."
)
@options.form("markdown")
@options.output
@_needs_after
@traffic_options
def command(traffic: Traffic, before: str, config: Path | None, form: str, output: Path | None) -> None:
    """Say what changed between two captures, the largest change first.

    It compares structure, QoS, types, behaviour, rates, delays and findings. New GUIDs, pids and addresses are no
    change. The second capture may be live. Exits 0 whatever it finds.

    \b
    Examples:
      rtpslens diff good.pcap bad.pcap
      rtpslens diff good.pcap -i eth0 --ask --duration 15
    """
    if len(traffic.captures) > 1:
        raise InputError("diff compares two captures; join the parts of one with `rtpslens packets PARTS -w FILE`")
    if before == "-" and "-" in traffic.captures:
        raise InputError("standard input can be read only once")
    config = config or find_settings(Path.cwd())
    settings = read_settings(config)
    earlier = Traffic(captures=(before,), count=traffic.count, span=traffic.span, mapping=traffic.mapping)
    inputs = replace(traffic, captures=(before, *traffic.captures)).inputs if traffic.captures else traffic.inputs
    with written(output, inputs.plus(before, config)) as file:
        comparison = compare(earlier.analyzed(), traffic.analyzed(), settings)
        if form == "json":
            print_json(comparison, file)
        elif form == "markdown":
            file.write(diff_summary(comparison.before, comparison.after, comparison.changes, comparison.notes))
        else:
            count = counted(len(comparison.changes), "change") if comparison.changes else "No change"
            print(printable(f"{count} from {comparison.before} to {comparison.after}"), file=file)
            file.writelines(printable(f"{change.kind:12} {change.text}") + "\n" for change in comparison.changes)
    for text in comparison.notes:
        note(text)
