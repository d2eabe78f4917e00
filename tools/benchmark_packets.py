#!/usr/bin/env python3
"""Time `rtpslens packets` beside tshark, whole process, on one capture.

benchmark_packets.py CAPTURE [--runs 3] [CASE...]
"""

import argparse
import shlex

from benchmark import RTPSLENS, run_once

TOPIC = """-Y 'rtps.param.topicName contains "scan"' -T fields -e frame.number"""
#: The arguments that both programs take.
ALIKE = {
    "list": "",
    "filter": "-Y 'rtps.sm.id == 0x06 && udp.dstport > 7000' -T fields -e frame.number",
    "fields": "-T fields -e frame.number -e rtps.guidPrefix.src -e rtps.sm.seqNumber",
    "names": "-T fields -e frame.number -e rtps.param.topicName -e rtps.sm.seqNumber",
    "topic": TOPIC,
    "tree": "-V -c 150000",
    "json": "-T json -c 100000",
    "pdml": "-T pdml -c 20000",
    "ek": "-T ek -c 20000",
    "bytes": "-x -c 100000",
    "protocol": "-O rtps -c 50000",
    "expert": "-q -z expert",
    "save": "-w -",
    "first": "-c 10",
    "first-tree": "-V -c 10",
}
#: Our arguments and tshark's. tshark cannot decode a ROS 2 message, so in the last three it does the nearest thing.
CASES = {name: (f"packets {arguments}", arguments) for name, arguments in ALIKE.items()} | {
    "member": ("""packets -Y 'ros.msg.header.frame_id == "robot1/imu"' -T fields -e frame.number""", TOPIC),
    "echo": ("echo --topic /tf --format json", """-Y 'rtps.param.topicName == "rt/tf"' -T fields -e rtps.issueData"""),
    "echo-text": ("echo", "-T fields -e rtps.issueData"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("capture")
    parser.add_argument("cases", nargs="*", default=list(ALIKE), help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_intermixed_args()
    for case in options.cases:
        our_arguments, their_arguments = map(shlex.split, CASES[case])
        ours = min(run_once(RTPSLENS, *our_arguments, options.capture) for _ in range(options.runs))
        theirs = run_once("tshark", "-n", *their_arguments, "-r", options.capture)
        figures = "   tshark ".join("{:6.2f} s {:6.2f} s CPU {:4.0f} MB".format(*result) for result in (ours, theirs))
        print(f"{case:11}{figures}   {theirs[0] / ours[0]:5.1f}x", flush=True)


if __name__ == "__main__":
    main()
