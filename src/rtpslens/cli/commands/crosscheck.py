import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import click

from ...capture import source_of
from ...common.terminal import printable
from ...common.wording import counted
from ..output import written

#: Differences that are shown for each field. The others are counted.
SHOWN = 3


def _short(text: str) -> str:
    return f"{printable(text[:60])}…" if len(text) > 60 else printable(text) or "nothing"


@click.command()
@click.argument("capture", type=click.Path(readable=False, allow_dash=True))
@click.option("-c", "--count", metavar="COUNT", type=click.IntRange(1), help="Stop after this many frames.")
def command(capture: str, count: int | None) -> None:
    """Compare our dissection with Wireshark's, field by field. Exits with 1 on a difference with no known cause.

    It needs tshark, and pyshark, which reads a few hundred frames a second.

    \b
    Example:
      rtpslens crosscheck robot.pcap -c 5000
    """
    from ...packets.crosscheck import Comparison

    differing: Counter[str] = Counter()
    with ExitStack() as stack, written(None) as file:
        source, path = source_of(capture), Path(capture)
        if source.size is None or path.suffix in (".xz", ".bz2"):  # both sides must read it, and tshark not these
            path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "capture"
            view = memoryview(bytearray(1 << 20))
            with path.open("wb") as copy:
                while size := source.read(view):
                    copy.write(view[:size])
        comparison = Comparison(path, source.name, count)
        for frame, field, ours, theirs in comparison:
            differing[field] += 1
            if differing[field] <= SHOWN:
                print(f"frame {frame}: {field} is {_short(ours)}; Wireshark has {_short(theirs)}", file=file)
        for field, frames in differing.items():
            if frames > SHOWN:
                print(f"{field} differs in {frames - SHOWN} more frames", file=file)
        verdict = f"{differing.total()} differences" if differing else "no difference"
        print(f"{comparison.frames} frames, {comparison.values} values: {verdict}", file=file)
        for cause, frames in comparison.explained.most_common():
            print(f"Known, in {counted(frames, 'frame')}: {printable(cause)}", file=file)
    if differing:
        raise click.exceptions.Exit(1)
