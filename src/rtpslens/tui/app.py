"""The inspector: its panes, its keys, and the clock that brings them up to date."""

import gc
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from ..common.files import Inputs
from ..errors import InputError
from ..packets.output.tree import Detail, detail
from ..report.lines import styled
from ..report.view.phrases import citations
from . import dialogs, queries, theme
from .filter_bar import FilterBar
from .frame_panes import BytesPane, DetailTree
from .frame_store import Chunk
from .lines import Lines
from .packet_list import PacketList
from .recording import Recording
from .selection import FrameSelection
from .side import Side, SubjectTree
from .status import Prompt, Status, key_hints, status_parts
from .tasks import Save, Search, Task

if TYPE_CHECKING:
    from ..packets import Filter

_TICK_SECONDS = 0.1
_BUSY = "The analysis is being brought up to date. Try again."


class Inspector(App[None]):
    """The terminal inspector. It never saves frames over one of `inputs`. It closes if the recording fails."""

    TITLE = "rtpslens"
    CSS = theme.CSS
    ENABLE_COMMAND_PALETTE = False
    ALLOW_IN_MAXIMIZED_VIEW = "#foot"
    AUTO_FOCUS = "#packets, .dialog"
    BINDINGS: ClassVar[list[BindingType]] = [
        ("question_mark,f1", "help"),
        ("slash", "edit_filter"),
        ("1", "packets"),
        ("2", "side('network')"),
        ("3", "side('topics')"),
        ("4", "side('findings')"),
        ("5", "side('timeline')"),
        ("6", "side('ros')"),
        ("f", "follow"),
        ("q,ctrl+c", "quit"),
        ("p", "pause"),
        ("s,ctrl+f", "search"),
        ("n", "search_on(1)"),
        ("N", "search_on(-1)"),
        ("g,ctrl+g", "go_to"),
        ("w,ctrl+s", "save"),
        ("z", "zoom"),
        ("b", "toggle_side"),
        ("t", "toggle_dark"),
        ("equals_sign", "filter_by_field"),
        ("escape", "escape"),
        ("backspace", "earlier_filter"),
    ]

    def __init__(self, recording: Recording, choose: "Filter | None" = None, inputs: Inputs | None = None) -> None:
        super().__init__()
        self.ansi_theme_dark, self.ansi_theme_light, self.animation_level = theme.DARK, theme.LIGHT, "none"
        self.recording, self._inputs = recording, inputs or Inputs()
        self.packets, self.bar = PacketList(FrameSelection(recording, choose)), FilterBar(recording)
        self.details, self.octets, self.side = DetailTree("detail"), BytesPane(id="bytes"), Side()
        self.status, self.prompt, self._body = Status(id="status"), Prompt(), Horizontal(id="body")
        self.background_task: Task | None = None
        self._detail: Detail | None = None
        self._detailed: tuple[int | None, object] | None = None
        """The position of the frame that the tree shows, and the version of the names in it."""
        self._listed_names: object = None
        self._message, self._sought, self._history = styled(), "", list["Filter | None"]()
        self._wants_side, self._is_at_side, self._is_warned = True, False, False

    def compose(self) -> ComposeResult:
        yield self.bar
        with self._body:
            yield self.side
            yield Vertical(self.packets, Horizontal(self.details, self.octets, id="frame"), id="main")
        yield Vertical(self.status, self.prompt, id="foot")
        yield self.bar.menu

    def on_mount(self) -> None:
        self._arrange()
        self._reset_bar()
        self.packets.catch_up()
        self._show_status()
        self.set_interval(_TICK_SECONDS, self._tick)
        self.call_after_refresh(self._begin)

    def _begin(self) -> None:
        self._tick()
        self.recording.proceed.set()

    async def on_event(self, event: events.Event) -> None:
        is_input = isinstance(event, (events.Key, events.MouseDown, events.MouseScrollDown, events.MouseScrollUp))
        if is_input and not event.is_forwarded:
            self.recording.lock.user_acted()
            self._message = styled()
        await super().on_event(event)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.recording.is_live or action != "pause"

    # Keeping the screen up to date

    def _tick(self) -> None:
        recording, task = self.recording, self.background_task
        if recording.failure or recording.is_interrupted:
            self.exit()
        if not self.packets.is_attached:
            return
        self.packets.catch_up()
        if task and task.outcome is not None:
            self.background_task, self._is_warned = None, False
            self._say(task.outcome, task.has_failed)
            if task.found is not None and task.selection is self.packets.selection:
                self.packets.move(self.packets.selection.index(task.found))
        is_busy = recording.is_reading or self.packets.selection.progress is not None
        empty = "Waiting for frames…" if is_busy else "No frame matches." if recording.frames else "No frames."
        if empty != self.packets.empty or self._listed_names != recording.names_version:
            self.packets.empty, self._listed_names = empty, recording.names_version
            self.packets.refresh()
        self.side.show(recording.report, recording.pace)
        self._show_frame()
        self._show_status()
        if recording.lock.is_user_idle and gc.get_count()[2] >= 5:  # a full collection between two keys would be felt
            gc.collect()

    def _show_frame(self) -> None:
        if (wanted := (self.packets.position, self.recording.names_version)) != self._detailed:
            with self.recording.reading_frames():
                frame = self.packets.frame() if self.packets.count else None
                with self.recording.lock.at_once() as granted:
                    self._detail = detail(*frame) if frame and granted else None
                self._detailed = wanted if granted else None
            self.details.show_frame(self._detail)
            self._show_field()

    def _show_field(self) -> None:
        node = self.details.item.value if self.details.item else None
        self.octets.show(self._detail, node)
        self.details.border_title = styled(node.name if node else "")

    def _show_status(self) -> None:
        message = styled((self.bar.error, "red")) if self.bar.error else self._message
        parts = list(filter(None, [message, *status_parts(self.packets, self.background_task)]))
        self.status.show([styled((self.prompt.question, "bold"))] if self.prompt.question else parts)
        place = "filter" if self.bar.has_focus else "side" if self.side.has_focus_within else "packets"
        self.prompt.show(key_hints(place, self.recording, self.size.width))

    def _say(self, text: str, is_fault: bool = True) -> None:
        self._message = styled((text, "red" if is_fault else "green"))
        self._show_status()

    def on_lines_moved(self, event: Lines.Moved) -> None:
        (self._show_frame if event.pane is self.packets else self._show_field)()

    def on_bytes_pane_picked(self, event: BytesPane.Picked) -> None:
        self.details.pick(event.source, event.at)

    # Panes

    def _arrange(self, width: int | None = None) -> None:
        width = width or self.size.width
        is_beside = width >= theme.WIDE and self._wants_side
        self._body.set_class(not is_beside and self._is_at_side, "-side-only")
        self._body.set_class(not is_beside and not self._is_at_side, "-packets-only")
        self._body.set_class(width * (0.7 if is_beside else 1) >= 130, "-roomy")

    def on_resize(self, event: events.Resize) -> None:
        self._arrange(event.size.width)

    def action_side(self, tab: str) -> None:
        self.screen.minimize()
        self._is_at_side = self._wants_side = True
        self._arrange()
        self.side.turn_to(tab)
        self.set_focus(self.side.outline)

    def action_packets(self) -> None:
        self._is_at_side = False
        self._arrange()
        self.set_focus(self.packets)

    def action_toggle_side(self) -> None:
        if self.side.display:
            self._wants_side = False
            self.action_packets()
        else:
            self.action_side(self.side.tab)

    def action_zoom(self) -> None:
        if self.screen.maximized:
            self.screen.minimize()
        elif self.focused:
            self.screen.maximize(self.focused, container=False)

    def action_help(self) -> None:
        self.push_screen(dialogs.Help(self.recording.context.files))

    def action_pause(self) -> None:
        self.recording.paused = self.recording.chunks[:] if self.recording.paused is None else None
        self.packets.follows |= self.recording.paused is None
        self._tick()

    def action_escape(self) -> None:
        if self.background_task:
            self.background_task.is_cancelled, self.background_task = True, None
            self._say("Cancelled.")
        elif self.side.has_focus_within:
            self.action_packets()
        elif self.packets.selection.choose:
            self._select(None)

    async def action_quit(self) -> None:
        if isinstance(self.background_task, Save) and not self._is_warned:
            self._is_warned = True
            self._say("Still saving. Quit again to give it up.")
        else:
            self.exit()

    # Filters

    def _reset_bar(self) -> None:
        choose = self.packets.selection.choose
        self.bar.value = choose.text if choose else ""
        self.bar.cursor_position = 0

    def _select(
        self, choose: "Filter | None", position: int | None = None, within: Collection[Chunk | None] | None = None
    ) -> None:
        self._history = [*self._history[-50:], self.packets.selection.choose]
        self.packets.select(FrameSelection(self.recording, choose, within), position)
        self.action_packets()
        self._reset_bar()
        self._tick()

    def _query(self, text: str, position: int | None = None, within: Collection[Chunk | None] | None = None) -> None:
        from ..packets import Filter

        try:
            if text:
                self._select(Filter(text), position, within)
            else:
                self._say("Nothing here to filter by.")
        except InputError as error:
            self._say(f"Cannot filter by that: {error}")

    def action_edit_filter(self) -> None:
        self.screen.minimize()
        self.set_focus(self.bar)
        self.bar.action_end()

    def action_leave_filter(self) -> None:
        self.action_packets()
        self._reset_bar()

    def action_earlier_filter(self) -> None:
        if self._history:
            self._select(self._history.pop())
            self._history.pop()

    def on_filter_bar_applied(self, event: FilterBar.Applied) -> None:
        self._select(event.choose)

    def on_input_changed(self) -> None:
        self._show_status()

    def on_descendant_focus(self) -> None:
        self._show_status()

    def on_option_list_option_selected(self) -> None:
        self.bar.action_complete()

    def on_subject_tree_chosen(self, event: SubjectTree.Chosen) -> None:
        finding, files = event.subject.finding, self.recording.context.files
        cited = citations(finding) if finding else []
        within = {self.recording.chunk_with(files.index(each.file) if each.file else 0, each.frame) for each in cited}
        self._query(event.subject.query(), 0, within or None)

    def action_filter_by_field(self) -> None:
        if self.details.item and self.packets.count:
            with self.recording.lock.at_once(2) as granted:
                text = queries.of_node(*self.packets.frame(), self.details.item.value) if granted else None
            self._say(_BUSY) if text is None else self._query(text)

    def action_follow(self) -> None:
        if self.side.has_focus_within and (item := self.side.outline.item):
            self._query(queries.of_subjects(item.value.finding) if item.value.finding else item.value.query(), 0)
        elif self.packets.count:
            with self.recording.lock.at_once(2) as granted:
                found = queries.to_follow(*self.packets.frame()) if granted else {}
            if found:
                self._ask(dialogs.choice("Follow", found), lambda index: self._query([*found.values()][int(index)]))
            else:
                self._say("This frame has no RTPS to follow." if granted else _BUSY)

    # Questions

    def _ask(self, dialog: dialogs.Dialog, answered: Callable[[str], None]) -> None:
        def closed(answer: str | None) -> None:
            if answer:
                self.call_later(answered, answer)

        self.push_screen(dialog, closed)

    def _start(self, task: Task) -> None:
        if isinstance(self.background_task, Save):
            return self._say("Still saving. Esc gives it up.")
        if self.background_task:
            self.background_task.is_cancelled = True
        self.background_task = task
        self.recording.spawn(task.run)
        return self._show_status()

    def action_search(self) -> None:
        def search(text: str) -> None:
            self._sought = text
            self.action_search_on(1)

        what = "a name" if self.side.has_focus_within else "text, or for bytes such as 01:0f:5c"
        self.prompt.ask(f"Search for {what}", search, self._sought)

    def action_search_on(self, step: int) -> None:
        if not self._sought:
            self.action_search()
        elif not self.side.has_focus_within:
            self._start(Search(self.packets.selection, self._sought, self.packets.position or 0, step))
        elif tab := self.side.find(self._sought, step):
            self.action_side(tab)
        else:
            self._say(f'Nothing in the side panel has "{self._sought}".')

    def action_go_to(self) -> None:
        example = "2:58 (in the second file)" if self.recording.context.files[1:] else "58"
        self.prompt.ask(f"Go to a frame such as {example}, or a time such as 1.5s", self._go_to)

    def _go_to(self, text: str) -> None:
        with self.recording.reading_frames():
            self._move_to(text)

    def _move_to(self, text: str) -> None:
        text, recording, packets = re.sub(r"[\s,_]", "", text), self.recording, self.packets
        if match := re.fullmatch(r"(?:(\d{1,9}):)?(\d{1,18})", text):
            position = recording.position_of(int(match[1] or 1) - 1, int(match[2]))
        elif re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+)s?", text):
            position = recording.position_at(float(text.removesuffix("s")))
        else:
            return self._say(f'"{text}" is neither a frame\'s number nor a time such as 1.5s.')
        if position is None:
            return self._say(f"No frame {text} {'so far' if recording.is_reading else 'is held'}.")
        packets.catch_up()
        if match and not packets.selection.shows(position):
            self._select(None, position)
            self._say("The filter hid that frame. Backspace puts it back.", False)
        self.action_packets()
        return packets.move(packets.selection.index(position))

    def action_save(self) -> None:
        self.prompt.ask("Save the frames shown, as pcapng, to which file?", self._save)

    def _save(self, name: str) -> None:
        try:
            path = Path(name.strip()).expanduser()
            self._inputs.protect(path, is_capture=True)
            is_taken = path.is_file()
        except (InputError, OSError, RuntimeError) as error:
            return self._say(str(error))
        save = Save(self.packets.selection, path)
        if not is_taken:
            return self._start(save)
        options = dialogs.choice(f"{path} exists", ["Keep it", "Replace it"])
        return self._ask(options, lambda index: self._start(save) if int(index) else None)
