import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from namespaces import needs, two_hosts
from recordings import CAPTURES, path_of, pcap
from ros_messages import graph
from rtpslens.gate.accepted import Accepted, AcceptedFindings
from rtpslens.gate.baseline import read_baseline
from rtpslens.gate.changes import changes
from rtpslens.model.coverage.doubt import CaptureCoverage
from rtpslens.rules import Check, registry
from rtpslens.wire import Pid, ros
from simulation import Network, fast_prefix, udp

SYSTEMS = ["ipv6", "tcp-fastdds", "containers-pid1", "address-change", "unnamed-fleet"]


def baseline_of(name):
    return CAPTURES / f"{name}.baseline.toml"


def failures(run, *arguments):
    result = run("check", *arguments, "--format", "json")
    (case,) = json.loads(result.stdout)["cases"]
    assert result.exit_code == bool(case["failures"])
    return case["failures"]


#: Two of their participants never meet, which the release that wrote the baselines did not report.
NEVER_MEET = ("mixed-vendors", "custom-prefixes")


def test_our_own_captures_pass_their_baselines_of_version_1(run):
    for folder in (CAPTURES, CAPTURES / "scenarios"):
        names = [path.name.removesuffix(".baseline.toml") for path in folder.glob("*.baseline.toml")]
        captures = [next(folder.glob(f"{name}.pcap*")) for name in names if name not in NEVER_MEET]
        result = run("check", *captures, "--baseline", folder, "--fail-on", "warning")
        assert result.exit_code == 0, result.stdout


@pytest.mark.parametrize("name", NEVER_MEET)
def test_a_baseline_of_version_1_fails_only_on_a_finding_that_is_new(run, name):
    baseline = CAPTURES / f"{name}.baseline.toml"
    (failure,) = failures(run, path_of(name), "--baseline", baseline, "--fail-on", "warning")
    assert "one-way-discovery" in failure


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_new_recording_passes_and_gives_the_same_text(run, tmp_path, name):
    assert failures(run, path_of(f"rerecorded/{name}"), "--baseline", baseline_of(name)) == []
    assert run("check", path_of(f"rerecorded/{name}"), "--baseline", "new.toml", "--update").exit_code == 0
    assert run("check", path_of(name), "--baseline", "old.toml", "--update").exit_code == 0
    assert (tmp_path / "new.toml").read_text() == (tmp_path / "old.toml").read_text()
    assert failures(run, path_of(name), "--baseline", "new.toml") == []
    for other in set(SYSTEMS) - {name}:
        assert failures(run, path_of(other), "--baseline", baseline_of(name))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("qos", "the writer of /odom changed from volatile to transient local"),
        (
            "moved",
            "the reader of /obstacles no longer shares a host with the reader of /imu,"
            " and now shares a host with the writer of /odom",
        ),
    ],
)
def test_the_one_change_is_named(run, name, change):
    assert failures(run, path_of(f"rerecorded/unnamed-fleet-{name}"), "--baseline", baseline_of("unnamed-fleet")) == [
        change
    ]


def test_ros_tools_break_neither_a_baseline_nor_the_gate(run):
    with_tools = path_of("scenarios/ros-nodes-with-tools")
    assert failures(run, with_tools, "--baseline", baseline_of("scenarios/ros-nodes")) == []
    assert 'nodes = ["/driver", "/lidar"]' in baseline_of("scenarios/ros-nodes").read_text()


@pytest.mark.parametrize(
    ("name", "arguments", "code"),
    [
        ("healthy", [], 0),
        ("firewall", [], 1),
        ("lossy-link", [], 0),
        ("lossy-link", ["--fail-on", "warning"], 1),
        ("one-host-shm", [], 1),
        ("id-reuse", [], 0),
        ("id-reuse", ["--fail-on", "info"], 1),
    ],
)
def test_exit_codes(run, name, arguments, code):
    assert run("check", path_of(name), *arguments).exit_code == code


def test_a_capture_with_no_rtps_never_passes_and_is_never_recorded(run, tmp_path):
    network = Network()
    network.add(0, "10.0.0.1", "10.0.0.2", 17, udp(1, 2, b"not DDS"))
    (tmp_path / "empty.pcap").write_bytes(pcap(network.capture()))
    assert run("check", "empty.pcap", "--baseline", "b.toml", "--update").exit_code == 1
    assert not (tmp_path / "b.toml").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        (b"", "has no version"),
        (b"version = 4\n", "upgrade rtpslens"),
        (b"version = 2\n[[host]]\nprocess = []\n", "no participant"),
        (b"version = 1\n[[host]]\n", "missing required field `process`"),
        (b"version = 1\n<<<<<<< HEAD\n", "merge conflict"),
        ("version = 1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_baseline_is_named_and_not_written_over(run, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "b.toml").write_bytes(content)
    for update in [[], ["--update"]] if content is not None else [[]]:
        result = run("check", path_of("healthy"), "--baseline", "b.toml", *update)
        assert result.exit_code == 2 and cause in result.stderr
    assert content is None or (tmp_path / "b.toml").read_bytes() == content


def test_a_baseline_as_windows_saves_it(run, tmp_path):
    (tmp_path / "b.toml").write_bytes(b"\xef\xbb\xbf" + baseline_of("healthy").read_bytes().replace(b"\n", b"\r\n"))
    assert failures(run, path_of("healthy"), "--baseline", "b.toml") == []


def system(tmp_path, name, pid=900, crash=False, host="10.0.0.1", namespace="x"):
    network = Network()
    network.participant("10.0.0.9", name="base").live(0, 40)
    node = network.participant(host, prefix=fast_prefix(host, pid), name="/", extra=[(Pid.USER_DATA, b"enclave=/;")])
    node.live(0, 5 if crash else 40).endpoint(0.1, 0x103, ros.GRAPH_TOPIC).endpoint(0.1, 0x203, f"rt/log_{pid}")
    nodes = [(f"/{namespace}/{name}", []) for name in ("planner", f"transform_listener_impl_55d3a1b2{pid:04x}")]
    node.send(0.2, node.data(0x103, 1, graph(node.prefix, nodes, gid_size=24)))
    (tmp_path / name).write_bytes(pcap(network.capture()))
    return name


def test_generated_names_are_masked_and_real_ones_are_not(run, tmp_path):
    assert run("check", system(tmp_path, "a"), "--baseline", "b.toml", "--update").exit_code == 0
    assert failures(run, system(tmp_path, "b", pid=4321), "--baseline", "b.toml") == []
    assert failures(run, system(tmp_path, "c", host="10.0.0.9"), "--baseline", "b.toml") in (
        ["/x/planner now shares a host with base"],
        ["base now shares a host with /x/planner"],
    )
    assert "the node /y/planner is new" in failures(run, system(tmp_path, "d", namespace="y"), "--baseline", "b.toml")


def test_a_wrong_domain_that_was_accepted_topic_by_topic_stays_accepted():
    known = AcceptedFindings(Accepted("domain-mismatch", "warning", (f"r{n}", f"w{n}")) for n in (1, 2))
    assert known.cover(Accepted("domain-mismatch", "warning", ("r1", "r2", "w1", "w2")))
    assert not known.cover(Accepted("domain-mismatch", "warning", ("r1", "r3", "w1", "w3")))


def test_an_accepted_finding_may_come_and_go_even_across_an_update(run, tmp_path):
    strict = ("--baseline", "b.toml", "--fail-on", "warning")
    crashed, whole = system(tmp_path, "crashed", crash=True), system(tmp_path, "whole")
    run("check", whole, *strict, "--update")
    assert [text.split(":")[0] for text in failures(run, crashed, *strict)] == [
        "/x/planner and /x/transform_listener_impl_* fell silent at 5.0 s, 35 s before the end. Before, they stayed.",
        "warning lease-expired",
    ]
    run("check", crashed, *strict, "--update")
    assert failures(run, whole, *strict) == []
    run("check", whole, *strict, "--update")
    assert failures(run, crashed, *strict) == []


def test_a_folder_maps_to_a_folder_of_baselines(run, tmp_path):
    (tmp_path / "runs/night").mkdir(parents=True)
    shutil.copy(path_of("healthy"), tmp_path / "runs/no ending")
    shutil.copy(path_of("large-samples"), tmp_path / "runs/night/b.pcap.zst")
    (tmp_path / "runs/notes.txt").write_text("not a capture")
    assert run("check", "runs", "--baseline", "baselines", "--update").exit_code == 0
    made = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.toml"))
    assert made == ["baselines/night/b.baseline.toml", "baselines/no ending.baseline.toml"]
    (tmp_path / "runs/broken.pcap").write_text("rubbish")
    shutil.copy(path_of("firewall"), tmp_path / "runs/no ending")
    assert run("check", "runs", "--baseline", "baselines", "--junit", "out/junit.xml").exit_code == 2
    cases = ElementTree.parse(tmp_path / "out/junit.xml").iter("testcase")
    outcomes = [[child.tag for child in case if child.tag != "system-out"] for case in cases]
    assert outcomes == [["error"], [], ["failure"]]
    assert "give a folder" in run("check", "runs", "--baseline", "one.toml", "--update").stderr


@pytest.mark.parametrize(
    ("name", "settings", "code"),
    [
        ("firewall", 'ignore = ["one-way-discovery"]', 0),
        ("firewall", 'select = ["qos-incompatible"]', 0),
        ("lossy-link", 'fail-on = "warning"', 1),
        ("qos-mismatch", 'ignore-topics = ["/topic_*"]', 0),
        ("frozen-reader", 'ignore-participants = ["b"]', 0),
        ("one-host-shm", 'undecided = "pass"\n[expect]\ntopics = ["/chatter"]', 0),
    ],
)
def test_settings(run, tmp_path, name, settings, code):
    (tmp_path / "rtpslens.toml").write_text(settings)
    assert run("check", path_of(name)).exit_code == code


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("rtpslens.toml", 'variable-parts = ["("]', "no regular expression"),
        ("rtpslens.toml", 'variable-parts = ["[0-9]*"]', "use + for *"),
        ("rtpslens.toml", "fail-on = \u201cwarning\u201d", "curly quotes"),
        ("rtpslens.toml", 'fail-on =\xa0"warning"', "no-break space"),
        ("rtpslens.toml", "ignor = []", "did you mean ignore?"),
        ("rtpslens.toml", "[expect]\nmin-rates = {}", "did you mean min-rate?"),
        ("rtpslens.toml", 'nodes = ["a"]', "belongs under [expect]"),
        ("rtpslens.toml", 'ignore = ["sampel-loss"]', "did you mean sample-loss?"),
        ("rtpslens.toml", '[expect]\nnodes = "a"', "`expect.nodes`"),
        ("rtpslens.toml", '[expect]\nvendors = ["Cylcone DDS"]', "did you mean Cyclone DDS?"),
        ("pyproject.toml", "[tool.rtpslense]\nignore = []", "did you mean [tool.rtpslens]?"),
    ],
)
def test_a_mistake_in_the_settings_suggests_the_cure(run, tmp_path, file, text, cause):
    (tmp_path / file).write_text(text, encoding="utf-8")
    result = run("check", path_of("healthy"))
    assert result.exit_code == 2 and cause in result.stderr


def test_the_pytest_fixture(tmp_path):
    (tmp_path / "test_robot.py").write_text(
        f"""
import sys
def test_nothing_is_loaded(): assert "rtpslens.api" not in sys.modules and "construct" not in sys.modules
def test_report(rtps): assert len(rtps.analyze({str(path_of("healthy"))!r}).hosts) == 3
def test_baseline(rtps): rtps.check({str(path_of("healthy"))!r}, baseline="made.toml")
def test_fault(rtps): rtps.check({str(path_of("firewall"))!r})
"""
    )
    done = subprocess.run([sys.executable, "-m", "pytest", "--rtpslens-update"], capture_output=True, text=True)
    assert "1 failed, 3 passed" in done.stdout and "error one-way-discovery" in done.stdout
    assert changes(read_baseline(tmp_path / "made.toml").shape, read_baseline(baseline_of("healthy")).shape) == []


@needs("tcpreplay")
def test_live_by_the_command_and_by_the_fixture(tmp_path):
    replay = ["tcpreplay", "-i", "eth0", "--multiplier", "20", str(path_of("unnamed-fleet"))]
    baseline = str(baseline_of("unnamed-fleet"))
    with two_hosts() as (here, there):
        sniffer = here.sniff("check", "-i", "eth0", "-c", 326, "--duration", 20, "--baseline", baseline)
        (tmp_path / "test_robot.py").write_text(
            f"""
import subprocess
def test_sniff(rtps):
    sniffer = rtps.sniff("eth0")
    subprocess.run({["ip", "netns", "exec", there.name, *replay]!r}, check=True)
    assert len(rtps.check(sniffer, baseline={baseline!r}).participants) == 5
"""
        )
        assert "1 passed" in here.run(sys.executable, "-m", "pytest").stdout
        assert sniffer.communicate(timeout=30)[0].startswith("passed   eth0")


@pytest.mark.parametrize("update", [[], ["--update"]])
def test_a_damaged_capture_never_passes_and_is_never_recorded(run, tmp_path, update):
    shutil.copy(baseline_of("healthy"), "b.toml")
    (tmp_path / "cut.pcap").write_bytes(path_of("healthy").read_bytes()[:-10])
    for capture, cause in ((path_of("faults/one-bit"), "is damaged"), ("cut.pcap", "cut off")):
        result = run("check", capture, "--baseline", "b.toml", *update)
        assert result.exit_code == 2 and cause in result.stderr
    assert (tmp_path / "b.toml").read_text() == baseline_of("healthy").read_text()
    assert run("analyze", "--each", "cut.pcap").exit_code == 0


def test_a_strangers_cut_frame_does_not_excuse_a_stall(run):
    assert any(text.startswith("error reader-stalled") for text in failures(run, path_of("faults/one-cut-frame")))


def test_a_snap_length_that_leaves_only_headers_is_a_warning(run):
    (failure,) = failures(run, path_of("faults/snap96"), "--fail-on", "warning")
    assert failure.startswith("warning capture-loss")


def test_a_finding_that_doubt_lowers_is_undecided(run, tmp_path, monkeypatch):
    monkeypatch.setattr(CaptureCoverage, "doubt_of_answers", lambda *_: "the capture itself lost frames")
    capture = path_of("frozen-reader")
    assert any(text.startswith("undecided error reader-stalled") for text in failures(run, capture))
    run("check", capture, "--baseline", "b.toml", "--update")
    assert failures(run, capture, "--baseline", "b.toml") == []
    (tmp_path / "rtpslens.toml").write_text('undecided = "pass"')
    assert failures(run, capture) == []


def test_a_rule_that_raises_passes_nothing(run, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_added", {"broken": Check("broken", "", lambda system: 1 / 0)})
    (tmp_path / "rtpslens.toml").write_text('select = ["qos-incompatible"]')
    result = run("check", path_of("healthy"))
    assert result.exit_code == 2 and "broken" in result.stderr


def test_a_serial_number_is_no_generated_name(run, tmp_path):
    a, b = path_of("faults/serial-a"), path_of("faults/serial-b")
    run("check", a, "--baseline", "b.toml", "--update")
    assert failures(run, b, "--baseline", "b.toml") == [
        "/camera_123456789012/image moved to /camera_998877665544/image: the writer (in a) and the reader (in b)"
    ]
    (tmp_path / "rtpslens.toml").write_text("variable-parts = ['(?<=camera_)[0-9]+']")
    run("check", a, "--baseline", "b.toml", "--update")
    assert failures(run, b, "--baseline", "b.toml") == []


def test_changes_in_ros_take_one_line_each_and_the_gravest_comes_first(run, tmp_path):
    run("check", path_of("ros2/onehost-kilted"), "--baseline", "b.toml", "--update")
    assert not re.search("get_parameters|ros_discovery_info|parameter_events", (tmp_path / "b.toml").read_text())
    for baseline in ("b.toml", Path(__file__).with_name("released") / "onehost-kilted.baseline.toml"):
        assert failures(run, path_of("ros2/onehost-changed"), "--baseline", baseline) == [
            "the node /robot1/imu is gone, with the writer of /robot1/imu",
            "the writer of /robot2/scan changed from best effort to reliable (in the process of /robot2/base)",
            "the node /robot2/status is now named /robot2/health",
        ]


def test_a_type_whose_members_change_is_a_change(run, tmp_path):
    capture, baseline = path_of("dds/link-good"), tmp_path / "b.toml"
    run("check", capture, "--baseline", baseline, "--update")
    text = baseline.read_text()
    baseline.write_text(re.sub(r'(digest = "\w+:)', r"\g<1>0", text).replace("double speed", "float speed"))
    assert failures(run, capture, "--baseline", baseline) == [
        "the members of plant::Track changed: it lost float speed, and it gained double speed"
    ]
    baseline.write_text(text.replace('digest = "', 'digest = "other-'))
    result = run("check", capture, "--baseline", baseline)
    assert result.exit_code == 0 and "hashed another way" in result.stdout


@needs("unshare")
def test_a_command_that_fails_fails_the_gate_and_the_fixture(tmp_path):
    arguments = ["check", "--run", "sh -c 'exit 3'", "--baseline", "b.toml", "--update"]
    done = subprocess.run([sys.executable, "-m", "rtpslens", *arguments], capture_output=True, text=True)
    assert done.returncode == 1 and "exited with status 3" in done.stdout
    (tmp_path / "test_robot.py").write_text("def test_run(rtps): rtps.check(rtps.run(['sh', '-c', 'exit 3']))")
    assert (
        "exited with status 3"
        in subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, text=True).stdout
    )


@needs("tcpreplay")
def test_an_interface_that_vanishes_is_no_pass():
    with two_hosts() as (here, there):
        sniffer = here.sniff("check", "-i", "eth0", "--duration", 30)
        there.run("tcpreplay", "-i", "eth0", "--topspeed", path_of("unnamed-fleet"))
        here.run("ip", "link", "delete", "eth0")
        assert sniffer.communicate(timeout=25)[0].startswith("unreadable") and sniffer.returncode == 2


@pytest.mark.parametrize("name", ["faults/snap96", "blind-snap-length"])
def test_announcements_that_are_cut_leave_the_case_undecided_until_that_is_accepted(run, name):
    assert any(text.startswith("undecided warning capture-loss") for text in failures(run, path_of(name)))
    run("check", path_of(name), "--baseline", "b.toml", "--update")
    assert failures(run, path_of(name), "--baseline", "b.toml") == []


def test_a_strangers_cut_announcement_decides_nothing(run):
    assert not any("capture-loss" in text for text in failures(run, path_of("faults/one-cut-frame")))


@needs("tcpreplay")
@pytest.mark.parametrize(("limit", "code"), [([], 0), (["--duration", 60], 2)])
def test_a_signal_before_the_end_that_was_asked_for_is_no_pass(tmp_path, limit, code):
    with two_hosts() as (here, there):
        sniffer = here.sniff("check", "-i", "eth0", *limit, "--baseline", tmp_path / "b.toml", "--update")
        there.run("tcpreplay", "-i", "eth0", "--topspeed", path_of("unnamed-fleet"))
        sniffer.terminate()
        sniffer.communicate(timeout=25)
    assert (sniffer.returncode, (tmp_path / "b.toml").exists()) == (code, code == 0)
