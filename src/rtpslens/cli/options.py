"""The options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]

#: Whether it can be read or written is found out by trying, which gives the better message.
PATH = click.Path(path_type=Path, readable=False)

output = click.option("-o", "--output", type=PATH, metavar="FILE", is_eager=True, help="Write to this file.")


def form(*others: str) -> Callable[[Command], Command]:
    """`--format`, passed as `form`."""
    choices = click.Choice(["text", "json", *others])

    def by_ending(context: click.Context, _: click.Parameter, given: str | None) -> str:
        ending = Path(context.params.get("output") or "").suffix[1:].lower()
        return given or (ending if ending in choices.choices else "text")

    about = "The form of the output.  [default: by its file's ending, else text]"
    return click.option("--format", "form", type=choices, callback=by_ending, help=about)


def workers(command: Command) -> Command:
    """Where many captures are worked."""
    jobs = click.option(
        "-j", "--jobs", metavar="N", type=click.IntRange(1), help="Processes to use.  [default: all cores]"
    )
    return jobs(click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster instead.")(command))


def mapping_sources(command: Command) -> Command:
    """`--port-mapping` and `--dds-config` as they were given."""
    constants = click.option(
        "--port-mapping", metavar="K=V,...", help="Any of base, domain_gain, participant_gain and d0 to d3."
    )
    file = click.option(
        "--dds-config", metavar="FILE", type=PATH, help="The XML configuration of Fast DDS, Cyclone or OpenSplice."
    )
    return constants(file(command))


def mapping(command: Command) -> Command:
    """The options that give a port mapping, passed as one `mapping`. Constants that are typed win over the file's."""

    @mapping_sources
    @wraps(command)
    def with_mapping(port_mapping: str | None, dds_config: Path | None, **others: Any) -> None:
        from ..wire import PortMapping

        configured = None
        if dds_config:
            from ..lookup.config import read_port_mapping

            configured = read_port_mapping(dds_config)
        command(mapping=PortMapping.parse(port_mapping or "", configured), **others)

    return with_mapping
