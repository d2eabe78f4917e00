"""The timeline of the text report."""

from rich.text import Text

from ..lines import axis, plot, styled, track_note
from ..view.timeline import Track, finding_tracks, participant_tracks, topic_tracks
from .layout import Column, Layout, Section

_LINES = 6


def _is_wanted(layout: Layout, track: Track) -> bool:
    """Whether a track is shown without `-v`. The tree of a plain DDS system shows restarts itself."""
    if track.ref.kind == "topic":
        return bool(track.marks or layout.selection)
    return track.is_eventful and not layout.index.is_stock(track.ref) if layout.index.is_ros else bool(track.marks)


def timeline(layout: Layout) -> Section:
    """Show all tracks on request. Else show those on which a flow or a participant changed, if there are any."""
    index = layout.index
    tracks = [*topic_tracks(index), *(track for group in participant_tracks(index).values() for track in group)]
    if not layout.verbose:
        tracks = [track for track in tracks if _is_wanted(layout, track)]
    if not tracks:
        return []
    findings = layout.first(finding_tracks(index), _LINES // 2)
    shown = [*findings, *layout.first(tracks, _LINES - len(findings))]
    length, width = index.report.capture.duration, min(max(layout.console.width // 3, 20), 60)
    columns = [Column("timeline", least=24), Column(axis(length, width))]
    styles = {"finding": "bold", "topic": "magenta"}
    rows = [[styled((track.name, styles.get(track.ref.kind, ""))), plot(track, length, width)] for track in shown]
    heading, *plots = layout.table(columns, rows)
    lines = [heading]
    for line, track in zip(plots, shown, strict=True):
        lines += layout.beside(line + Text("  "), styled((track_note(track), "dim")))
    return lines + layout.more(len(findings) + len(tracks), len(shown), "row")
