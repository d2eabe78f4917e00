"""The time measures, against what the recorded programs measured themselves."""

import statistics
from itertools import accumulate
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rtpslens
from recordings import path_of, report_of, truth_of
from simulation import Network


def topic_of(report, name):
    return next(topic for topic in report.topics if topic.name == name)


@pytest.mark.parametrize("name", ["ros2/healthy-kilted", "ros2/rate-drop-gap", "dds/link-good", "dds/link-bad"])
def test_the_programs_own_measures(name):
    for truth in truth_of(name)["timing"]:
        topic = topic_of(report_of(name), truth["topic"])
        for key in {"rate", "longest_gap"} & truth.keys():
            assert getattr(topic, key) == pytest.approx(truth[key], rel=0.02)
        for key, seconds in truth.get("held_up", {}).items():
            assert getattr(topic.held_up, key) == pytest.approx(seconds, abs=0.005)


def test_a_late_resend_does_not_lower_a_rate():
    assert topic_of(report_of("lossy-link"), "rt/cmd_vel").rate == pytest.approx(90, rel=0.05)


def test_the_age_of_a_header_is_found_without_the_type():
    report = report_of("ros2/stale-stamps")
    assert topic_of(report, "rt/robot1/scan").age.median == pytest.approx(3.5, abs=0.01)
    assert topic_of(report, "rt/robot1/odom").age is None  # simulated time


def flowing(*flows):
    """Each flow is one writer's list of (time, stamp)."""
    network = Network()
    for number, flow in enumerate(flows):
        writer = network.participant(f"10.0.0.{number + 1}").announce(0).endpoint(0, 0x103, "x", reliable=False)
        for sn, (time, stamp) in enumerate(flow, 1):
            writer.send(time, writer.data(0x103, sn), user=True, stamp=stamp)
    return topic_of(network.report(), "x")


def steady(start, end, rate=10):
    return [(start + step / rate,) * 2 for step in range(round((end - start) * rate) + 1)]


def test_history_that_comes_in_one_go_is_not_part_of_the_rate():
    history = [(60 + step / 1000, step) for step in range(50)]
    assert flowing(history + steady(60.1, 65)).rate == pytest.approx(10, rel=0.02)


@pytest.mark.parametrize("offset", [-40, 0.2])
def test_a_stamp_on_another_clock_gives_no_delay(offset):
    assert flowing([(time, stamp + offset) for time, stamp in steady(1, 5)]).delay is None


def test_writers_add_up_while_they_run_together():
    assert flowing(steady(1, 11), steady(1.05, 11.05)).rate == pytest.approx(20, rel=0.01)
    after_one_another = flowing(steady(1, 5), steady(8, 12))
    assert (after_one_another.rate, after_one_another.longest_gap) == (10, pytest.approx(3))


def test_one_writer_covers_the_gap_of_another():
    assert flowing(steady(1, 4) + steady(8, 11), steady(1, 11)).longest_gap == pytest.approx(0.1, abs=0.01)


@settings(max_examples=15)
@given(st.sampled_from([50, 600]), st.integers(0, 2**32))
def test_measures_agree_with_the_plain_way_to_work_them_out(count, seed):
    random = Random(seed)
    intervals = [round(random.uniform(0.05, 0.15), 4) for _ in range(count)]
    delays = [round(random.uniform(0.001, 0.04), 4) for _ in range(count)]
    times = list(accumulate(intervals))
    topic = flowing([(time, time - delay) for time, delay in zip(times, delays, strict=True)])
    assert topic.longest_gap == pytest.approx(max(intervals[1:]), abs=1e-5)
    assert topic.jitter == pytest.approx(statistics.pstdev(intervals[1:]), abs=1e-5)
    assert topic.delay.max == pytest.approx(max(delays[1:]), abs=1e-5)
    assert topic.delay.median == pytest.approx(statistics.median_low(delays[1:]), rel=0.07)
    assert sum(topic.rates[:-1]) * topic.traffic_interval == pytest.approx(count, rel=0.06)


def test_the_rate_over_time_and_the_events_show_a_pause():
    report = report_of("ros2/rate-drop-gap")
    odom = topic_of(report, "rt/robot1/odom")
    assert [round(odom.rates[int(time / odom.traffic_interval)]) for time in (3, 6, 10)] == [20, 0, 20]
    kinds = {(event.kind, event.topic) for event in report.events}
    assert {("paused", "rt/robot1/odom"), ("pace", "rt/robot1/scan"), ("joined", None), ("left", None)} <= kinds


def test_a_frozen_participant_is_silent():
    (event,) = [event for event in report_of("frozen-reader").events if event.kind == "silent"]
    assert (event.text.split()[0], round(event.start)) == ("b", 3)


def test_bandwidth_tells_repairs_from_data():
    good, bad = (report_of(f"dds/link-{name}").bandwidth[0] for name in ("good", "bad"))
    assert good.repairs == 0 < bad.repairs < bad.data and bad.discovery > 0
    rows = report_of("ros2/healthy-kilted").bandwidth
    assert next(row.name for row in rows if row.kind == "node") == "/robot1/camera"


def test_a_span_keeps_the_names_and_the_times_of_the_whole_capture(run):
    capture = path_of("ros2/rate-drop-gap")
    report = rtpslens.analyze(capture, start=8, end=11)
    scan = topic_of(report, "rt/robot1/scan")
    assert (scan.samples, round(scan.rate), scan.status) == (6, 2, "ok") and 10.5 < scan.last_sample <= 11
    assert "/robot1/lidar" in {node.name for node in report.nodes}
    assert [finding.rule for finding in report.findings if finding.severity != "info"] == []
    times = run("packets", capture, "--from", 8, "--to", 9, "-T", "fields", "-e", "frame.time_relative").stdout.split()
    assert times and all(8 <= float(time) <= 9 for time in times)


def test_a_span_has_names_that_come_only_after_it():
    network = Network()
    writer = network.participant("10.0.0.1").live(0, 9).endpoint(8, 0x103, "x", reliable=False)
    for sn in range(1, 80):
        writer.send(sn / 10, writer.data(0x103, sn), user=True)
    assert topic_of(network.report(end=3.05), "x").samples == 30


@pytest.mark.parametrize(("span", "cause"), [("--from 5 --to 2", "before --to"), ("--from 900", "holds nothing")])
def test_an_empty_span_is_refused(run, span, cause):
    result = run("check", path_of("healthy"), *span.split())
    assert result.exit_code == 2 and cause in result.stderr


def test_samples_that_the_writer_gave_up_have_no_delay():
    topic = topic_of(report_of("networks/vpn-mtu-data-robot"), "rt/map")
    assert (topic.held_up, topic.time_to_ack) == (None, None)
