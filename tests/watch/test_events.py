"""An event for each occurrence: no fewer, and no more."""

import json
import weakref

import pytest

from recordings import path_of
from rtpslens.gate.settings import Expectations, Settings
from rtpslens.watch import watcher, windows
from simulation import EPOCH, Network
from watching import READER, WRITER, faults, sensor, watched


def test_each_stall_of_a_real_node_is_an_event(run):
    result = run("watch", path_of("ros2/hiccups"), "--format", "json")
    events = [event for event in map(json.loads, result.stdout.splitlines()) if "/odom" in event["message"]]
    assert [event["state"] for event in events] == ["begins", "ends"] * 4
    for stalled, begins, ends in zip((12, 32, 52, 72), events[::2], events[1::2], strict=True):
        assert (begins["rule"], begins["end"], begins["id"]) == ("rate-changed", None, ends["id"])
        assert "/base paused /odom and /tf" in begins["message"]
        assert begins["start"] == pytest.approx(stalled, abs=0.1)
        assert ends["end"] - ends["start"] == pytest.approx(0.85, abs=0.01)
        assert 0 < begins["time"] - ends["end"] <= 2


def test_the_text_form_is_one_line_in_which_captured_text_stays_text():
    network = Network()
    network.participant("10.0.0.1", name="a\n\x1b[2Jb").live(0, 4)
    (event,) = watched(network)
    assert event.text.isprintable()
    assert "2027-01-15T08:00:01Z      1.0 s  begins info    node-joined" in event.text


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("ros2/kill9", ["participant-silent"]),
        ("ros2/kill9-respawn", ["process-restarted"]),
        ("ros2/service-never", ["service-unanswered"]),
        ("ros2/action-aborted", ["action-aborted"]),
        ("scenarios/key-mismatch", ["key-mismatch"]),
        ("healthy", []),
        ("ros2/onehost-kilted", []),
    ],
)
def test_one_cause_is_one_event(name, rules):
    assert [event.rule for event in faults(watched(path_of(name)))] == rules


@pytest.mark.parametrize(
    ("name", "rule", "later"),
    [
        ("field/reassembly-memory-tuned", "topic-stopped", "sample-loss"),
        ("situations/handshake-too-large", "one-way-discovery", "large-datagrams-lost"),
        ("faults/outage", "network-silent", "network-outage"),
    ],
)
def test_what_the_engine_learns_of_a_fault_is_a_note_and_no_second_event(name, rule, later):
    notes = []
    assert [event.rule for event in faults(watched(path_of(name), say=notes.append))] == [rule]
    assert notes[-1].startswith(f"More on the {rule}") and f"{later}: " in notes[-1]


def test_a_fault_that_turns_out_graver_keeps_its_id():
    events = watched(path_of("situations/multicast-times-out"))
    (first, graver), (ends,) = faults(events), faults(events, "ends")
    assert (first.rule, first.severity, first.is_update) == ("topic-stopped", "info", False)
    assert (graver.severity, graver.is_update) == ("warning", True)
    assert first.id == graver.id == ends.id


def test_a_death_long_after_another_fault_is_an_event_of_its_own():
    network = sensor(80, [(10, 70)], dies=50)
    assert [event.rule for event in faults(watched(network))] == ["topic-stopped", "participant-silent"]


@pytest.mark.parametrize("name", ["healthy", "dds/link-good", "discovery-server", "ros2/hiccups"])
def test_a_fresh_analysis_adds_no_event(name, monkeypatch):
    whole = [(event.rule, event.start) for event in faults(watched(path_of(name)))]
    monkeypatch.setattr(watcher, "WINDOW_STEP", 3 * 10**9)
    assert [(event.rule, event.start) for event in faults(watched(path_of(name)))] == whole


def test_later_and_shorter_stalls_count_like_the_first(short_windows):
    stalls = [(15 + 12 * number, 2.4 - number / 15) for number in range(20)]
    events = faults(watched(sensor(260, stalls)))
    assert [round(event.start) for event in events] == [start for start, _ in stalls]


def test_a_fault_that_flaps_becomes_one_event(short_windows):
    events = watched(sensor(160, [(10 + 4 * number, 1) for number in range(25)]))
    assert len(faults(events)) == len(faults(events, "ends")) == 5
    assert "keeps coming back" in faults(events)[-1].message
    assert "after 21 occurrences" in faults(events, "ends")[-1].message


def test_a_stopped_flow_stays_open_until_it_flows_again(short_windows):
    events = watched(sensor(140, [(10, 110)]))
    (begins,), (ends,) = faults(events), faults(events, "ends")
    assert (begins.rule, round(begins.start)) == ("topic-stopped", 10)
    assert begins.time <= 17
    assert ends.end == pytest.approx(120, abs=1.1)


def test_a_death_is_one_event_until_the_program_is_back(short_windows):
    network = sensor(160, dies=21)
    again = network.participant("10.0.0.1", name="lidar").announce(140, 140.1).live(141, 160, 2)
    again.endpoint(140.2, WRITER, "scan", to=network.viewer, reliable=False)
    network.viewer.endpoint(140.2, READER, "scan", to=again, reliable=False)
    events = watched(network)
    (begins,), (ends,) = faults(events), faults(events, "ends")
    assert begins.rule == "participant-silent" and "lidar" in begins.message
    assert ends.end == pytest.approx(140, abs=1.1)


def test_a_host_that_fails_is_one_event():
    network = Network()
    viewer = network.participant("10.0.0.1", name="viewer").live(0, 50, 2)
    for number in range(6):
        network.participant("10.0.0.2", name=f"driver{number}").live(number / 4, 12, 2).announce(2, to=viewer)
    assert len(faults(watched(network))) == 1


def test_the_silence_of_everyone_is_an_event():
    network = Network()
    network.participant("10.0.0.1", lease=100).live(0, 20, 2).live(60, 70, 2)
    events = watched(network)
    (begins,), (ends,) = faults(events), faults(events, "ends")
    assert (begins.rule, begins.start, round(ends.end)) == ("network-silent", 20, 60)
    assert begins.time < 32


def test_a_slow_shutdown_is_no_fault():
    network = sensor(30, [(20, 10)], dies=22.6)
    network.lidar.dispose(22.7)
    events = watched(network)
    assert [event.rule for event in events] == ["node-joined", "node-left"]
    assert events[1].message.startswith("Left in good order: lidar")


def test_a_job_that_keeps_coming_does_not_flood():
    network = Network()
    for number in range(40):
        network.participant("10.0.0.1", name="job").announce(number * 3, number * 3 + 0.1).dispose(number * 3 + 2)
    events = watched(network)
    assert sum(event.rule == "node-joined" for event in events) == 5
    assert len(events) < 25


def test_each_breach_of_an_expectation_begins_and_ends():
    settings = Settings(expect=Expectations(max_gap={"scan": 0.4}, min_rate={"scan": 5}, nodes=["lidar", "arm"]))
    events = watched(sensor(70, [(20, 0.6), (45, 0.5)]), settings)
    assert [(event.rule, event.message.partition(". ")[0]) for event in faults(events)] == [
        ("expectation-failed", "Expected: node arm exists"),
        *[("expectation-failed", "Expected: scan has no gap over 0.4 s")] * 2,
    ]
    assert [event.time for event in faults(events)[1:]] == [pytest.approx(22, abs=1), pytest.approx(47, abs=1)]
    assert len(faults(events, "ends")) == 2


def test_settings_hide_what_they_ignore():
    assert not faults(watched(sensor(30, [(15, 1)]), Settings(ignore_topics=["scan"])))
    assert not faults(watched(path_of("ros2/service-never"), Settings(ignore=["service-unanswered"])))


def test_a_baseline_accepts_its_findings_and_tells_of_changes(run, tmp_path):
    baseline = tmp_path / "baseline.toml"
    run("check", path_of("qos-mismatch"), "--baseline", baseline, "--update")
    assert "error" not in run("watch", path_of("qos-mismatch"), "--baseline", baseline).stdout
    assert "begins error   baseline-changed" in run("watch", path_of("healthy"), "--baseline", baseline).stdout


def test_what_has_left_is_forgotten(short_windows, monkeypatch):
    alive, sizes, slide = weakref.WeakSet(), [], windows.SlidingWindow.slide

    def spy(self, now):
        alive.add(self.judged.tracker)
        slide(self, now)
        sizes.append((len(self.judged.tracker.participants), len(alive)))

    monkeypatch.setattr(windows.SlidingWindow, "slide", spy)
    network = Network()
    for number in range(60):
        job = network.participant("10.0.0.1", name=f"job{number}").live(number * 5, number * 5 + 6, 2)
        if number % 3:
            job.dispose(number * 5 + 7)
    watched(network)
    assert len(sizes) > 10
    assert max(participants for participants, _ in sizes) <= 14
    assert max(analyses for _, analyses in sizes) <= 1


def test_a_clock_that_jumps_years_ahead_costs_no_time():
    network = Network()
    network.participant("10.0.0.1", lease=100).live(0, 4).live(3e8, 3e8 + 4)
    assert watched(network)[0].rule == "node-joined"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--metrics", "http"], "needs a port"),
        (["--metrics", "99999"], "needs a port"),
        (["--exec", " "], "is empty"),
        (["--save", __file__], "cannot make the folder"),
        (["--baseline", "absent.toml"], "absent.toml"),
        (["--from", "1"], "from its start"),
    ],
)
def test_bad_options_name_their_cause(run, arguments, cause):
    result = run("watch", path_of("healthy"), *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_input_that_is_no_capture_or_is_cut(run):
    assert "not a pcap" in run("watch", __file__).stderr
    result = run("watch", "-", stdin=path_of("healthy").read_bytes()[:-20])
    assert result.exit_code == 0 and "node-joined" in result.stdout and "cut off" in result.stderr


def test_names_outlive_a_step_of_the_clock(short_windows):
    network = sensor(120, [(100, 1)])
    network.frames = [frame._replace(time=frame.time + 3600 * (frame.time > EPOCH + 15)) for frame in network.frames]
    assert "paused scan" in faults(watched(network))[-1].message


@pytest.mark.parametrize("downtime", [1, 14])
def test_a_crash_loop_does_not_flood(short_windows, downtime):
    network, life = Network(), 4 + downtime
    viewer = network.participant("10.0.0.2", name="viewer").live(0, 50 * life, 2)
    for start in range(0, 50 * life, life):
        driver = network.participant("10.0.0.1", name="driver", index=0).announce(
            start, start + 0.1, start + 2, start + 4
        )
        driver.endpoint(start + 0.2, WRITER, "scan", to=viewer, reliable=False)
        viewer.endpoint(start + 0.2, READER, "scan", to=driver, reliable=False)
    events = faults(watched(network))
    print(*(event.text[21:130] for event in events), sep="\n")
    assert 1 < len(events) <= 32
    assert "keeps coming back" in events[-1].message
