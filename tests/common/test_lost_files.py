"""No command loses a capture, or leaves anything behind that the user did not ask for."""

import os
import shutil
import subprocess
import sys

import pytest

from namespaces import RTPSLENS, needs, wait_for
from recordings import path_of

WRITERS = {
    "anonymize": ("anonymize", "-o", "a.pcapng"),
    "export": ("export", "-o", "a.pcapng"),
    "packets": ("packets", "-w", "a.pcapng"),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(path_of("healthy"), "b.pcapng")


@pytest.mark.parametrize("second", WRITERS)
@pytest.mark.parametrize("first", ["tcpdump", *WRITERS])
def test_a_capture_is_replaced_only_by_the_command_that_wrote_it(run, tmp_path, first, second):
    if first in WRITERS:
        run(*WRITERS[first], "b.pcapng")
    else:
        shutil.copyfile("b.pcapng", "a.pcapng")
    before = (tmp_path / "a.pcapng").read_bytes()
    result = run(*WRITERS[second], "b.pcapng")  # what the shell makes of `*.pcapng`
    if first == second:
        assert result.exit_code == 0
    else:
        assert (result.exit_code, (tmp_path / "a.pcapng").read_bytes()) == (2, before)
        assert "did not write" in result.stderr


def test_only_a_bag_that_export_wrote_is_replaced(run, tmp_path):
    assert [run("export", "b.pcapng", "-o", "a.mcap").exit_code for _ in range(2)] == [0, 0]
    (tmp_path / "a.mcap").write_bytes((tmp_path / "a.mcap").read_bytes().replace(b"rtpslens", b"libmcap "))
    assert run("export", "b.pcapng", "-o", "a.mcap").exit_code == 2


@pytest.mark.parametrize("start", [b"\x89MCAP0\r\n", b"SQLite format 3\0", b"10:20:30.123 \n000000 45 00"])
def test_no_report_replaces_a_bag_or_a_dump_of_shared_memory(run, tmp_path, start):
    (tmp_path / "recorded").write_bytes(start)
    assert run("analyze", "-o", "recorded", "b.pcapng").exit_code == 2


@needs("unshare")
@pytest.mark.parametrize("command", ["no-such-command", "/etc/passwd", "sleep 0.2; exit 1"])
@pytest.mark.parametrize("saving", ["analyze", "packets"])
def test_a_command_that_never_ran_leaves_the_earlier_capture(run, tmp_path, saving, command):
    run(*WRITERS["packets"], "b.pcapng")
    before = (tmp_path / "a.pcapng").read_bytes()
    done = subprocess.run([*RTPSLENS, saving, "--run", command, "-w", "a.pcapng"], capture_output=True, text=True)
    assert "exited with status" in done.stderr and (tmp_path / "a.pcapng").read_bytes() == before


@needs("unshare")
def test_a_command_that_sent_something_replaces_the_earlier_capture_even_if_it_fails(run):
    ping = "printf 'RTPS\\2\\3\\1\\17abcdefghijkl' > /dev/udp/127.0.0.1/7400; exit 1"
    subprocess.run([*RTPSLENS, "analyze", "--run", ping, "-w", "b.pcapng"], capture_output=True)
    assert "status 1" in run("analyze", "b.pcapng").stdout


@needs("unshare")
def test_a_kill_leaves_no_draft(tmp_path):
    command = [*RTPSLENS, "analyze", "--run", "sleep 9", "-o", "report.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for("Listening", process.stderr)
        process.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["b.pcapng"]


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs root")
def test_under_sudo_new_folders_belong_to_the_user(run, tmp_path, monkeypatch):
    monkeypatch.setenv("SUDO_UID", "4321")
    monkeypatch.setenv("SUDO_GID", "4321")
    run("check", "b.pcapng", "--junit", "new/deeper/junit.xml")
    assert [path.stat().st_uid for path in (tmp_path / "new", *(tmp_path / "new").rglob("*"))] == [4321] * 3
