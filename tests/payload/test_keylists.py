"""Keys that a list names, keys that come as digests, and the XML in which OpenSplice describes a type."""

import hashlib
import struct

import pytest

from rtpslens.payload.announced.opensplice_xml import described_type
from rtpslens.payload.files import Definitions
from rtpslens.payload.idl.writer import IdlWriter
from rtpslens.payload.keys import Keys
from rtpslens.payload.types import spelling
from rtpslens.wire.vendors import Encoding

IDL = """
struct Place { long x; long y; long z; };
struct Probe { Place place; short unit; string site; double value; };
#pragma keylist Probe place.y site unit place.x
"""
VALUE = {"place": {"x": 1, "y": 2, "z": 3}, "unit": 7, "site": "ab", "value": 0.5}
KEY = {"place": {"x": 1, "y": 2}, "unit": 7, "site": "ab"}


def probe(tmp_path, text=IDL):
    (tmp_path / "probe.idl").write_text(text)
    return next(Definitions([tmp_path / "probe.idl"]).find("Probe")).type


def test_a_key_travels_in_the_order_of_its_keylist(tmp_path):
    payload = b"\0\1\0\0" + struct.pack("<iI3sxhxxi", 2, 3, b"ab", 7, 1)
    assert Keys(probe(tmp_path), Encoding()).of_change(payload, None) == KEY


def test_printed_idl_keeps_the_keylist(tmp_path):
    printed = "\n".join(IdlWriter().lines(probe(tmp_path)))
    assert probe(tmp_path, printed).keylist == ("place.y", "site", "unit", "place.x")


@pytest.mark.parametrize(
    "serialized",
    [struct.pack(">iI3shi", 2, 3, b"ab", 7, 1), struct.pack(">iihxxI3s", 1, 2, 7, 3, b"ab")],
    ids=["by the keylist, with no padding", "by member ids"],
)
def test_a_digest_is_resolved_only_by_a_key_that_was_written(tmp_path, serialized):
    keys, digest = Keys(probe(tmp_path), Encoding()), hashlib.md5(serialized).digest()
    keys.of_value({**VALUE, "unit": 8}, None)
    assert keys.of_change(b"", digest) is None
    keys.of_value(VALUE, None)
    assert keys.of_change(b"", digest) == KEY


XML = """<MetaData version="1.0.0">
<Module name="base"><Enum name="Mode"><Element name="OFF" value="0"/><Element name="ON" value="1"/></Enum></Module>
<Module name="plant"><Struct name="Node">
<Member name="id"><Struct name="Id"><Member name="n"><ULong/></Member></Struct></Member>
<Member name="children"><Sequence size="4"><Type name="Node"/></Sequence></Member>
<Member name="at"><Time/></Member>
<Member name="extra"><Union name="Extra"><SwitchType><Type name="::base::Mode"/></SwitchType>
<Case name="level"><Float/><Label value="ON"/></Case><Case name="why"><String length="8"/><Default/></Case></Union>
</Member></Struct></Module></MetaData>"""


def test_nested_recursive_and_foreign_types_in_xml():
    node = described_type(XML, "plant::Node", ("id.n",)).type
    assert [(member.name, spelling(member.type), member.key) for member in node.members] == [
        ("id", "plant::Node::Id", True),
        ("children", "sequence<plant::Node, 4>", False),
        ("at", "c_time", False),
        ("extra", "plant::Node::Extra", False),
    ]
    assert [(case.labels, case.is_default) for case in node.members[3].type.members] == [((1,), False), ((), True)]


@pytest.mark.parametrize(
    "xml",
    [
        XML[:200],
        XML.replace("::base::Mode", "Missing"),
        XML.replace("<ULong/>", ""),
        XML.replace('size="4"', 'size="many"'),
        '<!DOCTYPE a [<!ENTITY b "c">]>' + XML,
        XML.replace("<Time/>", "<Sequence>" * 2000 + "<Long/>" + "</Sequence>" * 2000),
        '<MetaData><Module name="plant"><TypeDef name="Node"><Type name="Node"/></TypeDef></Module></MetaData>',
    ],
    ids=["cut", "unknown name", "empty member", "bad size", "document type", "deep", "circle"],
)
def test_a_broken_description_gives_no_type(xml):
    assert described_type(xml, "plant::Node", ()) is None
