"""Systems that ran before the capture began, and participants that do not look for each other."""

import pytest

from recordings import alarms, found, report_of
from rtpslens.wire import Pid, entities, tool, vendors
from simulation import Network

WRITER, READER = 0x103, 0x104
ROBOT, BASE, HUB = "10.0.0.1", "10.0.0.2", "10.0.0.3"


def words_of(finding):
    return " ".join((finding.message, *finding.details, finding.fix))


def test_idle_topics_on_a_delayed_link_are_idle():
    """Three healthy nodes on a link with 18 ms of delay. They acknowledge each other's endpoints again for `--ask`."""
    report = report_of("late/delayed-link")
    assert not alarms(report)
    assert {row.status for row in report.topics if row.name.endswith(("goal_pose", "initialpose"))} == {"idle"}


@pytest.mark.parametrize(("age", "count"), [(0, 1), (60, 0)])
def test_an_answer_to_the_asker_is_no_start(age, count):
    network = Network()
    network.participant(BASE, extra=[(Pid.USER_DATA, tool.USER_DATA)]).announce(0)
    reading, writing = network.participant(BASE).live(0, 20), network.participant(ROBOT)
    for time in (0.5, 0.6, *range(3, 20, 3)):
        writing.send(time, writing.data(entities.SPDP_WRITER, 1, writing.announcement()), stamp=0.5 - age)
    writing.endpoint(1, WRITER, "t", to=reading)
    reading.endpoint(1, READER, "t", to=writing)
    writing.send(1.1, writing.heartbeat(WRITER, 5, 4), to=reading, user=True)
    reading.send(1.11, reading.acknack(READER, WRITER, 5), to=writing, user=True)
    writing.send(2, writing.data(WRITER, 5), writing.heartbeat(WRITER, 5, 5), to=reading, user=True)
    reading.send(2.01, reading.acknack(READER, WRITER, 6), to=writing, user=True)
    assert len(found(network.report(), "first-samples-missed")) == count


def test_probes_on_loopback_have_a_range_too():
    """Six processes have the initial peer 127.0.0.1, with a range of 4. The sixth gets nothing from the fifth."""
    (finding,) = found(report_of("late/sixth-process"), "initial-peer-range")
    assert "They probe port indices 0 to 3, and listen on 4 and 5." in finding.message
    assert finding.fix.startswith("Probe 6 indices")


def test_a_profile_that_confines_a_node_is_not_blamed_on_variables():
    """The profile of /two lists only 127.0.0.1 as its peer, and that of /one lists the robot too."""
    (finding,) = found(report_of("late/peer-only-loopback"), "localhost-only")
    assert "list 10.99.0.2 among its peers" in finding.fix and "unset" not in finding.fix


def test_the_suspects_on_one_host_are_of_one_host():
    """The host's firewall accepts only lo, so two programs do not hear each other's multicast."""
    (finding,) = found(report_of("late/own-firewall"), "path-broken")
    assert "drops the multicast between its own programs" in words_of(finding)
    assert not any(words in words_of(finding) for words in ("between the hosts", "on the way", "list the peers"))


@pytest.mark.parametrize(("peer", "count"), [(HUB, 1), (BASE, 0)])
def test_two_without_multicast_of_which_neither_lists_the_other(peer, count):
    network = Network()
    options = {"vendor": vendors.CYCLONE, "index": 0, "extra": [(Pid.BUILTIN_ENDPOINT_SET, 0x3F)]}
    a, b = (network.participant(address, **options) for address in (ROBOT, BASE))
    a.announce(*range(0, 30, 3), target=(peer, 7410))
    b.announce(*range(0, 30, 3), target=(HUB, 7410))
    findings = found(network.report(), "initial-peer-range")
    assert [f"list {BASE} as a peer" in finding.fix for finding in findings] == [True] * count
