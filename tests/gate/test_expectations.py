"""What a team expects of its system."""

import json

import pytest

from recordings import path_of, pcap
from simulation import Network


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
        ("faults/dies", 'min-rate = { "/x" = 50 }', "failed"),
        ("faults/clock-fwd", 'min-rate = { "/x" = 9.9 }', "met"),
        ("faults/clock-fwd", 'max-gap = { "/x" = 0.5 }', "met"),
        ("faults/two-domains", 'min-rate = { "/scan" = 9 }', "met"),
        ("faults/two-domains", 'min-rate = { "/scan" = 15 }', "failed"),
        ("ros2/healthy-kilted", 'min-rate = { "/robot*/scan" = 9.5, "/robot1/imu" = 45 }', "met"),
        ("ros2/publisher-stops", 'min-rate = { "/robot1/scan" = 1 }', "failed"),
        ("ros2/rate-drop-gap", 'min-rate = { "/robot1/scan" = 4 }', "failed"),
        ("ros2/rate-drop-gap", 'max-gap = { "/robot1/odom" = 3 }', "failed"),
        ("ros2/rate-drop-gap", 'max-gap = { "/robot1/odom" = 3.1 }', "met"),
        ("ros2/publisher-stops", 'max-gap = { "/robot1/scan" = 1 }', "failed"),
        ("ros2/onehost-kilted", 'max-gap = { "/robot1/scan" = 1 }', "undecided"),
        ("dds/link-good", "max-delay = { Tracks = 0.05 }", "met"),
        ("dds/link-bad", "max-delay = { Tracks = 1 }", "failed"),
        ("faults/clock-fwd", 'max-delay = { "/x" = 1 }', "undecided"),
        ("dds/link-good", "max-bandwidth = { Video = 30_000 }", "met"),
        ("dds/link-good", "max-bandwidth = { Video = 20_000 }", "failed"),
        ("ros2/onehost-kilted", 'max-bandwidth = { "/robot1/scan" = 1 }', "undecided"),
        ("dds/link-good", "max-bandwidth = { radar = 20_000 }", "failed"),
        ("dds/link-good", "max-bandwidth = { bridge = 20_000 }", "met"),
        ("ros2/rate-drop-gap", 'max-bandwidth = { "/robot1/base" = 5000 }', "failed"),
        ("dds/link-good", 'delivered = ["Tracks"]', "met"),
        ("dds/link-bad", 'delivered = ["Tracks"]', "failed"),
        ("ros2/service-never", 'served = ["/robot1/reset_odom", "/robot1/navigate"]', "met"),
        ("ros2/service-no-server", 'served = ["/robot1/reset_odometry"]', "failed"),
        ("ros2/service-never", 'answered = ["/robot1/reset_odom"]', "failed"),
        ("ros2/service-never", 'answered = ["/robot1/navigate"]', "met"),
        ("ros2/service-never", 'answered = ["/robot1/base/get_parameters"]', "undecided"),
        ("ros2/action-aborted", 'answered = ["/robot1/navigate"]', "failed"),
        ("ros2/action-aborted", 'max-response-time = { "/robot1/reset_odom" = 0.1 }', "met"),
        ("ros2/service-never", 'max-response-time = { "/robot1/navigate" = 0.5 }', "failed"),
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
    (tmp_path / "pyproject.toml").write_text(f"[tool.rtpslens]\nselect = []\n[tool.rtpslens.expect]\n{expectation}\n")
    result = run("check", path_of(name), "--format", "json")
    outcomes = json.loads(result.stdout)["cases"][0]["expectations"]
    assert ({outcome["status"] for outcome in outcomes}, result.exit_code) == ({status}, status != "met")
    assert name != "one-host-shm" or "FASTDDS_BUILTIN_TRANSPORTS=UDPv4" in outcomes[0]["message"]


@pytest.mark.parametrize(
    ("writer_leaves", "reader_leaves", "end", "status"),
    [(10.5, 12, 12, "met"), (10.5, None, 60, "failed"), (None, None, 60, "failed"), (None, 10, 60, "undecided")],
)
def test_a_rate_holds_until_the_system_shuts_down(run, tmp_path, writer_leaves, reader_leaves, end, status):
    network = Network()
    writer = network.participant("10.0.0.1").live(0, writer_leaves or end)
    reader = network.participant("10.0.0.2").live(0, reader_leaves or end)
    writer.endpoint(0.1, 0x103, "x", to=reader, reliable=False)
    reader.endpoint(0.1, 0x104, "x", to=writer, reliable=False)
    for sn in range(1, 91):
        writer.send(1 + sn / 10, writer.data(0x103, sn), to=reader, user=True)
    for participant, time in ((writer, writer_leaves), (reader, reader_leaves)):
        if time:
            participant.dispose(time + 0.01)
    network.add(70, "10.0.0.7", "10.0.0.8", 1, bytes(8))
    (tmp_path / "a.pcap").write_bytes(pcap(network.capture()))
    (tmp_path / "rtpslens.toml").write_text("[expect]\nmin-rate = { x = 9 }")
    (case,) = json.loads(run("check", "a.pcap", "--format", "json").stdout)["cases"]
    assert [outcome["status"] for outcome in case["expectations"]] == [status]


def test_a_rate_that_the_captures_own_losses_lower_is_undecided(run, tmp_path):
    (tmp_path / "rtpslens.toml").write_text('[expect]\nmin-rate = { "/chatter" = 49 }')
    result = run("check", path_of("blind-dropped-frames"), "--to", 11)
    assert result.exit_code == 1 and "undecided: /chatter has at least 49" in result.stdout


@pytest.mark.parametrize(("reader_stays", "status"), [(False, "met"), (True, "failed")])
def test_only_a_time_with_a_reader_counts_against_a_flow(run, tmp_path, reader_stays, status):
    network = Network()
    writer = network.participant("10.0.0.1").live(0, 15).endpoint(0.1, 0x103, "x", reliable=False)
    first = network.participant("10.0.0.2").live(0, 15 if reader_stays else 4).endpoint(0.1, 0x104, "x", reliable=False)
    second = network.participant("10.0.0.3").live(10, 15).endpoint(10, 0x104, "x", reliable=False)
    if not reader_stays:
        first.dispose(4.05)
    for sn in (*range(10, 40), *range(101, 151)):
        writer.send(sn / 10, writer.data(0x103, sn), to=first if sn < 40 else second, user=True)
    assert network.report().topics[0].rate == pytest.approx(10)
    (tmp_path / "a.pcap").write_bytes(pcap(network.capture()))
    (tmp_path / "rtpslens.toml").write_text("[expect]\nmin-rate = { x = 9 }\nmax-gap = { x = 1 }")
    (case,) = json.loads(run("check", "a.pcap", "--format", "json").stdout)["cases"]
    assert [outcome["status"] for outcome in case["expectations"]] == [status, status]
