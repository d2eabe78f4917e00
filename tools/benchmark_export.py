"""Time `rtpslens export`, and its Parquet beside `tshark -T fields` with the same columns.

python tools/benchmark_export.py CAPTURE...
"""

import sys
import tempfile
from pathlib import Path

from benchmark import RTPSLENS, measure, show

FEW = ("frame.number", "frame.time_epoch", "ip.src", "ip.dst", "rtps.guidPrefix.src", "rtps.sm.id", "rtps.sm.seqNumber")
MORE = (*FEW, "udp.srcport", "udp.dstport", "rtps.sm.wrEntityId", "rtps.sm.rdEntityId", "rtps.param.topicName")


def run(capture: str, folder: Path) -> None:
    print(Path(capture).name)
    for ending in ("parquet", "csv", "mcap", "pcapng"):
        output = folder / f"out.{ending}"
        result = measure(RTPSLENS, "export", capture, "-o", output)
        show(f"  .{ending}", result, f"a file of {output.stat().st_size / 1e6:.1f} MB")
        output.unlink()
    for fields in (FEW, MORE):
        options = [word for field in fields for word in ("-e", field)]
        ours = measure(RTPSLENS, "export", capture, "-o", folder / "out.parquet", *options)
        theirs = measure("tshark", "-n", "-r", capture, "-T", "fields", *options, runs=1)
        beside = f"tshark {theirs[0]:.2f} s {theirs[1]:.0f} MB: {theirs[0] / ours[0]:.1f}x"
        show(f"  .parquet, {len(fields)} fields", ours, beside)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:]:
            run(name, Path(scratch))
