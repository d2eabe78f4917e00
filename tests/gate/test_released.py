"""The files in `released/` are as version 0.1.0 wrote or read them, and those in its folders as later versions did.

They must go on working unchanged.
"""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from recordings import path_of
from rtpslens import Report

RELEASED = Path(__file__).with_name("released")
each_release = pytest.mark.parametrize(
    "folder", [RELEASED, RELEASED / "0.2.1", RELEASED / "0.3.0"], ids=["0.1.0", "0.2.1", "0.3.0"]
)


@each_release
@pytest.mark.parametrize("name", ["ros2/healthy-kilted", "ros2/onehost-kilted", "faults/serial-a", "unnamed-fleet"])
def test_a_baseline_passes_and_can_be_updated(run, folder, name):
    shutil.copy(folder / f"{Path(name).name}.baseline.toml", "b.toml")
    lacks_behaviour = "version = 3" not in Path("b.toml").read_text()
    assert ("--update would add" in run("check", path_of(name), "--baseline", "b.toml").stdout) == lacks_behaviour
    for arguments in ([], ["--update"], []):
        result = run("check", path_of(name), "--baseline", "b.toml", "--fail-on", "warning", *arguments)
        assert result.exit_code == 0 and "recorded" not in result.stdout, result.stdout
    assert "version = 3" in Path("b.toml").read_text()


def test_the_settings_are_met(run):
    result = run("check", path_of("scenarios/ros-nodes"), "--config", RELEASED / "rtpslens.toml", "--format", "json")
    (case,) = json.loads(result.stdout)["cases"]
    assert (case["status"], len(case["expectations"])) == ("passed", 9)


def fields(value, path=""):
    if isinstance(value, dict):
        return {path} | {field for key, inner in value.items() for field in fields(inner, f"{path}.{key}")}
    return {path}.union(*(fields(inner, path) for inner in value)) if isinstance(value, list) else {path}


@each_release
def test_a_report_decodes_and_a_new_one_has_all_its_fields(run, folder):
    stored = (folder / "lossy-link.report.json").read_text()
    assert fields(json.loads(msgspec.json.decode(stored, type=Report).to_json())) >= fields(json.loads(stored))
    fresh = json.loads(run("analyze", path_of("lossy-link"), "--format", "json").stdout)
    assert fresh["schema"] == 1 and fields(fresh) >= fields(json.loads(stored))


def test_a_baseline_of_opensplice_opens_although_it_is_no_toml_and_holds_its_services(run):
    baseline = RELEASED / "0.2.1/opensplice-types.baseline.toml"
    assert "latency_budget = none" in baseline.read_text()
    assert run("check", path_of("vendors/opensplice-types"), "--baseline", baseline).exit_code == 0
    assert "Pumps is gone" in run("check", path_of("vendors/opensplice-healthy"), "--baseline", baseline).stdout


def test_a_vendor_that_has_got_a_name_since_is_no_change(run):
    text = (RELEASED / "0.2.1/unnamed-fleet.baseline.toml").read_text()
    Path("b.toml").write_text(unnamed := text.replace('"Cyclone DDS"', '"vendor 0110"'))
    assert unnamed != text and run("check", path_of("unnamed-fleet"), "--baseline", "b.toml").exit_code == 0
