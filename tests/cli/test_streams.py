"""A run that reads a stream may go on for days, and its memory must not grow with them."""

import subprocess
import sys

from recordings import path_of

#: Takes snapshots as a live run does each second, and prints the most that were in memory at once.
PROGRAM = """
import weakref
from rtpslens import rules
from rtpslens.__main__ import run
from rtpslens.api import Analysis

def report(analysis, *_):
    snapshots, most = weakref.WeakSet(), 0
    for _ in range(300):
        analysis.drop_snapshot()
        snapshots.add(system := analysis.system())
        list(rules.judge(system))
        most = max(most, len(snapshots))
    print(most)
    raise SystemExit(0)

Analysis.report = report
run()
"""


def test_old_snapshots_are_freed():
    capture = path_of("scenarios/join-storm").read_bytes()
    done = subprocess.run([sys.executable, "-c", PROGRAM, "analyze", "-"], input=capture, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 20
