import gc
import math
import os
import stat
import sys
from contextlib import closing
from pathlib import Path

import click

from ...capture import Source, source_of
from ...capture.sources import Stream
from ...common.signals import on_interrupt
from ...errors import InputError
from .. import options
from ..libraries import load_numpy, load_textual
from ..output import note
from ..traffic import Traffic, traffic_options

#: A capture that proves unreadable within this time is refused before the screen is taken over.
_REFUSAL_SECONDS = 0.2


def _standard_input() -> Source:
    """Keys are read from standard input, so a capture that comes that way is moved aside for the terminal."""
    source_of("-")  # refuses a terminal
    stream = Stream("standard input", os.fdopen(os.dup(0), "rb", buffering=0))
    status = os.fstat(0)
    stream.size = status.st_size if stat.S_ISREG(status.st_mode) else None
    return stream


def _take_keyboard() -> None:
    if not (sys.stdout.isatty() and sys.stderr.isatty()):
        raise InputError(
            "view needs a terminal (over ssh, use `ssh -t`); `rtpslens packets` prints to a file or a pipe"
        )
    if not os.isatty(0):
        if sys.platform == "win32":
            keys = os.open("CONIN$", os.O_RDWR)
        else:
            keys = os.open(os.ttyname(2), os.O_RDONLY | os.O_NOCTTY)
        os.dup2(keys, 0)
        os.close(keys)


@click.command()
@click.option("-Y", "--display-filter", metavar="FILTER", default="", help="Start with this filter.")
@click.option("--light", is_flag=True, help="Start with dark text on a light ground.")
@click.option(
    "--keep",
    metavar="MB",
    type=click.IntRange(1),
    default=500,
    show_default=True,
    help="Of an interface or a pipe, keep the latest frames that fit this much temporary disk.",
)
@options.msg_path
@traffic_options
def command(traffic: Traffic, display_filter: str, light: bool, keep: int, msg_path: tuple[Path, ...]) -> None:
    """Inspect packets in the terminal, beside the hosts, topics and findings. ? lists the keys.

    \b
    Examples:
      rtpslens view robot.pcap
      rtpslens view ring_*.pcapng -Y 'ros.topic == "/scan"'
      rtpslens view -i eth0 -w run.pcapng
      ssh robot sudo tcpdump -i eth0 -U -w - not port 22 | rtpslens view -
    """
    load_numpy()
    load_textual()
    from ... import packets
    from ...tui.recording import Recording

    if span := traffic.span:
        within = f"frame.time_relative >= {span.start:f}"
        within += f" && frame.time_relative <= {span.end:f}" if math.isfinite(span.end) else ""
        display_filter = f"{within} && ({display_filter})" if display_filter.strip() else within
    try:
        choose = packets.Filter(display_filter) if display_filter.strip() else None
    except InputError as error:
        raise InputError(f"bad filter: {error}") from error
    captures = [_standard_input() if capture == "-" else capture for capture in traffic.captures]
    _take_keyboard()
    live = traffic.live(hold_output=True) if traffic.interfaces else None
    recording = Recording(
        [live] if live else captures,
        count=traffic.count,
        mapping=traffic.mapping,
        msg_paths=msg_path,
        span=span,
        keep=keep * 10**6,
        stop=live.stop if live else None,
    )
    with closing(recording):
        from ...tui.app import Inspector

        recording.begun.wait(0 if live else _REFUSAL_SECONDS)
        app = Inspector(recording, choose, traffic.inputs.plus(*msg_path))
        app.theme = "textual-light" if light else app.theme
        if not recording.failure:
            # A collection stops the screen, so each must be small, and none may go through what has loaded for good.
            gc.set_threshold(2000, 5, 200)
            gc.freeze()
            recording.on_loaded = gc.freeze
            sys.setswitchinterval(0.001)  # the screen waits this long, each time that it wants the interpreter back
            with on_interrupt(recording.interrupt):
                app.run()
    if recording.failure:
        raise recording.failure
    for problem in recording.problems:
        note(f"rtpslens: {problem}")
    if recording.is_interrupted:
        raise KeyboardInterrupt
    if app.return_code:
        raise click.exceptions.Exit(app.return_code)
