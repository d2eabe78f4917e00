"""Definitions from files: IDL, ROS 2 workspaces, and their faults."""

import json
import struct

import pytest

from recordings import path_of, pcap
from rtpslens import InputError
from rtpslens.payload import standard, types
from rtpslens.payload.announced.ros_descriptions import type_hash
from rtpslens.payload.decoder import Decoder
from rtpslens.payload.files import Definitions, Unknown
from rtpslens.payload.keys import Keys, key_of
from rtpslens.wire import Pid, vendors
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
        'module m {\n#pragma DCPS_DATA_KEY "m::T id"\n struct T { long id; long n; }; };',
        "module m { struct T { long id; //@ID 0\n //@Key\n long n; }; };",
        '\ufeffmodule m {\r\n struct T {\r\n long\u00a0id; long n; }; };\r\n#pragma DCPS_DATA_KEY "m::T id"\r\n',
    ],
)
def test_older_ways_to_mark_a_key(tmp_path, idl):
    assert members(tmp_path, {"t.idl": idl}) == ["@key int32 id 0", "int32 n 1"]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("defined(A) && (defined(B) || defined(C))", False),
        ("!(defined(A) || defined C)", False),
        ("VERSION >= 2 && VERSION < (1 << 2)", True),
        ("TWICE(VERSION) == 6", True),
        ("ALIAS", True),
        ("ZERO || UNSET", False),
        ("0x10 & 16 ? C + 1 : 0", True),
    ],
)
def test_conditions_are_those_of_c(tmp_path, condition, holds):
    macros = "#define C\n#define ALIAS VERSION\n#define VERSION (3)\n#define TWICE(x) (2 * x)\n#define ZERO (0)\n"
    idl = f"{macros}struct T {{\n#if {condition}\n long yes;\n#else\n long no;\n#endif\n}};"
    assert members(tmp_path, {"t.idl": idl}, "T") == [f"int32 {'yes' if holds else 'no'} 0"]


@pytest.mark.parametrize(
    "unneeded",
    [
        "interface X; typedef sequence<X> Xs; struct Holder { Xs xs; Object o; any a; };",
        "local interface X : Y { readonly attribute long a; exception E { long b; }; void f(in long a) raises (E); };",
        "valuetype V { public long a; }; native N; component C { provides X x; };",
        "union U; union U switch (long) { case 1: long a; }; struct Never;",
        "const long N = 1 / 0; enum E { @value(oops) A }; struct Typo { lng a; }; struct Unfinished { long };",
    ],
)
def test_what_a_type_does_not_need_does_not_stop_it(tmp_path, unneeded):
    assert members(tmp_path, {"t.idl": f"module m {{ {unneeded} struct T {{ long n; }}; }};"}) == ["int32 n 0"]
    assert next(Definitions([tmp_path / "t.idl"]).find("m::T"))


@pytest.mark.parametrize(
    ("idl", "expected"),
    [
        ("interface m { void f(); struct T { long n; }; };", "int32 n 0"),
        ("module m { struct T { struct In { long a; } n; }; };", "m::T::In n 0"),
        ("module m { struct T { Sequence<long> n; }; };", "sequence<int32> n 0"),
        ("#include <tao/OctetSeq.pidl>\nmodule m { struct T { CORBA::OctetSeq n; }; };", "sequence<octet> n 0"),
        ("module m { typedef fixed<6, 3> F; struct T { F n; }; };", "octet[4] n 0"),
        ("module m { typedef long A @try_construct(TRIM)[2]; struct T { m :: A n; }; };", "int32[2] n 0"),
        (r"module m { struct T { long n['\x1' + '\?' - '\77' + '\n']; }; };", "int32[11] n 0"),
        ("@autoid(HASH) module m { struct T { long types; }; };", f"int32 types {0x02804AD1}"),
        ("#define TOPIC(name) struct name { long n; }\nmodule m { TOPIC(T); };", "int32 n 0"),
        ('module a {\n#include "t.inc"\n};\nmodule m {\n#include "t.inc"\nstruct T { In n; }; };', "m::In n 0"),
        ('#include "deep.idl"\nmodule m { struct T { Deep n; }; };', "Deep n 0"),
        ("module m { struct T { long n; // a form feed \f is no line end\n }; }; /* never closed", "int32 n 0"),
    ],
)
def test_forms_that_the_vendors_compilers_take(tmp_path, idl, expected):
    files = {"t.idl": idl, "t.inc": "struct In { long a; };", "some/where/deep.idl": "struct Deep { long a; };"}
    assert members(tmp_path, files) == [expected]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [("h.id", {"h": {"id": 1}}), ("ids[1]", {"ids[1]": 4}), ("hs[0].seq h.id", {"h": {"id": 1}, "hs[0]": {"seq": 6}})],
)
def test_a_key_is_just_the_part_that_its_pragma_names(tmp_path, keys, expected):
    idl = f"struct H {{ long id; long seq; }}; struct T {{ H h; long ids[2]; H hs[1]; }};\n#pragma keylist T {keys}"
    kind = next(Definitions([written(tmp_path, {"t.idl": idl})]).find("T")).type
    found = Keys(kind, vendors.of(vendors.OPENDDS).encoding)
    value = Decoder(kind, vendors.of(vendors.OPENDDS).encoding).decode(
        b"\0\1\0\0" + struct.pack("<6i", *range(1, 7)), found.wanted
    )
    assert found.of_value(value, None) == expected
    assert key_of(expected, found.type) == expected


def test_a_file_is_read_as_the_compiler_of_the_writer_s_vendor_reads_it(tmp_path):
    shared = (
        "struct T {\n#ifdef __IDLC__\nlong cyclone;\n#elif __OPENDDS_IDL\nlong opendds;\n#else\nlong other;\n#endif\n};"
    )
    with_c = "#if defined(__IDLC__)\nstruct C { long n; };\n#else\nint *f(void) { return 0; }\n#endif"
    definitions = Definitions([written(tmp_path, {"t.idl": shared, "c.idl": with_c})])
    found = [next(definitions.find("T", vendor)) for vendor in (vendors.CYCLONE, vendors.OPENDDS, vendors.FAST_DDS)]
    assert [each.type.members[0].name for each in found] == ["cyclone", "opendds", "other"]
    assert next(definitions.find("C", vendors.FAST_DDS))


def test_a_file_that_cannot_be_searched_is_named_when_a_type_is_missing(tmp_path):
    (tmp_path / "t.idl").write_text("struct T { long n; };", encoding="utf-16")
    with pytest.raises(Unknown, match=r"T is not known; .*t.idl is not UTF-8 text"):
        members(tmp_path, {}, "T")


def test_a_package_is_named_by_its_manifest_and_not_by_a_comment_in_it(tmp_path):
    manifest = "<package><!-- <name>old</name> --><export><name>x</name></export><name> new </name></package>"
    assert members(tmp_path, {"repo/package.xml": manifest, "repo/msg/S.msg": "int32 n"}, "new/msg/S") == ["int32 n 0"]


def test_a_type_that_is_registered_without_its_modules(tmp_path):
    assert members(tmp_path, {"t.idl": "module a { module b { struct T { long n; }; }; };"}, "T") == ["int32 n 0"]


@pytest.mark.parametrize(
    ("idl", "message"),
    [
        ("struct T {\n long a\n long b; };", "t.idl, line 3: 'long' is not expected here; is a ; missing"),
        ("struct T {\n\n Other a; };", "t.idl, line 3: Other is not declared"),
        ('#include "gone.idl"\nstruct T { Other a; };', "the included gone.idl was not found"),
        ("#include \u201cx.idl\u201d\nstruct T { Other a; };", "x.idl"),
        ('#include "bad.inc"\nstruct T { B a; };', "bad.inc, line 2"),
        ("struct T { long a[0]; };", "line 1: 0 is not a whole number from 1"),
        ("const long N = 1 / 0; struct T { long a[N]; };", "has no value"),
        ("struct T { @unit(\u201cm\u201d) long a; };", "curly quote"),
        ("struct T { long a;", "ends in the middle"),
        ("struct U; struct T { U u; };", "U is declared, and never defined"),
        ("struct T { long a; long a; };", "two members of T have one name"),
        (f"const long N = {'-(' * 900}1{')' * 900}; struct T {{ long a; }};", "nest too deeply"),
        ("".join(f"#define A{n} {f'A{n + 1} ' * 9}\n" for n in range(12)) + "struct T { A0 };", "more than 100,000"),
        ("module m { struct T { long a; };", "ends in the middle of m"),
        ("struct A { long a; }\nstruct T { long a; };", "line 2: 'struct' is not expected here; is a ; missing"),
        ("interface I; struct T { I i; };", "I is not a type of DDS data"),
        ("struct T { any a; };", "any is not a type of DDS data"),
        ("union U; struct T { sequence<U> u; };", "U is declared, and never defined"),
        ("struct T { long a; };\n#pragma keylist T b", "line 2: the key b is not a member of T"),
        ("#if 1 +\n#endif\nstruct T { long a; };", "line 1: this condition has no value"),
        ("#if 1 ? 0 : 1 ? 1 : 1\n#endif\nstruct T { long a; };", "line 1: a condition can hold only one"),
        ("#if AT_LEAST(3)\n#endif\nstruct T { long a; };", "line 1: this condition has no value"),
        ("\n#ifdef\n#endif\nstruct T { long a; };", "line 2: this directive is not valid"),
        ("#define 1\nstruct T { long a; };", "not a valid #define"),
        ("#ifdef A\nstruct T { long a; };", "line 1: Unterminated"),
        ("#iff A\nstruct T { long a; };", "#iff is not a directive"),
        ("#error too old\nstruct T { long a; };", "#error too old"),
    ],
)
def test_an_error_names_its_file_and_line(tmp_path, idl, message):
    with pytest.raises(InputError, match=message):
        members(tmp_path, {"t.idl": idl, "bad.inc": "\nstruct B { 5 };"}, "T")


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
