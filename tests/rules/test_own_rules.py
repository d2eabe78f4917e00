"""Rules that a user adds, from a file or from an installed package."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from recordings import alarms, analyzed, frames_of, path_of
from rtpslens import rules
from rtpslens.rules import registry

MANUAL = (Path(__file__).parents[2] / "docs/own-rules.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def no_added_rules(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})
    yield
    registry.loaded_files.clear()


@pytest.fixture
def example(tmp_path):
    (tmp_path / "site_rules.py").write_text(EXAMPLE)
    return tmp_path / "site_rules.py"


def test_the_manuals_example_in_a_report_and_in_the_list_of_rules(run, example):
    report = json.loads(run("analyze", path_of("healthy"), "--rules", example, "--format", "json").stdout)
    assert {finding["rule"] for finding in report["findings"]} == {"outside-the-fleet"}
    assert "The lidar's driver reports" in run("rules", "--rules", example).stdout


def test_it_fails_the_gate_in_each_worker_process(example):
    captures = [path_of("healthy"), path_of("ipv6")]
    command = [sys.executable, "-m", "rtpslens", "check", *captures, "--rules", example, "--fail-on", "warning"]
    done = subprocess.run([*command, "--format", "json"], capture_output=True, text=True, cwd=example.parent)
    assert ["outside-the-fleet" in str(case["failures"]) for case in json.loads(done.stdout)["cases"]] == [True, True]


def test_an_entry_point_adds_rules(example):
    folder = example.parent / "site_rules-1.0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text("Metadata-Version: 2.1\nName: site-rules\nVersion: 1.0\n")
    (folder / "entry_points.txt").write_text("[rtpslens.rules]\nsite = site_rules:RULES\n")
    environment = {**os.environ, "PYTHONPATH": str(example.parent)}
    command = [sys.executable, "-m", "rtpslens", "analyze", path_of("healthy")]
    assert "outside-the-fleet" in subprocess.run(command, capture_output=True, text=True, env=environment).stdout


def blames_the_writer(system):
    writer = next(each for each in system.endpoints if each.topic == "rt/robot1/scan" and each.kind == "writer")
    yield rules.Problem("error", [writer], [writer.seen.frame], "The motor stalled.", "Clean it.", culprits=[writer])


@pytest.mark.parametrize(
    ("name", "against", "expected"),
    [
        ("ros2/publisher-stops", None, ["lidar-fault"]),
        ("ros2/publisher-stops", rules.Evidence(1, "it spins"), ["topic-stopped"]),
        ("ros2/stale-stamps", None, []),
    ],
)
def test_a_cause_is_an_alarm_only_for_a_break_that_does_not_refute_it(name, against, expected):
    rules.add(rules.Cause("lidar-fault", "", blames_the_writer, ("ceased",), lambda system, at: against))
    assert alarms(analyzed(frames_of(name))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("RULES = [", "SyntaxError"),
        ("import no_such_module", "no_such_module"),
        ("rules = []", "no list named RULES"),
        ("RULES = [print]", "is no rule"),
        ("from rtpslens.rules import *\nRULES = [Check('My Rule', '', print)]", "lower-case"),
        ("from rtpslens.rules import *\nRULES = [Check('sample-loss', '', print)]", "of its own"),
        ("from rtpslens.rules import *\nRULES = [Cause('x', '', print, ('stopped',))]", "the kinds of break are"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(run, tmp_path, text, message):
    (tmp_path / "faulty.py").write_text(text)
    result = run("analyze", path_of("healthy"), "--rules", tmp_path / "faulty.py")
    assert result.exit_code == 2 and message in result.stderr
