"""What opens over the panes: a choice, and the help."""

from collections.abc import Iterable
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import OptionList, Static

from ..report.lines import styled
from .rows import COLOURS

KEYS = {
    "/": "Edit the display filter. Tab completes, Enter applies",
    "Esc": "Clear the filter, or cancel a search or a save",
    "Backspace": "Go back to the filter before",
    "1 to 6": "Packets, network, topics, findings, timeline, ROS 2",
    "Enter": "On a host, topic, finding and so on: show its frames",
    "f": "Follow this frame's participant, topic or writer",
    "=": "Filter by the field chosen in the tree",
    "s n N": "Search the frames, or the side panel's names; next; previous",
    "g": "Go to a frame or a time",
    "w": "Write the frames shown to a pcapng file",
    "p End": "Live: pause or resume; follow the newest frame",
    "Tab z b": "Next pane; zoom this pane; hide or show the side panel",
    "↑ ↓ PgUp PgDn": "Move. So do j, k, Home, End and the mouse",
    "← → Space *": "Close, open or scroll sideways; toggle; open or close all",
    "t ? q": "Light or dark; this help; quit",
}


class Dialog(ModalScreen[str]):
    """A widget over the panes. The result is None if the user cancels."""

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


def choice(title: str, options: Iterable[str]) -> Dialog:
    """Return a dialog whose result is the index of the option chosen."""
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
        if len(files) > 1:
            for number, name in enumerate(files, 1):
                table.add_row(Text(f"File {number}", "bold"), styled(name))
        super().__init__("Keys and colours", VerticalScroll(Static(table)), "↓ for more, Esc closes")
