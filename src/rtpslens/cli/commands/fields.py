import json

import click

from .. import options
from ..libraries import load_numpy
from ..output import written


@click.command()
@click.argument("words", nargs=-1)
@options.form("markdown")
def command(words: tuple[str, ...], form: str) -> None:
    """List the fields that filters and -e can name, or those that mention all these words.

    \b
    Examples:
      rtpslens fields
      rtpslens fields topic
    """
    load_numpy()
    from ...packets.fields import catalogue

    entries = catalogue.entries(words)
    with written(None) as file:
        if form == "json":
            print(json.dumps([entry._asdict() for entry in entries], indent=2), file=file)
        else:
            print((catalogue.markdown if form == "markdown" else catalogue.table)(entries), file=file)
