"""The panel beside the packets: a tree of the report, and under it what is known of the line that is chosen."""

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import Static

from ..report.lines import styled
from ..report.records import Report
from .catalogue import Catalogue, Subject
from .lines import Lines, Outline

TABS = ("network", "topics", "findings")
_EMPTY = {"network": "No participants.", "topics": "No topics.", "findings": "No findings."}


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
        self.tab = TABS[0]
        self.trees = {name: SubjectTree(name) for name in TABS}
        self._tabs = {name: _Tab(name.title(), name=name, classes="tab") for name in TABS}
        self._about = Static(id="about")
        self._report: Report | None = None

    @property
    def outline(self) -> SubjectTree:
        return self.trees[self.tab]

    def compose(self) -> ComposeResult:
        yield Horizontal(*self._tabs.values(), id="tabs")
        yield from self.trees.values()
        yield VerticalScroll(self._about, id="about-pane")

    def on_mount(self) -> None:
        self.turn_to(self.tab)

    def turn_to(self, tab: str) -> None:
        self.tab = tab
        for name in TABS:
            self.trees[name].display = name == tab
            self._tabs[name].set_class(name == tab, "-current")
        self._fill()

    def show(self, report: Report | None) -> None:
        if report and report is not self._report:
            self._report = report
            for name, rows in (("topics", report.topics), ("findings", report.findings)):
                self._tabs[name].update(Text(f"{name.title()} {len(rows):,}"))
            self._fill()

    def _fill(self) -> None:
        if self._report:
            self.outline.show(getattr(Catalogue(self._report), self.tab)(), _EMPTY[self.tab])
            self._describe()

    def _describe(self) -> None:
        item, notes = self.outline.item, self._report.capture.notes if self._report else []
        parts = [item.value.about()] if item else []
        parts += [styled((note, "yellow")) for note in notes if not item or self.tab == "findings"]
        self._about.update(Text("\n\n").join(parts))

    def on_lines_moved(self, event: Lines.Moved) -> None:
        event.stop()
        self._describe()
        self.query_one(VerticalScroll).scroll_home(animate=False)
