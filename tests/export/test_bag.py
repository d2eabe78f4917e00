"""Bags, read back by rosbags and by the reference MCAP reader."""

import struct
from collections import Counter

import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from ruamel.yaml import YAML

from recordings import CAPTURES, frames_of, path_of, pcap, truth_of
from rtpslens.wire import Pid, vendors
from simulation import EPOCH, Network

STRING = "std_msgs::msg::dds_::String_"
COUNTED = [
    name
    for name in sorted(path.name.removesuffix(".truth.json") for path in CAPTURES.glob("*.truth.json"))
    if any(endpoint.get("samples_on_wire") for endpoint in truth_of(name)["endpoints"]) and not name.startswith("blind")
]


def string(text):
    return b"\0\1\0\0" + struct.pack("<I", len(text) + 1) + text.encode() + bytes(1 + -(len(text) + 1) % 4)


def records(path):
    with path.open("rb") as file:
        return list(make_reader(file, validate_crcs=True).iter_messages())


def decoded(path):
    """By the definitions in the bag alone."""
    with AnyReader([path]) as reader:
        return [(line.topic, reader.deserialize(data, line.msgtype)) for line, _, data in reader.messages()]


@pytest.fixture
def export(run, tmp_path):
    def export(network, *options):
        result = run("export", "-", "-o", tmp_path / "out.mcap", *options, stdin=pcap(network.capture()))
        assert (result.exit_code, result.stdout) == (0, "")
        return tmp_path / "out.mcap", result.stderr

    return export


def talking(topic="rt/chatter", type_name=STRING, extra=(), **options):
    network = Network()
    talker = network.participant("10.0.0.1", **options).announce(0)
    return network, talker.endpoint(0.1, 0x103, topic, type_name=type_name, extra=extra)


@pytest.mark.parametrize("name", COUNTED)
def test_counts_equal_the_truth(run, tmp_path, name):
    run("export", path_of(name), "-o", tmp_path / "out.mcap")
    truth = Counter()
    for endpoint in truth_of(name)["endpoints"]:
        truth[endpoint["topic"].removeprefix("rt")] += endpoint.get("samples_on_wire") or 0
    assert Counter(channel.topic for _, channel, _ in records(tmp_path / "out.mcap")) == +truth


def test_each_sample_once_with_its_number_and_both_times(export):
    network, talker = talking()
    talker.send(0.05, talker.data(0x103, 1, string("before its announcement")), stamp=0.04)
    talker.send(2, talker.data(0x103, 1, string("before its announcement")))
    pieces = talker.fragments(0x103, 2, string("x" * 100), 40)
    for time, piece in enumerate([pieces[2], pieces[0], pieces[0], pieces[1], *pieces], 3):
        talker.send(time, piece, stamp=2.5)
    path, notes = export(network)
    assert [message.data for _, message in decoded(path)] == ["before its announcement", "x" * 100]
    times = [(m.sequence, m.log_time / 1e9 - EPOCH, m.publish_time / 1e9 - EPOCH) for *_, m in records(path)]
    assert times == [pytest.approx(row, abs=1e-5) for row in ((1, 0.05, 0.04), (2, 6, 2.5))]
    assert notes == f"{path}: 2 messages on 1 topic\n"


def test_the_same_traffic_in_two_files_is_recorded_once(run, tmp_path):
    (tmp_path / "second.pcap").write_bytes(pcap(frames_of("healthy")))
    run("export", path_of("healthy"), "-o", tmp_path / "one.mcap")
    run("export", path_of("healthy"), tmp_path / "second.pcap", "-o", tmp_path / "two.mcap")
    assert [m.data for *_, m in records(tmp_path / "two.mcap")] == [m.data for *_, m in records(tmp_path / "one.mcap")]


def test_the_file_is_what_rosbag2_reads(export):
    network, talker = talking(extra=[(Pid.DURABILITY, 1), (Pid.DEADLINE, 0.5)])
    talker.send(1, talker.data(0x103, 1, string("a")))
    path, _ = export(network)
    ((schema, channel, _),) = records(path)
    assert (schema.name, schema.encoding, schema.data) == ("std_msgs/msg/String", "ros2msg", b"string data\n")
    assert (channel.topic, channel.message_encoding) == ("/chatter", "cdr")
    forever = {"sec": 9223372036, "nsec": 854775807}
    assert YAML().load(channel.metadata["offered_qos_profiles"]) == [
        {
            **{"history": 3, "depth": 0, "reliability": 1, "durability": 1, "liveliness": 1},
            **{"deadline": {"sec": 0, "nsec": 500_000_000}, "lifespan": forever, "liveliness_lease_duration": forever},
            "avoid_ros_namespace_conventions": False,
        }
    ]
    with path.open("rb") as file:
        reader = make_reader(file)
        metadata = YAML().load(next(reader.iter_metadata()).metadata["serialized_metadata"])
        assert (reader.get_header().profile, reader.get_summary().statistics.message_count) == ("ros2", 1)
    assert (metadata["version"], metadata["message_count"], metadata["relative_file_paths"]) == (8, 1, ["out.mcap"])
    assert [entry.name for entry in path.parent.iterdir()] == ["out.mcap"]


def test_what_is_left_out_is_named_with_the_cause(export):
    network, talker = talking()
    talker.endpoint(0.2, 0x203, "Square").endpoint(0.3, 0x303, "rt/quiet", type_name=STRING)
    talker.send(1, talker.data(0x103, 1, b"\0\7\0\0xcdr"), talker.data(0x103, 2, string("a")))
    talker.send(2, talker.fragments(0x103, 3, string("x" * 100), 40)[0], talker.data(0x103, 6, string("b")))
    talker.send(3, talker.data(0x203, 1), talker.data(0x403, 1))
    path, notes = export(network)
    assert [message.data for _, message in decoded(path)] == ["a", "b"]
    for cause in (
        "not plain CDR, which is all that ROS 2 reads: /chatter (1)",
        "only part of each: /chatter (1)",
        "missing from the capture: /chatter (2)",
        "not of a ROS 2 topic and type, and T is not known; give its definition with --msg-path: Square (1)",
        f"announcement is not in the capture: writer {talker.hex}00000403 (1)",
        "shared memory or encryption): /quiet",
    ):
        assert cause in notes


def test_a_type_with_no_definition_is_kept_and_msg_path_gives_it_one(export, tmp_path):
    network, talker = talking(type_name="team::msg::dds_::Note_")
    talker.send(1, talker.data(0x103, 1, string("kept")))
    path, notes = export(network)
    ((schema, _, message),) = records(path)
    assert (schema.name, schema.encoding, schema.data, message.data) == ("team/msg/Note", "", b"", string("kept"))
    assert "/chatter can be played, but not shown" in notes and "--msg-path" in notes
    (folder := tmp_path / "team" / "msg").mkdir(parents=True)
    (folder / "Note.msg").write_text("std_msgs/String inner\n")
    assert decoded(export(network, "--msg-path", tmp_path / "team")[0])[0][1].inner.data == "kept"


def test_the_schema_is_that_of_the_release_which_the_samples_fit(export):
    store, name = get_typestore(Stores.ROS2_HUMBLE), "sensor_msgs/msg/Range"
    header = store.types["std_msgs/msg/Header"](store.types["builtin_interfaces/msg/Time"](1, 2), "sonar")
    network, talker = talking(type_name="sensor_msgs::msg::dds_::Range_")
    talker.send(1, talker.data(0x103, 1, bytes(store.serialize_cdr(store.types[name](header, 0, 1, 2, 3, 2.5), name))))
    ((_, message),) = decoded(export(network)[0])
    assert message.range == 2.5 and not hasattr(message, "variance")


@pytest.mark.parametrize("options", [(), ("--topic", "/*")])
def test_the_mcap_librarys_decoder_reads_a_bag_of_a_system_that_has_an_action(run, tmp_path, options):
    said = run("export", path_of("ros2/calls-fastrtps"), "-o", tmp_path / "out.mcap", *options).stderr
    with (tmp_path / "out.mcap").open("rb") as file:
        messages = list(make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages())
    assert messages and "they belong to an action" in said


def test_services_and_actions_are_hidden_topics(export, tmp_path):
    (folder := tmp_path / "team" / "action").mkdir(parents=True)
    (folder / "Dock.action").write_text("int32 bay\n---\nbool done\n---\nint32 left\n")
    network, client = talking(
        "rq/addRequest", "example_interfaces::srv::dds_::AddTwoInts_Request_", vendor=vendors.CYCLONE
    )
    client.endpoint(0.2, 0x203, "rt/dock/_action/feedback", type_name="team::action::dds_::Dock_FeedbackMessage_")
    client.send(1, client.data(0x103, 1, b"\0\1\0\0" + bytes(16) + struct.pack("<2q", 2, 3)))
    client.send(2, client.data(0x203, 1, b"\0\1\0\0" + bytes(16) + struct.pack("<i", 7)))
    (first, request), (second, progress) = decoded(
        export(network, "--msg-path", tmp_path / "team", "--topic", "/add", "--topic", "/dock")[0]
    )
    assert (first, request.a, request.b) == ("/add/_request", 2, 3)
    assert (second, progress.feedback.left) == ("/dock/_action/feedback", 7)


@pytest.mark.parametrize(
    ("options", "texts"),
    [
        (("--topic", "chatter"), ["one", "three"]),
        (("--topic", "/o*"), ["two"]),
        (("--node", "listener"), ["two"]),
        (("--node", "talker"), ["one", "two", "three"]),
        (("-Y", "frame.time_relative > 1.5"), ["three"]),
        (("--topic", "nothing"), []),
    ],
)
def test_choosing_goes_by_the_sample_where_topics_share_a_frame(export, options, texts):
    network, talker = talking(name="talker")
    talker.endpoint(0.2, 0x203, "rt/other", type_name=STRING)
    network.participant("10.0.0.2", name="listener").announce(0).endpoint(0.3, 0x104, "rt/other", type_name=STRING)
    talker.send(1, talker.data(0x103, 1, string("one")), talker.data(0x203, 1, string("two")))
    talker.send(2, talker.data(0x103, 2, string("three")))
    path, notes = export(network, *options)
    assert [message.data for *_, message in records(path)] == list(map(string, texts))
    assert ("no topic nothing" in notes) == (not texts) and "left out" not in notes


def test_a_topic_of_two_domains_is_pointed_out(export):
    network, first = talking()
    second = network.participant("10.0.0.2", domain=3).announce(0).endpoint(0.1, 0x103, "rt/chatter", type_name=STRING)
    for talker in (first, second):
        talker.send(1, talker.data(0x103, 1, string(talker.address)))
    assert "/chatter mixes domains 0 and 3" in export(network)[1]
    assert [message.data for _, message in decoded(export(network, "-Y", "rtps.domain == 3")[0])] == ["10.0.0.2"]


def test_a_large_bag_has_an_index_of_its_chunks(run, tmp_path):
    run("export", path_of("large-samples"), "-o", tmp_path / "out.mcap")
    times = [message.log_time for *_, message in records(tmp_path / "out.mcap")]
    with (tmp_path / "out.mcap").open("rb") as file:
        reader = make_reader(file)
        summary = reader.get_summary()
        assert [m.log_time for *_, m in reader.iter_messages(starting_at=times[-2])] == times[-2:]
    assert len(summary.chunk_indexes) > 1
    assert (summary.statistics.message_start_time, summary.statistics.message_end_time) == (times[0], times[-1])


def test_a_sample_whose_fragments_are_too_far_apart_is_accounted_for(export, monkeypatch):
    network, talker = talking()
    monkeypatch.setattr("rtpslens.packets.reader.BATCH_BYTES", 100)
    first, *rest = talker.fragments(0x103, 1, string("x" * 100), 40)
    talker.send(1, first)
    talker.send(40, next(iter(talker.fragments(0x103, 2, string("y" * 100), 40))))
    for time, piece in enumerate(rest, 41):
        talker.send(time, piece)
    assert "could not be put together: /chatter (1)" in export(network)[1]


def test_a_plain_dds_topic_comes_with_its_idl_and_decompressed(run, tmp_path):
    run("export", path_of("dds/connext-compression"), "-o", tmp_path / "out.mcap", "--topic", "Lz4")
    found = records(tmp_path / "out.mcap")
    assert {(schema.name, schema.encoding, channel.topic) for schema, channel, _ in found} == {
        ("plant::Track", "omgidl", "Lz4")
    }
    written = [row["value"] for row in truth_of("dds/connext-compression")["values"]["Lz4"]]
    assert [struct.unpack_from("<4sii", message.data) for *_, message in found] == [
        (b"\0\1\0\0", value["id"], value["n"]) for value in written
    ]
    assert all(b"struct Track" in schema.data for schema, _, _ in found)


def test_plain_dds_topics_stay_out_of_a_ros_bag_so_that_rosbags_reads_it(run, tmp_path):
    captures = path_of("dds/types-connext-connext-xcdr1"), path_of("healthy")
    assert "needs a file of its own" in run("export", *captures, "-o", tmp_path / "ros.mcap").stderr
    assert {topic[0] for topic, _ in decoded(tmp_path / "ros.mcap")} == {"/"}
    run("export", *captures, "--topic", "Pump*", "-o", tmp_path / "dds.mcap")
    assert Counter(channel.topic for _, channel, _ in records(tmp_path / "dds.mcap")) == {"PumpTopic": 6}
