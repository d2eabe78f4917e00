"""Measure `rtpslens watch`. The first three need root.

python tools/benchmark_watch.py replay CAPTURE [OPTION...]   its CPU and memory, with the capture sent at its own pace
python tools/benchmark_watch.py long CAPTURE FROM TO TURNS [OPTION...]   the same, with these seconds repeated
python tools/benchmark_watch.py healthy SECONDS FOLDER       its events on a healthy ROS 2 robot, from RTPSLENS_TEST_ROS
python tools/benchmark_watch.py week [DAYS]                  its memory, while simulated nodes come and go
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

from namespaces import RTPSLENS, Namespace, two_hosts
from recordings import pcap, read_frames
from simulation import Network
from watch_stretch import stretched

VISIT_EVERY_SECONDS = 150


def usage_of(pid: int) -> tuple[float, int, int]:
    """Return a process's CPU seconds, and its present and its peak memory in MB."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    now, peak = (int(status[key].split()[0]) * 1024 // 10**6 for key in ("VmRSS", "VmHWM"))
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), now, peak


def replay(capture: str, *options: str) -> None:
    long(capture, "0", "0", "0", *options)


def long(capture: str, start: str, end: str, turns: str, *options: str) -> None:
    with two_hosts(patience=3600) as (listener, sender):
        for host in (listener, sender):
            host.run("ip", "link", "set", "eth0", "mtu", 65535, check=True)
        watch = listener.sniff("watch", "-i", "eth0", *options, stdout=None)
        sending = sender.start(sys.executable, __file__, "send", capture, start, end, turns, stderr=None)
        for line in sending.stdout:
            elapsed = float(line)
            print("{:.0f} s: {:.1f} s of CPU, {} MB now, {} MB at the peak".format(elapsed, *usage_of(watch.pid)))
        time.sleep(1)
        seconds, _, peak = usage_of(watch.pid)
        watch.send_signal(signal.SIGINT)
        print(watch.communicate()[1], end="")
    print(
        f"{seconds:.1f} s of CPU in {elapsed:.0f} s, which is {seconds / elapsed:.1%} of a core; {peak} MB at the peak"
    )


def send(capture: str, *stretch: str) -> None:
    """Send a pcap file to eth0 on time, and print the time once a minute. tcpreplay spins, or falls behind."""
    frames = read_frames(Path(capture).read_bytes())
    origin, offset, minutes = frames[0].time, None, 0
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
        link.bind(("eth0", 0))
        for frame in stretched(frames, *map(int, stretch)) if int(stretch[-1]) else frames:
            offset = offset or time.monotonic() - origin
            if (early := frame.time + offset - time.monotonic()) > 0.002:
                time.sleep(early)
            link.send(frame.data)
            if frame.time - origin > 60 * (minutes + 1):
                print(60 * (minutes := minutes + 1), flush=True)
    print(frame.time - origin)


def churn(days: float) -> Iterator[bytes]:
    """Yield a capture in which a node with a new name joins each minute and runs for 40 s. Every tenth one crashes."""
    network = Network()
    robot = network.participant("10.0.0.1", name="robot", lease=100)
    yield pcap([])
    for minute in range(round(days * 1440)):
        at, node = minute * 60, network.participant("10.0.0.2", name=f"job{minute}", lease=100)
        robot.announce(at, at + 20, at + 40)
        node.announce(at, at + 0.1, at + 20, at + 40)
        for number in range(1, 6):
            node.endpoint(at + 0.2, number << 8 | 3, f"job{minute}/topic{number}", to=robot)
        if minute % 10:
            node.dispose(at + 40.5)
        yield pcap(network.capture())[24:]
        network.frames.clear()


def week(days: str = "7") -> None:
    options = ("--format", "json", "--save", folder := tempfile.mkdtemp(), "--save-limit", "5")
    with tempfile.TemporaryFile() as events:
        watch = subprocess.Popen([*RTPSLENS, "watch", "-", *options], stdin=subprocess.PIPE, stdout=events)
        for minute, content in enumerate(churn(float(days))):
            watch.stdin.write(content)
            if minute % 720 == 0 and minute:
                print(
                    "day {}: {:.0f} s of CPU, {} MB now, {} MB at the peak".format(minute / 1440, *usage_of(watch.pid)),
                    flush=True,
                )
        watch.communicate()
        events.seek(0)
        print(Counter(f"{event['state']} {event['rule']}" for event in map(json.loads, events)))
    shutil.rmtree(folder)


def healthy(seconds: str, folder: str) -> None:
    """Leave the events, the traffic and the nodes' own account of their stalls in the folder."""
    out, python = Path(folder).absolute(), Path(os.environ["RTPSLENS_TEST_ROS"], "bin", "python").absolute()
    out.mkdir(parents=True)
    with (
        two_hosts(patience=float(seconds) + 120) as (robot, console),
        (out / "events.json").open("w") as events,
        (out / "stalls.json").open("a") as stalls,
    ):

        def start(host: Namespace, node: str) -> subprocess.Popen[str]:
            apart = ("env", "FASTDDS_BUILTIN_TRANSPORTS=UDPv4", "unshare", "--ipc")
            program = (python, Path(__file__).with_name("watch_robot.py"), node)
            return host.start_apart(*apart, *program, stdout=stalls, stderr=None)

        options = ("--format", "json", "--save", out / "saved", "--metrics", 9464, "-w", out / "all.pcapng")
        watch = robot.sniff("watch", "-i", "eth0", *options, stdout=events)
        nodes = [start(robot, "base"), start(robot, "lidar"), start(console, "navigator")]
        end = time.monotonic() + float(seconds)
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, VISIT_EVERY_SECONDS))
            print("{:.1f} s of CPU, {} MB now, {} MB at the peak".format(*usage_of(watch.pid)), flush=True)
            if left > VISIT_EVERY_SECONDS + 30:
                start(console, "visitor")
        for process in (*nodes, watch):
            process.send_signal(signal.SIGINT)
            process.wait()
        print(watch.stderr.read(), end="")


if __name__ == "__main__":
    {"replay": replay, "long": long, "send": send, "healthy": healthy, "week": week}[sys.argv[1]](*sys.argv[2:])
