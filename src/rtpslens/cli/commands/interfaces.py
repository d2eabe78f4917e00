import click

from ...capture.live_interfaces import interfaces
from ...common.terminal import printable
from ...report.records import to_json
from .. import options
from ..output import written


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
            print(to_json(found), file=file)
            return
        width = max((len(interface.name) for interface in found), default=0)
        for interface in found:
            state = {True: "up", False: "down", None: ""}[interface.up]
            print(
                printable(f"{interface.name:{width}}  {state:4}  {', '.join(interface.addresses)}".rstrip()), file=file
            )
