"""What holds for every diagnosis, whichever rules there are."""

import json
import random

import pytest

from recordings import CAPTURES, alarms, path_of, report_of, truth_of
from rtpslens import rules
from rtpslens.api import Analysis, sources_of
from rtpslens.model.breaks.base import KINDS
from rtpslens.wire import vendors
from simulation import Network

WRITER, READER = 0x103, 0x104
TRUTHS = {
    name: truth_of(name)
    for name in sorted(str(path.relative_to(CAPTURES)).split(".")[0] for path in CAPTURES.rglob("*.truth.json"))
}
OUTCOMES = {
    f"situations/{path.name.split('.')[0]}": json.loads(path.read_text())
    for path in sorted(CAPTURES.glob("situations/*.outcome.json"))
}
#: The capture holds nothing of the dead topic's writer, or a healthy system could have left the same packets.
UNSEEN = {
    "field/sim-time-without-clock",
    "networks/router-no-peers",
    "situations/isolated-clients",
    "situations/mistyped-peer",
    "situations/reliable-multicast-filtered",
    "situations/two-subnets",
    "interop/type-object-refused-best-effort",
}


def has_dead_topic(truth):
    return any(
        {"failed", "stopped"} & set(allowed) and "ok" not in allowed for allowed in truth.get("status", {}).values()
    )


DEAD = [name for name, truth in TRUTHS.items() if has_dead_topic(truth)]
DEAD += [name for name, outcome in OUTCOMES.items() if outcome["broken"]]
HEALTHY = [name for name, truth in TRUTHS.items() if not (truth["must_find"] or truth["may_find"])]
HEALTHY += [name for name, outcome in OUTCOMES.items() if not outcome["cause"] and not outcome["may_warn"]]
TROUBLED = [name for name in (*TRUTHS, *OUTCOMES) if name not in HEALTHY]


def system_of(name):
    return Analysis(sources_of([path_of(name)])).run().system()


def alarms_without_causes(name):
    others = [rule for rule in rules.all_rules().values() if not isinstance(rule, rules.Cause)]
    found = rules.judge(system_of(name), others)
    return [rule for rule, problem in found if problem.severity != "info" and rule != "capture-loss"]


@pytest.mark.parametrize("name", [name for name in DEAD if name not in UNSEEN])
def test_a_dead_topic_raises_an_alarm_without_any_candidate_cause(name):
    assert alarms_without_causes(name)


@pytest.mark.parametrize("name", [name for name in HEALTHY if name not in DEAD])
def test_a_healthy_system_raises_none_without_any_candidate_cause(name):
    assert alarms_without_causes(name) == []


@pytest.mark.parametrize("name", TROUBLED)
def test_the_order_of_the_rules_changes_nothing_and_no_effect_precedes_its_cause(name):
    def words(found):
        return [(rule, p.severity, p.message, p.fix, p.details, p.effects, p.start, p.end) for rule, p in found]

    system, shuffled = system_of(name), list(rules.all_rules().values())
    random.Random(name).shuffle(shuffled)
    found = rules.judge(system)
    assert words(rules.judge(system, shuffled)) == words(rules.judge(system, shuffled[::-1])) == words(found)
    assert all(problem.start <= at.start for _, problem in found for at in problem.breaks)
    accounted_for = {at for _, problem in found for at in problem.breaks}
    assert all(at in accounted_for for at in system.breaks if at.is_fatal)


def test_no_kind_of_break_can_follow_from_itself():
    def upstream(kind, seen=()):
        assert kind not in seen
        for earlier in KINDS[kind].follows:
            upstream(earlier, (*seen, kind))

    for kind in KINDS:
        upstream(kind)


@pytest.mark.parametrize(
    ("lost", "expected"), [(range(50, 70), ["lease-expired", "sample-loss"]), ((), ["lease-expired"])]
)
def test_an_early_loss_is_no_effect_of_a_late_crash(lost, expected):
    network = Network()
    a = network.participant("10.0.0.1", vendor=vendors.CYCLONE).live(0, 60)
    b = network.participant("10.0.0.2", vendor=vendors.CYCLONE).live(0, 100)
    a.endpoint(0.1, WRITER, "t", to=b)
    b.endpoint(0.1, READER, "t", to=a, reliable=False)
    for sn in range(5, 600):
        if sn not in lost:
            a.send(sn / 10, a.data(WRITER, sn), to=b, user=True)
    assert alarms(network.report()) == expected


def test_a_break_with_no_cause_says_what_is_ruled_out_and_what_is_left():
    others = [rule for name, rule in rules.all_rules().items() if name != "overlapping-subnets"]
    ((rule, problem),) = rules.judge(system_of("field/sensor-in-same-subnet"), others)
    assert (rule, problem.severity) == ("path-broken", "warning")
    details = "\n".join(problem.details)
    assert "Ruled out: a firewall" in details and "do not get back" in details and "no route" in details
    assert "ip route get" in problem.fix and "--firewall" not in problem.fix


def test_a_server_whose_replies_are_on_the_wire_is_not_said_to_be_unspun():
    others = [rule for name, rule in rules.all_rules().items() if name != "service-rmw-mismatch"]
    found = [each for each in rules.judge(system_of("ros2-cyclone/fast-calls-cyclone"), others) if each[1].breaks]
    ((rule, problem),) = found
    assert rule == "path-broken" and "spun" not in problem.fix and "RMW" in problem.fix


@pytest.mark.parametrize(
    ("name", "topic", "stage"),
    [
        ("field/message-grew", "rt/fmu/out/velocity", "use"),
        ("field/lifespan-clock-behind", "rt/odom", "use"),
        ("field/published-before-match", "rt/command", "use"),
        ("ros2-cyclone/wrong-interface-on-robot", "rt/odom", "reach"),
    ],
)
def test_a_topic_fails_where_its_samples_are_of_no_use_or_its_participants_never_meet(name, topic, stage):
    (row,) = (row for row in report_of(name).topics if row.name == topic)
    assert (row.status, row.paths[0].stage, row.paths[0].stages[stage]) == ("failed", stage, "refuted")
    assert f"See {alarms(report_of(name))[0]}" in row.steps[-1].text


def test_a_flow_on_demand_has_stopped_if_its_node_answers_no_call_either():
    statuses = {row.name: row.status for row in report_of("gate/deadlock").topics}
    assert (statuses["rt/cmd_vel"], statuses["rt/odom"]) == ("stopped", "ok")
