"""A rule is loaded only if it can find something, and that changes no finding."""

import pytest

from recordings import CAPTURES
from rtpslens import rules
from rtpslens.api import Analysis, sources_of
from rtpslens.rules.registry import SYMPTOM_KINDS, rules_for


def system_of(path):
    return Analysis(sources_of([path])).run().system()


def test_each_symptom_is_listed_with_its_own_kinds():
    symptoms = [rule for rule in rules.all_rules().values() if isinstance(rule, rules.Symptom) and rule.kinds]
    assert {rule.name: set(rule.kinds) for rule in symptoms if rule.name in rules.RULES} == SYMPTOM_KINDS


def test_plain_dds_with_no_break_needs_no_rule_on_ros_and_no_symptom():
    chosen = rules_for(system_of(CAPTURES / "id-reuse.pcap"))
    assert "participant-id-reused" in chosen
    assert chosen.keys().isdisjoint((*rules.STAGES["ros"], *SYMPTOM_KINDS))


@pytest.mark.parametrize("path", sorted(CAPTURES.rglob("*.pcap*")), ids=lambda path: path.name)
def test_the_rules_that_are_left_out_would_find_nothing(path):
    system = system_of(path)
    chosen, every = (rules.judge(system, given) for given in (None, rules.all_rules().values()))
    assert [(rule, problem.message) for rule, problem in chosen] == [(rule, problem.message) for rule, problem in every]
