"""The two lines at the bottom."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from ..common.terminal import printable
from ..common.wording import counted
from ..report.lines import severity_counts, styled
from .packet_list import PacketList
from .recording import Recording
from .tasks import Task

_BAR = 10
#: The keys that the last line offers, by where the focus is. A narrow screen loses the last ones.
_TABS = {"2": "Network", "3": "Topics", "4": "Findings", "5": "Time", "6": "ROS"}
_HINTS = {
    "filter": {"Enter": "Apply", "Tab": "Complete", "↓": "Choose", "Esc": "Cancel"},
    "side": {"?": "Help", "q": "Quit", "Enter": "Its frames", "s": "Search", "1": "Packets", **_TABS, "b": "Hide"},
    "packets": {
        **{"?": "Help", "q": "Quit", "p": "Pause", "/": "Filter", **_TABS},
        **{"f": "Follow", "s": "Search", "g": "Go to", "w": "Save", "z": "Zoom", "t": "Light/dark"},
    },
}
#: Textual's names of those keys, where they differ.
_KEY_NAMES = {"Enter": "enter", "Tab": "tab", "↓": "down", "Esc": "escape", "?": "f1", "/": "slash"}


def key_hints(place: str, recording: Recording, width: int) -> Text:
    """Return the keys that fit the width. Each can be clicked."""
    unusable = {"p": not recording.is_live, "6": not (recording.report and recording.report.nodes)}
    hints = []
    for key, meaning in _HINTS[place].items():
        if not unusable.get(key) and (width := width - len(key + meaning) - 3) >= 0:
            hints.append(Text.assemble((key, "bold blue"), f" {meaning}", meta={"key": _KEY_NAMES.get(key, key)}))
    return Text("  ").join(hints)


def _progress(verb: str, share: float) -> Text:
    done = int(share * _BAR)
    return styled(f"{verb} ", ("━" * done, "blue"), ("━" * (_BAR - done), "bright_black"), f" {int(share * 100)}%")


def status_parts(packets: PacketList, task: Task | None) -> list[Text]:
    """Return what the inspector is doing and what it holds, the most pressing first."""
    recording, selection, parts = packets.recording, packets.selection, []
    if selection.error:
        parts.append(styled((selection.error, "red")))
    if task:
        parts.append(_progress(task.verb, task.progress))
    if not recording.is_live:
        if recording.is_reading:
            parts.append(_progress("Reading", recording.progress))
    elif recording.paused is not None:
        parts.append(styled((f"Paused, {recording.store.frames - recording.frames:,} more", "bold yellow")))
    elif recording.is_reading:
        parts.append(styled(("Live", "bold green"), "" if packets.follows else ", End follows"))
    else:
        parts.append(styled(("Ended", "bold")))
    if (share := selection.progress) is not None and share < 0.99:
        parts.append(_progress("Filtering", share))
    shown = f"{packets.count:,} of " if selection.choose else ""
    parts.append(styled(shown, counted(recording.frames - recording.dropped, "frame")))
    if recording.dropped:
        parts.append(styled((f"oldest {recording.dropped:,} dropped", "yellow")))
    if report := recording.report:
        if report.capture.dropped:
            parts.append(styled((f"kernel lost {report.capture.dropped:,}", "yellow")))
        parts += severity_counts(report)
    return [*parts, *(styled((problem, "red")) for problem in recording.problems)]


def _strip(widget: Widget, text: Text) -> Strip:
    style = widget.rich_style
    return Strip(text.render(widget.app.console)).apply_style(style).crop_extend(0, widget.size.width, style)


class Status(Widget):
    ALLOW_SELECT = False
    text = Text()

    def show(self, parts: list[Text]) -> None:
        if (text := Text(" · ").join(parts)) != self.text:
            self.text = text
            self.refresh()

    def render_line(self, y: int) -> Strip:
        return _strip(self, self.text)


class Prompt(Input, can_focus=False):
    """The last line lists keys, and takes answers. A dialog would have the whole screen drawn again at each jump."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape", "close")]

    def __init__(self) -> None:
        super().__init__(id="keys")
        self.question, self._hints = "", Text()
        self._answered: Callable[[str], None] = lambda answer: None
        self._asker: Widget | None = None

    def show(self, hints: Text) -> None:
        if hints != self._hints:
            self._hints = hints
            self.refresh()

    def ask(self, question: str, answered: Callable[[str], None], value: str = "") -> None:
        self.question, self.value, self.can_focus = question, printable(value), True
        self._answered, self._asker = answered, self.screen.focused
        self.screen.set_focus(self)

    def action_close(self) -> None:
        self.screen.set_focus(self._asker)
        self.on_blur()

    def on_blur(self) -> None:
        if self.screen.focused is not self:
            self.question, self.can_focus = "", False

    async def action_submit(self) -> None:
        self.action_close()
        if self.value:
            self._answered(self.value)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)

    def render_line(self, y: int) -> Strip:
        return super().render_line(y) if self.question else _strip(self, self._hints)
