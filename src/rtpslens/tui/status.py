"""The two lines at the bottom."""

from collections import Counter
from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from ..common.terminal import SEVERITY_STYLES, printable
from ..common.wording import counted
from ..report.lines import styled
from .packet_list import PacketList
from .tasks import Task

_BAR = 10
#: By where the focus is: each key, its name in Textual, and what it does. A narrow screen loses the last ones.
_HINTS = {
    "filter": "Enter:enter:Apply, Tab:tab:Complete, ↓:down:Choose, Esc:escape:Cancel",
    "side": "?:f1:Help, q:q:Quit, Enter:enter:Its frames, 1:1:Packets, 2:2:Network, 3:3:Topics, 4:4:Findings,"
    " →:right:Open, ←:left:Close, b:b:Hide",
    "packets": "?:f1:Help, q:q:Quit, p:p:Pause, /:slash:Filter, 2:2:Network, 3:3:Topics, 4:4:Findings, f:f:Follow,"
    " s:s:Search, g:g:Go to, w:w:Save, z:z:Zoom, t:t:Light/dark",
}


def key_hints(place: str, is_live: bool, width: int) -> Text:
    """Each can be clicked."""
    hints = []
    for key, name, meaning in (hint.split(":") for hint in _HINTS[place].split(", ")):
        if (is_live or key != "p") and (width := width - len(key + meaning) - 3) >= 0:
            hints.append(Text.assemble((key, "bold blue"), f" {meaning}", meta={"key": name}))
    return Text("  ").join(hints)


def _progress(verb: str, share: float) -> Text:
    done = int(share * _BAR)
    return styled(f"{verb} ", ("━" * done, "blue"), ("━" * (_BAR - done), "bright_black"), f" {int(share * 100)}%")


def standing(packets: PacketList, task: Task | None) -> list[Text]:
    """What the inspector is doing and what it holds, the most pressing first."""
    recording, selection, parts = packets.recording, packets.selection, []
    if task:
        parts.append(_progress(task.verb, task.progress))
    if not recording.is_live:
        parts += [_progress("Reading", recording.progress)] * recording.is_reading
    elif recording.paused is not None:
        parts.append(styled((f"Paused, {recording.archive.frames - recording.frames:,} more", "bold yellow")))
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
        counts = Counter[str](finding.severity for finding in report.findings)
        parts += [
            styled((f"{counts[name]} info" if name == "info" else counted(counts[name], name), style))
            for name, style in SEVERITY_STYLES.items()
            if counts[name]
        ]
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
