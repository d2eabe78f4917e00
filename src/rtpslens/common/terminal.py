"""What every terminal output shares: captured text is never read as an escape or as markup."""

from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def console_for(file: IO[str]) -> "Console":
    from rich.console import Console

    class Passing(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # Rich would exit with 1, which means that `check` found something

    width = None if file.isatty() else 120
    return Passing(file=file, width=width, markup=False, emoji=False, highlight=False)
