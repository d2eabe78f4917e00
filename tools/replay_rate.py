"""Replay a capture onto a veth pair between two namespaces, and analyse it live. Needs root and tcpreplay.

python tools/replay_rate.py CAPTURE [FRAMES_A_SECOND...]

A rate of 0 is all that tcpreplay can send. The capture is sent several times, so that no buffer can hide a slow reader.
"""

import json
import signal
import sys
import tempfile
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

import rtpslens
from namespaces import two_hosts

LOOPS = 5


def main(capture: str, rates: list[str]) -> None:
    expected = rtpslens.analyze(capture).capture
    for rate, saves in product(rates, (False, True)):
        with two_hosts() as (listener, sender), tempfile.TemporaryDirectory() as scratch:
            for host in (listener, sender):
                host.run("ip", "link", "set", "eth0", "mtu", 65535, check=True)
            saving, report = ["-w", Path(scratch, "saved")] if saves else [], Path(scratch, "report")
            sniffer = listener.sniff("analyze", "-i", "eth0", "--format", "json", *saving, "-o", report)
            speed = ["--pps", rate] if int(rate) else ["--topspeed"]
            sent = sender.run(
                "taskset", "-c", "0", "tcpreplay", "-i", "eth0", "-K", "--loop", LOOPS, *speed, capture, check=True
            ).stdout
            peak = next(
                line for line in Path(f"/proc/{sniffer.pid}/status").read_text().splitlines() if "VmHWM" in line
            )
            sniffer.send_signal(signal.SIGINT)
            sniffer.communicate()
            got = json.loads(report.read_text())["capture"]
        reached = next(line for line in sent.splitlines() if "pps" in line).rpartition(",")[2].strip()
        frames = f"{got['frames']} of {LOOPS * expected.frames} frames, {got['dropped']} dropped"
        print(f"{reached}{', with -w' if saves else ''}: {frames}, {int(peak.split()[1]) // 1024} MB")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] or ["100000"])
