"""What `--ask-nodes` shows. `tools/record/executors.py` says what happens in each recording."""

import json

import pytest

import rtpslens
from recordings import CAPTURES, alarms, found, path_of, report_of

OUTCOMES = {
    path.name.removesuffix(".outcome.json"): json.loads(path.read_text())
    for path in sorted((CAPTURES / "executors").glob("*.outcome.json"))
}


@pytest.mark.parametrize("name", OUTCOMES)
def test_only_the_node_that_lost_its_work_is_named(name):
    report, outcome = report_of(f"executors/{name}"), OUTCOMES[name]
    named = [f for f in report.findings if f.rule in ("node-not-spinning", "callbacks-slow", "lifecycle-inactive")]
    assert [f.rule for f in named] == ([outcome["cause"]] if outcome["cause"] else [])
    assert all(word in f.message for f in named for word in outcome["mentions"])
    assert set(alarms(report)) <= {outcome["cause"]}


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_calls_of_rtpslens_are_in_no_listing(name):
    assert {call.name for call in rtpslens.read_calls(path_of(f"executors/{name}"))} <= {"/dock"}


def test_an_unanswered_call_is_the_effect_of_a_server_that_is_not_spun():
    (finding,) = report_of("executors/server-not-spun").findings
    assert finding.severity == "warning"
    assert finding.effects[0].startswith("service-unanswered")


def test_a_subscriber_alone_is_no_alarm_since_it_may_spin_another_callback_group():
    (finding,) = report_of("executors/subscriber-not-spun").findings
    assert (finding.severity, finding.lowered_from) == ("info", "warning")


def test_a_wait_of_under_five_seconds_proves_nothing():
    assert not found(rtpslens.analyze(path_of("executors/subscriber-not-spun"), end=4.5), "node-not-spinning")


def test_a_silent_node_that_answers_is_not_suspected_of_not_spinning():
    (finding,) = found(report_of("executors/asked-node-activates-itself"), "publisher-silent")
    assert "It is being spun" in finding.message
    assert "spun" not in finding.fix


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_announcements_of_rtpslens_after_the_last_node_has_left_are_not_taken_for_a_firewall_s_drops(name):
    assert not found(report_of(f"executors/{name}"), "host-firewall")


def test_a_node_that_has_answered_before_is_said_to_have_stopped():
    (finding,) = report_of("executors/subscriber-blocks-later").findings
    assert "ran callbacks until" in finding.message
