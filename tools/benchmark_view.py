"""Times `rtpslens view` as a user meets it: the real command on a pseudo-terminal, from a key to the bytes it draws.

    python tools/benchmark_view.py CAPTURE.pcap...

Each capture must be one file with more than a few screens of frames.
"""

import argparse
import fcntl
import os
import pty
import random
import re
import resource
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from collections import defaultdict
from pathlib import Path

ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")
STATUS = re.compile(r"(?s)(.) ([\d,]+) frames")
DOWN, PAGE_DOWN, HOME, END = "\x1b[B", "\x1b[6~", "\x1b[H", "\x1b[F"


def row(number: int) -> str:
    return rf"(?<![\d.]){number} +\d+\.\d{{6}} "


class Session:
    def __init__(self, capture: Path, columns: int, lines: int) -> None:
        self.terminal, side = pty.openpty()
        fcntl.ioctl(side, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        environment = {**os.environ, "TERM": "xterm-256color", "COLUMNS": str(columns), "LINES": str(lines)}
        self.began, self.raw, self.seen = time.perf_counter(), b"", ""
        command = [sys.executable, "-m", "rtpslens", "view", str(capture)]
        self.process = subprocess.Popen(command, stdin=side, stdout=side, stderr=side, env=environment)
        os.close(side)
        self.frames, self.read_after = 0, 0.0

    def read(self, seconds: float) -> bool:
        if not select.select([self.terminal], [], [], seconds)[0]:
            return False
        self.raw = self.raw + os.read(self.terminal, 1 << 20)
        self.seen = ESCAPES.sub("", self.raw.decode(errors="replace"))
        for before, count in STATUS.findall(self.seen):
            self.frames = max(self.frames, int(count.replace(",", "")))
            if before != "·" and not self.read_after:
                self.read_after = time.perf_counter() - self.began
        return True

    def wait(self, pattern: str, keys: str = "") -> float:
        """Seconds from the keys to the text."""
        self.raw, self.seen, start = b"", "", time.perf_counter()
        os.write(self.terminal, keys.encode())
        while not re.search(pattern, self.seen):
            if not self.read(60):
                raise TimeoutError(f"{pattern} was not drawn")
        return time.perf_counter() - start

    def rest(self, seconds: float = 0.15) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self.read(left)

    def quit(self) -> resource.struct_rusage:
        os.write(self.terminal, b"q")
        try:
            while self.read(10):
                pass
        except OSError:  # the other side has closed
            pass
        return os.wait4(self.process.pid, 0)[2]


def moves(session: Session, times: dict[str, list[float]], chance: random.Random) -> None:
    target = chance.randrange(session.frames // 8, session.frames * 7 // 8)
    session.wait("Go to a frame", "g")
    session.wait(str(target), str(target))
    session.rest()
    times["go to a frame"].append(session.wait(row(target), "\r"))
    session.rest()
    for name, keys, pattern in (
        ("next frame", DOWN, row(target + 1)),
        ("page down", PAGE_DOWN, r"\d \d+\.\d{6} | \d+\.\d{6} "),
        ("End or Home", END, row(session.frames) if session.read_after else r" \d+\.\d{6} "),
        ("End or Home", HOME, row(1)),
    ):
        times[name].append(session.wait(pattern, keys))
        session.rest()


def time_to_ready(capture: Path, size: tuple[int, int]) -> None:
    """Each key holds the reading up a little, so this presses none."""
    session = Session(capture, *size)
    try:
        while not session.read_after:
            session.wait("frames")
        usage = session.quit()
        print(f"  all {session.frames:,} frames read".ljust(36), f"{session.read_after:6.1f} s")
        print(f"  processor time until then {usage.ru_utime + usage.ru_stime:15.1f} s")
    finally:
        session.process.kill()


def measure(capture: Path, size: tuple[int, int], rounds: int) -> None:
    print(f"{capture.name}, {capture.stat().st_size / 1e6:,.0f} MB, {size[0]}x{size[1]}")
    time_to_ready(capture, size)
    session, chance = Session(capture, *size), random.Random(1)
    try:
        session.wait(row(1))
        print(f"  first screen {time.perf_counter() - session.began:28.2f} s")
        session.rest(1)
        for state in ("while it loads", "once loaded"):
            times: dict[str, list[float]] = defaultdict(list)
            for _ in range(rounds):
                if state == "once loaded" or not session.read_after:
                    moves(session, times, chance)
            for name, taken in times.items():
                print(
                    f"  {name + ', ' + state:34} {statistics.median(taken) * 1e3:6.0f} ms, worst {max(taken) * 1e3:.0f}"
                )
            while not session.read_after:
                session.wait("frames")
        session.wait("Apply", "/")
        session.wait("HEARTBEAT", "rtps.sm.id == HEARTBEAT ")
        start = time.perf_counter()
        print(f"  filter, first matches {session.wait(r' [1-9][0-9,]* of ', chr(13)):19.2f} s")
        while session.read(2):
            session.raw, filtered = b"", time.perf_counter() - start
        print(f"  filter, whole capture {filtered:19.1f} s")
        usage = session.quit()
        print(f"  peak memory {usage.ru_maxrss * 1024 / 1e6:29.0f} MB")
        print(f"  processor time in all {usage.ru_utime + usage.ru_stime:19.1f} s")
    finally:
        session.process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("captures", nargs="+", type=Path)
    parser.add_argument("--size", default="160x48", help="of the terminal")
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    columns, lines = map(int, options.size.split("x"))
    for capture in options.captures:
        measure(capture, (columns, lines), options.rounds)


if __name__ == "__main__":
    main()
