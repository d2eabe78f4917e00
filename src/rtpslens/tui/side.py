"""The panel beside the packets: a tree of the report, and under it what is known of the line that is chosen."""

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import Static

from ..report.lines import styled
from ..report.records import Report
from ..report.view.index import ReportIndex
from .lines import Lines, Outline
from .recording import Pace
from .report_trees import ReportTrees, Subject

#: By the name of the method of `ReportTrees` that fills each tab: its title, and what it says when it is empty.
TABS = {
    "network": ("Network", "No participants."),
    "topics": ("Topics", "No topics."),
    "findings": ("Findings", "No findings."),
    "timeline": ("Time", "No participants."),
    "ros": ("ROS", "No ROS 2 nodes."),
}


class SubjectTree(Outline):
    class Chosen(Message):
        def __init__(self, subject: Subject) -> None:
            super().__init__()
            self.subject = subject

    def action_choose(self) -> None:
        if self.item:
            self.post_message(self.Chosen(self.item.value))


class _Tab(Static):
    ALLOW_SELECT = False

    async def on_click(self, _: events.Click) -> None:
        await self.app.run_action(f"side('{self.name}')")


class Side(Vertical):
    def __init__(self) -> None:
        super().__init__(id="side")
        self.tab = "network"
        self.trees = {name: SubjectTree(name) for name in TABS}
        self._tabs = {name: _Tab(title, name=name, classes="tab") for name, (title, _) in TABS.items()}
        self._about = Static(id="about")
        self._index: ReportIndex | None = None
        self._pace: Pace = "ended"

    @property
    def outline(self) -> SubjectTree:
        return self.trees[self.tab]

    def compose(self) -> ComposeResult:
        yield Horizontal(*self._tabs.values(), id="tabs")
        yield from self.trees.values()
        yield VerticalScroll(self._about, id="about-pane")

    def on_mount(self) -> None:
        self.turn_to(self.tab)

    def on_resize(self) -> None:
        self._fill()

    def turn_to(self, tab: str) -> None:
        self.tab = tab
        for name in TABS:
            self.trees[name].display = name == tab
            self._tabs[name].set_class(name == tab, "-current")
        self._fill()

    def show(self, report: Report | None, pace: Pace) -> None:
        if report and not (self._index and report is self._index.report and pace == self._pace):
            self._index, self._pace = ReportIndex(report), pace
            self._tabs["findings"].update(Text(f"Findings ({len(report.findings):,})"))
            self._tabs["ros"].display = self._index.is_ros
            self._fill()

    def find(self, text: str, step: int) -> str | None:
        """Go to the next line that has the text: in this tab, or else in another. Return the tab that has it."""
        shown = self.tab
        for tab in (shown, *(name for name in TABS if name != shown)):
            self.tab = tab
            self._fill()
            if self.outline.find(text, step):
                return tab
        self.tab = shown
        self._fill()
        return None

    def _fill(self) -> None:
        if self._index:
            _, empty = TABS[self.tab]
            self.outline.show(getattr(ReportTrees(self._index, self.size.width, self._pace), self.tab)(), empty)
            self._describe()

    def _describe(self) -> None:
        item = self.outline.item
        parts = [item.value.about()] if item else []
        if self._index and (not item or self.tab == "findings"):
            parts += [styled((note, "yellow")) for note in self._index.report.capture.notes]
        self._about.update(Text("\n\n").join(parts))

    def on_lines_moved(self, event: Lines.Moved) -> None:
        event.stop()
        self._describe()
        self.query_one(VerticalScroll).scroll_home(animate=False)
