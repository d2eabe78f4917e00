"""The command line."""

import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import click

from .. import __version__
from ..common.signals import interruptible
from ..common.terminal import printable
from ..errors import InputError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(Path(__file__).with_name("commands"))  # noqa: PTH208 (a pattern takes time to compile)
        return sorted(name.removesuffix(".py") for name in files if name.endswith(".py") and name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{__name__}.commands.{cmd_name}").command
        command.name, command.short_help = cmd_name, (command.help or "").partition("\n")[0]
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names, word = self.list_commands(ctx), args[0]
        if word not in names and not word.startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            meant = [f"analyze {word}"] if os.path.isfile(word) else get_close_matches(word, names, 1)  # noqa: PTH113
            if meant:
                ctx.fail(printable(f"No such command '{word}'. Did you mean `rtpslens {meant[0]}`?"))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InputError as error:
            with suppress(OSError):
                click.echo(f"rtpslens: {printable(str(error))}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(130)  # Click's own 1 would read as "check found something"


def _show_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from .. import scan

        click.echo(f"rtpslens {__version__} ({'compiled' if scan.COMPILED else 'uncompiled'} scanner)")
        ctx.exit()


@click.group(
    "rtpslens", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.option(
    "--version", is_flag=True, is_eager=True, expose_value=False, callback=_show_version, help="Show the version."
)
def cli() -> None:
    """A packet inspector for RTPS, the wire protocol of DDS and ROS 2.

    \b
    Examples:
      rtpslens analyze robot.pcap
      rtpslens analyze -i eth0 --duration 10
      eval "$(_RTPSLENS_COMPLETE=bash_source rtpslens)"    # completion; also zsh_source, fish_source
    """


def _reserve_standard_descriptors() -> None:
    """Make sure that descriptors 0, 1 and 2 are open.

    If one is closed, a capture file would get its number, and our notes or a command's output would be written into
    that file.
    """
    descriptor = os.open(os.devnull, os.O_RDWR)
    while descriptor <= 2:
        descriptor = os.open(os.devnull, os.O_RDWR)
    os.close(descriptor)
    sys.stderr = sys.stderr or io.StringIO()


def main() -> None:
    _reserve_standard_descriptors()
    if isinstance(sys.stdout, io.TextIOWrapper):
        if sys.platform == "win32":  # for a file or a pipe, its default is a code page that lacks most characters
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        sys.stdout.reconfigure(errors="backslashreplace")
    with interruptible():
        cli(prog_name="rtpslens")
