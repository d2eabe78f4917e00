"""The rules on rates, deadlines, liveliness and ownership, each beside its look-alikes."""

from random import Random

import pytest

from recordings import found, report_of
from rtpslens import wire
from rtpslens.rules import STAGES
from rtpslens.wire import Kind, Pid, entities
from simulation import Network

WRITER, READER = 0x102, 0x107


class Pair:
    """A keyed writer and its best-effort reader on two hosts, which live for `end` seconds."""

    def __init__(self, topic="x", end=20, qos=()):
        self.network = Network()
        self.writer = self.network.participant("10.0.0.1", name="w").live(0, end)
        self.reader = self.network.participant("10.0.0.2", name="r").live(0, end)
        self.writer.endpoint(0.1, WRITER, topic, to=self.reader, reliable=False, extra=qos)
        self.reader.endpoint(0.1, READER, topic, to=self.writer, reliable=False, extra=qos)
        self.sn = 0

    def write(self, time, key=None, status=0):
        self.sn += 1
        qos = [wire.encode_parameter(Pid.KEY_HASH, bytes([key]) * 16)] if key else []
        qos += [wire.encode_parameter(Pid.STATUS_INFO, status)] if status else []
        flags = (0x02 if qos else 0) | (0 if status else 0x04)
        payload = b"" if status else b"\0\1\0\0data"
        data = self.writer.sub(Kind.DATA, flags, writer_id=WRITER, sn=self.sn, inline_qos=qos, payload=payload)
        self.writer.send(time, data, to=self.reader, user=True)

    def flow(self, start, end, rate=10, keys=(None,)):
        for step in range(round((end - start) * rate)):
            for key in keys:
                self.write(start + step / rate, key)
        return self

    def findings(self):
        return [finding for finding in self.network.report().findings if finding.rule in STAGES["timing"]]

    def rules(self):
        return [finding.rule for finding in self.findings()]


def test_a_pause_and_a_new_pace_in_real_ros():
    pause, pace = found(report_of("ros2/rate-drop-gap"), "rate-changed")
    assert pause.message == "/robot1/base paused /robot1/odom and /tf for 3 s at 4.8 s."
    assert pause.end - pause.start == pytest.approx(3.05, abs=0.01)
    assert "/robot1/scan in /robot1/lidar went from 10.0 Hz to 2.0 Hz" in pace.message and pace.end is None


@pytest.mark.parametrize("name", ["ros2/healthy-kilted", "dds/link-good", "dds/link-bad", "faults/clock-fwd"])
def test_steady_flows_raise_nothing(name):
    assert [finding.rule for finding in report_of(name).findings if finding.rule in STAGES["timing"]] == []


def test_a_dip_that_recovers_has_an_end():
    (finding,) = Pair(end=60).flow(1, 30).flow(30, 36, rate=3).flow(36, 60).findings()
    assert (finding.rule, finding.start, finding.end) == (
        "rate-changed",
        pytest.approx(30, abs=1),
        pytest.approx(36, abs=1.5),
    )


def test_a_slow_new_pace_is_no_row_of_pauses():
    (finding,) = Pair(end=30).flow(1, 20).flow(20, 31, rate=1).findings()
    assert "to 1.0 Hz" in finding.message


@pytest.mark.parametrize(("topic", "rules"), [("rt/scan", ["topic-stopped"]), ("rt/robot/cmd_vel", [])])
def test_only_a_flow_that_is_not_on_demand_stops(topic, rules):
    assert Pair(topic).flow(1, 8).rules() == rules


def test_bursts_are_no_steady_flow():
    assert Pair().flow(1, 2.5).flow(6, 7.5).flow(12, 13.5).rules() == []
    assert Pair().flow(1, 2.5).flow(6, 7).rules() == []


@pytest.mark.parametrize("seed", range(8))
def test_events_that_come_by_chance_are_no_steady_flow(seed):
    pair, random = Pair(end=30), Random(seed)
    for time in sorted(random.uniform(1, 15) for _ in range(45)):
        pair.write(time)
    assert pair.rules() == []


def test_a_flow_may_end_with_its_reader_or_in_a_shutdown():
    for leaver in ("reader", "writer"):
        pair = Pair(end=9).flow(1, 8.5)
        getattr(pair, leaver).dispose(9.1)
        pair.network.participant("10.0.0.3").live(0, 30)
        assert pair.rules() == []


def test_lost_samples_are_no_pause():
    pair = Pair().flow(1, 8)
    pair.sn += 30
    assert pair.flow(11, 20).rules() == []


@pytest.mark.parametrize(("disposed", "rules"), [(False, ["deadline-missed"]), (True, [])])
def test_a_deadline_holds_for_each_instance_until_it_is_disposed(disposed, rules):
    pair = Pair(qos=[(Pid.DEADLINE, 0.3)]).flow(1, 8, keys=(1, 2))
    if disposed:
        pair.write(8, key=2, status=1)
    findings = [finding for finding in pair.flow(8, 20, keys=(1,)).findings() if finding.severity == "warning"]
    assert [finding.rule for finding in findings] == rules
    assert [(f.start, f.end) for f in findings] == [(pytest.approx(8.2), None)] * len(rules)


def test_a_flow_that_stops_against_a_deadline_is_one_warning():
    (finding,) = Pair(qos=[(Pid.DEADLINE, 0.3)]).flow(1, 8).findings()
    assert finding.rule == "deadline-missed" and finding.effects[0].startswith("topic-stopped")


@pytest.mark.parametrize(
    ("kind", "asserts", "is_lost"),
    [
        (2, None, True),
        (2, "heartbeat", False),
        (2, "message", True),
        (1, None, True),
        (1, "message", False),
        (0, "message", False),
    ],
)
def test_what_asserts_liveliness(kind, asserts, is_lost):
    pair = Pair(qos=[(Pid.LIVELINESS, {"kind": kind, "lease_duration": 1.5})]).flow(1, 8).flow(12, 20)
    writer = pair.writer
    for step in range(1, 40):
        if asserts == "heartbeat":
            beat = writer.sub(Kind.HEARTBEAT, 0x06, writer_id=WRITER, first_sn=1, last_sn=0, count=step)
            writer.send(step / 2, beat, to=pair.reader, user=True)
        elif asserts:
            writer.send(step / 2, writer.data(entities.LIVELINESS_WRITERS[0], step), to=pair.reader)
    assert ("liveliness-lost" in pair.rules()) == is_lost


def test_the_standby_takes_over_when_the_owners_lease_ends():
    (finding,) = found(report_of("dds/connext-ownership"), "owner-changed")
    assert "controller_standby" in finding.message.partition("took over")[0]
    assert finding.start == pytest.approx(5.67, abs=0.01)


def uneven(gaps, topic="rt/scan", kind="sensor_msgs::msg::dds_::LaserScan_", step=1, stamped=None):
    """Return the messages on a flow with these gaps. `stamped` is the even period of its stamps, if they differ."""
    network = Network()
    writer, reader = (network.participant(f"10.0.0.{n}", name=name).live(0, 22) for n, name in ((1, "w"), (2, "r")))
    writer.endpoint(0.1, WRITER, topic, to=reader, reliable=False, type_name=kind)
    reader.endpoint(0.1, READER, topic, to=writer, reliable=False, type_name=kind)
    time, sn = 1, 1
    while time < 21.9:
        writer.send(time, writer.data(WRITER, sn), to=reader, user=True, stamp=sn * stamped if stamped else time)
        gap = gaps(sn)
        time, sn = time + gap, sn + (round(gap / step) if step != 1 else 1)
    return [finding.message for finding in found(network.report(), "rate-changed")]


def stalling(sn):
    return 0.005 if sn % 100 else 1


def skipping(sn):
    return Random(sn).choice((1, 1, 1, 2, 2, 3)) / 30


def test_a_sensor_that_stalls_between_even_runs():
    (message,) = uneven(stalling, "rt/fmu/out/sensor_combined", "px4_msgs::msg::dds_::SensorCombined_")
    assert "stalls again and again" in message and "at about 20" in message and "for up to 1 s" in message


def test_a_sensor_that_skips_or_has_no_pace():
    (message,) = uneven(skipping)
    assert "skips samples" in message and "a beat of about 3" in message
    (message,) = uneven(lambda sn: 0.03 + Random(sn).expovariate(4))
    assert "irregular pace" in message


def test_commands_batches_losses_and_delays_are_no_uneven_publisher():
    assert uneven(stalling, "rt/drive", "geometry_msgs::msg::dds_::Twist_") == []
    assert uneven(stalling, "rt/arm/command") == []
    assert uneven(lambda sn: 0.0001 if sn % 10 else 0.5) == []
    assert uneven(skipping, step=1 / 30) == []
    assert uneven(stalling, stamped=0.015) == []
    assert uneven(lambda sn: Random(sn).uniform(0.035, 0.065)) == []
