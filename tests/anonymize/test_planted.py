"""Secrets in places where a harmless value is expected."""

import pytest

from recordings import pcap
from rtpslens.wire import Pid, entities, extensions, sensitivity, vendors
from simulation import Network

WRITER = 0x103


def copied(run, tmp_path, network, *options):
    result = run("anonymize", "-", "-o", tmp_path / "copy.pcapng", *options, stdin=pcap(network.capture()))
    assert result.exit_code == 0, result.output
    return (tmp_path / "copy.pcapng").read_bytes(), result.stderr


def test_no_property_or_user_data_carries_free_text(run, tmp_path):
    network = Network()
    user_data = "".join(f"{key}=a/Secret;" for key in sensitivity.USER_DATA).encode()
    for text in ("Secret", "1 Secret", "1\0Secret"):
        properties = dict.fromkeys(sensitivity.PROPERTIES, text)
        network.participant("10.0.0.1", properties=properties, extra=[(Pid.USER_DATA, user_data)]).live(0, 2)
    network.participant("10.0.0.1", properties={"PARTICIPANT_TYPE": "SERVER", "__Pid": "54321"}).live(0, 2)
    copy, _ = copied(run, tmp_path, network)
    assert (b"Secret" in copy, b"SERVER" in copy, b"54321" in copy) == (False, True, True)


@pytest.mark.parametrize("pid", [Pid.DOMAIN_ID, Pid.PARTICIPANT_LEASE_DURATION, Pid.ENTITY_NAME])
def test_nothing_is_shown_of_what_follows_a_harmless_value(pid):
    name, schema = extensions.any_parameter(pid, "<", vendors.FAST_DDS, False)
    value = b"\4\0\0\0abc\0Secret\0\0"
    [span] = sensitivity.value_spans(name, schema, value, "<")
    assert 0 < span.end <= value.index(b"Secret")


def one_guid(topics, is_disposed=True, announced=(True, True)):
    """A process that is started twice with one prefix. Each sample holds the name of its topic, in capitals."""
    network = Network()
    for start, topic, is_announced in zip((0, 10), topics, announced, strict=True):
        process = network.participant("10.0.0.1", prefix=b"\1\x0fconfigured", index=0)
        process.source_port = 40001
        process.live(start, start + 3)
        if is_announced:
            description = process.description(WRITER, topic)
            process.send(start + 0.5, process.data(entities.PUBLICATIONS_WRITER, 1 + start, description))
        for second in (1, 2):
            process.send(
                start + second + 0.1, process.data(WRITER, start + second, b"\0\1\0\0" + topic.upper().encode())
            )
        if is_disposed:
            process.dispose(start + 4)
    return network


@pytest.mark.parametrize("topics", [("status42", "login123"), ("login123", "status42")])
def test_keep_follows_a_guid_from_one_topic_to_another(run, tmp_path, topics):
    copy, said = copied(run, tmp_path, one_guid(topics), "--keep", "status42")
    assert (copy.count(b"STATUS42"), copy.count(b"LOGIN123")) == (2, 0) and "used again" in said


def test_keep_leaves_out_a_restart_whose_topic_is_not_known(run, tmp_path):
    copy, _ = copied(run, tmp_path, one_guid(("status42", "login123"), announced=(True, False)), "--keep", "status42")
    assert (copy.count(b"STATUS42"), copy.count(b"LOGIN123")) == (2, 0)


def test_keep_leaves_out_a_guid_that_changed_its_topic_with_no_sign_of_a_restart(run, tmp_path):
    copy, said = copied(run, tmp_path, one_guid(("login123", "status42"), is_disposed=False), "--keep", "status42")
    assert b"LOGIN123" not in copy and "used again" in said


def test_keep_has_every_sample_of_a_topic_whose_writer_restarts(run, tmp_path):
    copy, said = copied(run, tmp_path, one_guid(("status42", "status42")), "--keep", "status42")
    assert copy.count(b"STATUS42") == 4 and "used again" not in said
