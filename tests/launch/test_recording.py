"""A capture knows when its recording began and ended, and when `--run` began to stop the command."""

import shlex
import sys

import pytest

from namespaces import RTPSLENS, needs, two_hosts
from rtpslens.api import Analysis
from rtpslens.capture import source_of

pytestmark = needs("unshare")
SEND = "import socket; [socket.socket(2, 2).sendto(b'RTPS' + bytes(n), ('127.0.0.1', 7400)) for n in (16, 20)]"
SENDER = shlex.join([sys.executable, "-c", SEND])


def window_of(path):
    return Analysis([source_of(path)]).run().system().window


@pytest.fixture
def record(tmp_path):
    def record(command, *options):
        with two_hosts() as (host, _):
            host.run(*RTPSLENS, "analyze", "--run", command, "-w", tmp_path / "run.pcapng", *options)
        return tmp_path / "run.pcapng"

    return record


def test_silence_before_the_first_frame_and_after_the_last_is_watched(record):
    window = window_of(record(f"sleep 0.3; {SENDER}; sleep 0.5"))
    assert window.began - window.recording.began > 0.3e9 and window.watched_until - window.ended > 0.4e9
    assert window.recording.ended_itself and window.hides_nothing


def test_the_watch_ends_where_the_command_is_told_to_stop(record):
    window = window_of(record(f"trap {shlex.quote(SENDER)} INT; sleep 60", "--duration", 1, "--keep-transports"))
    assert window.watched_until == window.recording.stopped < window.began <= window.recording.ended
    assert not window.recording.ended_itself and not window.hides_nothing


def test_a_filtered_copy_claims_no_silence(record, run, tmp_path):
    run("packets", record(f"{SENDER}; sleep 0.5"), "-Y", "frame.number == 1", "-w", tmp_path / "part.pcapng")
    window = window_of(tmp_path / "part.pcapng")
    assert (window.recording, window.watched_until, window.hides_nothing) == (None, window.ended, False)
