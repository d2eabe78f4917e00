"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

from ..wire.ports import PortMapping

Command = Callable[..., None]

#: Whether it can be read or written is found out by trying, which gives the better message.
PATH = click.Path(path_type=Path, readable=False)

output = click.option("-o", "--output", type=PATH, metavar="FILE", is_eager=True, help="Write to this file.")

rule_files = click.option(
    "--rules", "rule_files", type=PATH, metavar="FILE.py", multiple=True, help="Add the rules of this Python file."
)
msg_path = click.option(
    "--msg-path", metavar="PATH", type=PATH, multiple=True, help="Your own .msg, .srv, .action and .idl files."
)


def form(*others: str) -> Callable[[Command], Command]:
    """Add `--format`, passed as `form`."""
    choices = click.Choice(["text", "json", *others])

    def by_ending(context: click.Context, _: click.Parameter, given: str | None) -> str:
        ending = Path(context.params.get("output") or "").suffix[1:].lower()
        ending = "markdown" if ending == "md" else ending
        return given or (ending if ending in choices.choices else "text")

    about = "The form of the output.  [default: by its file's ending, else text]"
    return click.option("--format", "form", type=choices, callback=by_ending, help=about)


def workers(command: Command) -> Command:
    """Add the options that say where many captures are analysed."""
    jobs = click.option(
        "-j", "--jobs", metavar="N", type=click.IntRange(1), help="Processes to use.  [default: all cores]"
    )
    return jobs(click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster instead.")(command))


def mapping_sources(command: Command) -> Command:
    """Add `--port-mapping` and `--dds-config`."""
    constants = click.option(
        "--port-mapping", metavar="K=V,...", help="Any of base, domain_gain, participant_gain and d0 to d3."
    )
    file = click.option(
        "--dds-config", metavar="FILE", type=PATH, help="The XML configuration of Fast DDS, Cyclone or OpenSplice."
    )
    return constants(file(command))


def mapping_from(constants: str | None, dds_config: Path | None) -> PortMapping:
    """Return the mapping that those options give. Constants that are typed win over the file's."""
    configured = None
    if dds_config:
        from ..lookup.config import read_port_mapping

        configured = read_port_mapping(dds_config)
    return PortMapping.parse(constants or "", configured)
