"""Layout and colours. Text is styled with the terminal's colour names, which these palettes give their values."""

from rich.terminal_theme import TerminalTheme


def _palette(background: str, foreground: str, colours: str, faint: str) -> TerminalTheme:
    """`colours` are red, green, yellow, blue, magenta and cyan."""
    back, fore, grey, *six = (
        (red, green, blue) for red, green, blue in map(bytes.fromhex, [background, foreground, faint, *colours.split()])
    )
    return TerminalTheme(back, fore, [back, *six, fore], [grey, *six, fore])


DARK = _palette("121212", "e0e0e0", "ff7b72 7ee787 f0c05a 79c0ff d2a8ff 6fd6dc", "8f969e")
LIGHT = _palette("f5f5f5", "1f1f1f", "b81622 116329 8a5200 0550ae 7238c9 0a626b", "60666d")

#: From this many columns on, the side panel stands beside the packets rather than in their place.
WIDE = 120

CSS = """
Screen { layers: base menu; }
Lines, VerticalScroll, OptionList {
    scrollbar-size: 1 1; scrollbar-background: $background; scrollbar-color: $foreground 25%;
}

Input, Input:focus { height: 1; border: none; padding: 0 1; background: $panel; }
Input > .input--placeholder { color: $foreground 70%; }
#filter.-good { background: $success 25%; }
#filter.-bad { background: $error 25%; }
#offers {
    display: none; layer: menu; position: absolute; offset: 0 1; width: 70; max-width: 95%; height: auto;
    max-height: 8; border: none; padding: 0 1; background: $panel; text-wrap: nowrap; text-overflow: ellipsis;
}
#body { height: 1fr; }
#foot { dock: bottom; height: 2; }
#status { height: 1; padding: 0 1; background: $panel; }
#keys { background: $background; }

Lines { background: $background; overflow: hidden scroll; }
Outline { overflow: auto auto; scrollbar-size-horizontal: 0; }
Lines > .lines--cursor { background: #343b46; }
Lines:light > .lines--cursor { background: #c3c9d1; }
Lines:focus > .lines--cursor, BytesPane > .lines--cursor { background: #1f62b5; color: #ffffff; }
Lines:light:focus > .lines--cursor, BytesPane:light > .lines--cursor { background: #1f62b5; color: #ffffff; }
#packets, #frame { height: 1fr; }
#detail { width: 1fr; }
#bytes { width: 41; padding-left: 1; }
.-roomy #bytes { width: 73; }
#detail, #bytes, #about-pane { border-top: solid $foreground 30%; border-title-color: $foreground 70%; }
#detail:focus, #bytes:focus, #about-pane:focus { border-top: heavy $primary; border-title-color: $foreground; }
#bytes.-maximized, #detail.-maximized, #packets.-maximized { width: 100%; height: 100%; }

#side { width: 30%; min-width: 42; max-width: 64; border-right: solid $foreground 30%; }
#tabs { height: 1; }
.tab { width: auto; padding: 0 0 0 1; color: $foreground 70%; }
.tab.-current { color: $foreground; text-style: bold underline; }
SubjectTree { height: 1fr; }
#about-pane { height: 1fr; padding: 0 1; }
.-packets-only #side, .-side-only #main { display: none; }
.-side-only #side { width: 100%; max-width: 100%; border: none; }

Dialog { align: center middle; background: $background 50%; }
Dialog .dialog, Dialog .dialog:focus {
    width: 78; max-width: 100%; height: auto; max-height: 100%; padding: 0 1; background: $surface;
    border: round $primary; border-title-color: $foreground; border-subtitle-color: $foreground 60%;
}
"""
