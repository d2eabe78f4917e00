"""No output replaces an input or a capture, and none is more readable than the capture."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from recordings import path_of
from rtpslens import InputError
from rtpslens.common.files import Inputs, replaced


@pytest.fixture(autouse=True)
def files(in_a_project):
    umask = os.umask(0o022)
    for name in ("a.pcap", "b.pcap", "no-ending"):
        shutil.copyfile(path_of("healthy"), name)
    shutil.copyfile(path_of("large-samples"), "packed")
    os.link("b.pcap", "hard")
    Path("soft").symlink_to("a.pcap")
    Path("x.xml").write_text("<dds><profiles/></dds>")
    Path("rtpslens.toml").write_text("")
    yield
    os.umask(umask)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        "check --junit a.pcap b.pcap",
        "check -o no-ending b.pcap",
        "check -o packed b.pcap",
        "check . --junit a.pcap",
        "check a.pcap --junit rtpslens.toml",
        "check a.pcap --junit same -o same",
        "check a.pcap --baseline new.toml --update -o new.toml",
        "check a.pcap --dds-config x.xml --junit x.xml",
        "analyze -o a.pcap b.pcap",
        "analyze -o soft b.pcap",
        "analyze -o hard b.pcap",
        "analyze --each -o a.pcap b.pcap",
        "analyze a.pcap --dds-config x.xml -o x.xml",
        "diff a.pcap b.pcap -o a.pcap",
    ],
)
def test_nothing_is_replaced(run, arguments):
    before = contents()
    result = run(*arguments.split())
    assert result.exit_code == 2 and "choose another name" in result.stderr
    assert contents() == before


def test_the_file_behind_standard_input_is_an_input():
    with Path("a.pcap").open("rb") as capture:
        command = [sys.executable, "-m", "rtpslens", "packets", "-", "-w", "a.pcap"]
        assert subprocess.run(command, stdin=capture, capture_output=True).returncode == 2
    assert Path("a.pcap").read_bytes() == path_of("healthy").read_bytes()


def test_a_message_file_in_a_folder_is_an_input():
    Path("ws/msg").mkdir(parents=True)
    Path("ws/msg/A.msg").write_text("int32 a")
    Inputs(others=("ws",)).protect(Path("ws/out.json"))
    with pytest.raises(InputError, match="also an input"):
        Inputs(others=("ws",)).protect(Path("ws/msg/A.msg"))


@pytest.mark.parametrize(
    ("capture", "earlier", "expected"),
    [(0o600, None, 0o600), (0o640, None, 0o640), (0o444, None, 0o644), (0o600, 0o644, 0o600), (0o644, 0o600, 0o600)],
)
def test_outputs_are_no_more_readable_than_the_capture(run, capture, earlier, expected):
    Path("a.pcap").chmod(capture)
    if earlier:
        run("check", "b.pcap", "--baseline", "b.toml", "--update", "--junit", "j.xml", "-o", "o.txt")
        for name in ("b.toml", "j.xml", "o.txt"):
            Path(name).chmod(earlier)
    run("check", "a.pcap", "--baseline", "b.toml", "--update", "--junit", "j.xml", "-o", "o.txt")
    assert {Path(name).stat().st_mode & 0o777 for name in ("b.toml", "j.xml", "o.txt")} == {expected}


def test_another_group_gets_only_what_strangers_get():
    Path("a.pcap").chmod(0o640)
    assert Inputs(("a.pcap",)).widest_mode(Path("a.pcap").stat().st_gid + 1) == 0o600


def test_a_failure_leaves_the_earlier_file_and_no_draft():
    before = contents()
    with pytest.raises(KeyboardInterrupt), replaced(Path("x.xml")) as file:
        file.write("half")
        raise KeyboardInterrupt
    assert contents() == before
