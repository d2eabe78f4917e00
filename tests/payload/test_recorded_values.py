"""`echo` and `types` on real traffic, against what the programs wrote."""

import json
import re
import shutil
import subprocess

import pytest

from recordings import CAPTURES, frames_of, path_of, pcap, truth_of
from rtpslens.payload.comparison import differences
from rtpslens.payload.files import Definitions

NAMES = sorted(
    f"{folder}/{path.stem}" for folder in ("dds", "interop", "vendors") for path in (CAPTURES / folder).glob("*.idl")
)
ON_THE_WIRE = [name for name in NAMES if truth_of(name)["types_on_wire"]]


def echoed(run, name, *options):
    result = run("echo", path_of(name), "--format", "json", *options)
    assert result.exit_code == 0
    return [json.loads(line) for line in result.stdout.splitlines()]


def plain(value, unsigned=()):
    """Return a value without its absent members, and with the members named in `unsigned` as octets."""
    if isinstance(value, dict):
        present = {name: each for name, each in value.items() if each is not None}
        return {name: each % 256 if name in unsigned else plain(each, unsigned) for name, each in present.items()}
    return [plain(each, unsigned) for each in value] if isinstance(value, list) else value


def assert_as_written(rows, written, unsigned=()):
    assert len(rows) >= len(written) > 0
    for row, expected in zip(rows, written, strict=False):
        part = "value" if expected["kind"] == "write" else "key"
        assert (row["kind"], plain(row[part])) == (expected["kind"], plain(expected[part], unsigned))


@pytest.mark.parametrize("name", NAMES)
def test_values_and_keys_by_the_programs_idl(run, name):
    rows = echoed(run, name, "--msg-path", CAPTURES / f"{name}.idl")
    for topic, written in truth_of(name)["values"].items():
        assert_as_written([row for row in rows if row["topic"] == topic], written)


@pytest.mark.parametrize("name", ON_THE_WIRE)
def test_values_and_keys_by_the_types_on_the_wire(run, name):
    rows, truth = echoed(run, name), truth_of(name)
    # Connext 6 describes an int8 as an octet.
    unsigned = re.findall(r"\bint8 (\w+)", (CAPTURES / f"{name}.idl").read_text()) if "connext" in name else ()
    for topic in truth["types_on_wire"]:
        assert_as_written([row for row in rows if row["topic"] == topic], truth["values"][topic], unsigned)


@pytest.mark.parametrize("name", ON_THE_WIRE)
def test_printed_idl_means_what_the_programs_idl_does(run, tmp_path, name):
    run("types", path_of(name), "-o", tmp_path / "printed.idl")
    printed, original = Definitions([tmp_path / "printed.idl"]), Definitions([CAPTURES / f"{name}.idl"])
    type_names = re.findall(r"// Type (plant::\w+|ShapeType)", (tmp_path / "printed.idl").read_text())
    assert type_names
    for type_name in type_names:
        found = differences(next(printed.find(type_name)).type, next(original.find(type_name)).type)
        assert [each.text for each in found if each.moves_bytes] == []


@pytest.mark.skipif(not shutil.which("idlc"), reason="needs Cyclone's idlc")
@pytest.mark.parametrize(
    "name",
    ["dds/types-connext-typecode", "dds/types-cyclone-typeof", "dds/evolve-cyclone-cyclone", "dds/evolve-fast3-fast3"],
)
def test_cyclones_compiler_accepts_the_printed_idl(run, tmp_path, name):
    run("types", path_of(name), "-o", tmp_path / "printed.idl")
    compiled = subprocess.run(["idlc", "printed.idl"], cwd=tmp_path, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
    assert "plant_" in (tmp_path / "printed.h").read_text()


def test_types_shows_how_two_sides_differ(run):
    text = run("types", path_of("dds/evolve-connext-connext"), "AppendRetyped").stdout
    assert "member level is double for the writer and string<8> for the reader (not assignable)" in text
    assert "from the Connext TypeObject in its announcement" in text and "Same" not in text


def test_a_minimal_type_shows_members_by_id(run):
    first, *_ = echoed(run, "dds/evolve-cyclone-cyclone", "--topic", "MutableReordered")
    assert list(first["value"]) == ["id_1", "id_2", "id_3"]


def test_a_type_that_is_not_described_says_how_to_get_it(run):
    name = "dds/types-fast3-fast3-xcdr2"
    assert "--ask" in run("types", path_of(name)).stderr
    first, *_ = echoed(run, name)
    assert first["value"] is None and "--msg-path" in first["error"] and first["payload"].startswith("0007")


def test_another_programs_idl_gives_no_values(run):
    rows = echoed(run, "dds/types-fast3-fast3-xcdr2", "--msg-path", CAPTURES / "dds/types-cyclone-typeof.idl")
    writes = [row for row in rows if row["kind"] == "write" and row["topic"] in ("ValveTopic", "AlarmTopic")]
    assert writes and all(row["value"] is None and "does not fit" in row["error"] for row in writes)


def test_a_file_that_the_announced_type_refutes_is_not_used(run):
    name = "dds/types-connext-connext-xcdr1"
    assert echoed(run, name, "--topic", "PumpTopic", "--msg-path", CAPTURES / "dds/types-connext-typecode.idl") == (
        echoed(run, name, "--topic", "PumpTopic")
    )


def test_one_instance_can_be_followed_through_batches_and_to_its_dispose(run):
    batched = echoed(run, "dds/connext-batching", "--topic", "Batched", "--key", "id=1")
    assert [row["value"]["n"] for row in batched] == list(range(1, 100, 4))
    rows = echoed(run, "dds/types-connext-connext-xcdr2", "-Y", 'dds.key.site == "cedar-7" && !dds.message')
    assert [(row["kind"], row["key"]) for row in rows] == [("dispose", {"site": "cedar-7", "unit": 1387})]


def test_instances_are_listed_with_their_states(run):
    name = "dds/types-fast3-fast3-xcdr1"
    rows = echoed(run, name, "--instances", "--topic", "ValveTopic", "--msg-path", CAPTURES / f"{name}.idl")
    assert [(row["key"]["site"], row["state"], row["samples"]) for row in rows] == [
        ("reed-7", "disposed", 3),
        ("quartz é", "no writers", 3),
    ]


@pytest.mark.parametrize(
    ("test", "numbers"),
    [
        ("dds.data.track[1].x == -364.25", [1]),
        ("dds.data.rows[-1][0] == 1543085172", [1]),
        ("dds.data.unit * 2 + 1 == 2775 && dds.data.reading.at.q == 142", [1]),
        ('abs(dds.data.limit) == 874.5 && upper(dds.data.site) == "CEDAR-7"', [1]),
        ("dds.data.unit - rtps.sm.seqNumber == 1384", [3]),
        ("dds.data.site[0:4] == 74:61:72:6e", [2, 4, 6]),
    ],
)
def test_members_take_indices_arithmetic_and_functions(run, test, numbers):
    assert [row["sn"] for row in echoed(run, "dds/types-connext-connext-xcdr2", "-Y", test)] == numbers


def test_the_tree_shows_members_and_descriptions(run):
    tree = run("packets", path_of("dds/types-cyclone-typeof"), "-V").stdout
    for line in ("Type lookup: TypeLookup reply", "name: plant::Pump", "Complete type: f2", "Sample: plant::Valve"):
        assert line in tree
    assert "IDL:   @final struct Pump {" in run("packets", path_of("dds/types-connext-typecode"), "-V").stdout


def test_ros_messages_decode_and_a_wide_string_does_with_its_definition(run, tmp_path):
    (folder := tmp_path / "test_msgs" / "msg").mkdir(parents=True)
    defaults = "".join(f"wstring wstring_value_default{number}\n" for number in (1, 2, 3))
    (folder / "WStrings.msg").write_text(
        f"wstring wstring_value\n{defaults}wstring[3] array_of_wstrings\n"
        "wstring[<=3] bounded_sequence_of_wstrings\nwstring[] unbounded_sequence_of_wstrings\n"
    )
    rows = echoed(run, "ros2/healthy-kilted", "--msg-path", tmp_path)
    assert len(rows) > 2000 and [row["error"] for row in rows if "error" in row] == []
    assert {row["value"]["wstring_value"] for row in rows if row["topic"] == "rt/robot2/label"} == {"Grüße ハロー"}


@pytest.mark.parametrize(
    ("test", "message"),
    [("dds.data.mode == MAPEL", "it has JADE, MAPLE, EMBER and HERON"), ('dds.data.pos.x > "far"', "is a number")],
)
def test_a_member_cannot_be_compared_with_what_it_cannot_be(run, test, message):
    result = run("packets", path_of("dds/types-connext-connext-xcdr2"), "-Y", test)
    assert result.exit_code == 2 and message in result.stderr


def test_the_tree_of_a_message_with_no_members(run):
    tree = run("packets", path_of("ros2/service-never"), "-Y", "frame.number == 586", "-V").stdout
    assert tree.rstrip().count("ROS 2 message: std_srvs/srv/Trigger_Request") == 1 and "structure_needs" not in tree


def test_names_from_a_capture_stay_text(run):
    hostile = pcap(frames_of("dds/types-connext-typecode")).replace(b"p_int16", b"\x1b[2J\n};")
    for command in (("echo", "-"), ("types", "-"), ("packets", "-", "-V")):
        result = run(*command, stdin=hostile)
        assert result.exit_code == 0 and "2J" in result.stdout and "\x1b" not in result.stdout
