"""The command line. Each command is a module, which is loaded only if it is the one asked for."""

import gc
import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from .. import __version__
from ..errors import InputError
from ..report.terminal import printable

COMMANDS = ("analyze", "rules", "interfaces")


def _show_version(wanted: bool) -> None:
    if wanted:
        from .. import scan

        print(f"rtpslens {__version__} ({'compiled' if scan.COMPILED else 'uncompiled'} scanner)")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A packet inspector for RTPS, the wire protocol of DDS and ROS 2.

    \b
    Examples:
      rtpslens analyze robot.pcap
      rtpslens analyze -i eth0 --duration 10
    """


def application(first_argument: str | None = None) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=first_argument not in COMMANDS,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in [first_argument] if first_argument in COMMANDS else COMMANDS:
        app.command(name)(import_module(f"{__name__}.{name}").command)
    return app


def run(arguments: list[str]) -> None:
    try:
        application(next(iter(arguments), None))(arguments, prog_name="rtpslens")
    except InputError as error:
        print(f"rtpslens: {printable(str(error))}", file=sys.stderr)
        raise SystemExit(2) from None


def main() -> None:
    gc.set_threshold(200_000)  # nearly everything that is made stays in use, so collecting early only costs time
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()  # the system takes the memory back sooner than the collector would
