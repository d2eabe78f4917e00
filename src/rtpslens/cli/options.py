"""The options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]

#: Whether it can be read or written is found out by trying, which gives the better message.
PATH = click.Path(path_type=Path, readable=False)

output = click.option("-o", "--output", type=PATH, metavar="FILE", help="Write to this file.")


def form(*others: str) -> Callable[[Command], Command]:
    """`--format`, passed as `form`."""
    choices = click.Choice(["text", "json", *others])
    return click.option("--format", "form", type=choices, default="text", help="The form of the output.")


def mapping(command: Command) -> Command:
    """The options that give a port mapping, passed as one `mapping`."""

    @click.option("--port-mapping", metavar="K=V,...", help="Any of base, domain_gain, participant_gain and d0 to d3.")
    @wraps(command)
    def with_mapping(port_mapping: str | None, **others: Any) -> None:
        from ..wire import PortMapping

        command(mapping=PortMapping.parse(port_mapping or ""), **others)

    return with_mapping
