"""Robots that were sniffed on their own host, with a sample of shared memory and the host's own state.

captures/one-host/README.md says what happens in each recording.
"""

import io
import itertools
import random
import struct

import pytest

import rtpslens
from anonymous import copy_of
from recordings import path_of, report_of, zstd
from rtpslens.capture import pcapng
from rtpslens.capture.host_facts import ProcessFact, ShmUseFact, comment_of

#: The rates of the programs' timers.
RATES = {"image": 2, "odom_r": 10, "joints_b": 10, "stop_temp": 10, "diag_b": 1, "status_r": 1}


def alarms(report):
    return sorted(finding.rule for finding in report.findings if finding.severity != "info")


def finding(report, rule):
    [found] = [each for each in report.findings if each.rule == rule]
    return found


def statuses(report):
    return {topic.name.removeprefix("rt/"): topic.status for topic in report.topics}


def content_of(name):
    return zstd.decompress(path_of(f"one-host/{name}").read_bytes())


def blocks_of(name):
    content, at = content_of(name), 0
    while at < len(content):
        (size,) = struct.unpack_from("<I", content, at + 4)
        yield content[at : at + size]
        at += size


def thinned(name, keeps_message=lambda message: True, keeps_block=lambda block: True):
    """Return a recording without some of its sampled messages, or without other blocks.

    Each sender's last message stays, since nothing replaces it.
    """
    blocks, last = [], {}
    for block in blocks_of(name):
        is_sampled = block[0] == 6 and block[28] == 0x45 and block[48:50] == bytes(2)
        blocks.append((block, keeps_message(block[56:]) if is_sampled else keeps_block(block)))
        if is_sampled:
            last[block[64:76]] = block
    return b"".join(block for block, is_kept in blocks if is_kept or block in last.values())


def rewritten(*arguments, **options):
    return rtpslens.analyze(io.BytesIO(thinned(*arguments, **options)))


def assert_healthy(report):
    assert [each.message for each in report.findings] == []
    rates = {topic.name.removeprefix("rt/"): topic.rate for topic in report.topics}
    assert {name: statuses(report)[name] for name in RATES} == dict.fromkeys(RATES, "ok")
    assert {name: rates[name] for name in RATES} == pytest.approx(RATES, rel=0.05)


def test_a_healthy_robot_has_its_rates_and_its_processes_names():
    report = report_of("one-host/healthy")
    assert_healthy(report)
    assert {(process.pid, process.program) for process in report.processes} == {(n, "python") for n in (13, 14, 15)}
    assert any(note.startswith("Shared memory was sampled") for note in report.capture.notes)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("share", [0.3, 0.6])
def test_a_missed_message_is_no_loss_no_gap_and_no_unanswered_call(share, seed):
    draw = random.Random(seed).random
    assert_healthy(rewritten("healthy", lambda message: draw() > share))


@pytest.mark.parametrize("seed", range(6))
def test_a_sample_that_misses_nearly_all_raises_no_alarm(seed):
    draw = random.Random(seed).random
    assert alarms(rewritten("healthy", lambda message: draw() > 0.93)) == []


@pytest.mark.parametrize("kind", [0x06, 0x07], ids=["ACKNACK", "HEARTBEAT"])
def test_missing_every_message_of_one_kind_raises_no_alarm(kind):
    assert alarms(rewritten("healthy", lambda message: message[36] != kind)) == []


def is_data_of(topic, message):
    """Whether a message is an INFO_DST, an INFO_TS and a DATA of the topic's writer."""
    guid = (message[8:20] + message[60:64]).hex()
    writers = (row.guid for row in report_of("one-host/healthy").endpoints if row.topic == topic)
    return message[48:49] == b"\x15" and guid in writers


def reset_service(report):
    [service] = [each for each in report.services if each.name == "/reset"]
    return service


def test_a_service_is_ok_although_an_earlier_reply_was_missed():
    replies, answered = itertools.count(), reset_service(report_of("one-host/healthy")).outcomes["answered"]
    report = rewritten("healthy", lambda message: not is_data_of("rr/resetReply", message) or next(replies) != 9)
    service = reset_service(report)
    assert (service.status, service.outcomes) == ("ok", {"answered": answered - 1, "pending": 1})


def test_a_reply_that_is_polled_before_its_request_still_answers_it():
    blocks, request, moved = list(blocks_of("healthy")), None, 0
    for at, block in enumerate(blocks):
        if is_data_of("rq/resetRequest", block[56:]):
            request = at
        elif is_data_of("rr/resetReply", block[56:]) and request:
            blocks.insert(at, blocks.pop(request))
            moved += 1
    service = reset_service(rtpslens.analyze(io.BytesIO(b"".join(blocks))))
    assert moved > 20 and service.outcomes == reset_service(report_of("one-host/healthy")).outcomes


def test_a_stopped_publisher_and_a_hung_service():
    report = report_of("one-host/stopped-and-hung")
    assert alarms(report) == ["service-unanswered", "topic-stopped"]
    assert {name for name in RATES if statuses(report)[name] != "ok"} == {"stop_temp"}
    assert "/reset" in finding(report, "service-unanswered").message


def test_both_are_still_found_when_a_third_is_missed():
    draw = random.Random(0).random
    report = rewritten("stopped-and-hung", lambda message: draw() > 0.33)
    assert alarms(report) == ["service-unanswered", "topic-stopped"]


def test_a_frozen_reader_is_blamed_and_not_its_writers():
    report = report_of("one-host/frozen-reader")
    assert alarms(report) == ["participant-silent"]
    silent = finding(report, "participant-silent")
    assert silent.message.startswith("/planner") and "Its process, python with pid 14, has not ended." in silent.details
    assert (statuses(report)["odom_r"], statuses(report)["joints_b"]) == ("failed", "ok")


def test_a_short_freeze_shows_as_an_unread_port():
    report = report_of("one-host/reader-paused")
    assert alarms(report) == ["shm-port-unread"]
    assert (statuses(report)["joints_b"], statuses(report)["odom_r"]) == ("degraded", "ok")


def test_the_host_says_that_a_silent_process_has_ended():
    silent = finding(report_of("one-host/reader-killed"), "participant-silent")
    assert silent.details[0].startswith("Its process, python with pid 15, had ended by ")


def with_end_of(pid, name, unwatched):
    """Return a recording in which the host says, at the last frame, that a process has ended."""
    packets = [block for block in blocks_of(name) if block[0] == 6]
    high, low = struct.unpack_from("<II", packets[-1], 12)
    fact = ProcessFact(time=high << 32 | low, pid=pid, name="python", has_ended=True, unwatched=unwatched)
    return rtpslens.analyze(io.BytesIO(content_of(name) + pcapng.statistics(0, fact.time, None, [comment_of(fact)])))


def test_a_process_that_ends_long_after_it_fell_silent_was_frozen_and_did_not_crash():
    silent = finding(with_end_of(14, "frozen-reader", 10**9), "participant-silent")
    assert "ended" not in silent.message + silent.fix
    assert any(line.startswith("Its process, python with pid 14, ran on until") for line in silent.details)
    assert silent.fix.startswith("Find what held up its DDS threads")


@pytest.mark.parametrize("unwatched", [None, 20 * 10**9])
def test_a_host_that_was_not_read_meanwhile_does_not_show_that_the_process_ran_on(unwatched):
    silent = finding(with_end_of(14, "frozen-reader", unwatched), "participant-silent")
    assert silent.details[0].startswith("Its process, python with pid 14, had ended by ")


def test_a_full_receive_buffer_and_another_domain_id():
    report = report_of("one-host/full-receive-buffer")
    assert alarms(report) == ["domain-mismatch", "receive-buffer-full"]
    assert "port 7411 dropped 582 datagrams" in finding(report, "receive-buffer-full").message
    assert statuses(report)["image"] == "degraded"
    assert finding(report, "domain-mismatch").details[1].endswith("pid 15, was started with ROS_DOMAIN_ID=3.")


def test_drops_from_before_the_capture_are_not_reported():
    report = rewritten("full-receive-buffer", keeps_block=lambda block: b'"drops"' not in block or b'"routes"' in block)
    assert alarms(report) == ["domain-mismatch"] and statuses(report)["image"] == "ok"
    narrowed = rtpslens.analyze(path_of("one-host/full-receive-buffer"), start=3, end=6.5)
    assert "dropped 285 datagrams" in finding(narrowed, "receive-buffer-full").message


@pytest.mark.parametrize("has_icmp", [True, False])
def test_overlapping_subnets_are_named_from_the_hosts_routes(has_icmp):
    def is_icmp(block):
        return block[0] == 6 and block[40:42] == b"\x08\x00" and block[51] == 1

    report = rewritten("overlapping-subnets", keeps_block=lambda block: has_icmp or not is_icmp(block))
    assert ("ICMP" in report.capture.contents) == has_icmp
    assert alarms(report) == ["overlapping-subnets"]
    assert "both eth0 (10.77.0.1/24) and eth1 (10.77.0.2/24)" in report.findings[0].message


def with_facts(name, *comments):
    return content_of(name) + pcapng.statistics(0, 0, None, comments)


def test_a_full_dev_shm_is_noted_and_facts_that_cannot_be_read_are_passed_over():
    full = comment_of(ShmUseFact(64 << 20, 99))
    odd = ['{"fact":"newer"}', "{", '{"fact":"interface","name":"x","is_up":true,"addresses":["none/99"]}']
    report = rtpslens.analyze(io.BytesIO(with_facts("healthy", full, *(f"rtpslens host: {text}" for text in odd))))
    assert [(each.rule, each.severity) for each in report.findings] == [("shm-full", "info")]


def test_an_anonymous_copy_has_stand_ins_for_the_facts(tmp_path):
    variables = {"ROS_DOMAIN_ID": "3", "ROS_DISCOVERY_SERVER": "10.1.2.3:11811;vault:11812", "ROS_DISTRO": "acme"}
    secret = ProcessFact(99, "gripper", {**variables, "TOKEN": "hunter2"}, "/home/alice/site.xml")
    copy = tmp_path / "copy.pcapng"
    _, outcome = copy_of(with_facts("full-receive-buffer", comment_of(secret)), copy)
    assert outcome.lost_findings == []
    content = copy.read_bytes()
    words = ("gripper", "alice", "vault", "acme", "hunter2", "10.1.2.3", "10.77.0", "eth0", "python")
    assert [word for word in words if word.encode() in content] == []
    assert b":11811;" in content and b'"ROS_DOMAIN_ID":"3"' in content


def test_echo_and_export_say_how_many_samples_were_missed(run, tmp_path):
    path, draw = tmp_path / "thinned.pcapng", random.Random(0).random
    path.write_bytes(thinned("healthy", lambda message: draw() > 0.3))
    [written] = [topic.samples for topic in rtpslens.analyze(path).topics if topic.name == "rt/odom_r"]
    echoed = run("echo", path, "--topic", "/odom_r", "--format", "json")
    note = f"/odom_r ({written - len(echoed.stdout.splitlines())})"
    assert note in echoed.stderr
    assert note in run("export", path, "--topic", "/odom_r", "-o", tmp_path / "odom.mcap").stderr


@pytest.mark.parametrize(("is_watched", "status"), [(True, "idle"), (False, "unknown")])
def test_with_nothing_in_shared_memory_a_publisher_is_silent_only_if_that_was_watched(is_watched, status):
    blocks = blocks_of("shm-all-silent")
    content = b"".join(each for each in blocks if not (each[0] == 6 and each[28] == 0x45 and each[48:50] == bytes(2)))
    report = rtpslens.analyze(io.BytesIO(content if is_watched else content.replace(b"shm-sampler", b"shm-unknown")))
    assert any(each.rule == "publisher-silent" for each in report.findings) == is_watched
    assert statuses(report)["image"] == status
