"""The cost of a refresh follows what changed, and the events are those that whole judgements give."""

import pytest

from recordings import path_of
from rtpslens.gate.settings import Expectations, Settings
from rtpslens.watch import judging
from simulation import Network
from watching import READER, WRITER, faults, watched

PAIRS, IDLE_ENDPOINTS, SECONDS = 6, 100, 70
#: By then the engine no longer waits for the answers of discovery.
SETTLED = 16


def fleet(is_sent=lambda time: True, is_lost=lambda sn: False):
    """Each driver sends a topic to its viewer. The arguments are about the first, which sends at 10 Hz."""
    network = Network()
    members = []
    for number in range(PAIRS):
        driver = network.participant("10.0.0.1", name=f"driver{number}").announce(0, 0.1).live(0.5, SECONDS, 2)
        viewer = network.participant("10.0.0.2", name=f"viewer{number}").announce(0, 0.1).live(0.7, SECONDS, 2)
        members += [driver, viewer]
        driver.endpoint(0.2, WRITER, f"scan{number}", to=viewer, reliable=False)
        viewer.endpoint(0.2, READER, f"scan{number}", to=driver, reliable=False)
        for idle in range(2, 2 + IDLE_ENDPOINTS):
            driver.endpoint(0.3, idle << 8 | 3, f"idle{number}/{idle}", to=viewer)
        times = (0.5 + step / 10 for step in range(0, SECONDS * 10 - 5, 10 if number else 1))
        for sn, time in enumerate((time for time in times if number or is_sent(time)), 1):
            if number or not is_lost(sn):
                driver.send(time, driver.data(WRITER, sn), to=viewer, user=True)
    for member in members:
        for peer in members:
            if peer is not member:
                member.announce(0.15, to=peer)
    return network


@pytest.fixture
def judged(monkeypatch):
    """How many participants each judgement after the start covers. The one at the end of the capture is left out."""
    sizes, judge = [], judging.Judge._judge

    def spy(self, window, *arguments):
        if SETTLED < window.system().seconds(window.scanner.now) < SECONDS - 1:
            sizes.append(len(window.system().participants))
        return judge(self, window, *arguments)

    monkeypatch.setattr(judging.Judge, "_judge", spy)
    monkeypatch.setattr(judging, "ENDPOINTS_AT_REST", 1)
    return sizes


def test_nothing_is_judged_while_nothing_changes(judged):
    assert not faults(watched(fleet()))
    assert judged == []


def test_a_pause_is_told_at_once_from_its_writer_and_reader_alone(judged):
    (event,) = faults(watched(fleet(lambda time: not 40 < time < 41)))
    assert "driver0" in event.message and event.time <= 43
    assert set(judged) == {2}


@pytest.mark.parametrize(
    ("fault", "rule", "evident"),
    [
        ({"is_sent": lambda time: time < 40}, "topic-stopped", 43),
        ({"is_sent": lambda time: time < 40 or round(time * 10) % 4 == 0}, "rate-changed", 43),
        ({"is_lost": lambda sn: sn > 400 and sn % 3 == 0}, "sample-loss", 43),
    ],
)
def test_a_lasting_fault_has_the_whole_system_judged_only_for_its_news(judged, monkeypatch, fault, rule, evident):
    network = fleet(**fault)
    events = faults(watched(network))
    assert [event.rule for event in events] == [rule] and events[0].time <= evident + 2
    assert 1 <= judged.count(2 * PAIRS) <= 2 < judged.count(2)
    monkeypatch.setattr(judging.Judge, "_has_rested", lambda *_: True)
    monkeypatch.setattr(judging._Budget, "spend", lambda *_: True)
    assert events == faults(watched(network))


def test_endless_change_stays_within_the_budget(judged, monkeypatch):
    monkeypatch.setattr(judging, "MOST_ENDPOINTS", PAIRS * IDLE_ENDPOINTS // 5)
    network = fleet()
    restless = network.participant("10.0.0.1", name="restless").live(0, SECONDS)
    for second in range(SECONDS):
        restless.endpoint(second + 0.5, (second + 1) << 8 | 3, f"topic{second}")
    watched(network)
    assert 8 <= len(judged) <= (SECONDS - SETTLED) / 5


def test_a_limit_is_held_to_in_each_second():
    settings = Settings(expect=Expectations(max_gap={"scan0": 0.3}))
    (event,) = faults(watched(fleet(lambda time: not 40 < time < 40.5), settings))
    assert event.rule == "expectation-failed" and event.time <= 42.5


@pytest.mark.parametrize("name", ["ros2/hiccups", "ros2/service-never", "ros2/action-aborted", "ros2/kill9"])
def test_the_counters_show_each_fault_of_real_nodes(name, monkeypatch):
    def told():
        return [(event.time, event.state, event.rule) for event in watched(path_of(name))]

    monkeypatch.setattr(judging.Judge, "_has_rested", lambda *_: True)
    always = told()
    monkeypatch.setattr(judging.Judge, "_has_rested", lambda *_: False)
    assert told() == always
