"""Two processes print what one does, and a quick first pass finds the names that a whole analysis does."""

import os
import subprocess
import sys

import pytest

from recordings import path_of
from rtpslens.capture import source_of
from rtpslens.packets import Reader, summaries

#: Runs the command with small batches, and with two processes for any file.
SHARED = """
from rtpslens.cli import main
from rtpslens.packets import printing, reader
printing.SHARED_BYTES, reader.BATCH_BYTES = 0, 20_000
main()
"""
needs_two_cores = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="only Linux prints on two cores"
)


def shared(*arguments):
    return [sys.executable, "-c", SHARED, "packets", *map(str, arguments)]


@needs_two_cores
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fragment-loss", "-t d"),
        ("qos-mismatch", "-T json"),
        ("healthy", "-Y rtps.param.topicName -T fields -e frame.time_delta -e rtps.dcps_publication_data_frame_number"),
    ],
)
def test_two_processes_print_what_one_does(run, name, options):
    arguments = [path_of(name), *options.split()]
    printed = subprocess.run(shared(*arguments), capture_output=True, check=True).stdout
    assert printed == run("packets", *arguments).stdout_bytes != b""


@needs_two_cores
def test_a_closed_pipe_ends_both_processes_quietly():
    command = shared(path_of("healthy"), "-V")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(70_000).startswith(b"Frame 1:")
        process.stdout.close()
        assert process.stderr.read() == b""  # which ends only when both processes have


@pytest.mark.parametrize(
    "name", ["id-reuse", "guid-reuse-restart", "tcp-fastdds", "ros2/calls-fastrtps", "vendors/opensplice-healthy"]
)
def test_the_quick_first_pass_finds_the_same_names(name):
    def listed(**options):
        reader = Reader([source_of(path_of(name))], needs={"names"}, **options)
        return [line for batch in reader for line in summaries(batch)]

    assert listed(names_only=True) == listed()
