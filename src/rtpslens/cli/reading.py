"""What the commands that read frame by frame share: the display filter, and opening the reader."""

import select
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..capture import source_of
from ..common.signals import on_interrupt
from ..common.terminal import printable
from .output import note
from .traffic import Traffic

if TYPE_CHECKING:
    from ..packets import Filter, Reader


def filter_of(text: str, participants: tuple[str, ...] = ()) -> "Filter | None":
    if not (text.strip() or participants):
        return None
    from ..packets import Filter, FilterError, optional_filter
    from ..packets.filter.shortcuts import participant_filter

    try:
        given = optional_filter(text)
    except FilterError as error:
        before, fault = printable(text[: error.start]), printable(text[error.start : error.end])
        note(f"rtpslens: bad filter: {error}")
        note(f"    {printable(text)}")
        note(f"    {' ' * len(before)}^{'~' * (len(fault) - 1)}")
        raise click.exceptions.Exit(2) from None
    if not participants:
        return given
    return Filter(f"({participant_filter(participants)}) && ({text})" if given else participant_filter(participants))


def _input_is_waiting() -> bool:
    try:
        return bool(select.select([sys.stdin], [], [], 0.001)[0])
    except OSError:  # Windows can ask this only of a socket
        return False


def open_reader(traffic: Traffic, stack: ExitStack, msg_paths: Sequence[Path], **options: Any) -> "Reader":
    """Start reading. Call this last, since sniffing starts at once and every other option must be checked before."""
    from ..packets import Reader

    sources = [source_of(capture) for capture in traffic.captures]
    if traffic.interfaces:
        Reader([], msg_paths=msg_paths)  # refuses bad definitions
        sources.append(live := traffic.live())
        stack.enter_context(on_interrupt(live.stop))
        note(f"Listening on {live.name}. Ctrl-C ends it.")
    elif traffic.captures == ("-",):
        options["has_more"] = _input_is_waiting
    options |= {"count": traffic.count, "span": traffic.span, "mapping": traffic.mapping}
    return Reader(sources, msg_paths=msg_paths, **options)
