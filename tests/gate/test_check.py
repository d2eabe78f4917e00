import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from namespaces import needs, two_hosts
from recordings import CAPTURES, path_of, pcap
from ros_messages import graph
from rtpslens.gate.baseline import Baseline, baseline_text, read_baseline
from rtpslens.gate.changes import changes
from rtpslens.gate.roles import EndpointSpec, Role
from rtpslens.wire import Pid, ros
from simulation import Network, fast_prefix, udp

SYSTEMS = ["ipv6", "tcp-fastdds", "containers-pid1", "address-change", "unnamed-fleet"]


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def baseline_of(name):
    return CAPTURES / f"{name}.baseline.toml"


def failures(run, *arguments):
    result = run("check", *arguments, "--format", "json")
    (case,) = json.loads(result.stdout)["cases"]
    assert result.exit_code == bool(case["failures"])
    return case["failures"]


def test_our_own_captures_pass_their_baselines(run):
    result = run("check", CAPTURES, "--baseline", CAPTURES, "--fail-on", "info")
    assert result.exit_code == 0, result.stdout


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_new_recording_passes_and_gives_the_same_text(run, tmp_path, name):
    assert failures(run, path_of(f"rerecorded/{name}"), "--baseline", baseline_of(name)) == []
    assert run("check", path_of(f"rerecorded/{name}"), "--baseline", "new.toml", "--update").exit_code == 0
    assert (tmp_path / "new.toml").read_text() == baseline_of(name).read_text()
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
        ("one-host-shm", ["--fail-on", "warning"], 0),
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
        (b"version = 2\n", "upgrade rtpslens"),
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
    assert "/x/planner now has the node /y/planner" in failures(
        run, system(tmp_path, "d", namespace="y"), "--baseline", "b.toml"
    )


def test_an_accepted_finding_may_come_and_go_even_across_an_update(run, tmp_path):
    strict = ("--baseline", "b.toml", "--fail-on", "warning")
    crashed, whole = system(tmp_path, "crashed", crash=True), system(tmp_path, "whole")
    run("check", whole, *strict, "--update")
    assert [text.split(":")[0] for text in failures(run, crashed, *strict)] == ["warning lease-expired"]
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
    ("name", "expectation", "status"),
    [
        ("scenarios/ros-nodes", 'nodes = ["/planner", "driver"]', "met"),
        ("scenarios/ros-nodes", 'nodes = ["/mapper"]', "failed"),
        ("blind-snap-length", 'nodes = ["/mapper"]', "undecided"),
        ("healthy", 'topics = ["/scan"]', "met"),
        ("lossy-link", 'topics = ["/scan"]', "failed"),
        ("one-host-shm", 'topics = ["/chatter"]', "undecided"),
        ("scenarios/ros-nodes", 'same-process = [["/driver", "/lidar"]]', "met"),
        ("scenarios/ros-nodes", 'same_process = [["/driver", "/planner"]]', "failed"),
        ("id-reuse", 'separate-processes = [["steady", "neighbour"]]', "met"),
        ("id-reuse", 'separate-hosts = [["steady", "neighbour"]]', "failed"),
        ("id-reuse", 'same-host = [["steady", "neighbour"]]', "met"),
        ("scenarios/ros-nodes", 'min-rate = { "/scan" = 15 }', "met"),
        ("scenarios/ros-nodes", 'min-rate = { "/scan" = 25.5 }', "failed"),
        ("one-host-shm", 'min-rate = { "/chatter" = 1 }', "undecided"),
        ("blind-dropped-frames", 'min-rate = { "/chatter" = 49 }', "undecided"),
        ("healthy", "domains = [0, 78]", "met"),
        ("healthy", "domains = [0]", "failed"),
        ("any-interface", 'vendors = ["fastdds", "Cyclone"]', "met"),
        ("any-interface", 'vendors = ["Fast DDS"]', "failed"),
        ("id-reuse", "max-id-reuse = 2", "met"),
        ("id-reuse-late-capture", "max-id-reuse = 100", "failed"),
        ("guid-reuse-old-fastdds", "max-id-reuse = 0", "failed"),
    ],
)
def test_expectations(run, tmp_path, name, expectation, status):
    (tmp_path / "pyproject.toml").write_text(f"[tool.rtpslens.expect]\n{expectation}\n")
    result = run("check", path_of(name), "--format", "json")
    outcomes = json.loads(result.stdout)["cases"][0]["expectations"]
    assert ({outcome["status"] for outcome in outcomes}, result.exit_code) == ({status}, status != "met")
    assert name != "one-host-shm" or "FASTDDS_BUILTIN_TRANSPORTS=UDPv4" in outcomes[0]["message"]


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
    (tmp_path / file).write_text(text)
    result = run("check", path_of("healthy"))
    assert result.exit_code == 2 and cause in result.stderr


def role(name=None, topics=("t",), durability="volatile"):
    ports = tuple(
        EndpointSpec("writer", topic, "T", (("reliability", "reliable"), ("durability", durability)))
        for topic in topics
    )
    return Role((), name, "Cyclone DDS", 0, "", False, False, False, ports)


ROLES = st.builds(role, st.sampled_from([None, "a", 'q"\\\n\x7f\U0001f916']), st.sampled_from([("t",), ("t", "u"), ()]))
SHAPES = st.lists(st.lists(st.lists(ROLES, min_size=1, max_size=3), min_size=1, max_size=3), min_size=1, max_size=4)


@given(SHAPES, st.randoms())
def test_the_order_of_start_is_no_change(shape, random):
    shuffled = [
        [random.sample(p, len(p)) for p in random.sample(host, len(host))] for host in random.sample(shape, len(shape))
    ]
    assert changes(shape, shuffled) == []
    assert baseline_text(Baseline(shape, [])) == baseline_text(Baseline(shuffled, []))


@given(SHAPES, SHAPES)
def test_shapes_that_differ_never_pass(old, new):
    assert bool(changes(old, new)) == (baseline_text(Baseline(old, [])) != baseline_text(Baseline(new, [])))


@given(shape=SHAPES)
def test_a_baseline_reads_back_whole(tmp_path, shape):
    (tmp_path / "b.toml").write_text(text := baseline_text(Baseline(shape, [])), encoding="utf-8")
    assert baseline_text(read_baseline(tmp_path / "b.toml")) == text


def test_one_change_among_many_alike_is_named_once():
    fleet = [[[role()] for _ in range(10)] for _ in range(50)]
    changed = [*fleet[:20], [[role(durability="transient")], *fleet[0][1:]], *fleet[21:]]
    assert [c.message for c in changes(fleet, changed)] == ["the writer of t changed from volatile to transient"]
    assert [c.kind for c in changes(fleet, [fleet[0][1:], [[role()], *fleet[1]], *fleet[2:]])] == ["host"]
    grown = [[[role(topics=("t", "u"))], *fleet[0][1:]], *fleet[1:]]
    assert [c.message for c in changes(fleet, grown)] == ["there is a new writer of u"]


def test_a_process_that_splits():
    a, b = role("planner"), role("mapper")
    assert [c.message for c in changes([[[a, b]]], [[[a], [b]]])] in (
        ["planner no longer shares a process with mapper"],
        ["mapper no longer shares a process with planner"],
    )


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
    assert (tmp_path / "made.toml").read_text() == baseline_of("healthy").read_text()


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
        sniffer.terminate()
        assert sniffer.communicate(timeout=30)[0].startswith("passed   eth0")
