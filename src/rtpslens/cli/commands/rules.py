from difflib import get_close_matches
from pathlib import Path

import click

from ... import rules
from ...common.terminal import console_for
from ...errors import InputError
from .. import options
from ..output import print_json, written


@click.command()
@click.argument(
    "rule", required=False, shell_complete=lambda _, __, start: [r for r in rules.RULES if r.startswith(start)]
)
@options.form()
@options.rule_files
def command(rule: str | None, form: str, rule_files: tuple[Path, ...]) -> None:
    """List the rules, or show one's page.

    \b
    Examples:
      rtpslens rules
      rtpslens rules host-id-collision
    """
    for path in rule_files:
        rules.load(path)
    known = rules.all_rules()
    if rule and rule not in known:
        nearest = get_close_matches(rule, known, 1, 0)[0]
        raise InputError(f"there is no rule {rule!r}; did you mean {nearest}? `rtpslens rules` lists them")
    pages = {name: rules.page(name) for name in ([rule] if rule else known)}
    with written(None) as file:
        if form == "json":
            print_json([{"rule": name, "page": page} for name, page in pages.items()], file)
        elif rule:
            from rich.markdown import Markdown

            console_for(file).print(Markdown(f"**{rule}**: {pages[rule]}"))
        else:
            for name, page in pages.items():
                print(f"{name:{max(map(len, pages))}}  {page.splitlines()[0]}", file=file)
