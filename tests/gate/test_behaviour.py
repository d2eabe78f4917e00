"""What a baseline learns of a system's behaviour, and which runs then fail it."""

import json
from pathlib import Path

import pytest

import ros_messages
from recordings import path_of
from rtpslens.capture import live_events, pcapng
from rtpslens.gate.baseline import read_baseline
from rtpslens.gate.behaviour import NodeEntry, ServiceEntry, TopicEntry
from rtpslens.wire import Pid
from simulation import EPOCH, Network


def ticks(start, end, rate):
    return [start + step / rate for step in range(round((end - start) * rate))]


def robot(scan=None, lasts=20, lidar_lasts=None, goodbye=True, clock_speed=None, lidar="lidar", host=None):
    """Return a network in which `lidar` sends /scan to `planner` at the times in `scan`."""
    network, lidar_lasts = Network(), lidar_lasts or lasts
    properties = {"__Hostname": host} if host else {}
    sender = network.participant("10.0.0.1", name=lidar, properties=properties).live(0, lidar_lasts)
    receiver = network.participant("10.0.0.2", name="planner").live(0, lasts)
    flows = {"rt/scan": ticks(1, lidar_lasts, 10) if scan is None else scan}
    if clock_speed:
        flows["rt/clock"] = ticks(1, lidar_lasts, 10)
    for number, (topic, times) in enumerate(flows.items(), 1):
        sender.endpoint(0.1, number << 8 | 3, topic, to=receiver, reliable=False)
        receiver.endpoint(0.1, number << 8 | 4, topic, to=sender, reliable=False)
        for sn, time in enumerate(times, 1):
            payload = ros_messages.CDR + ros_messages.time(time * (clock_speed or 1))
            sender.send(time, sender.data(number << 8 | 3, sn, payload), to=receiver, user=True)
    if goodbye:
        sender.dispose(lidar_lasts + 0.01), receiver.dispose(lasts + 0.01)
    return network


def saved(network, name="run.pcapng", stopped=None, ended_itself=False):
    """Save a capture, with the recorder's account if `stopped` says when `--run` began to stop its command."""
    frames = network.capture()
    blocks = [pcapng.section(), pcapng.interface(1), *(pcapng.packet(0, round(f.time * 1e9), f.data) for f in frames)]
    if stopped:
        at, end = round((EPOCH + stopped) * 1e9), round((max(EPOCH + stopped, frames[-1].time) + 1) * 1e9)
        account = live_events.Recording(EPOCH * 10**9, end, len(frames), at, ended_itself, True)
        blocks.append(pcapng.statistics(0, end, None, [live_events.comment_of(account)]))
    Path(name).write_bytes(b"".join(blocks))
    return name


def case_of(run, capture, *options):
    result = run("check", capture, "--format", "json", *options)
    (case,) = json.loads(result.stdout)["cases"]
    assert result.exit_code == bool(case["failures"])
    return case


@pytest.fixture
def learn(run):
    def learn(capture):
        assert case_of(run, capture, "--baseline", "b.toml", "--update")["failures"] == []
        return read_baseline(Path("b.toml")).behaviour

    return learn


@pytest.fixture
def changes(run):
    return lambda capture: [change["message"] for change in case_of(run, capture, "--baseline", "b.toml")["changes"]]


def test_what_is_learnt_of_a_robot_under_launch(learn, changes):
    behaviour = learn(path_of("gate/base"))
    assert NodeEntry("/imu", state="active") in behaviour.nodes and len(behaviour.nodes) == 5
    assert {topic.name: topic.rate for topic in behaviour.topics} == {
        **{"/cmd_vel": 10, "/imu": 10, "/odom": 20, "/scan": 10, "/status": 5, "/tf": 20},
        **{"/map": None, "/tf_static": None},
    }
    assert behaviour.services == (ServiceEntry("/dock", within=5), ServiceEntry("/set_limit", within=5))
    assert changes(path_of("gate/base")) == []


@pytest.mark.parametrize(
    ("name", "starts"),
    [
        ("scan-slow", ["/imu ends inactive", "/imu has no sample", "/scan runs at 2.5 Hz"]),
        ("scan-dead", ["/scan has no sample", "/dock has 4 goals: 4 aborted"]),
        ("deadlock", ["/cmd_vel stops at 10.6 s", "The goal of /dock at 11.4 s"]),
    ],
)
def test_a_regression_is_named_by_check_and_by_diff(run, learn, changes, name, starts):
    learn(path_of("gate/base"))
    found = changes(path_of(f"gate/{name}"))
    assert len(found) == len(starts) and all(map(str.startswith, found, starts)), found
    differences = run("diff", path_of("gate/base"), path_of(f"gate/{name}")).stdout
    assert all(text in differences for text in found if "runs at" not in text)
    assert ("the rate of /scan fell" in differences) == (name == "scan-slow")


@pytest.mark.parametrize(
    ("regression", "start"),
    [
        ({"scan": ticks(1, 20, 6)}, None),
        ({"scan": ticks(4, 20, 18)}, None),
        ({"scan": ticks(1, 8, 10) + ticks(9.5, 20, 10)}, None),
        ({"scan": ticks(1, 20, 5)}, "/scan runs at 5 Hz"),
        ({"scan": ticks(1, 20, 25)}, "/scan runs at 25 Hz"),
        ({"scan": ticks(1, 15, 10) + ticks(15, 20, 3)}, "/scan has 3.00 samples a second from 15"),
        ({"scan": ticks(1, 8, 10) + ticks(11, 20, 10)}, "/scan has no sample for 3.1 s"),
        ({"scan": ticks(12, 20, 10)}, "/scan starts at 12.0 s"),
        ({"scan": ticks(1, 17, 10)}, "/scan stops at 16.9 s"),
        ({"scan": []}, "/scan has no sample"),
        ({"lidar_lasts": 19}, "lidar left at 19.0 s"),
        ({"lasts": 3}, "lidar left at 3.0 s"),
        ({"lasts": 3, "goodbye": False}, "lidar fell silent at 3.0 s"),
    ],
)
def test_a_run_is_held_to_the_moment_at_which_it_is_stopped(learn, changes, regression, start):
    learn(saved(robot(), stopped=20))
    found = changes(saved(robot(**regression), stopped=20))
    assert any(text.replace("lidar and planner", "lidar").startswith(start) for text in found) if start else not found


def test_what_happens_after_the_stop_is_no_failure(run, learn):
    learn(saved(robot(), stopped=20))
    hung = robot(scan=ticks(1, 20, 10), lasts=34, lidar_lasts=20, goodbye=False)
    assert case_of(run, saved(hung, stopped=20), "--baseline", "b.toml")["failures"] == []


def test_a_system_that_ends_early_by_itself_fails(learn, changes):
    learn(saved(robot(), stopped=20))
    dead = robot(lasts=3, goodbye=False)
    assert changes(saved(dead, stopped=3.2, ended_itself=True))[0].startswith("The command ended by itself")
    assert learn(saved(robot(lasts=30))).min_seconds == 10
    assert changes(saved(robot(lasts=3)))[0].startswith("The system ended after 3 s")
    assert changes(saved(dead))[0].startswith("The capture ends after 3 s")
    assert changes(saved(robot(lasts=3), stopped=3)) == changes(saved(robot(lasts=12))) == []


def test_a_process_that_hangs_at_its_exit_does_not_make_the_others_early(learn, changes):
    def with_straggler(until):
        network = robot()
        network.participant("10.0.0.3", name="viewer").live(0, until)
        return saved(network)

    learn(with_straggler(20))
    assert changes(with_straggler(30)) == []
    assert changes(with_straggler(40))[0].startswith("lidar and planner left at 20.0 s")


@pytest.mark.parametrize(
    ("scan", "entry"),
    [
        (ticks(12, 20, 10), TopicEntry("/scan", rate=10, starts_late=True)),
        (ticks(1, 9, 10), TopicEntry("/scan", rate=10, intermittent=True)),
        (ticks(1, 9, 10) + ticks(12, 20, 10), TopicEntry("/scan", rate=10, intermittent=True)),
        ([2, 3.7, 9, 9.2, 15], TopicEntry("/scan")),
        ([7], None),
    ],
)
def test_only_what_another_run_would_repeat_is_learnt(learn, changes, scan, entry):
    assert learn(saved(robot(scan))).topics == ((entry,) if entry else ())
    assert changes(saved(robot())) == []


@pytest.mark.parametrize(("speed", "rate", "passes"), [(0.25, 2.5, True), (0.25, 10, True), (1, 2.5, False)])
def test_a_rate_may_follow_simulated_time(learn, changes, speed, rate, passes):
    assert learn(saved(robot(clock_speed=1))).clock_speed == 1
    assert (changes(saved(robot(ticks(1, 20, rate), clock_speed=speed))) == []) == passes


def test_a_tolerance_can_be_set_and_an_update_keeps_it(learn, changes):
    learn(saved(robot()))
    slow = saved(robot(ticks(1, 20, 3)), "slow.pcapng")
    assert changes(slow)
    Path("rtpslens.toml").write_text("tolerance = 4")
    assert changes(slow) == []
    Path("rtpslens.toml").unlink()
    Path("b.toml").write_text(text := Path("b.toml").read_text().replace("rate = 10", "rate = 10, tolerance = 4"))
    learn(saved(robot(ticks(1, 20, 11))))
    assert Path("b.toml").read_text() == text and changes(slow) == []


@pytest.mark.parametrize(
    ("edit", "code", "words"),
    [
        (("rate = 10", "rat = 10"), 2, "unknown field `rat`"),
        (("rate = 10", "rate = 0"), 2, "behaviour.topics[0].rate"),
        (("rate = 10", "rate = nan"), 2, "behaviour.topics[0].rate"),
        (("rate = 10", "rate = 10, tolerance = 1"), 2, "behaviour.topics[0].tolerance"),
        (('name = "/scan"', 'name = "/scna"'), 1, "no writer of /scna"),
    ],
)
def test_a_mistake_in_an_edited_baseline_is_named(run, learn, edit, code, words):
    learn(capture := saved(robot()))
    Path("b.toml").write_text(Path("b.toml").read_text().replace(*edit))
    result = run("check", capture, "--baseline", "b.toml")
    assert result.exit_code == code and words in result.output


@pytest.mark.parametrize("announces_host", [True, False])
def test_an_anonymous_name_is_masked(learn, changes, announces_host):
    def launched(host, numbers, name="front_lidar"):
        full_name = f"{name}_{host.replace('-', '_').replace('.', '_')}_{numbers}"
        return saved(robot(lidar=full_name, host=host if announces_host else None))

    learn(launched("ci-7.example", "11284_1050853288821182284"))
    assert changes(launched("runner", "93_617989691182108005")) == []
    assert changes(launched("runner", "93_617989691182108005", "radar"))


@pytest.mark.parametrize(
    ("expectation", "regression", "status"),
    [
        ('max-gap = { "/scan" = 0.5 }', {"scan": ticks(4, 20, 10)}, "met"),
        ('max-gap = { "/scan" = 0.5 }', {"scan": ticks(15, 20, 10)}, "failed"),
        ('min-rate = { "/scan" = 9 }', {"scan": ticks(15, 20, 10)}, "failed"),
        ('min-rate = { "/scan" = 9 }', {"lasts": 3, "goodbye": False}, "failed"),
        ('nodes = ["lidar"]', {}, "met"),
        ('nodes = ["lidar"]', {"lidar_lasts": 3}, "failed"),
    ],
)
def test_an_expectation_covers_the_whole_run(run, expectation, regression, status):
    Path("rtpslens.toml").write_text(f"[expect]\n{expectation}")
    assert case_of(run, saved(robot(**regression), stopped=20))["expectations"][0]["status"] == status


def test_a_longer_start_up_can_be_set(run):
    Path("rtpslens.toml").write_text('start-up = 15\n[expect]\nmax-gap = { "/scan" = 0.5 }')
    assert case_of(run, saved(robot(ticks(15, 20, 10))))["failures"] == []


@pytest.mark.parametrize(("lead", "status"), [(0, "met"), (0.3, "undecided")])
def test_a_clock_that_is_ahead_leaves_a_delay_undecided(run, lead, status):
    network = Network()
    writer, reader = network.participant("10.0.0.1"), network.participant("10.0.0.2").live(0, 5)
    writer.clock = lead
    writer.live(0, 5).endpoint(0.1, 0x103, "x", to=reader, reliable=False)
    reader.endpoint(0.1, 0x104, "x", to=writer, reliable=False)
    for sn, time in enumerate(ticks(1, 5, 10), 1):  # each sample seems 10 ms late
        writer.send(time, writer.data(0x103, sn), to=reader, user=True, stamp=time - lead - 0.01)
    Path("rtpslens.toml").write_text("[expect]\nmax-delay = { x = 0.05 }")
    assert case_of(run, saved(network))["expectations"][0]["status"] == status


@pytest.mark.parametrize("name", ["ros2/kill9", "ros2/publisher-stops", "gate/cyclone-reader-killed"])
def test_a_death_or_a_stop_fails_with_no_baseline_until_it_is_accepted(run, learn, name):
    assert case_of(run, path_of(name))["failures"][0].startswith("warning")
    learn(path_of(name))
    assert case_of(run, path_of(name), "--baseline", "b.toml")["failures"] == []


def test_a_capture_that_hides_every_endpoint_is_undecided_and_is_not_recorded(run):
    for options in ([], ["--baseline", "b.toml", "--update"]):
        (failure,) = case_of(run, path_of("one-host-shm"), *options)["failures"]
        assert failure.startswith("undecided: The capture shows participants, but the announcement of no endpoint")
    assert not Path("b.toml").exists()


def test_a_baseline_whose_capture_is_missing_fails_its_folder(run):
    Path("runs").mkdir()
    saved(robot(), "runs/a.pcapng"), saved(robot(), "runs/b.pcapng")
    run("check", "runs", "--baseline", "baselines", "--update")
    Path("runs/b.pcapng").unlink()
    result = run("check", "runs", "--baseline", "baselines")
    assert result.exit_code == 1 and "b.baseline.toml\n  this baseline has no capture" in result.stdout
    assert run("check", "runs/a.pcapng", "--baseline", "baselines").exit_code == 0


def test_an_infinite_latency_budget_is_recorded(learn, changes):
    network = robot()
    forever = [(Pid.LATENCY_BUDGET, float("inf"))]
    network.participant("10.0.0.3").live(0, 20).endpoint(0.1, 0x104, "other", extra=forever)
    learn(saved(network))
    assert "latency_budget = inf" in Path("b.toml").read_text() and changes(saved(network)) == []


def test_markdown_puts_the_gravest_first_and_captured_text_in_code(run, learn):
    learn(good := saved(robot(), "good.pcapng"))
    bad = saved(robot(ticks(1, 20, 2), lidar="``<img src=x> @all\n# [a](b)"), "bad.pcapng")
    run("check", good, bad, "--baseline", "b.toml", "-o", "summary.md")
    summary = Path("summary.md").read_text()
    headings = [line for line in summary.splitlines() if line.startswith("#")]
    assert headings == ["## rtpslens check: 1 failed, 1 passed", f"### Failed: ` {bad} `", f"### Passed: ` {good} `"]
    for text in (summary, run("diff", good, bad, "--format", "markdown").stdout):
        (line,) = (line for line in text.splitlines() if "<img" in line)
        assert line.endswith("``` lidar is now named ``<img src=x> @all\\n# [a](b) ```")
