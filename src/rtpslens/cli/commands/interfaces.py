import click

from ...capture.live_interfaces import interfaces
from ...common.terminal import printable
from .. import options
from ..output import print_json, written


@click.command()
@options.form()
def command(form: str) -> None:
    """List the interfaces that -i can sniff.

    \b
    Example:
      rtpslens interfaces
    """
    found = interfaces()
    with written(None) as file:
        if form == "json":
            print_json(found, file)
            return
        width = max((len(interface.name) for interface in found), default=0)
        for interface in found:
            state = {True: "up", False: "down", None: ""}[interface.up]
            print(
                printable(f"{interface.name:{width}}  {state:4}  {', '.join(interface.addresses)}".rstrip()), file=file
            )
