"""Definitions from files: IDL, ROS 2 workspaces, and their faults."""

import json
import struct

import pytest

from recordings import path_of, pcap
from rtpslens import InputError
from rtpslens.payload import standard, types
from rtpslens.payload.announced.ros_descriptions import type_hash
from rtpslens.payload.files import Definitions
from rtpslens.wire import Pid
from simulation import Network

STATUS = 'int32 LIMIT = 10\nstring HELLO = "a # b"\nint32 code  # a code\nfloat32 level 1.5\nstring note "all good"\n'
STALE = "float32 level\nint32 code\nstring note\n"


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
    return folder


def members(folder, files, name="m::T"):
    kind = next(Definitions([written(folder, files)]).find(name)).type
    return [
        f"{'@key ' if each.key else ''}{types.spelling(each.type)} {each.name} {each.id}" for each in kind.all_members
    ]


def test_includes_macros_constants_typedefs_and_annotations(tmp_path):
    files = {
        "common/base.idl": """#ifndef BASE
            #define BASE
            #define SIZE (1 << 2)
            module m { const long N = SIZE * 2 - 0x1; typedef sequence<sequence<unsigned long long, N>> Rows;
              struct Base { @key @id(010) long _long; }; };
            #endif""",
        "app/t.idl": """#include "common/base.idl"
            #include <common/base.idl>
            #include "not_needed.idl"
            @annotation Unit { string value default "m"; };
            module m {
              interface Service { void call(in long x) raises (Oops); };
              /* a comment
                 with // and " in it */
              @topic @verbatim(language="c", text="a" "\\"; {") struct T : ::m::Base {
                Rows rows; @key(FALSE) @range(min=-1.5e3, max=N) float a, b[2][N];
              #if defined(BASE) && !OTHER
                @hashid("types") wstring<N> map;
              #else
                wrong wrong;
              #endif
              };
            };""",
    }
    assert members(tmp_path, files) == [
        "@key int32 long 8",
        "sequence<sequence<uint64, 7>> rows 9",
        "float a 10",
        "float[2][7] b 11",
        f"wstring<7> map {0x02804AD1}",
    ]


@pytest.mark.parametrize(
    "idl",
    [
        "module m { struct T { long id; //@key\n long n; }; //@Extensibility MUTABLE_EXTENSIBILITY\n };",
        "module m { struct T { long id; long n; };\n#pragma keylist T id\n };",
        '\ufeffmodule m {\r\n struct T {\r\n long\u00a0id; long n; }; };\r\n#pragma DCPS_DATA_KEY "m::T id"\r\n',
    ],
)
def test_older_ways_to_mark_a_key(tmp_path, idl):
    assert members(tmp_path, {"t.idl": idl}) == ["@key int32 id 0", "int32 n 1"]


def test_a_type_that_is_registered_without_its_modules(tmp_path):
    assert members(tmp_path, {"t.idl": "module a { module b { struct T { long n; }; }; };"}, "T") == ["int32 n 0"]


@pytest.mark.parametrize(
    ("idl", "message"),
    [
        ("struct T {\n long a\n long b; };", "t.idl, line 3: 'long' is not expected here; is a ; missing"),
        ("struct T {\n\n Other a; };", "t.idl, line 3: Other is not declared"),
        ('#include "gone.idl"\nstruct T { Other a; };', "the included gone.idl was not found"),
        ("#include \u201cx.idl\u201d\nstruct T { Other a; };", "x.idl"),
        ('#include "bad.inc"\nstruct T { long a; };', "bad.inc, line 2"),
        ("struct T { long a[0]; };", "line 1: 0 is not a whole number from 1"),
        ("const long N = 1 / 0; struct T { long a; };", "has no value"),
        ("const string S = \u201ca\u201d; struct T { long a; };", "curly quote"),
        ("struct T { long a;", "ends in the middle"),
        ("struct U; struct T { U u; };", "U is declared, and never defined"),
        ("struct T { long a; long a; };", "two members of T have one name"),
        (f"const long N = {'-(' * 900}1{')' * 900}; struct T {{ long a; }};", "nest too deeply"),
        ("#define A x x x x x x x x\n" + "#define A A A A A A A A A\n" * 9 + "struct T { long a; };", "longer than"),
    ],
)
def test_an_error_names_its_file_and_line(tmp_path, idl, message):
    with pytest.raises(InputError, match=message):
        members(tmp_path, {"t.idl": idl, "bad.inc": "\nstruct 5;"}, "T")


def code_in_custom(run, *options):
    result = run("packets", path_of("faults/custom"), "-Y", "ros.msg.code", "-Tfields", "-eros.msg.code", *options)
    return result.exit_code, set(result.stdout.split()), result.stderr


def test_a_stale_copy_that_colcon_ignores_does_not_count(run, tmp_path):
    files = {"my_msgs/msg/Status.msg": STATUS, "zz_old/my_msgs/msg/Status.msg": STALE, "zz_old/COLCON_IGNORE": ""}
    assert code_in_custom(run, "--msg-path", written(tmp_path, files)) == (0, {"7"}, "")
    (tmp_path / "zz_old/COLCON_IGNORE").unlink()
    status, _, message = code_in_custom(run, "--msg-path", tmp_path)
    assert status == 2 and "zz_old/my_msgs/msg/Status.msg define my_msgs/msg/Status differently" in message


def test_a_file_that_is_not_needed_does_no_harm(run, tmp_path):
    files = {"my_msgs/msg/Status.msg": STATUS, "my_msgs/msg/Bad.msg": "?", "U.idl": "union U {", "x/Odd.idl": "\0"}
    assert code_in_custom(run, "--msg-path", written(tmp_path, files)) == (0, {"7"}, "")


def test_a_sourced_workspace_needs_no_option_and_its_overlay_wins(run, tmp_path, monkeypatch):
    written(tmp_path, {"overlay/share/my_msgs/msg/Status.msg": STATUS, "under/share/my_msgs/msg/Status.msg": STALE})
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/overlay:{tmp_path}/under")
    assert code_in_custom(run) == (0, {"7"}, "")
    assert "overlay/share/my_msgs/msg/Status.msg" in run("types", path_of("faults/custom")).stdout


def test_the_hash_of_a_type_is_the_one_that_ros_announces():
    announced = "RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18"
    assert type_hash(standard.message_type("std_msgs/msg/String")) == announced


@pytest.mark.parametrize(("text", "value"), [(STATUS, {"code": 7, "level": 0, "note": ""}), (STALE, None)])
def test_a_definition_of_the_same_size_and_another_hash_gives_no_values(run, tmp_path, text, value):
    true_type = next(Definitions([written(tmp_path / "a", {"p/msg/S.msg": STATUS})]).find("p::msg::dds_::S_")).type
    network = Network()
    robot = network.participant("10.0.0.1").announce(0)
    hashed = [(Pid.USER_DATA, f"typehash={type_hash(true_type)};".encode())]
    robot.endpoint(0, 0x103, "rt/s", type_name="p::msg::dds_::S_", extra=hashed)
    robot.send(1, robot.data(0x103, 1, b"\0\1\0\0" + struct.pack("<ifIB", 7, 0, 1, 0)))
    folder = written(tmp_path / "b", {"p/msg/S.msg": text})
    result = run("echo", "-", "--format", "json", "--msg-path", folder, stdin=pcap(network.capture()))
    assert json.loads(result.stdout)["value"] == value
    assert ("its hash is not the announced one" in result.stderr) == (value is None)


def test_a_float32_equals_its_shortest_decimal(run):
    result = run("packets", path_of("faults/float32"), "-Y", "ros.msg.data == 0.1", "-Tfields", "-eros.msg.data")
    assert result.stdout == "0.1\n"


@pytest.mark.parametrize("command", ["packets", "echo"])
@pytest.mark.parametrize("is_piped", [False, True])
def test_a_misspelt_member_is_an_error_and_one_of_an_absent_standard_type_is_not(run, command, is_piped):
    path = path_of("faults/float32")
    capture = {"stdin": path.read_bytes()} if is_piped else {}
    result = run(command, "-" if is_piped else path, "-Y", "ros.msg.dta == 0.1", **capture)
    assert result.exit_code == 2 and "did you mean ros.msg.data?" in result.stderr
    assert run(command, "-" if is_piped else path, "-Y", "ros.msg.level >= 30", **capture).exit_code == 0
