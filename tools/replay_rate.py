"""Replay a capture onto a veth pair between two namespaces, and analyse it live. Needs root and tcpreplay.

python tools/replay_rate.py CAPTURE [FRAMES_A_SECOND...]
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


def main(capture: str, rates: list[str]) -> None:
    expected = rtpslens.analyze(capture).capture
    for rate, saves in product(rates, (False, True)):
        with two_hosts() as (listener, sender), tempfile.TemporaryDirectory() as scratch:
            for host in (listener, sender):
                host.run("ip", "link", "set", "eth0", "mtu", 65535, check=True)
            saving, report = ["-w", Path(scratch, "saved")] * saves, Path(scratch, "report")
            sniffer = listener.sniff("analyze", "-i", "eth0", "--format", "json", *saving, "-o", report)
            sent = sender.run("tcpreplay", "-i", "eth0", "--preload-pcap", "--pps", rate, capture, check=True).stdout
            sniffer.send_signal(signal.SIGINT)
            sniffer.communicate()
            got = json.loads(report.read_text())["capture"]
        reached = next(line for line in sent.splitlines() if "pps" in line).rpartition(",")[2].strip()
        frames = f"{got['frames']} of {expected.frames} frames, {got['dropped']} dropped"
        messages = f"{got['rtps_messages']} of {expected.rtps_messages} messages"
        print(f"{reached}{', with -w' * saves}: {frames}, {messages}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] or ["100000"])
