import gzip
import json
import os
import signal
import struct
import subprocess
import sys

import pytest

from encapsulations import as_pcapng
from recordings import frames_of, path_of, pcap, report_of, zstd
from rtpslens.rules import RULES
from simulation import Network, udp


def test_the_verdict_comes_first_with_no_colour_in_a_pipe(run):
    result = run("analyze", path_of("id-reuse"))
    assert result.stdout.startswith("268 frames, 5.2 s, domain 0: 8 participants in 3 processes on 2 hosts\n")
    assert "id 4, reuse 2" in result.stdout and "\x1b" not in result.stdout
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_shared_memory_locator_shows_its_host_id(run):
    host_id = report_of("one-host-shm").participants[0].host_id
    assert f" shm/{host_id}:7411" in run("analyze", "-v", path_of("one-host-shm")).stdout


@pytest.mark.parametrize(("word", "meant"), [("analyse", "analyze`"), (path_of("healthy"), "analyze /")])
def test_a_word_that_is_no_command_gets_a_suggestion(run, word, meant):
    result = run(word)
    assert result.exit_code == 2 and f"Did you mean `rtpslens {meant}" in result.stderr


@pytest.mark.parametrize("words", [("analyze", "-o"), ("export", "-o"), ("packets", "-w")])
def test_standard_input_s_file_is_not_written_over(tmp_path, words):
    (path := tmp_path / "a.pcapng").write_bytes(content := as_pcapng(frames_of("healthy")))
    with path.open("rb") as file:
        result = subprocess.run([sys.executable, "-m", "rtpslens", *words, path, "-"], stdin=file, capture_output=True)
    assert (result.returncode, path.read_bytes()) == (2, content) and b"also an input" in result.stderr


def test_findings_do_not_change_the_exit_code_and_verbose_shows_evidence(run):
    result = run("analyze", "-v", path_of("host-id-collision"))
    assert result.exit_code == 0
    assert all(
        text in result.stdout for text in ("error  host-id-collision", "announces machine id", "writer /chatter")
    )


def test_hundreds_of_participants_fit_one_screen(run):
    network = Network()
    for n in range(400):
        network.participant(f"10.0.0.{n % 40 + 1}", name=f"node{n}").announce(0)
    network.participant("10.0.1.1").live(0, 30)
    lines = run("analyze", "-", stdin=pcap(network.capture())).stdout.splitlines()
    assert "401 participants" in lines[0] and len(lines) <= 40


@pytest.mark.parametrize("form", ["text", "json"])
def test_captured_text_stays_text(run, form):
    network = Network()
    network.participant("10.0.0.1", name="\x1b[2J\x9b[red]\u202e").announce(0).endpoint(0, 0x103, "\x07\r\n:smile:")
    output = run("analyze", "-v", "-", "--format", form, stdin=pcap(network.capture())).stdout
    assert not {"\x1b", "\x9b", "\u202e", "\x07", "\r"} & set(output)
    assert "[red]" in output and ":smile:" in output


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (b"hello, this is some text\n", "not a pcap or pcapng capture"),
        (gzip.compress(b"hello, this is some text\n"), "not a pcap or pcapng capture"),
        (b"\x1f\x8b rubbish, and no gzip at all", "cannot be read"),
        (b"\x89MCAP0\r\n" + bytes(30), "an MCAP bag"),
        (b"\xd4\xc3\xb2\xa1\2\0", "cut off in its file header"),
    ],
)
@pytest.mark.parametrize("others", [[], [path_of("healthy")]])
def test_an_unreadable_file_gets_one_line(run, tmp_path, content, cause, others):
    if content is not None:
        (tmp_path / "x.pcap").write_bytes(content)
    result = run("analyze", *others, tmp_path / "x.pcap")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr and "x.pcap" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "either captures or -i"),
        (["."], "is a folder"),
        (["a", "-w", "b"], "needs -i"),
        (["a", "--port-mapping", "bse=1"], "'bse' is not one of base"),
        (["a", "--port-mapping", "domain_gain=0"], "must be 1 to"),
        ([path_of("healthy"), "-o", path_of("healthy")], "is also an input"),
        ([path_of("healthy"), "-o", "no/such/folder"], "cannot write"),
    ],
)
def test_bad_usage_names_its_cause(run, arguments, cause):
    result = run("analyze", *arguments)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_failure_leaves_the_earlier_output(run, tmp_path):
    (tmp_path / "report").write_text("earlier")
    assert run("analyze", tmp_path / "missing", "-o", tmp_path / "report").exit_code == 2
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report", "earlier")]


DAMAGE = {
    "cut off": lambda whole: whole[:-10],
    "cut off in the middle of its compressed": lambda whole: gzip.compress(whole)[:-200],
    "is cut off in the middle of its compressed": lambda whole: zstd.compress(whole)[:-200],
    "is damaged at byte": lambda whole: whole + struct.pack("<4I", 6, 2**32 - 4, 2**32 - 4, 0),
    "damaged at byte": lambda whole: whole + bytes(4096),
}


@pytest.mark.parametrize("cause", DAMAGE)
@pytest.mark.parametrize("save", [pcap, as_pcapng])
def test_what_comes_before_the_damage_is_kept(run, cause, save):
    result = run("analyze", "-", "--format", "json", stdin=DAMAGE[cause](save(frames_of("mixed-vendors"))))
    assert json.loads(result.stdout)["capture"]["frames"] > 3030 - (
        700 if cause.startswith("is cut") else 40
    )  # zstd blocks
    assert result.exit_code == 0 and cause in result.stderr


def test_a_capture_with_no_rtps_says_what_it_holds(run):
    network = Network()
    network.add(0, "10.0.0.1", "10.0.0.2", 17, udp(51820, 60000, b"not DDS at all"))
    result = run("analyze", "-", stdin=pcap(network.capture()))
    assert result.exit_code == 0 and "no RTPS" in result.stdout and "WireGuard" in result.stdout


def test_rules_have_pages(run):
    assert [line.split()[0] for line in run("rules").stdout.splitlines()] == list(RULES)
    for rule in RULES:
        page = run("rules", rule).stdout
        assert all(part in page for part in ("On the wire.", "Not reported.", "Severity.", "Fix.")), rule
    assert "did you mean lease-expired" in run("rules", "lease-expird").stderr


def test_a_closed_pipe_ends_it_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    for form in ("text", "json"):
        command = [sys.executable, "-m", "rtpslens", "analyze", path_of("healthy"), "--format", form]
        done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
        assert done.returncode == 0 and "Error" not in done.stderr
    os.close(writing)


def test_the_ending_of_the_output_gives_its_form(run, tmp_path):
    run("analyze", "-o", tmp_path / "report.json", path_of("healthy"))
    run("analyze", "--format", "text", "-o", tmp_path / "plain.json", path_of("healthy"))
    assert json.loads((tmp_path / "report.json").read_text())["schema"] == 1
    assert (tmp_path / "plain.json").read_text(encoding="utf-8").startswith("295 frames")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary_file(tmp_path, number):
    os.mkfifo(tmp_path / "pipe")
    process = subprocess.Popen([sys.executable, "-m", "rtpslens", "analyze", "pipe", "-o", "out"], cwd=tmp_path)
    with (tmp_path / "pipe").open("wb"):  # returns once the command reads
        process.send_signal(number)
        assert process.wait(30) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["pipe"]


@pytest.mark.parametrize(
    "words",
    ["analyze CAPTURE", "check CAPTURE", "packets CAPTURE", "ports", "guid 010fbd213930aabb03000200", "interfaces"],
)
def test_standard_output_closed_gets_one_line(words):
    arguments = [str(path_of("healthy")) if word == "CAPTURE" else word for word in words.split()]
    command = ["sh", "-c", '"$@" >&-', "sh", sys.executable, "-m", "rtpslens", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "rtpslens: standard output is closed\n")


@pytest.mark.parametrize("command", [["analyze"], ["analyze", "--each"], ["diff", "café.pcap"]])
def test_json_is_utf_8_whatever_the_terminal_takes(tmp_path, command):
    (tmp_path / "café.pcap").write_bytes(path_of("healthy").read_bytes())
    arguments = [sys.executable, "-m", "rtpslens", *command, "café.pcap", "--format", "json"]
    done = subprocess.run(arguments, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert "café.pcap" in str(json.loads(done.stdout))
