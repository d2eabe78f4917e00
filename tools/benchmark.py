"""Time whole `rtpslens` processes: the best of three, with that run's peak memory.

python tools/benchmark.py tshark CAPTURE...   beside tshark, which only lists the senders of announcements
python tools/benchmark.py forms CAPTURE       one Ethernet pcap, saved and carried in other ways
python tools/benchmark.py commands CAPTURE [OPTION...]
                                              the other commands; the options, such as --msg-path, go to `echo`
python tools/benchmark.py check CAPTURE...    `check` with a baseline, beside `analyze`
python tools/benchmark.py growth              simulated systems, and then ten times their size
"""

import gzip
import multiprocessing
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

RTPSLENS = str(Path(sys.executable).with_name("rtpslens"))
ANALYZE = [RTPSLENS, "analyze", "--format", "json"]
SENDERS = ["tshark", "-n", "-Y", "rtps.sm.wrEntityId == 0x000100c2", "-T", "fields", "-e", "rtps.guidPrefix.src", "-r"]
ITERATORS = {
    "read_samples": "for sample in rtpslens.read_samples(sys.argv[1]): pass",
    "read_calls": "for call in rtpslens.read_calls(sys.argv[1]): pass",
    "read_packets": "for each in rtpslens.read_packets(sys.argv[1]): each.get('ip.src')",
    "read_packets, fields": "for each in rtpslens.read_packets(sys.argv[1], fields=['ip.src']): each.get('ip.src')",
}


def run_once(*command: object) -> tuple[float, float, float]:
    """Wall seconds, processor seconds and peak megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(*command: object, runs: int = 3) -> tuple[float, float]:
    """The seconds and megabytes of the quickest run."""
    seconds, _, megabytes = min(run_once(*command) for _ in range(runs))
    return seconds, megabytes


def show(name: str, result: tuple[float, float], more: str = "") -> None:
    print(f"{name:28} {result[0]:7.2f} s {result[1]:5.0f} MB  {more}", flush=True)


def apart(function: Callable[..., None], *arguments: object) -> None:
    """Memory used in this process would count towards each later child's peak."""
    process = multiprocessing.Process(target=function, args=arguments)
    process.start()
    process.join()


def beside_tshark(captures: list[str], _: Path) -> None:
    for capture in captures:
        ours, theirs = measure(*ANALYZE, capture), measure(*SENDERS, capture, runs=1)
        show(Path(capture).name, ours, f"tshark {theirs[0]:.2f} s {theirs[1]:.0f} MB: {theirs[0] / ours[0]:.0f}x")


def write_forms(capture: str, folder: Path) -> None:
    from encapsulations import LINKS, as_pcapng
    from recordings import Frame, pcap, read_frames, zstd
    from simulation import ip_frame

    frames = read_frames(content := Path(capture).read_bytes())
    whole = [frame for frame in frames if frame.data[42:46] == b"RTPS" and not frame.data[20] & 0x3F]
    chance, places = random.Random(1), {}

    def over_tcp(frame: Frame) -> bytes:
        framed, key = b"RTCP" + struct.pack("<IIH", len(frame.data) - 28, 0, 7411) + frame.data[42:], frame.data[26:38]
        places[key] = places.get(key, 0) + len(framed)
        segment = frame.data[34:38] + struct.pack(">IIBB6x", places[key] - len(framed), 0, 0x50, 0x18) + framed
        return (
            frame.data[:16]
            + struct.pack(">H", 20 + len(segment))
            + frame.data[18:23]
            + b"\6"
            + frame.data[24:34]
            + segment
        )

    def over_ipv6(frame: Frame) -> bytes:
        addresses = b"".join(b"\xfd" + bytes(11) + frame.data[at : at + 4] for at in (26, 30))
        return (
            bytes(12)
            + struct.pack(">HIHBB", 0x86DD, 6 << 28, len(frame.data) - 34, 17, 64)
            + addresses
            + frame.data[34:]
        )

    def carried(wrap: Callable[[Frame], bytes], source: list[Frame] = whole, link: int = 1) -> bytes:
        return pcap((Frame(frame.time, wrap(frame)) for frame in source), link)

    web = ip_frame(
        "10.0.0.1", "10.0.0.2", 6, struct.pack(">HHIIBB6x", 443, 50000, 0, 0, 0x50, 0x10) + chance.randbytes(450)
    )
    made = {
        "pcap": lambda: content,
        "pcapng": lambda: as_pcapng(frames),
        "gzip": lambda: gzip.compress(content, 1),
        "zstd": lambda: zstd.compress(content),
        "IPv6": lambda: carried(over_ipv6),
        "TCP": lambda: carried(over_tcp),
        "VXLAN": lambda: carried(lambda frame: LINKS["vxlan"][1](frame.data), frames),
        "Linux cooked": lambda: carried(lambda frame: LINKS["cooked v2"][1](frame.data), frames, 276),
        "95% foreign TCP": lambda: carried(lambda frame: frame.data if chance.random() < 0.05 else web, frames),
        "30% loss": lambda: pcap(frames[:500] + [frame for frame in frames[500:] if chance.random() > 0.3]),
    }
    for number, (name, make) in enumerate(made.items()):
        (folder / f"{number} {name}").write_bytes(make())


def forms(captures: list[str], folder: Path) -> None:
    apart(write_forms, captures[0], folder)
    for path in sorted(folder.iterdir()):
        show(path.name[2:], measure(*ANALYZE, path))
    show("from two hosts", measure(*ANALYZE, captures[0], captures[0]))
    show("as text", measure(RTPSLENS, "analyze", captures[0]))
    show(
        "through the API",
        measure(sys.executable, "-c", "import rtpslens, sys; rtpslens.analyze(sys.argv[1])", captures[0]),
    )


def commands(arguments: list[str], folder: Path) -> None:
    capture, *options = arguments
    baseline = ["check", "--baseline", folder / "baseline.toml"]
    measure(RTPSLENS, *baseline, "--update", capture, runs=1)
    cases = {
        "analyze": ["analyze"],
        "analyze, HTML": ["analyze", "-o", folder / "report.html"],
        "calls": ["calls"],
        "check": baseline,
        "types": ["types"],
        "diff": ["diff", capture],
        "echo": ["echo", *options],
        "echo, JSON": ["echo", "--format", "json", *options],
        "echo --instances": ["echo", "--instances", *options],
        **{
            f"export, {form}": ["export", "-o", folder / f"out.{form}"] for form in ("pcapng", "mcap", "parquet", "csv")
        },
        "anonymize": ["anonymize", "-o", folder / "copy.pcapng"],
    }
    for name, command in cases.items():
        show(name, measure(RTPSLENS, *command, capture))
    for name, loop in ITERATORS.items():
        show(name, measure(sys.executable, "-c", f"import sys, rtpslens\n{loop}", capture))


def check(captures: list[str], folder: Path) -> None:
    apart(write_system, "alike", 500, folder / "500 alike participants")
    for number, capture in enumerate([*captures, folder / "500 alike participants"]):
        command = [RTPSLENS, "check", capture, "--baseline", folder / f"{number}.toml"]
        measure(*command, "--update", runs=1)
        gate, plain = measure(*command, runs=5), measure(RTPSLENS, "analyze", capture, runs=5)
        show(Path(capture).name, gate, f"{gate[0] / plain[0]:.2f} of analyze")


def participants(kind: str, count: int) -> Iterator[object]:
    from simulation import Network, fast_prefix

    network = Network()
    hub = network.participant("10.1.0.1", name="hub").live(0, count / 10 + 30 if kind == "churn" else 3)
    for n in range(count):
        address = "10.0.0.1" if kind in ("one host", "churn") else f"10.0.{n // 1250}.{n // 5 % 250 + 1}"
        start = n / 10 if kind == "churn" else n / count
        node = network.participant(address, prefix=fast_prefix(address, 300 + n), index=n % 100, machine_id=address)
        node.announce(start, start + 0.1, *([] if kind == "churn" else [3]))
        for k, topic in enumerate(["rt/rosout", "rt/tf", "rt/tf", f"rt/own{n * (kind == 'hosts')}", "rt/scan"]):
            node.endpoint(start, k << 8 | 0x103 + k % 2, topic, to=hub)
        if kind == "churn" and n % 2:
            node.dispose(start + 0.1)
    yield from network.capture()


def write_system(kind: str, count: int, path: Path) -> None:
    from recordings import pcap

    path.write_bytes(pcap(participants(kind, count)))


def growth(_: list[str], folder: Path) -> None:
    for kind in ("hosts", "one host", "churn"):
        for count in (500, 5000):
            apart(write_system, kind, count, folder / "system")
            show(f"{count:,} participants, {kind}", measure(*ANALYZE, folder / "system", runs=2))


if __name__ == "__main__":
    jobs = {"tshark": beside_tshark, "forms": forms, "commands": commands, "check": check, "growth": growth}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        jobs[sys.argv[1]](sys.argv[2:], Path(scratch))
