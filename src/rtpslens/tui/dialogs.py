"""What opens over the panes: a question, a choice, and the help."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from ..report.lines import styled
from ..report.terminal import printable
from .rows import COLOURS

KEYS = {
    "/": "Edit the display filter. Tab completes, Enter applies",
    "Esc": "Clear the filter, or cancel a search or a save",
    "Backspace": "Go back to the filter before",
    "1 2 3 4": "Packets, network, topics, findings",
    "Enter": "On a host, topic, finding and so on: show its frames",
    "f": "Follow this frame's participant, topic or writer",
    "=": "Filter by the field chosen in the tree",
    "s n N": "Search the lines and the bytes; next; previous",
    "g": "Go to a frame or a time",
    "w": "Write the frames shown to a pcapng file",
    "p End": "Live: pause or resume; follow the newest frame",
    "Tab z b": "Next pane; zoom this pane; hide or show the side panel",
    "↑ ↓ PgUp PgDn": "Move. So do j, k, Home, End and the mouse",
    "← → Space *": "Close, open or scroll sideways; toggle; open or close all",
    "t ? q": "Light or dark; this help; quit",
}


class Dialog(ModalScreen[str]):
    """Its result is None if it was cancelled."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss")]

    def __init__(self, title: str, body: Widget, hint: str = "Esc cancels") -> None:
        super().__init__()
        self._body = body
        body.add_class("dialog")
        body.border_title, body.border_subtitle = styled(title), Text(hint)

    def compose(self) -> ComposeResult:
        yield self._body

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.dismiss(str(event.option_index))


class Prompt(Horizontal):
    """A question on the last line. Unlike a dialog, it does not have the whole screen drawn again."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape", "close")]

    def __init__(self) -> None:
        self._title, self._input = Static(), Input()
        super().__init__(self._title, self._input)
        self._answered: Callable[[str], None] = lambda answer: None
        self._asker: Widget | None = None

    def ask(self, title: str, example: str, answered: Callable[[str], None], value: str = "") -> None:
        self._title.update(Text(title, "bold"))
        self._input.placeholder, self._input.value = example, printable(value)
        self._answered, self._asker, self.display = answered, self.screen.focused, True
        self.screen.set_focus(self._input)

    def action_close(self) -> None:
        self.screen.set_focus(self._asker)
        self.display = False

    def on_descendant_blur(self) -> None:
        self.display = self.screen.focused is self._input

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.action_close()
        if event.value:
            self._answered(event.value)


def choice(title: str, options: Iterable[str]) -> Dialog:
    """Its result is the option's index."""
    return Dialog(title, OptionList(*map(styled, options)))


class Help(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [("q,question_mark,f1", "dismiss")]

    def __init__(self, files: list[str]) -> None:
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True)
        for keys, meaning in KEYS.items():
            table.add_row(Text(keys, "bold"), Text(meaning))
        table.add_row()
        for meaning, colour in COLOURS.items():
            table.add_row(Text("█████", colour), Text(meaning, colour))
        for number, name in enumerate(files if files[1:] else (), 1):
            table.add_row(Text(f"File {number}", "bold"), styled(name))
        super().__init__("Keys and colours", VerticalScroll(Static(table)), "↓ for more, Esc closes")
