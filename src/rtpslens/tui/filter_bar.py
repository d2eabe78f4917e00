"""The display filter's line, with what may come next and what is wrong, as it is typed."""

from typing import TYPE_CHECKING, ClassVar

from rich.highlighter import Highlighter
from rich.text import Text
from textual.binding import BindingType
from textual.message import Message
from textual.widgets import Input, OptionList

from ..common.terminal import printable
from ..report.lines import styled
from .completion import Offer, offers
from .recording import Recording

if TYPE_CHECKING:
    from ..packets import Filter, FilterError

_MOST_OFFERS = 50


class _Fault(Highlighter):
    """Underlines the part of a filter that is wrong."""

    error: "FilterError | None" = None

    def highlight(self, text: Text) -> None:
        if self.error:
            text.stylize("bold underline red", self.error.start, self.error.end)


class Offers(OptionList, can_focus=False):
    pass


class FilterBar(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("tab", "complete"),
        ("enter", "submit"),
        ("escape", "app.leave_filter"),
        ("down", "offer(1)"),
        ("up", "offer(-1)"),
    ]

    class Applied(Message):
        def __init__(self, choose: "Filter | None") -> None:
            super().__init__()
            self.choose = choose

    def __init__(self, recording: Recording) -> None:
        self._fault = _Fault()
        hint = 'Press / for a display filter, such as rtps.topic == "rt/scan"'
        super().__init__(placeholder=hint, highlighter=self._fault, id="filter", select_on_focus=False)
        self.menu, self._recording = Offers(id="offers"), recording
        self._start, self._offers = 0, list[Offer]()

    @property
    def error(self) -> str:
        return printable(str(self._fault.error or ""))

    def _parsed(self) -> "Filter | None":
        self._fault.error = None
        if not self.value.strip():
            return None
        from ..packets import Filter, FilterError  # its parser is slow to load

        try:
            return Filter(self.value)
        except FilterError as error:
            self._fault.error = error
            return None

    def on_input_changed(self) -> None:
        if self.value != printable(self.value):  # pasted
            self.value = printable(self.value)
        self.set_class(self._parsed() is not None, "-good")
        self.set_class(bool(self.error), "-bad")
        before, recording = self.value[: self.cursor_position], self._recording
        self._start, found = offers(before, recording.report, recording.member_names) if self.has_focus else (0, [])
        self._offer([] if [offer.text for offer in found] == [before[self._start :]] else found[:_MOST_OFFERS])

    def _offer(self, found: list[Offer]) -> None:
        self._offers, width = found, max((len(offer.text) for offer in found), default=0)
        self.menu.display = bool(found)
        self.menu.clear_options().add_options(styled(o.text.ljust(width), (f"  {o.about}", "dim")) for o in found)

    def on_blur(self) -> None:
        self._offer([])

    def action_offer(self, step: int) -> None:
        if self._offers:
            (self.menu.action_cursor_down if step > 0 else self.menu.action_cursor_up)()

    def action_complete(self) -> None:
        if self._offers:
            self.replace(self._offers[self.menu.highlighted or 0].text, self._start, self.cursor_position)
        else:
            self.screen.focus_next()

    async def action_submit(self) -> None:
        if self._offers and self.menu.highlighted is not None:
            self.action_complete()
        elif (choose := self._parsed()) or not self.error:
            self.post_message(self.Applied(choose))
